"""Bringing training masks of any size, place and orientation into one frame."""

from dataclasses import dataclass, replace

import numpy as np

from ..geometry.pose import Frame, Pose, as_floats, degrees_of, mirror, rotation
from ..geometry.resample import Pyramid, blur
from ..prior.pose_space import PoseSpace
from ..prior.record import UsualPlace
from .grids import choose_frame
from .shapes import Shape
from .suspects import Oddness

UPRIGHT = 30.0  # degrees that shapes may lean and still count as the same way up
ANGLE_MARGIN = 15.0  # degrees allowed beyond what training showed
TURNING_PAYS = 0.6  # any angle is allowed once that cuts the mismatch to this share
REVERSAL_PAYS = 0.85  # a shape is mirrored or turned about if that cuts its mismatch to this share
UNSEEN_MIRROR_SHARE = 0.05
REGISTERED_OVERLAP = 0.7
ROUNDS = 5
MANY = 400  # shapes have a steady mean from the start, and need fewer rounds


@dataclass(frozen=True)
class Alignment:
    """Where each training shape lies, and what poses new shapes may have."""

    frame: Frame
    poses: list[Pose]
    space: PoseSpace | None
    usual: UsualPlace | None
    oddness: Oddness
    suspects: dict[int, float]
    """The shapes that look unlike the rest, with their distances from it."""

    @classmethod
    def of(
        cls,
        shapes: list[Shape],
        frame: Frame,
        poses: list[Pose],
        space: PoseSpace | None,
        usual: UsualPlace | None,
    ) -> "Alignment":
        counts = np.array(
            [_seen(shape, pose, frame) for shape, pose in zip(shapes, poses, strict=True)]
        )
        borders = np.array([shape.on_border for shape in shapes])
        oddness = Oddness(counts, borders, aligned=space is not None)
        return cls(frame, poses, space, usual, oddness, oddness.suspects(counts, borders))


def _seen(shape: Shape, pose: Pose, frame: Frame) -> np.ndarray:
    return shape.scene.on_grid(pose.matrix @ frame.matrix, frame.grid)[:2]


def as_given(shapes: list[Shape]) -> Alignment:
    """The masks' own grid, and no pose."""
    grid, spacing = shapes[0].image_shape, shapes[0].spacing
    frame = Frame.centered(grid, np.ones(len(grid)) * (spacing or 1.0))
    center = as_floats((np.array(grid) - 1) / 2)
    pose = Pose(center, spacing=spacing)
    return Alignment.of(shapes, frame, [pose] * len(shapes), None, UsualPlace.of([pose], grid))


def is_registered(shapes: list[Shape]) -> bool:
    """Whether the masks share one image size, place and facing, as X-rays do."""
    if len(shapes) < 3 or len({shape.image_shape for shape in shapes}) > 1:
        return False
    size = np.array(shapes[0].image_shape)
    frame = Frame.centered((32,) * len(size), size / 32)
    matrix = Pose(as_floats((size - 1) / 2)).matrix @ frame.matrix
    maps = np.array([shape.scene.on_grid(matrix, frame.grid)[1].ravel() for shape in shapes])
    others = (maps.sum(0) - maps) / (len(maps) - 1)
    overlap = np.minimum(maps, others).sum(1) / (maps.sum(1) + 1e-9)
    return bool(np.median(overlap) > REGISTERED_OVERLAP)


def align(
    shapes: list[Shape],
    max_angle: float | None,
    mirrors: bool | None,
    free_scale: bool,
    grid: tuple[int, ...] | None,
) -> Alignment:
    """Congeal the shapes: fit each to the mean of all, and again. None means "from the data"."""
    ndim = len(shapes[0].image_shape)
    typical = np.median([shape.radius for shape in shapes])
    poses = [
        Pose(s.centroid, scale=s.radius / typical if free_scale else 1.0, spacing=s.spacing)
        for s in shapes
    ]
    either_way = ndim == 2 if mirrors is None else mirrors
    space = PoseSpace(UPRIGHT if max_angle is None else max_angle, 0.5 * either_way, free_scale)
    thumbnails = _Thumbnails(shapes, poses, typical)
    oriented, mismatch = thumbnails.orient(space)
    if max_angle is None and ndim == 2:
        turned, less = thumbnails.orient(replace(space, max_angle=180.0))
        if less < TURNING_PAYS * mismatch - 0.01:
            oriented, space = turned, replace(space, max_angle=180.0)
    poses = _recentred(oriented, shapes)
    registered = np.mean([pose.mirrored for pose in poses]) < 0.1 and is_registered(shapes)
    if mirrors is None and either_way and registered:
        either_way, space = False, replace(space, mirror_share=0.0)
        poses = _recentred(thumbnails.orient(space)[0], shapes)
    for _ in range(2):  # the first frame is only as tight as the coarse poses
        frame = choose_frame(shapes, poses, None)
        for _ in range(ROUNDS if len(shapes) < MANY else 2):
            poses = _recentred(_congealed(shapes, poses, frame, space), shapes)
    suspects = Alignment.of(shapes, frame, poses, space, None).suspects
    good = [index for index in range(len(shapes)) if index not in suspects]
    good_shapes, good_poses = [shapes[i] for i in good], [poses[i] for i in good]
    if max_angle is None:
        widest = np.quantile([np.linalg.norm(pose.degrees) for pose in good_poses], 0.98)
        space = replace(space, max_angle=180.0 if widest > 120 else float(widest) + ANGLE_MARGIN)
    share = sum(pose.mirrored for pose in good_poses) / len(good)
    share = 0.5 if mirrors else max(share, UNSEEN_MIRROR_SHARE) * either_way
    space = replace(space, mirror_share=share)
    usual = UsualPlace.of(good_poses, good_shapes[0].image_shape) if registered else None
    return Alignment.of(shapes, choose_frame(good_shapes, good_poses, grid), poses, space, usual)


