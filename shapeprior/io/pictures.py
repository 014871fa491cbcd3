"""Decode PNG, JPEG, TIFF and their kin."""

import re
import struct
from io import BytesIO
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from PIL.ImageFile import ImageFile

from .errors import Refusal
from .limits import MAX_PIXELS, check_size
from .raster import Raster, Spacing

JPEG_SUFFIXES = {".jpg", ".jpeg", ".jfif"}
PILLOW_SUFFIXES = JPEG_SUFFIXES | {".png", ".bmp", ".gif", ".webp", ".pbm", ".pgm", ".ppm"}
TIFF_SUFFIXES = {".tif", ".tiff"}

# Pillow goes by content, and some of its other plug-ins start outside programs.
_FORMATS = ["PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "TIFF"]

# The header of an 8-bit grey PNG whose pixels follow at once. The group is its width and height.
_BARE_GREY_PNG = re.compile(rb"\x89PNG.{8}IHDR(.{8})\x08\0\0\0\0.{8}IDAT", re.DOTALL)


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
        rows, columns = _upright(frame, _orientation(image)).shape
    return rows, columns


def decode_picture(path: Path) -> Raster:
    """Decode any format of Pillow's."""
    data = path.read_bytes()
    # Most masks are of this kind, and on a small one Pillow's set-up costs more than decoding.
    if (header := _BARE_GREY_PNG.match(data)) and b"eXIf" not in data:
        check_size(struct.unpack(">II", header[1])[::-1])
        return Raster(imagecodecs.png_decode(data), is_picture=True)
    with open_picture(BytesIO(data)) as image:
        is_lossy = image.format in ("JPEG", "MPO")
        if not is_lossy and getattr(image, "is_animated", False):
            raise Refusal("is an animation; save its frames one to a file, or as a TIFF stack")
        pixels = _upright(_pixels(image, data), _orientation(image))
        palette = _palette(image) if image.mode == "P" else None
    return Raster(pixels, pixels.ndim == 3, palette, is_picture=True, is_lossy=is_lossy)


def decode_tiff(path: Path) -> Raster:
    """Decode a TIFF to its stored values, whatever look-up table shows them."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        page, first = tiff.series[0].keyframe, tiff.series[0]
        if page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            raise Refusal("is in CMYK; save it as grey or RGB")
        parts = _stack_of(tiff)
        check_size((len(parts), *first.shape) if len(parts) > 1 else first.shape)
        pixels = np.stack([series.asarray() for series in parts])
        if has_channels := "S" in first.axes:
            pixels = np.moveaxis(pixels, 1 + first.axes.index("S"), -1)
        pixels = pixels[0] if len(parts) == 1 else pixels
        ndim = pixels.ndim - has_channels
        if ndim == 2:
            pixels = _upright(pixels, page.tags.valueof("Orientation"))
        is_lossy = "JPEG" in tifffile.COMPRESSION(page.compression).name
        palette = None
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not tiff.is_imagej:
            palette = np.insert(np.asarray(page.colormap).T >> 8, 3, 255, axis=1).astype(np.uint8)
        return Raster(pixels, has_channels, palette, ndim == 2, is_lossy, _spacing(tiff))


def tiff_spacing(path: Path) -> Spacing | None:
    """Read a TIFF's spacing, and none of its pixels."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        return _spacing(tiff)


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


def _upright(pixels: NDArray, orientation: int | None) -> NDArray:
    """Apply an EXIF orientation, from 1 to 8."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels


def _stack_of(tiff: Any) -> list[Any]:
    """A stack that was written page by page has one series for each page."""
    return [series for series in tiff.series if series.shape == tiff.series[0].shape]


def _spacing(tiff: Any) -> Spacing | None:
    """Return a microscope's calibration. A plain TIFF's dots per inch are not one."""
    ndim = len(tiff.series[0].axes.replace("S", "")) + (len(_stack_of(tiff)) > 1)
    if tiff.is_ome:
        pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
        if pixels is not None and "PhysicalSizeX" in pixels.attrib:
            return tuple(float(pixels.get(f"PhysicalSize{axis}", 1)) for axis in "ZYX"[-ndim:])
    if tiff.is_imagej and {"unit", "spacing"} & tiff.imagej_metadata.keys():
        across, down = tiff.pages.first.resolution
        return (abs(float(tiff.imagej_metadata.get("spacing", 1))), 1 / down, 1 / across)[-ndim:]
    return None
