"""The minimum cut of a grid, for callers whose arrays are known to be valid."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from shapeprior.kernels import maxflow

Offsets = Sequence[Sequence[int]] | NDArray[np.integer]

ROUND_TRIPS = 2  # of sweeps; more cost about as much as they save
MIN_EVIDENCE_TO_SWEEP = 0.05  # as a share of the nodes; sweeps would scatter sparser evidence


def axis_offsets(ndim: int) -> NDArray[np.int64]:
    """One step along each axis, the last axis first: in 2-D, right and then down."""
    return np.eye(ndim, dtype=np.int64)[::-1]


def grid_cut(unary: NDArray, weights: NDArray, offsets: Offsets | None = None) -> NDArray[np.bool_]:
    """`shapeprior.adapters.min_cut` without its checks.

    Contiguous float32 and float64 arrays are read in place; any others are copied.
    """
    labels = np.greater(unary, 0, order="C")
    if labels.size == 0 or len(weights) == 0:
        return labels
    hashable = None if offsets is None else tuple(map(tuple, offsets))
    shape, steps, jumps, ahead = _geometry(unary.shape, hashable)
    grid = (_as_floats(unary, (-1,)), _as_floats(weights, (-1, unary.size)), shape, steps, jumps)

    undecided = np.empty(unary.size, bool)
    maxflow.find_undecided(*grid, undecided)
    pixels = undecided.nonzero()[0]

    table = (len(pixels), len(steps))
    excess, heads, residual = np.empty(len(pixels)), np.empty(table, np.uint32), np.empty(table)
    maxflow.build_graph(*grid, pixels, excess, heads, residual)

    if np.count_nonzero(excess) > MIN_EVIDENCE_TO_SWEEP * len(excess):
        for _ in range(ROUND_TRIPS):
            maxflow.sweep(excess, heads, residual, ahead, False)
            maxflow.sweep(excess, heads, residual, ahead ^ 1, True)

    trees = np.zeros(len(pixels), maxflow.TREE_NODE)
    maxflow.find_source_side(excess, heads, residual, trees)
    labels.ravel()[pixels] = trees["side"] == maxflow.SOURCE
    return labels


@lru_cache(maxsize=64)
def _geometry(
    shape: tuple[int, ...], offsets: tuple[tuple[int, ...], ...] | None
) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """The kernels' `shape`, `steps` and `jumps`, and of each pair of arcs the one that leads on."""
    forward = axis_offsets(len(shape)) if offsets is None else np.array(offsets, np.int64)
    steps = forward.repeat(2, axis=0)
    steps[1::2] *= -1
    strides = np.cumprod((1, *shape[:0:-1]))[::-1]
    jumps = steps @ strides
    ahead = np.arange(0, len(steps), 2, dtype=np.uint32) + (jumps[::2] < 0)
    return np.array(shape, np.int64), steps, jumps, ahead


def _as_floats(array: NDArray, shape: tuple[int, ...]) -> NDArray:
    """A contiguous view, always read-only so that Numba compiles one variant for each dtype."""
    dtype = np.float32 if array.dtype == np.float32 else np.float64
    view = np.ascontiguousarray(array, dtype).reshape(shape)
    view.flags.writeable = False
    return view
