"""Exact minimum cuts on grids."""

import numpy as np
from numpy.typing import NDArray

from shapeprior.kernels.jit import inline, kernel

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]


@inline
def _columns_with_neighbour(row: int, shape: Ints, step: Ints) -> tuple[int, int]:
    """The range of columns in `row` from which `step` stays on the grid."""
    for axis in range(len(shape) - 2, -1, -1):
        if not 0 <= row % shape[axis] + step[axis] < shape[axis]:
            return 0, 0
        row //= shape[axis]
    return max(0, -step[-1]), min(shape[-1], shape[-1] - step[-1])


@kernel
def find_undecided(
    unary: Floats, weights: Floats, shape: Ints, steps: Ints, jumps: Ints, undecided: Bools
) -> None:
    """Mark the pixels whose edges could outweigh their unary."""
    width = shape[-1]
    pull = np.empty(width)
    for row in range(len(unary) // width):
        start = row * width
        pull[:] = 0
        for arc in range(len(steps)):
            first, stop = _columns_with_neighbour(row, shape, steps[arc])
            owner = start + first + jumps[arc] * (arc & 1)
            edges, total = weights[arc >> 1, owner:], pull[first:]
            for i in range(stop - first):
                total[i] += edges[i]
        gain, marks = unary[start:], undecided[start:]
        for i in range(width):
            marks[i] = (-pull[i] < gain[i]) & (gain[i] <= pull[i])


@kernel
def build_graph(
    unary: Floats,
    weights: Floats,
    shape: Ints,
    steps: Ints,
    jumps: Ints,
    pixels: Ints,
    excess: Floats,
    heads: Ints,
    residual: Floats,
) -> None:
    """Link the undecided `pixels`; edges to decided ones become part of the excess."""
    width, count, degree = shape[-1], len(pixels), len(steps)
    firsts, stops = np.empty(degree, np.int64), np.empty(degree, np.int64)
    cursors = np.zeros(degree, np.int64)
    row_end = 0
    for node in range(count):
        pixel = pixels[node]
        if pixel >= row_end:
            row = pixel // width
            row_end = (row + 1) * width
            for arc in range(degree):
                first, stop = _columns_with_neighbour(row, shape, steps[arc])
                firsts[arc], stops[arc] = row * width + first, row * width + stop
        gain = np.float64(unary[pixel])
        for arc in range(degree):
            head, capacity = node, 0.0
            if firsts[arc] <= pixel < stops[arc]:
                other = pixel + jumps[arc]
                weight = weights[arc >> 1, other if arc & 1 else pixel]
                cursor = cursors[arc]
                while cursor < count - 1 and pixels[cursor] < other:
                    cursor += 1
                cursors[arc] = cursor
                if pixels[cursor] == other:
                    head, capacity = cursor, weight
                else:
                    gain += weight if unary[other] > 0 else -weight
            heads[node, arc], residual[node, arc] = head, capacity
        excess[node] = gain


@kernel
def source_side(excess: Floats, heads: Ints, residual: Floats) -> Bools:
    """Move deficits towards excess until none can; return the nodes that excess still reaches."""
    count, degree = heads.shape
    depth, order = np.empty(count, np.int32), np.empty(count, np.int32)
    while True:
        size = 0
        for node in range(count):
            depth[node] = excess[node] > 0
            if depth[node]:
                order[size] = node
                size += 1
        roots, done = size, 0
        while done < size:
            node = order[done]
            done += 1
            for arc in range(degree):
                head = heads[node, arc]
                if depth[head] == 0 and residual[node, arc] > 0:
                    depth[head] = depth[node] + 1
                    order[size] = head
                    size += 1
        moved = False
        for i in range(size - 1, roots - 1, -1):
            node = order[i]
            for arc in range(degree):
                head = heads[node, arc]
                if excess[node] < 0 and depth[head] == depth[node] - 1:
                    flow = min(-excess[node], residual[head, arc ^ 1])
                    residual[head, arc ^ 1] -= flow
                    residual[node, arc] += flow
                    excess[node] += flow
                    excess[head] -= flow
                    moved = True
        if not moved:
            return depth > 0
