"""Comparing shapes by their outlines.

Errors come in patches, so a wrong region spoils much area but little outline. Matching edges finds
a shape that has lost a fifth of its area, where matching areas would fit a smaller one to the rest.
"""

import numpy as np

from ..kernels.differences import add_edges
from .fitted import FITTED

KNOWN = 0.1  # the count from which a cell takes full part in an edge


def contrast(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two maps for each of a stack of counts ``(n, 2, *grid)``; unknown cells add nothing.

    The first, multiplied with a shape and summed, says how well the shape's edges agree with the
    observed ones in place and direction. The second is the observed edges' strength.
    """
    background, inside = np.ascontiguousarray(counts.swapaxes(0, 1))
    signed = np.float32(FITTED.area) * (inside - np.float32(FITTED.gap) * background)
    votes, known = (
        (inside - background) / 2,
        np.minimum((inside + background) / np.float32(KNOWN), 1),
    )
    strength = np.zeros_like(signed)
    add_edges(votes, known, signed, strength)
    return signed, strength
