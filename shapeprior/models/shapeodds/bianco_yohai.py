"""The paper's robust inference (equations 31 to 37), by graduated non-convexity.

Each cell has an energy: its own share of the bound, negated. The sum of a bounded function ρ of
those energies is minimised, so that a cell that the model cannot explain loses its influence.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ...kernels.logistic import sharpness_of
from ..base import Posterior
from ..embedding import log_likelihood
from .posterior import MAX_STEPS, Basis, softplus_bound

LAST_KAPPA = 0.5  # the paper names none; this is the usual constant of the Bianco–Yohai estimator
KAPPA_RATIO = 3.0  # from one stage to the next
TOLERANCE = 1e-4  # of the energy, in a step
MIN_VARIANCE = 1e-6  # for cells that no factor moves


@dataclass(frozen=True)
class RobustBelief:
    """A Gaussian over the latent state, and what follows from it in each cell."""

    latent: np.ndarray
    covariance: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    trust: np.ndarray
    """Each cell's influence, from 1 for an inlier down to 0."""
    converged: bool

    def posterior(self, counts: np.ndarray) -> Posterior:
        """For the model interface. To sample or resume, each cell keeps its trusted curvature."""
        ones, total = counts[1].ravel(), counts[:2].sum(0).ravel()
        log_odds = (self.mean * sharpness_of(self.variance[None])[0]).astype(np.float32)
        curvature = 2 * self.trust * total * softplus_bound(self.mean, self.variance)[2].clip(0)
        return Posterior(
            log_odds.reshape(counts.shape[1:]),
            self.latent.astype(np.float32),
            log_likelihood(log_odds, self.trust * ones, self.trust * total),
            self.converged,
            curvature.astype(np.float32),
        )


def softplus_estimate(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Like `softplus_bound`, from the probit approximation: s·softplus(mean/s)."""
    scale = np.sqrt(1 + np.pi / 8 * variance)
    shrunk = mean / scale
    value, p = np.logaddexp(0, shrunk), expit(shrunk)
    return np.array([scale * value, p, (value - shrunk * p) * np.pi / 16 / scale])


def rho(energy: np.ndarray, kappa: float) -> tuple[np.ndarray, np.ndarray]:
    """Bianco and Yohai's ρ and its derivative ψ, both times exp(√κ) so that an inlier counts 1."""
    start, root = np.sqrt(kappa), np.sqrt(np.maximum(energy, kappa))
    psi = np.exp(start - root)
    return np.minimum(energy, kappa) + 2 * (1 + start - (1 + root) * psi), psi


@dataclass(frozen=True)
class RobustEnergy:
    """Equation 31, as a function of the latent mean m and of any `root` R with V = RᵀR."""

    basis: Basis
    ones: np.ndarray
    total: np.ndarray
    piecewise: bool = False

    def cells(self, mean: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each cell's energy (36, 37), and its derivatives in the mean (34) and variance (35)."""
        prior_variance = self.basis.prior_variance.astype(float) + MIN_VARIANCE
        shift, ratio = mean - self.basis.offset, variance / prior_variance
        divergence = (ratio - np.log(ratio) - 1 + shift**2 / prior_variance) / 2
        softplus = softplus_bound if self.piecewise else softplus_estimate
        partition, by_mean, by_variance = self.total * softplus(mean, variance)
        return (
            divergence + partition - self.ones * mean,
            shift / prior_variance + by_mean - self.ones,
            (1 / prior_variance - 1 / variance) / 2 + by_variance,
        )

    def __call__(self, state: np.ndarray, kappa: float) -> tuple[float, np.ndarray]:
        """The energy and its gradient (32, 33). The first row of `state` is m, and the rest R."""
        loadings = self.basis.loadings
        fields = state.astype(loadings.dtype) @ loadings
        energy, by_mean, by_variance = self.cells(*self.moments(fields))
        value, psi = rho(energy, kappa)
        fields[0] = psi * by_mean
        fields[1:] *= (2 * psi * by_variance).astype(fields.dtype)
        return float(value.sum()), (fields @ loadings.T).astype(float)

    def moments(self, fields: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Equation 9, from a state times the loadings."""
        variance = np.einsum("ld,ld->d", fields[1:], fields[1:]).astype(float) + MIN_VARIANCE
        return fields[0].astype(float) + self.basis.offset, variance


def _descend(
    energy: RobustEnergy, state: np.ndarray, whitening: np.ndarray, kappa: float
) -> tuple[np.ndarray, bool]:
    """One stage: L-BFGS from `state`, in coordinates in which the energy is nearly round."""

    def whitened(move: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = energy(state + move.reshape(state.shape) @ whitening, kappa)
        return value, (gradient @ whitening.T).ravel()

    options = {"maxiter": MAX_STEPS, "ftol": TOLERANCE, "maxcor": 5}
    found = minimize(whitened, np.zeros(state.size), jac=True, method="L-BFGS-B", options=options)
    return state + found.x.reshape(state.shape) @ whitening, bool(found.success)


def bianco_yohai(energy: RobustEnergy, last_kappa: float = LAST_KAPPA) -> RobustBelief:
    """The robust posterior of one shape.

    κ starts at the largest energy, where no cell is an outlier, and falls to `last_kappa`.
    """
    basis, identity = energy.basis, np.eye(energy.basis.factors)
    # Every row of the state has about this Hessian, which comes from equation 37.
    hessian = basis.precisions(1 / (basis.prior_variance[None] + MIN_VARIANCE))[0]
    whitening = np.linalg.inv(np.linalg.cholesky(hessian + 1e-3 * identity))

    def moments(state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return energy.moments(state.astype(basis.loadings.dtype) @ basis.loadings)

    state = np.vstack([np.zeros(basis.factors), identity])
    first_kappa = max(energy.cells(*moments(state))[0].max(), last_kappa)
    stages = 1 + int(np.ceil(np.log(first_kappa / last_kappa) / np.log(KAPPA_RATIO)))
    for kappa in np.geomspace(first_kappa, last_kappa, stages):
        state, converged = _descend(energy, state, whitening, kappa)
    mean, variance = moments(state)
    trust = rho(energy.cells(mean, variance)[0], last_kappa)[1]
    return RobustBelief(state[0], state[1:].T @ state[1:], mean, variance, trust, converged)
