"""The prior's fit, kept warm from frame to frame."""

from dataclasses import replace

import numpy as np

from ...geometry import windows
from ...geometry.overlap import overlap
from ...geometry.pose import as_floats
from ...protocol import MAX_LOG_ODDS, Fit, render
from ..shape_term import MASK_EVIDENCE, ShapeTerm
from .view import F, View

RESTING = 3  # in full view nothing needs completing, so one frame in this many is fitted
REVIEW = 6 * RESTING  # frames in full view between two searches for a better heading or facing
BETTER = 0.04  # overlap by which another pose must win, twice in a row, so that none flickers


def transformed(fit: Fit, matrix: np.ndarray) -> Fit:
    """The fit's prediction after a shift, a turn and a zoom of its image."""
    center, zoom = as_floats(matrix[:2] @ (*fit.pose.center, 1)), float(np.hypot(*matrix[0, :2]))
    pose = fit.pose.oriented(matrix[:2, :2] / zoom @ fit.pose.orientation)
    pose = replace(pose, center=center, scale=fit.pose.scale * zoom)
    return replace(fit, pose=pose, grid_matrix=matrix @ fit.grid_matrix)


def predicted(fit: Fit, view: View) -> np.ndarray:
    """The log-odds of a fit to the frame, at a view's blocks."""
    return render(fit.grid_log_odds, np.linalg.solve(fit.grid_matrix, view.matrix), view.shape)


def holding(fit: Fit, view: View, mask: np.ndarray) -> Fit:
    """The fit with as much evidence as makes its `mask` this mask of the frame."""
    window = windows.clipped(view.window, view.frame_shape)
    evidence = (mask[window] - F(0.5)) * F(4 * MAX_LOG_ODDS)
    return replace(fit, shape=view.frame_shape, window=window, evidence=evidence, observed=None)


class Poser:
    """Fits the prior to views. Its fits are in the frame's coordinates."""

    def __init__(self, term: ShapeTerm) -> None:
        self._term, self._frames, self._challenged = term, 0, False
        self.weight = term.weight

    def first(self, mask: np.ndarray) -> Fit:
        """The fit to a mask of the whole frame."""
        return self._term.infer(np.where(mask, F(MASK_EVIDENCE), F(-MASK_EVIDENCE)), None)

    def follow(
        self, expected: Fit, view: View, evidence: np.ndarray, in_full_view: bool, jumped: bool
    ) -> Fit:
        """The fit near the `expected` one; or another, once that has proved better.

        An object that `jumped` may have turned, so another pose need win only once.
        """
        self._frames += in_full_view
        self._challenged = jumped or (self._challenged and in_full_view)
        if in_full_view and self._frames % RESTING and not self._challenged:
            return expected
        fit = self._term.infer(evidence, transformed(expected, np.linalg.inv(view.matrix)))
        if self._challenged or (in_full_view and self._frames % REVIEW == 0):
            rival = self._term.infer(evidence, None)
            ours, theirs = (overlap(f.object_log_odds > 0, evidence > 0) for f in (fit, rival))
            wins = theirs > ours + BETTER
            fit = rival if wins and self._challenged else fit
            self._challenged = wins and not self._challenged
        return expected if fit.is_empty else transformed(fit, view.matrix)
