"""Draw a sheet's shapes as objects, or as one label map."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..errors import Refusal
from ..limits import MAX_DRAWN_PIXELS, check_label_count, check_size
from ..mask_set import Item, Skipped
from ..options import Label, Options, canonical, no_such_label
from ..raster import Raster, Segment
from .shapes import Drawing, Shape, Sheet, Size

_ERASER = "_background_"  # LabelMe's way to cut a hole in the shapes below
_VOID: list[Label] = ["__ignore__"]


def sheet_of_segments(name: str, raster: Raster) -> Sheet:
    """Treat a volume's named segments, which may overlap, as annotations."""
    values = [segment.value for segment in raster.segments]
    are_ids = len(set(values)) == len(values)  # layers reuse values
    numbers = values if are_ids else range(1, len(values) + 1)
    shapes = [
        Shape(segment.name, _segment_drawing(segment), number, number)
        for segment, number in zip(raster.segments, numbers, strict=True)
    ]
    return Sheet(name, raster.pixels.shape, shapes, raster.spacing)


def check_sheets(sheets: list[Sheet], options: Options) -> None:
    """Refuse, before anything is drawn, what is too large or lacks the wanted class."""
    pixels = 0
    for sheet in sheets:
        check_size(sheet.size)
        check_label_count(sheet.shapes)
        pixels += math.prod(sheet.size) * sum(_is_wanted(s, options) for s in sheet.shapes)
    if options.label and not pixels:
        classes = {shape.class_name for sheet in sheets for shape in sheet.shapes}
        raise no_such_label(options.label, sorted(classes))
    if pixels > MAX_DRAWN_PIXELS:
        raise Refusal(f"draws over the limit of {MAX_DRAWN_PIXELS:,} pixels; pick with label=")


def draw_objects(sheet: Sheet, options: Options) -> Iterator[Item | Skipped]:
    """Yield each object of the wanted classes, or the reason that it has no mask."""
    void = _draw_void(sheet, options)
    for number, places in enumerate(_groups(sheet.shapes), start=1):
        name, first = f"{sheet.image}#{number}", sheet.shapes[places[0]]
        if not _is_wanted(first, options):
            continue
        if (mask := _draw_group(sheet, places)).any():
            known = None if void is None else mask | ~void
            label = _label(first, options) if options.labels and not options.instances else 1
            yield Item(name, mask, known, sheet.spacing, label, first.class_name)
        else:
            yield Skipped(name, first.drawing if isinstance(first.drawing, str) else "is empty")


def draw_map(sheet: Sheet, options: Options) -> Item:
    """Return the wanted objects in one label map; where they overlap, the upper one wins."""
    ids = np.zeros(sheet.size, np.int32 if options.labels else bool)
    for item in draw_objects(sheet, options):
        if isinstance(item, Item):
            ids[item.pixels] = item.label
    void = _draw_void(sheet, options)
    return Item(sheet.image, ids, None if void is None else (ids != 0) | ~void, sheet.spacing)


def _segment_drawing(segment: Segment) -> Drawing:
    return lambda size: segment.layer == segment.value


def _is_among(shape: Shape, labels: list[Label]) -> bool:
    return canonical(shape.class_name) in labels or shape.class_id in labels


def _is_void(shape: Shape, options: Options) -> bool:
    return _is_among(shape, _VOID if options.void is None else options.void)


def _is_wanted(shape: Shape, options: Options) -> bool:
    if options.label:
        return _is_among(shape, options.label)
    return shape.class_name != _ERASER and not _is_void(shape, options)


def _label(shape: Shape, options: Options) -> int:
    """Return a class's value in a label map: the same in every file of a folder."""
    name = canonical(shape.class_name)
    if isinstance(stored := shape.label or name, int) and stored > 0:
        return stored
    if options.label and name in options.label:
        return options.label.index(name) + 1
    raise Refusal(f"gives the class {name!r} no number; list the classes in order with label=")


def _groups(shapes: list[Shape]) -> list[list[int]]:
    """Return, for each object, the places of its shapes."""
    groups: dict[object, list[int]] = {}
    for place, shape in enumerate(shapes):
        key = place if shape.group is None else (shape.class_name, shape.group)
        groups.setdefault(key, []).append(place)
    return list(groups.values())


def _draw_group(sheet: Sheet, places: list[int]) -> NDArray[np.bool_]:
    mask = np.zeros(sheet.size, bool)
    for place, shape in enumerate(sheet.shapes[places[0] :], start=places[0]):
        if place in places:
            mask |= _draw(shape, sheet.size)
        elif shape.class_name == _ERASER:
            mask &= ~_draw(shape, sheet.size)
    return mask


def _draw_void(sheet: Sheet, options: Options) -> NDArray[np.bool_] | None:
    places = [place for place, shape in enumerate(sheet.shapes) if _is_void(shape, options)]
    return _draw_group(sheet, places) if places else None


def _draw(shape: Shape, size: Size) -> NDArray[np.bool_]:
    return np.zeros(size, bool) if isinstance(shape.drawing, str) else shape.drawing(size)
