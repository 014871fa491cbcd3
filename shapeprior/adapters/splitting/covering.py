"""The cheapest set of proposed shapes that covers a clump."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import LinearConstraint, linprog, milp

SHORTLIST = 8  # proposals for each that the relaxed problem uses, of which the exact one chooses


class Shape(NamedTuple):
    """An object that was found in a clump."""

    members: np.ndarray
    """The numbers of its pixels."""
    cost: float
    """How unlike one object it is, in nats."""


def best_covering(
    covers: sparse.csr_array, costs: np.ndarray, penalties: np.ndarray, marks: np.ndarray
) -> np.ndarray:
    """The numbers of the proposals that minimise their costs plus the penalties of what is left.

    Parameters
    ----------
    covers
        ``(proposals, places)``, bool.
    costs
        Of each proposal. To make overlap cost something, add a price for each place covered.
    penalties
        For each place, if no chosen proposal covers it.
    marks
        ``(proposals, markers)``, bool. With any markers, each chosen proposal has one of its own.
    """
    # A proposal enters once for each marker that it could claim.
    allowed, claims = np.nonzero(marks if marks.size else np.ones((len(costs), 1)))
    if not len(allowed):
        return allowed
    # Places that the same proposals cover are one constraint; a random sum tells them apart.
    signatures = np.random.default_rng(0).random(len(allowed)) @ covers[allowed]
    _, places, kinds = np.unique(signatures, return_index=True, return_inverse=True)
    # A marker is worth more than all else, so each gets an object if it can.
    prices = costs[allowed] - bool(marks.size) * (penalties.sum() + costs.max())
    prices = np.r_[prices, np.bincount(kinds, penalties)]
    blocks = [
        [-covers[allowed][:, places].T.astype(float), -sparse.eye_array(len(places))],
        [sparse.csr_array(claims == np.arange(marks.shape[1])[:, None], dtype=float), None],
    ]
    matrix = sparse.block_array(blocks, format="csc")
    limits = np.r_[-np.ones(len(places)), np.ones(marks.shape[1])]
    relaxed = linprog(prices, matrix, limits, options={"presolve": False})
    shares = relaxed.x[: len(allowed)]
    if np.allclose(shares, shares.round()):
        return allowed[shares > 0.5]
    regrets = relaxed.lower.marginals[: len(allowed)] - shares
    short = np.argsort(regrets, kind="stable")[: SHORTLIST * np.count_nonzero(shares)]
    columns = np.r_[short, len(allowed) : len(prices)]
    exact = milp(
        prices[columns],
        integrality=columns < len(allowed),
        bounds=(0, 1),
        constraints=LinearConstraint(matrix[:, columns], ub=limits),
        # Unlike a limit on time, one on nodes gives the same answer on every machine.
        options={"node_limit": len(short), "mip_rel_gap": 0},
    )
    return allowed[shares > 0.5 if exact.x is None else short[exact.x[: len(short)] > 0.5]]


def incidence(rows: list[np.ndarray], columns: int) -> sparse.csr_array:
    """A bool matrix, from the numbers of each row's true entries."""
    starts = np.cumsum([0, *map(len, rows)])
    entries = np.ones(starts[-1], bool), np.concatenate(rows), starts
    return sparse.csr_array(entries, (len(rows), columns))
