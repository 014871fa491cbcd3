"""An observation at about the model's resolution, and repairs carried back to its pixels."""

import numpy as np
from scipy import ndimage as ndi

from ..geometry import windows
from ..geometry.resample import Pyramid, block_matrix, block_means, blur, warp
from ..protocol import render
from ..registration.observation import Observation

F = np.float32
OVERHANG = 0.15  # of the grid's size: how far beyond it a part of the object may still reach
REPAIRED_TRUST = 0.12  # of a changed block, against an observed one
LEEWAY = 0.2  # pixels by which a block may be wider than a cell
SEAM_BLUR = 0.6  # blocks: rounds the steps of a repaired outline
SPECKLED = 0.004  # the share of stray pixels, too small for the blocks, that counts as speckle
IMPLAUSIBLE = -3.0  # log-odds below which a speck is no part of the object


class Blocks:
    """The observation around a pose, in blocks of pixels about as large as the model's cells."""

    def __init__(self, observation: Observation, matrix: np.ndarray, grid: tuple[int, ...]) -> None:
        footprint = windows.footprint(matrix, grid)
        grown = windows.grown(footprint, OVERHANG * np.array(windows.shape_of(footprint)))
        self.window = windows.clipped(grown, observation.shape)
        if 0 in windows.shape_of(self.window):  # the pose has left a tiny image
            self.window = windows.whole(observation.shape)
        cells_per_pixel = np.linalg.norm(np.linalg.inv(matrix[:-1, :-1]), axis=0)
        self.factors = tuple(np.maximum(1 / cells_per_pixel + LEEWAY, 1).astype(int).tolist())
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
        soft = self.upsampled(blur(mask.astype(F), SEAM_BLUR))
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
