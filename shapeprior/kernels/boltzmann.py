"""What a Shape Boltzmann Machine does between its matrix products. All arrays are float32."""

import numpy as np

from .jit import kernel

F = np.float32


@kernel
def cut_patches(maps: np.ndarray, corners: np.ndarray, height: int, width: int) -> np.ndarray:
    """From ``(n, parts, *grid)`` to ``(n, patches, parts, height, width)``."""
    out = np.empty((len(maps), len(corners), maps.shape[1], height, width), F)
    for n in range(len(maps)):
        for k in range(len(corners)):
            top, left = corners[k]
            for p in range(maps.shape[1]):
                for y in range(height):
                    source, target = maps[n, p, top + y, left:], out[n, k, p, y]
                    for x in range(width):
                        target[x] = source[x]
    return out


@kernel
def add_patches(patches: np.ndarray, corners: np.ndarray, base: np.ndarray) -> np.ndarray:
    """The transpose of `cut_patches`, added to `base`, which is ``(parts, *grid)``."""
    count, _, parts, height, width = patches.shape
    out = np.empty((count, *base.shape), F)
    flat_base, flat_out = base.ravel(), out.reshape(count, base.size)
    for n in range(count):
        for i in range(base.size):
            flat_out[n, i] = flat_base[i]
        for k in range(len(corners)):
            top, left = corners[k]
            for p in range(parts):
                for y in range(height):
                    source, target = patches[n, k, p, y], out[n, p, top + y, left:]
                    for x in range(width):
                        target[x] += source[x]
    return out


@kernel
def one_hot_draws(shares: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """One class for each cell of ``(n, classes, cells)``. `uniform` is ``(n, cells)``, used up."""
    out = np.empty_like(shares)
    for n in range(shares.shape[0]):
        rest = uniform[n]
        for p in range(shares.shape[1]):
            spare = F(p == shares.shape[1] - 1)  # the last class takes what rounding leaves
            for i in range(shares.shape[2]):
                after = rest[i] - shares[n, p, i] - spare
                out[n, p, i] = F((rest[i] >= 0) & (after < 0))
                rest[i] = after
    return out


@kernel
def adam_ascent(
    values: np.ndarray,
    gradient: np.ndarray,
    moments: np.ndarray,
    betas: tuple[float, float],
    rate: float,
    decay: float,
) -> None:
    """One step of Adam on flat `values`, under the penalty decay·values²/2, all in place.

    `moments` is ``(2, size)``. `gradient` is overwritten by the step that was taken.
    """
    first, second = moments[0], moments[1]
    fast, slow = F(1 - betas[0]), F(1 - betas[1])
    for i in range(values.size):
        slope = gradient[i] - F(decay) * values[i]
        first[i] += fast * (slope - first[i])
        second[i] += slow * (slope * slope + F(1e-8) - second[i])
        gradient[i] = F(rate) * first[i] / np.sqrt(second[i])
        values[i] += gradient[i]
