"""How well priors do on masks that they have not seen.

Any prior that follows `shapeprior.ShapePrior` can be tested, with pose or without. These
arguments recur:

masks
    Held-out masks, nonzero inside; label maps count as their whole object. The result of
    `shapeprior.read_masks` brings its `spacing` and `known`, and unknown pixels are not scored.
spacing
    The pixel size along each axis, for all masks.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from tqdm import tqdm

from ..geometry.resample import Pyramid
from ..inputs import Spacing, as_mask, as_numbers
from ..prior.record import FEWEST_TO_CALIBRATE
from ..protocol import MAX_LOG_ODDS, Fit, ShapePrior
from .corruption import WHERE, Where, blocks, corrupt, surroundings
from .holding_out import hold_out

Masks = Sequence[ArrayLike] | np.ndarray

RATES = (0.1, 0.2, 0.3, 0.4, 0.5)
LEAST_PROBABILITY = 1e-4  # so that a few confident mistakes do not make the whole score


class Score(NamedTuple):
    """Means over masks."""

    cross_entropy: float
    """Nats for each pixel of the object and its surroundings. Lower is better."""
    iou: float
    """Intersection over union with the true mask."""


@dataclass(frozen=True)
class Realism:
    """Samples beside real shapes, all on the model's grid. Overlaps are mean IoUs."""

    samples: np.ndarray
    nearest: np.ndarray
    """For each sample, the training shape that it overlaps most."""
    to_training: float
    """From a sample to that shape. Well above `held_out_to_training`, samples are copies."""
    to_held_out: float
    """From a sample to the nearest held-out shape. Higher is more like the real thing."""
    held_out_to_training: float
    """From a held-out shape to the nearest training shape: how new a real shape is."""
    spacing: Spacing


@dataclass(frozen=True)
class Report:
    """Every test of one prior."""

    reconstruction: Score
    completion: Score
    robustness: dict[Where, dict[float, Score]]
    """For each kind of noise and each rate."""
    realism: Realism | None

    def rows(self) -> Iterator[tuple[str, float | None, float]]:
        """Each test's name, cross-entropy and IoU."""
        yield "reconstruction", *self.reconstruction
        yield "completion", *self.completion
        for where, curve in self.robustness.items():
            yield from ((f"{rate:.0%} noise in {where}", *score) for rate, score in curve.items())
        if self.realism:
            yield "sample to nearest held-out", None, self.realism.to_held_out
            yield "sample to nearest training", None, self.realism.to_training
            yield "held-out to nearest training", None, self.realism.held_out_to_training


@dataclass(frozen=True)
class _Case:
    """One mask, with what a prior must be told about it."""

    mask: np.ndarray
    known: np.ndarray
    options: dict[str, Any]
    """`spacing`, only if there is one: a user's own prior need not take it."""

    def fit(self, prior: Any, method: str) -> Fit:
        """A prior that has only the protocol projects by `infer`."""
        if method != "plain":
            own = {} if method == "robust" else {"method": method}
            known = None if self.known.all() else self.known
            return prior.robust_fit(self.mask, known=known, **own, **self.options)
        evidence = np.where(self.mask, MAX_LOG_ODDS, -MAX_LOG_ODDS) * self.known
        if not hasattr(prior, "project"):
            return prior.infer(evidence, **self.options)
        observed = self.mask if self.known.all() else np.where(self.known, self.mask, 0.5)
        return prior.project(observed, **self.options)

    def score(self, probability: np.ndarray) -> Score:
        window = surroundings(self.mask)
        right = np.where(self.mask, probability, 1 - probability)[window][self.known[window]]
        found = (probability > 0.5) & self.known
        overlap = (found & self.mask).sum() / (found | self.mask).sum()
        return Score(-np.log(right.clip(LEAST_PROBABILITY)).mean(dtype=float), overlap)

    def on_grid(self, prior: ShapePrior) -> np.ndarray:
        fit = self.fit(prior, "plain")
        scene = Pyramid(self.mask[None].astype(np.float32), np.eye(self.mask.ndim + 1))
        return scene.on_grid(fit.grid_matrix, fit.grid_log_odds.shape)[0] > 0.5


