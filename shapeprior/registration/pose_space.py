"""The poses that a prior allows, and the Gauss–Newton step that improves one."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from ..geometry.pose import Frame, Pose, as_floats, rotation
from ..kernels.differences import slopes
from ..kernels.logistic import sigmoid
from .fitted import FITTED

SHIFT_STEP, SCALE_STEP = 0.05, 0.1  # to a neighbouring pose, as shares of the grid's size
DAMPING = 1e-3  # of the mean curvature: keeps a round shape from spinning
MAX_MOVE = 0.12  # of the grid's radius in one step: the linearisation holds no further


@dataclass(frozen=True)
class PoseSpace:
    """Position is always free."""

    max_angle: float
    """Degrees either way; 180 allows any."""
    mirror_share: float
    """How common the mirror image is: 0 forbids it, and from 0.5 it costs nothing."""
    free_scale: bool

    def orientations(self, ndim: int, step: float) -> list[Pose]:
        """Poses at the origin that cover the allowed angles and facings, about `step`° apart."""
        if ndim == 3:
            step *= 2  # three angles make the count grow with the cube
        count = int(np.ceil(self.max_angle / step - 0.5))
        axis = np.arange(-count, count + 1) * 2 * self.max_angle / (2 * count + 1)
        angles = [np.array(a) for a in product(axis, repeat=1 if ndim == 2 else 3)]
        facings = (False, True) if self.mirror_share else (False,)
        return [
            Pose((0.0,) * ndim, mirrored=mirrored).turned_to(degrees)
            for mirrored, degrees in product(facings, angles)
            if np.linalg.norm(degrees) <= self.max_angle
        ]

    def reversals(self, pose: Pose) -> list[Pose]:
        """The allowed poses that swap head and tail, or left and right, in the same place."""
        signs = list(product((1.0, -1.0), repeat=len(pose.center)))[1:]
        if self.max_angle < 90:  # all but the plain mirror image are half a turn away
            signs = signs[: bool(self.mirror_share)]
        poses = (pose.oriented(pose.orientation * sign) for sign in signs)
        return [
            other
            for other in poses
            if np.linalg.norm(other.degrees) <= self.max_angle + 1e-6
            and (self.mirror_share or not other.mirrored)
        ]

    def neighbours(self, pose: Pose, frame: Frame) -> list[Pose]:
        """One step away in position along each axis, and in scale."""
        steps = pose.matrix[:-1, :-1] * (SHIFT_STEP * np.multiply(frame.grid, frame.cell))
        poses = [
            replace(pose, center=as_floats(pose.center + step)) for step in (*steps.T, *-steps.T)
        ]
        growth = (1 + SCALE_STEP, 1 / (1 + SCALE_STEP)) if self.free_scale else ()
        return poses + [replace(pose, scale=pose.scale * factor) for factor in growth]

    def plausibility(self, pose: Pose) -> float:
        """What a match's score is multiplied by, for its facing."""
        return (2 * self.mirror_share) ** FITTED.facing if pose.mirrored else 1.0

    def improve(
        self, pose: Pose, frame: Frame, log_odds: np.ndarray, counts: np.ndarray
    ) -> tuple[Pose, float]:
        """Move the predicted `log_odds` towards the `counts` seen at `pose`.

        The prediction moves and the data stay, so the step gains nothing by shrinking the shape or
        by pushing it out of the image. Also returns how far the outline moved, in cells.
        """
        ndim = len(frame.grid)
        fields, sizes = _motions(frame, self.free_scale, self.max_angle > 0)
        jacobian = -np.einsum("kad,ad->kd", fields, slopes(log_odds).reshape(ndim, -1))
        p, (background, inside) = sigmoid(log_odds.ravel()), counts[:2].reshape(2, -1)
        total = background + inside
        hessian = (jacobian * (total * p * (1 - p))) @ jacobian.T
        hessian += np.diag(DAMPING * sizes**2 * (hessian.trace() / np.sum(sizes**2) + 1))
        step = np.linalg.solve(hessian, jacobian @ (inside - total * p)).astype(float)
        moved = float(np.linalg.norm(step * sizes))
        step *= min(1, MAX_MOVE * max(frame.grid) / 2 / (moved + 1e-9))
        center = pose.center + pose.matrix[:-1, :-1] @ step[:ndim]
        growth, turn = (step[ndim], step[ndim + 1 :]) if self.free_scale else (0, step[ndim:])
        better = replace(pose, center=as_floats(center), scale=float(pose.scale * np.exp(growth)))
        if turn.size:
            better = better.oriented(pose.orientation @ rotation(np.degrees(turn)))
            excess = np.linalg.norm(better.degrees) / self.max_angle
            better = better.turned_to(better.degrees / excess) if excess > 1 else better
        return better, moved


NO_POSE = PoseSpace(max_angle=0.0, mirror_share=0.0, free_scale=False)
"""Stands in for the pose space of a prior trained with align="none"."""


@cache
def _motions(frame: Frame, scaling: bool, turning: bool) -> tuple[np.ndarray, np.ndarray]:
    """How far each cell moves, in cells, with each pose parameter; and the typical distance."""
    ndim, points = len(frame.grid), frame.points
    fields = [np.broadcast_to(axis[:, None], points.shape) for axis in np.eye(ndim)]
    if scaling:
        fields.append(points)
    if turning:
        quarter_turns = [rotation(90 * axis) for axis in np.eye(1 if ndim == 2 else 3)]
        fields += [(turn - turn.T) / 2 @ points for turn in quarter_turns]
    in_cells = np.array(fields) / np.array(frame.cell)[:, None]
    return in_cells.astype(np.float32), np.sqrt(np.square(in_cells).sum(1).mean(1))
