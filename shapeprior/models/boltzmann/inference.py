"""Mean-field inference, block-Gibbs sampling, and the bound that both rest on.

Given the lower hidden layer, the other two are independent of each other. So that layer alone is
the state of a chain or of an iteration.
"""

import numpy as np
from scipy.special import entr

from ...kernels.logistic import sigmoid
from .evidence import Evidence, coin_flips, softplus
from .machine import Machine, State

SWEEPS = 2  # of an E-step; and of the hidden layers for each of the visible one, which costs more


def mean_field(
    machine: Machine, evidence: Evidence, visible: np.ndarray, upper: np.ndarray, sweeps: int
) -> State:
    """The E-step: iterate equations 12 to 15, from a guess at the outer layers."""
    from_below, complete = machine.from_visible(visible), evidence.is_complete
    lower, upper = _settle_hidden(machine, from_below, upper)
    for _ in range(sweeps - 1):
        if not complete:
            visible = evidence.expected(machine.visible_input(lower))
            from_below = machine.from_visible(visible)
        lower, upper = _settle_hidden(machine, from_below, upper)
    return State(visible, lower, upper)


def _settle_hidden(
    machine: Machine, from_below: np.ndarray, upper: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Equations 14 and 15 in turn."""
    if not upper.size:
        return sigmoid(from_below), from_below[:, :0]
    for _ in range(SWEEPS):
        lower = sigmoid(from_below + machine.from_upper(upper))
        upper = sigmoid(machine.upper_input(lower))
    return lower, upper


def gibbs_step(
    machine: Machine,
    evidence: Evidence,
    lower: np.ndarray,
    rng: np.random.Generator,
    logits: np.ndarray | None = None,
) -> tuple[State, np.ndarray]:
    """Draw the outer layers given `lower`, and then a new `lower`.

    The state that is returned with it holds that layer's mean, which makes quieter statistics.
    `logits` is the visible layer's input, for a caller that has it already or has added to it.
    """
    visible = evidence.drawn(machine.visible_input(lower) if logits is None else logits, rng)
    upper = coin_flips(machine.upper_input(lower), rng)
    total = machine.from_visible(visible)
    if upper.size:
        total += machine.from_upper(upper)
    return State(visible, sigmoid(total), upper), coin_flips(total, rng)


def log_bound(machine: Machine, evidence: Evidence, lower: np.ndarray) -> np.ndarray:
    """A lower bound on log Z·p(evidence), from the means of the lower layer.

    The outer layers are summed out. Equations 12 to 15 climb this function.
    """
    entropy = (entr(lower) + entr(1 - lower)).sum(1, float)
    hidden = lower @ machine.lower_bias + softplus(machine.upper_input(lower)).sum(1, float)
    return entropy + hidden + evidence.log_sum(machine.visible_input(lower))
