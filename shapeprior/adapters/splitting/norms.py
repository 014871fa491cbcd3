"""What one object measures, according to the prior and to the image's own isolated objects.

A fit of the prior takes tens of milliseconds, and a clump has hundreds of proposals. So those are
scored by how their measures compare with the measures of the prior's samples.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage as ndi
from scipy.special import chdtri, expit, ndtri

from ...geometry.resample import blur
from ..shape_term import MASK_EVIDENCE, ShapeTerm
from .clumps import Clump, Measures, Part
from .costs import COSTS, Costs

SAMPLES = 24
PRIOR_COUNTS = 3  # as how many of the image's objects the prior counts
SLENDER = 3.0  # an object is a tube if it fills this many squares or cubes of its own thickness
ORDINARY = len(Measures._fields) / 2  # nats: a Gaussian's mean cost, a half for each measure
UNLIKE = float(chdtri(len(Measures._fields), 1e-4)) / 2  # and what one draw in 10,000 exceeds


@dataclass(frozen=True)
class Norm:
    """The usual value of each of the `Measures`, and its standard deviation."""

    usual: np.ndarray
    spread: np.ndarray
    ndim: int
    costs: Costs

    @classmethod
    def of(cls, samples: list[Clump], costs: Costs = COSTS) -> "Norm":
        """The norm of a prior, from `samples_of` it."""
        measures = np.array([one.whole.measures for one in samples])
        usual = np.median(measures, 0)
        spread = (np.median(abs(measures - usual), 0) / ndtri(0.75)).clip(costs.least_spread)
        return cls(usual, np.r_[costs.size_spread, spread[1:]], samples[0].mask.ndim, costs)

    def adapted(self, clumps: Iterable[Clump]) -> "Norm":
        """Moved to those of an image's clumps that are shaped like one object, at any size."""
        measures = np.array([one.whole.measures for one in clumps if not one.on_border.any()])
        measures = measures.reshape(-1, len(self.usual))
        growth = measures[:, 0] - self.usual[0]
        # Dust counts by its area. What is larger than in training may be two, and counts less too.
        weights = np.exp(np.minimum(self.ndim * growth, -growth))
        norm = self
        for first in (1, 0):  # once the size is roughly known, it tells single objects too
            nats = _nats((measures - norm.usual) / norm.spread)[:, first:].sum(1)
            if (are_single := nats < 2 * ORDINARY).any():
                norm = self._pooled(measures[are_single], weights[are_single])
        return norm

    def _pooled(self, measures: np.ndarray, weights: np.ndarray) -> "Norm":
        usual = _median(np.vstack([measures, self.usual]), np.r_[weights, PRIOR_COUNTS / 2])
        seen = _median(abs(measures - usual), weights) / ndtri(0.75)
        variance = np.average([self.spread**2, seen**2], 0, [PRIOR_COUNTS, weights.sum()])
        return replace(self, usual=usual, spread=np.sqrt(variance).clip(self.costs.least_spread))

    @property
    def volume(self) -> float:
        """Or the area."""
        return float(np.exp(self.ndim * Measures(*self.usual).size))

    @property
    def radius(self) -> float:
        """Of the largest ball inside."""
        usual = Measures(*self.usual)
        return float(np.exp(usual.size + usual.thickness))

    @property
    def is_slender(self) -> bool:
        """Long for its thickness, and the longer the less even: a body with legs is no tube."""
        usual = Measures(*self.usual)
        unevenness = np.exp(usual.thickness - usual.fullness) / self.ndim  # 1 for a cylinder
        return bool(self.volume > SLENDER * unevenness * (2 * self.radius) ** self.ndim)

    @property
    def is_intricate(self) -> bool:
        """With limbs or lobes of its own, so that a concavity need not be where two meet."""
        return not self.is_slender and Measures(*self.usual).concavity > self.costs.least_spread

    def count(self, part: Part) -> float:
        """How many usual objects a shape is as large as."""
        return float(np.exp(self.ndim * (part.measures[0] - self.usual[0])))

    def cost(self, part: Part) -> float:
        """How unusual a shape is, in nats. One that the border cuts off may be small and narrow."""
        scores = (part.measures - self.usual) / self.spread
        if part.is_cut_off and scores[0] < 0:
            scores[:-2] /= self.costs.cut_off
        return float(_nats(scores).sum())

    def size_cost(self, volumes: np.ndarray, are_cut_off: np.ndarray) -> np.ndarray:
        """The share of `cost` that is for the size."""
        scores = np.log(volumes / self.volume) / self.ndim / self.spread[0]
        return _nats(np.where(are_cut_off & (scores < 0), scores / self.costs.cut_off, scores))


def confidence(cost: float) -> float:
    """From 0 to 1, and a half where a shape ceases to be taken for one object."""
    return float(expit((UNLIKE - cost) / ORDINARY))


def _nats(scores: np.ndarray) -> np.ndarray:
    """The pseudo-Huber loss: Gaussian up to two standard deviations, with longer tails."""
    return 2 * np.hypot(2, scores) - 4


def _median(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.quantile(rows, 0.5, axis=0, weights=weights, method="inverted_cdf")


def samples_of(term: ShapeTerm) -> list[Clump]:
    """At the size of the typical training shape, which is what a pose calls the scale 1."""
    masks = [_tidied(sample > 0) for sample in term.prior.sample(SAMPLES, rng=0)]
    if not (masks := [mask for mask in masks if mask.any()]):
        raise ValueError("the prior's samples are empty, so it cannot tell what one object is like")
    fit = term.infer(np.where(masks[0], MASK_EVIDENCE, -MASK_EVIDENCE), None)
    steps = fit.grid_matrix[:-1, :-1].T * (1.0 if term.spacing is None else np.array(term.spacing))
    cell = np.linalg.norm(steps, axis=1) / fit.pose.scale
    return [Clump.alone(mask, cell) for mask in masks]


def _tidied(sample: np.ndarray) -> np.ndarray:
    """Without the speckle of independent pixels, and with the same area."""
    smooth = blur(sample.astype(np.float32), 1.0)
    pieces = ndi.label(smooth > np.quantile(smooth, 1 - sample.mean()))[0]
    sizes = np.bincount(pieces.ravel())
    sizes[0] = 0
    return (sizes > sizes.max() / 4)[pieces]
