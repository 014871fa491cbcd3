"""The robust loop: repair the observation with the prediction, and predict from the repair."""

import numpy as np
from scipy import ndimage as ndi

from ..geometry import windows
from ..geometry.resample import Pyramid, block_matrix, block_means, blur, warp
from ..geometry.windows import Window
from ..protocol import render
from .fitting import Estimate, Fitter
from .observation import Observation
from .repair import Noise, repair

F = np.float32
ROUNDS = 3
TEMPER, DOUBT = 0.19, 0.06  # of the repaired mask, as the model reads it
REPAIRED_TRUST = 0.12
GUIDE_LIMIT = 4.5  # nats
GUIDE_SHARE, LOCAL_GUIDE_SHARE = 0.18, 0.6  # that the first prediction keeps in later ones
VOTE_WEIGHT, NEIGHBOUR_WEIGHT = 0.7, 1.8  # under speckle: of the gallery, and of nearby pixels
OVERHANG = 0.15  # of the grid's size: how far beyond it a part of the object may still reach
BELIEVED = 4.0  # the least log-odds of a pixel that the repair leaves as it was observed
SPECKLED = 0.004  # the share of stray pixels, too small for the blocks, that counts as speckle
IMPLAUSIBLE = -3.0  # log-odds below which a speck is no part of the object


