"""`shapeprior evaluate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import shapeprior as sp

from .. import options
from ..masks import groups_of
from ..messages import counted, note
from ..outputs import Outputs
from ..paths import prepare, save_figure
from ..tables import print_table, write_csv

if TYPE_CHECKING:
    from ...evaluation import Report

MODELS = ("shapeodds", "pca", "kde")
FILES = ("scores.csv", "scores.png", "samples.png")
HEADER = ("test", "prior", "cross-entropy", "IoU")


@click.command()
@click.argument("source", metavar="MASKS", type=options.EXISTING)
@click.argument("prior_files", metavar="[PRIOR]...", nargs=-1, type=options.EXISTING)
@options.output(f"A folder for {', '.join(FILES)}.", required=False)
@click.option(
    "--training",
    type=options.EXISTING,
    help="The masks to train on, or that PRIOR was trained on. All MASKS are then held out.",
)
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="NAME",
    help=f"A model to train and test. May be repeated; by default {', '.join(MODELS)}.",
)
@click.option(
    "--align", type=click.Choice(["auto", "none"]), default="auto", help="As for `train`."
)
@click.option("--groups", metavar="REGEX", help="As for `train`: a group is held out whole.")
@click.option(
    "--noise",
    "rates",
    type=click.FloatRange(0, 1),
    multiple=True,
    default=(0.1, 0.3, 0.5),
    metavar="SHARE",
    help="A share of pixels to spoil. May be repeated; by default 0.1, 0.3, 0.5.",
)
@options.instances
@options.spacing
@options.reading
@options.rng
@options.overwrite
def evaluate(
    source: Path,
    prior_files: tuple[Path, ...],
    output: Path | None,
    training: Path | None,
    models: tuple[str, ...],
    align: Any,
    groups: str | None,
    rates: tuple[float, ...],
    instances: bool,
    reading: dict[str, Any],
    overwrite: bool,
    **shared: Any,
) -> None:
    """Test priors side by side: reconstruction, completion, robustness and realism.

    Each PRIOR is tested on MASKS, which it must not have been trained on. Without one, 30% of
    MASKS are held out, and several models are trained on the rest.
    """
    if prior_files and models and not training:
        raise click.UsageError("--model beside a PRIOR needs --training")
    if groups and (prior_files or training):
        raise click.UsageError("--groups is for splitting MASKS, and here all of them are tested")
    kinds = {
        name: sp.models.model_class(name) for name in models or (() if prior_files else MODELS)
    }
    owned, reading = Outputs(overwrite), reading | {"instances": instances}
    if output:
        owned.require_free(output / name for name in FILES)
        prepare([output / name for name in FILES], [source, training, *prior_files])
    priors = {str(path): sp.load(path) for path in prior_files}
    held_out: Any = _read(source, reading)
    seen: Any = training and _read(training, reading)
    if kinds and not training:
        members = groups_of(groups, held_out.names) if groups else None
        try:
            seen, held_out = sp.evaluation.split(held_out, groups=members, rng=shared["rng"])
        except ValueError as error:
            raise ValueError(f"{error}, and give the former as --training") from error
    for name, kind in kinds.items():
        note(f"Training {name} on {counted(len(seen), 'mask')}")
        priors[name] = sp.train(seen, model=kind(), align=align, **shared)
    note(f"Testing on {counted(len(held_out), 'held-out mask')}")
    reports = sp.evaluation.compare(priors, held_out, seen, rates=sorted(rates), **shared)
    _report(reports, output, owned)


def _read(path: Path, reading: dict[str, Any]) -> Any:
    """Binary masks: only the whole object is scored."""
    masks = sp.read_masks(path, **reading)
    if masks.skipped:
        name, reason = masks.skipped[0]
        note(f"Skipped {counted(len(masks.skipped), 'mask')} of {path}, like {name}: it {reason}")
    if masks[0].dtype != bool:
        raise ValueError(f"{path} has several labels; use --label, --merge-labels or --instances")
    return masks


def _report(reports: dict[str, Report], output: Path | None, owned: Outputs) -> None:
    rows = [
        (test, name, *scores)
        for alike in zip(*(report.rows() for report in reports.values()), strict=True)
        for name, (test, *scores) in zip(reports, alike, strict=True)
    ]
    print_table(HEADER, rows)
    if output:
        table, scores, samples = (output / name for name in FILES)
        with owned.writing(table) as draft:
            write_csv(draft, HEADER, rows)
        with owned.writing(scores) as draft:
            save_figure(sp.plot.comparison(reports), draft)
        if found := {name: report.realism for name, report in reports.items() if report.realism}:
            with owned.writing(samples) as draft:
                save_figure(sp.plot.realism(found), draft)
        else:
            owned.set_aside(samples)
        note(f"Wrote the table and pictures to {output}")
