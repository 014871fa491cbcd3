"""The command line."""

import subprocess
import sys
from contextlib import suppress
from functools import partial

import psutil

import shapeprior as sp
from shapeprior import io

from .files import write_folder
from .inputs import USUAL, Inputs, gap_in
from .table import Table


def python(*arguments: str) -> None:
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)


def children_bytes() -> int:
    total = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += child.memory_info().rss
    return total


def commands(table: Table, inputs: Inputs) -> None:
    """each in a new process, with compiled kernels in the cache"""
    inputs.prior().save("p")
    for count in (20, 200):
        write_folder(f"m{count}", inputs.masks(count))
    image, box = inputs.photo(USUAL)
    clip = sp.datasets.walk(80)
    io.write_image("photo.png", image)
    io.write_mask("mask.png", inputs.unseen)
    io.write_mask("gap.png", gap_in(inputs.unseen))
    io.write_mask("first.png", clip.masks[0])
    with io.video_writer("walk.mp4", clip.masks[0].shape) as append:
        for frame in clip.frames:
            append(frame)
    segment = "segment p photo.png -o out.png --box " + " ".join(map(str, box))
    table.row(
        "import shapeprior",
        partial(python, "-c", "import shapeprior"),
        once=True,
        held=children_bytes,
    )
    for name, line, count in (
        ("--help", "--help", None),
        ("info", "info p", None),
        ("sample", "sample p", None),
        ("segment", segment, None),
        ("segment --method level-set", f"{segment} --method level-set", None),
        ("complete", "complete p mask.png --missing gap.png -o out.png", None),
        *(("refine", f"refine p m{n} -o out{n}", n) for n in (20, 200)),
        *(("score", f"score p m{n}", n) for n in (20, 200)),
        ("track", "track p walk.mp4 --mask first.png -o tracked", len(clip.frames)),
        ("train", "train m20 -o new", 20),
        ("evaluate", "evaluate m20 p --noise 0.2 -o report", 20),
        ("demo --quick", "demo --quick", None),
    ):
        job = partial(python, "-m", "shapeprior", *line.split())
        table.row(f"shapeprior {name}", job, count=count, once=True, held=children_bytes)
