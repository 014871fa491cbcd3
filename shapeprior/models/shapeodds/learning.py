"""Variational EM for ShapeOdds (the paper's Algorithm 1)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ...geometry.resample import blur
from ...kernels.linalg import packed_products
from ..base import Progress
from ..subspace import principal_components
from .posterior import COLD_STEPS, TILE, Basis, Beliefs, PairedBasis, batches, pack, packing
from .smoothness import Smoothness

SOLVER_STEPS = 8  # the next round resumes the solve, so each may stop early
START_CONTRAST = 12.0  # log-odds from background to object in the first basis
# EM's slowest change is a steady sharpening of all log-odds, so the first rounds anticipate it.
SHARPENING, SHARPENED_ROUNDS = 1.12, 8
MAX_STEP = 5.0  # of a cell's log-odds: a saturated cell has no curvature to hold Newton back
FORGETTING = 0.7  # minibatch t gets the weight t^-0.7, as stochastic approximation asks


@dataclass
class Statistics:
    """The bound as a quadratic in the basis: one Hessian and one right-hand side for each cell."""

    hessians: np.ndarray
    targets: np.ndarray
    moments: np.ndarray
    """The sum over shapes of E[(1, z)(1, z)ᵀ]."""

    @classmethod
    def zeros(cls, rows: int, cells: int) -> "Statistics":
        hessians = np.zeros((rows * (rows + 1) // 2, cells), np.float32)
        return cls(hessians, np.zeros((rows, cells), np.float32), np.zeros((rows, rows)))

    def add(self, beliefs: Beliefs) -> None:
        """Equations 23 and 25 are ``targets - hessians·basis``."""
        latent = np.insert(beliefs.latent, 0, 1, axis=1)
        moments = latent[:, :, None] * latent[:, None]
        moments[:, 1:, 1:] += beliefs.covariance
        packed = pack(moments).T
        for cells in batches(self.targets.shape[1], TILE):
            curvature = beliefs.exact_curvature[:, cells]
            pull = beliefs.gradient[:, cells] + curvature * beliefs.mean[:, cells]
            self.hessians[:, cells] += packed @ curvature
            self.targets[:, cells] += latent.T @ pull
        self.moments += moments.sum(0)

    def gather(self, rows: np.ndarray, everyone: Iterable[Beliefs], steps: int) -> None:
        """The E-step: improve each batch's beliefs under the basis `rows`, and add them."""
        basis = PairedBasis(rows)
        for beliefs in everyone:
            beliefs.settle(basis, steps, 0)
            self.add(beliefs)
            beliefs.release()

    def scale(self, factor: float) -> None:
        for values in (self.hessians, self.targets, self.moments):
            values *= factor

    def diagonal(self) -> np.ndarray:
        return self.hessians[packing(len(self.targets))[1].diagonal()]


def maximise(
    rows: np.ndarray, statistics: Statistics, prior: Smoothness, steps: int = SOLVER_STEPS
) -> np.ndarray:
    """The M-step: a Newton step on equation 14, by preconditioned conjugate gradients."""
    from scipy.sparse.linalg import LinearOperator, cg  # only training needs it

    def times(flat: np.ndarray) -> np.ndarray:
        vectors = flat.reshape(rows.shape)
        return (packed_products(statistics.hessians, vectors) + prior.times(vectors)).ravel()

    scale = 1 / (statistics.diagonal() + prior.diagonal(rows.shape[1])).ravel()
    hessian, jacobi = (
        LinearOperator((rows.size, rows.size), product, dtype=rows.dtype)
        for product in (times, lambda flat: scale * flat)
    )
    gradient = statistics.targets.ravel() - times(rows)
    move = cg(hessian, gradient, maxiter=steps, M=jacobi)[0].reshape(rows.shape)
    return rows + move / (np.linalg.norm(move, axis=0) / MAX_STEP).clip(1)


def standardise(rows: np.ndarray, moments: np.ndarray, everyone: list[Beliefs]) -> np.ndarray:
    """Absorb the latent mean and covariance (equations 21, 22) into the basis.

    The factors are also turned to be orthogonal, largest first, so that ARD can prune each alone.
    """
    moments = moments / moments[0, 0]
    mean = moments[0, 1:]
    root = np.linalg.cholesky(moments[1:, 1:] - np.outer(mean, mean))
    turn = np.linalg.eigh(root.T @ (rows[1:] @ rows[1:].T) @ root)[1][:, ::-1]
    forward = (root @ turn).T
    backward = np.linalg.inv(forward)
    for beliefs in everyone:
        beliefs.latent = ((beliefs.latent - mean) @ backward).astype(np.float32)
    return np.vstack([rows[0] + mean @ rows[1:], forward @ rows[1:]], dtype=np.float32)


