"""`shapeprior complete`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import shapeprior as sp

from ... import io
from ...io.errors import FileError
from .. import options
from ..batch import run_batch
from ..masks import Mask, box_in, mask_in, shape_to_write, write_shape
from ..messages import verdict
from ..paths import Partners
from ..workers import Loader, loader

if TYPE_CHECKING:
    import numpy as np


@click.command()
@options.prior
@click.argument("masks", type=options.EXISTING)
@options.output("The completed mask, or a folder for them.")
@click.option(
    "--missing",
    type=options.EXISTING,
    help="A mask that is white where the shape is unknown, or a folder of them named like MASKS.",
)
@click.option(
    "--missing-box", type=float, nargs=4, metavar="X Y W H", help="A box that is unknown."
)
@click.option(
    "--empty-slices",
    is_flag=True,
    help="For a volume that was drawn on a few slices: the others are unknown.",
)
@click.option("--probability", type=options.NEW, help="Also write the object's probability here.")
@options.spacing
@options.reading
@options.jobs
@options.skip_existing
@options.overwrite
def complete(
    prior_file: Path,
    masks: Path,
    output: Path,
    missing: Path | None,
    probability: Path | None,
    jobs: int | None,
    skip_existing: bool,
    overwrite: bool,
    **settings: Any,
) -> None:
    """Fill in the unknown part of a mask, or of each in a folder.

    Void pixels are unknown, and so is what --missing, --missing-box and --empty-slices name.
    Every other pixel is kept.
    """
    partners = Partners(missing) if missing else None
    run_batch(
        partial(_complete, load=loader(prior_file), partners=partners, **settings),
        masks,
        [output, probability],
        other_inputs=[prior_file, missing],
        annotations=True,
        jobs=jobs,
        skip_existing=skip_existing,
        overwrite=overwrite,
        remark=verdict,
    )


def _complete(
    path: Path,
    output: Path,
    probability: Path | None,
    *,
    load: Loader,
    reading: dict[str, Any],
    spacing: Any,
    **unknown: Any,
) -> str:
    prior = load()
    mask, form = mask_in(path, prior, reading)
    missing = _missing(path, mask, **unknown)
    fit = prior.complete(mask.pixels, missing, spacing=spacing or mask.spacing)
    write_shape(output, shape_to_write(fit, prior), prior, replace(form, keeps_void=False))
    if probability:
        io.write_image(probability, fit.object_probability, like=path)
    return fit.status


def _missing(
    path: Path,
    mask: Mask,
    partners: Partners | None,
    missing_box: tuple[float, ...] | None,
    empty_slices: bool,
) -> np.ndarray:
    import numpy as np

    from ...geometry.windows import clipped
    from ...inputs import as_mask, as_window

    shape = mask.pixels.shape
    if not (partners or missing_box or empty_slices) and mask.known is None:
        raise FileError(
            path, "has no void; say what is unknown with --missing, --missing-box or --empty-slices"
        )
    missing = np.zeros(shape, bool) if mask.known is None else ~mask.known
    if partners:
        drawn = partners.of(path)
        missing |= as_mask(sp.read_mask(drawn, invert=False), str(drawn), shape)
    if missing_box:
        missing[clipped(as_window(box_in(path, missing_box), shape), shape)] = True
    if empty_slices:
        missing |= _undrawn_slices(path, mask.pixels)
    return missing


def _undrawn_slices(path: Path, pixels: np.ndarray) -> np.ndarray:
    """The empty slices across the axis along which the drawing has the largest share of gaps."""
    import numpy as np

    axes = set(range(pixels.ndim))
    drawn = [pixels.any(tuple(axes - {axis}), keepdims=True) for axis in axes]
    if not pixels.any() or min(filled := [np.trim_zeros(d.ravel()).mean() for d in drawn]) == 1:
        raise FileError(path, "has no empty slice between drawn ones; use --missing")
    return np.logical_not(drawn[np.argmin(filled)])
