"""Bisecting k-means, until a training set has as many components as it has kinds of shape."""

import numpy as np

from ..base import MIN_PROBABILITY
from ..subspace import principal_components

MIN_SEPARATION = 0.8  # halving a Gaussian gives 2/π = 0.64, and a uniform spread 0.75
MIN_SHAPES = 4  # in a component
MAX_SHAPES = 700  # a larger component is split, whether or not its shapes fall into groups
MAX_COMPONENTS = 12


def _bisect(shapes: np.ndarray) -> tuple[float, np.ndarray]:
    """The best split along a leading principal direction: its separation, and one of its sides.

    The separation is the share of that direction's variance that lies between the two sides.
    """
    from scipy.cluster.vq import kmeans, vq  # scikit-learn's changes the thread limits as it runs

    best = 0.0, np.zeros(len(shapes), bool)
    rows, latent = principal_components(shapes, 2)
    varies = np.abs(rows[1:]).max(1) > MIN_PROBABILITY  # by more than rounding
    for scores in latent.T[varies]:  # each has variance 1
        sides, errors = vq(scores, kmeans(scores, 2, seed=0)[0])
        separation = 1 - float(np.square(errors).mean())
        if separation > best[0] and np.bincount(sides, minlength=2).min() >= MIN_SHAPES:
            best = separation, sides > 0
    return best


def _is_due(separation: float, side: np.ndarray) -> bool:
    """Few shapes may divide cleanly by chance, so they must clear the bar by one shape's share."""
    return len(side) > MAX_SHAPES or separation > MIN_SEPARATION + 1 / len(side)


def components_of(shapes: np.ndarray, wanted: int | None) -> np.ndarray:
    """A component for each row of `shapes`, numbered from the largest."""
    groups = [np.arange(len(shapes))]
    splits = [_bisect(shapes)]
    while len(groups) < (wanted or MAX_COMPONENTS):
        due = [i for i, split in enumerate(splits) if split[0] and (wanted or _is_due(*split))]
        if not due:
            break
        index = max(due, key=lambda i: splits[i][0] * len(groups[i]))
        group, (_, side) = groups.pop(index), splits.pop(index)
        for half in group[side], group[~side]:
            groups.append(half)
            splits.append(_bisect(shapes[half]))
    labels = np.empty(len(shapes), int)
    for label, group in enumerate(sorted(groups, key=len, reverse=True)):
        labels[group] = label
    return labels
