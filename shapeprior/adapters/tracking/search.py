"""Finding an object that is not where its motion leads."""

from dataclasses import replace
from itertools import product

import numpy as np

from ...geometry import windows
from ...geometry.pose import Pose, as_floats
from ...geometry.resample import blur
from ..view import View
from . import settings
from .memory import densities
from .picture import F, Picture
from .silhouettes import GRID, in_cells, moments
from .track import Reader, Track


def search(track: Track, frame: np.ndarray, others: Reader, radii: float) -> Pose | None:
    """Where the object's colours best fill its silhouette, within `radii` of its last place."""
    last, shape, silhouette = track.last.pose, frame.shape[:2], track.silhouettes.usual
    reach = min(last.scale * (radii + settings.REACH), 4 * max(shape))
    corners = np.subtract(last.center, reach), np.add(last.center, reach)
    window = windows.clipped(windows.between(*corners), shape)
    if not (pixels := np.prod(windows.shape_of(window))):
        return None
    area = float(silhouette.sum()) * (last.scale * GRID.cell[0]) ** 2
    view = View(shape, window, None, max(settings.SAMPLES * pixels / (area + 1), 1))
    picture, blocks = Picture(frame, view, track.exposure), area / view.factors.prod()

    # A colour votes for the object unless the picture holds far more of it than the object does.
    free = 1 - others(view)
    own, everything = track.colours.of_object, densities(picture, free)[0]
    share = own / (own + everything / F(everything.sum() + 1e-6) + F(1e-9))
    votes = (2 * share - 1).take(picture.colours) * free + (free - 1)
    sigma = np.sqrt(blocks) / 3 + 0.5
    near = blur(votes, sigma)
    peaks = (near - blur(votes, 3 * sigma) / 2) * (near > 0)
    if peaks.max() <= 0:
        return None
    center = view.matrix[:2] @ (*np.unravel_index(peaks.argmax(), peaks.shape), 1)
    pose = replace(last, center=as_floats(center))
    around = in_cells(votes.clip(0), view.matrix, pose) * (blur(silhouette, settings.PATCH) > 0.1)
    if around.any():
        center = (pose.matrix @ GRID.matrix)[:2] @ (*moments(around)[0], 1)
    if np.linalg.norm(center - last.center) > radii * last.scale:
        return None
    return _best_pose(replace(last, center=as_floats(center)), silhouette, votes, view)


def _best_pose(start: Pose, silhouette: np.ndarray, votes: np.ndarray, view: View) -> Pose:
    """Of three sizes, both facings and eight angles, the one that gathers most votes."""

    def score(pose: Pose) -> float:
        total = np.vdot(silhouette, in_cells(votes, view.matrix, pose)) * pose.scale**2
        upright = abs(pose.orientation[0] @ start.orientation[0] - 1) < 1e-6
        return total - abs(total) * settings.SLOW_RATE * (2 - upright - (pose.scale == start.scale))

    flipped = start.oriented(np.diag([1, -1]) @ start.orientation)
    sizes = settings.SIZE_STEP ** np.array([0, -1, 1])
    choices = product(sizes.tolist(), (start, flipped), range(0, 360, 45))
    poses = (
        replace(pose.turned_to(pose.degrees + turn), scale=start.scale * size)
        for size, pose, turn in choices
    )
    return max(poses, key=score)
