"""Fitting pose and latent state together, without being dragged by outliers."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ..geometry.pose import Frame, Pose
from ..geometry.resample import Pyramid
from ..kernels.logistic import sigmoid
from ..models.base import Model, Posterior
from .fitted import FITTED
from .gallery import Gallery
from .matching import Match, Matcher, Scene
from .pose_space import NO_POSE, PoseSpace
from .search import Search

CANDIDATES, CANDIDATES_IN_BOX = 30, 16  # poses from the coarse search
BEAM_ROUNDS, BEAM_WIDTH, ALIGNING_STEPS = 2, 3, 4  # of the search around those
COLD_STEPS = 2  # of the model, where there is no earlier posterior to resume
STEADY = 0.03  # of the predicted shape: a smaller change in a step is convergence
SETTLED = 0.2  # cells that the outline moves in a step of the pose


@dataclass(frozen=True)
class Estimate:
    """A pose, and the model's belief about what is seen there."""

    pose: Pose
    posterior: Posterior


def inliers(counts: np.ndarray, p: np.ndarray, doubt: float) -> np.ndarray:
    """The share of the counts that is explained by the predicted probability `p`, and not by error.

    `doubt` is the likelihood of an observation if it is wrong, relative to that if it is right.
    With these weights, the plain likelihood has the gradient of the robust one.
    """
    agreement = np.stack([1 - p, *[p] * (len(counts) - 1)]) * np.float32(1 - doubt)
    return counts * agreement / (agreement + np.float32(doubt))


@dataclass(frozen=True)
class Fitter:
    """A model in its frame. Without a pose space, the frame is the image."""

    model: Model
    frame: Frame
    space: PoseSpace | None
    gallery: Gallery

    @cached_property
    def unobserved(self) -> Posterior:
        """The model's belief before it sees anything."""
        return self.model.infer(np.zeros((2, *self.frame.grid), np.float32))

    @cached_property
    def _search(self) -> Search:
        assert self.space is not None
        return Search(sigmoid(self.unobserved.log_odds), self.frame, self.space)

    def matrix(self, pose: Pose) -> np.ndarray:
        """From the grid's indices to the image's."""
        return pose.matrix @ self.frame.matrix

    def counts(self, scene: Pyramid, pose: Pose) -> np.ndarray:
        return scene.on_grid(self.matrix(pose), self.frame.grid)

    def find(self, scene: Scene, spacing: tuple[float, ...] | None) -> Match:
        """Search the whole scene, or its box."""
        assert self.space is not None
        count = CANDIDATES if scene.box is None else CANDIDATES_IN_BOX
        poses = self._search.candidates(scene.counts, spacing, scene.box, count)
        matcher = Matcher(self.gallery, self.frame, self.space, scene, poses)
        matcher.explore(BEAM_ROUNDS, BEAM_WIDTH)
        # In a clean scene, aligning areas finds the angle better than the steps of the search.
        place = partial(self.place, scene.counts, steps=ALIGNING_STEPS)
        poses = [place(matcher.best_pose())]
        if self.space.max_angle >= 90:  # those are also too coarse to tell head from tail
            poses += map(place, self.space.reversals(poses[0]))
        matcher.add(poses)
        return matcher.best()

    def follow(self, scene: Scene, pose: Pose) -> Match:
        """Search near a pose."""
        poses = [pose, *(self.space.neighbours(pose, self.frame) if self.space else ())]
        return Matcher(self.gallery, self.frame, self.space or NO_POSE, scene, poses).best()

    def place(self, scene: Pyramid, pose: Pose, steps: int) -> Pose:
        """Align the mean shape, as training did, so that the model sees what it learned."""
        for _ in range(steps):
            if self.space is None:
                break
            counts = self.counts(scene, pose)
            pose, moved = self.space.improve(pose, self.frame, self.unobserved.log_odds, counts)
            if moved < SETTLED:
                break
        return pose

    def consensus(self, match: Match, pose: Pose) -> np.ndarray:
        """A match's counts on the grid; beyond them lies background."""
        counts = self.counts(match.consensus, pose)
        counts[0] = 1 - counts[1]
        return counts

    def anchored(self, scene: Pyramid, match: Match, warm: Posterior | None) -> Estimate:
        """The posterior given a match and, with less weight, the evidence that agrees with it.

        A linear model alone bends to any blob, and would confirm whatever a host fed back to it.
        """
        pose = self.place(match.consensus, match.pose, 1)
        consensus = self.consensus(match, pose)
        counts = np.float32(FITTED.evidence) * inliers(
            self.counts(scene, pose), consensus[1], FITTED.doubt
        )
        counts[:2] += np.float32(FITTED.anchor) * consensus
        posterior = self.model.infer(counts, warm, steps=1 if warm else COLD_STEPS)
        return Estimate(pose, replace(posterior, converged=_settled(posterior, warm)))

    def closely(self, trusted: Pyramid, match: Match, warm: Posterior | None) -> Estimate:
        """As `anchored`, for counts without errors: they and the match swap their weights."""
        pose = self.place(match.consensus, match.pose, 1)
        counts = np.float32(FITTED.anchor) * self.counts(trusted, pose)
        counts[:2] += np.float32(FITTED.evidence) * self.consensus(match, pose)
        posterior = self.model.infer(counts, warm, steps=COLD_STEPS)
        return Estimate(pose, replace(posterior, converged=_settled(posterior, warm)))

    def step(self, scene: Pyramid, estimate: Estimate, temper: float) -> Estimate:
        """Move the pose, then update the posterior, with counts that are all believed."""
        pose, last = estimate.pose, estimate.posterior
        if self.space is not None:
            pose = self.space.improve(pose, self.frame, last.log_odds, self.counts(scene, pose))[0]
        counts = np.float32(temper) * self.counts(scene, pose)
        return Estimate(pose, self.model.infer(counts, last, steps=1))


def _settled(posterior: Posterior, last: Posterior | None) -> bool:
    """Whether the predicted shape has all but stopped changing."""
    if last is None or posterior.converged:
        return posterior.converged
    inside = posterior.log_odds > 0
    return bool(
        np.count_nonzero(inside != (last.log_odds > 0)) <= STEADY * np.count_nonzero(inside)
    )
