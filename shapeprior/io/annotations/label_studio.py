"""Label Studio's JSON and JSON-MIN exports: brushes, polygons, rectangles and ellipses."""

import re
from functools import partial
from io import StringIO
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from ..errors import Refusal
from ..folders import bare, split_name
from .drawing import as_points, ellipse, fill_polygon, rotated
from .photos import PHOTO_SUFFIXES
from .shapes import Drawing, Shape, Sheet, Size

_UPLOAD = re.compile(r"/upload/\d+/[0-9a-f]{8}-")  # what the server puts before a file's own name


def is_task(entry: object) -> bool:
    """Tell whether part of a JSON document is one of Label Studio's tasks."""
    return isinstance(entry, dict) and (
        ("data" in entry and bool({"annotations", "completions"} & entry.keys()))
        or bool(_listed_regions(entry))
    )


def parse_label_studio(tasks: list[dict]) -> list[Sheet]:
    """Return a sheet for each annotation that was not cancelled: a task may have several."""
    sheets = []
    for task in tasks:
        name = _image_name(task)
        for index, regions in enumerate(filter(None, _annotations(task))):
            size = int(regions[0]["original_height"]), int(regions[0]["original_width"])
            shapes = [Shape(_class_name(region), _drawing(region)) for region in regions]
            sheets.append(Sheet(f"{name}[{index}]" if index else name, size, shapes))
    return sheets


def _listed_regions(task: dict) -> list[dict]:
    """JSON-MIN lists the regions under the name of the tool that drew them."""
    entries = (entry for value in task.values() if isinstance(value, list) for entry in value)
    return [entry for entry in entries if isinstance(entry, dict) and "original_width" in entry]


def _annotations(task: dict) -> list[list[dict]]:
    if "data" not in task:
        return [_listed_regions(task)]
    found = []
    for annotation in task.get("annotations") or task.get("completions") or ():
        regions: dict[object, dict] = {}  # a shape and its labels may be two results of one id
        for place, result in enumerate(annotation["result"]):
            if "original_width" in result:
                regions.setdefault(result.get("id", place), {}).update(result, **result["value"])
        if not (annotation.get("was_cancelled") or annotation.get("skipped")):
            found.append(list(regions.values()))
    return found


def _image_name(task: dict) -> str:
    for address in task.get("data", task).values():
        text = _UPLOAD.sub("/", unquote(str(address)))
        for part in re.split(r"\?d=|\?", text):  # a local file follows ?d=, and a signature ?
            if split_name(name := bare(part))[1] in PHOTO_SUFFIXES:
                return name
    return f"task_{task.get('id')}"


def _class_name(region: dict) -> str:
    labels = (value for field, value in region.items() if field.endswith("labels") and value)
    return str(next(labels, ["object"])[0])


def _drawing(region: dict) -> Drawing | str:
    if "rle" in region:
        return partial(_draw_brush, region["rle"])
    if region.keys() & {"points", "radiusX", "height"}:
        return partial(_draw_outline, region)
    return "is no brush, polygon, rectangle or ellipse"


def _draw_outline(region: dict, size: Size) -> NDArray[np.bool_]:
    """Places are in per cent. A rectangle turns about its first corner."""
    scale = np.array(size[::-1]) / 100
    if "points" in region:
        return fill_polygon(as_points(region["points"]) * scale, size)
    if "radiusX" in region:
        offsets = ellipse(scale * as_points([region["radiusX"], region["radiusY"]]))
    else:
        sides = scale * as_points([region["width"], region["height"]])
        offsets = sides * [(0, 0), (1, 0), (1, 1), (0, 1)]
    origin = scale * as_points([region["x"], region["y"]])
    return fill_polygon(origin + rotated(offsets, float(region.get("rotation") or 0)), size)


def _draw_brush(packed: list[int], size: Size) -> NDArray[np.bool_]:
    """Unpack an RGBA canvas from a stream of bits; the strokes are in its alpha."""
    bits = StringIO("".join(f"{byte:08b}" for byte in bytes(iter(packed))))

    def take(width: int) -> int:
        return int(bits.read(width), 2)

    count, word = take(32), take(5) + 1
    widths = [take(4) + 1 for _ in range(4)]  # of a run's length, of which each run picks one
    if count != 4 * size[0] * size[1]:
        raise Refusal("has a brush mask of another size than its image; export it again")
    canvas, start = np.zeros(count, np.uint8), 0
    while start < count:
        repeats, length = take(1), take(widths[take(2)]) + 1
        canvas[start : start + length] = (
            take(word) if repeats else [take(word) for _ in range(length)]
        )
        start += length
    alpha = canvas[3::4].reshape(size)
    return alpha > alpha.max() // 2
