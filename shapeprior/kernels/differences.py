"""Differences between neighbouring cells, in any number of dimensions."""

import math

import numpy as np

from .jit import kernel

F = np.float32


def _lines(array: np.ndarray, axis: int) -> tuple[np.ndarray, int]:
    """A contiguous array as rows in which the next cell along `axis` lies a stride further on."""
    stride = math.prod(array.shape[axis + 1 :])
    return array.reshape(-1, array.shape[axis] * stride), stride


def slopes(values: np.ndarray) -> np.ndarray:
    """`np.gradient`, stacked and in float32; zero along an axis of one cell."""
    values, out = np.ascontiguousarray(values, F), np.zeros((values.ndim, *values.shape), F)
    for axis, size in enumerate(values.shape):
        if size > 1:
            _central_differences(*_lines(values, axis), _lines(out[axis], axis)[0])
    return out


@kernel
def _central_differences(lines: np.ndarray, stride: int, out: np.ndarray) -> None:
    last = lines.shape[1] - stride
    for n in range(len(lines)):
        line, ahead, middle = lines[n], lines[n, 2 * stride :], out[n, stride:]
        for i in range(len(ahead)):
            middle[i] = F(0.5) * (ahead[i] - line[i])
        for i in range(stride):
            out[n, i] = line[stride + i] - line[i]
            out[n, last + i] = line[last + i] - line[last - stride + i]


def add_edges(votes: np.ndarray, known: np.ndarray, signed: np.ndarray, size: np.ndarray) -> None:
    """For contiguous stacks of maps: add to each cell its steps down to all its neighbours.

    A step counts as much as the less `known` of its ends. `size` gets the absolute values.
    """
    for axis in range(1, votes.ndim):
        rows, stride = _lines(votes, axis)
        _add_edges(stride, rows, *(one.reshape(rows.shape) for one in (known, signed, size)))


@kernel
def _add_edges(
    stride: int, votes: np.ndarray, known: np.ndarray, signed: np.ndarray, size: np.ndarray
) -> None:
    steps = np.empty(votes.shape[1] - stride, F)
    for n in range(len(votes)):
        next_vote, next_known = votes[n, stride:], known[n, stride:]
        for i in range(len(steps)):
            steps[i] = (votes[n, i] - next_vote[i]) * min(known[n, i], next_known[i])
            signed[n, i] += steps[i]
            size[n, i] += abs(steps[i])
        next_signed, next_size = signed[n, stride:], size[n, stride:]
        for i in range(len(steps)):
            next_signed[i] -= steps[i]
            next_size[i] += abs(steps[i])
