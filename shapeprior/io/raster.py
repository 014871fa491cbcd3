"""What every decoder hands over."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Spacing = tuple[float, ...]


@dataclass(frozen=True)
class Segment:
    """A named structure that a volume stores as one value in one layer."""

    name: str
    layer: NDArray
    value: int


@dataclass
class Raster:
    """A file's pixels as stored, turned upright, and the facts that bear on their meaning."""

    pixels: NDArray
    has_channels: bool = False  # the last axis is grey+alpha, RGB or RGBA
    palette: NDArray | None = None  # RGBA for each index
    is_picture: bool = False  # made to be looked at, so it may be black on white
    is_lossy: bool = False
    spacing: Spacing | None = None
    segments: tuple[Segment, ...] = ()

    def channels(self) -> NDArray:
        """Return the pixels as they are shown, with a last axis of channels even if grey."""
        if self.palette is not None:
            return self.palette.take(self.pixels, axis=0)
        return self.pixels if self.has_channels else self.pixels[..., None]


def native(pixels: NDArray) -> NDArray:
    """Return an array that any library takes: writable, in C order and this machine's bytes."""
    return np.require(pixels, pixels.dtype.newbyteorder("="), ["C", "W"])


def split_alpha(channels: NDArray) -> tuple[NDArray, NDArray | None]:
    """Return one channel of grey or three of colour, and the opacity if there is one."""
    count = channels.shape[-1]
    return channels[..., : 3 if count > 2 else 1], channels[..., -1] if count in (2, 4) else None
