"""The input, the usual clean-up and the repair, each against the truth."""

import numpy as np
from scipy import ndimage as ndi

from ..geometry import windows

Scores = list[float | None]  # Dice and HD95


def compared(
    observed: np.ndarray,
    repaired: np.ndarray,
    truth: np.ndarray,
    labels: list[int],
    pixel: np.ndarray,
) -> dict[str, Scores]:
    """Means over the parts. HD95 is None if a part is in only one of the mask and the truth."""
    if len(labels) > 1 and (truth.dtype == bool or not np.isin(truth, [0, *labels]).all()):
        raise ValueError(f"the truth must be a label map with the prior's labels, {labels}")
    rows: dict[str, list[tuple[float, float]]] = {"input": [], "cleaned": [], "repair": []}
    for label in labels:
        maps = observed == label, repaired == label, truth == label if labels[1:] else truth != 0
        if (window := windows.bounds(maps[0] | maps[1] | maps[2])) is None:
            continue
        given, ours, true = (one[window] for one in maps)
        masks = given, largest_components(given, _pieces(true)[1]), ours
        for row, mask in zip(rows.values(), masks, strict=True):
            row.append((dice(mask, true), hd95(mask, true, pixel)))
    means = {name: np.mean(row or [(1, 0)], 0).round(4).tolist() for name, row in rows.items()}
    return {name: [v if np.isfinite(v) else None for v in pair] for name, pair in means.items()}


def _pieces(mask: np.ndarray) -> tuple[np.ndarray, int]:
    return ndi.label(mask, np.ones((3,) * mask.ndim))


def largest_components(mask: np.ndarray, count: int) -> np.ndarray:
    """The `count` largest pieces. Two lungs under one label need two."""
    pieces = _pieces(mask)[0]
    return mask & np.isin(pieces, np.argsort(-np.bincount(pieces[mask]))[:count])


def dice(first: np.ndarray, second: np.ndarray) -> float:
    """1 if both are empty."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(first & second) / total) if total else 1.0


def hd95(first: np.ndarray, second: np.ndarray, pixel: np.ndarray) -> float:
    """The larger of the two 95th percentiles of the distances between surfaces, as in MONAI."""
    from scipy.spatial import KDTree

    if not (first.any() and second.any()):
        return np.inf if first.any() or second.any() else 0.0
    one, other = (np.argwhere(mask > ndi.binary_erosion(mask)) * pixel for mask in (first, second))
    ways = (one, other), (other, one)
    return float(max(np.percentile(KDTree(to).query(start)[0], 95) for start, to in ways))
