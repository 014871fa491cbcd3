"""Ids that were stored as floats, and perhaps resampled as if they were greys."""

import numpy as np

ROUNDING = 0.01  # that arithmetic in floats leaves on an id
_RINGING = 0.1  # that a spline leaves a pixel or two from an edge


def is_unit_range(low: float, high: float) -> bool:
    """Whether floats are meant as 0..1: cubic interpolation overshoots it, but not by a half."""
    return bool(low > -0.5 and high < 1.5)


def whole_numbers(values: np.ndarray) -> np.ndarray | None:
    """The integers that finite floats are, but for rounding; None if they are none."""
    ids = np.rint(values)
    can_tell = float(np.abs(ids).max()) < 2**53  # beyond that, every float is whole
    return ids.astype(np.int64) if can_tell and np.abs(values - ids).max() < ROUNDING else None


def interpolated_ids(values: np.ndarray) -> np.ndarray | None:
    """The label map that finite floats were resampled from; None if they are no plateaus on 0.

    A pixel on an edge gets one of the ids around it. Rounding would ring 2 with a false 1.
    """
    from scipy import ndimage

    values = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    ids = np.rint(values)
    ripple = np.minimum(_RINGING + _RINGING**3 * np.abs(ids), 0.5)  # a taller step rings for longer
    is_solid = ndimage.morphological_gradient(values, 3) < ripple
    is_solid &= np.abs(values - ids) < ripple
    if not is_solid.any() or ids[is_solid].min() != 0 or not 0 < ids[is_solid].max() < 2**53:
        return None
    found = _nearest(ids, is_solid)
    around = ndimage.minimum_filter(found, 5), ndimage.maximum_filter(found, 5)
    for other in (*around, _nearest(ids, is_solid & (ids > 0))):  # a thin limb has no plateau
        found = np.where(np.abs(values - other) < np.abs(values - found), other, found)
    is_near = np.abs(values - found) < _RINGING * found
    return found.astype(np.int64) if is_near[found > 0].mean() > 0.5 else None


def _nearest(ids: np.ndarray, where: np.ndarray) -> np.ndarray:
    from scipy.ndimage import distance_transform_edt

    return ids[tuple(distance_transform_edt(~where, return_distances=False, return_indices=True))]


def ids_of(values: np.ndarray) -> np.ndarray | None:
    """The ids that floats stand for, if they stand for any."""
    if not np.isfinite(values).all():
        return None
    return interpolated_ids(values) if (ids := whole_numbers(values)) is None else ids
