"""The masks in one file, whatever its type."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .annotations import ANNOTATION_SUFFIXES, parse
from .annotations.objects import check_sheets, draw_map, draw_objects, sheet_of_segments
from .annotations.shapes import Sheet
from .decoding import decode
from .errors import Refusal
from .folders import suffix_of
from .instances import cropped, split_instances
from .mask_set import Item, Skipped
from .options import Options
from .raster import Raster
from .rules import interpret


def load(path: Path, options: Options) -> Raster | list[Sheet]:
    """Decode or parse a file, without yet deciding what the object is."""
    if suffix_of(path) in ANNOTATION_SUFFIXES:
        sheets = parse(path, options.size)
    elif (raster := decode(path, options.key)).segments:
        sheets = [sheet_of_segments(path.name, raster)]
    else:
        return raster
    check_sheets(sheets, options)
    return sheets


def one_mask(contents: Raster | list[Sheet], options: Options) -> NDArray:
    """Return all that is wanted of a file in one array."""
    if isinstance(contents, list):
        if len(contents) != 1:
            raise Refusal(f"describes {len(contents)} images; use read_masks")
        return draw_map(contents[0], options).pixels
    found = interpret(contents, options)
    if not options.labels:
        return np.ascontiguousarray(found.mask())
    is_kept = np.isin(found.ids, [*found.labels, *(() if options.label else found.void)])
    return _as_ids(found.ids, is_kept)


def all_masks(
    name: str, contents: Raster | list[Sheet], options: Options, stack: bool
) -> Iterator[Item | Skipped]:
    """Yield each training shape of a file, or the reason that one is left out."""
    if isinstance(contents, list):
        if not any(sheet.shapes for sheet in contents):
            yield Skipped(name, "is empty")
        for sheet in contents:
            yield from _from_sheet(sheet, options)
    elif stack:
        if contents.pixels.ndim - contents.has_channels < 3:
            raise Refusal("is a single 2-D mask; leave out stack=True")
        for index, pixels in enumerate(contents.pixels):
            page = replace(
                contents, pixels=pixels, spacing=contents.spacing and contents.spacing[1:]
            )
            yield from _from_raster(f"{name}[{index}]", page, options)
    else:
        yield from _from_raster(name, contents, options)


def _from_sheet(sheet: Sheet, options: Options) -> Iterator[Item | Skipped]:
    if options.labels and not options.instances:
        whole = draw_map(sheet, options)
        yield whole if whole.pixels.any() else Skipped(sheet.image, "is empty")
        return
    for found in draw_objects(sheet, options):
        yield cropped(found) if options.instances and isinstance(found, Item) else found


def _from_raster(name: str, raster: Raster, options: Options) -> Iterator[Item | Skipped]:
    try:
        found = interpret(raster, options)
    except Refusal as refusal:  # one page of a stack must not stop the others
        yield Skipped(name, str(refusal))
        return
    mask = np.ascontiguousarray(found.mask())
    if not (options.keep_empty or mask.any()):
        yield Skipped(name, "is empty")
        return
    item = Item(name, mask, found.known(), raster.spacing, (found.labels or [1])[0])
    item.is_colour = found.is_colour
    if len(found.labels) > 1 and (options.labels is not False or options.instances):
        item.pixels = _as_ids(found.ids, mask)
    yield from split_instances(item) if options.instances else [item]


def _as_ids(ids: NDArray, is_kept: NDArray) -> NDArray:
    return np.ascontiguousarray(ids * is_kept, dtype=np.result_type(ids, np.uint8))
