"""What every decoder hands over."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Spacing = tuple[float, ...]


class Space(NamedTuple):
    """What a header says about the axes of the decoded pixels."""

    spacing: Spacing | None = None
    unit: str | None = None
    stored_orientation: str | None = None  # like "LPS", if the pixels were turned from it to RAS


@dataclass(frozen=True)
class Segment:
    """A named structure that a volume stores as one value in one layer."""

    name: str
    layer: int
    value: int


@dataclass
class Raster:
    """A file's pixels, upright and without axes of length one, and how they were stored."""

    pixels: NDArray
    has_channels: bool = False  # the last axis is grey or RGB, and perhaps one more sample
    palette: NDArray | None = None  # RGBA for each index
    is_picture: bool = False  # made to be looked at, so it may be black on white
    is_lossy: bool = False
    space: Space = field(default_factory=Space)
    has_alpha: bool = True  # whether a second or fourth sample is opacity
    layers: tuple[NDArray, ...] = ()  # of a file with segments; `pixels` is the first
    segments: tuple[Segment, ...] = ()
    stored_shape: tuple[int, ...] | None = None
    key: str | None = None  # of the array in an .npz
    style: dict[str, Any] = field(default_factory=dict)  # what the format's encoder needs again

    def channels(self) -> NDArray:
        """Return the pixels as they are shown, with a last axis of channels even if grey."""
        if self.palette is not None:
            return self.palette.take(self.pixels, axis=0)
        if not self.has_channels:
            return self.pixels[..., None]
        has_other_sample = not self.has_alpha and self.pixels.shape[-1] in (2, 4)
        return self.pixels[..., :-1] if has_other_sample else self.pixels


def native(pixels: NDArray) -> NDArray:
    """Return an array that any library takes: writable, in C order and this machine's bytes."""
    return np.require(pixels, pixels.dtype.newbyteorder("="), ["C", "W"])


def split_alpha(channels: NDArray) -> tuple[NDArray, NDArray | None]:
    """Return one channel of grey or three of colour, and the opacity if there is one."""
    count = channels.shape[-1]
    return channels[..., : 3 if count > 2 else 1], channels[..., -1] if count in (2, 4) else None


def upright(pixels: NDArray, orientation: int | None) -> NDArray:
    """Apply an EXIF orientation, from 1 to 8."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels
