"""What callers may pass, checked once at the door."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .geometry import windows
from .geometry.interpolated import ids_of, is_unit_range
from .geometry.windows import Window

Box = Sequence[float] | tuple[slice, ...]
"""OpenCV's ``(x, y, width, height)``, or a slice for each axis."""

Spacing = Sequence[float] | float | None

MAX_PIXELS = 1 << 27
"""Of an image: ten times a phone's photo."""


def kept_axes(shape: Sequence[int], ndim: int = 2) -> list[int]:
    """The one rule for axes of length one: they go, first to last, until `ndim` axes are left.

    Batches and channels add such axes, and so does a slice that is saved as a volume.
    """
    single = [axis for axis, length in enumerate(shape) if length == 1]
    dropped = single[: max(len(shape) - ndim, 0)]
    return [axis for axis in range(len(shape)) if axis not in dropped]


def squeezed(array: np.ndarray, ndim: int = 2) -> np.ndarray:
    """A view with the axes that `kept_axes` gives."""
    if array.ndim <= ndim:
        return array
    return array.reshape([array.shape[axis] for axis in kept_axes(array.shape, ndim)])


def squeezed_set(masks: Iterable[Any], spacing: Any) -> tuple[Iterable[Any], Any]:
    """Training masks and their spacing, without axes of length one. Others are left as they are."""
    given = masks if isinstance(masks, Sequence | np.ndarray) else list(masks)
    shape = np.shape(given[0]) if len(given) else ()
    if len(axes := kept_axes(shape)) == len(shape):
        return given, spacing
    if np.shape(spacing)[-1:] == (len(shape),):
        spacing = np.take(spacing, axes, -1).tolist()
    return [squeezed(np.asarray(mask)) for mask in given], spacing


def as_numbers(values: ArrayLike, name: str, ndim: int | None = None) -> np.ndarray:
    """A real array with pixels, of rank `ndim`, without NaN."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be an array of numbers, not {type(values).__name__} of {array.dtype}; "
            "read files with shapeprior.read_mask or shapeprior.io.read_image"
        )
    if ndim is not None and (array := squeezed(array, ndim)).ndim != ndim:
        raise ValueError(f"{name} must have {ndim} axes, but its shape is {np.shape(values)}")
    if not array.size:
        raise ValueError(f"{name} has no pixels: its shape is {array.shape}")
    if array.dtype.kind == "f" and np.isnan(array.min()):
        raise ValueError(f"{name} contains NaN; replace it, or mark those pixels as unknown")
    return array


def as_probability(values: ArrayLike, name: str, ndim: int | None = None) -> np.ndarray:
    """A mask as bool, or probabilities as float32."""
    array = as_numbers(values, name, ndim)
    if array.dtype == bool:
        return array
    low, high = array.min(), array.max()
    if low >= 0 and high <= 1:
        return array.astype(np.float32 if array.dtype.kind == "f" else bool, copy=False)
    if array.dtype.kind == "f" and is_unit_range(low, high):
        return array.clip(0, 1).astype(np.float32, copy=False)
    ids = ids_of(array) if array.dtype.kind == "f" else array
    if (
        ids is not None
        and ids.min() >= 0
        and ids.max() == 255
        and ((ids == 0) | (ids == 255)).all()
    ):
        return ids > 0
    cure = (
        "apply a sigmoid if they are logits"
        if array.dtype.kind == "f" and (ids is None or ids.min() < 0)
        else f"pick a label with `{name} == label`, or divide grey levels by their maximum"
    )
    raise ValueError(
        f"{name} must be a mask (bool, 0/1 or 0/255) or probabilities in 0..1, "
        f"but its values run from {low:g} to {high:g}; {cure}"
    )


def as_mask(values: ArrayLike, name: str, shape: tuple[int, ...]) -> np.ndarray:
    """A bool array of the given shape."""
    if (given := as_numbers(values, name)).shape == (4,):
        raise ValueError(f"{name} must be a mask of shape {shape}; to give a box, use box=")
    require_shape(given := squeezed(given, len(shape)), name, shape)
    array = as_probability(given, name)
    return array if array.dtype == bool else array > 0.5


def require_shape(array: np.ndarray, name: str, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but it must have shape {shape}")


def as_window(box: Box, shape: tuple[int, ...]) -> Window:
    """A box as a window. It may cross the image's border, but must overlap the image."""
    parts = list(box) if np.iterable(box) else []
    if len(parts) == len(shape) and all(isinstance(part, slice) for part in parts):
        start = np.array([getattr(part, "start") or 0 for part in parts], float)  # noqa: B009
        stops = (getattr(part, "stop") for part in parts)  # noqa: B009
        stop = np.array([n if end is None else end for end, n in zip(stops, shape, strict=True)])
    elif len(parts) == 4 and len(shape) == 2 and all(isinstance(part, Real) for part in parts):
        x, y, width, height = np.array(parts, float)
        if 0 < width < 1 and 0 < height < 1:
            raise ValueError(f"box {box!r} must be in pixels, not in shares of the image")
        start, stop = np.array([y, x]), np.array([y + height, x + width])
    else:
        raise ValueError(f"box must be (x, y, width, height) or {len(shape)} slices, not {box!r}")
    if not (np.isfinite(stop - start).all() and (stop > start).all()):
        raise ValueError(f"box {box!r} must have a positive, finite width and height")
    if (start >= shape).any() or (stop <= 0).any():
        size = " × ".join(map(str, shape[::-1]))
        raise ValueError(f"box {box!r} lies outside the image, which is {size} (width first)")
    reach = 4 * np.array(shape)  # a box far larger than the image says no more than this does
    return windows.between(np.maximum(start, -reach), np.minimum(stop, reach))


