"""Heavy tails: training masks that look unlike the rest are named, and count for little."""

import numpy as np
from scipy.special import ndtri

from ..models.base import sample_step
from ..models.libraries import scikit_learn

MIN_SHAPES = 8  # for each measure, to tell what is usual
CONTAMINATION = 0.12  # so many masks may be wrong in the same way without vouching for each other
MAX_Z_SCORE = 3.5  # robust standard deviations
MIN_RATIO = 1.5  # times the usual distance, and
MIN_DISTANCE = 0.15  # this much, so that a uniform set has no suspects
INVERTED = 0.5  # more of its border than usual is object in an inverted mask
SUSPECT_WEIGHT = 0.1  # what a Student's t with few degrees of freedom gives that far out
MAX_DESCRIPTOR_RATIO = 3.0  # times the usual distance between descriptors
DESCRIPTOR_NOISE = 0.02  # of a logarithm: smaller differences are the pixels' doing
MIN_KNOWN = 0.97  # of the usual shape, or a mask's descriptors mean nothing


def _neighbour_distance(distances: np.ndarray) -> np.ndarray:
    """For each row, the distance to a near reference, but not to one that may be wrong alike."""
    rank = min(int(CONTAMINATION * distances.shape[1]) + 2, distances.shape[1] - 1)
    return np.partition(distances, rank, axis=1)[:, rank]


def _descriptors(inside: np.ndarray) -> np.ndarray:
    """Logarithms of an aligned shape's elongation, size, solidity and raggedness."""
    weights = inside.ravel() + 1e-6
    places = np.indices(inside.shape).reshape(inside.ndim, -1)
    axes = np.linalg.eigvalsh(np.cov(places, aweights=weights, bias=True)) + 1 / 12
    area, outline = weights.sum(), np.linalg.norm(np.gradient(inside), axis=0).sum() + 1
    return np.log([axes[-1] / axes[0], axes.sum(), area / axes.prod() ** 0.5, outline**2 / area])


class _DescriptorModel:
    """Among varied shapes a blob overlaps as well as any, but its proportions give it away."""

    def __init__(self, references: np.ndarray, distances: np.ndarray) -> None:
        self._mean = references[:, 1].mean(0)
        points = self._points(references, distances)
        noise = np.random.default_rng(0).normal(0, DESCRIPTOR_NOISE, points.shape)  # full rank
        robust = scikit_learn("covariance").MinCovDet(
            support_fraction=1 - CONTAMINATION, random_state=0
        )
        self._whiten = np.linalg.cholesky(robust.fit(points + noise).precision_)
        self._references = points @ self._whiten
        self._limit = MAX_DESCRIPTOR_RATIO * max(np.median(self._distances(points)), 1)

    def _points(self, counts: np.ndarray, distances: np.ndarray) -> np.ndarray:
        return np.c_[[_descriptors(one[1]) for one in counts], distances]

    def _distances(self, points: np.ndarray) -> np.ndarray:
        offsets = (points @ self._whiten)[:, None] - self._references
        return _neighbour_distance(np.linalg.norm(offsets, axis=2))

    def outlying(self, counts: np.ndarray, distances: np.ndarray) -> np.ndarray:
        known = np.tensordot(counts[:, 0] + counts[:, 1], self._mean, self._mean.ndim)
        mahalanobis = self._distances(self._points(counts, distances))
        return (mahalanobis > self._limit) & (known > MIN_KNOWN * self._mean.sum())


class OutlierDetector:
    """How far shapes are from the nearer part of a training set, and how far is too far.

    `borders` is each shape's `Shape.on_border`.
    """

    def __init__(self, counts: np.ndarray, borders: np.ndarray, aligned: bool) -> None:
        self._usual_border = float(np.median(borders))
        references = counts[:: sample_step(len(counts)), :2]
        self._references = references.reshape(len(references), 2, -1)
        distances = self._distances(references)
        usual = float(np.median(distances))
        spread = float(np.median(np.abs(distances - usual)) / ndtri(0.75))  # as for a Gaussian
        limit = max(usual + MAX_Z_SCORE * spread, MIN_RATIO * usual, MIN_DISTANCE)
        self._limit = limit if len(counts) >= MIN_SHAPES else np.inf
        # Without alignment, size and place vary too freely for descriptors to give anything away.
        # They and the distance are the measures of which a covariance is needed.
        comparable = aligned and len(counts) >= MIN_SHAPES * (len(_descriptors(counts[0, 1])) + 1)
        self._descriptor_model = _DescriptorModel(references, distances) if comparable else None

    def _distances(self, counts: np.ndarray) -> np.ndarray:
        """One minus the IoU with a near reference, over the cells that both know."""
        background, inside = counts[:, :2].reshape(len(counts), 2, -1).swapaxes(0, 1)
        other_background, other_inside = self._references.transpose(1, 2, 0)
        both = inside @ other_inside
        either = both + inside @ other_background + background @ other_inside
        return _neighbour_distance(1 - both / (either + 1e-6))

    def suspects(self, counts: np.ndarray, borders: np.ndarray) -> dict[int, float]:
        """The distances of those shapes that are too far, by index."""
        # Alignment zooms in on an inverted mask until the little that it shows fits well.
        inverted = borders > self._usual_border + INVERTED
        distances = self._distances(counts) + inverted
        outlying = distances > self._limit
        if self._descriptor_model:
            outlying |= self._descriptor_model.outlying(counts, distances)
        return {int(i): float(distances[i]) for i in np.flatnonzero(outlying)}
