"""One object from frame to frame: where else to look for it, its status, and its steps."""

from dataclasses import replace

import numpy as np

from ...geometry import windows
from ...geometry.pose import Pose, as_floats
from ...protocol import MAX_LOG_ODDS
from ..shape_term import ShapeTerm
from . import settings
from .completion import Completer, own_fit
from .motion import STILL
from .picture import F
from .search import search
from .sighting import Sighting
from .silhouettes import moments
from .step import Status, Step
from .track import Reader, Track


class Target:
    """A track, and the prior's fit to it if there is a prior.

    Attributes
    ----------
    unseen, doubted
        For how many frames it has not been seen, and another tracker has contradicted it.
    """

    def __init__(self, track: Track, mask: np.ndarray, term: ShapeTerm | None) -> None:
        self.track, self.is_lost, self.unseen, self.doubted = track, False, 0, 0
        self._completer = term and Completer(term, mask, track.last.pose)
        self._lead = 0.0  # how far it has moved along its long axis

    def elsewhere(
        self, frame: np.ndarray, on_course: Sighting | None, others: Reader, hint: np.ndarray | None
    ) -> Sighting | None:
        """The object at a `hint`, which is a point, or where a search leads; if it is there."""
        track, confidence = self.track, on_course.confidence if on_course else 0.0
        if confidence > settings.SURE:
            return None
        poses: list[Pose | None] = []
        if hint is not None:
            poses.append(replace(track.last.pose, center=as_floats(hint)))
        if not (on_course and on_course.may_be_hidden):
            poses.append(search(track, frame, others, np.inf))
        elif confidence <= settings.FOUND:
            poses.append(search(track, frame, others, 2 + settings.WANDERING * self.unseen))
        camera = on_course.camera if on_course else STILL
        for pose in filter(None, poses):
            found = track.look(track.jump(frame, pose, camera), others)
            is_sure = found.confidence > max(settings.SURE, confidence + settings.FOUND / 2)
            if is_sure and found.likeness > settings.ALIKE:
                return found
        return None

    def advance(
        self, sighting: Sighting | None, others: Reader, jumped: bool, patience: int
    ) -> None:
        """Take a frame's best sighting, unless it shows neither the object nor what hides it."""
        self.unseen = 0 if sighting and sighting.confidence > settings.FOUND else self.unseen + 1
        is_hidden = sighting and sighting.may_be_hidden and self.unseen <= patience
        self.is_lost = self.unseen > 0 and not is_hidden
        if sighting and not self.is_lost:
            self.track.accept(sighting, others, jumped)
            self._lead += float(self.track.velocity @ self.track.last.pose.orientation[:, 1])

    def maps(self, weight: float, jumped: bool) -> tuple[np.ndarray, np.ndarray]:
        """In the last view's window: the visible part, and the probability of the whole shape."""
        last = self.track.last
        view, whole = last.picture.view, last.whole
        whole = whole + F(1 - last.trust) * (last.forecast - whole)
        if self._completer:
            predicted = self._completer.follow(last, jumped)
            whole += F(min(settings.PRIOR_SHARE * weight, 1)) * (predicted - whole)
        visible = last.picture.in_pixels(last.visible)
        hidden = view.enlarged(whole * last.covered * F(weight > 0), view.window)
        return visible > 0.5, np.maximum(visible, hidden)

    def lost(self) -> Step:
        nothing = np.zeros((0, 0), F)
        return self.step(windows.whole((0, 0)), nothing > 0, nothing, 0.0, "lost")

    def step(
        self,
        window: windows.Window,
        visible: np.ndarray,
        probability: np.ndarray,
        confidence: float,
        status: Status,
    ) -> Step:
        """From maps of a window of the frame."""
        pose, shape = self.track.last.pose, self.track.last.picture.view.image_shape
        mask = probability > 0.5
        fit = self._completer.fit if self._completer else own_fit(self.track)
        evidence = (mask - F(0.5)) * F(4 * MAX_LOG_ODDS)  # so that the fit's mask is this one
        fit = fit.replaced(window=window, evidence=evidence, observed=None)
        maps = [np.zeros(shape, one.dtype) for one in (mask, visible, probability)]
        for image, part in zip(maps, (mask, visible, probability), strict=True):
            image[window] = part
        if (box := windows.bounds(mask)) is None:
            fit = fit.replaced(status="empty", support=0.0)
            return Step(maps[0], maps[1], maps[2], fit, None, 0.0, "lost")
        y, x = (windows.start_of(window) + windows.start_of(box)).tolist()
        row, column = (windows.start_of(window) + moments(mask.view(np.uint8))[0]).tolist()
        down, right = pose.orientation[:, 1] * (1 if self._lead >= 0 else -1)
        place = (x, y, *windows.shape_of(box)[::-1]), confidence, status, (column, row)
        return Step(
            maps[0], maps[1], maps[2], fit, *place, float(np.degrees(np.arctan2(-down, right)))
        )
