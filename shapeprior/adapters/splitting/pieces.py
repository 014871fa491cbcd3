"""Compact objects: watershed basins, their unions, and straight cuts between concavities."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy import ndimage as ndi
from scipy import sparse
from skimage.segmentation import watershed

from ...geometry.distance import signed_distance
from .clumps import Clump, Part, thinned
from .covering import Shape, best_covering, incidence
from .norms import ORDINARY, UNLIKE, Norm

ROUNDS = 4  # of proposing and choosing
NOTCHES = 4  # the deepest concavities of a piece, through which cuts are tried


def pieces(clump: Clump, norm: Norm, markers: np.ndarray, valleys: np.ndarray) -> list[Shape]:
    """The best division that is found by cutting and joining the pieces of the one before.

    `markers` are the numbers of pixels that belong to one object each. `valleys` says of each pixel
    whether the image shows a line between objects there.
    """
    pool = _Pool(clump, norm, valleys)
    chosen = list(map(pool.add, _basins(clump, clump.depth, norm, markers)))
    if valleys.any():
        carved = -signed_distance(clump.drawn(~valleys), clump.pixel)
        for basin in _basins(clump, carved, norm, markers) if not valleys.all() else ():
            pool.add(basin)
    pool.add(clump.whole.members)
    for turn in range(ROUNDS):
        pairs = pool.neighbours(chosen)
        for pair in pairs:
            pool.join(pair)
        if turn:  # the first round only mends the watershed's needless cuts
            known = len(pool.parts)
            for number in chosen:
                pool.cut(number)
            for pair in pairs:
                if sum(pool.costs[number] for number in pair) > UNLIKE:
                    pool.cut(pool.join(pair))
            if turn > 1 and len(pool.parts) == known:
                break
        chosen = pool.best(markers) or chosen
    return [Shape(pool.parts[number].members, pool.costs[number]) for number in chosen]


def _basins(clump: Clump, depth: np.ndarray, norm: Norm, markers: np.ndarray) -> list[np.ndarray]:
    """Of a distance map: one for each marker, or else for each peak."""
    depth = ndi.gaussian_filter(depth, clump.pixel.min() / clump.pixel)
    if not len(markers):
        heights = np.where(clump.mask, depth, -np.inf)
        peaks = np.flatnonzero((heights == ndi.maximum_filter(heights, 3))[clump.mask])
        peaks = peaks[np.argsort(-depth[clump.mask][peaks], kind="stable")]
        markers = peaks[thinned(clump.points[peaks], norm.radius / 2)]
    seeds = np.zeros(len(clump.points), int)
    seeds[markers] = 1 + np.arange(len(markers))
    basins = watershed(-depth, clump.drawn(seeds), norm.ndim, mask=clump.mask)[clump.mask]
    return [members for (members,) in ndi.value_indices(basins, ignore_value=0).values()]


class _Pool:
    """The pieces that have been proposed so far, each measured once."""

    def __init__(self, clump: Clump, norm: Norm, valleys: np.ndarray) -> None:
        self._clump, self._norm = clump, norm
        self._numbers: dict[bytes, int] = {}
        self._were_cut: set[int] = set()
        self.parts: list[Part] = []
        self.costs: list[float] = []
        self._seam = ndi.binary_erosion(clump.mask)[clump.mask] & ~valleys  # a line is an outline

    def add(self, members: np.ndarray) -> int:
        number = self._numbers.setdefault(members.tobytes(), len(self.parts))
        if number == len(self.parts):
            is_whole = len(members) == len(self._seam)
            self.parts.append(part := self._clump.whole if is_whole else Part(self._clump, members))
            seam = self._norm.costs.seam * self._seam[part.edge].mean()
            cost = seam + self._norm.cost(part)
            # What is not explained pays by its area, or one vast piece would beat many good ones.
            self.costs.append(cost if cost < UNLIKE else max(cost, UNLIKE * self._norm.count(part)))
        return number

    def join(self, numbers: tuple[int, ...]) -> int:
        return self.add(np.sort(np.concatenate([self.parts[one].members for one in numbers])))

    def cut(self, number: int) -> None:
        """Add the halves of each cut, and go on with those of the best one."""
        if number in self._were_cut or self.costs[number] < ORDINARY:
            return
        self._were_cut.add(number)
        part = self.parts[number]
        cuts = [
            (self.add(part.members[side]), self.add(part.members[~side]))
            for side in _sides(part)
            if side.any() and not side.all()
        ]
        for half in min(cuts, key=lambda cut: self.costs[cut[0]] + self.costs[cut[1]], default=()):
            if round(self._norm.count(self.parts[half])) > 1:
                self.cut(half)

    def neighbours(self, numbers: list[int]) -> list[tuple[int, ...]]:
        """The pairs of these pieces that touch."""
        owners = np.zeros(len(self._seam), int)
        for number in numbers:
            owners[self.parts[number].members] = number + 1
        image = self._clump.drawn(owners)
        pairs: set[tuple[int, ...]] = set()
        for axis in range(image.ndim):
            both = np.stack([image, np.roll(image, 1, axis)], -1)
            touching = both[both.all(-1) & (both[..., 0] != both[..., 1])] - 1
            pairs.update(map(tuple, np.sort(touching).tolist()))
        return sorted(pairs)

    def best(self, markers: np.ndarray) -> list[int]:
        """The cheapest pieces that hold each pixel once."""
        if len(self.parts) == 1:
            return [0]
        covers: sparse.csr_array = incidence([one.members for one in self.parts], len(self._seam))
        # One pixel of gap or of overlap costs as much as an object that is not explained.
        costs = self.costs + UNLIKE * np.diff(covers.indptr)
        penalties = np.full(len(self._seam), 2 * UNLIKE)
        return best_covering(covers, costs, penalties, covers[:, markers].toarray()).tolist()


def _sides(part: Part) -> Iterator[np.ndarray]:
    """For each line or plane that is worth a try, which of a piece's pixels lie on one side."""
    notches, centre = part.notches[:NOTCHES], part.points.mean(0)
    for corners in combinations(notches, len(centre)):
        normal = np.linalg.svd(np.subtract(corners[1:], corners[0]))[2][-1]
        yield (part.points - corners[0]) @ normal > 0
    for point in (*notches[:2], centre):
        yield (part.points - point) @ part.axes[:, -1] > 0
