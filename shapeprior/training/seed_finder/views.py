"""What the detector sees of a shape: histograms of oriented gradients (HOG) around its box."""

from dataclasses import dataclass

import numpy as np

from ...geometry.pose import affine
from ...geometry.resample import Pyramid, block_matrix, block_means, blur
from ...geometry.windows import whole

SIDE, MARGIN = 32, 4  # HOG cells across the view, and on each side of the box
BOX = SIDE - 2 * MARGIN
CELL = 3  # samples across a HOG cell


def _hog(picture: np.ndarray) -> np.ndarray:
    """``(SIDE, SIDE, orientations)``, up to 1. One block holds all, so flat parts stay faint."""
    from skimage.feature import hog  # slow to import

    smooth = blur(picture, CELL / 2)
    block = hog(
        smooth, pixels_per_cell=(CELL, CELL), cells_per_block=(SIDE, SIDE), block_norm="L1-sqrt"
    )
    cells = block.reshape(SIDE, SIDE, -1)
    return cells / (cells.max() or 1)


@dataclass(frozen=True)
class View:
    """One shape, upright and stretched so that its box is square."""

    features: np.ndarray
    """``(SIDE, SIDE, channels)``. The first channel is the share of the cell that is object,
    which tells an edge from its reverse, as HOG does not."""
    matrix: np.ndarray
    """From HOG cells to the image's pixels."""

    @classmethod
    def of(cls, mask: np.ndarray, image: np.ndarray | None, orientation: np.ndarray) -> "View":
        upright = np.argwhere(mask) @ orientation
        low, high = upright.min(0) - 0.5, upright.max(0) + 0.5
        step = (high - low) / (BOX * CELL)
        first = low + step * (0.5 - MARGIN * CELL)
        matrix, grid = affine(orientation * step, orientation @ first), (SIDE * CELL,) * 2
        inside = Pyramid(mask[None].astype(np.float32), np.eye(3)).on_grid(matrix, grid)[0]
        features = [block_means(inside, (CELL, CELL))[..., None], _hog(inside)]
        if image is not None:
            grey = image.mean(2, np.float32)
            # Centred, so that the zeros beyond the image make as faint an edge as they can.
            crop = Pyramid(grey[None] - grey.mean(), np.eye(3)).on_grid(matrix, grid)[0]
            features.append(_hog(crop / (crop.std() or 1)))
        return cls(np.concatenate(features, 2), matrix @ block_matrix(whole(grid), CELL))

    @property
    def inside(self) -> np.ndarray:
        return self.features[..., 0]

    def to_cells(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels - self.matrix[:2, 2]) @ np.linalg.inv(self.matrix[:2, :2]).T
