"""All that the page says about one mask, as plain data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..adapters import Assessment
from ..inputs import Spacing, as_image, as_numbers, as_spacing, require_shape
from .comparison import compared
from .pictures import picture_of


def case_of(
    name: str,
    assessment: Assessment,
    image: ArrayLike | None = None,
    truth: ArrayLike | None = None,
    *,
    spacing: Spacing = None,
    unit: str = "px",
    names: Mapping[int, str] | None = None,
) -> dict[str, Any]:
    """A mask's entry for `write_page`. It takes a few kilobytes, and holds no array.

    Parameters
    ----------
    name
        What the page calls the mask.
    assessment
        From `adapters.assess`.
    image
        Grey or RGB, to draw the outlines on.
    truth
        A mask or a label map. With it, the page says whether the repair helps.
    spacing, unit
        The pixel size along each axis, and its unit of length.
    names
        Of the labels.

    Returns
    -------
    dict

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(4)
    >>> case = case_of("last", sp.adapters.assess(masks[3], sp.train(masks[:3])), truth=masks[3])
    >>> case["truth"]["input"]
    [1.0, 0.0]
    """
    observed, repaired = assessment.observed, assessment.repair.labels
    if len(assessment.parts) < 2:
        only = next(iter(assessment.parts), 1)
        repaired = assessment.repair.mask * np.array(only, observed.dtype)
    pixel = np.array(as_spacing(spacing, observed.ndim) or (1.0,) * observed.ndim)
    pixels = None if image is None else as_image(image, observed.ndim)
    if pixels is not None:
        require_shape(pixels[..., 0], "image", observed.shape)
    dice, intervals = assessment.parts or {1: assessment.dice}, assessment.part_intervals
    usual = "part {}" if len(dice) > 1 else "object"
    parts = [
        {
            "name": (names or {}).get(label, usual.format(label)) if intervals else usual,
            "dice": round(dice[label], 3),
            "interval": np.round(intervals.get(label, assessment.interval), 3).tolist(),
            "sizes": [np.count_nonzero(m == label) * pixel.prod() for m in (observed, repaired)],
        }
        for label in dice
    ]
    case = {
        "name": name,
        "status": assessment.repair.status,
        "dice": round(assessment.dice, 3),
        "interval": np.round(assessment.interval, 3).tolist(),
        "review": assessment.review,
        "reasons": list(assessment.reasons),
        "change": round(assessment.repair.change, 3),
        "parts": parts,
        "unit": unit,
        "ndim": observed.ndim,
        "picture": picture_of(observed, repaired, assessment.doubt, list(dice), pixels, pixel),
    }
    if truth is not None:
        true = as_numbers(truth, "truth", observed.ndim)
        require_shape(true, "truth", observed.shape)
        case["truth"] = compared(observed, repaired, true, list(dice), pixel)
    return case
