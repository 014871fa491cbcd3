"""The normaliser Z of equations 1 and 3, by annealed importance sampling."""

from itertools import pairwise

import numpy as np
from scipy.special import logsumexp

from .evidence import NOTHING, coin_flips, softplus
from .machine import Machine, State, logits_of


def _blend(start: State, end: State, share: float) -> State:
    return State(*(a + np.float32(share) * (b - a) for a, b in zip(start, end, strict=True)))


def _log_density(lower: np.ndarray, inputs: State) -> np.ndarray:
    """Of the lower layer, unnormalised, given its bias and the outer layers' `inputs`."""
    hidden = lower @ inputs.lower[0] + softplus(inputs.upper).sum(1, float)
    return hidden + NOTHING.log_sum(inputs.visible)


def log_normaliser(
    machine: Machine, mean: State, rng: np.random.Generator, chains: int, steps: int
) -> float:
    """Estimate log Z along a straight path from independent units with the given means.

    Only the lower layer is weighed; the others are summed out, which lowers the variance.
    """
    base = State(logits_of(mean.visible[0])[None], logits_of(mean.lower), logits_of(mean.upper))
    base_normaliser = _log_density(0 * base.lower, base)[0] + softplus(base.lower).sum(dtype=float)
    lower, log_weights = coin_flips(base.lower.repeat(chains, 0), rng), np.zeros(chains)
    for before, share in pairwise(np.linspace(0, 1, steps + 1)):
        bias = machine.lower_bias[None]
        inputs = State(machine.visible_input(lower), bias, machine.upper_input(lower))
        last, now = _blend(base, inputs, before), _blend(base, inputs, share)
        log_weights += _log_density(lower, now) - _log_density(lower, last)
        visible, upper = NOTHING.drawn(now.visible, rng), coin_flips(now.upper, rng)
        total = machine.from_visible(visible) + machine.from_upper(upper)
        lower = coin_flips(base.lower + np.float32(share) * (total - base.lower), rng)
    return float(base_normaliser + logsumexp(log_weights) - np.log(chains))
