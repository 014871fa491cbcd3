"""Fitting the prior to many objects of one image, each with its neighbours as unknown."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...geometry import windows
from ...geometry.overlap import overlap
from ...geometry.pose import Pose, as_floats
from ...geometry.windows import Window
from ...protocol import Fit
from ..shape_term import MASK_EVIDENCE, ShapeTerm

ROOM = 0.6  # of an object's length, on each side: how far its hidden part may reach
EXPLAINED = 0.85  # the overlap with its prediction from which an object needs no second look


class _Moments:
    """A mask's centre, size and principal axes, in the units of the spacing."""

    def __init__(self, mask: np.ndarray, pixel: np.ndarray) -> None:
        points = np.argwhere(mask) * pixel
        self.center, self.size = points.mean(0), len(points) ** (1 / mask.ndim)
        self._offsets = points - self.center

    @cached_property
    def axes(self) -> np.ndarray:
        """A rotation matrix: the longest axis is last, and points to the lighter end."""
        axes = np.linalg.eigh(self._offsets.T @ self._offsets)[1]
        along = self._offsets @ axes
        axes *= np.where((along * along * along).sum(0) < 0, -1, 1)
        axes[:, 0] *= np.sign(np.linalg.det(axes))
        return axes


class Completer:
    """Searching for a pose is dear, so the moments of one good fit place all later objects."""

    def __init__(self, term: ShapeTerm, pixel: np.ndarray) -> None:
        self._term, self._pixel = term, pixel
        self._example: tuple[Pose, _Moments] | None = None

    def room(self, extent: Window, shape: tuple[int, ...]) -> Window:
        """The window in which to fit an object of which so much is seen."""
        margin = ROOM * np.max(windows.shape_of(extent) * self._pixel) / self._pixel + 2
        return windows.clipped(windows.grown(extent, margin), shape)

    def fit(self, own: np.ndarray, known: np.ndarray, search: bool = True) -> tuple[Fit, bool]:
        """A quick fit or, if need be, a searched one; and whether it explains `own`."""
        evidence = np.where(own, np.float32(MASK_EVIDENCE), np.float32(-MASK_EVIDENCE)) * known
        fits = []
        guess = self._guess(_Moments(own, self._pixel))
        for start in [None] if guess is None else [guess, None][: 1 + search]:
            fit = self._term.infer(evidence, start)
            predicted = fit.object_log_odds > 0
            fits.append((fit, overlap(predicted & known, own)))
            if fits[-1][1] > EXPLAINED:
                if self._example is None:
                    self._example = fit.pose, _Moments(predicted, self._pixel)
                return fit, True
        return max(fits, key=lambda pair: pair[1])[0], False

    def _guess(self, moments: _Moments) -> Pose | None:
        if self._example is None:
            return None
        pose, example = self._example
        # A search leaves exactly the angle 0 and the scale 1 only if the prior allows no other.
        turn = moments.axes @ example.axes.T if pose.degrees.any() else np.eye(len(self._pixel))
        growth = moments.size / example.size if pose.scale != 1 else 1.0
        center = moments.center + growth * turn @ (pose.center * self._pixel - example.center)
        pose = replace(pose, center=as_floats(center / self._pixel), scale=pose.scale * growth)
        return pose.oriented(turn @ pose.orientation)
