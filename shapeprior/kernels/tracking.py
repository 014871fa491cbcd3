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
def count_by_place(
    colours: np.ndarray, weights: np.ndarray, down: np.ndarray, across: np.ndarray, out: np.ndarray
) -> None:
    """Add each pixel's weight to ``out[down, across, colour]``, at the nearest place."""
    for row in range(len(down)):
        counts = out[int(down[row] + F(0.5))]
        for column in range(len(across)):
            counts[int(across[column] + F(0.5)), colours[row, column]] += weights[row, column]


@kernel
def read_by_place(
    table: np.ndarray, colours: np.ndarray, down: np.ndarray, across: np.ndarray
) -> np.ndarray:
    """``table[down, across, colour]``, linear between places. Places lie short of the last."""
    out = np.empty(colours.shape, F)
    for row in range(len(down)):
        top = int(down[row])
        upper, lower, y = table[top], table[top + 1], down[row] - F(top)
        for column in range(len(across)):
            left, colour = int(across[column]), colours[row, column]
            x = across[column] - F(left)
            above = upper[left, colour] + x * (upper[left + 1, colour] - upper[left, colour])
            below = lower[left, colour] + x * (lower[left + 1, colour] - lower[left, colour])
            out[row, column] = above + y * (below - above)
    return out


@kernel
def sharpen(
    share: np.ndarray, pixels: np.ndarray, blocks: np.ndarray, mask: np.ndarray, width: float
) -> None:
    """Joint bilateral upsampling: redo `share` wherever it lies strictly between 0 and 1.

    `share` and `pixels` ``(rows, columns, channels)`` have full resolution. `blocks` is `pixels`
    reduced by a whole factor, and `mask` is its labelling.
    """
    factor, scale = pixels.shape[0] // blocks.shape[0], F(1 / width**2)
    for row in range(share.shape[0]):
        for column in range(share.shape[1]):
            if not F(0) < share[row, column] < F(1):
                continue
            y, x = (row + F(0.5)) / factor - F(0.5), (column + F(0.5)) / factor - F(0.5)
            top, left = row // factor, column // factor
            inside = total = F(1e-12)
            for i in range(max(top - 1, 0), min(top + 2, mask.shape[0])):
                for j in range(max(left - 1, 0), min(left + 2, mask.shape[1])):
                    distance = F(0)
                    for c in range(pixels.shape[2]):
                        distance += (F(pixels[row, column, c]) - F(blocks[i, j, c])) ** 2
                    weight = _likeness(scale * distance) * _likeness((y - i) ** 2 + (x - j) ** 2)
                    inside += weight * mask[i, j]
                    total += weight
            share[row, column] = inside / total
