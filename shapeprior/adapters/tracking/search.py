"""Finding an object that is not where its motion leads, and telling it from look-alikes."""

from dataclasses import replace
from functools import cached_property
from itertools import product

import cv2
import numpy as np

from ...geometry import windows
from ...geometry.resample import warp
from .clues import Clues
from .sighting import BARELY_SEEN, MOSTLY_SEEN, Sighting
from .silhouettes import CELLS, REACH, Place
from .track import Track
from .view import F, View, grow

RECOGNISED = 0.55  # overlap of a visible part with the remembered shape
# The likeness in colour that a candidate needs; the object's own is about 1. Another tracker's word
# lowers the bar, and a good reason for not seeing the object raises it.
HINTED, ALIKE, ALIKE_IF_HIDDEN = 0.4, 0.55, 0.85
LEAD = 0.15  # over a known look-alike
WANDERING = 0.15  # radii a frame by which a hidden object may stray from its course
BLOCKS_PER_RADIUS = 6
OTHER_SIZE = 0.9  # what the score of a changed size is multiplied by
SIZES = (1.0, 0.75, 1.33)  # relative to the last one seen


class Finder:
    """Searches for a track's object. `frame` and `mask` show it, and so what else resembles it."""

    def __init__(self, track: Track, frame: np.ndarray, mask: np.ndarray) -> None:
        self._track, self._frame, self._mask = track, frame.copy(), mask.copy()

    def find(
        self, frame: np.ndarray, clues: Clues, on_course: Sighting | None, unseen: int
    ) -> Sighting | None:
        """The object at the hint or where a search leads, unless it is recognised on its course.

        It has been out of sight for `unseen` frames. Without a course, it is lost.
        """
        if on_course and on_course.agreement > RECOGNISED:
            return None
        last, others = self._track.last, clues.without_hint()
        candidates = []
        if hinted := clues.place(last.place):
            candidates += [
                (replace(hinted, facing=facing), HINTED)
                for facing in (hinted.facing, -hinted.facing)
            ]
        if not on_course or on_course.seen <= BARELY_SEEN:
            slipped = on_course and last.seen <= MOSTLY_SEEN  # behind something; it did not vanish
            if place := self._search(frame, others, 2 + WANDERING * unseen if slipped else np.inf):
                candidates += [(place, ALIKE_IF_HIDDEN if slipped else self._needed)]
        camera = on_course.plate.camera if on_course else np.eye(3)
        for place, needed in candidates:
            if not (on_course and place.is_near(on_course.place, 0.5)):
                found = self._track.look_at(frame, place, camera, others)
                if self._likeness(found) > needed:
                    return found
        return None

    @cached_property
    def _needed(self) -> float:
        """The likeness to ask for: more than that of the best look-alike in the user's frame."""
        rest = Clues(grow(self._mask, 2))
        place = self._search(self._frame, rest, np.inf)
        rival = (
            self._likeness(self._track.look_at(self._frame, place, np.eye(3), rest)) if place else 0
        )
        return float(np.clip(rival + LEAD, ALIKE, ALIKE_IF_HIDDEN))

    def _likeness(self, found: Sighting) -> float:
        likeness = self._track.portrait.likeness(found.view, found.place, found.visible)
        return likeness if found.agreement > RECOGNISED else 0.0

    def _search(self, frame: np.ndarray, clues: Clues, radii: float) -> Place | None:
        """The best place, if it is within `radii` of the last."""
        track, last, size = self._track, self._track.last.place, frame.shape[:2]
        reach = min(last.radius * (radii + REACH), 4 * max(size))
        window = windows.clipped(windows.between(last.center - reach, last.center + reach), size)
        if not min(windows.shape_of(window)):
            return None
        view = View(frame, track.exposure, window, max(int(last.radius / BLOCKS_PER_RADIUS), 1))
        shape = track.silhouettes.forecast()
        place = _best_place(view, track.appearance.overall, shape, last.radius, clues.excluded)
        return place if place and place.is_near(last, radii) else None


def _best_place(
    view: View,
    ratios: np.ndarray,
    silhouette: np.ndarray,
    radius: float,
    excluded: np.ndarray | None,
) -> Place | None:
    """Where the object's colours best fill the `silhouette` and stay out of its surroundings.

    `ratios` is each colour's log-likelihood ratio. None if they prevail nowhere.
    """
    factor = view.factor
    votes = np.tanh(ratios / 2).take(view.colours)
    votes[~view.inside] = -1
    if excluded is not None:
        votes[view.read(excluded)] = -1
    best, place = 0.0, None
    for size, facing in product(SIZES, (1, -1)):
        side = 2 * int(REACH * size * radius / factor) + 1
        scaling = np.diag([(CELLS - 1) / (side - 1)] * 2 + [1])
        shape = warp(silhouette[:, ::facing].copy(), scaling, (side, side))
        rim = grow(shape > 0.2, 2) & (shape <= 0.2)
        inside = cv2.filter2D(
            votes, -1, shape / (shape.sum() + 1e-6), borderType=cv2.BORDER_CONSTANT
        )
        around = cv2.filter2D(votes, -1, rim / F(rim.sum() + 1), borderType=cv2.BORDER_CONSTANT)
        scores = (inside - around) * (inside > 0) * (1.0 if size == 1 else OTHER_SIZE)
        if scores.max() > best:
            peak = np.unravel_index(scores.argmax(), scores.shape)
            best, place = scores.max(), Place(view.matrix[:2] @ (*peak, 1), size * radius, facing)
    return place
