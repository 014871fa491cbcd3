"""The accuracy figures of docs/figures.md, on data that you supply. See --help."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, product
from pathlib import Path

import click
import numpy as np

import shapeprior as sp
from shapeprior import adapters, evaluation, io
from shapeprior.geometry.overlap import overlap

EXISTING = click.Path(exists=True, path_type=Path)
image_folders = click.option(
    "--images",
    "kinds",
    multiple=True,
    default=["images"],
    metavar="IMAGES",
    help="A folder in DATA/test; images by default. May be repeated.",
)
NOISE, SPECKLE = 30, 20  # per cent
FEW = 10  # training masks
PARTS = 4  # of a horse, in the part-based paper
DRAWN_SLICES = np.s_[:, ::8]


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Train with default settings, score on a test split, and print a table of docs/figures.md.

    Files of one case have the same name, but for the extension.
    """


def table(function: Callable[..., None]) -> click.Command:
    """A command that takes the data's path and --limit."""
    text = "Only the first N cases of each split, to try it."
    limit = click.option("--limit", type=click.IntRange(2), metavar="N", help=text)
    return main.command()(click.argument("data", type=EXISTING)(limit(function)))


def show(name: str, *figures: float) -> None:
    click.echo(f"{name:52}" + "".join(f"{figure:9.3f}" for figure in figures))


def show_iou(name: str, found: Iterable[np.ndarray], truths: Iterable[np.ndarray]) -> None:
    show(f"{name}: IoU", np.mean([overlap(*pair) for pair in zip(found, truths, strict=True)]))


def masks_in(folder: Path, limit: int | None) -> io.MaskSet:
    masks = sp.read_masks(folder, labels=False)
    if masks.skipped:
        raise click.ClickException("{} {}".format(*masks.skipped[0]))
    return masks[:limit]


def images_of(truths: io.MaskSet, folder: Path) -> Iterator[np.ndarray]:
    files = {path.stem: path for path in io.list_files(folder)}
    return (io.read_image(files[Path(name).stem]) for name in truths.names)


def splits(file: Path, limit: int | None) -> dict[str, np.ndarray]:
    with np.load(file) as arrays:
        return {name: array[:limit] for name, array in arrays.items()}


@table
@image_folders
def photos(data: Path, limit: int | None, kinds: tuple[str, ...]) -> None:
    """graph_cut from a box.

    DATA holds train/masks, test/masks, test/IMAGES and test/boxes.json, which is like
    {"a": [x, y, width, height]}.
    """
    train, truths = (masks_in(data / split / "masks", limit) for split in ("train", "test"))
    prior = sp.train(train)
    named = {Path(name).stem: box for name, box in io.read_boxes(data / "test/boxes.json").items()}
    boxes = [named[Path(name).stem] for name in truths.names]
    for kind in kinds:
        cases = zip(images_of(truths, data / "test" / kind), boxes, strict=True)
        found = (adapters.graph_cut(image, prior, box).mask for image, box in cases)
        show_iou(f"graph_cut, {kind}", found, truths)


@table
def grid(data: Path, limit: int | None) -> None:
    """ShapeOdds on masks of one size.

    DATA is an .npz with the stacks `train` and `test`. Its `both_30`, `fg_30` and `bg_30` are
    `test` with 30% noise; if it has none, they are made.
    """
    sets = splits(data, limit)
    prior, test = sp.train(sets["train"], align="none"), sets["test"]
    show("reconstruction: cross-entropy, IoU", *evaluation.reconstruction(prior, test))
    show("completion: cross-entropy, IoU", *evaluation.completion(prior, test))
    noisy = [
        evaluation.recovery(prior, test, sets[key])
        if (key := f"{short}_{NOISE}") in sets
        else evaluation.robustness(prior, test, [NOISE / 100], where)[NOISE / 100]
        for short, where in {"both": "both", "fg": "foreground", "bg": "background"}.items()
    ]
    show(f"robust_fit at {NOISE}% noise: IoU", np.mean([score.iou for score in noisy]))
    speckled = test ^ (np.random.default_rng(0).random(test.shape) < SPECKLE / 100)
    show(f"robust_fit at {SPECKLE}% speckle: IoU", evaluation.recovery(prior, test, speckled).iou)
    show("robust_fit on clean masks: IoU", evaluation.recovery(prior, test, test).iou)


@table
def boltzmann(data: Path, limit: int | None) -> None:
    """The SBM's completion, and the MSBM's shapes from found seeds.

    DATA is an .npz with the stacks of masks `train` and `test`.
    """
    sets = splits(data, limit)
    train, test = sets["train"], sets["test"]
    sbm = sp.train(train, model="sbm", align="none")
    show("SBM completion: cross-entropy, IoU", *evaluation.completion(sbm, test))
    finder = sp.train_seed_finder(train, parts=PARTS)
    msbm = sp.train(train, model="msbm", align="none", seeds=finder.find(train))
    clicks = finder.find(test)
    shapes = ([prior.from_seeds(seeds).mask for seeds in clicks] for prior in (msbm, sbm))
    ours, plain, mean = (np.mean(test != guess) for guess in (*shapes, train.mean(0) > 0.5))
    show("MSBM's Hamming error over the mean's, the SBM's", ours / mean, ours / plain)


