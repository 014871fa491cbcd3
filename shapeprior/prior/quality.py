"""How plausible a whole mask is."""

from functools import partial

import numpy as np

from ..geometry.pose import Pose
from ..geometry.resample import Pyramid
from ..kernels.logistic import sigmoid
from .fitting import Fitter
from .matching import Scene

LATENT_EMPHASIS = 3.0
ONE_SIGMA = 0.16, 0.5, 0.84  # quantiles
IN_VIEW, GRID_IN_VIEW = 0.75, 0.5  # of the mean shape and of the grid, for a shape mostly in view
PLACING_STEPS, INFERENCE_STEPS = 10, 8
STRAY_CELL_NATS = 2.0  # for each cell's worth of the mask that lies beyond the grid
RESAMPLING_SLACK = 1.02  # the area on the grid is only about that in the image


def as_binary(counts: np.ndarray) -> np.ndarray:
    """Each cell's majority class, or unknown: only on such counts do probabilities sum to one."""
    inside, parts = counts[1] > counts[0], counts[2:]
    rows = [~inside, inside, *(inside & (parts.argmax(0) == k) for k in range(len(parts)))]
    return (np.stack(rows) & (counts[0] + counts[1] > 0.5)).astype(np.float32)


def whole_shape(fitter: Fitter, scene: Pyramid, pose: Pose) -> tuple[np.ndarray, float]:
    """A mask's binary counts on the grid, and a penalty in nats for what the grid does not cover.

    Cells beyond the image stay unknown only while most of the shape is in view. Otherwise noise, or
    a full mask, would score well at a pose that shows just one patch of the grid.
    """
    counts, mean = fitter.counts(scene, pose), sigmoid(fitter.unobserved.log_odds)
    cells_per_entry = abs(np.linalg.det(scene.matrix) / np.linalg.det(fitter.matrix(pose)))
    stray = scene.counts[1].sum(dtype=float) * cells_per_entry - RESAMPLING_SLACK * counts[1].sum()
    known = counts[0] + counts[1]
    if np.vdot(known, mean) < IN_VIEW * mean.sum() or known.mean() < GRID_IN_VIEW:
        counts[0] = 1 - counts[1]
    return as_binary(counts), STRAY_CELL_NATS * max(float(stray), 0)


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
