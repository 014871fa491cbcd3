"""The E-step: Gaussian posteriors over the latent state, for one shape or many at once.

The log-odds are ``basis[0] + z @ basis[1:]`` with z ~ N(0, I). At the optimum of equation 12 the
posterior precision is I + W·diag(h)·Wᵀ for one curvature h per cell (equation 17), so a posterior
is held as its mean and those curvatures. They stay valid when the basis is rotated or pruned.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from importlib.resources import files
from operator import iadd

import numpy as np

from ...kernels import logistic
from ...kernels.linalg import invert_plus_identity, pair_products
from ...kernels.piecewise import piecewise_expectation

COLD_STEPS = 4  # bring an estimate from its prior to near its optimum
MAX_STEPS, TOLERANCE = 40, 0.1  # of an inference: steps, and the nats that each must gain
DAMPING = 0.7  # undamped, the curvatures and the variances chase each other in a cycle
MIN_STEP = 0.2  # share of a Newton step that is taken even if the line search finds no gain
BATCH, TILE = 256, 512  # shapes and cells in a GEMM: enough for full speed, and still in cache
MIN_PRECISION = 3e-3  # a cell that adds less than this to the prior's unit precision is skipped
MIN_PAIRED = 24  # shapes repay the products of a `PairedBasis`


def batches(count: int, size: int = BATCH) -> list[slice]:
    return [slice(first, first + size) for first in range(0, count, size)]


@cache
def packing(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Indices that pack a flattened symmetric matrix, and that unpack it to a square again."""
    rows, columns = np.triu_indices(size)
    unpack = np.empty((size, size), np.intp)
    unpack[rows, columns] = unpack[columns, rows] = np.arange(len(rows))
    return rows * size + columns, unpack


def pack(matrices: np.ndarray) -> np.ndarray:
    """The upper triangles of a stack of symmetric matrices."""
    return matrices.reshape(len(matrices), -1).take(packing(matrices.shape[1])[0], axis=1)


class Basis:
    """The offset and loadings, and the two products with them that dominate the cost."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows, self.offset, self.loadings = rows, rows[0], rows[1:]
        self.factors = len(self.loadings)

    @cached_property
    def prior_variance(self) -> np.ndarray:
        """Of each cell's log-odds."""
        return np.einsum("ld,ld->d", self.loadings, self.loadings)

    @cached_property
    def _by_cell(self) -> np.ndarray:
        return self.loadings.T.copy()

    def for_shapes(self, count: int) -> "Basis":
        """The form that is faster for so many shapes at once."""
        return PairedBasis(self.rows) if count >= MIN_PAIRED else self

    def shifted(self, offsets: np.ndarray) -> "Basis":
        """The same loadings, with a further offset for each shape."""
        other = copy(self)
        other.offset = self.offset + offsets
        return other

    def log_odds(self, latent: np.ndarray) -> np.ndarray:
        log_odds = latent @ self.loadings
        log_odds += self.offset
        return log_odds

    def precisions(self, curvature: np.ndarray) -> np.ndarray:
        """W·diag(h)·Wᵀ for each row h. Most cells are saturated, and add nothing."""
        return np.array([self._precision(one) for one in curvature])

    def _precision(self, curvature: np.ndarray) -> np.ndarray:
        active = np.flatnonzero(curvature * self.prior_variance > MIN_PRECISION)
        scaled = self._by_cell.take(active, axis=0)
        scaled *= np.sqrt(curvature[active, None])
        return scaled.T @ scaled

    def variances(self, covariance: np.ndarray) -> np.ndarray:
        """diag(Wᵀ·V·W) for each matrix V (equation 9)."""
        return np.einsum("nld,ld->nd", covariance @ self.loadings, self.loadings)


