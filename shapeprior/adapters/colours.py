"""A colour model that varies with place: sky above and grass below, a dark mane and white legs."""

import numpy as np

from ..geometry.resample import blur
from ..kernels.appearance import histogram, k_means, nearest

COLOURS = 28  # few, since a fine palette would learn the mistakes of the last cut by heart
LIKENESS = 0.3  # of the squared distance to the next colours: how far a count spreads to them
UNSEEN = 0.07  # the chance of a colour that was never counted
OBJECT_REACH, BACKGROUND_REACH = 0.85, 1.0  # places over which counts are pooled
OBJECT_LOCALITY, BACKGROUND_LOCALITY = 2.5, 6.3  # a place's counts, against the whole picture's
RIM_BLUR, RIM_SHARE = 1.5, 0.03  # the bands on both sides of an outline, in which colours are met
RIM_LOCALITY = 100  # a colour runs on only if it is found just across the outline
CROSSING_PRIOR = 0.02, 0.1  # for and against, as shares of a colour's fair share of the band
OCCLUDER_BONUS = 0.9  # nats: a crossing colour is always also one that stops somewhere by chance
PALETTE_SAMPLE, PALETTE_ROUNDS = 2000, 4  # of k-means
PLACES = 12  # along each axis of the box and its margin
MARGIN = 0.1  # of the box's size


class ColourModel:
    """Histograms of object and background over a palette, around each of a lattice of places.

    Each leans on the histogram of the whole picture, so that a colour seen elsewhere is not
    impossible here.
    """

    def __init__(self, features: np.ndarray, positions: list[np.ndarray]) -> None:
        self._ndim, flat = len(positions), features.reshape(len(features), -1)
        sample = np.ascontiguousarray(flat[:, :: max(flat.shape[1] // PALETTE_SAMPLE, 1)])
        self._palette = k_means(sample, COLOURS, PALETTE_ROUNDS)
        distances = np.square(self._palette[:, None] - self._palette).sum(2)
        width = LIKENESS * np.sort(distances)[:, 1:3].mean(1, keepdims=True)
        similar = np.exp(-np.minimum(distances / (width + 1e-12), 30))
        self._similar = similar / similar.sum(1, keepdims=True)
        self._bins = self.bins(features, positions)
        self._log_ratios = np.zeros(PLACES**self._ndim * COLOURS, np.float32)

    def bins(
        self, features: np.ndarray, positions: list[np.ndarray], where: np.ndarray | None = None
    ) -> np.ndarray:
        """The place and colour of each block of a picture, or of those `where` is true."""
        place = np.zeros((), np.int32)
        for position in positions:
            along = (position + MARGIN) * (PLACES / (1 + 2 * MARGIN))
            place = place * PLACES + along.clip(0, PLACES - 1).astype(np.int32)
        features = features if where is None else features[:, where]
        place = place if where is None else place[where]
        colour = nearest(np.ascontiguousarray(features.reshape(len(features), -1)), self._palette)
        return place * COLOURS + colour.reshape(place.shape)

    def learn(self, inside: np.ndarray, outside: np.ndarray, locality: float = 1.0) -> np.ndarray:
        """Count the first picture's blocks with these weights, and return their `evidence`."""
        object_ = self._densities(inside, OBJECT_REACH, locality * OBJECT_LOCALITY)
        background = self._densities(outside, BACKGROUND_REACH, locality * BACKGROUND_LOCALITY)
        self._log_ratios = np.log(object_ / background).ravel()
        return self.evidence(self._bins)

    def evidence(self, bins: np.ndarray) -> np.ndarray:
        """Log-likelihood ratios of object against background."""
        return self._log_ratios.take(bins)

    def crossing(self, mask: np.ndarray) -> np.ndarray:
        """For each block, the log-odds that its colour belongs to something in front of `mask`.

        The object's colours stop at its outline, and an occluder's run on across it.
        """
        soft = blur(mask.astype(np.float32), RIM_BLUR)
        inner, outer = mask & (soft < 1 - RIM_SHARE), ~mask & (soft > RIM_SHARE)
        within, beyond = (
            self._densities(band, 1, RIM_LOCALITY).take(self._bins[inner])
            for band in (inner, outer)
        )
        runs_on = np.minimum(beyond / within, 1)
        colours = self._bins % COLOURS
        crosses, stops = (
            histogram(colours[inner], w, COLOURS) @ self._similar for w in (runs_on, 1 - runs_on)
        )
        few = len(runs_on) / COLOURS + 1e-6
        odds = (crosses + CROSSING_PRIOR[0] * few) / (stops + CROSSING_PRIOR[1] * few)
        return (np.log(odds) + OCCLUDER_BONUS).astype(np.float32).take(colours)

    def _densities(self, weights: np.ndarray, reach: float, locality: float) -> np.ndarray:
        counts = histogram(
            self._bins.ravel(),
            weights.ravel().astype(np.float32, copy=False),
            self._log_ratios.size,
        )
        counts = counts.reshape(-1, COLOURS) @ self._similar
        overall = counts.sum(0) / (counts.sum() + 1e-9) + np.float32(UNSEEN / COLOURS)
        steps = np.arange(PLACES, dtype=np.float32)
        spread = np.exp(
            -0.5 * np.minimum(np.square((steps[:, None] - steps) / np.float32(reach)), 40)
        )
        spread /= spread[PLACES // 2].sum()
        for axis in range(self._ndim):
            counts = spread @ counts.reshape(PLACES**axis, PLACES, -1)
        per_place = self._bins.size / PLACES**self._ndim
        densities = counts.reshape(-1, COLOURS) * np.float32(locality / per_place) + overall
        return densities / densities.sum(1, keepdims=True)
