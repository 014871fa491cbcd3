"""How well a mask fits the prior: a verdict for every fit, a score, and where it deviates."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy import ndimage as ndi

from ..geometry import windows
from ..geometry.distance import signed_distance
from ..geometry.pose import Pose, as_floats
from ..geometry.resample import Pyramid, block_matrix, blur, warp
from ..kernels.logistic import sigmoid
from ..protocol import Fit
from .fitting import Fitter

OUTLINE_WIDTH = 0.6  # cells
AGREEMENT = 0.6  # real shapes reach about 0.8, damaged ones 0.7, and other objects 0.3 to 0.6
LEAST_FILLED = 0.42  # of the predicted shape, where it is in view
LATENT_EMPHASIS = 3.0
INVERTED = 0.85  # of the border is object only if object and background were swapped
MOSTLY = 0.75
PLACING_STEPS = 10
STRAY_CELL_NATS = 2.0  # for each cell's worth of the mask that lies beyond the grid


def judged(fit: Fit, shapes: int) -> Fit:
    """The fit with its `status` and `support`, for a prior learned from that many shapes.

    A robust fit can carve its object out of almost anything, but then either most of the outline
    that it returns is invented, or that outline is not one that the model predicts.
    """
    to_window = np.linalg.solve(block_matrix(fit.window), fit.grid_matrix)
    log_odds = fit.grid_log_odds
    observed = fit.evidence if fit.observed is None else fit.observed
    rim = np.concatenate([observed.take([0, -1], axis).ravel() for axis in range(observed.ndim)])
    inverted = np.mean(rim > 0) > INVERTED
    beyond = -1.0 if (rim < 0).all() else 0.0  # no shape crosses a border that is all background
    seen = warp(observed.astype(np.float32, copy=False), to_window, log_odds.shape, beyond)
    result = log_odds + warp(fit.evidence, to_window, log_odds.shape) > 0
    p = sigmoid(log_odds)
    support = float(p[seen > 0].sum() / (p.sum() + 1e-9))
    returned, predicted, real = (
        np.array(np.gradient(blur(shape.astype(np.float32), OUTLINE_WIDTH)))
        for shape in (result, log_odds > 0, np.where(seen == 0, result, seen > 0))
    )
    length = np.vdot(returned, returned) + 1e-9
    borne_out = np.vdot(returned, real) / length
    expected = np.vdot(returned, predicted) / np.sqrt(length * np.vdot(predicted, predicted) + 1e-9)
    needed = AGREEMENT * shapes / (shapes + 0.5)  # few masks predict new ones less well
    filled = support * p.sum() > LEAST_FILLED * p[seen != 0].sum()
    good = borne_out * expected > needed and filled and not inverted and (seen < 0).any()
    return replace(fit, status="ok" if good else "poor_fit", support=support)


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
    stray = scene.counts[1].sum(dtype=float) * cells_per_entry - 1.02 * counts[1].sum()
    known = counts[0] + counts[1]
    if min(np.vdot(known, mean) / mean.sum(), 1.5 * known.mean()) < MOSTLY:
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
    predictions = (fitter.model.infer(one, steps=8).log_odds for one in counts)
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


@dataclass(frozen=True)
class Region:
    """A connected place where a mask departs from the expected shape."""

    size: float
    """Its area or volume, in the units of `spacing`."""
    depth: float
    """How far it reaches from the expected outline."""
    center: tuple[float, ...]
    window: windows.Window


@dataclass(frozen=True)
class Deviation:
    """Where a mask departs from what the prior expects. Slivers within a cell are not counted."""

    distance: np.ndarray = field(repr=False)
    """Each pixel's distance from the expected outline: positive outside, negative inside."""
    missing: np.ndarray = field(repr=False)
    """Expected, but not in the mask."""
    extra: np.ndarray = field(repr=False)
    """In the mask, but not expected."""
    missing_regions: list[Region]
    """Largest first."""
    extra_regions: list[Region]
    fit: Fit = field(repr=False)

    @classmethod
    def of(cls, mask: np.ndarray, fit: Fit) -> "Deviation":
        expected, spacing = fit.object_log_odds > 0, np.ones(mask.ndim) * (fit.pose.spacing or 1.0)
        distance = signed_distance(expected, spacing)
        cell = np.linalg.norm(fit.grid_matrix[:-1, :-1] * spacing[:, None], axis=0).max()
        missing, missing_regions = _regions(expected & ~mask, -distance, cell, spacing)
        extra, extra_regions = _regions(mask & ~expected, distance, cell, spacing)
        return cls(distance, missing, extra, missing_regions, extra_regions, fit)


def _regions(
    where: np.ndarray, depth: np.ndarray, cell: float, spacing: np.ndarray
) -> tuple[np.ndarray, list[Region]]:
    """The components of `where` that are deeper than a cell, as a map and as a list."""
    labels, count = ndi.label(where)
    deep = np.zeros(count + 1, bool)
    deep[labels[where & (depth > cell)]] = True
    regions = []
    for label, window in enumerate(ndi.find_objects(labels), 1):
        if deep[label]:
            part = labels[window] == label
            center = np.argwhere(part).mean(0) + windows.start_of(window)
            size = float(part.sum() * spacing.prod())
            regions.append(
                Region(size, float(depth[window][part].max()), as_floats(center), window)
            )
    return deep[labels], sorted(regions, key=lambda region: -region.size)
