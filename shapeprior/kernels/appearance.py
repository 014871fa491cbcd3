"""Per-pixel work on image features, which are float32 ``(channels, pixels)``."""

import numpy as np

from .jit import kernel

F = np.float32
_TILE = 512  # pixels whose running minima stay in the first-level cache


@kernel
def nearest(features: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """For each pixel, the index of the nearest row of `centers`."""
    channels, count = features.shape
    labels = np.zeros(count, np.int32)
    best, distance = np.empty(_TILE, F), np.empty(_TILE, F)
    for start in range(0, count, _TILE):
        size = min(_TILE, count - start)
        chosen = labels[start : start + size]
        best[:] = np.inf
        for k in range(len(centers)):
            distance[:] = 0
            for c in range(channels):
                values, center = features[c, start : start + size], centers[k, c]
                for i in range(size):
                    distance[i] += (values[i] - center) * (values[i] - center)
            for i in range(size):
                closer = distance[i] < best[i]
                chosen[i] = np.int32(k) if closer else chosen[i]
                best[i] = distance[i] if closer else best[i]
    return labels


@kernel
def histogram(bins: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    """`np.bincount` in float32."""
    counts = np.zeros(size, F)
    for i in range(bins.size):
        counts[bins[i]] += weights[i]
    return counts


def squared_slopes(features: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For ``(channels, *shape)``, to the neighbour at each offset; 0 where there is none."""
    shape = features.shape[1:]
    jumps = offsets @ np.cumprod((1, *shape[:0:-1]))[::-1]
    flat = np.ascontiguousarray(features, F).reshape(len(features), -1)
    slopes = np.zeros((len(offsets), *shape), F)
    for slope, offset, jump in zip(slopes, offsets.tolist(), jumps.tolist(), strict=True):
        _add_squared_steps(flat, jump, F(1 / np.dot(offset, offset)), slope.ravel())
        for axis, step in enumerate(offset):
            if step:  # the flat jump has wrapped around there
                slope[(slice(None),) * axis + (-1 if step > 0 else 0,)] = 0
    return slopes


@kernel
def _add_squared_steps(features: np.ndarray, jump: int, scale: F, out: np.ndarray) -> None:
    for c in range(len(features)):
        here, there = features[c], features[c, jump:]
        for i in range(len(there)):
            out[i] += scale * (here[i] - there[i]) * (here[i] - there[i])