def as_spacing(spacing: Spacing, ndim: int) -> tuple[float, ...] | None:
    """One positive pixel size for each axis."""
    if spacing is None:
        return None
    sizes = np.asarray(spacing, float)
    if sizes.shape not in ((), (ndim,)) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise ValueError(f"spacing must be {ndim} positive numbers, not {spacing!r}")
    return tuple(np.broadcast_to(sizes, ndim).tolist())


def as_weight(weight: float) -> float:
    """A prior's strength."""
    if not 0 <= weight < np.inf:
        raise ValueError(f"weight must be a finite number, 0 or more, not {weight!r}")
    return float(weight)


def as_prediction(
    values: ArrayLike, name: str, ndim: int, labels: tuple[int, ...] = ()
) -> np.ndarray:
    """A segmenter's output in one form, for a prior with `ndim` axes and these part `labels`.

    That is a map with `ndim` axes or, for several parts, class probabilities ``(classes, ...)``.
    Axes of length one go, a softmax of two classes gives the object's probability, and floats that
    stand for labels become integers. An array that is in this form is not copied.
    """
    array = squeezed(as_numbers(values, name), ndim)
    if array.dtype.kind != "f":
        return array
    if array.ndim == ndim + 1:
        count = 1 + max(len(labels), 1)
        if len(array) != count and array.shape[-1] == count:  # as Keras gives them
            array = np.moveaxis(array, -1, 0)
        if len(array) == count == 2:
            return _as_softmax(array, name, count)[1]
    elif labels and array.ndim == ndim and not is_unit_range(array.min(), array.max()):
        return array if (ids := ids_of(array)) is None else ids
    return array


def _as_softmax(array: np.ndarray, name: str, count: int) -> np.ndarray:
    classes = as_probability(array, name)
    if len(classes) != count or not np.allclose(array.sum(0), 1, atol=0.02):
        raise ValueError(
            f"{name} must hold the probabilities of {count} classes on its first "
            "axis, background first, and they must sum to 1"
        )
    return classes


def as_classes(
    values: ArrayLike, name: str, ndim: int, labels: tuple[int, ...] = ()
) -> tuple[np.ndarray, np.ndarray | None]:
    """The object, as `as_probability` gives it, and each part's share of it if those are given.

    With `labels`, integers are label maps. Floats with one more axis are class probabilities.
    """
    array = as_prediction(values, name, ndim, labels)
    if len(labels) > 1 and array.dtype.kind == "f" and array.ndim == ndim + 1:
        classes = _as_softmax(array, name, 1 + len(labels))
        return 1 - classes[0], classes[1:] / classes[1:].sum(0).clip(1e-9)
    if not labels or array.dtype.kind in "bf":
        return as_probability(array, name, ndim), None
    parts = np.array([as_numbers(array, name, ndim) == label for label in labels])
    inside = np.asarray(parts.any(0))
    if (unseen := array[~inside & (array != 0)]).size:
        raise ValueError(
            f"{name} has the label {unseen[0]}, but this prior knows only {list(labels)}; "
            "pass a bool mask to mean any part"
        )
    return inside, parts if len(labels) > 1 else None


def as_image(image: ArrayLike, ndim: int) -> np.ndarray:
    """An image with a last axis of one (grey) or three (colour) channels; alpha is dropped."""
    array = squeezed(as_numbers(image, "image"), ndim + 1)
    array = squeezed(array, ndim) if array.ndim and array.shape[-1] > 4 else array
    if array.ndim == ndim == 3 and array.shape[-1] in (3, 4):
        raise ValueError(
            f"image has shape {array.shape}, like a photo, but the prior is of volumes"
        )
    array = array[..., None] if array.ndim == ndim else array
    if array.ndim != ndim + 1 or array.shape[-1] > 4:
        raise ValueError(
            f"image must be grey with {ndim} axes, or colour with a last axis of 3 or 4 channels, "
            f"but its shape is {np.shape(image)}"
        )
    if array[..., 0].size > MAX_PIXELS:
        raise ValueError(f"image has more than {MAX_PIXELS:,} pixels; crop it around the object")
    if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
        raise ValueError("image contains infinite values; replace them")
    return array[..., : 3 if array.shape[-1] >= 3 else 1]
