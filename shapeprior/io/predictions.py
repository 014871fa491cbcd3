"""Tell a segmenter's probabilities from its masks. The table in docs/commands.md has the rules."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..geometry.interpolated import ids_of, is_unit_range, whole_numbers
from ..keywords import keyword
from .decoding import decode
from .errors import Refusal, blaming
from .forms import Form, form_of
from .looks import FLAT, is_cut_out, is_inverted
from .measures import flatness, has_no_colour, levels_of, softmax_in
from .options import Options
from .raster import Raster, native, split_alpha
from .rules import LabelMap

_MOST_LABELS = 34  # the most parts of a prior, with background and void
_COMPACT = 0.25  # of its box, that an object fills; a grey level is scattered, or a thin ring


class Prediction(NamedTuple):
    """A segmenter's output."""

    form: Form
    probability: NDArray | None = None
    """With NaN where it is void. None if the file is a mask, which `form` then holds."""


def read_prediction(path: Path, options: Options) -> Prediction:
    """Read probabilities if the file holds them and no option picks from it, and else a mask."""
    with blaming(path):
        raster = decode(path, options.key)
        picks = options.settles_labels or options.labels is False or options.threshold is not None
        if picks or raster.segments or not (found := _probability(raster, options.invert)):
            return Prediction(form_of(path, raster, options))
        values, on_white = found
        cut = LabelMap(np.broadcast_to(False, values.shape), [1], is_cut=True, is_inverted=on_white)
        return Prediction(Form(path, replace(raster, pixels=values), cut), values)


def _probability(raster: Raster, invert: bool | None) -> tuple[NDArray, bool] | None:
    """Return the probabilities, and whether they are stored dark on light."""
    if (classes := softmax_in(raster.pixels)) is not None:
        return native(classes), False
    if (values := _one_channel(raster)) is None:
        return None
    values = native(values)
    if values.dtype.kind == "f":
        if invert or _are_ids(finite := np.nan_to_num(values)):
            return None
        if not is_unit_range(finite.min(), finite.max()):
            raise Refusal(
                f"has values from {finite.min():g} to {finite.max():g}, which are neither ids nor "
                f"probabilities; apply a sigmoid if they are logits, or pass {keyword('threshold')}"
            )
        return values.clip(0, 1), False
    if len(levels := levels_of(values)) <= _MOST_LABELS:
        return None
    white = _white(values, levels)
    on_white = is_inverted(values > white // 2, True, raster.is_picture, invert)
    return (white - values if on_white else values) / np.float32(white), on_white


def _are_ids(values: NDArray) -> bool:
    """Whole logits, such as ±4, have no 0."""
    if is_unit_range(values.min(), values.max()):
        return whole_numbers(values) is not None
    return (ids := ids_of(values)) is not None and bool(ids.min() >= 0 or (ids == 0).any())


def _one_channel(raster: Raster) -> NDArray | None:
    """Return the greys, however they are stored; None for colours and for a cut-out."""
    colour, alpha = split_alpha(raster.channels())
    return colour[..., 0] if has_no_colour(colour) and not is_cut_out(colour, alpha) else None


def _white(values: NDArray, levels: list[int]) -> int:
    """Return the integer that stands for certainty, or refuse those that leave it open."""
    if _are_instances(values, levels):
        raise Refusal(
            f"has {len(levels) - 1} ids, not probabilities; take each as an object with "
            f"{keyword('instances', True)}, or pick one with {keyword('label')}"
        )
    white = np.iinfo(values.dtype).max
    if values.dtype not in (np.uint8, np.uint16) or levels[-1] <= white // 2:
        raise Refusal(
            f"has {values.dtype} values from {levels[0]} to {levels[-1]}, on a scale that cannot "
            f"be told; save probabilities as floats in 0..1, or cut with {keyword('threshold')}"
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
