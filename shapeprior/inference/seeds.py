"""A shape from a few clicks: the pose that they imply, and the model's belief there."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..geometry.pose import Pose, as_floats
from ..kernels.logistic import sigmoid
from ..registration.fitting import Estimate, Fitter
from ..registration.pose_space import PoseSpace

MOST_MISMATCH = 0.7  # of two sets of points of unit size; unrelated ones reach about 2
RARITY_POWER = 0.3  # a facing that training never showed must halve the squared error


def as_seeds(seeds: ArrayLike, name: str, shape: tuple[int, ...], parts: int | None) -> np.ndarray:
    """One shape's seeds, ``(parts, ndim)``: on an image of that `shape`, or NaN."""
    try:
        points = np.array(seeds, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be points of {len(shape)} numbers each") from error
    if points.ndim != 2 or points.shape != (parts or len(points), len(shape)):
        raise ValueError(
            f"{name} must have shape ({parts or 'points'}, {len(shape)}), with NaN for a missing "
            f"seed, not {points.shape}"
        )
    points[np.isnan(points).any(1)] = np.nan
    if (off := np.flatnonzero(((points < -0.5) | (points > np.array(shape) - 0.5)).any(1))).size:
        raise ValueError(
            f"{name}[{off[0]}] = {points[off[0]]} lies off its image, of shape {shape}; seeds are "
            "(row, column)"
        )
    return points


def estimate_from_seeds(
    fitter: Fitter, seeds: ArrayLike, shape: tuple[int, ...], spacing: tuple[float, ...] | None
) -> Estimate:
    """The estimate for `seeds` in the pixels of an image of that `shape`."""
    ndim, usual = len(fitter.frame.grid), fitter.model.usual_seeds()
    if len(shape) != ndim or not all(isinstance(n, int | np.integer) and n > 0 for n in shape):
        raise ValueError(f"shape must be the image's {ndim} sizes, not {shape!r}")
    points = as_seeds(seeds, "seeds", shape, None if usual is None else len(usual))
    if np.isnan(points).all():
        raise ValueError("seeds holds no point; give at least one, or use sample")
    pose = _pose(fitter, points, usual, shape, spacing)
    cells = _moved(points, np.linalg.inv(fitter.matrix(pose)))
    return Estimate(pose, fitter.model.infer_from_seeds(cells))


def _moved(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points @ matrix[:-1, :-1].T + matrix[:-1, -1]


def _radius(points: np.ndarray, weights: np.ndarray | None = None) -> float:
    return float(np.sqrt(np.cov(points.T, aweights=weights, bias=True).trace()))


def _pose(
    fitter: Fitter,
    points: np.ndarray,
    usual: np.ndarray | None,
    shape: tuple[int, ...],
    spacing: tuple[float, ...] | None,
) -> Pose:
    """Carry the usual seeds onto the clicks. What the clicks leave open is as in training."""
    frame, space = fitter.frame, fitter.space
    pose = Pose(as_floats((np.array(shape) - 1) / 2), spacing=spacing)
    if space is None:
        return pose
    seen, pixel = ~np.isnan(points[:, 0]), np.ones(len(shape)) * (spacing or 1.0)
    clicks = points[seen] * pixel
    if usual is None:  # clicks without names are taken to be spread as the object is, limbs and all
        own, weights = frame.points.T, sigmoid(fitter.unobserved.log_odds).ravel()
    else:
        own, weights = _moved(usual[seen], frame.matrix), None
    size, own_size = _radius(clicks), _radius(own, weights)
    if size and own_size and usual is not None:
        pose = _turned(pose, own, clicks, space)
    if space.free_scale:
        filling = float(np.min(pixel * shape / np.multiply(frame.grid, frame.cell)))
        pose = replace(pose, scale=size / own_size if size and own_size else min(filling, 1.0))
    center = points[seen].mean(0) - pose.matrix[:-1, :-1] @ np.average(own, 0, weights)
    return replace(pose, center=as_floats(center))


def _normalised(points: np.ndarray) -> np.ndarray:
    """2-D points as complex numbers, centred and of unit length in all."""
    centred = (points - points.mean(0)) @ [1, 1j]
    return centred / np.linalg.norm(centred)


def _turned(pose: Pose, own: np.ndarray, clicks: np.ndarray, space: PoseSpace) -> Pose:
    """The allowed angle and facing that best match two sets of points (Procrustes)."""
    source, target = _normalised(own), _normalised(clicks)

    def match(mirrored: bool) -> tuple[float, float, Pose]:
        facing = source.conj() if mirrored else source
        angle = np.angle(np.vdot(facing, target), deg=True).clip(-space.max_angle, space.max_angle)
        error = np.linalg.norm(facing * np.exp(1j * np.radians(angle)) - target) ** 2
        rarity = min(2 * space.mirror_share, 1) ** -RARITY_POWER if mirrored else 1
        # Two clicks fit either facing exactly; then the smaller turn decides.
        return (
            max(error, 1e-9) * rarity,
            abs(angle),
            replace(pose, angle=float(angle), mirrored=mirrored),
        )

    facings = (False, True) if space.mirror_share else (False,)
    error, _, best = min(map(match, facings), key=lambda found: found[:2])
    if len(clicks) > 2 and error > MOST_MISMATCH:
        raise ValueError(
            "seeds are not arranged as this prior's parts are at any allowed pose; give them in "
            "the order of training, each as (row, column)"
        )
    return best
