"""Long objects: smooth paths through the clump, each as thick as one object.

A path follows the skeleton where the clump is one object wide. Where it is wider, the path may also
keep one radius from the outline, as objects that lie side by side do.
"""

from itertools import combinations

import numpy as np
from scipy import ndimage as ndi
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from skimage.morphology import skeletonize

from .clumps import Clump, thinned
from .covering import Shape, best_covering, incidence
from .norms import Norm

LONGEST_STEP = 3.0  # radii
DETOURS = 8  # paths between each two tips
WIDE = 1.25  # radii: where the clump is deeper, it holds more than one object
GRAIN = 0.75  # radii, between the points that paths join, and between those that they must cover


def tubes(clump: Clump, norm: Norm, markers: np.ndarray) -> list[Shape]:
    """The paths that explain a clump best. They may overlap, and may leave pixels uncovered."""
    graph = _Graph(clump, norm)
    if not len(graph.steps) or not len(paths := graph.paths()):
        return []
    stride = np.maximum(GRAIN * graph.radius // clump.pixel, 1)
    places = np.flatnonzero((clump.indices % stride == 0).all(1))
    share = clump.pixel.prod() * stride.prod() / norm.volume  # of an object, at each place
    covers = graph.covers(paths, places)
    areas = share * np.maximum(np.diff(covers.indptr), 1)
    costs = graph.costs(paths, areas * norm.volume)
    chosen = best_covering(
        covers,
        costs + norm.costs.overlap * areas,
        np.full(len(places), (norm.costs.gap + norm.costs.overlap) * share),
        graph.covers(paths, markers).toarray(),
    )
    if not len(chosen):
        return []
    drawn = graph.covers(paths[chosen], clump.whole.members).toarray()
    return list(map(Shape, map(np.flatnonzero, drawn), costs[chosen].tolist()))


class _Graph:
    """Straight steps between points on which a path may lie. Lengths are in radii.

    A path is a row of step numbers, padded with -1. Steps ``2k`` and ``2k + 1`` are each other's
    reverse.
    """

    def __init__(self, clump: Clump, norm: Norm) -> None:
        self._clump, self._norm = clump, norm
        self.radius = norm.costs.radius * norm.radius
        self._points = clump.points / self.radius
        self._depth = clump.depth[clump.mask] / self.radius
        self._slack = clump.pixel.max() / self.radius
        skeleton = skeletonize(clump.mask)
        crowd = ndi.correlate(skeleton.astype(np.uint8), np.ones((3,) * norm.ndim, np.uint8))
        self._tips = np.flatnonzero((skeleton & (crowd == 2))[clump.mask])
        on_track = skeleton[clump.mask] | (self._depth > 1 - self._slack)
        track = np.flatnonzero(on_track)
        is_ridge = skeleton[clump.mask][track] & (self._depth[track] < WIDE)
        track = np.r_[self._tips, track[np.lexsort((self._depth[track], ~is_ridge))]]
        self._nodes = track[thinned(self._points[track], GRAIN)]
        self._tips = np.intersect1d(self._tips, self._nodes)
        self.steps = np.zeros((0, 2), int)
        if len(self._nodes) > 1:
            self._connect(on_track)

    def _connect(self, on_track: np.ndarray) -> None:
        """Find the steps that stay near the track, and the pixels `_along` each."""
        clump, tree = self._clump, KDTree(self._points[self._nodes])
        pairs = self._nodes[tree.query_pairs(LONGEST_STEP, output_type="ndarray")]
        ends, shares = (
            clump.indices[pairs],
            np.linspace(0, 1, int(2 * LONGEST_STEP / GRAIN))[:, None],
        )
        lines = np.rint(ends[:, :1] * (1 - shares) + ends[:, 1:] * shares).astype(int)
        along = clump.drawn(1 + clump.whole.members)[tuple(np.moveaxis(lines, -1, 0))] - 1
        astray = KDTree(self._points[on_track]).query(self._points)[0][along]
        lengths = np.linalg.norm(np.subtract(*self._points[pairs.T]), axis=1)
        is_long = (lengths > LONGEST_STEP / 2) | np.isin(pairs, self._tips).any(1)
        kept = is_long & (along >= 0).all(1) & (astray.max(1) < max(GRAIN / 2, self._slack))
        self.steps = np.stack([pairs[kept], pairs[kept, ::-1]], 1).reshape(-1, 2)
        self._along = np.stack([along[kept], along[kept, ::-1]], 1).reshape(-1, len(shares))
        self._lengths = lengths[kept].repeat(2)
        self._headings = -np.subtract(*self._points[self.steps.T]) / self._lengths[:, None]
        depth, ndim = self._depth[self._along], self._norm.ndim
        section = (2, np.pi)[ndim - 2] * (depth.clip(max=WIDE) ** (ndim - 1)).mean(1)
        self._shares = self._lengths * section * self.radius**ndim / self._norm.volume
        buried = ((depth - 1).clip(0, 1) ** 2 + astray[kept].repeat(2, 0) ** 2).mean(1)
        self._tolls = self._norm.costs.buried * self._shares * buried

    def _bending(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        turn = np.square(self._headings[first] - self._headings[second]).sum(-1)
        return 2 * turn / (self._lengths[first] + self._lengths[second])

    def _trees(self, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From each start to each step, the smoothest path: its cost, area and step before."""
        count, pixels = len(self.steps), len(self._points)
        leaving, arriving = (incidence(list(end[:, None]), pixels) for end in self.steps.T)
        first, second = (arriving @ leaving.T).nonzero()
        is_onward = (self._headings[first] * self._headings[second]).sum(1) > 0
        first, second = first[is_onward], second[is_onward]
        start, opening = leaving[:, starts].T.nonzero()
        weights = np.r_[
            self._norm.costs.bending * self._bending(first, second), np.zeros(len(start))
        ]
        sources, targets = np.r_[first, count + start], np.r_[second, opening]
        weights += self._tolls[targets] + 1e-6  # csgraph would take 0 for no edge
        links = sources.astype(np.int32), targets.astype(np.int32)
        graph = sparse.csr_array((weights, links), (count + len(starts),) * 2)
        costs, before = dijkstra(
            graph, indices=count + np.arange(len(starts)), return_predecessors=True
        )
        before = np.where((before < 0) | (before >= count), -1, before)[:, : count + 1]
        areas, above = np.tile(np.r_[self._shares, 0], (len(starts), 1)), before
        while (above >= 0).any():  # each round doubles the stretch that has been summed
            areas = areas + np.take_along_axis(areas, above, 1)
            above = np.take_along_axis(above, above, 1)
        return costs[:, :count], areas[:, :count], before

    def paths(self) -> np.ndarray:
        """Of about one object's area: from tip to tip, and from a start to wherever that ends."""
        nodes, tips = self._nodes, self._tips
        stops = nodes[thinned(self._points[nodes], LONGEST_STEP / 2)]
        wide = nodes[self._depth[nodes] > WIDE]
        starts = np.r_[tips, wide[thinned(self._points[wide], LONGEST_STEP)]]
        if not len(starts := starts if len(starts) else stops[:1]):
            return np.zeros((0, 1), int)
        costs, areas, before = self._trees(starts)
        heads, back = self.steps[:, 1], np.arange(len(self.steps)) ^ 1
        is_stop, at_border = np.isin(heads, stops), self._near_border
        routes = []  # a start and a step; and the same for a second half, which runs backwards

        def fits(area: np.ndarray, is_cut_off: np.ndarray | np.bool_) -> np.ndarray:
            return (area.round() == 1) | (is_cut_off & (area < 1))

        for one, start in enumerate(starts):
            fitting = fits(areas[one], at_border[start] | at_border[heads])
            last = np.flatnonzero(is_stop & fitting & np.isfinite(costs[one]))
            last = last[np.argsort(costs[one, last], kind="stable")]
            routes += [(one, step, 0, -1) for step in last[np.unique(heads[last], True)[1]]]
        district = KDTree(self._points[stops]).query(self._points[heads])[1]
        for one, other in combinations(range(len(tips)), 2):
            total = costs[one] + costs[other, back] - self._tolls
            area = areas[one] + areas[other, back] - self._shares
            via = np.flatnonzero(
                np.isfinite(total) & fits(area, at_border[tips[[one, other]]].any())
            )
            via = via[np.argsort(total[via], kind="stable")]
            via = via[np.unique(district[via], True)[1]]
            via = via[np.unique(total[via].round(4), True)[1][:DETOURS]]
            routes += [(one, step, other, before[other, step ^ 1]) for step in via]
        if not routes:
            return np.zeros((0, 1), int)
        ones, firsts, others, seconds = np.transpose(routes)
        rest = _traced(before, others, seconds)
        paths = np.c_[_traced(before, ones, firsts)[:, ::-1], np.where(rest < 0, -1, rest ^ 1)]
        return np.take_along_axis(paths, np.argsort(paths < 0, 1, kind="stable"), 1)

    @property
    def _near_border(self) -> np.ndarray:
        border = self._points[self._clump.on_border]
        return KDTree(border).query(self._points, distance_upper_bound=WIDE)[0] < np.inf

    def covers(self, paths: np.ndarray, places: np.ndarray) -> sparse.csr_array:
        """Which of the pixels `places` each path's tube holds."""
        passed = [np.unique(self._along[path[path >= 0]]) for path in paths]
        centres = np.unique(np.concatenate(passed))
        depth = self._depth[centres]
        radii = np.where(depth < WIDE, depth + self._slack, 1 + self._slack / 2)
        balls = KDTree(self._points[places]).query_ball_point(self._points[centres], radii)
        inside = incidence([np.array(ball, int) for ball in balls], len(places))
        return incidence(passed, len(self._points))[:, centres] @ inside

    def costs(self, paths: np.ndarray, volumes: np.ndarray) -> np.ndarray:
        """How unlike one object each path is, in nats."""
        is_step = paths >= 0
        last = paths[np.arange(len(paths)), is_step.sum(1) - 1]
        ends = np.c_[self.steps[paths[:, 0], 0], self.steps[last, 1]]
        bending = (self._bending(paths[:, :-1], paths[:, 1:]) * is_step[:, 1:]).sum(1)
        depth = self._depth[self._along].clip(max=1)[paths] * is_step[..., None]
        depth = depth.reshape(len(paths), -1)
        so_far, to_come = (np.maximum.accumulate(depth[:, ::way], 1)[:, ::way] for way in (1, -1))
        neck = (np.minimum(so_far, to_come) - depth).max(1)
        return (
            self._norm.size_cost(volumes, self._near_border[ends].any(1))
            + self._norm.costs.bending * np.sqrt(bending)
            + (self._tolls[paths] * is_step).sum(1)
            + self._norm.costs.neck * (neck - self._slack).clip(0)
            + self._norm.costs.hidden_end * np.isin(ends, self._tips, invert=True).sum(1)
        )


def _traced(before: np.ndarray, starts: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The paths from these steps back to their starts."""
    columns = [steps]
    while (columns[-1] >= 0).any():
        columns.append(before[starts, columns[-1]])
    return np.transpose(columns)
