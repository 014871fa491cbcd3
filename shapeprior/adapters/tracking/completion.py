"""The prior's fit to a tracked object, which turns and grows with it whatever the prior allows."""

from dataclasses import replace

import numpy as np

from ...geometry import windows
from ...geometry.overlap import overlap
from ...geometry.pose import Pose, affine, as_floats
from ...geometry.resample import warp
from ...kernels.logistic import sigmoid
from ...protocol import MAX_LOG_ODDS, Fit, render, traits_of
from ..shape_term import MASK_EVIDENCE, ShapeTerm, logit
from . import settings
from .motion import motion_between, moved
from .picture import F
from .sighting import Sighting
from .silhouettes import GRID, in_frame
from .track import Track


def own_fit(track: Track) -> Fit:
    """Without a prior, the silhouette is the prediction, and the first pose the usual one."""
    first, last, view = track.first.pose, track.last.pose, track.last.picture.view
    pose = moved(Pose(first.center), motion_between(first, last))
    log_odds, nothing = logit(track.silhouettes.forecast, MAX_LOG_ODDS), windows.whole((0, 0))
    matrix = last.matrix @ GRID.matrix
    return Fit(view.image_shape, pose, log_odds, matrix, nothing, np.zeros((0, 0), F))


class Completer:
    """Keeps a prior's `fit` on an object, beginning with its whole mask and the tracker's pose."""

    def __init__(self, term: ShapeTerm, mask: np.ndarray, pose: Pose) -> None:
        self._prior, self.fit = term.prior, term.infer(logit(mask, MASK_EVIDENCE), None)
        self._pose, self._frames, self._searched = pose, 0, 0

    def follow(self, sighting: Sighting) -> np.ndarray:
        """Move the fit on to a sighting. Returns the prior's probability at each block."""
        motion = motion_between(self._pose, sighting.pose)
        fit = self.fit = self.fit.replaced(
            pose=moved(self.fit.pose, motion), grid_matrix=motion @ self.fit.grid_matrix
        )
        self._pose, self._frames = sighting.pose, self._frames + 1
        is_clear, jumped = sighting.trust > 0.5, sighting.has_jumped
        is_due = jumped or not is_clear or self._frames % settings.REFIT == 0
        if is_due and sighting.confidence > settings.FOUND:
            fit = self._refitted(sighting, is_clear)
            self.fit = fit if is_clear or jumped else self.fit  # a guess must not move the pose
        view = sighting.picture.view
        to_grid = np.linalg.solve(fit.grid_matrix, view.matrix)
        return sigmoid(render(fit.grid_log_odds, to_grid, view.shape))

    def _refitted(self, sighting: Sighting, is_clear: bool) -> Fit:
        """The prior sees a patch in which the last fit is upright, and of the usual size."""
        last, pose = self.fit, self.fit.pose
        radius = sighting.pose.scale / np.sqrt(abs(np.linalg.det(pose.matrix)))
        cell = float(radius * GRID.cell[0])
        linear = pose.matrix[:2, :2] * cell
        to_frame = affine(linear, sighting.pose.center - linear @ (np.array(GRID.grid) - 1) / 2)
        to_patch = np.linalg.inv(to_frame)
        shape = np.maximum(sighting.visible, sighting.whole * sighting.covered)
        to_view = np.linalg.solve(sighting.picture.view.matrix, to_frame)
        patch = warp(shape, to_view, GRID.grid)
        beyond = ~in_frame(to_frame, last.shape)
        evidence = logit(patch, MASK_EVIDENCE) * ~beyond

        told = traits_of(self._prior).takes_spacing
        unit, spacing = (1.0, (cell, cell)) if told else (cell, None)
        upright = Pose(as_floats(to_patch[:2] @ (*pose.center, 1)), 0.0, 1 / unit, False, spacing)
        start = last.replaced(
            shape=GRID.grid, pose=upright, grid_matrix=to_patch @ last.grid_matrix
        )
        term = ShapeTerm(self._prior, spacing=spacing)

        def quality(fit: Fit) -> float:
            return overlap((fit.object_log_odds > 0) & ~beyond, evidence > 0)

        fit = term.infer(evidence, start)
        has_waited = is_clear and self._frames >= self._searched + settings.REFIT**2
        is_poor = has_waited and quality(fit) < settings.SURE  # it may have turned round
        if sighting.has_jumped or is_poor:
            self._searched, rival = self._frames, term.infer(evidence, None)
            fit = rival if quality(rival) > quality(fit) + settings.SLOW_RATE else fit
        if fit.is_empty:
            return last
        center = as_floats(to_frame[:2] @ (*fit.pose.center, 1))
        pose = pose.oriented(pose.orientation @ fit.pose.orientation)
        pose = replace(pose, center=center, scale=pose.scale * fit.pose.scale * unit)
        return fit.replaced(shape=last.shape, pose=pose, grid_matrix=to_frame @ fit.grid_matrix)
