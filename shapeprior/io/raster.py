"""What every decoder hands over."""

from dataclasses import dataclass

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
