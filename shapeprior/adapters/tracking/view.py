"""The part of a frame that the tracker looks at, at the resolution at which it works."""

from functools import cached_property

import cv2
import numpy as np

from ...appearance.features import Exposure
from ...geometry import windows
from ...geometry.pose import affine
from ...geometry.resample import block_matrix, warp
from ...geometry.windows import Window
from ...kernels.tracking import sharpen

F = np.float32
WORKING_AREA = 40_000  # of the object's box, in blocks: more costs time and adds little
MARGIN, LEAST_MARGIN = 0.1, 20  # around that box: as a share of its longer side, and in blocks
EDGE_CONTRAST = 0.1  # of the range of brightness: colours this far apart lie across an edge
WHITE = 255.0  # the lightness of the first frame's brightest value
COLOUR_BINS = (20, 11, 11)
CHROMA_REACH = 7.5  # the square root of the strongest chroma that gets a bin of its own


class View:
    """A window of a frame in blocks of `factor` pixels a side. It may cross the frame's border.

    Unlike those of a still image's view, its blocks lie on one lattice in all frames, so that a
    still camera's views differ by whole blocks and nothing is blurred from frame to frame.
    """

    def __init__(self, frame: np.ndarray, exposure: Exposure, window: Window, factor: int) -> None:
        self.factor, self.frame_shape, self._exposure = factor, frame.shape[:2], exposure
        self.window = tuple(
            slice(s.start - s.start % factor, s.stop + -s.stop % factor) for s in window
        )
        self.matrix = block_matrix(self.window, factor)
        self.shape = tuple(side // factor for side in windows.shape_of(self.window))
        self._in_frame = windows.clipped(self.window, self.frame_shape)
        self._pixels = self._cropped(frame, cv2.BORDER_REPLICATE)
        self._blocks = self._reduced(self._pixels)
        features = exposure.features(self._blocks, WHITE)
        self.features = (
            features if len(features) == 3 else np.pad(features, ((0, 2), (0, 0), (0, 0)))
        )

    @classmethod
    def around(cls, box: Window, frame: np.ndarray, exposure: Exposure, factor: int = 0) -> "View":
        """For an object in this box. It keeps to the last `factor` while that will do."""
        size = windows.shape_of(box)
        ideal = np.sqrt(np.prod(size) / WORKING_AREA)
        if not (factor and factor - 1.3 < ideal < factor + 0.2):
            factor = int(np.ceil(ideal))
        margin = max(MARGIN * max(size), LEAST_MARGIN * factor)
        return cls(frame, exposure, windows.grown(box, margin), factor)

    def _cropped(self, image: np.ndarray, border: int) -> np.ndarray:
        """The window's pixels, as uint8 or float32, with a last axis of channels."""
        size, part = windows.shape_of(self.window), image[self._in_frame]
        part = part if part.dtype == np.uint8 else part.astype(F)
        if not part.size:
            return np.zeros((*size, image.shape[2]), part.dtype)
        rows, columns = windows.relative(self._in_frame, self.window)
        pads = rows.start, size[0] - rows.stop, columns.start, size[1] - columns.stop
        return cv2.copyMakeBorder(part, *pads, border).reshape(*size, -1)

    def _reduced(self, pixels: np.ndarray) -> np.ndarray:
        blocks = cv2.resize(pixels, self.shape[::-1], interpolation=cv2.INTER_AREA)
        return blocks.reshape(*self.shape, -1)

    def read(self, mask: np.ndarray) -> np.ndarray:
        """The blocks that a mask of the frame covers."""
        return self._reduced(self._cropped(mask[..., None], cv2.BORDER_CONSTANT))[..., 0] >= 0.5

    @cached_property
    def inside(self) -> np.ndarray:
        """The blocks that lie in the frame."""
        rows, columns = (
            (at > -1) & (at < size) for at, size in zip(self.places, self.frame_shape, strict=True)
        )
        return rows[:, None] & columns

    @cached_property
    def places(self) -> list[np.ndarray]:
        """The frame's coordinates of each row, and of each column."""
        starts = zip(self.matrix[:2, 2], self.shape, strict=True)
        return [(first + self.factor * np.arange(count)).astype(F) for first, count in starts]

    @cached_property
    def grey(self) -> np.ndarray:
        return self.features[0].clip(0, 255).astype(np.uint8)

    @cached_property
    def colours(self) -> np.ndarray:
        return colour_bins(self.features)

    def lookup(self, other: "View", motion: np.ndarray) -> np.ndarray:
        """From these blocks to an earlier view's, if `motion` took its pixels to this frame's."""
        return np.linalg.solve(motion @ other.matrix, self.matrix)

    def carried(
        self, values: np.ndarray, other: "View", motion: np.ndarray, fill: float | None = 0.0
    ) -> np.ndarray:
        """A map of an earlier view, moved by `motion` into this one."""
        source = values.astype(F) if values.dtype == bool else values
        return warp(source, self.lookup(other, motion), self.shape, fill)

    def enlarged(self, values: np.ndarray) -> np.ndarray:
        """A map of the blocks, at each pixel of the window."""
        return cv2.resize(values.astype(F, copy=False), windows.shape_of(self.window)[::-1])

    def sharpened(self, mask: np.ndarray) -> np.ndarray:
        """A mask of the blocks at each pixel of the window, its outline on the frame's edges."""
        share = self.enlarged(mask)
        if self.factor > 1:
            sharpen(share, self._pixels, self._blocks, mask, EDGE_CONTRAST * self._exposure.span)
        return share > 0.5

    def in_frame(self, values: np.ndarray) -> np.ndarray:
        """A map of the window's pixels as a whole frame, which is zero elsewhere."""
        image = np.zeros(self.frame_shape, values.dtype)
        if min(windows.shape_of(self._in_frame)):
            image[self._in_frame] = values[windows.relative(self._in_frame, self.window)]
        return image


def colour_bins(features: np.ndarray) -> np.ndarray:
    """Flat indices into `COLOUR_BINS`. Weak chroma is common, so it is split finely."""
    chroma = np.copysign(np.sqrt(np.abs(features[1:]) + 2) - 2**0.5, features[1:])
    units = features[0] / 256, *(0.5 + chroma * (0.5 / CHROMA_REACH))
    index = np.zeros(features.shape[1:], np.int32)
    for unit, bins in zip(units, COLOUR_BINS, strict=True):
        index = index * bins + (unit * bins).clip(0, bins - 1).astype(np.int32)
    return index


def shift(by: np.ndarray) -> np.ndarray:
    """The homogeneous matrix of a translation."""
    return affine(np.eye(2), by)


def grow(mask: np.ndarray, blocks: int) -> np.ndarray:
    """A mask dilated by a square, or eroded if `blocks` is negative."""
    square = np.ones((2 * abs(blocks) + 1,) * 2, np.uint8)
    return (cv2.dilate if blocks > 0 else cv2.erode)(mask.view(np.uint8), square).view(bool)


def squared_distance(features: np.ndarray, others: np.ndarray) -> np.ndarray:
    difference = features - others
    return np.einsum("cij,cij->ij", difference, difference)
