"""Gaussian expectations of a piecewise quadratic (ShapeOdds, equation 13)."""

import math

import numpy as np

from .jit import kernel

_REACH = 7.0  # standard deviations; the Gaussian's mass beyond is 1e-12


@kernel
def piecewise_expectation(
    mean: np.ndarray, variance: np.ndarray, knots: np.ndarray, pieces: np.ndarray
) -> np.ndarray:
    """E[f(φ)] for φ ~ N(mean, variance), and its derivatives in both: ``(3, len(mean))``.

    Between ``knots[r - 1]`` and ``knots[r]``, f(φ) = a·φ² + b·φ + c with ``a, b, c = pieces[r]``.
    f is written as its first piece plus, at each knot, the change to the next piece, so that each
    knot adds the moments of one Gaussian tail and far knots add nothing.
    """
    out = np.empty((3, mean.size))
    for i in range(mean.size):
        m, v = float(mean[i]), max(float(variance[i]), 1e-12)
        deviation = math.sqrt(v)
        first = np.searchsorted(knots, m - _REACH * deviation)
        a, b, c = pieces[first, 0], pieces[first, 1], pieces[first, 2]
        value, by_mean, by_variance = a * (m * m + v) + b * m + c, 2 * a * m + b, a
        for r in range(first, knots.size):
            knot = knots[r]
            z = (knot - m) / deviation
            if z > _REACH:
                break
            a = pieces[r + 1, 0] - pieces[r, 0]
            b = pieces[r + 1, 1] - pieces[r, 1]
            c = pieces[r + 1, 2] - pieces[r, 2]
            mass = 0.5 * math.erfc(z / math.sqrt(2))
            density = math.exp(-0.5 * z * z) / (math.sqrt(2 * math.pi) * deviation)
            jump, kink = (a * knot + b) * knot + c, 2 * a * knot + b
            value += (a * (m * m + v) + b * m + c) * mass + (a * (m + knot) + b) * v * density
            by_mean += (2 * a * m + b) * mass + (2 * a * v + jump) * density
            by_variance += a * mass + 0.5 * (kink + jump * z / deviation) * density
        out[0, i], out[1, i], out[2, i] = value, by_mean, by_variance
    return out
