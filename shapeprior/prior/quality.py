"""How plausible a whole mask is."""

from functools import partial

import numpy as np

from ..geometry.pose import Pose
from ..geometry.resample import Pyramid
from ..kernels.logistic import sigmoid
from .fitting import Fitter

LATENT_EMPHASIS = 3.0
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
    """Scores of masks that lie near the given poses.

    A log-probability is what the outline costs given the latent state, plus what that state costs.
    The first part favours short outlines, such as one lung's for two, so the second counts more.
    """
    placed = (
        fitter.place(scene, pose, PLACING_STEPS) for scene, pose in zip(scenes, poses, strict=True)
    )
    counts, penalties = zip(*map(partial(whole_shape, fitter), scenes, placed), strict=True)
    nats = fitter.model.relative_log_prob(np.array(counts))
    predictions = (fitter.model.infer(one, steps=INFERENCE_STEPS).log_odds for one in counts)
    outlines = [
        -np.vdot(one[:2], np.logaddexp(0, [log_odds, -log_odds]))
        for one, log_odds in zip(counts, predictions, strict=True)
    ]
    return nats + LATENT_EMPHASIS * (nats - outlines) - penalties


def share_below(score: float, sorted_scores: tuple[float, ...]) -> float:
    """The share of scores below `score`, with tails so that those beyond all are still ranked."""
    step = 1 / (len(sorted_scores) + 1)
    nearest = float(np.clip(score, sorted_scores[0], sorted_scores[-1]))
    if score == nearest:
        return float(np.interp(score, sorted_scores, step * np.arange(1, len(sorted_scores) + 1)))
    tail = step / (1 + abs(score - nearest) / (float(np.std(sorted_scores)) + 1e-9)) ** 2
    return tail if score < nearest else 1 - tail
