"""A step drawn on its frame."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ...appearance.features import Exposure
from ...inputs import as_image
from .step import Step
from .view import grow

VISIBLE, HIDDEN = (0, 158, 255), (255, 176, 0)  # blue and amber, which most eyes tell apart
TINT = 0.45


def overlay(frame: ArrayLike, step: Step) -> np.ndarray:
    """The frame as uint8 RGB: the visible part blue, the completed part amber, and the status."""
    pixels = as_image(frame, 2)
    if pixels.dtype != np.uint8:
        exposure = Exposure.of(pixels)
        pixels = (pixels.astype(float) - exposure.low) * (255 / exposure.span)
    picture = np.broadcast_to(pixels, (*pixels.shape[:2], 3)).astype(np.uint8, order="C")
    outline = step.mask & ~grow(step.mask, -1)
    for part, colour in ((step.visible, VISIBLE), (step.mask & ~step.visible, HIDDEN)):
        picture[part] = (1 - TINT) * picture[part] + TINT * np.array(colour)
        picture[part & outline] = colour
    size = max(len(picture) / 600, 0.4)
    corner = round(12 * size), len(picture) - round(16 * size)
    for nudge, ink in ((1, (0, 0, 0)), (0, (255, 255, 255))):
        at = corner[0] + nudge, corner[1] + nudge
        cv2.putText(picture, step.status, at, cv2.FONT_HERSHEY_SIMPLEX, size, ink, 1, cv2.LINE_AA)
    return picture
