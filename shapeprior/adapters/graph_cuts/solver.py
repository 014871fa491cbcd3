"""The exact minimum cut of a grid, for users who build their own energy."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shapeprior.kernels.grid_cut import axis_offsets, grid_cut

MAX_WEIGHT = 1e300  # sums of larger ones could overflow


def min_cut(
    unary: ArrayLike, weights: ArrayLike, offsets: ArrayLike | None = None
) -> NDArray[np.bool_]:
    """Find the best binary labelling of a grid, exactly.

    The result minimises the weights of the edges that join object to background, minus the
    sum of `unary` over the object. Flows are computed in float64, whose rounding decides between
    equally good labellings; a region with no evidence at all is background.

    Parameters
    ----------
    unary : array_like, any number of dimensions
        The gain of giving each pixel to the object, such as its log-odds. ``inf`` forces
        object and ``-inf`` background. Pixels whose unary outweighs their edges never enter
        the graph, so a narrow band in a large image is cheap.
    weights : array_like, shape (len(offsets), *unary.shape)
        ``weights[k][p]`` is the cost of labelling pixels ``p`` and ``p + offsets[k]``
        differently: finite and not negative. Edges that would leave the grid are ignored.
    offsets : array_like of int, shape (n, unary.ndim), optional
        The steps from a pixel to its neighbours, one for each pair of opposite directions.
        By default one step along each axis, the last axis first: in 2-D ``[(0, 1), (1, 0)]``,
        the right and the lower neighbour. Add ``(1, 1)`` and ``(1, -1)`` for the diagonals.

    Returns
    -------
    ndarray of bool, shaped like `unary`
        True on the object.

    Raises
    ------
    ValueError
        If the shapes disagree, a unary is NaN, a weight is negative or not finite, or an
        offset is zero or not whole.

    Examples
    --------
    Smoothing fills the weak hole and drops the weak speck:

    >>> import numpy as np
    >>> from shapeprior.adapters import min_cut
    >>> unary = np.array([[3, 3, 3, -3, -3, -3],
    ...                   [3, -1, 3, -3, 1, -3],
    ...                   [3, 3, 3, -3, -3, -3]])
    >>> min_cut(unary, np.ones((2, 3, 6))).astype(int)
    array([[1, 1, 1, 0, 0, 0],
           [1, 1, 1, 0, 0, 0],
           [1, 1, 1, 0, 0, 0]])
    """
    unary = _checked_unary(unary)
    offsets = (
        axis_offsets(unary.ndim) if offsets is None else _checked_offsets(offsets, unary.shape)
    )
    return grid_cut(unary, _checked_weights(weights, offsets, unary.shape), offsets)


def _real_array(values: ArrayLike, name: str) -> NDArray:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} is ragged; give all its parts the same shape") from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _checked_unary(values: ArrayLike) -> NDArray:
    unary = _real_array(values, "unary")
    if unary.ndim == 0:
        raise ValueError("unary must be an array with one value for each pixel, not a scalar")
    if np.isnan(unary.min(initial=0)):
        raise ValueError("unary contains NaN; use 0 where nothing is known")
    return unary


def _checked_offsets(values: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.int64]:
    offsets = _real_array(values, "offsets")
    if offsets.shape[1:] != (len(shape),):
        raise ValueError(
            f"offsets must have shape (n, {len(shape)}), one step for each map of weights, "
            f"not {offsets.shape}"
        )
    if (offsets != np.trunc(offsets, dtype=float)).any():
        raise ValueError("offsets must be whole numbers of pixels")
    if not offsets.any(axis=1).all():
        raise ValueError("offsets contains a zero step, which joins a pixel to itself; remove it")
    # Longer steps leave the grid all the same, and could overflow an index.
    return np.clip(offsets, np.negative(shape), shape).astype(np.int64)


def _checked_weights(values: ArrayLike, offsets: NDArray, shape: tuple[int, ...]) -> NDArray:
    weights = _real_array(values, "weights")
    if weights.shape != (len(offsets), *shape):
        raise ValueError(
            f"weights must have shape {(len(offsets), *shape)}, one map like unary for each of "
            f"the offsets {offsets.tolist()}, not {weights.shape}"
        )
    # The first test is the quick one; the second forgives edges that leave the grid.
    if not (_are_costs(weights) or all(map(_are_costs, map(_on_grid, weights, offsets)))):
        raise ValueError(
            "weights must be finite and not negative; use 0 for no edge, and a large number "
            f"(up to {MAX_WEIGHT}) for one that must not be cut"
        )
    return weights


def _are_costs(weights: NDArray) -> bool:
    return bool(weights.min(initial=0) >= 0 and float(weights.max(initial=0)) <= MAX_WEIGHT)


def _on_grid(weights: NDArray, offset: NDArray) -> NDArray:
    """The part of one map of weights whose edges end on the grid."""
    return weights[tuple(slice(-step, None) if step <= 0 else slice(-step) for step in offset)]