@table
@click.option(
    "--model", "models", multiple=True, default=["shapeodds", "msbm"], help="May be repeated."
)
def parts(data: Path, limit: int | None, models: tuple[str, ...]) -> None:
    """Completion of label maps, with each ninth hidden in turn.

    DATA is an .npz with the stacks of label maps `train` and `test`, in which 0 is background.
    """
    sets = splits(data, limit)
    rows, columns = (np.arange(n) * 3 // n for n in sets["test"].shape[1:])
    ninths = [np.outer(rows == row, columns == column) for row, column in np.ndindex(3, 3)]
    for model in models:
        prior = sp.train(sets["train"], model=model, align="none")
        right = sum(
            np.sum((prior.complete(truth * ~hidden, hidden).labels == truth)[hidden])
            for truth, hidden in product(sets["test"], ninths)
        )
        show(f"{model} completion: accuracy", right / sets["test"].size)


@table
def density(data: Path, limit: int | None) -> None:
    """The mixture's log-probability of unseen masks.

    DATA is an .npz with the stacks of masks `train` and `test`. Any `valid` is trained on too.
    """
    sets = splits(data, limit)
    train = np.concatenate([sets[name] for name in ("train", "valid") if name in sets])
    prior = sp.train(train, model="mixture", align="none")
    show(f"log-probability in nats ({prior.log_prob_kind})", prior.log_prob(sets["test"]).mean())


@table
@image_folders
def maps(data: Path, limit: int | None, kinds: tuple[str, ...]) -> None:
    """refine on a segmenter's probabilities, and level_set from the mean mask.

    DATA holds train/masks, test/masks, test/IMAGES, and test/IMAGES_probability with the
    probabilities times 255. All are of one size.
    """
    train, truths = (masks_in(data / split / "masks", limit) for split in ("train", "test"))
    prior, few, start = sp.train(train), sp.train(train[:FEW]), np.mean(train, 0) > 0.5
    for kind in kinds:
        for name, used in {"refine": prior, f"refine from {FEW} masks": few}.items():
            greys = images_of(truths, data / "test" / f"{kind}_probability")
            found = (adapters.refine(grey / np.float32(255), used).mask for grey in greys)
            show_iou(f"{name}, {kind}", found, truths)
        images = images_of(truths, data / "test" / kind)
        found = (adapters.level_set(image, prior, start).mask for image in images)
        show_iou(f"level_set, {kind}", found, truths)


@table
def volumes(data: Path, limit: int | None) -> None:
    """complete, from every eighth slice along the second axis.

    DATA holds train/labels and test/labels, with NIfTI or NRRD files. Labels are merged.
    """
    train, truths = (masks_in(data / split / "labels", limit) for split in ("train", "test"))
    prior, found = sp.train(train), []
    for truth, spacing in zip(truths, truths.spacing, strict=True):
        missing = np.ones_like(truth)
        missing[DRAWN_SLICES] = False
        found.append(prior.complete(truth & ~missing, missing, spacing=spacing).mask)
    show_iou("complete", found, truths)


def clip(path: Path, limit: int | None, behind: str | None) -> tuple[Iterator, io.MaskSet]:
    if path.is_dir():
        return islice(io.Video(path / "frames"), limit), masks_in(path / "masks", limit)
    with np.load(path) as arrays:
        frames = arrays["frames"][:limit]
        if behind:
            frames[:, arrays[behind]] = arrays["paint"][arrays[behind]]
    return iter(frames), sp.read_masks(path, key="masks", keep_empty=True)[:limit]


@table
@click.option("--train", type=EXISTING, help="Masks for the prior; by default, a clip's first.")
@click.option("--behind", metavar="KEY", help="An .npz's bool map of where `paint` hides frames.")
def video(data: Path, limit: int | None, train: Path | None, behind: str | None) -> None:
    """Tracker, from the first frame's true mask.

    DATA holds the clips: each a folder with frames/ and masks/, or a test*.npz with the stacks
    `frames` (RGB) and `masks`. --limit counts frames.
    """
    prior, scores = train and sp.train(masks_in(train, limit)), []
    folders = [frames.parent for frames in data.glob("*/frames")]
    if not (paths := sorted([*folders, *data.glob("test*.npz")])):
        raise click.UsageError(f"{data} holds no clips")
    for path in paths:
        frames, truths = clip(path, limit, behind)
        tracker = adapters.Tracker(prior or sp.train(truths[:1]))
        tracker.start(next(frames), truths[0])
        steps = zip(map(tracker.update, frames), truths[1:], strict=True)
        scores.append(np.mean([overlap(step.mask, truth) for step, truth in steps]))
        show(f"{path.name}: IoU", scores[-1])
    show("mean over the clips", np.mean(scores))


if __name__ == "__main__":
    main()
