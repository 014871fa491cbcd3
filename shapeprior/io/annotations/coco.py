"""COCO JSON: polygons, and run lengths as a list or a compressed string."""

import re
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..errors import Refusal
from .drawing import expand_runs, fill_polygon
from .shapes import Drawing, Shape, Sheet, Size

# Each number is up to five continuing characters and a final one.
_COMPRESSED_RUNS = re.compile(r"(?:[P-o]{0,5}[0-O])++")


def parse_coco(document: dict) -> list[Sheet]:
    """Return a sheet for each image."""
    names = {_id(entry["id"]): entry["name"] for entry in document.get("categories", [])}
    sheets = {
        _id(image["id"]): Sheet(image["file_name"], (int(image["height"]), int(image["width"])))
        for image in document["images"]
    }
    for annotation in document["annotations"]:
        if "segments_info" in annotation:
            raise Refusal("is a panoptic index; read its PNG files, with label= or instances=True")
        image, category = _id(annotation["image_id"]), int(annotation["category_id"])
        if image not in sheets:
            raise Refusal(f"annotates image {image}, which it does not list; export it again")
        name = str(names.get(str(category), category))
        sheets[image].shapes.append(Shape(name, _drawing(annotation), category, category))
    return list(sheets.values())


def _id(value: object) -> str:
    """Scripts write 7, "7" and 7.0 for one id."""
    return str(value).removesuffix(".0")


def _drawing(annotation: dict) -> Drawing | str:
    segmentation = annotation.get("segmentation")
    if int(annotation.get("iscrowd") or 0):
        return "is a crowd, not one object"
    if not segmentation:
        return "has a box but no outline"
    return partial(_draw_runs if isinstance(segmentation, dict) else _draw_polygons, segmentation)


def _draw_polygons(polygons: list, size: Size) -> NDArray[np.bool_]:
    mask = np.zeros(size, bool)
    for polygon in polygons if isinstance(polygons[0], list) else [polygons]:
        mask |= fill_polygon(polygon, size)
    return mask


def _draw_runs(encoded: dict, size: Size) -> NDArray[np.bool_]:
    if tuple(map(int, encoded["size"])) != size:
        raise Refusal(
            f"has a mask of size {encoded['size']} on an image of {size}; export it again"
        )
    if isinstance(encoded["counts"], str):
        return _decompress(encoded["counts"], size)
    return expand_runs(encoded["counts"], size[::-1]).T.copy()


def _decompress(counts: str, size: Size) -> NDArray[np.bool_]:
    from pycocotools import mask as codec

    # pycocotools trusts its input: it reads past an unfinished number, and leaves the pixels
    # after too short a list uninitialised. So check the syntax before and the result after.
    if _COMPRESSED_RUNS.fullmatch(counts):
        mask = codec.decode({"size": list(size), "counts": counts})
        if codec.encode(mask)["counts"].decode() == counts:
            return np.ascontiguousarray(mask, dtype=bool)
    raise Refusal("has damaged compressed run lengths; export it again")
