"""Linear resampling of volumes, for which OpenCV has nothing and SciPy is slow."""

import numpy as np

from .jit import inline, kernel

F, U = np.float32, np.uint64  # unsigned indices spare the test for negative ones


@kernel
def warp_volume(array: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """``out[x] = array[matrix @ x]``, with at least 2 voxels each way. Its border extends."""
    depth, height, width = array.shape
    dz, dy, dx = matrix[0, 2], matrix[1, 2], matrix[2, 2]
    flat, down, back = array.ravel(), U(width), U(height * width)
    firsts, shares = np.empty(out.shape[2], U), np.empty((3, out.shape[2]), F)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            z0 = matrix[0, 0] * i + matrix[0, 1] * j + matrix[0, 3]
            y0 = matrix[1, 0] * i + matrix[1, 1] * j + matrix[1, 3]
            x0 = matrix[2, 0] * i + matrix[2, 1] * j + matrix[2, 3]
            for k in range(out.shape[2]):  # apart from the reads, so that it vectorises
                z = min(depth - 1.0, max(0.0, z0 + k * dz))
                y = min(height - 1.0, max(0.0, y0 + k * dy))
                x = min(width - 1.0, max(0.0, x0 + k * dx))
                plane, row = min(np.floor(z), depth - 2.0), min(np.floor(y), height - 2.0)
                column = min(np.floor(x), width - 2.0)
                shares[0, k], shares[1, k], shares[2, k] = z - plane, y - row, x - column
                firsts[k] = U((plane * height + row) * width + column)
            for k in range(out.shape[2]):
                at, a, b, c = firsts[k], shares[0, k], shares[1, k], shares[2, k]
                near = _bilinear(flat, at, down, b, c)
                out[i, j, k] = near + a * (_bilinear(flat, at + back, down, b, c) - near)


@inline
def _bilinear(flat: np.ndarray, at: np.uint64, down: np.uint64, b: float, c: float) -> float:
    upper = flat[at] + c * (flat[at + U(1)] - flat[at])
    lower = flat[at + down] + c * (flat[at + down + U(1)] - flat[at + down])
    return upper + b * (lower - upper)
