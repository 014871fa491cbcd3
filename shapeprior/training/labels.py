"""Telling masks from maps of part labels, and both from what is neither."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..geometry.interpolated import ids_of, is_unit_range
from ..keywords import keyword

MAX_PARTS = 32
RECURRING = 0.5  # a part occurs in at least this share of the training masks


def label_values(masks: Iterable[Any]) -> tuple[int, ...]:
    """The part labels of a training set; none if it holds masks or probabilities."""
    seen: Counter[float] = Counter()
    count, binary = 0, True
    for mask in map(np.asarray, masks):
        count += 1
        if mask.dtype.kind == "f" and mask.size and mask.max() > 1:
            if is_unit_range(mask.min(), mask.max()):
                continue
            mask = mask if (ids := ids_of(mask)) is None else ids
        if mask.dtype.kind not in "iuf" or not mask.size or not mask.max() > 1:
            values = [1] if mask.dtype.kind in "iu" else []
        else:
            values = np.unique(mask[mask != 0]).tolist()
        binary &= values in ([], [1], [255])
        seen.update(values)
        if len(seen) > MAX_PARTS or any(value < 0 or value % 1 for value in values):
            raise ValueError(
                f"masks hold values that are not part labels (whole, positive, at most {MAX_PARTS} "
                "different ones); threshold grey levels, scale probabilities to 0..1, or split "
                f"instance maps by reading them with {keyword('instances', True)}"
            )
    if binary:
        return ()
    if rare := sorted(int(value) for value, times in seen.items() if times < RECURRING * count):
        raise ValueError(
            f"the labels {rare} occur in fewer than half of the masks, so they are hardly parts; "
            f"split instance maps by reading them with {keyword('instances', True)}, or merge "
            "with `mask > 0`"
        )
    return tuple(sorted(map(int, seen)))
