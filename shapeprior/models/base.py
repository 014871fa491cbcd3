"""What a model must do. A model knows its grid, and nothing of images, poses or files.

Models see shapes as *counts*: a float32 array ``(2, *grid)`` that says how often background and
object were observed in each cell. A binary mask is ``[~mask, mask]``; a cell on the outline holds
fractions; an unknown cell holds zeros; scaling the counts tempers the likelihood.

Where part labels were observed, one more row follows for each part. Those rows say which part the
object's count was, and sum to at most that count; the rest is "any part". So ``counts[:2]`` is
always the binary view, which is all that pose and repair need, and a model with parts accepts both.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

MIN_PROBABILITY = 1e-3  # keeps log-odds finite, at a cost of at most a thousandth of a nat a cell
SAMPLE_SIZE = 200  # shapes are enough for a statistic of the training set


def sample_step(count: int) -> int:
    """The stride that takes at most `SAMPLE_SIZE` of so many shapes."""
    return math.ceil(count / SAMPLE_SIZE)


class Progress(Protocol):
    def __call__(self, done: float, snapshot: "Callable[[], Model] | None" = None) -> None:
        """Report the share of the work that is done, from 0 to 1.

        A slow model also offers a `snapshot`: a function, called only when a checkpoint is due,
        that returns a partly trained copy. That copy's `learn` must finish the interrupted call.
        """


@dataclass(frozen=True)
class Examples:
    """A training set on the model's grid."""

    counts: np.ndarray
    """``(n, rows, *grid)``. The given shapes come first, then their augmented copies."""
    source: np.ndarray
    """For each example, the index of the given shape that it was made from."""
    seeds: np.ndarray | None = None
    """``(n, parts, ndim)``: a point on each part in cell indices, NaN where it is missing."""

    @property
    def originals(self) -> np.ndarray:
        """The indices of the examples that are given shapes, and no copies."""
        return np.unique(self.source, return_index=True)[1]

    def without(self, shapes: ArrayLike) -> "Examples":
        """All but the examples made from some of the given shapes."""
        keep = ~np.isin(self.source, shapes)
        seeds = None if self.seeds is None else self.seeds[keep]
        return Examples(self.counts[keep], self.source[keep], seeds)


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
    parts: np.ndarray | None = None
    """``(parts, *grid)``: the log-probability of each part, given that a cell is object."""
    component: int | None = None
    """In a mixture, the component that explains the counts best."""


class Model(ABC):
    """A distribution over shapes on a grid. The constructor takes settings; `learn` takes data."""

    name: ClassVar[str]
    """What `train(model=...)` and the model file call this class."""
    log_prob_kind: ClassVar[str]
    """One of "exact", "lower bound" or "estimate"."""
    stores_shapes: ClassVar[bool] = False
    """Whether its arrays hold the training shapes themselves."""

    @property
    def settings(self) -> dict[str, Any]:
        """The attributes without a leading underscore, as JSON values."""
        public = {name: value for name, value in vars(self).items() if name[0] != "_"}
        return {name: np.asarray(value).tolist() for name, value in public.items()}

    @property
    def streams(self) -> bool:
        """Whether it has `learn_more`, so that a large training set need not be in memory."""
        return type(self).learn_more is not Model.learn_more

    @property
    def learns_from_seeds(self) -> bool:
        """Whether `learn` uses `Examples.seeds`."""
        return type(self).usual_seeds is not Model.usual_seeds

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            _BY_NAME[cls.name] = cls

    @property
    @abstractmethod
    def grid(self) -> tuple[int, ...]:
        """The shape of the grid that the model was learned on."""

    @abstractmethod
    def learn(self, examples: Examples, rng: np.random.Generator, progress: Progress) -> Self:
        """Return a trained copy. Raise `ValueError` for a rank or class count it cannot model.

        `train` first holds some shapes back, to calibrate `typicality`, and then calls this again
        on the trained copy with all shapes. A slow model should resume from what it knows.
        """

    @abstractmethod
    def infer(
        self, counts: np.ndarray, init: Posterior | None = None, steps: int | None = None
    ) -> Posterior:
        """The posterior given `counts`, resumed from `init`, in at most `steps` iterations."""

    @abstractmethod
    def log_prob(self, counts: np.ndarray) -> np.ndarray:
        """Nats for each of ``(n, rows, *grid)``, with unknown cells summed out."""

    @abstractmethod
    def sample(self, n: int, rng: np.random.Generator, given: Posterior | None) -> np.ndarray:
        """Draw `n` latent states and return their log-odds, under which cells are independent.

        The shape is ``(n, *grid)``; with parts ``(n, 1 + parts, *grid)``, the rows after the first
        as in `Posterior.parts`.
        """

    @abstractmethod
    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The settings (JSON values) and the learned arrays."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        """The inverse of `to_arrays`. Raise `ValueError` if the arrays do not fit together."""

    def learn_more(self, minibatches: Iterable[np.ndarray]) -> Self:
        """Return a copy that has also learned from each of these stacks of counts, in one pass."""
        raise ValueError(f"{self.name} cannot learn from minibatches")

    def relative_log_prob(self, counts: np.ndarray) -> np.ndarray:
        """`log_prob` up to a constant, for a model whose normaliser is costly.

        The constant must not jump between the two calls of `learn`.
        """
        return self.log_prob(counts)

    def infer_robustly(self, counts: np.ndarray, method: str) -> Posterior:
        """A model's own way of discounting outliers, which `robust_fit(method=...)` selects."""
        raise ValueError(f'{self.name} has no robust method {method!r}; use method="cut"')

    def infer_from_seeds(self, seeds: np.ndarray) -> Posterior:
        """The posterior given only a point on each part: ``(parts, ndim)`` cell indices, or NaN."""
        raise ValueError(f'{self.name} cannot make shapes from seeds; train with model="msbm"')

    def usual_seeds(self) -> np.ndarray | None:
        """Where each part's seed lies on average, if the model has learned that."""
        return None

    def describe(self) -> str:
        """A few words on what was learned, for `shapeprior info`."""
        return self.name


_BY_NAME: dict[str, type[Model]] = {}


def model_class(name: str) -> type[Model]:
    """The model of that name: an imported subclass of `Model`, or an installed package's."""
    if name not in _BY_NAME:
        for entry in entry_points(group="shapeprior.models", name=name):
            entry.load()
    if name not in _BY_NAME:
        raise ValueError(f"there is no model {name!r}; choose from {', '.join(sorted(_BY_NAME))}")
    return _BY_NAME[name]
