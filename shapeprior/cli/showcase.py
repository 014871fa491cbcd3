"""The demo: the main job on generated data, with and without the prior."""

from pathlib import Path
from typing import NamedTuple

import click
import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from .. import adapters, datasets, io
from ..geometry.overlap import overlap
from ..models import ShapeOdds
from ..prior import Prior
from ..training.train import train
from .outputs import Outputs

SIZE = (240, 320)
HIDDEN = 0.2  # of each animal, by a post
GRABCUT_ROUNDS = 5  # as in OpenCV's tutorial
SHOWN = 2  # the first scenes, not the best
TITLES = ("Photo and box", "Without the prior (cv2.grabCut)", "With the prior")
WITHOUT, SEEN, INFERRED = "#ff7a45", "#ffd633", "#35c4f0"


class Trial(NamedTuple):
    scene: datasets.Scene
    plain: np.ndarray
    result: adapters.Segmentation

    @property
    def ious(self) -> list[float]:
        """Without and with the prior, against the whole animal."""
        return [overlap(mask, self.scene.mask) for mask in (self.plain, self.result.mask)]


def run(folder: Path, quick: bool, owned: Outputs) -> None:
    """Write the demo's files into `folder`, and say what they show."""
    taught, tried = (12, SHOWN) if quick else (60, 8)
    files = [folder / "masks" / f"animal{number:02}.png" for number in range(1, taught + 1)]
    model, photo, picture = (folder / n for n in ("animal.shapeprior", "photo.png", "demo.png"))
    owned.require_free([*files, model, photo, picture])
    (folder / "masks").mkdir(parents=True, exist_ok=True)
    masks = datasets.animals(taught + tried, size=SIZE)
    for file, mask in zip(files, masks, strict=False):
        with owned.writing(file) as draft:
            io.write_mask(draft, mask)
    click.echo(f"Training on {taught} made-up animals")
    prior = train(masks[:taught], model=ShapeOdds(factors=16, rounds=4) if quick else "shapeodds")
    with owned.writing(model) as draft:
        prior.save(draft)

    click.echo(f"Segmenting {tried} new ones, each {HIDDEN:.0%} hidden by a post")
    trials = [_trial(prior, mask, rng) for rng, mask in enumerate(masks[taught:])]
    plain, helped = np.mean([trial.ious for trial in trials], 0)
    click.echo(f"  without the prior (cv2.grabCut): mean IoU {plain:.2f}")
    click.echo(f"  with the prior:                  mean IoU {helped:.2f}")

    with owned.writing(photo) as draft:
        io.write_image(draft, trials[0].scene.image)
    with owned.writing(picture) as draft:
        _save(_side_by_side(trials[:SHOWN]), draft)
    box = " ".join(map(str, trials[0].scene.box))
    click.echo(
        f"Wrote {picture}. To do the same yourself, in {folder}:\n"
        "  shapeprior train masks -o animal.shapeprior\n"
        f"  shapeprior segment animal.shapeprior photo.png --box {box} -o mask.png"
    )


def _trial(prior: Prior, mask: np.ndarray, rng: int) -> Trial:
    scene = datasets.scene(mask, occlusion=HIDDEN, rng=rng)
    return Trial(scene, _grabcut(scene), adapters.graph_cut(scene.image, prior, box=scene.box))


def _grabcut(scene: datasets.Scene) -> np.ndarray:
    cv2.setRNGSeed(0)
    classes, _, _ = cv2.grabCut(
        scene.image, None, scene.box, None, None, GRABCUT_ROUNDS, cv2.GC_INIT_WITH_RECT
    )
    return np.isin(classes, (cv2.GC_FGD, cv2.GC_PR_FGD))


def _side_by_side(trials: list[Trial]) -> Figure:
    figure = Figure((9.9, 2.47 * len(trials) + 0.35), dpi=100, layout="constrained")
    rows = figure.subplots(len(trials), len(TITLES), squeeze=False)
    for (photo, plain, helped), trial in zip(rows, trials, strict=True):
        (x, y, width, height), result = trial.scene.box, trial.result
        photo.imshow(trial.scene.image)
        photo.add_patch(Rectangle((x, y), width, height, fill=False, color="white", linewidth=1.5))
        _overlay(plain, trial.scene.image, trial.ious[0], {WITHOUT: trial.plain})
        regions = {SEEN: result.visible, INFERRED: result.mask & ~result.visible}
        _overlay(helped, trial.scene.image, trial.ious[1], regions)
    for row, (words, colour) in enumerate([("seen", SEEN), ("hidden", INFERRED)]):
        place = 0.97, 0.96 - 0.08 * row
        _caption(rows[0, -1], place, words, color=colour, ha="right")
    for axes, title in zip(rows[0], TITLES, strict=True):
        axes.set_title(title, fontsize=12)
    for axes in rows.flat:
        axes.set_axis_off()
    return figure


def _overlay(axes: Axes, image: np.ndarray, iou: float, regions: dict[str, np.ndarray]) -> None:
    """The regions in their colours, on the photo in dim grey."""
    grey = image.mean(-1, keepdims=True) / 255
    shown = np.repeat(0.6 * grey, 3, -1)
    for colour, region in regions.items():
        shown[region] = 0.8 * np.array(to_rgb(colour)) + 0.2 * grey[region]
    axes.imshow(shown)
    _caption(axes, (0.03, 0.96), f"IoU {iou:.2f}", color="white")


def _caption(
    axes: Axes, place: tuple[float, float], words: str, color: str, ha: str = "left"
) -> None:
    axes.annotate(
        words, place, xycoords="axes fraction", color=color, ha=ha, va="top", size=12, weight="bold"
    )


def _save(figure: Figure, path: Path) -> None:
    """With a palette, which makes a PNG of photos a third the size."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())[..., :3])
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1).save(path, optimize=True)
