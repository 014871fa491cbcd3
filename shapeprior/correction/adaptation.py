"""Adapting the network's answer to one prior, or to one segmenter, by logistic regression.

The inputs have a meaning of their own, so saved weights outlive a new version of the network.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..geometry import windows
from ..geometry.resample import blur
from ..kernels.logistic import sigmoid
from .network import Answer, at_votes

Weights = tuple[tuple[float, ...], ...]

WIDTHS = 1.0, 3.0  # cells: blurred votes let a regression move an outline
PIXELS = 4096  # of each case
RIDGE = 0.002  # against the mean loss of one case
INPUTS = 3 + len(WIDTHS)


def _inputs(answer: Answer) -> np.ndarray:
    """``(labels, 2, INPUTS, *shape)``: the network's log-odds, and what may be added to them."""
    maps = answer.query.maps
    blurred = [[blur(votes, width) for votes in maps.observed] for width in WIDTHS]
    others = np.stack([np.ones_like(maps.observed), maps.predicted, *np.array(blurred)], 1)
    both = np.broadcast_to(others[:, None], (len(others), 2, *others.shape[1:]))
    return np.concatenate([answer.log_odds[:, :, None], both], 2)


def adapted(answer: Answer, weights: Weights) -> Answer:
    if not weights:
        return answer
    table = np.reshape(weights, (-1, 2, INPUTS)).astype(np.float32)[: len(answer.log_odds)]
    change = np.einsum("lsi,lsi...->ls...", table, _inputs(answer))
    return replace(answer, log_odds=answer.log_odds + change)


def learn_weights(cases: Iterable[tuple[Answer, np.ndarray]], labels: int) -> Weights:
    """From answers, each with the true maps ``(labels, *image)`` of the object and its parts."""
    rows: list[list[np.ndarray]] = [[] for _ in range(labels)]
    rng = np.random.default_rng(0)
    for answer, truths in cases:
        seen, canvas = answer.query.seen, answer.query.canvas
        window = windows.clipped(canvas.window, seen.shape)
        votes = seen.label_votes(window)
        pixels = rng.integers(windows.shape_of(window), size=(PIXELS, votes.ndim - 1)).T
        places = pixels + windows.start_of(window)[:, None]
        for label, inputs in enumerate(_inputs(answer)[: len(truths)]):
            lacking, having = (np.array([canvas.at(m, places) for m in side]) for side in inputs)
            vote, truth = votes[label][*pixels], truths[label][window][*pixels]
            offset = at_votes(lacking[0], having[0], vote)
            design = [*(lacking * (1 - vote) / 2), *(having * (1 + vote) / 2)]
            rows[label].append(np.array([truth, offset, *design]))
    return tuple(tuple(_regression(one).tolist()) for one in rows)


def _regression(cases: list[np.ndarray]) -> np.ndarray:
    """Ridge regression towards no change, so that few cases move little."""
    from scipy.optimize import minimize

    if not cases:
        return np.zeros(2 * INPUTS)
    truth, offset, *columns = np.hstack(cases).astype(np.float32)
    design = np.array(columns)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = offset + weights.astype(np.float32) @ design
        nats = (np.logaddexp(0, log_odds) - truth * log_odds).sum(dtype=float) / PIXELS
        slope = design @ (sigmoid(log_odds) - truth) / PIXELS
        return nats + RIDGE * weights @ weights, slope + 2 * RIDGE * weights

    return minimize(loss, np.zeros(len(design)), jac=True, method="BFGS", tol=1e-3).x
