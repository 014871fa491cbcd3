"""Linear resampling of float32 arrays: OpenCV for images, a kernel or SciPy for volumes."""

import math
import operator

import cv2
import numpy as np

from .pose import affine, as_floats
from .windows import Window, footprint, shape_of, start_of, whole

WIDEST_BLOCK = 1.2  # cells: a pyramid is read at the coarsest level whose blocks are no wider
_XY_ORDER = np.array([[4, 3, 5], [1, 0, 2]])  # OpenCV's matrix, from a flat (row, column) one


def warp(
    array: np.ndarray, matrix: np.ndarray, shape: tuple[int, ...], fill: float | None = 0.0
) -> np.ndarray:
    """``out[x] = array[matrix @ x]``. Beyond the array lies `fill`, or with None its last value."""
    if 0 in shape:
        return np.zeros(shape, np.float32)
    if array.ndim == 2:
        return cv2.warpAffine(
            array,
            matrix.take(_XY_ORDER),
            shape[::-1],
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE if fill is None else cv2.BORDER_CONSTANT,
            borderValue=fill or 0.0,
        )
    from ..kernels.trilinear import warp_volume  # so that the readers need no Numba

    if fill is None:
        padded = np.pad(array, 1, "edge")
    else:
        padded = np.full(np.add(array.shape, 2), fill, np.float32)
        padded[1:-1, 1:-1, 1:-1] = array
    shifted, out = affine(matrix[:-1, :-1], matrix[:-1, -1] + 1), np.empty(shape, np.float32)
    warp_volume(np.ascontiguousarray(padded, np.float32), shifted, out)
    return out


def sample(array: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The values at float32 `points`, ``(ndim, *shape)``; zero beyond the array."""
    if array.ndim == 2:
        return cv2.remap(array, points[1], points[0], cv2.INTER_LINEAR)
    from scipy import ndimage as ndi

    return ndi.map_coordinates(array, points, order=1, mode="grid-constant")


def blur(array: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian filter with mirrored borders."""
    if array.ndim == 2:
        return cv2.GaussianBlur(array, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
    from scipy import ndimage as ndi

    return ndi.gaussian_filter(array, sigma)


def resized(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The last two or three axes at another size: area means to shrink, linear to stretch."""
    array, given = np.asarray(array, np.float32), array.shape[-len(shape) :]
    stack = array.shape[: -len(shape)]
    if given == shape:
        return array
    if not (array.size and all(shape)):
        return np.zeros((*stack, *shape), np.float32)
    if len(shape) == 3:
        if shape[0] > given[0]:  # resize the planes while they are few
            array = resized(array, shape[1:])
        planes = array.shape[-2:]
        array = resized(array.reshape(*stack, given[0], -1), (shape[0], math.prod(planes)))
        return resized(array.reshape(*stack, shape[0], *planes), shape[1:])
    method = cv2.INTER_AREA if math.prod(shape) < math.prod(given) else cv2.INTER_LINEAR
    out = np.empty((*stack, *shape), np.float32)
    for index in np.ndindex(stack):
        cv2.resize(array[index], shape[::-1], out[index], interpolation=method)
    return out


def block_means(array: np.ndarray, factors: tuple[int, ...]) -> np.ndarray:
    """Average over blocks along the last axes, counting what sticks out of the array as zero."""
    for axis, factor in enumerate(factors, array.ndim - len(factors)):
        if factor > 1:
            before = (slice(None),) * axis
            total = array[*before, ::factor].astype(np.float32)
            for first in range(1, min(factor, array.shape[axis])):
                part = array[*before, first::factor]
                total[*before, : part.shape[axis]] += part
            array = total * np.float32(1 / factor)
    return array.astype(np.float32, copy=False)


def block_matrix(window: Window, factors: tuple[float, ...] | int = 1) -> np.ndarray:
    """From the indices of a window's block means to pixels."""
    factors = (factors,) * len(window) if isinstance(factors, int) else factors
    return affine(np.diag(factors), start_of(window) + (np.array(factors) - 1) / 2)


def resized_matrix(window: Window, shape: tuple[int, ...]) -> np.ndarray:
    """From the indices of a window that was `resized` to `shape`, to pixels."""
    return block_matrix(window, as_floats(np.divide(shape_of(window), shape)))


class Pyramid:
    """Counts ``(classes, *shape)`` that can be read at any scale without aliasing.

    `matrix` maps their indices to pixels. Beyond them the counts are zero, which means unknown.
    """

    def __init__(self, counts: np.ndarray, matrix: np.ndarray) -> None:
        self.counts, self.matrix = counts, matrix
        self._inverse = np.linalg.inv(matrix)
        self._levels: dict[tuple[int, ...], tuple[np.ndarray, np.ndarray]] = {}

    @property
    def window(self) -> Window:
        """The pixels that the counts cover."""
        return footprint(self.matrix, self.counts.shape[1:])

    def binary(self) -> "Pyramid":
        """Background and object only, without the rows of parts."""
        return Pyramid(self.counts[:2], self.matrix) if len(self.counts) > 2 else self

    def _factors(self, matrices: np.ndarray) -> list[list[int]]:
        """For each matrix, the powers of two that make a block about as wide as a cell."""
        cells = np.square(np.linalg.inv((self._inverse @ matrices)[:, :-1, :-1])).sum(1) ** 0.5
        return (1 << np.log2(WIDEST_BLOCK / cells).clip(0, 30).astype(int)).tolist()

    def _level(self, factors: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Means over blocks, and the map from pixels to those blocks."""
        if factors not in self._levels:
            usable = (key for key in self._levels if all(map(operator.le, key, factors)))
            finer = max(usable, key=math.prod, default=(1,) * len(factors))
            source = self._levels[finer][0] if finer in self._levels else self.counts
            blocks = block_matrix(whole(self.counts.shape[1:]), factors)
            self._levels[factors] = (
                block_means(source, tuple(map(operator.floordiv, factors, finer))),
                np.linalg.solve(blocks, self._inverse),
            )
        return self._levels[factors]

    def on_grids(self, matrices: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
        """The counts in each cell of a grid, for each of the matrices that map it to pixels."""
        views = np.empty((len(matrices), len(self.counts), *grid), np.float32)
        for view, matrix, factors in zip(views, matrices, self._factors(matrices), strict=True):
            level, to_level = self._level(tuple(factors))
            to_level = to_level @ matrix
            for index, counts in enumerate(level):
                view[index] = warp(counts, to_level, grid)
        return views

    def on_grid(self, matrix: np.ndarray, grid: tuple[int, ...]) -> np.ndarray:
        return self.on_grids(matrix[None], grid)[0]

    def at(self, matrix: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Like `on_grid`, at fractional cell indices ``(ndim, *grid)``."""
        level, to_level = self._level(tuple(self._factors(matrix[None])[0]))
        to_level = (to_level @ matrix).astype(np.float32)
        points = to_level[:-1, :-1] @ cells.reshape(len(cells), -1) + to_level[:-1, -1:]
        return np.array([sample(counts, points.reshape(cells.shape)) for counts in level])
