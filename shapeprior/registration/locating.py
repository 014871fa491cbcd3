"""From what a caller knows (nothing, a box, a pose or an earlier fit) to a scene and a pose."""

from dataclasses import replace

import numpy as np

from ..geometry import windows
from ..geometry.pose import Pose, as_floats
from ..geometry.resample import Pyramid
from ..inputs import Box, as_window
from ..kernels.logistic import sigmoid
from ..models.base import Posterior
from ..protocol import Fit
from .fitting import Fitter
from .matching import Match, Scene
from .observation import Observation

Start = Fit | Pose | None

NEARBY = 0.15  # of the grid's size, on each side: how far a shape may be from its starting pose
IN_VIEW, GRID_IN_VIEW = 0.75, 0.5  # of the mean shape and of the grid, for a shape mostly in view
PLACING_STEPS = 10
STRAY_CELL_NATS = 2.0  # for each cell's worth of the mask that lies beyond the grid
RESAMPLING_SLACK = 1.02  # the area on the grid is only about that in the image


def centered(seen: Observation) -> Pose:
    return Pose(as_floats((np.array(seen.shape) - 1) / 2), spacing=seen.spacing)


def warm_start(fitter: Fitter, init: Start) -> Posterior | None:
    """The posterior to resume from, if `init` is a fit of this prior."""
    state = getattr(init, "state", None)
    mean = fitter.unobserved
    ours = isinstance(state, Posterior) and state.log_odds.shape == mean.log_odds.shape
    return state if ours and state and state.latent.shape == mean.latent.shape else None


def _near(fitter: Fitter, seen: Observation, init: Start) -> tuple[Pyramid, Pose] | None:
    """The scene around the starting pose; None if there is none, or no object near it."""
    if not isinstance(init, Start):
        raise ValueError(f"init must be a Fit or a Pose, not {type(init).__name__}")
    if fitter.space is None:
        return seen.around(windows.whole(seen.shape), 0), centered(seen)
    if init is None or (isinstance(init, Fit) and init.is_empty):
        return None
    pose = init.pose if isinstance(init, Fit) else init
    if len(pose.center) != len(fitter.frame.grid) or not (
        0 < pose.scale < np.inf and np.isfinite(pose.matrix).all()
    ):
        raise ValueError(
            f"init must be a finite {len(fitter.frame.grid)}-D pose of positive scale: {pose}"
        )
    pose = replace(pose, spacing=seen.spacing)
    footprint = windows.footprint(fitter.matrix(pose), fitter.frame.grid)
    if not (seen.values[windows.clipped(footprint, seen.shape)] > 0).any():
        return None
    return seen.around(footprint, NEARBY), pose


def find(
    fitter: Fitter, seen: Observation, box: Box | None, init: Start
) -> tuple[Pyramid, Match] | None:
    """The best match near `init`, else in the box, else anywhere; None without an object."""
    region = None if box is None else as_window(box, seen.shape)
    if seen.extent is None:
        return None
    if region and not (seen.values[windows.clipped(region, seen.shape)] > 0).any():
        return None
    counts, pose = _near(fitter, seen, init) or (seen.around(region or seen.extent), None)
    scene = Scene(counts.binary(), region if fitter.space else None)
    return counts, fitter.follow(scene, pose) if pose else fitter.find(scene, seen.spacing)


def place(fitter: Fitter, seen: Observation, init: Start) -> tuple[Pyramid, Pose] | None:
    """The pose of a mask that is believed, as training would have aligned it."""
    if seen.extent is None:
        return None
    if (near := _near(fitter, seen, init)) is None:
        scene = seen.around(seen.extent)
        near = scene, fitter.find(Scene(scene.binary()), seen.spacing).pose
    return near[0], fitter.place(*near, steps=PLACING_STEPS)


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


def on_grid(
    fitter: Fitter, rows: np.ndarray, given: np.ndarray | None, spacing: tuple[float, ...] | None
) -> tuple[np.ndarray, np.ndarray, float]:
    """A mask's counts on the grid, those of its `given` part, and its penalty for straying."""
    placed = place(fitter, Observation.of_mask(rows[1], rows[2:], None, spacing), None)
    if placed is None:
        counts = np.zeros((len(rows), *fitter.frame.grid), np.float32)
        counts[0] = 1
        return counts, 0 * counts, 0
    scene, pose = placed
    counts, penalty = whole_shape(fitter, scene, pose)
    if given is None:
        return counts, counts, penalty
    hidden = Pyramid(~given[None], np.eye(len(fitter.frame.grid) + 1))
    return counts, counts * (fitter.counts(hidden, pose) <= 0.5), penalty
