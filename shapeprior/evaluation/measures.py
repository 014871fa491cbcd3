"""How well priors do on masks that they have not seen.

Any prior that follows `shapeprior.ShapePrior` can be tested, with pose or without. These
arguments recur:

masks
    Held-out masks, nonzero inside; label maps count as their whole object. The result of
    `shapeprior.read_masks` brings its `spacing` and `known`, and unknown pixels are not scored.
spacing
    The pixel size along each axis, for all masks. A prior is told it if its `Traits` say
    that it `takes_spacing`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit

from ..inputs import Spacing, as_mask
from ..protocol import Fit, ShapePrior
from ..training.progress import progress_bar
from .cases import Case, Masks, Score, cases
from .corruption import WHERE, Where, blocks, corrupt
from .samples import Realism, realism

RATES = (0.1, 0.2, 0.3, 0.4, 0.5)


def _mean(scores: Iterator[Score]) -> Score:
    return Score(*np.mean(list(scores), 0).tolist())


def _predicted(fit: Fit) -> np.ndarray:
    return expit(fit.object_log_odds)


def _recovered(prior: ShapePrior, case: Case, observed: np.ndarray, method: str) -> Score:
    """A plain fit believes every pixel, so its `probability` would only repeat the input."""
    shown = replace(case, mask=observed)
    if method == "plain":
        return case.score(_predicted(shown.plain_fit(prior)))
    return case.score(shown.robust_fit(prior, method).object_probability)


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
    return _mean(
        _recovered(prior, case, case.mask, "plain") for case in cases(masks, prior.ndim, spacing)
    )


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

    def stitched(case: Case) -> Score:
        probability = np.zeros(case.mask.shape, np.float32)
        for block in blocks(case.mask):
            missing = ~case.known
            missing[block] = True
            fit = prior.complete(case.mask & ~missing, missing, **case.options(prior))
            probability[block] = _predicted(fit)[block]
        return case.score(probability)

    return _mean(map(stitched, cases(masks, prior.ndim, spacing)))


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
        for case, seen in zip(cases(masks, prior.ndim, spacing), observed, strict=True)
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
        for case in cases(masks, prior.ndim, spacing):
            observed = corrupt(case.mask, rate, where, spacing=case.spacing, rng=generator)
            yield _recovered(prior, case, observed, method)

    return {rate: _mean(scores(rate)) for rate in rates}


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
    with progress_bar("evaluating", progress, len(priors) * (3 + len(WHERE))) as bar:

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
