"""`shapeprior refine`."""

from __future__ import annotations

from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

import click

from .. import options
from ..batch import Report, run_batch
from ..messages import counted, note, verdict
from ..paths import Partners, prepare, require_own_folder
from ..repairs import Change, repair_instances, repair_object
from ..tables import name_in_csv, read_csv, write_csv
from ..workers import loader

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
@options.instances
@options.weight
@options.spacing
@options.reading
@options.jobs
@options.skip_existing
@options.overwrite
def refine(
    prior_file: Path,
    maps: Path,
    output: Path,
    images: Path | None,
    report: Path | None,
    jobs: int | None,
    instances: bool,
    skip_existing: bool,
    overwrite: bool,
    **settings: Any,
) -> None:
    """Repair a segmenter's mask or probability map, or each in a folder.

    A real defect looks just like a segmenter's mistake, so a CSV file always says how much of each
    input was changed, and how typical it was.
    """
    if instances and (images or settings["weight"] not in (0, 1)):
        raise click.UsageError("--instances takes no --images, and no --weight but 0 or 1")
    is_folder = maps.is_dir() or output.is_dir()
    is_overwritten = not (report or is_folder)  # the one output, which another input may have made
    report = report or (output / "changes.csv" if is_folder else Path(f"{output}.csv"))
    if is_folder:
        require_own_folder(output, maps)
    load, partners = loader(prior_file), Partners(images) if images else None
    prepare([report], [prior_file, maps, images])
    # The report keeps the lines of the files that this run does not touch.
    rows = {
        row.file: row
        for row in _earlier(report, overwrite)
        if row.file == name_in_csv(maps) or not is_overwritten
    }
    is_written = False

    def keep(batch: Report) -> None:
        nonlocal is_written
        is_written = False
        failed = {path: Change(path.name, "failed") for path in batch.failures}
        rows.update({name_in_csv(path): row for path, row in (batch.results | failed).items()})
        write_csv(report, COLUMNS, sorted(rows.values(), key=lambda r: (-(r.change or 0), r.file)))
        is_written = True

    if instances:
        settings["reading"] |= {"instances": True}
    work = repair_instances if instances else partial(repair_object, partners=partners)
    # A killed run leaves masks without a line, and no change may go unreported.
    reported = {name for name, row in rows.items() if row.status != "failed"}
    try:
        run_batch(
            partial(work, load=load, **settings),
            maps,
            [output],
            other_inputs=[prior_file, images],
            jobs=jobs,
            skip_existing=skip_existing,
            overwrite=overwrite,
            is_reported=lambda file: name_in_csv(file) in reported,
            remark=_remark,
            keep=keep,
        )
    finally:
        if is_written:
            note(f"Wrote the report to {report}")


def _earlier(report: Path, overwrite: bool) -> list[Change]:
    """The lines of an earlier report. Any other file of that name is the user's."""
    try:
        return list(starmap(Change, read_csv(report, COLUMNS) if report.exists() else []))
    except ValueError as error:
        if overwrite:
            return []
        raise FileExistsError(
            f"{report} would be replaced, but holds more than this command's report; name another "
            "with --report, or pass --overwrite"
        ) from error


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
