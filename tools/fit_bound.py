"""Fit the minimax piecewise quadratic upper bound on softplus, and write its table.

    python tools/fit_bound.py

At the optimum every piece has the same largest gap. So, for a trial gap, lay pieces from the left,
each as long as that gap allows, and solve for the gap at which half of them end at zero. The
identity softplus(x) = x + softplus(-x) gives the right half.
"""

from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.optimize import brentq, linprog

PIECES = 20
TABLE = Path(__file__).parents[1] / "shapeprior/models/shapeodds/softplus_bound.csv"


def best_piece(left, right):
    """The quadratic above softplus on an interval with the smallest largest gap, and that gap."""
    powers = np.vander(np.linspace(left, right, 201), 3)
    values, ones = 1e4 * np.logaddexp(0, powers[:, 1]), np.ones((len(powers), 1))
    constraints = np.block([[-powers, 0 * ones], [powers, -ones]])
    solution = linprog([0, 0, 0, 1], constraints, np.r_[-values, values], bounds=(None, None)).x
    return solution[:3] / 1e4, solution[3] / 1e4


def next_knot(left, gap):
    return brentq(lambda right: best_piece(left, right)[1] - gap, left + 0.05, left + 4, xtol=1e-7)


def left_knots(gap):
    knots = [np.log(np.expm1(gap))]  # the first piece is the constant `gap`
    while len(knots) < PIECES // 2:
        knots.append(next_knot(knots[-1], gap))
    return knots


def lifted(piece, left, right):
    """The piece, raised until it clears softplus between the fitted points too."""
    x = np.linspace(left, right, 100_001)
    return piece + np.array([0, 0, np.max(np.logaddexp(0, x) - np.polyval(piece, x)) + 1e-10])


def main():
    gap = brentq(lambda gap: left_knots(gap)[-1], 1e-4, 2e-4, xtol=1e-11)
    knots = [*left_knots(gap)[:-1], 0.0]
    spans = list(pairwise(knots))
    pieces = [(0.0, 0.0, gap + 1e-10), *(lifted(best_piece(*span)[0], *span) for span in spans)]
    pieces += [(a, 1 - b, c) for a, b, c in reversed(pieces)]
    knots += [-knot for knot in reversed(knots[:-1])]
    header = (
        f"An upper bound on softplus, from tools/fit_bound.py; its largest gap is {gap:.3e}.\n"
        "Each piece: where it starts, and a, b, c of a*x^2 + b*x + c"
    )
    np.savetxt(TABLE, np.c_[[-np.inf, *knots], pieces], "%.17g", ",", header=header)


if __name__ == "__main__":
    main()
