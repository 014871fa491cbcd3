"""`shapeprior split`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click

import shapeprior as sp

from ... import io
from ...io.errors import FileError
from .. import options
from ..batch import run_batch
from ..masks import Mask, mask_of
from ..messages import counted
from ..paths import Partners
from ..subjects import read_output
from ..tables import write_csv
from ..workers import Loader, loader


class Counts(NamedTuple):
    """Of one file."""

    objects: int
    merged: int
    flagged: int


@click.command()
@options.prior
@click.argument("maps", type=options.EXISTING)
@options.output("The instance map, or a folder for them.")
@click.option(
    "--images",
    type=options.EXISTING,
    help="The image, or a folder of them named like MAPS: cuts follow the lines between objects.",
)
@click.option(
    "--markers",
    type=options.EXISTING,
    help="A map with a spot on each object, or a folder of them named like MAPS.",
)
@options.instances
@options.spacing
@options.reading
@options.jobs
@options.skip_existing
@options.overwrite
def split(
    prior_file: Path,
    maps: Path,
    output: Path,
    images: Path | None,
    markers: Path | None,
    instances: bool,
    spacing: Any,
    reading: dict[str, Any],
    **batch: Any,
) -> None:
    """Divide the clumps of a mask, a probability map or an instance map into whole objects.

    Each instance map comes with a table of its objects (.csv), and with their whole shapes, which
    may overlap, as layers of ids (.tif). For a folder, those go to OUTPUT/tables and OUTPUT/whole.
    """
    work = partial(
        _split_file,
        load=loader(prior_file),
        images=Partners(images) if images else None,
        markers=Partners(markers) if markers else None,
        reading=reading | {"instances": True} if instances else reading,
        spacing=spacing,
    )

    def sidecars(path: Path) -> list[Path]:
        if path == output:
            return [Path(f"{path}.csv"), Path(f"{path}.whole.tif")]
        return [output / "tables" / f"{path.name}.csv", output / "whole" / f"{path.name}.tif"]

    inputs = [prior_file, images, markers]
    run_batch(work, maps, [output], sidecars=sidecars, other_inputs=inputs, remark=_remark, **batch)


def _split_file(
    path: Path,
    output: Path,
    table_file: Path,
    whole_file: Path,
    *,
    load: Loader,
    images: Partners | None,
    markers: Partners | None,
    reading: dict[str, Any],
    spacing: Any,
) -> Counts:
    import numpy as np
    import tifffile

    from ...io.forms import Form

    prior = load()
    seen = _foreground(path, prior, reading)
    found = sp.adapters.split(
        seen.pixels,
        prior,
        io.read_image(images.of(path)) if images else None,
        _as_instances(markers.of(path), prior, {}).pixels if markers else None,
        spacing=spacing or seen.spacing,
    )
    labels = found.labels.astype(np.promote_types(np.min_scalar_type(found.labels.max()), "u2"))
    io.write_mask(output, labels, Form(path))
    table = {"file": [path.name] * len(found.objects)} | found.table()
    write_csv(table_file, table, list(zip(*table.values(), strict=True)))
    layers = found.layers().astype(labels.dtype)
    tifffile.imwrite(whole_file, layers, photometric="minisblack", compression="zlib")
    return Counts(len(found.objects), len(found.merged), len(found.flagged))


def _foreground(path: Path, prior: sp.Prior, reading: dict[str, Any]) -> Mask:
    """A file that is neither a mask nor probabilities may still be an instance map."""
    try:
        return read_output(path, prior, reading)[0]
    except FileError as refusal:
        try:
            return _as_instances(path, prior, reading)
        except FileError:
            raise refusal from None


def _as_instances(path: Path, prior: sp.Prior, reading: dict[str, Any]) -> Mask:
    from ...io.forms import read_form
    from ...io.options import Options

    reading = reading | {"instances": True}
    return mask_of(read_form(path, Options.of(**reading)), prior, reading)


def _remark(counts: Counts) -> str:
    odd = counts.flagged - counts.merged
    remarks = [
        counted(counts.objects, "object"),
        counts.merged and f"{counted(counts.merged, 'clump')} that the prior cannot explain",
        odd and f"{counted(odd, 'other shape')} unlike the prior's",
    ]
    return "; ".join(str(remark) for remark in remarks if remark)
