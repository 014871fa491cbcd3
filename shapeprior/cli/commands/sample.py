"""`shapeprior sample`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import shapeprior as sp

from ... import io
from .. import options
from ..masks import write_shape
from ..messages import counted
from ..outputs import Outputs
from ..paths import prepare, save_figure

if TYPE_CHECKING:
    import numpy as np

MOST_IN_A_PICTURE = 240  # forty rows of six


@click.command()
@options.prior
@options.output(
    "One picture of all the shapes; samples.png by default.",
    required=False,
    callback=options.named(*options.PICTURES),
)
@click.option("--masks", type=options.NEW, help="A folder in which to write each shape as a mask.")
@click.option("-n", "--count", type=click.IntRange(1), default=24, help="24 by default.")
@click.option(
    "--coherence",
    type=click.FloatRange(0),
    default=1.0,
    help="Smooths the outlines; 1 by default. With 0, shapes follow the model exactly.",
)
@options.rng
@options.overwrite
def sample(
    prior_file: Path,
    output: Path | None,
    masks: Path | None,
    count: int,
    overwrite: bool,
    **settings: Any,
) -> None:
    """Draw new shapes from a prior, with their parts in colour."""
    from ...io.forms import Form

    picture = output or (None if masks else Path("samples.png"))
    if picture and count > MOST_IN_A_PICTURE:
        raise click.UsageError(f"a picture holds {MOST_IN_A_PICTURE} shapes; use --masks alone")
    prior = sp.load(prior_file)
    suffix = ".png" if prior.ndim == 2 else ".nii.gz"
    files = (
        [masks / f"{n:0{len(str(count))}}{suffix}" for n in range(1, count + 1)] if masks else []
    )
    unnamed = [picture] if picture and not output else []
    (owned := Outputs(overwrite)).require_free([*unnamed, *files])
    prepare([picture, *files], [prior_file])
    if picture:
        save_figure(sp.plot.samples(prior, count, **settings), picture)
    for path in unnamed:
        owned.claim(path)
    if masks:
        for file in filter(owned.is_own, set(io.list_files(masks)) - {*files, picture}):
            owned.set_aside(file)  # of a longer run, and perhaps of another prior
        for file, shape in zip(files, prior.sample(count, labels=True, **settings), strict=True):
            pixels = _with_square_pixels(shape, prior.cell) if prior.ndim == 2 else shape
            with owned.writing(file) as draft:
                write_shape(draft, pixels, prior, Form(), prior.cell)
    places = " and ".join(str(path) for path in (picture, masks) if path)
    click.echo(f"Wrote {counted(count, 'shape')} to {places}")


def _with_square_pixels(shape: np.ndarray, cell: tuple[float, ...]) -> np.ndarray:
    """A picture cannot state a spacing. Cells are repeated, and none is dropped."""
    from scipy.ndimage import zoom

    return zoom(shape, [size / min(cell) for size in cell], order=0, mode="nearest", grid_mode=True)
