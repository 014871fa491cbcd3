"""Tell a segmenter's probabilities from its masks. The table in docs/refine.md states the rules."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .decoding import decode
from .errors import Refusal, blaming
from .looks import FLAT, is_cut_out, is_inverted
from .measures import flatness, has_no_colour, levels_of
from .raster import Raster, Spacing, native, split_alpha

_MOST_LABELS = 34  # the most parts of a prior, with background and void
_COMPACT = 0.25  # of its box, that an object fills; a grey level is scattered, or a thin ring
_INSTANCES = "an instance map needs shapeprior.adapters.refine_instances, or one id with label="


def read_probability(
    path: Path, invert: bool | None = None
) -> tuple[NDArray, Spacing | None] | None:
    """Return a file's probabilities and spacing, or None if it is for the mask rules to read."""
    with blaming(path):
        raster = decode(path)
        if (values := _one_channel(raster)) is None:
            return None
        values = native(values)
        if values.dtype.kind == "f":
            return None if invert else (values, raster.spacing)
        if len(levels := levels_of(values)) <= _MOST_LABELS:
            return None
        white = _white(values, levels)
        if is_inverted(values > white // 2, True, raster.is_picture, invert):
            values = white - values
        return values / np.float32(white), raster.spacing


def _one_channel(raster: Raster) -> NDArray | None:
    """Return the greys, however they are stored; None for colours and for a cut-out."""
    colour, alpha = split_alpha(raster.channels())
    return colour[..., 0] if has_no_colour(colour) and not is_cut_out(colour, alpha) else None


def _white(values: NDArray, levels: list[int]) -> int:
    """Return the integer that stands for certainty, or refuse those that leave it open."""
    if _are_instances(values, levels):
        raise Refusal(f"has {len(levels) - 1} ids, not probabilities; {_INSTANCES}")
    white = np.iinfo(values.dtype).max
    if values.dtype not in (np.uint8, np.uint16) or levels[-1] <= white // 2:
        raise Refusal(
            f"has {values.dtype} values from {levels[0]} to {levels[-1]}, on a scale that cannot "
            "be told; save probabilities as floats in 0..1, or cut them with threshold="
        )
    return white


def _are_instances(values: NDArray, levels: list[int]) -> bool:
    """Tell whether the usual level is one solid object."""
    from scipy import ndimage

    if values.ndim < 2 or flatness(values, (values > levels[0]) & (values < levels[-1])) < FLAT:
        return False
    ranks = np.searchsorted(levels, values)
    boxes = [ranks[box].size for box in ndimage.find_objects(ranks)]
    return bool(np.median(np.bincount(ranks.ravel())[1:] / boxes) > _COMPACT)
