"""What moved between two views: the camera, and each block."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...geometry.resample import blur, sample
from .view import F, View, grow, shift, squared_distance

LANDMARKS = 50  # about as many points of the background are followed
LANDMARK_PATCH = 11  # blocks
LANDMARK_ERROR = 15.0  # a mean change of lightness: such a patch was covered or uncovered
FEWEST_LANDMARKS = 8
STILL = 0.15  # blocks: a camera that seems to move less stands still, and nothing gets blurred
STAYS_STILL = 0.25  # of the landmarks suffice for a camera that was still: others may be on things
LARGE_VIEW = 25_000  # blocks, from which flow is found at a quarter of the resolution, not half
FLOW_SAMPLES = 200  # for the motion of a whole mask
FLOW_ERROR = 14.0  # a change of colour along the flow that halves the trust in it
MOTION_NOISE = 10.0  # a squared change of lightness that is no sign of motion
MAX_COMOVING = 0.5  # nats: shadows and the background next to an outline move along too
CRUISE_RATE = 0.07  # the velocity to coast with averages over about a stride


def camera_motion(before: View, background: np.ndarray, now: View, guess: np.ndarray) -> np.ndarray:
    """The similarity that takes the last frame's `background` to this frame's, in pixels.

    `guess` is the last such motion. It stands if the background shows too little.
    """
    rough = shift(
        np.round((guess @ now.matrix[:, 2] - now.matrix[:, 2])[:2] / now.factor) * now.factor
    )
    earlier = now.carried(before.grey, before, rough, None)
    usable = grow(now.carried(background, before, rough) > 0.5, -LANDMARK_PATCH // 2) & now.inside
    step = max(int(np.sqrt(usable.sum() / LANDMARKS)), 3)
    points = (step * np.argwhere(usable[::step, ::step])[:, ::-1]).astype(F)
    if len(points) < FEWEST_LANDMARKS:
        return guess
    moved, found, error = cv2.calcOpticalFlowPyrLK(
        earlier,
        now.grey,
        points,
        None,
        winSize=(LANDMARK_PATCH,) * 2,
        maxLevel=2,
        minEigThreshold=1e-3,
    )
    found = (found.ravel() > 0) & (error.ravel() < LANDMARK_ERROR)
    start, end = (at[found, ::-1].copy() for at in (points, moved))
    if len(start) < FEWEST_LANDMARKS:
        return guess
    still = np.linalg.norm(end - start + rough[:2, 2] / now.factor, axis=1) < STILL
    if still.mean() > (STAYS_STILL if np.array_equal(guess, np.eye(3)) else 0.5):
        return np.eye(3)
    similarity, agreeing = cv2.estimateAffinePartial2D(start, end, ransacReprojThreshold=0.7)
    if similarity is None or agreeing.sum() < FEWEST_LANDMARKS:
        return guess
    return now.matrix @ np.vstack([similarity, (0, 0, 1)]) @ np.linalg.solve(now.matrix, rough)


def comoving(before: View, now: View, camera: np.ndarray, object_: np.ndarray) -> np.ndarray:
    """Log-odds that each block moved as the object did, and not as the background did."""
    errors = []
    for motion in (camera, object_):
        change = now.features[0] - now.carried(before.features[0], before, motion, None)
        errors.append(cv2.blur(change * change, (5, 5)) + F(MOTION_NOISE))
    return np.minimum(np.log(errors[0] / errors[1]), F(MAX_COMOVING))


@dataclass(frozen=True)
class Flow:
    """Where each block of a view was in the view before."""

    sources: np.ndarray
    """``(2, *shape)``: indices into the earlier view."""
    moves: np.ndarray
    """``(2, *shape)``: the way since then, in pixels."""
    trust: np.ndarray
    """From 0 to 1: how well the colours at both ends match."""

    @classmethod
    def between(cls, before: View, now: View, expected: np.ndarray) -> "Flow":
        """Dense inverse search, started from the `expected` shift in pixels."""
        rough = np.round(expected / now.factor) * now.factor
        search = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        search.setFinestScale(1 + (now.grey.size > LARGE_VIEW))  # the cut places the outline
        back = search.calc(now.grey, now.carried(before.grey, before, shift(rough), None), None)
        back = np.stack([back[..., 1], back[..., 0]])
        lookup = now.lookup(before, shift(rough)).astype(F)
        sources = lookup[0, 0] * (np.indices(now.shape, F) + back) + lookup[:2, 2:, None]
        features = np.array([sample(plane, sources) for plane in before.features])
        error = blur(squared_distance(now.features, features), 1.0)
        moves = rough.astype(F)[:, None, None] - now.factor * back
        return cls(sources, moves, 1 / (1 + error * F(FLOW_ERROR**-2)))

    def of(self, mask: np.ndarray, view: View) -> tuple[np.ndarray, float, float] | None:
        """The shift, zoom and turn in degrees that most of a mask's blocks share; None if few."""
        step = max(int(np.sqrt(np.count_nonzero(mask) / FLOW_SAMPLES)), 1)
        sparse = mask[::step, ::step]
        if np.count_nonzero(sparse) < FEWEST_LANDMARKS:
            return None
        # As complex numbers, so that one factor both zooms and turns.
        points = step * view.factor * np.argwhere(sparse) @ (1, 1j)
        moves = self.moves[:, ::step, ::step][:, sparse].T @ (1, 1j)
        points -= points.mean()
        move, growth = complex(np.median(moves.real), np.median(moves.imag)), 0j
        for _ in range(4):  # reweighted least squares, which swinging limbs do not sway
            weights = 1 / (0.3 + np.abs((moves - move - growth * points) / view.factor) ** 2)
            move = weights @ (moves - growth * points) / weights.sum()
            growth = np.vdot(weights * points, moves - move) / np.vdot(weights * points, points)
        factor = 1 / (1 - growth)  # the points are where the moves end
        return np.array([move.real, move.imag]), abs(factor), float(np.angle(factor, deg=True))

    def carried(self, values: np.ndarray) -> np.ndarray:
        """A map of the earlier view, moved into this one."""
        return sample(values.astype(F, copy=False), self.sources)


class Course:
    """The object's velocity, in pixels a frame."""

    def __init__(self) -> None:
        self.stride = np.zeros(2)
        """The latest move within the frame."""
        self._cruise, self._moves = np.zeros(2), 0.0  # the mean move against the background

    def coasted(self, center: np.ndarray, camera: np.ndarray) -> np.ndarray:
        """Where a point of the object will be in the next frame."""
        return camera[:2] @ (*center, 1) + self._cruise

    def steer(self, start: np.ndarray, end: np.ndarray, camera: np.ndarray, seen: float) -> None:
        """Take in a move. It counts for less, the less was `seen` at its ends."""
        self._moves += seen**2
        rate = seen**2 * max(CRUISE_RATE, 1 / (self._moves + 1e-3))
        self._cruise += rate * (end - self.coasted(start, camera))
        self.stride = end - start
