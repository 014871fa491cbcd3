"""`shapeprior score`."""

from __future__ import annotations

import math
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import click

import shapeprior as sp

from ... import io
from .. import options
from ..batch import Report, run_batch
from ..masks import Mask, masks_in, without_void
from ..messages import counted, note
from ..paths import prepare
from ..tables import name_in_csv, print_table, read_csv, write_csv
from ..workers import Loader, loader

Row = list[Any]
Scores = tuple[list[Row], "list[io.Skipped]"]
UNRATED = ("empty", "unknown")  # these come first
MOST_VOID = 10  # times the object's pixels: with more, the void may hide any shape


@click.command()
@options.prior
@click.argument("masks", type=options.EXISTING)
@options.output(
    "Write a CSV file instead of printing a table.", required=False, callback=options.named(".csv")
)
@click.option("--worst", type=click.IntRange(1), metavar="N", help="Print only the N worst masks.")
@options.instances
@options.spacing
@options.reading
@options.jobs
@options.skip_existing
def score(
    prior_file: Path,
    masks: Path,
    output: Path | None,
    worst: int | None,
    instances: bool,
    jobs: int | None,
    skip_existing: bool,
    **settings: Any,
) -> None:
    """Rank masks by how plausible their shape is, worst first.

    Typicality is the share of real shapes that are less plausible. Missing and extra are the
    regions that depart from the expected shape, as shares of its size.
    """
    if skip_existing and not output:
        raise click.UsageError("--skip-existing needs the CSV file of the earlier run, as -o")
    prepare([output], [prior_file, masks])
    load = loader(prior_file)
    prior = load()
    if not prior.record.held_out:
        note("This prior saw too few masks to know what is typical; ranking by confidence.")
    measure = "typicality" if prior.record.held_out else "confidence"
    columns = {"mask": str, measure: float, "missing": float, "extra": float, "status": str}
    stored = columns | {"file": str}
    earlier = read_csv(output, stored) if output and skip_existing and output.exists() else []
    rows, is_written = list(earlier), bool(earlier)

    def keep(report: Report) -> None:
        nonlocal is_written
        is_written = False
        found = (rows for rows, _ in report.results.values())
        rows[:] = sorted(chain(earlier, *found), key=_worst_first)
        if output:
            write_csv(output, stored, rows)
            is_written = True

    settings["reading"] |= {"instances": instances}
    reported = {row[-1] for row in earlier}
    try:
        run_batch(
            partial(_score, load=load, **settings),
            masks,
            annotations=True,
            jobs=jobs,
            skip_existing=skip_existing,
            is_reported=lambda file: name_in_csv(file) in reported,
            remark=_remark,
            keep=keep,
        )
    finally:
        if is_written:
            note(f"{output} holds {counted(len(rows), 'score')}")
        if rows and (worst or not output):
            print_table(columns, [row[:-1] for row in rows[:worst]])


def _worst_first(row: Row) -> tuple[float, str]:
    name, measure, _, _, status, _ = row
    return -math.inf if status in UNRATED else measure, name


def _score(path: Path, *, load: Loader, reading: dict[str, Any], spacing: Any) -> Scores:
    masks, skipped = masks_in(path, prior := load(), reading)
    return [[*_row(mask, prior, spacing), path.name] for mask in masks], skipped


def _remark(scores: Scores) -> str | None:
    if not (skipped := scores[1]):
        return None
    name, reason = skipped[0]
    return f"{counted(len(skipped), 'mask')} not scored, like {name}: it {reason}"


def _row(mask: Mask, prior: sp.Prior, spacing: Any) -> Row:
    pixels, spacing = mask.pixels, spacing or mask.spacing
    if mask.known is not None and (~mask.known).sum() > MOST_VOID * (pixels != 0).sum():
        return [mask.name, math.nan, math.nan, math.nan, "unknown"]
    pixels = without_void(mask, prior, spacing)
    deviation = prior.deviation(pixels, spacing=spacing)
    size = max((deviation.distance < 0).sum(), 1)
    known = True if mask.known is None else mask.known  # what is void is not missing
    shares = [float((part & known).sum() / size) for part in (deviation.missing, deviation.extra)]
    measure = deviation.fit.confidence or 0.0
    if prior.record.held_out:
        measure = prior.typicality(pixels, spacing=spacing)
    return [mask.name, measure, *shares, deviation.fit.status]
