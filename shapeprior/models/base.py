"""What a model must do. A model knows its grid, and nothing of images, poses or files.

Models see shapes as *counts*: a float32 array ``(classes, *grid)``, background first, that says how
often each class was observed in each cell. A binary mask is ``[~mask, mask]``; a cell on the
outline holds fractions; an unknown cell holds zeros; scaling the counts tempers the likelihood.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

Progress = Callable[[float], None]
"""Called with the share of the work that is done, from 0 to 1."""


@dataclass(frozen=True)
class Examples:
    """A training set on the model's grid."""

    counts: np.ndarray
    """``(n, classes, *grid)``. The given shapes come first, then their augmented copies."""
    source: np.ndarray
    """For each example, the index of the given shape that it was made from."""

    @property
    def originals(self) -> int:
        """How many shapes were given."""
        return int(self.source.max()) + 1


@dataclass(frozen=True)
class Posterior:
    """A model's belief about one shape."""

    log_odds: np.ndarray
    """``grid``, float32, finite: the prediction, with the latent uncertainty integrated out."""
    latent: np.ndarray
    """The mean of the latent state."""
    log_evidence: float
    """The log-probability of the counts (or a bound on it), by which poses are compared."""
    converged: bool = True
    spread: np.ndarray | None = None
    """Whatever else the model needs to resume from this belief, or to sample from it."""


class Model(ABC):
    """A distribution over shapes on a grid. The constructor takes settings; `learn` takes data."""

    name: ClassVar[str]
    """What `train(model=...)` and the model file call this class."""
    log_prob_kind: ClassVar[str]
    """"exact", "lower bound" or "estimate"."""

    @property
    @abstractmethod
    def grid(self) -> tuple[int, ...]:
        """The shape of the grid that the model was learned on."""

    @abstractmethod
    def learn(self, examples: Examples, rng: np.random.Generator, progress: Progress) -> Self:
        """Return a trained copy. Raise `ValueError` for a rank or class count it cannot model."""

    @abstractmethod
    def infer(
        self, counts: np.ndarray, init: Posterior | None = None, steps: int | None = None
    ) -> Posterior:
        """The posterior given `counts`, resumed from `init`, in at most `steps` iterations."""

    @abstractmethod
    def log_prob(self, counts: np.ndarray) -> np.ndarray:
        """Nats for each of ``(n, classes, *grid)``, with unknown cells summed out."""

    @abstractmethod
    def sample(self, n: int, rng: np.random.Generator, given: Posterior | None) -> np.ndarray:
        """Draw `n` latent states and return their log-odds, under which cells are independent."""

    @abstractmethod
    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The settings (JSON values) and the learned arrays."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """The inverse of `to_arrays`. Raise `ValueError` if the arrays do not fit together."""

    def describe(self) -> str:
        """A few words on what was learned, for `shapeprior info`."""
        return self.name
