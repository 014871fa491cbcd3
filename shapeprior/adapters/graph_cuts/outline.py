"""From the network's grid to the image's pixels, by minimum cuts in a band around the outline."""

import numpy as np

from ...appearance.colours import ColourModel
from ...appearance.features import affinities
from ...geometry.resample import blur, resized
from ...kernels.grid_cut import grid_cut
from ...kernels.logistic import sigmoid
from ...kernels.neighbours import half_neighbourhood
from .estimate import Estimate

F = np.float32
FINER = 4  # along each axis, from one cut to the next
BAND = 0.1  # of a block's surroundings must have the other label for it to be free to change
SMOOTHNESS = 4.0  # nats for a pixel's length of outline where the image has no edge


def cut_outline(estimate: Estimate) -> np.ndarray:
    """The whole shape in `estimate.full`. Colours and edges have no say behind an occluder."""
    full, mask = estimate.full, estimate.whole > 0
    while True:
        shape = full.rescaled(mask.size * FINER**mask.ndim).shape
        features = resized(estimate.features, shape)
        whole, shown = resized(np.array([estimate.whole, sigmoid(-estimate.occluder)]), shape)
        depth = resized(blur(mask.astype(F), 1), shape) - F(0.5)
        inside = sigmoid(whole) * shown
        colour = ColourModel(features).log_ratios(np.square(inside), np.square(1 - inside))[1]
        unary = (whole + shown * colour) / F(SMOOTHNESS)
        unary = np.where(abs(depth) < 0.5 - BAND, unary, np.copysign(F(np.inf), depth))
        mask = grid_cut(unary, affinities(features), half_neighbourhood(mask.ndim)[0])
        if shape == full.shape:
            return mask
