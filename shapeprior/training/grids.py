"""Choosing the model's grid: wide enough for every shape, and fine enough for thin parts."""

from collections.abc import Sequence

import numpy as np

from ..geometry import windows
from ..geometry.pose import Frame, Pose, as_floats
from ..keywords import keyword
from ..models.base import sample_step
from .shapes import Shape, require_size

MARGIN = 0.07  # of the extent, on each side: room for augmentation and for errors of pose
CELLS_PER_CHORD = 12  # across a typical part, where the budget allows
MIN_CELLS_PER_CHORD = 2.5  # thin shapes get these, even beyond the usual budget
USUAL_CELLS = 4096  # of an image
VOLUME_COST = 6  # a volume gets so many times an image's cells
MIN_SIDE = 0.625  # of the usual grid's side, along each axis
MAX_CELLS = 65_536  # may be asked for; hosts supply the fine detail anyway
STRAYS = 0.02  # of the shapes may lie beyond the extent, on each side, or the allowed angles
MAX_ANISOTROPY = 2.0  # cells are square, unless the shape's parts are this much longer than wide


def relative_cost(ndim: int) -> int:
    """The cells of a shape with so many axes, over those of a 2-D one."""
    return VOLUME_COST if ndim == 3 else 1


def usual_side(ndim: int) -> float:
    """Of a square or cubic grid with the usual number of cells."""
    return float(USUAL_CELLS * relative_cost(ndim)) ** (1 / ndim)


def as_grid(grid: int | Sequence[int] | None, ndim: int) -> tuple[int, ...] | None:
    if grid is None:
        return None
    cells = np.asarray(grid)
    if cells.dtype.kind not in "iu" or cells.shape not in ((), (ndim,)) or cells.min() < 4:
        raise ValueError(f"grid must be {ndim} whole numbers, each at least 4, not {grid!r}")
    cells = np.broadcast_to(cells, ndim)
    if cells.prod(dtype=float) > MAX_CELLS:
        raise ValueError(f"grid {grid!r} has more than {MAX_CELLS:,} cells; choose a coarser one")
    return tuple(cells.tolist())


def common_grid(shapes: list[Shape], wanted: object) -> tuple[int, ...]:
    """The size that all masks must have if they are not aligned."""
    grid = shapes[0].image_shape
    for shape in shapes:
        require_size(shape, grid)
    if wanted is not None or np.prod(grid) > MAX_CELLS:
        raise ValueError(
            f"with {keyword('align', 'none')} the grid is the masks' own size, of at most "
            f"{MAX_CELLS:,} pixels; "
            f"shrink the masks, or use {keyword('align', 'auto')}"
        )
    return grid


def _measure(shape: Shape, pose: Pose) -> np.ndarray:
    """In the shape's own coordinates: its two corners, mean chords, and the size of a pixel."""
    scene, ndim = shape.scene, len(pose.center)
    window = windows.bounds(scene.counts[1] > 0) or windows.whole(scene.counts.shape[1:])
    inside, corner = scene.counts[1][window], windows.start_of(window) - 2
    to_shape = np.linalg.solve(pose.matrix, scene.matrix)
    slopes = np.array(np.gradient(np.pad(inside, 2)))
    moving = slopes.any(0)
    points = to_shape[:-1, :-1] @ (np.argwhere(moving) + corner).T + to_shape[:-1, -1:]
    crossings = np.abs(np.linalg.solve(to_shape[:-1, :-1].T, slopes[:, moving])).sum(1)
    pixel = np.linalg.norm(to_shape[:-1, :-1], axis=0).min()
    return np.array([points.min(1), points.max(1), 2 * inside.sum() / crossings, [pixel] * ndim])


def _within(cell: np.ndarray, extent: np.ndarray, cells: float) -> np.ndarray:
    """Coarsen all axes alike until the grid has at most that many cells."""
    return cell * max(np.prod(extent / cell) / cells, 1) ** (1 / len(cell))


def choose_frame(shapes: list[Shape], poses: list[Pose], grid: tuple[int, ...] | None) -> Frame:
    """A frame around the aligned shapes; with `grid`, of that many cells."""
    every = sample_step(len(shapes))
    measures = np.array(list(map(_measure, shapes[::every], poses[::every])))
    low, high = np.quantile(measures[:, 0], STRAYS, 0), np.quantile(measures[:, 1], 1 - STRAYS, 0)
    chord, pixel = np.median(measures[:, 2:], 0)
    ndim, extent = len(low), (high - low) * (1 + 2 * MARGIN) + 2 * pixel
    if grid is None:
        usual = USUAL_CELLS * relative_cost(ndim)
        for_thin_parts = np.sqrt(usual * MAX_CELLS)  # halfway to the limit, by ratio
        wanted = np.minimum(chord / CELLS_PER_CHORD, extent / (MIN_SIDE * usual_side(ndim)))
        if wanted.max() < MAX_ANISOTROPY * wanted.min():
            wanted = np.full(ndim, np.exp(np.log(wanted).mean()))
        cell = _within(np.maximum(wanted, pixel), extent, usual)
        cell = np.minimum(cell, np.maximum(chord / MIN_CELLS_PER_CHORD, pixel))
        grid = tuple(np.ceil(extent / _within(cell, extent, for_thin_parts)).astype(int).tolist())
    cell = extent / grid
    return Frame(grid, as_floats(cell), as_floats((low + high - extent + cell) / 2))
