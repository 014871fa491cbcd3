"""Shapes as real-valued fields, which is how the classical models see them."""

from collections.abc import Callable

import numpy as np

from ..geometry.distance import signed_distance

MIN_COUNT = 0.01  # the count below which a guess makes up for what was not seen
WIDTH_RANGE = 0.06, 2.0  # from a hard edge to a wide blur; in cells, or in neighbour distances
WIDTH_TOLERANCE = 0.15  # relative: the likelihood is flat near its peak
DEFAULT_WIDTH = 0.5  # for a single shape, with nothing to choose by: the outline's own half cell


def filled(counts: np.ndarray, guess: np.ndarray | None = None) -> np.ndarray:
    """The object's share of each cell of ``(n, 2, *grid)``, with a `guess` where it is unknown.

    By default the guess is the stack's mean. Only shares remain: how much a shape counts is lost.
    """
    ones, total = counts[:, 1], counts[:, 0] + counts[:, 1]
    if guess is None:
        guess = ones.sum(0) / total.sum(0).clip(MIN_COUNT)
    guessed = (MIN_COUNT - total).clip(0)
    return (ones + guessed * guess) / (total + guessed)


def depth(shares: np.ndarray) -> np.ndarray:
    """For a stack of shapes, the signed distance to the outline in cells, positive inside.

    Next to the outline, a cell's share says more exactly where it runs.
    """
    reach = max(shares.shape[1:])
    depths = -np.array([signed_distance(share > 0.5) for share in shares]).clip(-reach, reach)
    return np.where(np.abs(depths) <= 0.5, shares - 0.5, depths)


def best_width(score: Callable[[float], float]) -> tuple[float, float]:
    """The width with the highest score, by Brent's method, and that score."""
    from scipy.optimize import minimize_scalar  # slow to import

    found = minimize_scalar(
        lambda log_width: -score(float(np.exp(log_width))),
        bounds=np.log(WIDTH_RANGE),
        options={"xatol": WIDTH_TOLERANCE},
    )
    return round(float(np.exp(found.x)), 2), -float(found.fun)


def log_likelihood(log_odds: np.ndarray, ones: np.ndarray, total: np.ndarray | float) -> float:
    """Of counts under independent cells, in nats."""
    return float((ones * log_odds - total * np.logaddexp(0, log_odds)).sum(dtype=float))
