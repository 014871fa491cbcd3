"""CVAT XML 1.1, for images and for video."""

from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

import numpy as np
from numpy.typing import NDArray

from ..errors import Refusal
from ..limits import check_size, text_bytes
from .drawing import as_points, expand_runs, fill_polygon, paste
from .shapes import Shape, Sheet, Size

_ELLIPSE_STEP = 2  # degrees: true to a sixth of a pixel at a radius of 1,000


def parse_cvat(path: Path) -> list[Sheet]:
    """Return a sheet for each image, or for each annotated frame."""
    root = fromstring(text_bytes(path))
    if root.tag != "annotations":
        raise Refusal("is XML, but not CVAT's; export it as 'CVAT for images 1.1'")
    names = [(name.text or "").strip() for name in root.iterfind("meta//label/name")]
    labels = {name: number for number, name in enumerate(names, start=1)}
    sheets = [
        Sheet(image.attrib["name"], _size(image.attrib), _shapes(list(image), labels))
        for image in root.iterfind("image")
    ]
    for frame, elements in sorted(_tracked_by_frame(root).items()):
        size = _size({side.tag: side.text for side in root.iterfind("meta//original_size/*")})
        sheets.append(Sheet(f"frame_{frame:06}", size, _shapes(elements, labels)))
    return sheets


def _size(fields: dict) -> Size:
    return int(fields["height"]), int(fields["width"])


def _tracked_by_frame(root: Element) -> dict[int, list[Element]]:
    frames: dict[int, list[Element]] = {}
    for track in root.iterfind("track"):
        for element in track.iterfind("*[@frame]"):
            if element.get("outside") != "1":
                element.attrib = track.attrib | element.attrib  # the track has the label
                frames.setdefault(int(element.attrib["frame"]), []).append(element)
    return frames


def _shapes(elements: list[Element], labels: dict[str, int]) -> list[Shape]:
    shapes = []
    for element in sorted(elements, key=lambda element: int(element.get("z_order", 0))):
        name, draw = element.attrib["label"], _DRAW.get(element.tag)
        drawing = partial(draw, element.attrib) if draw else f"is a {element.tag}, with no area"
        group = int(element.get("group_id", 0)) or None
        shapes.append(Shape(name, drawing, labels.get(name), labels.get(name), group))
    return shapes


def _draw_polygon(fields: dict, size: Size) -> NDArray[np.bool_]:
    return fill_polygon([point.split(",") for point in fields["points"].split(";")], size)


def _draw_mask(fields: dict, size: Size) -> NDArray[np.bool_]:
    check_size(_size(fields))
    patch = expand_runs(fields["rle"].split(","), _size(fields))
    return paste(patch, [fields["left"], fields["top"]], size)


def _draw_box(fields: dict, size: Size) -> NDArray[np.bool_]:
    corners = as_points([fields[name] for name in ("xtl", "ytl", "xbr", "ybr")])
    offsets = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * np.ptp(corners, axis=0) / 2
    return fill_polygon(corners.mean(axis=0) + _rotated(offsets, fields), size)


def _draw_ellipse(fields: dict, size: Size) -> NDArray[np.bool_]:
    centre, radii = as_points([fields[name] for name in ("cx", "cy", "rx", "ry")])
    turn = np.radians(np.arange(0, 360, _ELLIPSE_STEP))
    offsets = np.column_stack([np.cos(turn), np.sin(turn)]) * radii
    return fill_polygon(centre + _rotated(offsets, fields), size)


def _rotated(offsets: NDArray, fields: dict) -> NDArray:
    """Turn clockwise, as seen on the screen, by the shape's rotation in degrees."""
    angle = np.radians(float(fields.get("rotation", 0)) % 360)
    return offsets @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


_DRAW = {"polygon": _draw_polygon, "mask": _draw_mask, "box": _draw_box, "ellipse": _draw_ellipse}
