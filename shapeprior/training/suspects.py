"""Heavy tails: training masks that look unlike the rest are named, and count for little."""

import numpy as np

FEWEST = 8  # masks are needed to tell what is usual
WRONG_SHARE = 0.12  # so many masks may be wrong in the same way without vouching for each other
OUTLYING = 3.5  # robust standard deviations
LEAST_EXCESS = 1.5  # times the usual distance, and
LEAST_DISTANCE = 0.15  # this much, so that a uniform set has no suspects
MAD_TO_DEVIATION = 1.48  # for a Gaussian
INVERTED = 0.5  # more of its border than usual is object in an inverted mask
REFERENCES = 600  # shapes are enough to compare with
WEIGHT = 0.1  # of a suspect: what a Student's t with few degrees of freedom gives that far out
FEWEST_FOR_BUILDS = 40  # masks are needed for a covariance of their builds
CORE, CORE_ROUNDS = 0.8, 4  # that covariance is of the nearest share, found in so many rounds
ODD_BUILD = 3.0  # times the usual distance
LEAST_SPREAD = 0.02  # of a logarithm: smaller differences are the pixels' doing
WHOLE = 0.97  # of the usual shape must be known, or a mask's build means nothing


def _vouched(distances: np.ndarray) -> np.ndarray:
    """For each row, the distance to a near reference, but not to one that may be wrong alike."""
    rank = min(int(WRONG_SHARE * distances.shape[1]) + 2, distances.shape[1] - 1)
    return np.partition(distances, rank, axis=1)[:, rank]


def _build(inside: np.ndarray) -> np.ndarray:
    """Logarithms of an aligned shape's elongation, size, solidity and raggedness."""
    weights = inside.ravel() + 1e-6
    places = np.indices(inside.shape).reshape(inside.ndim, -1)
    axes = np.linalg.eigvalsh(np.cov(places, aweights=weights, bias=True)) + 1 / 12
    area, outline = weights.sum(), np.linalg.norm(np.gradient(inside), axis=0).sum() + 1
    return np.log([axes[-1] / axes[0], axes.sum(), area / axes.prod() ** 0.5, outline**2 / area])


class _Builds:
    """Among varied shapes a blob overlaps as well as any, but its proportions give it away."""

    def __init__(self, references: np.ndarray, distances: np.ndarray) -> None:
        self._mean = references[:, 1].mean(0)
        points = self._points(references, distances)
        offsets = points - np.median(points, 0)
        far = np.square(offsets / (np.median(np.abs(offsets), 0) + LEAST_SPREAD)).sum(1)
        for _ in range(CORE_ROUNDS):
            core = points[far <= np.quantile(far, CORE)]
            covariance = np.cov(core.T) + LEAST_SPREAD**2 * np.eye(core.shape[1])
            self._whiten = np.linalg.cholesky(np.linalg.inv(covariance))
            far = np.square((points - core.mean(0)) @ self._whiten).sum(1)
        self._references = points @ self._whiten
        self._limit = ODD_BUILD * max(np.median(self._apart(points)), 1)

    def _points(self, counts: np.ndarray, distances: np.ndarray) -> np.ndarray:
        return np.c_[[_build(one[1]) for one in counts], distances]

    def _apart(self, points: np.ndarray) -> np.ndarray:
        return _vouched(np.linalg.norm((points @ self._whiten)[:, None] - self._references, axis=2))

    def odd(self, counts: np.ndarray, distances: np.ndarray) -> np.ndarray:
        known = np.tensordot(counts[:, 0] + counts[:, 1], self._mean, self._mean.ndim)
        apart = self._apart(self._points(counts, distances))
        return (apart > self._limit) & (known > WHOLE * self._mean.sum())


class Oddness:
    """How far shapes are from the nearer part of a training set, and how far is too far.

    `borders` is each shape's `Shape.on_border`.
    """

    def __init__(self, counts: np.ndarray, borders: np.ndarray, aligned: bool) -> None:
        self._usual_border = float(np.median(borders))
        references = counts[:: -(-len(counts) // REFERENCES), :2]
        self._references = references.reshape(len(references), 2, -1)
        distances = self._distances(references)
        usual = float(np.median(distances))
        spread = MAD_TO_DEVIATION * float(np.median(np.abs(distances - usual)))
        limit = max(usual + OUTLYING * spread, LEAST_EXCESS * usual, LEAST_DISTANCE)
        self._limit = limit if len(counts) >= FEWEST else np.inf
        # Without alignment, size and place vary too freely for a build to give anything away.
        comparable = aligned and len(counts) >= FEWEST_FOR_BUILDS
        self._builds = _Builds(references, distances) if comparable else None

    def _distances(self, counts: np.ndarray) -> np.ndarray:
        """One minus the IoU with a near reference, over the cells that both know."""
        background, inside = counts[:, :2].reshape(len(counts), 2, -1).swapaxes(0, 1)
        other_background, other_inside = self._references.transpose(1, 2, 0)
        both = inside @ other_inside
        either = both + inside @ other_background + background @ other_inside
        return _vouched(1 - both / (either + 1e-6))

    def suspects(self, counts: np.ndarray, borders: np.ndarray) -> dict[int, float]:
        """The distances of those shapes that are too far, by index."""
        # Alignment zooms in on an inverted mask until the little that it shows fits well.
        inverted = borders > self._usual_border + INVERTED
        distances = self._distances(counts) + inverted
        odd = distances > self._limit
        if self._builds:
            odd |= self._builds.odd(counts, distances)
        return {int(i): float(distances[i]) for i in np.flatnonzero(odd)}