def _cases(masks: Masks, ndim: int, spacing: Spacing, name: str = "masks") -> Iterator[_Case]:
    if not len(masks):
        raise ValueError(f"{name} is empty; evaluation needs at least one mask")
    names, knowns, spacings = (getattr(masks, key, None) for key in ("names", "known", "spacing"))
    for index, values in enumerate(masks):
        called = names[index] if names else f"{name}[{index}]"
        array = as_numbers(values, called, ndim)
        known = knowns[index] if knowns else np.broadcast_to(True, array.shape)
        mask = (array > 0.5) & known
        if not mask.any():
            raise ValueError(f"{called} is empty; leave it out")
        pixel = spacings[index] if spacing is None and spacings else spacing
        yield _Case(mask, known, {} if pixel is None else {"spacing": pixel})


def _mean(scores: Iterator[Score]) -> Score:
    return Score(*np.mean(list(scores), 0).tolist())


def _predicted(fit: Fit) -> np.ndarray:
    return expit(fit.object_log_odds)


def _recovered(prior: ShapePrior, case: _Case, observed: np.ndarray, method: str) -> Score:
    """A plain fit believes every pixel, so its `probability` would only repeat the input."""
    fit = replace(case, mask=observed).fit(prior, method)
    return case.score(_predicted(fit) if method == "plain" else fit.object_probability)


def reconstruction(prior: ShapePrior, masks: Masks, *, spacing: Spacing = None) -> Score:
    """How well the latent state alone redraws each mask: the ShapeOdds paper's generalisation.

    More factors always help here. `completion` tests whether a prior can predict.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(5)
    >>> prior = sp.train(masks[:3], augment=False)
    >>> reconstruction(prior, masks[3:]).iou > 0.7
    True
    """
    cases = _cases(masks, prior.ndim, spacing)
    return _mean(_recovered(prior, case, case.mask, "plain") for case in cases)


def completion(prior: ShapePrior, masks: Masks, *, spacing: Spacing = None) -> Score:
    """Hide each ninth of a shape (each eighth of a volume) in turn, and score the predictions.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(4)
    >>> prior = sp.train(masks[:3], augment=False)
    >>> completion(prior, masks[3:]).iou > 0.5
    True
    """

    def stitched(case: _Case) -> Score:
        probability = np.zeros(case.mask.shape, np.float32)
        for block in blocks(case.mask):
            missing = ~case.known
            missing[block] = True
            fit = prior.complete(case.mask & ~missing, missing, **case.options)
            probability[block] = _predicted(fit)[block]
        return case.score(probability)

    return _mean(map(stitched, _cases(masks, prior.ndim, spacing)))


def recovery(
    prior: ShapePrior,
    masks: Masks,
    observed: Masks,
    *,
    method: str = "robust",
    spacing: Spacing = None,
) -> Score:
    """How well `masks` are recovered from `observed`: spoiled copies, or a segmenter's masks.

    `method` is "robust" for `robust_fit`, "plain" for the prediction from believing every pixel,
    or a model's own robust method, such as "bianco-yohai".

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(4)
    >>> prior = sp.train(masks[:3], augment=False)
    >>> recovery(prior, masks[3:], [corrupt(masks[3], 0.05)]).iou > 0.7
    True
    """
    if len(observed) != len(masks):
        raise ValueError(f"observed must have one entry for each of the {len(masks)} masks")
    return _mean(
        _recovered(prior, case, as_mask(seen, "observed", case.mask.shape), method)
        for case, seen in zip(_cases(masks, prior.ndim, spacing), observed, strict=True)
    )


def robustness(
    prior: ShapePrior,
    masks: Masks,
    rates: Sequence[float] = RATES,
    where: Where = "both",
    *,
    method: str = "robust",
    spacing: Spacing = None,
    rng: int = 0,
) -> dict[float, Score]:
    """`recovery` from `corrupt`, at each rate. With one `rng`, all priors meet the same noise.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(4)
    >>> prior = sp.train(masks[:3], augment=False)
    >>> list(robustness(prior, masks[3:], [0.1, 0.3], "foreground"))
    [0.1, 0.3]
    """

    def scores(rate: float) -> Iterator[Score]:
        generator = np.random.default_rng(rng)
        for case in _cases(masks, prior.ndim, spacing):
            observed = corrupt(case.mask, rate, where, rng=generator, **case.options)
            yield _recovered(prior, case, observed, method)

    return {rate: _mean(scores(rate)) for rate in rates}


