"""Parse annotation files into shapes that can be drawn."""

import json
from pathlib import Path

from ..errors import Refusal
from ..folders import suffix_of
from ..limits import text_bytes
from .coco import parse_coco
from .cvat import parse_cvat
from .labelme import parse_labelme
from .shapes import Sheet
from .yolo import parse_yolo

ANNOTATION_SUFFIXES = {".json", ".xml", ".txt"}


def parse(path: Path, size: tuple[int, int] | None) -> list[Sheet]:
    """Return a sheet for each image that a file describes; `size` is for files that state none."""
    if suffix_of(path) == ".xml":
        return parse_cvat(path)
    if suffix_of(path) == ".txt":
        return [parse_yolo(path, size)]
    match document := json.loads(text_bytes(path)):
        case {"shapes": list()}:
            return [parse_labelme(document, path, size)]
        case {"images": list(), "annotations": list()}:
            return parse_coco(document)
    raise Refusal("has neither COCO's images and annotations nor LabelMe's shapes; export as one")
