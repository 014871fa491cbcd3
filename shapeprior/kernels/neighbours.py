"""Pixel neighbourhoods in any number of dimensions."""

from functools import cache
from itertools import product

import numpy as np


@cache
def half_neighbourhood(ndim: int) -> tuple[np.ndarray, np.ndarray]:
    """One of each pair of opposite neighbours, and its share of a cut's length.

    Images get diagonals too, which keep outlines from turning into boxes. Volumes make do with
    the axes, as thirteen arcs a voxel would cost too much.
    """
    offsets = np.array([o for o in product((-1, 0, 1), repeat=ndim) if o > (0,) * ndim])
    offsets = offsets[np.abs(offsets).sum(1) <= (2 if ndim == 2 else 1)]
    shares = 1 / np.linalg.norm(offsets, axis=1)
    return offsets, (shares / (shares @ np.abs(offsets[:, 0]))).astype(np.float32)


def pairs(offset: np.ndarray) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Indices of all pixels that have a neighbour at `offset`, and of those neighbours."""

    def part(step: int) -> slice:
        return slice(max(-step, 0), -step if step > 0 else None)

    return tuple(map(part, offset.tolist())), tuple(map(part, (-offset).tolist()))
