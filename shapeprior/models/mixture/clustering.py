"""Dividing a training set into as many components as it has kinds of shape."""

import numpy as np

from ..subspace import principal_components

SEPARATED = 0.8  # of the variance along a direction lies between two real groups; a Gaussian: 0.64
BY_CHANCE = 1.3  # over their number: how much more cleanly a few shapes may happen to divide
FEWEST = 4  # shapes in a component
PLENTY = 700  # shapes are enough for two components, whether or not they fall into groups
MOST_COMPONENTS = 12


def _best_split(shapes: np.ndarray) -> tuple[float, np.ndarray]:
    """The cleanest cut across a leading principal direction: how clean, and who is on one side."""
    best, count = (0.0, np.zeros(len(shapes), bool)), len(shapes)
    sizes = np.arange(1, count)
    least = max(FEWEST, count // MOST_COMPONENTS)
    for scores in principal_components(shapes, 2)[1].T:
        ordered = np.sort(scores)
        between = np.cumsum(ordered)[:-1] ** 2 / (sizes * (count - sizes))  # scores have variance 1
        between[(sizes < least) | (count - sizes < least)] = 0
        if between.max() > best[0]:
            best = float(between.max()), scores > ordered[between.argmax()]
    return best


def components_of(shapes: np.ndarray, wanted: int | None) -> np.ndarray:
    """A component for each row of `shapes`, numbered from the largest."""
    groups = [np.arange(len(shapes))]
    while len(groups) < (wanted or MOST_COMPONENTS):
        splits = [
            (*_best_split(shapes[g]), i) for i, g in enumerate(groups) if len(g) >= 2 * FEWEST
        ]
        due = [
            (clean * len(side), side, index)
            for clean, side, index in splits
            if side.any()
            and (wanted or len(side) > PLENTY or clean > SEPARATED + BY_CHANCE / len(side))
        ]
        if not due:
            break
        _, side, index = max(due, key=lambda split: split[0])
        groups[index : index + 1] = groups[index][side], groups[index][~side]
    labels = np.empty(len(shapes), int)
    for label, group in enumerate(sorted(groups, key=len, reverse=True)):
        labels[group] = label
    return labels
