"""The normaliser Z of equations 1 and 3, by annealed importance sampling."""

import numpy as np
from scipy.special import logsumexp

from .evidence import NOTHING, coin_flips, softplus
from .machine import Machine, State, logits_of


def log_normaliser(
    machine: Machine,
    mean: State,
    rng: np.random.Generator,
    chains: int,
    steps: int,
) -> float:
    """Estimate log Z along a straight path from independent units with the given means.

    Only the lower layer is weighed; the others are summed out, which lowers the variance.
    """
    base = State(logits_of(mean.visible[0])[None], logits_of(mean.lower), logits_of(mean.upper))

    def blend(inputs: State, share: float) -> State:
        return State(
            *(
                np.float32(1 - share) * a + np.float32(share) * b
                for a, b in zip(base, inputs, strict=True)
            )
        )

    def log_density(lower: np.ndarray, inputs: State) -> np.ndarray:
        hidden = lower @ inputs.lower[0] + softplus(inputs.upper).sum(1, float)
        return hidden + NOTHING.log_sum(inputs.visible)

    lower = coin_flips(base.lower.repeat(chains, 0), rng)
    log_weights = (
        np.zeros(chains) + log_density(0 * lower[:1], base) + softplus(base.lower).sum(dtype=float)
    )
    for step in range(1, steps + 1):
        share = step / steps
        inputs = State(
            machine.visible_input(lower), machine.lower_bias[None], machine.upper_input(lower)
        )
        now = blend(inputs, share)
        log_weights += log_density(lower, now) - log_density(
            lower, blend(inputs, share - 1 / steps)
        )
        visible, upper = NOTHING.drawn(now.visible, rng), coin_flips(now.upper, rng)
        total = machine.from_visible(visible) + machine.from_upper(upper)
        lower = coin_flips(base.lower + np.float32(share) * (total - base.lower), rng)
    return float(logsumexp(log_weights) - np.log(chains))
