"""`shapeprior train`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import shapeprior as sp

from ... import io
from .. import options
from ..figures import check_figure_name, save_figure
from ..masks import groups_of
from ..messages import counted, note, respelled
from ..paths import Partners, prepare

if TYPE_CHECKING:
    import numpy as np

LISTED = 20  # names in each part of the report
PLAIN_IDS = {1, 255, 65535}  # three ways to say "object", and not three classes


@click.command()
@click.argument("source", metavar="MASKS", type=options.EXISTING)
@options.output("The prior's file, such as horse.shapeprior.")
@click.option(
    "--model",
    metavar="NAME",
    help="shapeodds (the default), msbm (the default with seeds), sbm, pca, kde or mixture.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="A setting of the model, such as factors=32. May be repeated.",
)
@click.option(
    "--align",
    type=click.Choice(["auto", "none"]),
    help="With none, the masks' common size is the grid, and there is no pose.",
)
@click.option(
    "--rotation",
    metavar="DEGREES|any",
    help="How far shapes may turn; by default, as the masks do.",
)
@click.option(
    "--mirror/--no-mirror", default=None, help="Allow the mirror image freely, or forbid it."
)
@click.option(
    "--scale", type=click.Choice(["auto", "fixed"]), help="With fixed, shapes keep their size."
)
@click.option(
    "--grid",
    type=options.Numbers(int),
    metavar="A[,B[,C]]",
    help="Cells along each axis; by default, from the masks.",
)
@click.option(
    "--augment/--no-augment", default=None, help="Whether to add slightly deformed copies."
)
@options.spacing
@click.option(
    "--groups",
    metavar="REGEX",
    help="Finds the patient or clip in each mask's name, as '^[^_]+' does.",
)
@click.option("--seeds", type=options.EXISTING, help="A point on each part: CSV, or LabelMe files.")
@click.option("--parts", type=click.IntRange(2), metavar="N", help="Find seeds for N parts.")
@click.option(
    "--images", type=options.EXISTING, help="With --parts: the masks' photos, to find them in."
)
@click.option("--instances", is_flag=True, help="Each id or connected piece is a shape of its own.")
@click.option("--stack/--no-stack", default=None, help="Whether a file's first axis counts masks.")
@options.reading
@click.option("--sheet", type=options.NEW, help="The contact sheet; OUTPUT.png by default.")
@click.option("--no-sheet", is_flag=True, help="Draw no contact sheet.")
@click.option(
    "--checkpoint",
    type=options.NEW,
    help="Where a long training keeps its state; OUTPUT.checkpoint by default.",
)
@options.rng
def train(
    source: Path,
    output: Path,
    model: str | None,
    settings: tuple[str, ...],
    groups: str | None,
    seeds: Path | None,
    parts: int | None,
    images: Path | None,
    instances: bool,
    stack: bool | None,
    reading: dict[str, Any],
    sheet: Path | None,
    no_sheet: bool,
    checkpoint: Path | None,
    **choices: Any,
) -> None:
    """Learn a prior from a folder of masks or an annotation file.

    After an interruption, the same command goes on from its checkpoint.
    """
    model = model or ("msbm" if seeds or parts else "shapeodds")
    _check_seed_options(model, seeds, parts, images, instances)
    sheet = None if no_sheet else sheet or Path(f"{output}.png")
    checkpoint = checkpoint or Path(f"{output}.checkpoint")
    check_figure_name(sheet)
    prepare([output, sheet, checkpoint], [source, seeds, images])
    learner = _configured(model, settings)
    masks = sp.read_masks(source, instances=instances, stack=stack, **reading)
    _list("Skipped", [f"{name} {respelled(reason)}" for name, reason in masks.skipped])
    _require_one_rank(masks)
    ids_are_instances = instances and not any(masks.classes)
    if not (ids_are_instances or "label" in reading or "labels" in reading):
        _require_one_class(masks)
    if masks[0].dtype != bool:
        _require_parts(masks)
    elif model == "msbm" and not (seeds or parts):
        raise ValueError(
            "msbm needs parts, and these masks have none; find them with --parts N, give them "
            "with --seeds, or use --model sbm"
        )
    choices = {name: value for name, value in choices.items() if value is not None}
    if "rotation" in choices:
        choices["rotation"] = _parsed(choices["rotation"])
    if groups:
        choices["groups"] = groups_of(groups, masks.names)
    if seeds or parts:
        choices["seeds"] = _read_seeds(seeds, masks) if seeds else _find_seeds(masks, parts, images)
    prior = _resumably(masks, learner, checkpoint, choices)
    prior.save(output)
    click.echo(f"Learned from {counted(len(masks), 'mask')}: {prior.model.describe()}")
    if prior.record.labels:
        click.echo(f"Parts: the labels {', '.join(map(str, prior.record.labels))}")
    _list("Unlike the rest", [masks.names[index] for index in prior.record.suspects])
    click.echo(f"Wrote {output}")
    if sheet:
        save_figure(sp.plot.contact_sheet(prior, names=masks.names), sheet)
        click.echo(f"Wrote {sheet}: check the aligned shapes and the modes in it")


def _check_seed_options(
    model: str, seeds: Path | None, parts: int | None, images: Path | None, instances: bool
) -> None:
    if seeds and parts:
        raise click.UsageError("give --seeds or --parts, not both")
    if (seeds or parts) and model not in ("msbm", "sbm"):
        raise click.UsageError(f"{model} has no use for seeds; use --model msbm")
    if images and not parts:
        raise click.UsageError("--images needs --parts")
    if instances and (seeds or images):
        raise click.UsageError("--instances crops the masks, so --seeds and --images do not fit")


def _parsed(text: str) -> Any:
    """A number, truth value or list if the text spells one, and else the text."""
    try:
        value = json.loads(text.lower())
    except ValueError:
        return text
    return tuple(value) if isinstance(value, list) else value


def _configured(model: str, settings: tuple[str, ...]) -> sp.models.Model:
    import inspect

    kind = sp.models.model_class(model)
    known = [name for name in inspect.signature(kind).parameters if not name.startswith("_")]
    given = {name: _parsed(value) for name, _, value in (s.partition("=") for s in settings)}
    if unknown := given.keys() - known:
        raise ValueError(f"{model} has no setting {min(unknown)!r}; it has {', '.join(known)}")
    try:
        return kind(**given)
    except TypeError as error:
        raise ValueError(f"--set has a value of the wrong kind: {error}") from error


def _require_one_rank(masks: io.MaskSet) -> None:
    from ...io.options import listing

    names = {
        kind: [name for name, mask in zip(masks.names, masks, strict=True) if mask.ndim == ndim]
        for kind, ndim in (("pictures", 2), ("volumes", 3))
    }
    fewer, more = sorted(names, key=lambda kind: len(names[kind]))
    if names[fewer]:
        raise ValueError(
            f"there are {fewer} among the {more}: {listing(names[fewer])}; move them to a folder "
            "of their own"
        )


def _require_one_class(masks: io.MaskSet) -> None:
    from ...io.options import listing

    ids = ["1" if id_ in PLAIN_IDS else masks.spelled(i, id_) for i, id_ in enumerate(masks.ids)]
    examples: dict[str, str] = {}
    for name, kind in zip(masks.names, masks.classes if any(masks.classes) else ids, strict=True):
        if kind:
            examples.setdefault(kind, name)
    if masks[0].dtype == bool and len(examples) > 1:
        classes = listing([f"{kind} as in {name}" for kind, name in sorted(examples.items())])
        raise ValueError(
            f"the masks are of several classes ({classes}); pick one with "
            "--label, take them as one kind with --merge-labels, or as parts with --labels"
        )


def _require_parts(masks: io.MaskSet) -> None:
    """Training's own check of label maps, with a file's name and the command's cures."""
    import numpy as np

    from ...training.labels import label_values

    try:
        label_values(masks)
    except ValueError as error:
        holders: dict[int, list[int]] = {}
        for index, mask in enumerate(masks):
            for id_ in np.unique(mask[mask != 0]).tolist():
                holders.setdefault(id_, []).append(index)
        id_, (first, *others) = min(holders.items(), key=lambda pair: len(pair[1]))
        raise ValueError(
            f"the {len(holders):,} labels are too many or too rare to be parts: "
            f"{masks.spelled(first, id_)} is in {masks.names[first]} and "
            f"{counted(len(others), 'other mask')}; pick with --label, take them as one with "
            "--merge-labels, or split instance maps with --instances"
        ) from error


