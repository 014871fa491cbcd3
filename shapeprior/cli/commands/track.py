"""`shapeprior track`."""

from __future__ import annotations

import csv
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import shapeprior as sp

from ... import io
from ...io.errors import FileError
from .. import options
from ..batch import KEEP_SECONDS
from ..masks import shape_to_write, write_shape
from ..messages import counted, note
from ..outputs import Outputs
from ..paths import outputs_for, prepare

if TYPE_CHECKING:
    import numpy as np

    from ...adapters import Step, Tracker
    from ...io.forms import Form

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
@options.overwrite
def track(
    inputs: tuple[Path, ...],
    output: Path,
    mask: Path | None,
    box: tuple[float, ...] | None,
    reading: dict[str, Any],
    overwrite: bool,
    **settings: Any,
) -> None:
    """Follow one object through a video, a TIFF or a folder of frames, hidden parts included.

    Without PRIOR, one is learned from the first mask.
    """
    from ...io.forms import Form

    if len(inputs) not in (1, 2):
        raise click.UsageError(
            "give a video or a folder of frames, after the prior if you have one"
        )
    if bool(mask) == bool(box):
        raise click.UsageError("give either --mask or --box, for the first frame")
    if box and len(inputs) == 1:
        raise click.UsageError("--box needs a PRIOR; without one, give the first --mask")
    video = io.Video(inputs[-1])
    owned, masks = Outputs(overwrite), output / "masks"
    # An earlier run may have had more frames, and its masks must not pass for this one's.
    earlier = io.list_files(masks) if masks.is_dir() else []
    files = [*earlier, output / "track.csv", output / "overlay.mp4"]
    owned.require_free(files)
    first, form, stated = _first_mask(mask, reading) if mask else (None, Form(), None)
    settings["spacing"] = settings["spacing"] or stated
    if first is not None and len(inputs) == 1:
        prior = sp.train([first], spacing=settings["spacing"])
    else:
        prior = sp.load(inputs[0])
    given = {name: value for name, value in settings.items() if value is not None}
    steps = _steps(sp.adapters.Tracker(prior, **given), video, first, box)
    start = next(steps)  # a bad start leaves no files
    prepare(list(dict.fromkeys([*files, masks / "0.png"])), [*inputs, mask])
    for file in [*filter(owned.is_own, earlier), *files[-2:]]:
        file.unlink(missing_ok=True)
    statuses = _write(chain([start], steps), video, prior, output, form, owned)
    done = statuses.total()
    note(f"{counted(done, 'frame')}: " + ", ".join(f"{n:,} {s}" for s, n in statuses.items()))
    if done < (video.count or 0):
        note(f"{video.path} claims {video.count:,} frames; it may be cut short or damaged")


def _first_mask(path: Path, reading: dict[str, Any]) -> tuple[np.ndarray, Form, Any]:
    """With the form for the masks of all frames, and its spacing."""
    from ...io.annotations import is_annotation
    from ...io.forms import Form, read_form
    from ...io.options import Options

    first, *others = found = sp.read_masks(path, keep_empty=True, **reading)
    if others or first.ndim != 2 or not first.any():
        raise FileError(path, "must hold one 2-D mask that is not empty; pick one with --label")
    form = Form() if is_annotation(path) else read_form(path, Options.of(**reading)).blank()
    return first > 0, form, found.spacing and found.spacing[0]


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
    form: Form,
    owned: Outputs,
) -> Counter[str]:
    """Write each frame's results as they come, so that an interruption leaves them whole."""
    from tqdm import tqdm

    rows: list[list[Any]] = []
    names = outputs_for(video.path, video.files, output / "masks") if video.files else None
    overlay, kept = output / "overlay.mp4", time.monotonic()

    def keep_rows() -> None:
        with owned.writing(output / "track.csv") as draft, draft.open("w", newline="") as table:
            csv.writer(table).writerows([COLUMNS, *rows])

    with ExitStack() as stack:
        stack.callback(keep_rows)
        stack.callback(lambda: owned.claim(overlay) if overlay.exists() else None)
        progress = tqdm(steps, total=video.count, unit="frame", leave=False, disable=None)
        for index, (frame, step) in enumerate(stack.enter_context(progress)):
            if not index:
                append = stack.enter_context(io.video_writer(overlay, step.mask.shape, video.rate))
            with owned.writing(
                names[index] if names else output / f"masks/{index:06}.png"
            ) as draft:
                write_shape(draft, shape_to_write(step, prior), prior, form)
            append(sp.adapters.overlay(frame, step))
            rows.append(_row(index, step))
            if time.monotonic() > kept + KEEP_SECONDS:
                keep_rows()
                kept = time.monotonic()
    return Counter(row[1] for row in rows)


def _row(index: int, step: Step) -> list[Any]:
    row = [index, step.status, f"{step.confidence:.3f}"]
    if step.box is None:
        return row + [""] * (len(COLUMNS) - len(row))
    pose = step.fit.pose
    place = [f"{value:.2f}" for value in (*pose.center[::-1], *pose.degrees)]
    size = [f"{pose.scale:.4f}", step.mask.sum(), step.visible.sum()]
    return [*row, *place, int(pose.mirrored), *size, *step.box]
