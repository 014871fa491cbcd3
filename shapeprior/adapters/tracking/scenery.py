"""The scene around the object: how it looks without it, and what in it may stand in front."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...kernels.appearance import histogram
from .appearance import COLOURS, smoothed
from .view import F, View, colour_bins, squared_distance

# Variances are squared distances between features, summed over the channels.
NOISE = 9.0  # the least that is usual between a frame and the plate
FRESH = 50.0  # of a block that was seen once
CONTRAST = 35.0**2  # between object and plate; a block with this variance is unknown
BLURRING = 2.0  # gained in each frame in which the camera moves
PLATE_RATE = 0.3
MAX_CHANGE = 2.5  # nats: the background changes by itself, too
SHADOW = 0.7  # the share of those that a block loses if it may be in shadow
DARKEST, TINGE = 0.4, 30.0  # a shadow's least light, and its usual variance in chroma

FORGETTING = 0.02  # of what stands in front and behind, in a frame
PASSED = -0.3  # the depth to which a passage fades in about 60 frames
IN_FRONT = 0.75  # the chance that a colour never met stands in front
MET = 1e-3  # a colour's count that weighs as much as that chance, in areas of the object
FRONT_GAIN = 10.0  # signs of an occluder are a few blocks, those of background whole areas


@dataclass(frozen=True)
class Plate:
    """A running picture of the background, in a view."""

    view: View
    features: np.ndarray
    variance: np.ndarray
    """The usual squared difference from `features`; `CONTRAST` where nothing is known."""
    depth: np.ndarray
    """Towards 1 where the scene has hidden the object, and -1 where the object has hidden it."""
    camera: np.ndarray
    """The camera's motion that led to this view."""

    @classmethod
    def blank(cls, view: View) -> "Plate":
        return cls(
            view,
            view.features,
            np.full(view.shape, CONTRAST, F),
            np.zeros(view.shape, F),
            np.eye(3),
        )

    def moved(self, view: View, camera: np.ndarray) -> "Plate":
        features = np.array(
            [view.carried(plane, self.view, camera, None) for plane in self.features]
        )
        variance = view.carried(self.variance, self.view, camera, CONTRAST)
        variance += F(BLURRING * (camera != np.eye(3)).any())
        return Plate(view, features, variance, view.carried(self.depth, self.view, camera), camera)

    @property
    def passed(self) -> np.ndarray:
        """The blocks that the object was lately seen in front of."""
        return self.depth < PASSED

    def evidence(self) -> np.ndarray:
        """The log-ratio of two Cauchy densities of the difference: a wide one, and the usual."""
        difference = squared_distance(self.view.features, self.features)
        known = self.variance[::4, ::4] < CONTRAST / 2
        # If most of the picture differs, then the light has changed or the camera has jerked.
        unrest = np.median(difference[::4, ::4][known]) if known.any() else 0
        usual = np.minimum(self.variance + F(NOISE + unrest), F(CONTRAST))
        ratios = (
            2 * np.log((usual + difference) / (CONTRAST + difference))
            - np.log(usual / CONTRAST) / 2
        )
        return np.minimum(ratios, F(MAX_CHANGE) * (1 - F(SHADOW) * self._shaded()))

    def _shaded(self) -> np.ndarray:
        """From 0 to 1: how much each block looks like the plate with less light."""
        now, plate = self.view.features, self.features
        light = (now[0] + 1) / (np.abs(plate[0]) + 1)
        tinge = squared_distance(now[1:], light * plate[1:])
        return ((light > DARKEST) & (light < 1)) * F(TINGE) / (F(TINGE) + tinge)

    def colours_under(self, mask: np.ndarray) -> np.ndarray:
        """The colours that the background is known to have in a mask."""
        return colour_bins(self.features[:, mask & (self.variance < 4 * FRESH)])

    def updated(self, background: np.ndarray, visible: np.ndarray, in_front: np.ndarray) -> "Plate":
        """After seeing the view's `background`, the object, and blocks `in_front` of it."""
        fresh = self.variance > CONTRAST * 0.9
        difference = squared_distance(self.view.features, self.features) * (background & ~fresh)
        spread = cv2.blur(np.minimum(difference, F(CONTRAST * 0.8)), (3, 3))
        rate = background * np.maximum(fresh, F(PLATE_RATE))
        spread += fresh * F(FRESH)
        return Plate(
            self.view,
            self.features + rate * (self.view.features - self.features),
            self.variance + rate * (spread - self.variance),
            np.where(visible, F(-1), np.where(in_front, F(1), F(1 - FORGETTING) * self.depth)),
            self.camera,
        )


class Depths:
    """Which colours the object has passed in front of, and which have hidden it."""

    def __init__(self) -> None:
        self._counts = np.zeros((2, COLOURS), F)

    def learn(self, behind: np.ndarray, in_front: np.ndarray, area: float) -> None:
        """Count both lists of colours."""
        new = [
            histogram(bins, np.full(len(bins), 1 / area, F), COLOURS) for bins in (behind, in_front)
        ]
        self._counts = F(1 - FORGETTING) * self._counts + smoothed(np.array(new)) + F(1e-12)

    def cover(self, view: View) -> np.ndarray:
        """The chance that each block would hide the object, if that were there."""
        behind, in_front = self._counts
        in_front = in_front * F(FRONT_GAIN)
        chance = (in_front + F(IN_FRONT * MET)) / (in_front + behind + F(MET))
        return chance.take(view.colours)
