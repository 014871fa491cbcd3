"""`shapeprior track`."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import shapeprior as sp

from ... import io
from ...io.errors import FileError
from .. import options
from ..masks import shape_to_write
from ..messages import counted, note
from ..paths import outputs_for, prepare

if TYPE_CHECKING:
    import numpy as np

    from ...adapters import Step, Tracker

COLUMNS = (
    *("frame", "status", "confidence"),
    *("x", "y", "angle", "mirrored", "scale", "area", "visible_area"),
    *("left", "top", "width", "height"),
)


@click.command()
@click.argument("inputs", metavar="[PRIOR] VIDEO_OR_FOLDER", nargs=-1, type=options.EXISTING)
@options.output("A folder for masks/, track.csv and overlay.mp4.")
@click.option("--mask", type=options.EXISTING, help="The object in the first frame.")
@options.box
@options.weight
@click.option(
    "--patience",
    type=click.IntRange(0),
    metavar="N",
    help="Frames after which a hidden object counts as lost; 50 by default.",
)
@options.spacing
@options.reading
def track(
    inputs: tuple[Path, ...],
    output: Path,
    mask: Path | None,
    box: tuple[float, ...] | None,
    reading: dict[str, Any],
    **settings: Any,
) -> None:
    """Follow one object through a video or a folder of frames, hidden parts included.

    Without PRIOR, one is learned from the first mask.
    """
    if len(inputs) not in (1, 2):
        raise click.UsageError(
            "give a video or a folder of frames, after the prior if you have one"
        )
    if bool(mask) == bool(box):
        raise click.UsageError("give either --mask or --box, for the first frame")
    if box and len(inputs) == 1:
        raise click.UsageError("--box needs a PRIOR; without one, give the first --mask")
    video = io.Video(inputs[-1])
    if (masks := output / "masks").is_dir() and io.list_files(masks):
        raise FileError(masks, "is not empty, and two runs would mix; name another output")
    first = _first_mask(mask, reading) if mask else None
    if first is not None and len(inputs) == 1:
        prior = sp.train([first], spacing=settings["spacing"])
    else:
        prior = sp.load(inputs[0])
    given = {name: value for name, value in settings.items() if value is not None}
    steps = _steps(sp.adapters.Tracker(prior, **given), video, first, box)
    start = next(steps)  # a bad start leaves no files
    prepare([output / "track.csv", output / "overlay.mp4", masks / "0.png"], [*inputs, mask])
    statuses = _write(chain([start], steps), video, prior, output, start[1].mask.shape)
    done = statuses.total()
    note(f"{counted(done, 'frame')}: " + ", ".join(f"{n:,} {s}" for s, n in statuses.items()))
    if done < (video.count or 0):
        note(f"{video.path} claims {video.count:,} frames; it may be cut short or damaged")


def _first_mask(path: Path, reading: dict[str, Any]) -> np.ndarray:
    first, *others = sp.read_masks(path, keep_empty=True, **reading)
    if others or first.ndim != 2 or not first.any():
        raise FileError(path, "must hold one 2-D mask that is not empty; pick one with label=")
    return first > 0


def _steps(
    tracker: Tracker, video: io.Video, mask: np.ndarray | None, box: tuple[float, ...] | None
) -> Iterator[tuple[np.ndarray, Step]]:
    for index, frame in enumerate(video):
        try:
            step = tracker.update(frame) if index else tracker.start(frame, mask, box)
        except ValueError as error:
            raise FileError(video.files[index] if video.files else video.path, error) from error
        yield frame, step


def _write(
    steps: Iterable[tuple[np.ndarray, Step]],
    video: io.Video,
    prior: sp.Prior,
    output: Path,
    shape: tuple[int, ...],
) -> Counter[str]:
    """Write each frame's results as they come, so that an interruption leaves them whole."""
    from tqdm import tqdm

    statuses: Counter[str] = Counter()
    names = outputs_for(video.path, video.files, output / "masks") if video.files else None
    with (
        (output / "track.csv").open("w", newline="", buffering=1, encoding="utf-8") as table,
        io.video_writer(output / "overlay.mp4", shape, video.rate) as write_frame,
        tqdm(steps, total=video.count, unit="frame", leave=False, disable=None) as progress,
    ):
        rows = csv.writer(table)
        rows.writerow(COLUMNS)
        for index, (frame, step) in enumerate(progress):
            name = names[index] if names else output / "masks" / f"{index:06}.png"
            io.write_mask(name, shape_to_write(step, prior))
            write_frame(sp.adapters.overlay(frame, step))
            rows.writerow(_row(index, step))
            statuses[step.status] += 1
    return statuses


def _row(index: int, step: Step) -> list[Any]:
    row = [index, step.status, f"{step.confidence:.3f}"]
    if step.box is None:
        return row + [""] * (len(COLUMNS) - len(row))
    pose = step.fit.pose
    place = [f"{value:.2f}" for value in (*pose.center[::-1], *pose.degrees)]
    size = [f"{pose.scale:.4f}", step.mask.sum(), step.visible.sum()]
    return [*row, *place, int(pose.mirrored), *size, *step.box]
