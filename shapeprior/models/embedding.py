"""Shapes as real-valued fields, which is how the classical models see them."""

import numpy as np

from ..geometry.distance import signed_distance

FAINT = 0.01  # the count below which a guess makes up for what was not seen


def filled(counts: np.ndarray, guess: np.ndarray | None = None) -> np.ndarray:
    """The object's share of each cell of ``(n, 2, *grid)``, with a `guess` where it is unknown.

    By default the guess is the stack's mean. Only shares remain: how much a shape counts is lost.
    """
    ones, total = counts[:, 1], counts[:, 0] + counts[:, 1]
    if guess is None:
        guess = ones.sum(0) / total.sum(0).clip(FAINT)
    guessed = (FAINT - total).clip(0)
    return (ones + guessed * guess) / (total + guessed)


def depth(shares: np.ndarray) -> np.ndarray:
    """For a stack of shapes, the signed distance to the outline in cells, positive inside.

    Next to the outline, a cell's share says more exactly where it runs.
    """
    reach = max(shares.shape[1:])
    depths = -np.array([signed_distance(share > 0.5) for share in shares]).clip(-reach, reach)
    return np.where(np.abs(depths) <= 0.5, shares - 0.5, depths)


def log_likelihood(log_odds: np.ndarray, ones: np.ndarray, total: np.ndarray | float) -> float:
    """Of counts under independent cells, in nats."""
    return float((ones * log_odds - total * np.logaddexp(0, log_odds)).sum(dtype=float))
