"""The masks in one file, whatever its type."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..keywords import keyword
from .annotations import is_annotation, parse
from .annotations.objects import check_sheets, draw_map, draw_objects, sheet_of_segments
from .annotations.shapes import Sheet
from .decoding import decode
from .errors import Refusal
from .instances import cropped, split_instances
from .mask_set import Item, Skipped
from .measures import softmax_in
from .options import Options
from .raster import Raster, Space
from .rules import interpret


def load(path: Path, options: Options) -> Raster | list[Sheet]:
    """Decode or parse a file, without yet deciding what the object is."""
    if not is_annotation(path):
        return contents_of(path.name, decode(path, options.key), options)
    check_sheets(sheets := parse(path, options.size, options.key), options)
    return sheets


def contents_of(name: str, raster: Raster, options: Options) -> Raster | list[Sheet]:
    """Return a raster as it is, unless it is a softmax or has named segments."""
    if (classes := softmax_in(raster.pixels)) is not None:
        ids = classes.argmax(0).astype(np.min_scalar_type(len(classes)))
        spacing, unit, _ = raster.space
        return Raster(ids, space=Space(spacing and spacing[-ids.ndim :], unit), key=raster.key)
    if not raster.segments:
        return raster
    check_sheets(sheets := [sheet_of_segments(name, raster)], options)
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
        spacing, unit, _ = contents.space
        pages, space = contents.pixels, Space(spacing and spacing[1:], unit)
        if len(shape := contents.stored_shape or ()) > 2 and shape[0] == 1:  # a stack of one
            pages, space = pages[None], contents.space
        if pages.ndim - contents.has_channels < 3:
            raise Refusal(f"is a single 2-D mask; leave out {keyword('stack', True)}")
        for index, pixels in enumerate(pages):
            page = replace(contents, pixels=pixels, space=space)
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
    item = Item(name, mask, found.known(), raster.space, (found.labels or [1])[0])
    item.is_colour = found.is_colour
    if len(found.labels) > 1 and (options.labels is not False or options.instances):
        item.pixels = _as_ids(found.ids, mask)
    yield from split_instances(item) if options.instances and mask.any() else [item]


def _as_ids(ids: NDArray, is_kept: NDArray) -> NDArray:
    return np.ascontiguousarray(ids * is_kept, dtype=np.result_type(ids, np.uint8))
