"""Deciding which parts of an observed mask are wrong, by one minimum cut.

The true mask pays for departing from the prediction, and for each pixel and each edge of the
observation that it calls an error. Errors usually come in patches, so the true outline nearly
always runs along observed edges: there it is cheap, and elsewhere dear.

The constants were fitted once, on corrupted training masks of several kinds of object.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ..kernels.grid_cut import grid_cut
from ..kernels.neighbours import half_neighbourhood
from ..kernels.noise import edge_statistics, repair_energy

SURE = 3.0  # log-odds beyond which a pixel that disagrees is taken for an error
MISFIT_RATE = 0.013  # the share of such pixels that even a good mask has
LEAST_RATE = 0.006
SMOOTHNESS = 0.2, 0.45  # of errors that are speckle, and that are patches
PREDICTION_LIMIT = 4.8  # nats
CELL_WEIGHT = {2: 1, 3: 4}  # on its coarser grid, a volume has far more outline for each cell
OBJECT_BONUS = 0.18  # nats: offsets a cut's taste for short outlines

# Each for speckle, and for patches.
PREDICTION_WEIGHT = 3.0, 0.6
PIXEL_WEIGHT = 1.0, 0.03  # of a wrong pixel's surprise: within a patch, one more is hardly news
OUTLINE_COST = 0.0, 0.14

# For patches only, as shares of a surprise.
HIDDEN_OUTLINE = 0.75  # the true outline runs through clutter or through a gap
REVERSED_OUTLINE = 0.44  # it runs along an observed edge, but with the sides swapped
PATCH_EDGE = 0.34  # an observed edge is no part of the true outline


@dataclass(frozen=True)
class Noise:
    """The errors of one observation. Pairs are (clutter in the background, gaps in the object)."""

    rates: np.ndarray
    edges: np.ndarray
    """The share of neighbouring pixels that a patch's edge separates."""
    patchiness: float
    """0 for independent pixels, 1 for patches."""

    @classmethod
    def estimate(cls, votes: np.ndarray, log_odds: np.ndarray) -> "Noise":
        """From the places where the prediction is sure."""
        pixels, wrong, pairs, edges = edge_statistics(votes, log_odds, SURE).T
        rates = (wrong + 0.5) / (pixels + 2)
        edges_of_speckle = np.dot(pairs, 2 * rates * (1 - rates))
        smoothness = 1 - edges.sum() / (edges_of_speckle + 10)
        return cls(
            rates=np.clip(rates - MISFIT_RATE, LEAST_RATE, 0.6),
            edges=np.maximum((edges + 0.5) / (pairs + 2), LEAST_RATE),
            patchiness=float(np.interp(smoothness, SMOOTHNESS, [0, 1])),
        )

    @property
    def surprise(self) -> np.ndarray:
        """Nats for calling one independent pixel clutter, and for calling one a gap."""
        return np.log((1 - self.rates[::-1]) / self.rates).clip(0.02)

    def between(self, values: tuple[float, float]) -> float:
        """A constant for this noise, given those for speckle and for patches."""
        return values[0] + self.patchiness * (values[1] - values[0])

    def pair_costs(self) -> np.ndarray:
        """Nats, by what two neighbours vote (first two axes) and what they truly are."""
        patches, surprise = np.zeros((2, 2, 2, 2), np.float32), self.surprise
        for a, b in ((0, 1), (1, 0)):
            patches[1, 1, a, b], patches[0, 0, a, b] = HIDDEN_OUTLINE * surprise
            patches[a, b, b, a] = REVERSED_OUTLINE * surprise.sum()
            patches[a, b, 0, 0], patches[a, b, 1, 1] = -PATCH_EDGE * np.log(self.edges)
        costs = self.patchiness * patches
        costs[:, :, [0, 1], [1, 0]] += self.between(OUTLINE_COST)
        return costs


def repair(votes: np.ndarray, log_odds: np.ndarray, noise: Noise, size: float) -> np.ndarray:
    """The most probable true mask. `size` is a pixel's width in the model's cells."""
    offsets, shares = half_neighbourhood(votes.ndim)
    clutter, gap = noise.surprise * noise.between(PIXEL_WEIGHT)
    unary = PREDICTION_LIMIT * np.tanh((log_odds + OBJECT_BONUS) / PREDICTION_LIMIT)
    unary *= noise.between(PREDICTION_WEIGHT)
    size *= CELL_WEIGHT[votes.ndim]
    unary = (size * (unary + votes * np.where(votes > 0, clutter, gap))).astype(np.float32)
    costs = noise.pair_costs()
    for axis, end in product(range(votes.ndim), (0, -1)):
        side = (slice(None),) * axis + (end,)
        if (votes[side] < 0).all():  # then more background lies beyond, and an outline costs here
            unary[side] -= costs[0, 0, 0, 1]
    weights = repair_energy(votes, unary, costs, offsets, shares)
    return grid_cut(unary, weights, offsets)
