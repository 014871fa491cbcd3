"""Learning how far a segmenter can be trusted, from its outputs and their truths."""

from collections.abc import Iterable
from itertools import zip_longest

import numpy as np
from numpy.typing import ArrayLike

from ..geometry import windows
from ..geometry.distance import signed_distance
from ..inputs import as_classes, require_shape

SHIFTS = np.linspace(-3, 3, 25)  # of the log-odds, that are tried
OUTLINE = 0.05  # of the object's size: errors nearer to its outline are jitter, and no faults
ROUNDING = 1e-3  # by which a truth in floats may miss 0 and 1


def learn_trust(
    probabilities: Iterable[ArrayLike],
    truths: Iterable[ArrayLike],
    ndim: int,
    labels: tuple[int, ...],
) -> tuple[float, float, float]:
    """The shift of a segmenter's log-odds that suits it best, and the faults that remain.

    Those are its gaps and its clutter, each as a share of the true objects' size.
    """
    counts = np.zeros((4, len(SHIFTS) + 1))
    for index, (output, truth) in enumerate(zip_longest(probabilities, truths)):
        if output is None or truth is None:
            raise ValueError("probabilities and truths must be equally many: one of each to a case")
        seen = as_classes(output, f"probabilities[{index}]", ndim, labels)[0]
        inside = _as_truth(truth, f"truths[{index}]", ndim, labels)
        require_shape(inside, f"truths[{index}]", seen.shape)
        counts += _counts(seen, inside)
    accepted = counts.cumsum(1)[:, :-1]
    deep, rim, halo, far = accepted
    area = counts[:2].sum()
    if not area:
        raise ValueError("truths must hold at least one mask with an object in it")
    overlap = (deep + rim) / (area + halo + far)
    best = np.argmax(overlap - 1e-3 * np.abs(SHIFTS))  # of equals, the least shift
    return (
        float(SHIFTS[best]),
        float((counts[0].sum() - deep[best]) / area),
        float(far[best] / area),
    )


def _as_truth(truth: ArrayLike, name: str, ndim: int, labels: tuple[int, ...]) -> np.ndarray:
    inside = as_classes(truth, name, ndim, labels)[0]
    if ((inside > ROUNDING) & (inside < 1 - ROUNDING)).any():
        raise ValueError(
            f"{name} holds probabilities, but a truth must be a mask; the order is "
            "calibrate(probabilities, truths), and a soft truth needs `truth > 0.5`"
        )
    return inside > 0.5


def _counts(seen: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Pixels by the shift they need to pass 0.5: deep inside, just inside, just out, beyond."""
    thresholds = np.concatenate([[0], 1 / (1 + np.exp(SHIFTS[::-1])), [1]])

    def histogram(values: np.ndarray) -> np.ndarray:
        return np.histogram(values.astype(np.float32, copy=False), thresholds)[0][::-1]

    counts = np.zeros((4, len(SHIFTS) + 1))
    if extent := windows.bounds(inside):
        width = OUTLINE * inside.sum() ** (1 / inside.ndim) + 1
        window = windows.clipped(windows.grown(extent, width + 1), inside.shape)
        zones = np.digitize(signed_distance(inside[window]), [-width, 0, width])
        counts[:3] = [histogram(seen[window][zones == zone]) for zone in range(3)]
    counts[3] = histogram(seen) - counts.sum(0)
    return counts
