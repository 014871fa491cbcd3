"""Facts about pixels, on which the rules decide."""

import numpy as np
from numpy.typing import NDArray

from .errors import Refusal


def has_no_colour(colour: NDArray) -> bool:
    """Tell whether all channels are equal."""
    return all(np.array_equal(colour[..., 0], colour[..., n]) for n in range(1, colour.shape[-1]))


def as_bytes(rgb: NDArray) -> NDArray[np.uint8]:
    """Return colours with 8 bits a channel."""
    if rgb.dtype.kind == "f":
        raise Refusal("has floating-point colours; save it with 8 bits a channel")
    return (rgb >> 8 if rgb.max() > 255 else rgb).astype(np.uint8)


def colour_codes(rgb: NDArray) -> NDArray:
    """Return 0xRRGGBB for each pixel."""
    return as_bytes(rgb) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def colours_of(codes: NDArray) -> NDArray[np.uint8]:
    """Return the RGB of each 0xRRGGBB."""
    return (codes[..., None].astype(np.int64) >> (16, 8, 0)).astype(np.uint8)


def softmax_in(values: NDArray) -> NDArray | None:
    """Return class probabilities with the classes first, be they stored first or last; or None."""
    for axis in (0, -1) if values.ndim > 2 and values.dtype.kind == "f" else ():
        classes = np.moveaxis(values, axis, 0)
        # One row settles it for nearly every file, so that a volume is not summed.
        if all(np.allclose(part.sum(0, float), 1, atol=0.02) for part in (classes[:, 0], classes)):
            return classes
    return None


def levels_of(values: NDArray) -> list[int]:
    """Return the distinct values in order; the usual mask's two are found without a sort."""
    high, nonzero = values.max(initial=0), np.count_nonzero(values)
    if high and 0 < nonzero < values.size and np.count_nonzero(values == high) == nonzero:
        return [0, int(high)]
    flat = values.ravel()
    run_starts = np.append(flat[:1], flat[1:][flat[1:] != flat[:-1]])
    return [int(level) for level in np.unique(run_starts).tolist()]


def border_share(values: NDArray, value: int) -> float:
    """Return the share of the frame, on the last two axes, that equals `value`."""
    sides = values[..., 0, :], values[..., -1, :], values[..., 0], values[..., -1]
    frame = np.concatenate(sides, axis=None)
    return np.count_nonzero(frame == value) / frame.size


def flatness(values: NDArray, where: NDArray) -> float:
    """Return the share of the pixels in `where` that are flat."""
    chosen = flat_pixels(values)[where[..., :-1, :-1]]
    return float(chosen.mean()) if chosen.size else 1.0


def flat_pixels(values: NDArray) -> NDArray[np.bool_]:
    """Mark the pixels, but for the last row and column, that equal the next in both."""
    here = values[..., :-1, :-1]
    return (here == values[..., 1:, :-1]) & (here == values[..., :-1, 1:])


def core_of(region: NDArray, step: int) -> NDArray:
    """Return the pixels of `region` that are still in it `step` to the right and below."""
    return region[..., :-step, :-step] & region[..., step:, :-step] & region[..., :-step, step:]