def _require_on_image(path: Path, part: str, points: np.ndarray, masks: io.MaskSet) -> None:
    from ...prior.seeds import as_seeds

    for name, mask, (y, x) in zip(masks.names, masks, points, strict=True):
        try:
            as_seeds([[y, x]], part, mask.shape[-2:], 1)
        except ValueError as error:
            raise ValueError(
                f"{path}: the seed of {part!r} at x {x:g}, y {y:g} lies off {name}, which is "
                f"{mask.shape[-1]} wide and {mask.shape[-2]} high; move it, or swap x and y"
            ) from error


def _read_seeds(path: Path, masks: io.MaskSet) -> np.ndarray:
    import numpy as np

    seeds = io.read_seeds(path, masks.names)
    missing = np.isnan(seeds[..., 0])
    for label, part in enumerate(io.read_part_names(path), 1):
        _require_on_image(path, part, seeds[:, label - 1], masks)
        click.echo(f"Part {label} is {part}: {counted((~missing[:, label - 1]).sum(), 'seed')}")
    _list("Without seeds", [masks.names[index] for index in np.flatnonzero(missing.all(1))])
    return seeds


def _find_seeds(masks: io.MaskSet, parts: Any, folder: Path | None) -> np.ndarray:
    photos = None
    if folder:
        partners = Partners(folder)
        photos = [io.read_image(partners.of(name)) for name in masks.names]
    return sp.train_seed_finder(masks, images=photos, parts=parts).find(masks, images=photos)


def _resumably(
    masks: io.MaskSet, model: sp.models.Model, checkpoint: Path, choices: dict[str, Any]
) -> sp.Prior:
    if checkpoint.exists():
        note(f"Resuming from {checkpoint}; delete it to start afresh")
    try:
        return sp.train(masks, model=model, checkpoint=checkpoint, **choices)
    except KeyboardInterrupt:
        if checkpoint.exists():
            note(f"\nThe same command goes on from {checkpoint}")
        raise


def _list(title: str, lines: list[str]) -> None:
    if lines:
        click.echo(f"{title}: {len(lines):,}")
    for line in lines[:LISTED]:
        click.echo(f"  {click.format_filename(line)}")
    if len(lines) > LISTED:
        click.echo(f"  and {len(lines) - LISTED:,} more")
