"""The colours of an object and of its background, learned from one image."""

import cv2
import numpy as np

from ..kernels.appearance import histogram, nearest

F = np.float32
COLOURS = 32  # few, since a fine palette would learn the mistakes of a rough mask by heart
PLACES = 12  # along each axis
PALETTE_SAMPLE, PALETTE_ROUNDS = 1024, 4  # of k-means


class ColourModel:
    """Histograms over a palette, for features ``(channels, *shape)``.

    One covers the whole picture. Others cover the surroundings of each of a lattice of places:
    sky above and grass below, a dark mane and white legs.
    """

    def __init__(self, features: np.ndarray) -> None:
        shape, flat = features.shape[1:], np.ascontiguousarray(features.reshape(len(features), -1))
        place = np.zeros((), np.int32)
        for side in shape:
            place = place[..., None] * PLACES + np.arange(side, dtype=np.int32) * PLACES // side
        self._colours = nearest(flat, _palette(flat)).reshape(shape)
        self._bins = place * COLOURS + self._colours

    def log_ratios(self, inside: np.ndarray, outside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of object against background, overall and nearby, given the weights of the pixels."""
        (overall, nearby), (others, others_nearby) = map(self._densities, (inside, outside))
        return (
            np.log(overall / others).take(self._colours),
            np.log(nearby / others_nearby).take(self._bins),
        )

    def _densities(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With Laplace's one count for each colour. A place's are spread as the picture's are."""
        size = PLACES**weights.ndim * COLOURS
        counts = histogram(self._bins.ravel(), weights.ravel().astype(F, copy=False), size)
        overall = counts.reshape(-1, COLOURS).sum(0) + 1
        overall /= overall.sum()
        steps = np.arange(PLACES, dtype=F)
        spread = np.exp(-np.square(steps[:, None] - steps) / 2)
        for axis in range(weights.ndim):
            counts = spread @ counts.reshape(PLACES**axis, PLACES, -1)
        nearby = counts.reshape(-1, COLOURS) + COLOURS * overall
        return overall, nearby / nearby.sum(1, keepdims=True)


def _palette(features: np.ndarray) -> np.ndarray:
    """By k-means. It starts from bands of lightness, and so draws no random number."""
    sample = features.T[np.linspace(0, features.shape[1] - 1, PALETTE_SAMPLE).astype(int)]
    sample = sample[sample[:, 0].argsort(kind="stable")]
    bands = np.arange(PALETTE_SAMPLE, dtype=np.int32)[:, None] * COLOURS // PALETTE_SAMPLE
    until = cv2.TERM_CRITERIA_MAX_ITER, PALETTE_ROUNDS, 0
    return cv2.kmeans(sample, COLOURS, bands, until, 1, cv2.KMEANS_USE_INITIAL_LABELS)[2]
