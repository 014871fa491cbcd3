"""Heavy tails: training masks that look unlike the rest are named, and count for little."""

import numpy as np

FEWEST = 8  # masks are needed to tell what is usual
WRONG_SHARE = 0.12  # so many masks may be wrong in the same way without vouching for each other
OUTLYING = 3.5  # robust standard deviations
LEAST_EXCESS = 1.5  # times the usual distance, and
LEAST_DISTANCE = 0.15  # this much, so that a uniform set has no suspects
REFERENCES = 600
WEIGHT = 0.1  # of a suspect: what a Student's t with few degrees of freedom gives that far out


class Oddness:
    """How far shapes are from the nearer part of a training set, and how far is too far.

    `borders` is each shape's `Shape.on_border`.
    """

    def __init__(self, counts: np.ndarray, borders: np.ndarray) -> None:
        self._usual_border = float(np.median(borders))
        references = counts[:: -(-len(counts) // REFERENCES), :2]
        self._references = references.reshape(len(references), 2, -1)
        distances = self._distances(references)
        usual = float(np.median(distances))
        spread = 1.48 * float(np.median(np.abs(distances - usual)))
        limit = max(usual + OUTLYING * spread, LEAST_EXCESS * usual, LEAST_DISTANCE)
        self._limit = limit if len(counts) >= FEWEST else np.inf

    def _distances(self, counts: np.ndarray) -> np.ndarray:
        """One minus the IoU with a near reference, over the cells that both know."""
        background, inside = counts[:, :2].reshape(len(counts), 2, -1).swapaxes(0, 1)
        other_background, other_inside = self._references.transpose(1, 2, 0)
        both = inside @ other_inside
        either = both + inside @ other_background + background @ other_inside
        rank = min(int(WRONG_SHARE * both.shape[1]) + 2, both.shape[1] - 1)
        return np.partition(1 - both / (either + 1e-6), rank, axis=1)[:, rank]

    def suspects(self, counts: np.ndarray, borders: np.ndarray) -> dict[int, float]:
        """The distances of those shapes that are too far, by index."""
        # Alignment zooms in on an inverted mask until the little that it shows fits well.
        inverted = borders > self._usual_border + 0.5
        distances = self._distances(counts) + inverted
        return {int(i): float(distances[i]) for i in np.flatnonzero(distances > self._limit)}
