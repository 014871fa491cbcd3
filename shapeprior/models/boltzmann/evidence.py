"""What is known of the visible layer, and that layer's conditional: equations 6, 12 and 13."""

from dataclasses import dataclass

import numpy as np

from ...kernels.boltzmann import one_hot_draws
from ...kernels.logistic import SATURATED, sigmoid
from ..base import MIN_PROBABILITY

NEGLIGIBLE = np.float32(-SATURATED)  # a lower log-probability would only breed slow subnormals


def softplus(x: np.ndarray) -> np.ndarray:
    """log(1 + exp(x)), many times faster than `np.logaddexp`."""
    return np.maximum(x, 0) + np.log1p(np.exp(np.maximum(-abs(x), NEGLIGIBLE)))


def coin_flips(log_odds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    flips = rng.random(log_odds.shape, np.float32)
    return np.less(flips, sigmoid(log_odds), out=flips)


def split(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The object's log-odds ``(n, 1, *grid)``, and each part's share of the object."""
    if logits.shape[1] == 1:
        return logits, np.ones_like(logits)
    top = logits.max(1, keepdims=True)
    shares = logits - top
    np.exp(np.maximum(shares, NEGLIGIBLE, out=shares), out=shares)
    total = shares.sum(1, keepdims=True)
    shares /= total
    return top + np.log(total), shares


def probabilities(logits: np.ndarray) -> np.ndarray:
    """Of each part, in cells of which nothing is known."""
    log_odds, shares = split(logits)
    return shares * sigmoid(log_odds)


@dataclass(frozen=True)
class Evidence:
    """Each cell's mass, divided by what is known of it. The remainder is known to be background.

    The arrays broadcast against ``(n, parts, *grid)``.
    """

    labelled: np.ndarray
    """Known to be a certain part."""
    unlabelled: np.ndarray
    """Known to be object, but of any part: equation 6."""
    unknown: np.ndarray
    pull: np.ndarray | None = None
    """The seeds' term of equation 12, which acts on the unlabelled mass."""

    @classmethod
    def of(cls, counts: np.ndarray, parts: int) -> "Evidence":
        """From a stack of counts. A machine sees a cell at most once, so larger counts are cut."""
        total = counts[:, :1] + counts[:, 1:2]
        counts = counts / total.clip(1)
        inside = counts[:, 1:2]
        labelled = inside if parts == 1 else counts[:, 2:] if counts.shape[1] > 2 else 0 * inside
        unlabelled = inside - labelled.sum(1, keepdims=True)
        return cls(labelled, unlabelled.clip(0), (1 - total).clip(0))

    @property
    def is_complete(self) -> bool:
        """Whether nothing but rounding error is left for the machine to fill in."""
        return max(self.unlabelled.max(), self.unknown.max()) < MIN_PROBABILITY

    def expected(self, logits: np.ndarray) -> np.ndarray:
        """The mean of the visible layer, given its input."""
        log_odds, shares = split(logits)
        guessed = self.unknown * sigmoid(log_odds)
        if self.pull is None:
            return self.labelled + shares * (self.unlabelled + guessed)
        return self.labelled + shares * guessed + split(logits + self.pull)[1] * self.unlabelled

    def drawn(self, logits: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A sample of the visible layer, given its input. Only the E-step has a `pull`."""
        log_odds, shares = split(logits)
        if shares.shape[1] > 1:
            flat = shares.reshape(*shares.shape[:2], -1)
            uniform = rng.random(flat[:, 0].shape, np.float32)
            shares = one_hot_draws(flat, uniform).reshape(shares.shape)
        shares *= self.unlabelled + self.unknown * coin_flips(log_odds, rng)
        shares += self.labelled
        return shares

    def log_sum(self, logits: np.ndarray) -> np.ndarray:
        """log Σ exp(logits·m), over the visible states m that agree with the evidence."""
        log_odds = split(logits)[0]
        pulled = log_odds if self.pull is None else split(logits + self.pull)[0]
        cells = (self.labelled * logits).sum(1, keepdims=True) + self.unlabelled * pulled
        return (cells + self.unknown * softplus(log_odds)).sum((1, 2, 3), float)


NOTHING = Evidence(
    labelled=np.zeros((), "f"),
    unlabelled=np.zeros((), "f"),
    unknown=np.ones((), "f"),
)
