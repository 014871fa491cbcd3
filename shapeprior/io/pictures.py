"""Decode and encode PNG, JPEG and their kin."""

from io import BytesIO
from pathlib import Path
from typing import IO

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from PIL.ImageFile import ImageFile

from .errors import Refusal
from .folders import suffix_of
from .limits import MAX_PIXELS, check_size
from .raster import Raster, native, upright

JPEG_SUFFIXES = {".jpg", ".jpeg", ".jfif"}
PILLOW_SUFFIXES = JPEG_SUFFIXES | {".png", ".bmp", ".gif", ".webp", ".pbm", ".pgm", ".ppm"}

# Pillow goes by content, and some of its other plug-ins start outside programs.
_FORMATS = ["PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "TIFF"]

_JPEG_QUALITY = 95  # the most that Pillow advises: these pictures are measured, not only seen


def open_picture(source: Path | IO[bytes]) -> ImageFile:
    """Read a picture's header and check its size."""
    try:
        image = Image.open(source, formats=_FORMATS)
    except Image.UnidentifiedImageError as error:
        raise Refusal("is no picture, or its header is damaged; export it again") from error
    except Image.DecompressionBombError as error:
        raise Refusal(f"is over the limit of {MAX_PIXELS:,} pixels; shrink it") from error
    try:
        check_size(image.size[::-1])
    except Refusal:
        image.close()
        raise
    return image


def upright_size(source: Path | IO[bytes]) -> tuple[int, int]:
    """Return the rows and columns of a picture as it is shown."""
    with open_picture(source) as image:
        frame = np.broadcast_to(False, image.size[::-1])
        rows, columns = upright(frame, _orientation(image)).shape
    return rows, columns


def decode_picture(path: Path) -> Raster:
    """Decode any format of Pillow's."""
    data = path.read_bytes()
    with open_picture(BytesIO(data)) as image:
        is_lossy = image.format in ("JPEG", "MPO")
        if not is_lossy and getattr(image, "is_animated", False):
            raise Refusal("is an animation; save its frames one to a file, or as a TIFF stack")
        pixels = upright(_pixels(image, data), _orientation(image))
        style = {str(k): value for k, value in image.info.items() if k in ("dpi", "transparency")}
        palette = None
        if image.mode == "P":
            style["palette"] = image.getpalette()
            palette = _palette(image)
    return Raster(pixels, pixels.ndim == 3, palette, True, is_lossy, style=style)


def encode_picture(path: Path, raster: Raster) -> None:
    """Write any format of Pillow's that holds the pixels exactly."""
    pixels, style, is_png = raster.pixels, dict(raster.style), suffix_of(path) == ".png"
    if pixels.dtype == np.int32 and raster.is_picture:  # Pillow's type for a 16-bit PGM
        pixels = pixels.astype(np.uint16)
    is_deep = is_png and pixels.dtype.kind == "u" and pixels.itemsize == 2
    if pixels.ndim - raster.has_channels != 2 or not (pixels.dtype in (bool, np.uint8) or is_deep):
        raise Refusal(f"cannot hold {pixels.shape} {pixels.dtype}; name it .tif or .npy")
    if is_deep and raster.has_channels:
        path.write_bytes(imagecodecs.png_encode(native(pixels)))
        return
    image = Image.fromarray(pixels)
    if palette := style.pop("palette", None):
        image.putpalette(palette + [0] * (3 * (int(pixels.max()) + 1) - len(palette)))
    # GIF would renumber its palette, and with it the labels.
    image.save(path, quality=_JPEG_QUALITY, lossless=True, optimize=False, **style)


def _pixels(image: ImageFile, data: bytes) -> NDArray:
    if image.format == "PNG" and image.mode.startswith("RGB") and ";16" in str(image.tile[0][3]):
        return imagecodecs.png_decode(data)  # Pillow would drop the low byte
    if image.mode == "1":
        return np.asarray(image).view(np.uint8) != 0  # Pillow's True is the byte 255
    return np.asarray(image.convert("RGB") if image.mode == "CMYK" else image)


def _palette(image: Image.Image) -> NDArray:
    image.apply_transparency()
    colours = np.array(image.getpalette("RGBA"), np.uint8).reshape(-1, 4)
    return np.pad(colours, ((0, 256 - len(colours)), (0, 0)), mode="edge")


def _orientation(image: Image.Image) -> int | None:
    is_turned_by_pillow = image.format == "TIFF"
    return None if is_turned_by_pillow else image.getexif().get(ExifTags.Base.Orientation)
