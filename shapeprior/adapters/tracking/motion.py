"""What moved between two pictures: the camera, the object, and each block."""

from dataclasses import replace

import cv2
import numpy as np

from ...geometry.pose import Pose, affine, as_floats
from ...geometry.resample import blur, sample
from . import settings
from .picture import F, Picture, as_bytes, dilated
from .sighting import Sighting

STILL = np.eye(3)


def shift(by: np.ndarray) -> np.ndarray:
    return affine(np.eye(2), by)


def applied(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A homogeneous matrix on points ``(2, ...)``."""
    flat = points.reshape(2, -1)
    return (matrix[:2, :2].astype(F) @ flat + matrix[:2, 2:].astype(F)).reshape(points.shape)


def moved(pose: Pose, motion: np.ndarray) -> Pose:
    """After a similarity of its image."""
    zoom = float(np.sqrt(abs(np.linalg.det(motion))))
    pose = pose.oriented(motion[:2, :2] / zoom @ pose.orientation)
    return replace(pose, center=as_floats(motion[:2] @ (*pose.center, 1)), scale=pose.scale * zoom)


def motion_between(start: Pose, end: Pose) -> np.ndarray:
    return end.matrix @ np.linalg.inv(start.matrix)


def _spread_over(mask: np.ndarray) -> np.ndarray:
    """About `SAMPLES` of a mask's blocks, ``(n, 2)``."""
    step = max(int(np.sqrt(np.count_nonzero(mask) / settings.SAMPLES)), 1)
    return step * np.argwhere(mask[::step, ::step])


def _similarity(start: np.ndarray, end: np.ndarray) -> np.ndarray | None:
    """The one that most pairs of points ``(n, 2)`` agree on, if there are enough."""
    if len(start) ** 2 < settings.SAMPLES:
        return None
    ends = (np.ascontiguousarray(points, F) for points in (start, end))
    found = cv2.estimateAffinePartial2D(*ends, method=cv2.LMEDS, maxIters=settings.SAMPLES)[0]
    is_sane = found is not None and 0.5 < np.hypot(*found[0, :2]) < 2
    return affine(found[:, :2], found[:, 2]) if is_sane else None


def camera_motion(last: Sighting, now: Picture, others: np.ndarray) -> np.ndarray:
    """The similarity that takes the last frame's background to this frame's, in pixels.

    Landmarks propose one. It must explain the picture better than a camera that stands still.
    """
    view, before, lightness = now.view, last.picture.view.matrix, now.features[0]

    def earlier(motion: np.ndarray) -> np.ndarray:
        return view.read(last.picture.features[0], motion @ before, None)

    taken = view.read(np.maximum(last.visible, last.forecast), last.camera @ before, 1.0)
    background = dilated(np.maximum(taken, others), settings.PATCH // 2) < 0.5
    # What hides the object may fill the view, and move by itself: a still camera stays still.
    is_blind = last.camera is STILL and last.confidence <= settings.FOUND
    if is_blind or not len(points := _spread_over(background)[:, ::-1].astype(F)):
        return last.camera

    def error(motion: np.ndarray) -> float:
        steps = np.abs(blur(lightness - earlier(motion), 1.0))  # interpolation alone smooths noise
        return float(np.minimum(steps[background], settings.CONTRAST).mean())

    if (unrest := error(STILL)) < settings.NOISE:
        return STILL
    pictures = as_bytes(earlier(last.camera)), as_bytes(lightness)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        *pictures, points, None, winSize=(settings.PATCH,) * 2, maxLevel=2, minEigThreshold=5e-4
    )
    found = found.ravel() > 0
    guess, change = last.camera, _similarity(points[found, ::-1], ends[found, ::-1])
    if change is not None:
        guess = view.matrix @ change @ np.linalg.solve(view.matrix, guess)
    return guess if error(guess) < settings.STILLNESS * unrest else STILL


class Flow:
    """Where each block of a picture was in an earlier sighting, given a `guess` at the motion.

    `origins` has those places in pixels, ``(2, *shape)``, and `carried` the sighting's stack there.
    """

    def __init__(self, earlier: Sighting, now: Picture, guess: np.ndarray) -> None:
        view, before = now.view, earlier.picture.view.matrix
        rows, columns = view.shape
        aligned = view.read(earlier.picture.features[0], guess @ before, None)
        search = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        search.setFinestScale(int(4 * aligned.size > settings.BLOCKS))
        pads = 0, max(48 - rows, 0), 0, max(48 - columns, 0)  # OpenCV fails on smaller pictures
        pair = (
            cv2.copyMakeBorder(as_bytes(lightness), *pads, cv2.BORDER_REPLICATE)
            for lightness in (now.features[0], aligned)
        )
        back = search.calc(*pair, None)[:rows, :columns, ::-1].transpose(2, 0, 1)
        blocks = np.indices(view.shape, F)
        self.places = applied(view.matrix, blocks)
        self.origins = applied(np.linalg.solve(guess, view.matrix), blocks + back)
        sources = applied(np.linalg.inv(before), self.origins)
        self.carried = np.array([sample(plane, sources) for plane in earlier.stack])

    def of_object(self) -> np.ndarray | None:
        """The similarity that most of the visible part follows."""
        rows, columns = _spread_over(self.carried[-1] > 0.5).T
        return _similarity(self.origins[:, rows, columns].T, self.places[:, rows, columns].T)

    def departure(self, motion: np.ndarray) -> np.ndarray:
        """How far, in pixels, each block has strayed from a motion."""
        return cv2.magnitude(*(applied(motion, self.origins) - self.places))