class _Thumbnails:
    """The shapes, centred and of one size, small enough to compare at every orientation."""

    def __init__(self, shapes: list[Shape], poses: list[Pose], radius: float) -> None:
        ndim, self._poses = len(poses[0].center), poses
        size = 32 if ndim == 2 else 14
        self._frame = Frame.centered((size,) * ndim, np.full(ndim, 4.6 * radius / size))
        self._maps = np.array(
            [
                blur(
                    shape.scene.on_grid(pose.matrix @ self._frame.matrix, self._frame.grid)[1], 0.7
                )
                for shape, pose in zip(shapes, poses, strict=True)
            ]
        )

    def _moved(self, image: np.ndarray, orientation: np.ndarray) -> np.ndarray:
        turn = Pose((0.0,) * image.ndim).oriented(orientation).matrix
        matrix = np.linalg.solve(self._frame.matrix, turn @ self._frame.matrix)
        return Pyramid(image[None], np.eye(image.ndim + 1)).on_grid(matrix, image.shape)[0]

    def orient(self, space: PoseSpace) -> tuple[list[Pose], float]:
        """Each shape's best orientation, and the mean mismatch (1 - cosine) that remains."""
        options = space.orientations(self._maps.ndim - 1, 6.0)
        flat = _unit_rows(self._maps)
        penalty = np.array([1 / REVERSAL_PAYS if o.mirrored else 1.0 for o in options])
        template = self._maps[np.argmax(flat @ flat.mean(0))]
        for _ in range(3):
            views = _unit_rows(np.array([self._moved(template, o.orientation.T) for o in options]))
            mismatch = (1 - flat @ views.T + 0.002) * penalty
            best = [options[index].orientation for index in mismatch.argmin(1)]
            template = np.mean(list(map(self._moved, self._maps, best)), 0)
        return list(map(Pose.oriented, self._poses, best)), float(mismatch.min(1).mean())


def _unit_rows(maps: np.ndarray) -> np.ndarray:
    flat = maps.reshape(len(maps), -1)
    return flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-9)


def _congealed(
    shapes: list[Shape], poses: list[Pose], frame: Frame, space: PoseSpace
) -> list[Pose]:
    """One step of every pose towards the mean shape, reversing those that fit better so."""

    counts = [_seen(shape, pose, frame) for shape, pose in zip(shapes, poses, strict=True)]
    background, inside = (blur(total, 1.0) + 0.01 * len(shapes) for total in np.sum(counts, 0))
    log_odds = np.log(inside / background)
    mean = inside / (inside + background)

    def mismatch(view: np.ndarray) -> float:
        return float(np.sum(np.square(view[1] - mean * view.sum(0))))

    better = []
    for shape, pose, view in zip(shapes, poses, counts, strict=True):
        for other in space.reversals(pose):
            other_view = _seen(shape, other, frame)
            needed = REVERSAL_PAYS if other.mirrored > pose.mirrored else 1
            if mismatch(other_view) < needed * mismatch(view):
                pose, view = other, other_view
        better.append(space.improve(pose, frame, log_odds, view)[0])
    return better


def _recentred(poses: list[Pose], shapes: list[Shape]) -> list[Pose]:
    """Redefine the shape's own axes so that the usual pose has angle 0, scale 1 and no mirror."""
    ndim = len(poses[0].center)
    flip = mirror(ndim, bool(np.mean([pose.mirrored for pose in poses]) > 0.5))
    unmirrored = [pose.oriented(pose.orientation @ flip) for pose in poses]
    leans = np.array([degrees_of(mirror(ndim, p.mirrored) @ p.orientation) for p in unmirrored])
    if np.quantile(np.abs(leans), 0.8) < 1.5 * UPRIGHT:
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
