"""Bringing training masks of any size, place and orientation into one frame."""

from dataclasses import dataclass, replace

import numpy as np

from ..geometry.pose import Frame, Pose, as_floats
from ..geometry.resample import blur
from ..models.base import SAMPLE_SIZE
from ..record import UsualPlace
from ..registration.pose_space import PoseSpace
from .grids import STRAYS, choose_frame, common_grid
from .orientation import ANY_ANGLE, REVERSAL_RATIO, PoseLimits, orient, recentred
from .shapes import Shape
from .suspects import OutlierDetector

ANGLE_MARGIN = 15.0  # degrees that are allowed beyond those of the training shapes
UNSEEN_MIRROR_SHARE = 0.05
ROUNDS = 5  # half as many for a large set, whose mean is steady from the start
PSEUDOCOUNT = 0.01  # added to each cell's mean counts, so that its log-odds stay finite


@dataclass(frozen=True)
class Alignment:
    """Where each training shape lies, and what poses new shapes may have."""

    frame: Frame
    poses: list[Pose]
    space: PoseSpace | None
    usual: UsualPlace | None
    detector: OutlierDetector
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
        counts = np.array([s.seen(pose, frame) for s, pose in zip(shapes, poses, strict=True)])
        borders = np.array([shape.on_border for shape in shapes])
        detector = OutlierDetector(counts, borders, aligned=space is not None)
        return cls(frame, poses, space, usual, detector, detector.suspects(counts, borders))


def as_given(shapes: list[Shape], wanted_grid: object) -> Alignment:
    """The masks' own grid, and no pose."""
    grid, spacing = common_grid(shapes, wanted_grid), shapes[0].spacing
    frame = Frame.centered(grid, np.ones(len(grid)) * (spacing or 1.0))
    center = as_floats((np.array(grid) - 1) / 2)
    pose = Pose(center, spacing=spacing)
    return Alignment.of(shapes, frame, [pose] * len(shapes), None, UsualPlace.of([pose], grid))


def congeal(shapes: list[Shape], limits: PoseLimits, grid: tuple[int, ...] | None) -> Alignment:
    """Fit each shape to the mean of all, and again."""
    poses, space, registered = orient(shapes, limits)
    for _ in range(2):  # the first frame is only as tight as the coarse poses
        frame = choose_frame(shapes, poses, None)
        for _ in range(ROUNDS if len(shapes) <= SAMPLE_SIZE else ROUNDS // 2):
            poses = recentred(_towards_the_mean(shapes, poses, frame, space), shapes)
    suspects = Alignment.of(shapes, frame, poses, space, None).suspects
    good = [index for index in range(len(shapes)) if index not in suspects]
    good_shapes, good_poses = [shapes[i] for i in good], [poses[i] for i in good]
    usual = UsualPlace.of(good_poses, shapes[0].image_shape) if registered else None
    frame = choose_frame(good_shapes, good_poses, grid)
    return Alignment.of(shapes, frame, poses, _as_seen(space, good_poses, limits), usual)


def _as_seen(space: PoseSpace, poses: list[Pose], limits: PoseLimits) -> PoseSpace:
    """The space, with what the caller left open taken from the training poses."""
    if limits.max_angle is None:
        widest = float(np.quantile([np.linalg.norm(p.degrees) for p in poses], 1 - STRAYS))
        has_way_up = widest <= ANY_ANGLE / 2  # no shape is nearer to upside down than to upright
        space = replace(space, max_angle=widest + ANGLE_MARGIN if has_way_up else ANY_ANGLE)
    if limits.mirrors is None and space.mirror_share:
        share = sum(pose.mirrored for pose in poses) / len(poses)
        space = replace(space, mirror_share=max(share, UNSEEN_MIRROR_SHARE))
    return space


def _towards_the_mean(
    shapes: list[Shape], poses: list[Pose], frame: Frame, space: PoseSpace
) -> list[Pose]:
    """One step of every pose towards the mean shape, reversing those that fit better so."""
    counts = [shape.seen(pose, frame) for shape, pose in zip(shapes, poses, strict=True)]
    background, inside = (blur(share, 1.0) + PSEUDOCOUNT for share in np.mean(counts, 0))
    log_odds = np.log(inside / background)
    mean = inside / (inside + background)

    def mismatch(view: np.ndarray) -> float:
        return float(np.sum(np.square(view[1] - mean * view.sum(0))))

    better = []
    for shape, pose, view in zip(shapes, poses, counts, strict=True):
        for other in space.reversals(pose):
            other_view = shape.seen(other, frame)
            needed = REVERSAL_RATIO if other.mirrored > pose.mirrored else 1
            if mismatch(other_view) < needed * mismatch(view):
                pose, view = other, other_view
        better.append(space.improve(pose, frame, log_odds, view)[0])
    return better
