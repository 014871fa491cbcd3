"""From a clump to its objects: which search suits the prior, and whether its answer is believed."""

import numpy as np
from scipy.spatial import KDTree
from skimage.measure import label

from .clumps import Clump, Measures
from .covering import Shape
from .norms import ORDINARY, UNLIKE, Norm
from .pieces import pieces
from .tubes import tubes

MOST_TUBES = 60  # in a clump: the search's memory grows with the square of their number


def divide(
    clump: Clump, norm: Norm, markers: np.ndarray | None = None, valleys: np.ndarray | None = None
) -> list[Shape]:
    """Shapes that together hold every pixel; the clump alone if it is one, or is not explained."""
    markers = np.zeros(0, int) if markers is None else markers
    valleys = np.zeros(len(clump.points), bool) if valleys is None else valleys
    whole = Shape(clump.whole.members, norm.cost(clump.whole))
    objects = norm.count(clump.whole)
    is_convex = Measures(*clump.whole.measures).concavity < norm.costs.least_spread
    is_one = round(objects) == 1 and (
        whole.cost < ORDINARY
        or (is_convex and not (valleys.any() or norm.is_slender))  # nothing shows where to cut
        or label(clump.mask).max() > 1  # an id in pieces is an object with something across it
    )
    if len(markers) == 1 or (not len(markers) and (is_one or not round(objects))):
        return [whole]
    if not norm.is_slender:
        shapes = pieces(clump, norm, markers, valleys)
    else:
        # Where more than three lie abreast on average, the outline says too little about them.
        is_open = clump.depth[clump.mask].mean() < 3 * norm.radius / norm.ndim
        shapes = tubes(clump, norm, markers) if is_open and objects < MOST_TUBES else []
        if len(shapes) < len(markers):
            shapes = pieces(clump, norm, markers, valleys)
    shapes = _exhaustive(clump, norm, shapes) if shapes else [whole]
    if len(shapes) == 1:
        return [whole._replace(cost=min(whole.cost, shapes[0].cost))]
    explained = sum(len(shape.members) for shape in shapes if shape.cost < UNLIKE)
    return shapes if len(markers) or 2 * explained > len(whole.members) else [whole]


def _exhaustive(clump: Clump, norm: Norm, shapes: list[Shape]) -> list[Shape]:
    """Each pixel that was left goes to the nearest shape, which pays for those that lie far off."""
    members = np.concatenate([shape.members for shape in shapes])
    left = np.setdiff1d(clump.whole.members, members)
    if not len(left):
        return shapes
    owners = np.repeat(np.arange(len(shapes)), [len(shape.members) for shape in shapes])
    distances, nearest = KDTree(clump.points[members]).query(clump.points[left])
    grown = []
    for number, shape in enumerate(shapes):
        is_mine = owners[nearest] == number
        stray = np.count_nonzero(distances[is_mine] > norm.radius) / len(shape.members)
        grown.append(
            Shape(np.union1d(shape.members, left[is_mine]), shape.cost + norm.costs.gap * stray)
        )
    return grown