class Blocks:
    """The observation around a pose, in blocks of pixels about as large as the model's cells."""

    def __init__(self, observation: Observation, matrix: np.ndarray, grid: tuple[int, ...]) -> None:
        footprint = windows.footprint(matrix, grid)
        grown = windows.grown(footprint, OVERHANG * np.array(windows.shape_of(footprint)))
        self.window = windows.clipped(grown, observation.shape)
        cells_per_pixel = np.linalg.norm(np.linalg.inv(matrix[:-1, :-1]), axis=0)
        self.factors = tuple(np.maximum(1 / cells_per_pixel + 0.2, 1).astype(int).tolist())
        self.size = float(np.prod(cells_per_pixel * self.factors) ** (1 / len(grid)))
        self.matrix = block_matrix(self.window, self.factors)
        self.pixels = observation.votes(self.window)
        known = block_means(np.abs(self.pixels), self.factors)
        self.votes = np.where(block_means(self.pixels, self.factors) > 0, known, -known)
        self._parts = np.zeros((0, *known.shape), F)
        if observation.parts is not None:
            parts = observation.parts[:, *self.window] * (self.pixels > 0)
            self._parts = block_means(parts, self.factors)

    def read(self, log_odds: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """Log-odds at the blocks, from a grid that `matrix` maps to pixels."""
        return render(log_odds, np.linalg.solve(matrix, self.matrix), self.votes.shape)

    def repaired(self, mask: np.ndarray) -> Pyramid:
        """A repair as counts. What it changed counts for little, or the model would hear itself."""
        trust = np.abs(self.votes) * np.where(mask == (self.votes > 0), F(1), F(REPAIRED_TRUST))
        inside = trust * mask
        return Pyramid(np.stack([trust - inside, inside, *(self._parts * inside)]), self.matrix)

    def upsampled(self, values: np.ndarray) -> np.ndarray:
        to_blocks = np.linalg.solve(self.matrix, block_matrix(self.window))
        return warp(values.astype(F), to_blocks, self.pixels.shape, None)

    def at_full_resolution(self, mask: np.ndarray, prediction: np.ndarray) -> np.ndarray:
        """Make the repairs in the observation itself, which keeps all its detail elsewhere."""
        if max(self.factors) == 1:
            return mask
        seen, voted = self.pixels > 0, self.votes > 0
        soft = self.upsampled(blur(mask.astype(F), 0.6))
        smooth = soft > 0.5
        removed, added = (
            self.upsampled(ndi.maximum_filter(changed, 3)) > 0.5
            for changed in (voted & ~mask, mask & ~voted)
        )
        truth = np.where(seen, smooth | ~removed, smooth & (added | (self.pixels == 0)))
        deep = np.abs(soft - 0.5) > 0.499
        if np.count_nonzero(deep & (truth != smooth)) > SPECKLED * np.count_nonzero(deep):
            return blur(truth.astype(F), 1) + soft > 1
        labels, count = ndi.label(truth, np.ones((3,) * truth.ndim))
        kept = np.zeros(count + 1, bool)
        kept[labels[truth & (smooth | (prediction > IMPLAUSIBLE))]] = True
        return kept[labels]


def robust_estimate(
    fitter: Fitter, observation: Observation, estimate: Estimate
) -> tuple[Estimate, Window, np.ndarray]:
    """The final estimate, and in a window the evidence that is left to believe."""
    blocks = Blocks(observation, fitter.matrix(estimate.pose), fitter.frame.grid)
    log_odds = blocks.read(estimate.posterior.log_odds, fitter.matrix(estimate.pose))
    guide = log_odds.clip(-GUIDE_LIMIT, GUIDE_LIMIT)
    telling = _without_bystander(blocks.votes, log_odds)
    noise = Noise.estimate(telling, guide)
    share = GUIDE_SHARE
    if noise.patchiness < 0.5:
        guide, share = _local_guide(fitter, blocks, estimate, noise), LOCAL_GUIDE_SHARE

    def repaired() -> np.ndarray:
        blended = log_odds + F(share) * (guide - log_odds)
        return repair(blocks.votes, blended, Noise.estimate(telling, blended), blocks.size)

    mask = repaired()
    for _ in range(ROUNDS):
        estimate = fitter.step(blocks.repaired(mask), estimate, doubt=DOUBT, temper=TEMPER)
        log_odds = blocks.read(estimate.posterior.log_odds, fitter.matrix(estimate.pose))
        last, mask = mask, repaired()
        if np.count_nonzero(mask != last) <= 0.002 * np.count_nonzero(mask):
            break
    to_grid = np.linalg.solve(fitter.matrix(estimate.pose), block_matrix(blocks.window))
    prediction = render(estimate.posterior.log_odds, to_grid, blocks.pixels.shape)
    sign = 2 * blocks.at_full_resolution(mask, prediction).astype(F) - 1
    as_observed = F(BELIEVED) * (blocks.pixels * sign > 0)
    belief = np.maximum(sign * prediction + as_observed, np.maximum(as_observed, 0.5))
    return estimate, blocks.window, sign * belief - prediction


def _without_bystander(votes: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    """One separate object nearby says nothing of the errors on this one, so it is not counted."""
    labels, count = ndi.label(votes > 0)
    sizes = np.bincount(labels.ravel(), minlength=count + 1)
    sizes[0] = sizes[labels[log_odds > -1]] = 0
    return np.where(labels == sizes.argmax(), F(-1), votes) if sizes.any() else votes


def _local_guide(fitter: Fitter, blocks: Blocks, estimate: Estimate, noise: Noise) -> np.ndarray:
    """Speckle leaves no outline to follow, but every small neighbourhood still picks its shapes."""
    gallery = fitter.gallery
    matrix = fitter.matrix(estimate.pose) @ gallery.matrix
    evidence = blocks.votes * np.where(blocks.votes > 0, *noise.surprise.astype(F))
    on_gallery = Pyramid(evidence[None], blocks.matrix).on_grid(matrix, gallery.grid)[0]
    p = gallery.local_vote(on_gallery * F(np.prod(gallery.factors) ** 0.5)).clip(0.01, 0.99)
    to_gallery = np.linalg.solve(matrix, blocks.matrix)
    vote = warp(np.log(p / (1 - p)), to_gallery, blocks.votes.shape, None)
    return F(VOTE_WEIGHT) * vote + F(NEIGHBOUR_WEIGHT) * blur(evidence, 0.9)
