"""How plausible a whole mask is."""

from functools import partial

import numpy as np

from ..geometry.pose import Pose
from ..geometry.resample import Pyramid
from ..registration.fitting import Fitter
from ..registration.locating import PLACING_STEPS, whole_shape
from ..registration.matching import Scene

LATENT_EMPHASIS = 3.0
ONE_SIGMA = 0.16, 0.5, 0.84  # quantiles
INFERENCE_STEPS = 8


def plausibility(fitter: Fitter, scenes: list[Pyramid], poses: list[Pose]) -> np.ndarray:
    """Two scores for each of some masks near the given poses: the model's, and the gallery's.

    A log-probability is what the outline costs given the latent state, plus what that state costs.
    The first part favours short outlines, such as one lung's for two, so the second counts more.
    Even so a smooth blob is cheap; but it matches little of any training shape's outline.
    """
    poses = [fitter.place(*pair, PLACING_STEPS) for pair in zip(scenes, poses, strict=True)]
    counts, penalties = zip(*map(partial(whole_shape, fitter), scenes, poses), strict=True)
    nats = fitter.model.relative_log_prob(np.array(counts))
    predictions = (fitter.model.infer(one, steps=INFERENCE_STEPS).log_odds for one in counts)
    outlines = [
        -np.vdot(one[:2], np.logaddexp(0, [log_odds, -log_odds]))
        for one, log_odds in zip(counts, predictions, strict=True)
    ]
    matches = map(fitter.follow, (Scene(scene.binary()) for scene in scenes), poses)
    return np.c_[
        nats + LATENT_EMPHASIS * (nats - outlines) - penalties, [m.likeness for m in matches]
    ]


def typicality(scores: np.ndarray, held_out: np.ndarray) -> float:
    """The rank of a mask among real ones, each by the worse of its two standardised scores."""
    low, middle, high = np.quantile(held_out, ONE_SIGMA, axis=0)
    worse = ((np.vstack([scores, held_out]) - middle) / (high - low + 1e-9)).min(1)
    return _share_below(worse[0], np.sort(worse[1:]))


def _share_below(score: float, sorted_scores: np.ndarray) -> float:
    """The share of scores below `score`, with tails so that those beyond all are still ranked."""
    step = 1 / (len(sorted_scores) + 1)
    nearest = float(np.clip(score, sorted_scores[0], sorted_scores[-1]))
    if score == nearest:
        return float(np.interp(score, sorted_scores, step * np.arange(1, len(sorted_scores) + 1)))
    tail = step / (1 + abs(score - nearest) / (float(np.std(sorted_scores)) + 1e-9)) ** 2
    return float(tail if score < nearest else 1 - tail)
