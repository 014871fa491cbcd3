"""The prior on the offset and loadings (equations 5 and 6), and its hyperparameters."""

from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
from scipy import sparse

FIRST_PRECISION = 0.5
PRECISION_RANGE = 1e-3, 1e4
MIN_LOADING = 0.15  # ARD would take many rounds to prune a row that moves no log-odds by more
QUADRATURE_POINTS = 32  # stand for all frequencies, or all cells, in a trace


@cache
def laplacian(grid: tuple[int, ...]) -> sparse.csr_array:
    """The grid's negated Laplacian, with mirrored borders."""

    def along(size: int) -> sparse.csr_array:
        difference = sparse.csr_array(np.diff(np.eye(size, dtype=np.float32), axis=0))
        return difference.T @ difference

    return sparse.csr_array(reduce(sparse.kronsum, map(along, grid[::-1])), dtype=np.float32)


def _representatives(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Summarise the last axis by the means and sizes of groups of similar values."""
    size = values.shape[-1]
    starts = np.unique(np.linspace(0, size, QUADRATURE_POINTS, endpoint=False).astype(int))
    sizes = np.diff(starts, append=size)
    return np.add.reduceat(np.sort(values), starts, axis=-1) / sizes, sizes


@cache
def _spectrum(grid: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The bi-Laplacian's eigenvalues (its eigenvectors are the DCT's), summarised."""
    axes = (2 - 2 * np.cos(np.pi * np.arange(size) / size) for size in grid)
    return _representatives(reduce(np.add.outer, axes).ravel() ** 2)


@dataclass
class Smoothness:
    """Row l of the basis has the prior precision ``bending[l]·S + shrinkage[l]·I``.

    These are the paper's λ and β, and S is the bi-Laplacian.
    """

    grid: tuple[int, ...]
    bending: np.ndarray
    shrinkage: np.ndarray

    @classmethod
    def initial(cls, grid: tuple[int, ...], rows: int) -> "Smoothness":
        bending, shrinkage = np.full((2, rows), FIRST_PRECISION, np.float32)
        shrinkage[0] = PRECISION_RANGE[0]  # only keeps the offset finite where no shape reaches
        return cls(grid, bending, shrinkage)

    def _bent(self, rows: np.ndarray) -> np.ndarray:
        """The Laplacian of each row; with parts, of each of the row's maps."""
        operator = laplacian(self.grid)
        return (operator @ rows.reshape(-1, operator.shape[0]).T).T.reshape(rows.shape)

    def times(self, rows: np.ndarray) -> np.ndarray:
        """Each row multiplied by its prior precision."""
        bent = self._bent(self._bent(rows))
        return self.bending[:, None] * bent + self.shrinkage[:, None] * rows

    def diagonal(self, cells: int) -> np.ndarray:
        """The diagonal of each row's prior precision."""
        stencil = np.resize(laplacian(self.grid).power(2).sum(1), cells)
        return self.bending[:, None] * stencil + self.shrinkage[:, None]

    def _energies(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.square(self._bent(rows)).sum(1) + 1e-6, np.square(rows).sum(1) + 1e-6

    def update_as_paper(self, rows: np.ndarray) -> np.ndarray:
        """Equation 30, which counts every cell as well determined. Returns the rows to keep."""
        bending, size = self._energies(rows)
        self.bending = rows.shape[1] / bending
        self.shrinkage[1:] = rows.shape[1] / size[1:]
        return size * PRECISION_RANGE[1] > rows.shape[1]  # a larger precision has pruned its row

    def update_by_evidence(self, rows: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """MacKay's update, which counts only the parameters that the data determine.

        `curvature` is the diagonal of the likelihood's Hessian. It is taken as locally constant,
        which makes each trace a sum over cells and frequencies. Returns the rows to keep.
        """
        eigenvalues, frequencies = _spectrum(self.grid)
        data, cells = _representatives(curvature)
        smooth = self.bending[:, None] * eigenvalues
        prior = smooth + self.shrinkage[:, None]
        share = data[:, None] / (data[:, None] + prior[..., None])
        determined = share @ cells * frequencies / frequencies.sum()
        by_bending, total = (determined * smooth / prior).sum(1), determined.sum(1)
        bending, size = self._energies(rows)
        self.bending = (by_bending / bending).clip(*PRECISION_RANGE).astype(np.float32)
        self.shrinkage[1:] = ((total - by_bending) / size).clip(*PRECISION_RANGE)[1:]
        return (total > 1) & (np.abs(rows).max(1) > MIN_LOADING)

    def keep(self, rows: np.ndarray) -> None:
        """Drop the hyperparameters of all other rows."""
        self.bending, self.shrinkage = self.bending[rows], self.shrinkage[rows]
