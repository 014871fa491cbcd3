"""Whether a fit is of the prior's object at all."""

from dataclasses import replace

import numpy as np

from ..geometry.resample import block_matrix, blur, warp
from ..kernels.differences import slopes
from ..kernels.logistic import sigmoid
from ..protocol import Fit

OUTLINE_WIDTH = 0.6  # cells
AGREEMENT = 0.6  # real shapes reach about 0.8, damaged ones 0.65, and other objects 0.3 to 0.6
LIKENESS = 0.24  # of a match: real shapes reach about 0.45, damaged ones 0.3, and others 0.15
FEW_FOR_MODEL, FEW_FOR_GALLERY = 0.5, 1.5  # training masks, at which half of each is asked
LEAST_FILLED = 0.42  # of the predicted shape, where it is in view
INVERTED = 0.85  # of the border is object only if object and background were swapped


def judged(fit: Fit, shapes: int, likeness: float | None) -> Fit:
    """The fit with its `status` and `support`, for a prior learned from that many shapes.

    A robust fit can carve its object out of almost anything, but then either most of the outline
    that it returns is invented, or that outline is not one that the model predicts. And as a
    model bends to any blob, a mask's `likeness` to a training shape counts too.
    """
    to_window = np.linalg.solve(block_matrix(fit.window), fit.grid_matrix)
    log_odds = fit.grid_log_odds
    observed = fit.evidence if fit.observed is None else fit.observed
    rim = np.concatenate([observed.take([0, -1], axis).ravel() for axis in range(observed.ndim)])
    inverted = np.mean(rim > 0) > INVERTED
    beyond = -1.0 if (rim < 0).all() else 0.0  # no shape crosses a border that is all background
    seen = warp(observed.astype(np.float32, copy=False), to_window, log_odds.shape, beyond)
    result = log_odds + warp(fit.evidence, to_window, log_odds.shape) > 0
    p = sigmoid(log_odds)
    support = float(p[seen > 0].sum() / (p.sum() + 1e-9))
    returned, predicted, real = (
        slopes(blur(shape.astype(np.float32), OUTLINE_WIDTH))
        for shape in (result, log_odds > 0, np.where(seen == 0, result, seen > 0))
    )
    length = np.vdot(returned, returned) + 1e-9
    borne_out = np.vdot(returned, real) / length
    expected = np.vdot(returned, predicted) / np.sqrt(length * np.vdot(predicted, predicted) + 1e-9)
    merit = borne_out * expected / AGREEMENT * (1 + FEW_FOR_MODEL / shapes)
    if likeness is not None:
        sureness = np.vdot(p, np.abs(seen)) / (p.sum() + 1e-9)
        merit *= likeness / (LIKENESS * sureness + 1e-9) * (1 + FEW_FOR_GALLERY / shapes)
    filled = support * p.sum() > LEAST_FILLED * p[seen != 0].sum()
    good = merit > 1 and filled and not inverted and (seen < 0).any()
    return replace(fit, status="ok" if good else "poor_fit", support=support)
