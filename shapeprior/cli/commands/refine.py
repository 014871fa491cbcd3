"""`shapeprior refine`."""

from __future__ import annotations

from functools import partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

import shapeprior as sp

from ... import io
from .. import options
from ..batch import Report, run_batch
from ..masks import mask_in, shape_to_write
from ..messages import counted, note, verdict
from ..paths import Partners, prepare, require_own_folder
from ..tables import read_csv, write_csv
from ..workers import Loader, loader

if TYPE_CHECKING:
    import numpy as np

DIGITS = 3  # significant ones, of a share in the report


class Change(NamedTuple):
    """A line of the report."""

    file: str
    status: str
    change: float | None = None
    added: float | None = None
    removed: float | None = None
    typicality: float | None = None
    others: int | None = None
    absent: str = ""


COLUMNS = dict(zip(Change._fields, (str, str, float, float, float, float, int, str), strict=True))


@click.command()
@options.prior
@click.argument("maps", type=options.EXISTING)
@options.output("The repaired mask, or a folder for them.")
@click.option(
    "--images",
    type=options.EXISTING,
    help="The image, or a folder of them named like MAPS: outlines snap to its edges.",
)
@click.option(
    "--max-change",
    type=click.FloatRange(0),
    metavar="SHARE",
    help="Keep and flag an input of which more than this share would change.",
)
@click.option(
    "--report",
    type=options.NEW,
    callback=options.named(".csv"),
    help="Instead of OUTPUT/changes.csv, or OUTPUT.csv for a file.",
)
@options.weight
@options.spacing
@options.reading
@options.jobs
@options.skip_existing
def refine(
    prior_file: Path,
    maps: Path,
    output: Path,
    images: Path | None,
    report: Path | None,
    jobs: int | None,
    skip_existing: bool,
    **settings: Any,
) -> None:
    """Repair a segmenter's mask or probability map, or each in a folder.

    A real defect looks just like a segmenter's mistake, so a CSV file always says how much of each
    input was changed, and how typical it was.
    """
    is_folder = maps.is_dir() or output.is_dir()
    is_overwritten = not (report or is_folder)  # the one output, which another input may have made
    report = report or (output / "changes.csv" if is_folder else Path(f"{output}.csv"))
    if is_folder:
        require_own_folder(output, maps)
    load, partners = loader(prior_file), Partners(images) if images else None
    prepare([report], [prior_file, maps, images])
    # The report keeps the lines of the files that this run does not touch.
    earlier = starmap(Change, read_csv(report, COLUMNS) if report.exists() else [])
    rows = {row.file: row for row in earlier if row.file == maps.name or not is_overwritten}

    def keep(batch: Report) -> None:
        rows.update({path.name: row for path, row in batch.results.items()})
        rows.update({path.name: Change(path.name, "failed") for path in batch.failures})
        write_csv(report, COLUMNS, sorted(rows.values(), key=lambda r: (-(r.change or 0), r.file)))

    try:
        run_batch(
            partial(_refine, load=load, partners=partners, **settings),
            maps,
            [output],
            other_inputs=[prior_file, images],
            jobs=jobs,
            # A killed run leaves masks without a line, and no change may go unreported.
            done={name for name, row in rows.items() if skip_existing and row.status != "failed"},
            remark=_remark,
            keep=keep,
        )
    finally:
        if rows:
            note(f"Wrote the report to {report}")


def _refine(
    path: Path,
    output: Path,
    *,
    load: Loader,
    partners: Partners | None,
    reading: dict[str, Any],
    spacing: Any,
    **settings: Any,
) -> Change:
    prior = load()
    values, stated = _read(path, prior, reading)
    spacing, image = spacing or stated, io.read_image(partners.of(path)) if partners else None
    result = sp.adapters.refine(values, prior, image, spacing=spacing, **settings)
    io.write_mask(output, shape_to_write(result, prior), like=path)
    given = result.visible | result.removed
    added, removed = (float(m.sum() / max(given.sum(), 1)) for m in (result.added, result.removed))
    typicality = prior.typicality(given, spacing=spacing) if prior.record.held_out else None
    absent = " ".join(map(str, result.absent))
    shares = (result.change, added, removed, typicality)
    cells: list[Any] = [share and float(f"{share:.{DIGITS}g}") for share in shares]
    cells += [len(result.others), absent]
    return Change(path.name, result.status, *cells)


def _read(path: Path, prior: sp.Prior, reading: dict[str, Any]) -> tuple[np.ndarray, Any]:
    """Probabilities if the file holds them and no option picks from it, and else a mask."""
    from ...io.predictions import read_probability

    if reading.keys() <= {"invert"} and (found := read_probability(path, **reading)):
        return found
    mask = mask_in(path, prior, reading)
    return mask.pixels, mask.spacing


def _remark(row: Change) -> str | None:
    kept = {
        "poor_fit": "poor fit: this does not look like the prior's object, so it is unchanged",
        "too_much_change": f"unchanged, as the repair would alter {row.change:.0%} of it",
    }
    remarks = [
        kept.get(row.status) or verdict(row.status),
        row.others and f"{counted(row.others, 'other object')} like the prior's found",
        row.absent and f"no evidence for the parts {row.absent}",
    ]
    return "; ".join(str(remark) for remark in remarks if remark) or None
