"""Per-pixel work of the tracker. Features are float32 ``(3, rows, columns)``."""

import numpy as np

from .jit import inline, kernel

F = np.float32


@inline
def _likeness(squared_distance: F) -> F:
    """A bell with heavy tails, which needs no exponential."""
    bell = F(1) / (F(1) + squared_distance)
    return bell * bell


@kernel
def nearest_colours(
    features: np.ndarray, others: np.ndarray, inside: np.ndarray, step: int
) -> np.ndarray:
    """Each pixel's least squared distance to `others` nearby: of background, and of object.

    Nearby are 7 × 7 places, `step` apart. Those where `inside` exceeds one half are object. The
    distance is at most 1.
    """
    _, rows, columns = features.shape
    least = np.ones((2, rows, columns), F)
    for row in range(rows):
        for there in range(row - 3 * step, row + 4 * step, step):
            if not 0 <= there < rows:
                continue
            for move in range(-3 * step, 4 * step, step):
                count = columns - abs(move)
                if count <= 0:
                    continue
                ours, theirs = max(-move, 0), max(move, 0)
                a, x = features[0, row, ours:], others[0, there, theirs:]
                b, y = features[1, row, ours:], others[1, there, theirs:]
                c, z = features[2, row, ours:], others[2, there, theirs:]
                background, object_ = least[0, row, ours:], least[1, row, ours:]
                labels = inside[there, theirs:]
                for i in range(count):
                    distance = (a[i] - x[i]) ** 2 + (b[i] - y[i]) ** 2 + (c[i] - z[i]) ** 2
                    is_object = F(labels[i] > F(0.5))
                    background[i] = min(background[i], distance + is_object)
                    object_[i] = min(object_[i], distance + (F(1) - is_object))
    return least


@kernel
def sharpen(
    share: np.ndarray, pixels: np.ndarray, blocks: np.ndarray, values: np.ndarray, width: float
) -> None:
    """Joint bilateral upsampling: redo `share` wherever it lies between 0.1 and 0.9.

    `share` and `pixels` ``(rows, columns, channels)`` have full resolution. `blocks` is `pixels`
    reduced, and `values` is the map of those blocks.
    """
    rows, columns = values.shape
    down, across, scale = F(rows / len(share)), F(columns / share.shape[1]), F(0.25 / width**2)
    for row in range(share.shape[0]):
        for column in range(share.shape[1]):
            if not F(0.1) < share[row, column] < F(0.9):
                continue
            y, x = (row + F(0.5)) * down - F(0.5), (column + F(0.5)) * across - F(0.5)
            top, left = int(y + F(0.5)), int(x + F(0.5))
            inside = total = F(1e-12)
            for i in range(max(top - 1, 0), min(top + 2, rows)):
                for j in range(max(left - 1, 0), min(left + 2, columns)):
                    distance = F(0)
                    for c in range(pixels.shape[2]):
                        distance += (F(pixels[row, column, c]) - F(blocks[i, j, c])) ** 2
                    weight = _likeness(scale * distance) * _likeness((y - i) ** 2 + (x - j) ** 2)
                    inside += weight * values[i, j]
                    total += weight
            share[row, column] = inside / total
