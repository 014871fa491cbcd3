"""`shapeprior score`."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path
from typing import Any

import click

import shapeprior as sp

from ...io.errors import blaming
from .. import options
from ..batch import run_batch
from ..masks import Mask, masks_in
from ..messages import counted, note
from ..paths import prepare
from ..tables import print_table, write_csv

Row = list[Any]
TEXTS = ("mask", "status", "file")  # the other columns hold numbers
UNRATED = ("empty", "unknown")  # these come first
MOST_VOID = 10  # times the object's pixels: with more, the void may hide any shape


@click.command()
@options.prior
@click.argument("masks", type=options.EXISTING)
@options.output("Write a CSV file instead of printing a table.", required=False)
@click.option("--worst", type=click.IntRange(1), metavar="N", help="Print only the N worst masks.")
@options.spacing
@options.reading
@options.jobs
@options.skip_existing
def score(
    prior_file: Path,
    masks: Path,
    output: Path | None,
    worst: int | None,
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
    if output and output.suffix.lower() != ".csv":
        raise click.UsageError("-o must name a .csv file")
    prepare([output], [prior_file])
    prior = sp.load(prior_file)
    if not prior.record.held_out:
        note("This prior saw too few masks to know what is typical; ranking by log-probability.")
    header = ["mask", "typicality" if prior.record.held_out else "log_prob"]
    header += ["missing", "extra", "status", "file"]
    rows = _earlier_rows(output, header) if output and skip_existing and output.exists() else []
    work = partial(_score, prior=prior, **settings)
    report = run_batch(work, masks, annotations=True, jobs=jobs, done={row[-1] for row in rows})
    rows += [row for found in report.results.values() for row in found]
    rows.sort(key=lambda row: (-math.inf if row[4] in UNRATED else row[1], row[0]))
    if output:
        write_csv(output, header, rows)
        note(f"Wrote {counted(len(rows), 'score')} to {output}")
    if rows and (worst or not output):
        print_table(header[:-1], [row[:-1] for row in rows[:worst]])
    report.finish()


def _earlier_rows(path: Path, header: list[str]) -> list[Row]:
    from ...io.tables import read_table

    with blaming(path):
        rows = read_table(path, {title: (title.replace("_", ""),) for title in header})
        return [[row.text(t) if t in TEXTS else row.number(t) for t in header] for row in rows]


def _score(path: Path, *, prior: sp.Prior, reading: dict[str, Any], spacing: Any) -> list[Row]:
    return [[*_row(mask, prior, spacing), path.name] for mask in masks_in(path, prior, reading)]


def _row(mask: Mask, prior: sp.Prior, spacing: Any) -> Row:
    pixels, spacing = mask.pixels, spacing or mask.spacing
    if mask.known is not None and (~mask.known).sum() > MOST_VOID * (pixels != 0).sum():
        return [mask.name, math.nan, math.nan, math.nan, "unknown"]
    measure = prior.typicality if prior.record.held_out else prior.log_prob
    deviation = prior.deviation(pixels, spacing=spacing)
    size = max((deviation.distance < 0).sum(), 1)
    known = True if mask.known is None else mask.known  # what is void is not missing
    shares = [float((part & known).sum() / size) for part in (deviation.missing, deviation.extra)]
    return [mask.name, float(measure(pixels, spacing=spacing)), *shares, deviation.fit.status]
