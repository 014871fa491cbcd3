"""From a model's sampled log-odds to masks."""

import numpy as np
from scipy import ndimage as ndi
from scipy.special import log_ndtr

from ..correction.network import BELIEVED
from ..geometry.resample import blur
from ..kernels.logistic import sigmoid
from ..protocol import Fit

SWEEPS = 30
NOISE_WIDTH, NOISE_REACH = 1.5, 6  # cells: its standard deviation, and where it has died away


def draw_masks(log_odds: np.ndarray, coherence: float, rng: np.random.Generator) -> np.ndarray:
    """Independent pixels or, with `coherence`, Gibbs samples of ShapeOdds' equation 1.

    `coherence` is the paper's ν: the nats that each pair of unequal neighbours costs.
    """
    masks = rng.random(log_odds.shape, np.float32) < sigmoid(log_odds)
    ndim = log_odds.ndim - 1
    cross = ndi.generate_binary_structure(ndim, 1).astype(np.float32)
    cross[(1,) * ndim] = 0
    colour = np.indices(log_odds.shape[1:]).sum(0) % 2
    for sweep in range(2 * SWEEPS if coherence else 0):
        pull = ndi.correlate(2 * masks.astype(np.float32) - 1, cross[None], mode="constant")
        drawn = rng.random(log_odds.shape, np.float32) < sigmoid(log_odds + coherence * pull)
        masks = np.where(colour == sweep % 2, drawn, masks)
    return masks


def draw_parts(log_shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An index along axis 1 for each cell, by the Gumbel trick."""
    return (log_shares + rng.gumbel(size=log_shares.shape)).argmax(1)


def draw_in_image(fit: Fit, log_odds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Masks that keep what a fit believed, and vary where it was unsure.

    The noise of neighbouring cells is correlated. That leaves each pixel's probability as it is,
    but gives an outline that wanders instead of a speckled one.
    """
    masks = np.zeros((len(log_odds), *fit.shape), bool)
    best = fit.render(fit.grid_log_odds) + fit.evidence
    observed = fit.evidence if fit.observed is None else fit.observed
    believed = np.sign(observed) * best > BELIEVED - 1
    impulse = np.pad([1.0], NOISE_REACH)
    gain = np.linalg.norm(ndi.gaussian_filter1d(impulse, NOISE_WIDTH)) ** len(fit.shape)
    for mask, field in zip(masks, log_odds, strict=True):
        padded = rng.standard_normal(np.add(field.shape, 2 * NOISE_REACH), np.float32)
        normal = blur(padded, NOISE_WIDTH)[(slice(NOISE_REACH, -NOISE_REACH),) * field.ndim] / gain
        drawn = fit.render(field + log_ndtr(normal) - log_ndtr(-normal)) + fit.evidence
        mask[fit.window] = np.where(believed, best, drawn) > 0
    return masks