class PairedBasis(Basis):
    """For many shapes: with the products of all pairs of loadings, each job is a GEMM."""

    def _pairs(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Tile by tile: making them anew costs less than fetching them all from memory."""
        for cells in batches(self.rows.shape[1], TILE):
            yield cells, pair_products(self.loadings[:, cells].copy())

    def precisions(self, curvature: np.ndarray) -> np.ndarray:
        packed = reduce(iadd, (curvature[:, cells] @ pairs.T for cells, pairs in self._pairs()))
        return packed.take(packing(self.factors)[1], axis=1)

    def variances(self, covariance: np.ndarray) -> np.ndarray:
        packed = pack(covariance * (2 - np.eye(self.factors, dtype=np.float32)))
        variances = np.empty((len(packed), self.rows.shape[1]), np.float32)
        for cells, pairs in self._pairs():
            np.matmul(packed, pairs, out=variances[:, cells])
        return variances


@cache
def bound_table() -> tuple[np.ndarray, np.ndarray]:
    """The knots of the upper bound on softplus, and each piece's a, b, c of a·φ² + b·φ + c.

    tools/fit_bound.py writes the file.
    """
    lines = (files(__package__) / "softplus_bound.csv").read_text("utf-8").splitlines()
    table = np.loadtxt(lines, delimiter=",")
    return table[1:, 0].copy(), table[:, 1:].copy()


def softplus_bound(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Equation 13 and its derivatives in the mean and the variance, stacked."""
    expectations = piecewise_expectation(mean.ravel(), variance.ravel(), *bound_table())
    return expectations.reshape(3, *mean.shape)


@dataclass
class Beliefs:
    """The posteriors of several shapes, which `step` improves in place."""

    ones: np.ndarray
    total: np.ndarray
    latent: np.ndarray
    curvature: np.ndarray
    piecewise: bool = False
    """Follow the gradients of the paper's bound, not of the cheaper approximation."""

    @classmethod
    def cold(
        cls, basis: Basis, ones: np.ndarray, total: np.ndarray, piecewise: bool = False
    ) -> "Beliefs":
        """Start at the prior."""
        sharpness = logistic.sharpness_of(basis.prior_variance[None])
        p = logistic.sigmoid(basis.offset * sharpness)
        latent = np.zeros((len(ones), basis.factors), np.float32)
        return cls(ones, total, latent, total * (p * (1 - p) * sharpness), piecewise)

    def step(self, basis: Basis) -> float:
        """One Newton step with a line search. Returns about the most nats that a shape gained."""
        self.covariance, self._log_det = invert_plus_identity(basis.precisions(self.curvature))
        self.variance = basis.variances(self.covariance)
        self.sharpness = logistic.sharpness_of(self.variance)
        self.mean = basis.log_odds(self.latent)
        ascent = self._derivatives()[0] @ basis.loadings.T - self.latent  # equation 16
        move = (self.covariance @ ascent[..., None])[..., 0]
        direction = move @ basis.loadings
        linear, quadratic = np.vecdot(self.latent, move), np.vecdot(move, move)
        length = logistic.step_lengths(
            self.mean, direction, self.sharpness, self.ones, self.total, linear, quadratic
        )
        if self.piecewise:  # the search is on the approximation, whose optimum lies a little off
            length = length.clip(MIN_STEP, 1)
        self.latent += length[:, None] * move
        self.mean += np.multiply(length[:, None], direction, out=direction)
        self.gradient, self.exact_curvature = self._derivatives()
        change = np.subtract(self.exact_curvature, self.curvature, out=direction)
        unsettled = np.vecdot(change, self.variance) ** 2 / max(basis.factors, 1)
        self.curvature += np.multiply(DAMPING, change, out=change)
        return float(np.max(length * np.vecdot(ascent, move) + unsettled)) / 2

    def settle(self, basis: Basis, steps: int, tolerance: float) -> bool:
        """Step until less than `tolerance` nats are gained. Returns whether that happened."""
        return any(self.step(basis) < tolerance for _ in range(steps))

    def release(self) -> None:
        """Free what the next step computes anew."""
        del self.covariance, self.variance, self.sharpness
        del self.mean, self.gradient, self.exact_curvature

    def _derivatives(self) -> np.ndarray:
        if not self.piecewise:
            return logistic.derivatives(self.mean, self.sharpness, self.ones, self.total)
        _, by_mean, by_variance = softplus_bound(self.mean, self.variance).astype(np.float32)
        return np.array([self.ones - self.total * by_mean, 2 * self.total * by_variance.clip(1e-9)])

    def _divergence(self) -> np.ndarray:
        """Equation 8."""
        spread = np.trace(self.covariance, axis1=1, axis2=2) - self.latent.shape[1]
        return (spread + np.vecdot(self.latent, self.latent) + self._log_det) / 2

    def estimate(self) -> np.ndarray:
        """Equation 12 with the cheap approximation: close, but not a bound."""
        likelihood = logistic.expected_likelihood(self.mean, self.sharpness, self.ones, self.total)
        return likelihood - self._divergence()

    def bound(self) -> np.ndarray:
        """Equation 12: a lower bound on each shape's log-probability, converged or not."""
        partition = softplus_bound(self.mean, self.variance)[0]
        mean = self.mean.astype(np.float64)
        return (self.ones * mean - self.total * partition).sum(1) - self._divergence()
