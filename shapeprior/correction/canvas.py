"""The grid on which the corrector works: in the pose's frame, and around all that may be object."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage as ndi

from ..geometry import windows
from ..geometry.resample import Pyramid, block_matrix, resized_matrix, warp
from ..geometry.windows import Window

SIDE = {2: 64, 3: 48}  # cells, as the network was trained
MARGIN = 0.15  # of the predicted shape's size, on each side


@dataclass(frozen=True)
class Canvas:
    """A grid, and the homogeneous `matrix` from its indices to pixels."""

    matrix: np.ndarray
    shape: tuple[int, ...]

    @classmethod
    def over(cls, window: Window, matrix: np.ndarray, shape: tuple[int, ...]) -> "Canvas":
        """Covers a window of the lattice that `matrix` maps to pixels."""
        return cls(matrix @ resized_matrix(window, shape), shape)

    @classmethod
    def around(
        cls,
        predicted: np.ndarray,
        matrix: np.ndarray,
        scene: Pyramid,
        image_shape: tuple[int, ...],
    ) -> "Canvas":
        """Holds a shape on the model's grid, and as far as it can the observed pieces near it.

        An image's canvas turns with the pose. A volume's keeps to the slices, which were often
        segmented one by one.
        """
        ndim, full = predicted.ndim, (SIDE[predicted.ndim],) * predicted.ndim
        core = windows.bounds(predicted) or windows.whole(predicted.shape)
        core = windows.grown(core, MARGIN * np.array(windows.shape_of(core)) + 1)
        if ndim == 3:
            corner = matrix @ block_matrix(core)
            core, matrix = windows.footprint(corner, windows.shape_of(core)), np.eye(4)
        reach = windows.grown(core, np.array(windows.shape_of(core)) / 2)
        wide = cls.over(reach, matrix, full)
        background, inside = scene.binary().on_grid(wide.matrix, full)
        pieces = ndi.label(inside > background / 2, np.ones((3,) * ndim))[0]
        middle = windows.between(np.array(full) / 4, np.array(full) * 3 / 4)
        near = windows.bounds(np.isin(pieces, pieces[middle][pieces[middle] > 0])) or middle
        cells = windows.union(middle, windows.grown(near, 1))
        to_lattice = np.linalg.solve(matrix, wide.matrix @ block_matrix(cells))
        window = windows.footprint(to_lattice, windows.shape_of(cells))
        in_image = windows.grown(windows.footprint(np.linalg.inv(matrix), image_shape), ndim == 2)
        shown = windows.intersection(window, in_image)
        return cls.fitted_to(shown if min(windows.shape_of(shown)) else window, matrix)

    @classmethod
    def fitted_to(cls, window: Window, matrix: np.ndarray) -> "Canvas":
        """With the network's cells; but a volume of few, thick slices keeps them as they are."""
        size = np.array(windows.shape_of(window))
        shape = np.full(len(size), SIDE[len(size)])
        if len(size) == 3 and size.min() < min(SIDE[3], np.median(size) / 2):
            shape[size.argmin()] = size.min()
        return cls.over(window, matrix, tuple(shape.tolist()))

    @property
    def window(self) -> Window:
        """The pixels that it covers."""
        return windows.footprint(self.matrix, self.shape)

    @property
    def normals(self) -> list[int]:
        """The axes across which a volume is sliced for the network."""
        thick = [axis for axis, side in enumerate(self.shape) if side != SIDE[3]]
        return thick or [0, 1, 2]

    def read(self, values: np.ndarray, matrix: np.ndarray, fill: float = 0.0) -> np.ndarray:
        """A map on the lattice that `matrix` takes to pixels, at these cells."""
        source = values.astype(np.float32, copy=False)
        return warp(source, np.linalg.solve(matrix, self.matrix), self.shape, fill)

    def render(self, values: np.ndarray, window: Window, fill: float) -> np.ndarray:
        """A map of the cells, at the pixels of a window."""
        to_cells = np.linalg.solve(self.matrix, block_matrix(window))
        to_cells[:-1, -1] += 1  # the outer cells hold right up to the canvas's edge
        return warp(np.pad(values, 1, "edge"), to_cells, windows.shape_of(window), fill)

    def at(self, values: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """A map of the cells, at some pixels ``(ndim, n)``."""
        to_cells = np.linalg.inv(self.matrix)
        cells = to_cells[:-1, :-1] @ pixels + to_cells[:-1, -1:]
        return ndi.map_coordinates(values, cells, order=1, mode="nearest")
