"""YOLO segmentation text: on each line a class, then a polygon in shares of the image's size."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import Refusal
from ..limits import text_bytes
from .drawing import fill_polygon
from .photos import size_of_photo
from .shapes import Shape, Sheet, Size

_OVERHANG = 0.5  # of the image, that an outline may leave it by; beyond that, these are pixels


def parse_yolo(path: Path, size: Size | None) -> Sheet:
    """Return the file's one sheet."""
    lines = enumerate(text_bytes(path).decode("utf-8-sig").splitlines(), start=1)
    shapes = [_shape(line, number) for number, line in lines if line.strip()]
    return Sheet(path.name, tuple(size or size_of_photo(path)), shapes)


def _shape(line: str, number: int) -> Shape:
    try:
        category, *numbers = map(float, line.split())
    except ValueError:
        category, numbers = -1.0, []
    if category < 0 or not category.is_integer() or len(numbers) < 4:
        raise Refusal(f"line {number} is not YOLO's 'class x1 y1 x2 y2 ...'; correct or remove it")
    if not all(-_OVERHANG <= share <= 1 + _OVERHANG for share in numbers):
        raise Refusal(f"line {number} has coordinates outside 0..1; divide by the image's size")
    class_id = int(category)
    points = np.reshape(numbers[: len(numbers) // 2 * 2], (-1, 2))  # an odd last one is a score
    drawing = partial(_draw, points) if len(points) > 2 else "has a box but no outline"
    return Shape(str(class_id), drawing, class_id, label=class_id + 1)  # class 0 is an object


def _draw(points: NDArray, size: Size) -> NDArray[np.bool_]:
    return fill_polygon(points * size[::-1], size)
