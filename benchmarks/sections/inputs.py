"""What the sections work on."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np

import shapeprior as sp

MODELS = ("shapeodds", "mixture", "sbm", "msbm", "pca", "kde")
SIZES = TINY, SMALL, USUAL, LARGE, HUGE = (
    (32, 32),
    (100, 100),
    (300, 400),
    (950, 1265),
    (3000, 4000),
)
TRAINING = 100
BOLTZMANN_GRID = 32  # as in their papers; the default grid takes them minutes in all


def resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if image.dtype == bool:
        return resized(image * np.uint8(255), size) > 127
    return cv2.resize(image, size[::-1])


def cropped(mask: np.ndarray) -> np.ndarray:
    return mask[np.ix_(mask.any(1), mask.any(0))]


def gap_in(mask: np.ndarray) -> np.ndarray:
    """The columns that hold a fifth of the object."""
    area = np.count_nonzero(mask.reshape(-1, mask.shape[-1]), 0).cumsum()
    return np.broadcast_to(abs(area / area[-1] - 0.45) < 0.1, mask.shape).copy()


def blurred(mask: np.ndarray) -> np.ndarray:
    """Like a segmenter's probabilities."""
    return cv2.blur(mask.astype(np.float32), (5, 5)).clip(0.02, 0.98)


class Inputs:
    """Masks, one that is never trained on, and priors that are trained when first asked for."""

    def __init__(self, folder: Path | None, cache: Path | None) -> None:
        masks = sp.read_masks(folder, labels=False) if folder else sp.datasets.animals(1001)
        self.unseen, *self._masks = masks
        self._cache = cache and cache.resolve() / (folder.name if folder else "animals")
        self.priors: dict[str, sp.Prior] = {}

    def masks(self, count: int) -> list[np.ndarray]:
        """They repeat if there are too few."""
        return [self._masks[index % len(self._masks)] for index in range(count)]

    def train(self, model: str, count: int = TRAINING, **options: Any) -> sp.Prior:
        masks = self.masks(count)
        seeds = sp.train_seed_finder(masks).find(masks) if model == "msbm" else None
        if model in ("sbm", "msbm"):
            options.setdefault("grid", BOLTZMANN_GRID)
        return sp.train(masks, model=model, seeds=seeds, progress=False, **options)

    def kept(self, name: str, train: Callable[[], sp.Prior]) -> sp.Prior:
        file = self._cache and self._cache / f"{name}.shapeprior"
        if name not in self.priors:
            self.priors[name] = sp.load(file) if file and file.exists() else train()
        if file and not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            self.priors[name].save(file)
        return self.priors[name]

    def prior(self, model: str = "shapeodds") -> sp.Prior:
        return self.kept(model, lambda: self.train(model))

    def train_on_organs(self, model: str) -> sp.Prior:
        return sp.train([o > 0 for o in sp.datasets.organs(20)], model=model, progress=False)

    def organ_prior(self, model: str = "shapeodds") -> sp.Prior:
        return self.kept(f"{model} 3-D", lambda: self.train_on_organs(model))

    @cached_property
    def scene(self) -> sp.datasets.Scene:
        return sp.datasets.scene(resized(self.unseen, LARGE), occlusion=0.2)

    def photo(self, size: tuple[int, int]) -> tuple[np.ndarray, tuple[int, ...]]:
        """An image and its box."""
        factors = np.tile(np.divide(size, LARGE)[::-1], 2)
        return resized(self.scene.image, size), tuple(
            (self.scene.box * factors).astype(int).tolist()
        )
