"""The files of `shapeprior track`: objects by id, masks of ids, and the two tables."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import io
from ..io.annotations import is_annotation
from ..io.errors import FileError
from ..io.forms import Form, read_form
from ..io.options import Options
from .masks import LEAST_COLOUR

if TYPE_CHECKING:
    from ..adapters import Step
    from ..prior import Prior

COLUMNS = (
    *("frame", "status", "confidence"),
    *("x", "y", "angle", "mirrored", "scale", "area", "visible_area"),
    *("left", "top", "width", "height", "id", "heading", "visible_share"),
)


def objects_in(
    path: Path, prior: Prior | None, reading: dict[str, Any], are_pieces_apart: bool
) -> tuple[dict[int, np.ndarray], Any]:
    """The mask of each object in a file, by id; and the spacing that the file states."""
    from scipy import ndimage

    found = io.read_masks(path, keep_empty=True, **reading)
    if found[0].ndim != 2 or (len(found) > 1 and not is_annotation(path)):
        raise FileError(path, "must hold one 2-D mask, or the shapes of one picture")
    if len({name.partition("#")[0] for name in found.names}) > 1:
        raise FileError(path, "describes several pictures; export only the frame that is meant")
    first = found[0]
    if len(found) > 1:
        objects = {number: mask > 0 for number, mask in enumerate(found, 1)}
    elif first.dtype != bool:
        objects = {int(number): first == number for number in np.unique(first[first > 0])}
    elif are_pieces_apart:
        pieces, count = ndimage.label(first, np.ones((3, 3)))
        objects = {number: pieces == number for number in range(1, count + 1)}
    else:  # white, in a plain mask, is no id
        objects = {1 if found.ids[0] in (0, 255) else found.ids[0]: first}
    labels = prior.labels if prior and not are_pieces_apart else ()
    are_parts = len(labels) > 1 and set(found.ids if found[1:] else objects) <= set(labels)
    if objects and (reading.get("labels") is False or are_parts):
        objects = {1: np.any(list(objects.values()), 0)}
    return {n: mask for n, mask in objects.items() if mask.any()}, found.spacing and found.spacing[
        0
    ]


def form_of(path: Path, reading: dict[str, Any]) -> Form:
    """In which to write the masks that follow this one."""
    return Form() if is_annotation(path) else read_form(path, Options.of(**reading)).blank()


def write_ids(path: Path, steps: dict[int, Step], shape: tuple[int, ...]) -> None:
    """Whole shapes, with what is visible on top."""
    highest = max(steps, default=0)
    ids = np.zeros(shape, np.min_scalar_type(highest))
    for part in ("mask", "visible"):
        for number, step in steps.items():
            ids[getattr(step, part)] = number
    io.write_mask(path, ids, Form(ids_are_colours=highest >= LEAST_COLOUR))


@contextmanager
def tables(table: Path, boxes: Path) -> Iterator[Callable[[int, dict[int, Step]], None]]:
    """Yield a function that adds a frame to our table, and to the boxes in MOTChallenge's form."""
    with (
        table.open("w", newline="", buffering=1) as ours,
        boxes.open("w", newline="", buffering=1) as theirs,
    ):
        rows, lines = csv.DictWriter(ours, COLUMNS), csv.writer(theirs, lineterminator="\n")
        rows.writeheader()

        def add(index: int, steps: dict[int, Step]) -> None:
            for number, step in steps.items():
                confidence = f"{step.confidence:.3f}"
                row = {
                    "frame": index,
                    "id": number,
                    "status": step.status,
                    "confidence": confidence,
                }
                rows.writerow(row | _measures(step))
                if step.box:
                    left, top, *size = step.box
                    box = left + 1, top + 1, *size
                    lines.writerow([index + 1, number, *box, confidence, -1, -1, -1])

        yield add


def _measures(step: Step) -> dict[str, Any]:
    if not (step.box and step.center):
        return {}
    pose, area, visible = step.fit.pose, *map(np.count_nonzero, (step.mask, step.visible))
    places = {
        "x": step.center[0],
        "y": step.center[1],
        "angle": pose.angle,
        "heading": step.heading,
    }
    return {
        **{name: f"{value:.2f}" for name, value in places.items()},
        **dict(zip(("left", "top", "width", "height"), step.box, strict=True)),
        "mirrored": int(pose.mirrored),
        "scale": f"{pose.scale:.4f}",
        "area": area,
        "visible_area": visible,
        "visible_share": f"{visible / area:.3f}",
    }
