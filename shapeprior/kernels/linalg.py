"""Many small symmetric matrices at once, where LAPACK's cost per call would dominate.

A *packed* symmetric matrix is its upper triangle, row by row, as `np.triu_indices` orders it.
"""

import numpy as np

from .jit import kernel

F = np.float32
_LANES = 16  # rows are padded to whole vectors, so that no loop has a scalar remainder


@kernel
def invert_plus_identity(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(I + A)⁻¹ and log|I + A| for a float32 stack of positive semi-definite A (Gauss–Jordan)."""
    count, size, _ = matrices.shape
    width = -(-size // _LANES) * _LANES
    inverses, log_determinants = np.empty_like(matrices), np.zeros(count)
    work, row, column = np.zeros((size, width), F), np.empty(width, F), np.empty(size, F)
    for n in range(count):
        for i in range(size):
            for j in range(size):
                work[i, j] = matrices[n, i, j]
            work[i, i] += F(1)
        for k in range(size):
            pivot = max(work[k, k], F(1))  # only rounding takes a pivot of I + A below 1
            log_determinants[n] += np.log(pivot)
            for i in range(size):  # not in the loop below, whose loads would wait for these stores
                column[i], work[i, k] = work[i, k], F(0)
            work[k, k] = F(1)
            for j in range(width):
                row[j] = work[k, j] / pivot
            for i in range(size):
                factor = column[i]
                for j in range(width):
                    work[i, j] -= factor * row[j]
            for j in range(width):
                work[k, j] = row[j]
        for i in range(size):
            for j in range(size):
                inverses[n, i, j] = work[i, j]
    return inverses, log_determinants


@kernel
def pair_products(rows: np.ndarray) -> np.ndarray:
    """The packed outer product of each column of `rows` with itself: ``(pairs, columns)``."""
    size, columns = rows.shape
    out = np.empty((size * (size + 1) // 2, columns), F)
    pair = 0
    for i in range(size):
        for j in range(i, size):
            for d in range(columns):
                out[pair, d] = rows[i, d] * rows[j, d]
            pair += 1
    return out


@kernel
def packed_products(packed: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each column of `packed`, as a symmetric matrix, times the same column of `vectors`."""
    size, columns = vectors.shape
    out, total = np.zeros_like(vectors), np.empty(columns, F)
    pair = 0
    for i in range(size):
        for d in range(columns):
            total[d] = packed[pair, d] * vectors[i, d]
        pair += 1
        for j in range(i + 1, size):
            for d in range(columns):
                total[d] += packed[pair, d] * vectors[j, d]
                out[j, d] += packed[pair, d] * vectors[i, d]
            pair += 1
        for d in range(columns):
            out[i, d] += total[d]
    return out
