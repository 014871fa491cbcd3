"""What one view shows of the object, and what that implies about the rest of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...geometry.overlap import overlap
from ...geometry.resample import blur
from .scenery import Plate
from .silhouettes import Place
from .view import F, View, grow

IN_FULL_VIEW, MOSTLY_SEEN, BARELY_SEEN = 0.9, 0.7, 0.1  # shares of the shape
SURE = 0.95  # no forecast is surer, so a clear view overrules it
POSSIBLE = 0.25  # a forecast from which a block may be a part that was overlooked
COVERED = 0.4  # the cover from which a block says nothing about the shape
UNPASSED_VOTE = 0.2  # against the shape, from background that may yet prove to stand in front
AROUND_MISSING = 3  # blocks: an occluder is not as small as the first sign of it
SEEN_EVIDENCE, FORECAST_EVIDENCE = 3.0, 1.0  # nats, for the prior


@dataclass(frozen=True)
class Sighting:
    """All maps are of the blocks of the plate's view."""

    plate: Plate
    place: Place
    visible: np.ndarray
    shape: np.ndarray
    """The forecast: the probability of the whole shape."""
    cover: np.ndarray
    """The chance that a block would hide the object."""
    foreign: np.ndarray
    """Blocks that teach nothing: beyond the frame, or another object's."""
    missing: np.ndarray
    """Blocks deep inside the shape that do not show it, so that something must stand in front."""

    @classmethod
    def of(
        cls,
        plate: Plate,
        place: Place,
        visible: np.ndarray,
        shape: np.ndarray,
        cover: np.ndarray,
        foreign: np.ndarray,
    ) -> "Sighting":
        """Smooths the `cover` of each block's colour, and raises it where the scene hid before."""
        rest = ~visible + F(1e-3)
        cover = np.maximum(
            blur(cover * rest, 1.0) / blur(rest, 1.0), np.maximum(plate.depth, foreign)
        )
        return cls(plate, place, visible, shape, cover, foreign, np.zeros_like(visible))

    def expecting(self, core: np.ndarray) -> "Sighting":
        """Given that the object fills these blocks, whatever its posture."""
        passed = self.plate.passed
        missing = core & ~grow(self.visible, 1) & ~self.foreign & (~passed | (self.cover > 0.5))
        cover = np.maximum(self.cover, grow(missing, AROUND_MISSING) & ~passed)
        return replace(self, missing=missing, cover=cover)

    @property
    def view(self) -> View:
        return self.plate.view

    @cached_property
    def hidden(self) -> np.ndarray:
        """The probability that the object is at a block, given that it is not seen there."""
        shape = np.minimum(self.shape, F(SURE))
        behind = shape * self.cover
        return behind / (behind + 1 - shape)

    @cached_property
    def whole(self) -> np.ndarray:
        return self.visible | (self.hidden > 0.5)

    @cached_property
    def possible(self) -> np.ndarray:
        """Nothing here is learned as background, or a part once missed would be missed for good."""
        return self.visible | (self.shape > POSSIBLE)

    @cached_property
    def known(self) -> np.ndarray:
        return self.visible | (self.cover < COVERED)

    @cached_property
    def seen(self) -> float:
        """The share of the object that is visible."""
        area = max(int(np.count_nonzero(self.whole)), MOSTLY_SEEN * float(self.shape.sum()), 1)
        return int(np.count_nonzero(self.visible)) / area

    @cached_property
    def agreement(self) -> float:
        """Of what is visible with the whole forecast, from 0 to 1."""
        return overlap(self.visible, self.shape > 0.5)

    def votes(self) -> np.ndarray:
        """For the shape's position: from 1 where it must lie to -1 where it cannot."""
        against = (self.cover - 1) * np.maximum(self.plate.passed, F(UNPASSED_VOTE))
        return np.where(self.visible, F(1), against)

    def evidence(self) -> np.ndarray:
        """For the prior: what is seen, and more weakly what is forecast behind cover."""
        clear = F(SEEN_EVIDENCE) * np.minimum(2 * self.cover - 1, 0)
        guess = F(FORECAST_EVIDENCE) * self.cover * (2 * self.shape - 1)
        return np.where(self.visible, F(SEEN_EVIDENCE), clear + guess)
