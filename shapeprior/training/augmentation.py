"""More examples from few masks, by small affine and elastic deformations."""

import numpy as np

from ..models.base import Examples
from ..registration.locating import as_binary
from .alignment import Alignment
from .shapes import Shape
from .suspects import SUSPECT_WEIGHT

# Standard deviations, as shares of the grid's extent along each axis.
STRAIN = 0.04
SHIFT = 0.018
BEND = 0.012
KNOTS = 5  # along each axis of the elastic field
KNOT_VARIANCE = 0.4  # of a knot's reach, in the knots' spacing: neighbours blend smoothly

COPIES_PER_SHAPE = 60
MIN_EXAMPLES, MAX_EXAMPLES = 200, 2400
MAX_VALUES = 5_000_000  # examples × cells, which bounds time and memory


def _bumps(size: int) -> np.ndarray:
    """Each knot's weight at each cell of an axis, such that every cell moves equally far."""
    apart = np.subtract.outer(np.linspace(0, KNOTS - 1, size), range(KNOTS))
    weights = np.exp(-0.5 * apart**2 / KNOT_VARIANCE)
    return (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)


class Deformations:
    """Random smooth maps of the grid to itself. They leave alone what the pose space forbids."""

    def __init__(self, alignment: Alignment, rng: np.random.Generator) -> None:
        self._rng, self._space = rng, alignment.space
        self._grid = alignment.frame.grid
        self._size = np.array(self._grid, np.float32)[:, None]
        cells = np.indices(self._grid, np.float32).reshape(len(self._grid), -1)
        self._cells, self._offsets = cells, (cells + 0.5) / self._size - 0.5
        self._bumps = [_bumps(size) for size in self._grid]

    def draw(self) -> np.ndarray:
        """Where each cell reads from: ``(ndim, *grid)``."""
        ndim, normal = len(self._grid), self._rng.standard_normal
        linear = STRAIN * normal((ndim, ndim), np.float32)
        if self._space and not self._space.max_angle:
            linear = (linear + linear.T) / 2
        if self._space and not self._space.free_scale:
            linear -= np.eye(ndim, dtype=np.float32) * linear.trace() / ndim
        bend = BEND * normal((ndim, *(KNOTS,) * ndim), np.float32)
        for bumps in self._bumps:
            bend = np.tensordot(bend, bumps, (1, 1))
        move = (
            linear @ self._offsets + bend.reshape(ndim, -1) + SHIFT * normal((ndim, 1), np.float32)
        )
        return (self._cells + self._size * move).reshape(ndim, *self._grid)


def make_examples(
    shapes: list[Shape],
    alignment: Alignment,
    seeds: np.ndarray | None,
    augment: bool,
    rng: np.random.Generator,
) -> Examples:
    """The shapes and their seeds on the grid, then as many deformed copies as pay their way."""
    frame, given = alignment.frame, len(shapes)
    wanted = np.clip(COPIES_PER_SHAPE * given, MIN_EXAMPLES, MAX_EXAMPLES)
    total = max(given, min(wanted, int(MAX_VALUES // np.prod(frame.grid)))) if augment else given
    usual = np.setdiff1d(range(given), list(alignment.suspects))
    source = np.r_[:given, np.resize(usual, total - given)]
    deformations = Deformations(alignment, rng)
    counts = np.empty((total, len(shapes[0].scene.counts), *frame.grid), np.float32)
    seeds = None if seeds is None else seeds[source]
    for index, original in enumerate(source):
        scene, matrix = shapes[original].scene, alignment.poses[original].matrix @ frame.matrix
        cells = deformations.draw() if index >= given else None
        seen = scene.on_grid(matrix, frame.grid) if cells is None else scene.at(matrix, cells)
        # Without alignment the real shapes are binary on the grid, so the copies must be too.
        counts[index] = as_binary(seen) if alignment.space is None and cells is not None else seen
        if seeds is not None:
            seeds[index] = _followed(seeds[index], matrix, cells)
    counts[list(alignment.suspects)] *= SUSPECT_WEIGHT
    return Examples(counts, source, seeds)


def _followed(points: np.ndarray, matrix: np.ndarray, cells: np.ndarray | None) -> np.ndarray:
    """Points of an image, in the indices of a grid that reads from `cells`. NaN stays NaN."""
    points = (points - matrix[:-1, -1]) @ np.linalg.inv(matrix[:-1, :-1]).T
    if cells is None:
        return points
    offsets = points[..., None] - cells.reshape(len(cells), -1)
    closest = np.square(offsets).sum(1).argmin(1)
    indices = np.transpose(np.unravel_index(closest, cells.shape[1:]))
    return indices + offsets[np.arange(len(points)), :, closest]
