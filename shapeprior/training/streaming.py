"""Training sets too large for memory: a sample is aligned and learned, and the rest streams by."""

from collections.abc import Callable, Iterator

import numpy as np

from ..geometry.pose import Pose
from ..kernels.logistic import sigmoid
from ..registration.fitting import Fitter
from .alignment import ANGLE_MARGIN, Alignment
from .grids import relative_cost
from .orientation import ROUNDS
from .shapes import Given, Shape, require_size
from .suspects import SUSPECT_WEIGHT

IN_MEMORY = 1200  # 2-D masks


def capacity(ndim: int) -> int:
    """How many masks with so many axes are held at once: in the sample, and in a minibatch."""
    return IN_MEMORY // relative_cost(ndim)


def sample_of(given: Given, streams: bool, rng: np.random.Generator) -> np.ndarray:
    """The indices of the masks that are kept in memory: all, unless they can be streamed."""
    size = capacity(given.ndim)
    if not streams or len(given) <= size:
        return np.arange(len(given))
    return np.sort(rng.choice(len(given), size, replace=False))


class Stream:
    """Minibatches of counts, each mask aligned to the mean of a model that the sample taught."""

    def __init__(
        self, given: Given, order: np.ndarray, sample: list[Shape], aligned: Alignment
    ) -> None:
        radii = [s.radius / pose.scale for s, pose in zip(sample, aligned.poses, strict=True)]
        self._given, self._order = given, order
        self._radius, self._detector = float(np.median(radii)), aligned.detector
        self.suspects: dict[int, float] = {}

    def minibatches(
        self, fitter: Fitter, report: Callable[[float], object]
    ) -> Iterator[np.ndarray]:
        ndim, space = self._given.ndim, fitter.space
        turns = space.orientations(ndim, ANGLE_MARGIN) if space else []
        parts = np.array_split(self._order, -(-len(self._order) // capacity(ndim)))
        for done, indices in enumerate(parts, 1):
            shapes = map(self._given.shape, indices)  # one at a time: they are larger than counts
            seen = [(self._counts(fitter, shape, turns), shape.on_border) for shape in shapes]
            counts, borders = map(np.array, zip(*seen, strict=True))
            for row, distance in self._detector.suspects(counts, borders).items():
                counts[row] *= SUSPECT_WEIGHT
                self.suspects[int(indices[row])] = distance
            yield counts
            report(done / len(parts))

    def _counts(self, fitter: Fitter, shape: Shape, turns: list[Pose]) -> np.ndarray:
        if fitter.space is None:
            require_size(shape, fitter.frame.grid)
            return shape.scene.on_grid(np.eye(len(shape.centroid) + 1), fitter.frame.grid)
        scale = shape.radius / self._radius if fitter.space.free_scale else 1.0
        poses = [Pose(shape.centroid, t.angle, scale, t.mirrored, shape.spacing) for t in turns]
        views = shape.scene.on_grids(np.array(list(map(fitter.matrix, poses))), fitter.frame.grid)
        overlaps = views[:, 1].reshape(len(poses), -1) @ sigmoid(fitter.unobserved.log_odds).ravel()
        best = np.argmax(overlaps * [fitter.space.plausibility(pose) for pose in poses])
        return fitter.counts(shape.scene, fitter.place(shape.scene, poses[best], ROUNDS))