def _overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The IoU of each of one stack of masks with each of another."""
    a, b = (stack.reshape(len(stack), -1).astype(np.float32) for stack in (first, second))
    shared = a @ b.T
    return shared / (a.sum(1)[:, None] + b.sum(1) - shared).clip(1)


def realism(
    prior: ShapePrior,
    masks: Masks,
    training: Masks,
    *,
    n: int = 100,
    spacing: Spacing = None,
    rng: int = 0,
) -> Realism:
    """Whether `n` samples look like the held-out `masks`, and are no copies of `training`.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(5)
    >>> prior = sp.train(masks[:3], augment=False)
    >>> realism(prior, masks[3:], masks[:3]).to_training < 0.99
    True
    """
    unseen, seen = (
        np.array([case.on_grid(prior) for case in _cases(stack, prior.ndim, spacing, name)])
        for name, stack in (("masks", masks), ("training", training))
    )
    samples = prior.sample(n, rng=rng) > 0
    pairs = (samples, seen), (samples, unseen), (unseen, seen)
    tables = [_overlaps(*pair) for pair in pairs]
    to_training, to_held_out, usual = (float(table.max(1).mean()) for table in tables)
    nearest, cell = seen[tables[0].argmax(1)], getattr(prior, "cell", None)
    return Realism(samples, nearest, to_training, to_held_out, usual, cell)


def compare(
    priors: Mapping[str, ShapePrior],
    masks: Masks,
    training: Masks | None = None,
    *,
    rates: Sequence[float] = RATES,
    spacing: Spacing = None,
    rng: int = 0,
    progress: bool | None = None,
) -> dict[str, Report]:
    """Every test, for each of the named priors; `realism` only if `training` is given.

    `shapeprior.plot.comparison` draws the result. By default, `progress` shows on a terminal.

    Examples
    --------
    >>> import shapeprior as sp
    >>> masks = sp.datasets.animals(4)
    >>> prior = sp.train(masks[:3], augment=False)
    >>> reports = compare({"mine": prior}, masks[3:], rates=[0.1])
    >>> [name for name, *scores in reports["mine"].rows()][:3]
    ['reconstruction', 'completion', '10% noise in both']
    """
    steps, hidden = len(priors) * (3 + len(WHERE)), None if progress is None else not progress
    with tqdm(total=steps, desc="evaluating", disable=hidden, leave=False) as bar:

        def run(test: Callable[..., Any], prior: ShapePrior, *more: Any, **options: Any) -> Any:
            result = test(prior, masks, *more, spacing=spacing, **options)
            bar.update()
            return result

        return {
            name: Report(
                run(reconstruction, prior),
                run(completion, prior),
                {where: run(robustness, prior, rates, where, rng=rng) for where in WHERE},
                None if training is None else run(realism, prior, training, rng=rng),
            )
            for name, prior in priors.items()
        }


class Selection(list[Any]):
    """Some of a set's masks, with their `indices` in it, `names`, `known` and `spacing`."""

    def __init__(self, masks: Masks, indices: Sequence[int]) -> None:
        super().__init__(masks[index] for index in indices)
        self.indices = list(indices)
        facts = (getattr(masks, key, None) for key in ("names", "known", "spacing"))
        self.names, self.known, self.spacing = (f and [f[i] for i in indices] for f in facts)


def split(
    masks: Masks, *, groups: Sequence[Hashable] | None = None, rng: int = 0
) -> tuple[Selection, Selection]:
    """Masks to train on, and about 30% to hold out. Masks of one of the `groups` stay together.

    Examples
    --------
    >>> import shapeprior as sp
    >>> [len(part) for part in split(sp.datasets.animals(30))]
    [21, 9]
    """
    held = hold_out(np.arange(len(masks)), len(masks), groups, np.random.default_rng(rng))
    if not held.size:
        raise ValueError(
            f"holding masks out needs at least {FEWEST_TO_CALIBRATE}, in several groups if they "
            f"have any, and there are {len(masks)}; keep training and test masks apart yourself"
        )
    kept = np.setdiff1d(range(len(masks)), held)
    return Selection(masks, kept.tolist()), Selection(masks, held.tolist())
