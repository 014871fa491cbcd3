"""The regions of a map that are to be divided, and the measurements of any part of one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import ndimage as ndi
from scipy.spatial import ConvexHull, KDTree, QhullError

from ...geometry.distance import signed_distance
from ...geometry.windows import Window

OUTLINE_POINTS = 512  # the most that are compared with each other, which bounds the time


class Measures(NamedTuple):
    """What is cheap to measure of a shape, however it is turned. Only `size` has a unit."""

    size: float
    """The logarithm of the side of a square or cube as large."""
    elongation: float
    """The logarithm of the longest principal axis over the shortest."""
    thickness: float
    """The logarithm of the greatest distance from the outline, over the size."""
    fullness: float
    """The same of the mean distance."""
    concavity: float
    """How far the outline sinks below its convex hull, over half the size."""
    second_concavity: float


@dataclass(frozen=True, eq=False)
class Clump:
    """One object or several. Its maps have a margin of one pixel."""

    mask: np.ndarray
    pixel: np.ndarray
    """The size of a pixel along each axis."""
    background: np.ndarray
    """Neither another object nor beyond the image."""
    beyond: np.ndarray
    """Outside the image."""

    @classmethod
    def alone(cls, mask: np.ndarray, pixel: np.ndarray) -> "Clump":
        padded = np.pad(mask, 1)
        return cls(padded, pixel, ~padded, np.zeros_like(padded))

    @cached_property
    def indices(self) -> np.ndarray:
        """``(pixels, ndim)``. A part of the clump is an array of row numbers in this."""
        return np.argwhere(self.mask)

    @cached_property
    def points(self) -> np.ndarray:
        """`indices` in the units of the spacing."""
        return self.indices * self.pixel

    @cached_property
    def depth(self) -> np.ndarray:
        """Each pixel's distance from the outline; negative outside."""
        return -signed_distance(self.mask, self.pixel)

    @cached_property
    def on_outline(self) -> np.ndarray:
        """For each pixel, whether it lies next to the background."""
        return ndi.binary_dilation(self.background)[self.mask]

    @cached_property
    def on_border(self) -> np.ndarray:
        """For each pixel, whether it lies on the image's border."""
        return ndi.binary_dilation(self.beyond)[self.mask]

    @cached_property
    def whole(self) -> "Part":
        return Part(self, np.arange(len(self.indices)))

    def drawn(self, values: np.ndarray) -> np.ndarray:
        """The map of a value for each pixel."""
        image = np.zeros(self.mask.shape, values.dtype)
        image[self.mask] = values
        return image


class Part:
    """Some of a clump's pixels, measured as if they were one object."""

    def __init__(self, clump: Clump, members: np.ndarray) -> None:
        self.members, self.points = members, clump.points[members]
        self.is_cut_off = bool(clump.on_border[members].any())
        pixel, indices = clump.pixel, clump.indices[members]
        at = tuple((indices - indices.min(0) + 1).T)
        mask = np.zeros(np.ptp(indices, axis=0) + 3, bool)
        mask[at] = True
        depth = -signed_distance(mask, pixel)[at]
        is_edge = ~ndi.binary_erosion(mask)[at]
        self.edge = members[is_edge]
        size = (len(members) * pixel.prod()) ** (1 / mask.ndim)
        offsets = self.points - self.points.mean(0)
        # A pixel is a box, whose own variance is a twelfth of its side squared.
        covariance = offsets.T @ offsets / len(members) + np.diag(pixel**2 / 12)
        variances, self.axes = np.linalg.eigh(covariance)
        self.notches, dents = _notches(clump, self.edge, size)
        ratios = np.sqrt(variances[-1] / variances[0]), depth.max() / size, depth.mean() / size
        self.measures = np.r_[np.log([size, *ratios]), np.r_[dents, 0, 0][:2] / (size / 2)]


def _notches(clump: Clump, edge: np.ndarray, size: float) -> tuple[np.ndarray, np.ndarray]:
    """The bottom of each concavity that faces the background, and its depth; the deepest first."""
    try:
        facets = ConvexHull(clump.points[edge]).equations
    except QhullError:  # a speck or a line, which has no concavity
        return clump.points[:0], np.zeros(0)
    points, normals = clump.points[edge[clump.on_outline[edge]]], facets[:, :-1]
    steps = np.abs(normals * clump.pixel).max(1)  # even a straight edge has these
    dents = np.full(len(points), np.inf)
    for normal, level in zip(normals, -facets[:, -1] - steps, strict=True):
        np.minimum(dents, level - points @ normal, out=dents)
    order = np.argsort(-dents, kind="stable")[: np.count_nonzero(dents > 0)]
    order = order[:: len(order) // OUTLINE_POINTS + 1]
    points, dents = points[order], dents[order]
    is_bottom = np.ones(len(points), bool)
    if len(points) > 1:  # a concavity is about as wide as half the object
        is_bottom[KDTree(points).query_pairs(size / 4, output_type="ndarray")[:, 1]] = False
    return points[is_bottom], dents[is_bottom]


def clumps_of(ids: np.ndarray, pixel: np.ndarray) -> Iterator[tuple[int, Window, Clump]]:
    """Each id of an instance map, with the window that holds it, less the clump's margin."""
    numbers = np.unique(ids[ids > 0])
    ranks = numbers.searchsorted(ids, "right")  # ids may be huge, ranks are not
    framed = np.pad(ranks, 1, constant_values=-1)
    for rank, extent in enumerate(ndi.find_objects(ranks), 1):
        near = framed[tuple(slice(side.start, side.stop + 2) for side in extent)]
        yield numbers[rank - 1].item(), extent, Clump(near == rank, pixel, near == 0, near < 0)


def thinned(points: np.ndarray, gap: float) -> np.ndarray:
    """The numbers of some points that lie `gap` apart. Earlier ones are preferred."""
    tree, is_free, kept = KDTree(points), np.ones(len(points), bool), []
    for number, point in enumerate(points):
        if is_free[number]:
            kept.append(number)
            is_free[tree.query_ball_point(point, gap)] = False
    return np.array(kept, int)
