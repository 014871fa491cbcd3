"""Moving a mask's outline to the edges of an image."""

import numpy as np

from ..appearance.features import affinities
from ..geometry.distance import signed_distance
from ..geometry.resample import blur
from ..kernels.grid_cut import grid_cut
from ..kernels.neighbours import half_neighbourhood
from .level_sets.energies import RegionEnergy
from .view import View

F = np.float32
REACH = 0.042  # of the object's size: at this distance the mask counts as much as the colours
LOYALTY, LOYALTY_IF_HIDDEN = 0.43, 2.0  # what the mask counts at its very outline
SMOOTHNESS = 2.6
CRISP = 0.042  # the ratio of fine to coarse detail that lies between a step and a ramp


def snapped(mask: np.ndarray, trust: np.ndarray, features: np.ndarray, view: View) -> np.ndarray:
    """The mask with its outline on nearby edges. Where `trust` is low, the object is hidden."""
    if mask.all() or not mask.any():
        return mask
    reach = REACH * np.count_nonzero(mask) ** (1 / mask.ndim)
    crisp = _crispness(features, reach)
    depth = -signed_distance(mask, view.block / view.block.min()) / F(reach)
    unary = np.sign(depth) * (depth * depth + F(LOYALTY) + F(LOYALTY_IF_HIDDEN) * (1 - trust))
    unary += trust * crisp * RegionEnergy(features, view).votes(mask)
    offsets = half_neighbourhood(mask.ndim)[0]
    return grid_cut(unary / (F(SMOOTHNESS) * crisp + F(0.01)), affinities(features), offsets)


def _crispness(features: np.ndarray, reach: float) -> np.ndarray:
    """From 0 to 1: whether the image changes in steps here, or in ramps, which place no outline."""
    smooth = [blur(channel, 0.6) for channel in features]
    fine, coarse = (
        blur(np.square([one - blur(one, sigma) for one in smooth]).sum(0), reach + 1)
        for sigma in (1.0, 4.0)
    )
    steep = np.square(np.square(fine / (F(CRISP) * coarse + F(1e-9))))
    return steep / (1 + steep)
