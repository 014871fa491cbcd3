"""Cells conditioned on their earlier neighbours, in raster order."""

import numpy as np

from .jit import kernel


@kernel
def context_codes(shapes: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """For each cell of flat bool shapes, its neighbours' values as the bits of a number.

    ``neighbours[d]`` lists the cells before d, nearest first, with -1 for those off the grid.
    """
    codes = np.zeros(shapes.shape, np.int32)
    for n in range(shapes.shape[0]):
        for d in range(shapes.shape[1]):
            for bit in range(neighbours.shape[1]):
                if neighbours[d, bit] >= 0 and shapes[n, neighbours[d, bit]]:
                    codes[n, d] |= 1 << bit
    return codes


@kernel
def draw_in_order(
    perturbed: np.ndarray, neighbours: np.ndarray, by_context: np.ndarray, by_cell: np.ndarray
) -> np.ndarray:
    """Sample cell after cell. `perturbed` is the log-odds without context, plus logistic noise."""
    shapes = np.zeros(perturbed.shape, np.bool_)
    for n in range(perturbed.shape[0]):
        for d in range(perturbed.shape[1]):
            code = 0
            for bit in range(neighbours.shape[1]):
                if neighbours[d, bit] >= 0 and shapes[n, neighbours[d, bit]]:
                    code |= 1 << bit
            local = by_context[code] + by_cell[d, code % by_cell.shape[1]]
            shapes[n, d] = perturbed[n, d] + local > 0
    return shapes
