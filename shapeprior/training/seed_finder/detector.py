"""A root filter and part filters joined by springs (Felzenszwalb et al., 2010).

The parts' places are latent: training alternates between finding them and refitting. Filters come
from linear discriminant analysis against all other windows (Hariharan et al., 2012), which needs
no pictures without the object.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...geometry.resample import blur
from .views import BINS, SIDE

PART = 7  # cells across a part's filter
SLACK = 2  # cells that the root may move either way
ROOT_STRIDE = 3  # the root is coarser than the parts
PLACES = np.indices((SIDE - PART + 1,) * 2).reshape(2, -1).T + PART // 2
SHIFTS = np.indices((2 * SLACK + 1,) * 2).reshape(2, -1).T - SLACK
ROUNDS = 5
OFTEN_INSIDE = 0.4  # a place that is object this often, as legs are, may hold a part
SHRINKAGE = 1.0  # of the mean variance, added to each feature's
BACKGROUND_WINDOWS = 6000
LOOSEST, STIFFEST = 3.0, 1.5  # a spring's standard deviation in cells: at first, and at least


def _part_windows(features: np.ndarray) -> np.ndarray:
    """One row for each of `PLACES`."""
    return sliding_window_view(features, (PART, PART, features.shape[2])).reshape(len(PLACES), -1)


def _root_windows(features: np.ndarray) -> np.ndarray:
    """One row for each of `SHIFTS`."""
    size = (SIDE - 2 * SLACK, SIDE - 2 * SLACK, features.shape[2])
    windows = sliding_window_view(blur(features, ROOT_STRIDE / 3), size)
    return windows[..., ::ROOT_STRIDE, ::ROOT_STRIDE, :].reshape(len(SHIFTS), -1)


class _Discriminant:
    """Makes filters whose responses are log-likelihood ratios against windows in general."""

    def __init__(
        self,
        shapes: list[np.ndarray],
        windows_of: Callable[[np.ndarray], np.ndarray],
        rng: np.random.Generator,
    ) -> None:
        each = -(-BACKGROUND_WINDOWS // len(shapes))
        windows = np.concatenate(
            [rng.permutation(windows_of(shape))[:each].copy() for shape in shapes]
        )
        self._mean = windows.mean(0)
        covariance = np.cov(windows.T, dtype=np.float32)
        ridge = SHRINKAGE * covariance.diagonal().mean() + 1e-6
        self._precision = np.linalg.inv(
            covariance + ridge * np.eye(len(covariance), dtype=np.float32)
        )

    def filters(self, mean_windows: np.ndarray) -> np.ndarray:
        return (mean_windows - self._mean) @ self._precision


@dataclass(frozen=True)
class Detector:
    root: np.ndarray
    parts: np.ndarray
    """One filter in each row."""
    anchors: np.ndarray
    """``(parts, 2)``: where each spring rests when the root has not moved."""
    spreads: np.ndarray
    """``(parts, 2)``: each spring's standard deviation."""

    def detect(self, features: np.ndarray) -> tuple[int, np.ndarray]:
        """The best of `SHIFTS` for the root and of `PLACES` for each part, as indices."""
        rest = self.anchors[:, None] + SHIFTS[:, None, None]
        stretch = sum(
            np.square((PLACES[:, axis] - rest[..., axis]) / self.spreads[:, axis, None])
            for axis in (0, 1)
        )
        scores = self.parts @ _part_windows(features).T - stretch / 2
        shift = int(np.argmax(_root_windows(features) @ self.root + scores.max(2).sum(1)))
        return shift, scores[shift].argmax(1)


def _first_places(mean: np.ndarray, count: int) -> np.ndarray:
    """Cover the mean shape's strongest gradients greedily, with parts centred on the object."""
    inside, gradients = mean[..., 0], mean[..., -BINS:]  # the image's if there is one
    directed = gradients - gradients.min(2, keepdims=True)  # clutter has no direction
    energy = np.square(directed).sum(2)
    appeal = (blur(energy, PART / 3) * np.minimum(inside / inside.max(), OFTEN_INSIDE))[*PLACES.T]
    chosen = []
    for _ in range(count):
        chosen.append(appeal.argmax())
        appeal *= 1 - np.exp(-np.square(PLACES - PLACES[chosen[-1]]).sum(1) / PART**2)
    return np.array(chosen)


def train_detector(shapes: list[np.ndarray], parts: int, rng: np.random.Generator) -> Detector:
    """From the features of some shapes."""
    for_root, for_parts = (
        _Discriminant(shapes, windows, rng) for windows in (_root_windows, _part_windows)
    )
    shifts = np.full(len(shapes), len(SHIFTS) // 2)
    places = np.tile(_first_places(np.mean(shapes, 0), parts), (len(shapes), 1))
    for done in range(ROUNDS):
        root = np.mean([_root_windows(s)[at] for s, at in zip(shapes, shifts, strict=True)], 0)
        looks = np.mean([_part_windows(s)[at] for s, at in zip(shapes, places, strict=True)], 0)
        offsets = PLACES[places] - SHIFTS[shifts, None]
        spreads = offsets.std(0).clip(STIFFEST if done else LOOSEST)
        detector = Detector(
            for_root.filters(root), for_parts.filters(looks), offsets.mean(0), spreads
        )
        shifts, places = map(np.array, zip(*map(detector.detect, shapes), strict=True))
    return detector
