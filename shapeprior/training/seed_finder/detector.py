"""A root filter and part filters joined by springs (Felzenszwalb et al., 2010).

The parts' places are latent: training alternates between finding them and refitting. Filters come
from linear discriminant analysis against all other windows (Hariharan et al., 2012), which needs
no pictures without the object.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...geometry.resample import blur
from .views import SIDE

RADIUS = 3  # cells from a part's centre to the edge of its filter; a spring's first deviation too
SLACK = 2  # cells that the root may move either way
ROOT_STRIDE = 3  # the root is coarser than the parts
ROUNDS = 5
BACKGROUND_WINDOWS = 6000


def _square(first: int, last: int) -> np.ndarray:
    """The rows and columns of a square of cells, in raster order."""
    return np.array(list(product(range(first, last + 1), repeat=2)))


PART = 2 * RADIUS + 1
PLACES, SHIFTS = _square(RADIUS, SIDE - 1 - RADIUS), _square(-SLACK, SLACK)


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
        ridge = covariance.diagonal().mean() + 1e-6  # neighbouring windows are nearly the same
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


def _first_places(inside: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Spread the parts over the places that are ever object, by k-means."""
    from scipy.cluster.vq import kmeans2, vq

    weights = np.sqrt(inside[*PLACES.T].clip(0), dtype=float)  # so that legs, which move, count
    points = rng.choice(PLACES.astype(float), len(PLACES), p=weights / weights.sum())
    points += rng.uniform(-0.5, 0.5, points.shape)  # within their cells: no two coincide
    return vq(kmeans2(points, count, minit="++", seed=rng)[0], PLACES.astype(float))[0]


def train_detector(shapes: list[np.ndarray], parts: int, rng: np.random.Generator) -> Detector:
    """From the features of some shapes."""
    for_root, for_parts = (
        _Discriminant(shapes, windows, rng) for windows in (_root_windows, _part_windows)
    )
    shifts = np.full(len(shapes), len(SHIFTS) // 2)
    places = np.tile(_first_places(np.mean(shapes, 0)[..., 0], parts, rng), (len(shapes), 1))
    for done in range(ROUNDS):
        root = np.mean([_root_windows(s)[at] for s, at in zip(shapes, shifts, strict=True)], 0)
        templates = np.mean([_part_windows(s)[at] for s, at in zip(shapes, places, strict=True)], 0)
        offsets = PLACES[places] - SHIFTS[shifts, None]
        spreads = offsets.std(0).clip(RADIUS / 2 if done else RADIUS)
        detector = Detector(
            for_root.filters(root), for_parts.filters(templates), offsets.mean(0), spreads
        )
        shifts, places = map(np.array, zip(*map(detector.detect, shapes), strict=True))
    return detector
