"""TIFF, with the axes and units that ImageJ and OME add to it."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ..inputs import kept_axes
from .errors import Refusal
from .limits import check_size
from .raster import Raster, Space, Spacing, upright
from .units import MICROMETRE, converted, micrometres_in

TIFF_SUFFIXES = {".tif", ".tiff"}

_IMAGEJ_FIELDS = ("unit", "yunit", "zunit", "spacing", "finterval", "tunit", "fps")


def decode_tiff(path: Path) -> Raster:
    """Decode a TIFF to its stored values, whatever look-up table shows them."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        page, parts = tiff.series[0].keyframe, _stack_of(tiff)
        if page.photometric == tifffile.PHOTOMETRIC.SEPARATED:
            raise Refusal("is in CMYK; save it as grey or RGB")
        stored_shape = (len(parts), *parts[0].shape)[len(parts) == 1 :]
        check_size(stored_shape)
        sizes, channel = _axes(tiff)
        pixels = np.stack([series.asarray() for series in parts])
        if channel is not None:
            pixels = np.moveaxis(pixels, channel, -1)
        pixels = pixels.reshape(*(n for _, n in sizes), *(() if channel is None else (-1,)))
        if len(sizes) == 2:
            pixels = upright(pixels, page.tags.valueof("Orientation"))
        palette = None
        style: dict[str, Any] = {}
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            style = {"photometric": "palette", "colormap": np.array(page.colormap)}
            if not tiff.is_imagej:
                palette = np.insert(style["colormap"].T >> 8, 3, 255, axis=1).astype(np.uint8)
        elif page.photometric <= tifffile.PHOTOMETRIC.MINISBLACK and "S" in parts[0].axes:
            style = {"photometric": page.photometric, "planarconfig": "contig"}
        elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            style = {"photometric": "miniswhite"}
        if page.extrasamples:
            style["extrasamples"] = page.extrasamples
        return Raster(
            pixels,
            channel is not None,
            palette,
            is_picture=len(sizes) == 2,
            is_lossy="JPEG" in tifffile.COMPRESSION(page.compression).name,
            space=_space(tiff),
            has_alpha=any(page.extrasamples[-1:]),  # 0 is "unspecified"
            stored_shape=stored_shape if channel is None else None,
            style=style,
        )


def tiff_space(path: Path) -> Space:
    """Read a TIFF's spacing, and none of its pixels."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        return _space(tiff)


def encode_tiff(path: Path, raster: Raster, like: Path | None, spacing: Spacing | None) -> None:
    """Write a TIFF with the calibration of the TIFF `like`, or else with `spacing`."""
    import tifffile

    pixels, ndim = raster.pixels, raster.pixels.ndim - raster.has_channels
    axes, options = "ZYX"[-ndim:], {"ome": False}
    if like is not None:
        with tifffile.TiffFile(like) as tiff:
            options = _calibration(tiff, raster)
            if len(stated := "".join(axis for axis, _ in _axes(tiff)[0])) == ndim:
                axes = stated if stated[0] in "ZTC" else axes
    elif spacing:
        options = _ome(spacing)
    if raster.stored_shape and not (options.get("ome") or options.get("imagej")):
        pixels, metadata = pixels.reshape(raster.stored_shape), {}
    else:
        metadata = {"axes": axes + "S" * raster.has_channels}
    settings: dict[str, Any] = {"photometric": "rgb" if raster.has_channels else "minisblack"}
    settings |= options | raster.style
    metadata |= settings.pop("metadata", {})
    tifffile.imwrite(path, pixels, compression="zlib", metadata=metadata, **settings)


def _calibration(tiff: Any, raster: Raster) -> dict[str, Any]:
    """Return the options with which tifffile states a file's calibration in the same way."""
    if tiff.is_ome:
        sizes = {name: text for name, text in _ome_fields(tiff).items() if "PhysicalSize" in name}
        return {"ome": True, "metadata": sizes}
    page = tiff.pages.first
    options: dict[str, Any] = {"resolution": page.resolution, "resolutionunit": page.resolutionunit}
    if not tiff.is_imagej:
        return options | {"ome": False} if min(page.resolution) > 0 else {"ome": False}
    if raster.pixels.dtype.char not in ("B" if raster.has_channels else "BHhf"):  # all that it has
        return _ome(_space(tiff).spacing or ())
    stated = {name: tiff.imagej_metadata.get(name) for name in _IMAGEJ_FIELDS}
    fields = {name: _escaped(str(value)) for name, value in stated.items() if value is not None}
    return options | {"imagej": True, "metadata": fields}


def _escaped(text: str) -> str:
    return "".join(c if c.isascii() else f"\\u{ord(c):04X}" for c in text)


def _ome(spacing: Spacing) -> dict[str, Any]:
    sizes = zip("XYZ", reversed(spacing), strict=False)
    return {"ome": True, "metadata": {f"PhysicalSize{axis}": size for axis, size in sizes}}


def _ome_fields(tiff: Any) -> dict[str, str]:
    pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
    return {} if pixels is None else pixels.attrib


def _stack_of(tiff: Any) -> list[Any]:
    """A stack that was written page by page has one series for each page."""
    return [series for series in tiff.series if series.shape == tiff.series[0].shape]


def _axes(tiff: Any) -> tuple[list[tuple[str, int]], int | None]:
    """Return each decoded axis and its length, and the place of the channels among the stored."""
    first = tiff.series[0]
    stored = [("I", len(_stack_of(tiff))), *zip(first.axes, first.shape, strict=True)]
    samples = [i for i, (axis, length) in enumerate(stored) if axis == "S" and length > 1]
    colours = [i for i, side in enumerate(stored) if side == ("C", 3)]
    channel = next(iter(samples + colours), None)
    sides = [side for place, side in enumerate(stored) if place != channel]
    return [sides[place] for place in kept_axes([length for _, length in sides])], channel


def _space(tiff: Any) -> Space:
    """Return a microscope's calibration. A plain TIFF's dots per inch are not one."""
    if tiff.is_ome and "PhysicalSizeX" in (fields := _ome_fields(tiff)):
        sizes = [float(fields.get(f"PhysicalSize{axis}", 1)) for axis in "ZYX"]
        units = [fields.get(f"PhysicalSize{axis}Unit", MICROMETRE) for axis in "ZYX"]
    elif tiff.is_imagej and {"unit", "spacing"} & (fields := tiff.imagej_metadata).keys():
        across, down = tiff.pages.first.resolution
        sizes = [abs(float(fields.get("spacing", 1))), 1 / down, 1 / across]
        units = [str(fields.get(f"{axis}unit", fields.get("unit"))) for axis in ("z", "y", "")]
    else:
        return Space()
    spacing = [converted(size, unit, MICROMETRE) for size, unit in zip(sizes, units, strict=True)]
    unit = MICROMETRE if micrometres_in(units[-1]) else None
    return Space(tuple(spacing[-len(_axes(tiff)[0]) :]), unit)
