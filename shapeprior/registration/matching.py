"""Finding the gallery's shapes in a scene, and what the best matches agree on."""

from dataclasses import dataclass

import numpy as np

from ..geometry import windows
from ..geometry.pose import Frame, Pose
from ..geometry.resample import Pyramid, warp
from ..geometry.windows import Window
from .fitted import FITTED
from .gallery import Gallery
from .pose_space import NO_POSE, PoseSpace
from .search import box_misfit

CORE = 0.7  # of the grid along each axis: the part that shapes usually span
VOTERS = 32  # matches that take part in the consensus


@dataclass(frozen=True)
class Scene:
    """Where a shape is looked for. Only the binary view of the counts is needed."""

    counts: Pyramid
    box: Window | None = None


@dataclass(frozen=True)
class Match:
    """The best match's pose, and the weighted mean of the best matches as counts."""

    pose: Pose
    consensus: Pyramid
    likeness: float
    """The best score, as a share of a training shape's against its own counts."""


class Matcher:
    """Scores of every gallery shape at a growing list of poses in one scene."""

    def __init__(
        self, gallery: Gallery, frame: Frame, space: PoseSpace, scene: Scene, poses: list[Pose]
    ) -> None:
        self._gallery, self._frame, self._space = gallery, frame, space
        self._counts, self._box = scene.counts, scene.box
        self._to_shape = frame.matrix @ gallery.matrix
        self._power = len(frame.grid) - 1  # outlines grow with this power of the scale
        self._box_worth = FITTED.box * gallery.typical_score * poses[0].scale ** self._power
        self._poses, self._scores = poses, self._score(poses)

    def _score(self, poses: list[Pose]) -> np.ndarray:
        gallery = self._gallery
        matrices = np.array([pose.matrix for pose in poses]) @ self._to_shape
        views = self._counts.on_grids(matrices, gallery.grid)
        scores = gallery.scores(views, self._space is NO_POSE)
        weights = [p.scale**self._power * self._space.plausibility(p) for p in poses]
        scores *= np.array(weights, np.float32)[:, None]
        if self._box is None:
            return scores * self._shown(matrices)[:, None]
        return (scores + np.float32(self._box_worth)) / box_misfit(
            gallery.gaps(matrices, self._box).swapaxes(0, 1)
        )

    def _shown(self, matrices: np.ndarray) -> np.ndarray:
        """The share of the grid's core that lies in the scene, as in `Search`."""
        size, window = np.array(self._gallery.grid), self._counts.window
        center = matrices[:, :-1] @ [*(size - 1) / 2, 1] + 0.5 - windows.start_of(window)
        reach = np.abs(matrices[:, :-1, :-1]) @ (CORE * size / 2)
        low, high = np.clip([center - reach, center + reach], 0, windows.shape_of(window))
        return ((high - low) / (2 * reach)).prod(1, dtype=np.float32)

    def explore(self, rounds: int, width: int) -> None:
        """A beam search: each round adds the neighbours of the `width` best new poses."""
        opened: list[int] = []
        for _ in range(rounds):
            order = np.argsort(-self._scores.max(1), kind="stable").tolist()
            best = [index for index in order if index not in opened][:width]
            opened += best
            more = [
                near for i in best for near in self._space.neighbours(self._poses[i], self._frame)
            ]
            self.add(more)

    def add(self, poses: list[Pose]) -> None:
        self._poses = self._poses + poses
        self._scores = np.vstack([self._scores, self._score(poses)])

    def best_pose(self) -> Pose:
        return self._poses[self._scores.max(1).argmax()]

    def best(self) -> Match:
        scores, grid = self._scores.ravel(), self._frame.grid
        voters = np.argpartition(scores, -min(VOTERS, scores.size))[-VOTERS:]
        top = scores[voters].max()
        weights = np.exp((scores[voters] - top) / (FITTED.softness * abs(top) + 1e-9))
        weights /= 255 * weights.sum()
        rows, shapes = np.unravel_index(voters, self._scores.shape)
        pose = self.best_pose()
        matrix, mean = pose.matrix @ self._frame.matrix, np.zeros(grid, np.float32)
        for row in np.unique(rows):
            blend = np.tensordot(weights[rows == row], self._gallery.shapes[shapes[rows == row]], 1)
            to_gallery = np.linalg.solve(self._poses[row].matrix @ self._frame.matrix, matrix)
            mean += warp(blend, to_gallery, grid, None)
        likeness = float(top / (self._gallery.typical_score * pose.scale**self._power + 1e-9))
        return Match(pose, Pyramid(np.stack([1 - mean, mean]).clip(0), matrix), likeness)
