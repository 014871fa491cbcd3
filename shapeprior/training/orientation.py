"""Which way up the training masks are and which way they face, before they are aligned finely."""

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from ..geometry.pose import Frame, Pose, as_floats, degrees_of, mirror, rotation
from ..geometry.resample import Pyramid, blur
from ..registration.pose_space import PoseSpace
from .grids import usual_side
from .shapes import Shape

UPRIGHT = 30.0  # degrees that shapes may lean and still count as the same way up
ANY_ANGLE = 180.0
ROTATION_RATIO = 0.6  # any angle is allowed once that cuts the mismatch to this share,
MIN_ROTATION_GAIN = 0.01  # and by this much more, so that round shapes are not turned for nothing
REVERSAL_RATIO = 0.85  # a shape is mirrored or turned about if that cuts its mismatch to this share
RESAMPLING_MISMATCH = 0.002  # added to all, so that a perfect match still prefers no mirror
FREE_MIRROR = 0.5  # the share of mirrored shapes at which neither facing costs anything
REGISTERED_OVERLAP, REGISTERED_MIRRORED = 0.7, 0.1  # at least, and at most
THUMBNAIL_RADII, THUMBNAIL_BLUR = 4.6, 0.7  # its width, which holds a shape at any angle; cells
ROUNDS = 3  # of matching the shapes to their mean


@dataclass(frozen=True)
class PoseLimits:
    """What the caller allows of a pose. None leaves it to the data."""

    max_angle: float | None
    mirrors: bool | None
    free_scale: bool


def as_max_angle(rotation: object) -> float | None:
    if isinstance(rotation, Real) and 0 <= float(rotation) <= 360:
        return min(float(rotation), ANY_ANGLE)
    if rotation not in ("auto", "any"):
        raise ValueError(f'rotation must be "auto", "any" or degrees, not {rotation!r}')
    return None if rotation == "auto" else ANY_ANGLE


def orient(shapes: list[Shape], limits: PoseLimits) -> tuple[list[Pose], PoseSpace, bool]:
    """Coarse poses, the space in which to refine them, and whether the set is registered."""
    ndim, typical = len(shapes[0].image_shape), np.median([shape.radius for shape in shapes])
    centred = [
        Pose(s.centroid, scale=s.radius / typical if limits.free_scale else 1.0, spacing=s.spacing)
        for s in shapes
    ]
    either_way = ndim == 2 if limits.mirrors is None else limits.mirrors
    max_angle = UPRIGHT if limits.max_angle is None else limits.max_angle
    space = PoseSpace(max_angle, FREE_MIRROR * either_way, limits.free_scale)
    thumbnails = _Thumbnails(shapes, centred, typical)
    oriented, mismatch = thumbnails.orient(space)
    if limits.max_angle is None and ndim == 2:
        turning = replace(space, max_angle=ANY_ANGLE)
        turned, less = thumbnails.orient(turning)
        if less < ROTATION_RATIO * mismatch - MIN_ROTATION_GAIN:
            oriented, space = turned, turning
    poses = recentred(oriented, shapes)
    registered = _is_registered(shapes, poses)
    if limits.mirrors is None and either_way and registered:
        space = replace(space, mirror_share=0.0)
        poses = recentred(thumbnails.orient(space)[0], shapes)
    return poses, space, registered


def _thumbnail_side(ndim: int) -> int:
    return int(usual_side(ndim) / 2)


def _is_registered(shapes: list[Shape], poses: list[Pose]) -> bool:
    """Whether the masks share one image size, place and facing, as X-rays do."""
    if len(shapes) < 3 or len({shape.image_shape for shape in shapes}) > 1:
        return False
    if np.mean([pose.mirrored for pose in poses]) >= REGISTERED_MIRRORED:
        return False
    size = np.array(shapes[0].image_shape)
    side = _thumbnail_side(2)  # of volumes too, since this takes in the whole image
    frame = Frame.centered((side,) * len(size), size / side)
    middle = Pose(as_floats((size - 1) / 2))
    maps = np.array([shape.seen(middle, frame)[1].ravel() for shape in shapes])
    others = (maps.sum(0) - maps) / (len(maps) - 1)
    overlap = np.minimum(maps, others).sum(1) / (maps.sum(1) + 1e-9)
    return bool(np.median(overlap) > REGISTERED_OVERLAP)


class _Thumbnails:
    """The shapes, centred and of one size, small enough to compare at every orientation."""

    def __init__(self, shapes: list[Shape], poses: list[Pose], radius: float) -> None:
        ndim, self._poses = len(poses[0].center), poses
        size = _thumbnail_side(ndim)
        self._frame = Frame.centered((size,) * ndim, np.full(ndim, THUMBNAIL_RADII * radius / size))
        views = map(Shape.seen, shapes, poses, [self._frame] * len(shapes))
        self._maps = np.array([blur(view[1], THUMBNAIL_BLUR) for view in views])

    def _moved(self, image: np.ndarray, orientation: np.ndarray) -> np.ndarray:
        turn = Pose((0.0,) * image.ndim).oriented(orientation).matrix
        matrix = np.linalg.solve(self._frame.matrix, turn @ self._frame.matrix)
        return Pyramid(image[None], np.eye(image.ndim + 1)).on_grid(matrix, image.shape)[0]

    def orient(self, space: PoseSpace) -> tuple[list[Pose], float]:
        """Each shape's best orientation, and the mean mismatch (1 - cosine) that remains."""
        step = np.degrees(THUMBNAIL_RADII / _thumbnail_side(2))  # moves the typical pixel by a cell
        options = space.orientations(self._maps.ndim - 1, step)
        flat = _unit_rows(self._maps)
        penalty = np.array([1 / REVERSAL_RATIO if o.mirrored else 1.0 for o in options])
        template = self._maps[np.argmax(flat @ flat.mean(0))]
        for _ in range(ROUNDS):
            views = _unit_rows(np.array([self._moved(template, o.orientation.T) for o in options]))
            mismatch = (1 - flat @ views.T + RESAMPLING_MISMATCH) * penalty
            best = [options[index].orientation for index in mismatch.argmin(1)]
            template = np.mean(list(map(self._moved, self._maps, best)), 0)
        return list(map(Pose.oriented, self._poses, best)), float(mismatch.min(1).mean())


def _unit_rows(maps: np.ndarray) -> np.ndarray:
    flat = maps.reshape(len(maps), -1)
    return flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-9)


def recentred(poses: list[Pose], shapes: list[Shape]) -> list[Pose]:
    """Redefine the shape's own axes so that the usual pose has angle 0, scale 1 and no mirror."""
    ndim = len(poses[0].center)
    flip = mirror(ndim, bool(np.mean([pose.mirrored for pose in poses]) > 0.5))
    unmirrored = [pose.oriented(pose.orientation @ flip) for pose in poses]
    leans = np.array([degrees_of(mirror(ndim, p.mirrored) @ p.orientation) for p in unmirrored])
    if np.median(np.abs(leans)) <= UPRIGHT:
        turn = rotation(-np.median(leans, axis=0))
    else:  # no usual way up: lay the long axis along the columns, so that the grid can be narrow
        spreads = [
            pose.orientation.T @ shape.spread @ pose.orientation / pose.scale**2
            for pose, shape in zip(unmirrored, shapes, strict=True)
        ]
        turn = np.linalg.eigh(np.mean(spreads, 0))[1]
        turn[:, 0] *= np.sign(np.linalg.det(turn))
    scale = float(np.median([pose.scale for pose in poses]))
    return [replace(p, scale=p.scale / scale).oriented(p.orientation @ turn) for p in unmirrored]
