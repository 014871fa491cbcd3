"""Which blocks of a view show the object: all cues meet in one graph cut."""

import cv2
import numpy as np

from ...appearance.features import affinities
from ...geometry import windows
from ...kernels.grid_cut import grid_cut
from ...kernels.neighbours import half_neighbourhood
from .view import F, View

# The cues are far from independent, so each has a weight. These began as a logistic regression on
# generated videos.
COLOUR, MAX_COLOUR = 0.9, 4.0
CHANGED, UNCHANGED = 1.3, 0.5  # against the plate, which a part of the object may happen to match
MOTION = 0.85
FLOW, FLOW_DOUBT = 1.8, 0.15  # below that trust, flow more likely marks an uncovered block
FORECAST, PRIOR = 0.3, 0.8
SMOOTHNESS = 3.0  # nats for each block of an outline that follows no edge
SETTLED = 3.0  # nats around a block, from which it is not worth cutting
STRAYING = 6.0  # nats for a block one radius from where the object is expected
NEAR, FARTHEST = 0.13, 0.8  # radii from there: each piece must reach the first, none the second


def colour_gain(ratios: np.ndarray) -> np.ndarray:
    return COLOUR * ratios.clip(-MAX_COLOUR, MAX_COLOUR)


def motion_gain(
    change: np.ndarray,
    comoving: np.ndarray | float = 0.0,
    carried: np.ndarray | float = 0.0,
    trust: np.ndarray | float = 0.0,
) -> np.ndarray:
    """From the plate's evidence, a block's motion, and the label (±1) that the flow brings."""
    gain = change * np.where(change > 0, F(CHANGED), F(UNCHANGED))
    return gain + MOTION * comoving + FLOW * (trust - FLOW_DOUBT) * carried


def shape_gain(forecast: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """From two probabilities. It is bounded, so that the picture can show a shape never seen."""
    return FORECAST * (2 * forecast - 1) + PRIOR * (2 * prior - 1)


def visible_blocks(
    view: View, gain: np.ndarray, expected: np.ndarray, allowed: np.ndarray, radius: float
) -> np.ndarray:
    """Cut by the `gain` of calling each block object; keep the pieces near `expected`."""
    away = cv2.distanceTransform((~expected).view(np.uint8), cv2.DIST_L2, 3) * F(
        view.factor / radius
    )
    possible = allowed & (away < FARTHEST)
    unary = np.where(possible, gain - F(STRAYING) * away, F(-np.inf))
    visible = np.zeros(view.shape, bool)
    if (likely := windows.bounds(unary > 0)) is None:
        return visible
    part = windows.clipped(windows.grown(likely, 2), view.shape)
    edges = affinities(view.features[:, *part])
    unary, around = unary[part], cv2.blur(gain[part], (5, 5))
    unary[(around > SETTLED) & (unary > 0)] = np.inf
    unary[(around < -SETTLED) & (unary < 0)] = -np.inf
    visible[part] = grid_cut(unary / F(SMOOTHNESS), edges, half_neighbourhood(2)[0])
    count, pieces = cv2.connectedComponents(visible.view(np.uint8))
    wanted = np.zeros(count, bool)
    wanted[pieces[visible & (away < NEAR)]] = True
    return wanted.take(pieces)
