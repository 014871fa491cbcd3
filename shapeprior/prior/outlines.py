"""Comparing shapes by their outlines.

Errors come in patches, so a wrong region spoils much area but little outline. Matching edges finds
a shape that has lost a fifth of its area, where matching areas would fit a smaller one to the rest.
"""

import numpy as np

AREA_WEIGHT = 0.08  # of a cell of the object under a shape, against a cell's length of edge
GAP_WEIGHT = 0.3  # of a cell of background under it, against that


def contrast(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two maps for each of a stack of counts ``(n, 2, *grid)``; unknown cells add nothing.

    The first, multiplied with a shape and summed, says how well the shape's edges agree with the
    observed ones in place and direction. The second is the observed edges' strength.
    """
    background, inside = counts[:, 0], counts[:, 1]
    signed = np.float32(AREA_WEIGHT) * (inside - np.float32(GAP_WEIGHT) * background)
    votes, known = (inside - background) / 2, np.minimum(10 * (inside + background), 1)
    strength = np.zeros_like(signed)
    for axis in range(1, signed.ndim):
        here, there = ((*(slice(None),) * axis, part) for part in (np.s_[:-1], np.s_[1:]))
        step = (votes[here] - votes[there]) * np.minimum(known[here], known[there])
        signed[here] += step
        signed[there] -= step
        step = np.abs(step)
        strength[here] += step
        strength[there] += step
    return signed, strength
