"""A shape from a few clicks: the pose that they imply, and the model's belief there."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..geometry.pose import Pose, as_floats
from ..kernels.logistic import sigmoid
from .fitting import Estimate, Fitter

REVERSAL_PAYS = 0.5  # a rare facing is chosen only if it cuts the squared error to this share


def estimate_from_seeds(
    fitter: Fitter, seeds: ArrayLike, shape: tuple[int, ...], spacing: tuple[float, ...] | None
) -> Estimate:
    """The estimate for `seeds` in the pixels of an image of that `shape`."""
    usual = fitter.model.usual_seeds()
    points = _as_clicks(seeds, shape, len(fitter.frame.grid), None if usual is None else len(usual))
    pose = _pose(fitter, points, usual, shape, spacing)
    return Estimate(
        pose, fitter.model.infer_from_seeds(_moved(points, np.linalg.inv(fitter.matrix(pose))))
    )


def _as_clicks(
    seeds: ArrayLike, shape: tuple[int, ...], ndim: int, parts: int | None
) -> np.ndarray:
    if len(shape) != ndim or not all(isinstance(n, int | np.integer) and n > 0 for n in shape):
        raise ValueError(f"shape must be the image's {ndim} sizes, not {shape!r}")
    try:
        points = np.array(seeds, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"seeds must be an array of points, {ndim} numbers in each") from error
    if points.ndim != 2 or points.shape != (parts or len(points), ndim):
        raise ValueError(
            f"seeds must have shape ({parts or 'points'}, {ndim}), with NaN for a missing seed, "
            f"but have shape {points.shape}"
        )
    points[np.isnan(points).any(1)] = np.nan
    if np.isnan(points).all():
        raise ValueError("seeds holds no point; give at least one, or use sample")
    if (off := np.flatnonzero(((points < -0.5) | (points > np.array(shape) - 0.5)).any(1))).size:
        raise ValueError(
            f"seeds[{off[0]}] = {points[off[0]]} lies off the image, of shape {shape}; seeds are "
            "(row, column), and shape= gives the image's size"
        )
    return points


def _moved(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points @ matrix[:-1, :-1].T + matrix[:-1, -1]


def _pose(
    fitter: Fitter,
    points: np.ndarray,
    usual: np.ndarray | None,
    shape: tuple[int, ...],
    spacing: tuple[float, ...] | None,
) -> Pose:
    """Carry the usual seeds onto the clicks. What the clicks leave open is as in training."""
    frame, space, pixel = fitter.frame, fitter.space, np.ones(len(shape)) * (spacing or 1.0)
    pose = Pose(as_floats((np.array(shape) - 1) / 2), spacing=spacing)
    if space is None:
        return pose
    seen = ~np.isnan(points[:, 0])
    clicks = (points[seen] - points[seen].mean(0)) * pixel
    if usual is None:  # clicks without names: they are taken to be spread as the object is
        own = frame.points.T[
            sigmoid(fitter.unobserved.log_odds).ravel()
            >= sigmoid(fitter.unobserved.log_odds.max()) / 2
        ]
    else:
        own = _moved(usual[seen], frame.matrix)
    middle = own.mean(0)
    spread = (
        np.sqrt(np.square(clicks).sum(1).mean()),
        np.sqrt(np.square(own - middle).sum(1).mean()),
    )
    if min(spread) > 0 and usual is not None:
        pose = _turned(pose, own - middle, clicks, space.max_angle, space.mirror_share)
    if space.free_scale:
        filling = np.min(pixel * shape / np.multiply(frame.grid, frame.cell))
        pose = replace(
            pose, scale=float(spread[0] / spread[1] if min(spread) > 0 else min(filling, 1))
        )
    return replace(pose, center=as_floats(points[seen].mean(0) - pose.matrix[:-1, :-1] @ middle))


def _turned(
    pose: Pose, own: np.ndarray, clicks: np.ndarray, max_angle: float, mirror_share: float
) -> Pose:
    """The allowed angle and facing that best match two centred sets of 2-D points (Procrustes)."""
    target = clicks @ [1, 1j] / np.linalg.norm(clicks)
    candidates = []
    for mirrored in (False, True) if mirror_share else (False,):
        source = own @ [1, -1j if mirrored else 1j] / np.linalg.norm(own)
        angle = np.clip(np.angle(np.vdot(source, target), deg=True), -max_angle, max_angle)
        error = np.square(abs(source * np.exp(1j * np.radians(angle)) - target)).sum()
        rare = mirrored and mirror_share < 0.25
        candidates.append(
            ((error + 1e-6) / (REVERSAL_PAYS if rare else 1), abs(angle), angle, mirrored)
        )
    *_, angle, mirrored = min(candidates)
    return replace(pose, angle=float(angle), mirrored=mirrored)
