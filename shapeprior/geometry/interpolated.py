"""Ids that were stored as floats, and perhaps resampled as if they were greys."""

import numpy as np

ROUNDING = 0.01  # that arithmetic in floats leaves on an id
_RINGING = 0.1  # that a spline leaves a pixel or two from an edge
_SOLID = 0.25  # of the objects, at least, lies clear of their interpolated edges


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
    is_solid = ndimage.minimum_filter(ids, 3) == ndimage.maximum_filter(ids, 3)
    is_solid &= np.abs(values - ids) < _RINGING
    if not is_solid.any() or ids[is_solid].min() != 0 or ids.max() >= 2**53:
        return None
    if np.count_nonzero(ids[is_solid]) < _SOLID * np.count_nonzero(ids):
        return None
    places = ndimage.distance_transform_edt(~is_solid, return_distances=False, return_indices=True)
    nearest = ids[tuple(places)]
    lowest, highest = ndimage.minimum_filter(nearest, 5), ndimage.maximum_filter(nearest, 5)
    for other in (lowest, highest):
        nearest = np.where(np.abs(values - other) < np.abs(values - nearest), other, nearest)
    is_thin = (highest == 0) & (values > 0.5) & (np.abs(values - ids) < ROUNDING)  # has no plateau
    return np.where(is_thin, ids, nearest).astype(np.int64)


def ids_of(values: np.ndarray) -> np.ndarray | None:
    """The ids that floats stand for, if they stand for any."""
    if not np.isfinite(values).all():
        return None
    return interpolated_ids(values) if (ids := whole_numbers(values)) is None else ids
