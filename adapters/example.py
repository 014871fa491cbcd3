"""The scene and the score that the files in this folder share."""

from collections.abc import Callable

import numpy as np

import shapeprior as sp
from shapeprior.datasets import Scene
from shapeprior.geometry.overlap import overlap

SIZE = (120, 160)


def colour_contrast(scene: Scene) -> np.ndarray:
    """A grey image for the hosts that take no colour: 1 is as brown as a coat, 0 not at all."""
    red, green, _ = np.moveaxis(scene.image / 255, -1, 0)
    return ((red - green) / (red + green + 1e-6) / 0.16).clip(0, 1)


def rough_start(scene: Scene) -> np.ndarray:
    """What a threshold finds in the box."""
    x, y, width, height = scene.box
    start = np.zeros(scene.mask.shape, bool)
    start[y : y + height, x : x + width] = True
    return start & (colour_contrast(scene) > 0.5)


def compare(segment: Callable, prior: sp.ShapePrior | None = None, count: int = 3) -> list[float]:
    """Print and return a host's mean IoU on animals behind a post: alone, and with the prior."""
    prior = prior or sp.train(sp.datasets.animals(30, size=SIZE))
    unseen = sp.datasets.animals(count, size=SIZE, rng=1)
    scenes = [sp.datasets.scene(mask, occlusion=0.2, rng=n) for n, mask in enumerate(unseen)]
    scores = []
    for name, option in {"alone": None, "with the prior": prior}.items():
        pairs = [(segment(scene, option), scene.mask) for scene in scenes]
        scores.append(float(np.mean([overlap(a, b) for a, b in pairs])))
        print(f"IoU {name}: {scores[-1]:.2f}")
    return scores
