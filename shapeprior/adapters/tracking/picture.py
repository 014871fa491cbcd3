"""The pixels of a view of a frame, as the tracker compares them."""

from functools import cached_property

import cv2
import numpy as np

from ...appearance.features import Exposure
from ...geometry import windows
from ...geometry.windows import Window
from ...kernels.tracking import sharpen
from ..view import View
from . import settings

F = np.float32


class Picture:
    """A view's blocks. Its `features` are lightness, from about 0 to 1, and two of chroma."""

    def __init__(self, frame: np.ndarray, view: View, exposure: Exposure) -> None:
        self.view, self._exposure = view, exposure
        part = frame[view.window]
        self._pixels = np.ascontiguousarray(part, np.uint8 if part.dtype == np.uint8 else F)
        blocks = cv2.resize(self._pixels, view.shape[::-1], interpolation=cv2.INTER_AREA)
        self._blocks = blocks.reshape(*view.shape, -1)
        self.features = np.zeros((3, *view.shape), F)
        self.features[: part.shape[-1]] = exposure.features(self._blocks, 1.0).clip(-1, 2)

    @cached_property
    def colours(self) -> np.ndarray:
        """Each block's bin in a histogram. Weak chroma is common, so it is split finely."""
        lightness, chroma = self.features[0], self.features[1:]
        units = np.stack([lightness, *(0.5 + chroma / (1 + 2 * np.abs(3 * chroma)) * 3)])
        bins = (units * settings.LEVELS).clip(0, settings.LEVELS - 1).astype(np.intp)
        return (bins[0] * settings.LEVELS + bins[1]) * settings.LEVELS + bins[2]

    def in_pixels(self, probability: np.ndarray) -> np.ndarray:
        """A map of the blocks at the window's pixels, with its outline on the frame's edges."""
        share = self.view.enlarged(probability, self.view.window).copy()
        if self.view.is_reduced:
            width = settings.CONTRAST * self._exposure.span
            sharpen(share, self._pixels, self._blocks, probability, width)
        return share


def view_around(box: Window, radius: float, shape: tuple[int, ...]) -> View:
    """For an object in this box. A box beyond the frame gives a strip along the nearest border."""
    margin = settings.MARGIN * radius + settings.LEAST_MARGIN
    start = windows.start_of(box)
    ends = (end.clip(0, shape) for end in (start, start + windows.shape_of(box)))
    return View(shape, windows.grown(windows.between(*ends), margin), None, settings.BLOCKS)


def as_bytes(lightness: np.ndarray) -> np.ndarray:
    """For OpenCV's optical flow, with room for what is brighter or darker than the first frame."""
    return cv2.convertScaleAbs(lightness, alpha=170, beta=42)


def contrast(squared_distance: np.ndarray) -> np.ndarray:
    """From 0 for the same colour towards 1 for a quite different one."""
    distance = np.sqrt(squared_distance)
    return distance / (distance + F(settings.CONTRAST))


def difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The `contrast` between two stacks of features, at each block."""
    return contrast(np.einsum("cij,cij->ij", steps := first - second, steps))


def dilated(values: np.ndarray, blocks: int = 1) -> np.ndarray:
    return cv2.dilate(values, None, iterations=blocks)