def principal_start(
    ones: np.ndarray, total: np.ndarray, grid: tuple[int, ...], factors: int
) -> tuple[np.ndarray, np.ndarray]:
    """A first basis and latent states, from the principal components of the blurred shapes."""
    usual = ones.sum(0) / total.sum(0).clip(1e-6)
    fields = (ones + (1 - total).clip(0) * usual).reshape(-1, *grid)
    for field in fields:
        field[:] = START_CONTRAST * (blur(field, 1.0) - 0.5)
    return principal_components(fields.reshape(ones.shape), factors)


@dataclass(frozen=True)
class Trainer:
    """Learns a basis, ``(1 + factors, cells)``: the offset and the loadings that survive ARD."""

    grid: tuple[int, ...]
    as_paper: bool
    """Whether the hyperparameters follow equation 30."""
    piecewise: bool

    def in_rounds(
        self,
        ones: np.ndarray,
        total: np.ndarray,
        start: np.ndarray | int,
        rounds: int,
        progress: Progress,
    ) -> np.ndarray:
        """Batch EM, from an earlier basis or from a number of principal components."""
        rows, everyone = self._start(ones, total, start)
        prior = Smoothness.initial(self.grid, len(rows))
        for done in range(1, rounds + 1):
            statistics = Statistics.zeros(*rows.shape)
            statistics.gather(rows, everyone, steps=1)
            if done == 1 and not isinstance(start, int):
                self._update(prior, rows, statistics, COLD_STEPS)  # recover the hyperparameters
            rows = standardise(maximise(rows, statistics, prior), statistics.moments, everyone)
            keep = self._update(prior, rows, statistics)
            prior.keep(keep)
            for beliefs in everyone:
                beliefs.latent = np.ascontiguousarray(beliefs.latent[:, keep[1:]])
            rows = rows[keep] * (SHARPENING if done < min(rounds, SHARPENED_ROUNDS) else 1)
            progress(done / rounds)
        return rows

    def _start(
        self, ones: np.ndarray, total: np.ndarray, start: np.ndarray | int
    ) -> tuple[np.ndarray, list[Beliefs]]:
        """The first basis, and each batch's beliefs under it."""
        if isinstance(start, int):
            rows, latent = principal_start(ones, total, self.grid, start)
            everyone = list(self._cold(rows, ones, total))
            for beliefs, part in zip(everyone, batches(len(ones)), strict=True):
                beliefs.latent = latent[part]
            return rows, everyone
        basis, everyone = PairedBasis(start), list(self._cold(start, ones, total))
        for beliefs in everyone:
            beliefs.step(basis)
            beliefs.release()
        return start, everyone

    def _cold(self, rows: np.ndarray, ones: np.ndarray, total: np.ndarray) -> Iterator[Beliefs]:
        basis = Basis(rows)
        for part in batches(len(ones)):
            yield Beliefs.cold(basis, ones[part], total[part], self.piecewise)

    def in_minibatches(
        self, rows: np.ndarray, minibatches: Iterable[tuple[np.ndarray, np.ndarray]]
    ) -> np.ndarray:
        """Stepwise EM: one pass, in which running statistics stand for all shapes so far."""
        prior, statistics = Smoothness.initial(self.grid, len(rows)), Statistics.zeros(*rows.shape)
        for count, (ones, total) in enumerate(minibatches, 1):
            statistics.scale(1 - count**-FORGETTING)
            statistics.gather(rows, self._cold(rows, ones, total), COLD_STEPS)
            self._update(prior, rows, statistics, COLD_STEPS if count == 1 else 1)
            rows = maximise(rows, statistics, prior)
        return standardise(rows, statistics.moments, []) if statistics.moments.any() else rows

    def _update(
        self, prior: Smoothness, rows: np.ndarray, statistics: Statistics, times: int = 1
    ) -> np.ndarray:
        """Re-estimate the hyperparameters, and return which rows to keep."""
        for _ in range(times):
            if self.as_paper:
                keep = prior.update_as_paper(rows)
            else:
                keep = prior.update_by_evidence(rows, statistics.diagonal())
        keep[0] = True
        return keep
