"""Adapting the corrector to a segmenter, from its outputs and their truths."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import zip_longest

import numpy as np
from numpy.typing import ArrayLike

from ..dice import FEWEST_TRIALS, trial_errors
from ..geometry import windows
from ..geometry.distance import signed_distance
from ..inputs import require_shape
from ..protocol import Fit
from ..record import Record
from ..registration.observation import Observation
from .adaptation import adapted, learn_weights
from .corrector import Corrector
from .network import Answer

SHIFTS = np.linspace(-3, 3, 25)  # of the log-odds, that are tried
OUTLINE = 0.05  # of the object's size: errors nearer to its outline are jitter, and no faults
ROUNDING = 1e-3  # by which a truth in floats may miss 0 and 1
FOLDS = 4  # for the errors of the expected Dice
NO_COUNTS = np.zeros((4, len(SHIFTS) + 1))


def calibrated(
    corrector: Corrector,
    outputs: Iterable[ArrayLike],
    truths: Iterable[ArrayLike],
    observe: Callable[..., Observation],
    fit_of: Callable[[Observation, Answer], Fit],
) -> Record:
    """The corrector's record, with the segmenter's best threshold, its faults and new weights."""
    pairs = []
    for index, (output, truth) in enumerate(zip_longest(outputs, truths)):
        if output is None or truth is None:
            raise ValueError("probabilities and truths must be equally many: one of each to a case")
        seen = observe(output, name=f"probabilities[{index}]")
        true = observe(truth, name=f"truths[{index}]")
        require_shape(true.values, f"truths[{index}]", seen.shape)
        if (np.abs(true.values) < 1 - 2 * ROUNDING).any():
            raise ValueError(
                f"truths[{index}] holds probabilities, but a truth must be a mask; the order is "
                "calibrate(probabilities, truths), and a soft truth needs `truth > 0.5`"
            )
        pairs.append((seen, true))
    trust = _trust(sum((_counts((a.values + 1) / 2, b.values > 0) for a, b in pairs), NO_COUNTS))
    answered = [
        (seen, answer, true.label_votes(windows.whole(true.shape)) > 0)
        for seen, true in pairs
        if (answer := corrector.correct(seen.shifted(trust[0]), None, None))
    ]
    record = corrector.record
    parts = max(len(record.labels), 1)
    learn = partial(learn_weights, labels=parts + (parts > 1))
    cases = [(answer, true) for _, answer, true in answered]
    errors = []
    for fold in range(min(FOLDS, len(cases))):  # each is judged by weights that never saw it
        blind = learn(case for index, case in enumerate(cases) if index % FOLDS != fold)
        for seen, answer, maps in answered[fold::FOLDS]:
            row = trial_errors(fit_of(seen, adapted(answer, blind)), maps)
            errors.append(tuple(np.resize(row, 1 + parts).tolist()))
    if len(errors) < FEWEST_TRIALS:
        errors += record.dice_errors
    return replace(record, trust=trust, adaptation=learn(cases), dice_errors=tuple(errors))


def _trust(counts: np.ndarray) -> tuple[float, float, float]:
    """The shift of a segmenter's log-odds that suits it best, and the faults that remain.

    Those are its gaps and its clutter, each as a share of the true objects' size.
    """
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


def _counts(seen: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Pixels by the shift they need to pass 0.5: deep inside, just inside, just out, beyond."""
    thresholds = np.concatenate([[0], 1 / (1 + np.exp(SHIFTS[::-1])), [1]])

    def histogram(values: np.ndarray) -> np.ndarray:
        return np.histogram(values.astype(np.float32, copy=False), thresholds)[0][::-1]

    counts = NO_COUNTS.copy()
    if extent := windows.bounds(inside):
        width = OUTLINE * inside.sum() ** (1 / inside.ndim) + 1
        window = windows.clipped(windows.grown(extent, width + 1), inside.shape)
        zones = np.digitize(signed_distance(inside[window]), [-width, 0, width])
        counts[:3] = [histogram(seen[window][zones == zone]) for zone in range(3)]
    counts[3] = histogram(seen) - counts.sum(0)
    return counts
