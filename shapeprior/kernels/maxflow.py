"""Exact minimum cuts on grids, in four steps.

1. `find_undecided` leaves out every pixel whose unary outweighs all its edges together.
2. `build_graph` packs the others into a table with a fixed number of arcs for each node.
3. `sweep` carries excess and deficit along the raster, where most of them cancel cheaply.
4. `find_source_side` routes what is left between two search forests, as described by Boykov and
   Kolmogorov (2004).

A graph is three arrays. ``excess[node]`` is the capacity from the source, or if negative to the
sink. Arc ``a`` of a node leads to ``heads[node, a]``, can carry ``residual[node, a]`` more, and is
the reverse of arc ``a ^ 1`` of that head. A missing arc is a loop with no capacity.

A grid is flat `unary` and `weights`, its `shape`, and for each arc a row of `steps` (along each
axis) and one of `jumps` (in the flat index). Arcs ``2k`` and ``2k + 1`` share ``weights[k]``.
"""

import numpy as np
from numpy.typing import NDArray

from shapeprior.kernels.jit import inline, kernel

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]
Records = NDArray[np.void]

SOURCE, FREE, SINK = 1, 0, -1  # a side is also the sign of its roots' excess
ROOT, ORPHAN = 2**32 - 2, 2**32 - 1  # in place of the arc to a parent; unsigned indexes faster
UNROOTED = 2**31 - 1  # in place of a depth
FRONT, BACK, FIRST_SLOT = 0, 1, 2  # a queue is two cursors and a ring of slots

TREE_NODE = np.dtype(
    [
        ("checked", np.int64),  # the augmentation after which `depth` was last right
        ("depth", np.int32),
        ("parent", np.uint32),
        ("arc", np.uint32),  # to the parent
        ("side", np.int8),
        ("active", np.bool_),
    ],
    align=True,
)


@inline
def _columns_with_neighbour(row: int, shape: Ints, step: Ints) -> tuple[int, int]:
    """The range of columns in `row` from which `step` stays on the grid."""
    for axis in range(len(shape) - 2, -1, -1):
        if not 0 <= row % shape[axis] + step[axis] < shape[axis]:
            return 0, 0
        row //= shape[axis]
    return max(0, -step[-1]), min(shape[-1], shape[-1] - step[-1])


@kernel
def find_undecided(
    unary: Floats, weights: Floats, shape: Ints, steps: Ints, jumps: Ints, undecided: Bools
) -> None:
    """Mark the pixels whose edges could outweigh their unary."""
    width = shape[-1]
    pull = np.empty(width)
    for row in range(len(unary) // width):
        start = row * width
        pull[:] = 0
        for arc in range(len(steps)):
            first, stop = _columns_with_neighbour(row, shape, steps[arc])
            owner = start + first + jumps[arc] * (arc & 1)  # an odd arc's weight is at its head
            edges, total = weights[arc >> 1, owner:], pull[first:]
            for i in range(stop - first):
                total[i] += edges[i]
        gain, marks = unary[start:], undecided[start:]
        for i in range(width):
            marks[i] = abs(gain[i]) < pull[i]


@kernel
def build_graph(
    unary: Floats,
    weights: Floats,
    shape: Ints,
    steps: Ints,
    jumps: Ints,
    pixels: Ints,
    excess: Floats,
    heads: Ints,
    residual: Floats,
) -> None:
    """Link the undecided `pixels`; edges to decided ones become part of the excess."""
    width, count, degree = shape[-1], len(pixels), len(steps)
    firsts, stops = np.empty(degree, np.int64), np.empty(degree, np.int64)
    cursors = np.zeros(degree, np.int64)
    row_end = 0
    for node in range(count):
        pixel = pixels[node]
        if pixel >= row_end:
            row = pixel // width
            row_end = (row + 1) * width
            for arc in range(degree):
                first, stop = _columns_with_neighbour(row, shape, steps[arc])
                firsts[arc], stops[arc] = row * width + first, row * width + stop
        gain = np.float64(unary[pixel])
        for arc in range(degree):
            head, capacity = node, 0.0
            if firsts[arc] <= pixel < stops[arc]:
                other = pixel + jumps[arc]
                weight = weights[arc >> 1, other if arc & 1 else pixel]
                # Both ends rise with the node, so no index the size of the grid is needed.
                cursor = cursors[arc]
                while cursor < count - 1 and pixels[cursor] < other:
                    cursor += 1
                cursors[arc] = cursor
                if pixels[cursor] == other:
                    head, capacity = cursor, weight
                else:
                    gain += weight if unary[other] > 0 else -weight
            heads[node, arc], residual[node, arc] = head, capacity
        excess[node] = gain


@inline
def _send(residual: Floats, tail: int, arc: int, head: int, flow: float) -> None:
    residual[tail, arc] -= flow
    residual[head, arc ^ 1] += flow


@kernel
def sweep(excess: Floats, heads: Ints, residual: Floats, arcs: Ints, backwards: bool) -> None:
    """Let each node in turn share its excess or deficit among `arcs`, as far as they can carry it.

    Any flow leaves the minimum cut as it was. This one gathers many small amounts into a few
    large ones, which then need few augmenting paths.
    """
    count, fraction = len(excess), 1 / len(arcs)
    for i in range(count):
        node = count - 1 - i if backwards else i
        # Summing what is refused, not subtracting what is sent, leaves no crumbs of rounding.
        share, refused = excess[node] * fraction, 0.0
        for arc in arcs:
            head, flow = heads[node, arc], 0.0
            if head != node:
                flow = min(max(share, -residual[head, arc ^ 1]), residual[node, arc])
                _send(residual, node, arc, head, flow)
                excess[head] += flow
            refused += share - flow
        excess[node] = refused


@inline
def _new_queue(capacity: int) -> Ints:
    queue = np.empty(FIRST_SLOT + capacity + 1, np.uint32)
    queue[FRONT] = queue[BACK] = FIRST_SLOT
    return queue


@inline
def _advance(queue: Ints, cursor: int) -> None:
    queue[cursor] = queue[cursor] + 1 if queue[cursor] + 1 < len(queue) else FIRST_SLOT


@inline
def _push(queue: Ints, node: int) -> None:
    queue[queue[BACK]] = node
    _advance(queue, BACK)


@inline
def _pop(queue: Ints) -> int:
    node = queue[queue[FRONT]]
    _advance(queue, FRONT)
    return node


@kernel
def _activate(trees: Records, active: Ints, node: int) -> None:
    if not trees[node]["active"]:
        trees[node]["active"] = True
        _push(active, node)


@kernel
def _orphan(trees: Records, orphans: Ints, node: int) -> None:
    trees[node]["arc"] = ORPHAN
    _push(orphans, node)


@inline
def _attach(trees: Records, node: int, arc: int, parent: int) -> None:
    child, above = trees[node], trees[parent]
    child["side"], child["arc"], child["parent"] = above["side"], arc, parent
    child["checked"], child["depth"] = above["checked"], above["depth"] + 1


@inline
def _room(residual: Floats, side: int, child: int, arc: int, parent: int) -> float:
    """What a tree edge can still carry: away from a source root, or towards a sink root."""
    return residual[parent, arc ^ 1] if side == SOURCE else residual[child, arc]


@kernel
def _bottleneck(excess: Floats, residual: Floats, trees: Records, node: int) -> float:
    """The most that can flow between `node` and its terminal."""
    side, flow = trees[node]["side"], np.inf
    while trees[node]["arc"] != ROOT:
        parent = trees[node]["parent"]
        flow = min(flow, _room(residual, side, node, trees[node]["arc"], parent))
        node = parent
    return min(flow, abs(excess[node]))


@kernel
def _augment(
    excess: Floats, residual: Floats, trees: Records, orphans: Ints, node: int, flow: float
) -> None:
    """Send `flow` between `node` and its terminal, and cut the tree wherever that fills it."""
    side = trees[node]["side"]
    while trees[node]["arc"] != ROOT:
        arc, parent = trees[node]["arc"], trees[node]["parent"]
        _send(residual, node, arc, parent, -side * flow)
        if _room(residual, side, node, arc, parent) == 0:
            _orphan(trees, orphans, node)
        node = parent
    excess[node] -= side * flow
    if excess[node] == 0:
        _orphan(trees, orphans, node)


@inline
def _depth(trees: Records, start: int, now: int) -> int:
    """The number of edges up to the root, noted along the way to shorten later walks."""
    node, depth = start, 0
    while trees[node]["checked"] != now and trees[node]["arc"] < ROOT:
        node, depth = trees[node]["parent"], depth + 1
    rooted = trees[node]["arc"] != ORPHAN
    known, node = trees[node]["depth"], start
    for below in range(depth + 1 if rooted else 0):
        trees[node]["checked"], trees[node]["depth"] = now, known + depth - below
        node = trees[node]["parent"]
    return known + depth if rooted else UNROOTED


@kernel
def _arc_to_new_parent(heads: Ints, residual: Floats, trees: Records, node: int, now: int) -> int:
    """The way to the possible parent that is nearest to a root, or ORPHAN if there is none."""
    side, best_depth, best_arc = trees[node]["side"], UNROOTED, ORPHAN
    for arc in range(heads.shape[1]):
        head = heads[node, arc]
        if trees[head]["side"] != side or _room(residual, side, node, arc, head) == 0:
            continue
        depth = _depth(trees, head, now)
        if depth < best_depth:
            best_depth, best_arc = depth, arc
    return best_arc


@kernel
def _release(
    heads: Ints, residual: Floats, trees: Records, active: Ints, orphans: Ints, node: int
) -> None:
    """Free an orphan: its children are orphans now, and its neighbours may grow back into it."""
    side, trees[node]["side"] = trees[node]["side"], FREE
    for arc in range(heads.shape[1]):
        head = heads[node, arc]
        if trees[head]["side"] == side:
            if _room(residual, side, node, arc, head) > 0:
                _activate(trees, active, head)
            if trees[head]["arc"] < ROOT and trees[head]["parent"] == node:
                _orphan(trees, orphans, head)


@inline
def _is_shortcut(trees: Records, parent: int, node: int) -> bool:
    """Whether `parent` would bring `node` nearer to a root. A descendant never qualifies."""
    above, child = trees[parent], trees[node]
    return (above["depth"] + 1 < child["depth"]) & (above["checked"] >= child["checked"])


@kernel
def _grow(heads: Ints, residual: Floats, trees: Records, active: Ints, node: int) -> int:
    """Claim the free neighbours of `node`; stop at an open arc to the other side, or return -1."""
    side = trees[node]["side"]
    if side == FREE:
        return -1
    for arc in range(heads.shape[1]):
        head = heads[node, arc]
        there = trees[head]
        if there["side"] == side and not _is_shortcut(trees, node, head):
            continue
        if _room(residual, side, head, arc ^ 1, node) > 0:
            if there["side"] == -side:
                return arc
            if there["side"] == FREE:
                _activate(trees, active, head)
            _attach(trees, head, arc ^ 1, node)
    return -1


@kernel
def _plant(excess: Floats, heads: Ints, trees: Records, active: Ints) -> None:
    """Make a root of each node with excess or deficit; those among their like need not grow."""
    for node in range(len(excess)):
        trees[node]["side"], trees[node]["arc"] = np.sign(excess[node]), ROOT
        if excess[node] != 0:
            for arc in range(heads.shape[1]):
                if np.sign(excess[heads[node, arc]]) != trees[node]["side"]:
                    _activate(trees, active, node)
                    break


@kernel
def find_source_side(excess: Floats, heads: Ints, residual: Floats, trees: Records) -> None:
    """Complete the flow. `trees`, zeroed `TREE_NODE`s, end with the side of each node."""
    active, orphans = _new_queue(len(excess)), _new_queue(len(excess))
    _plant(excess, heads, trees, active)
    now = 0
    while active[FRONT] != active[BACK]:
        node = _pop(active)
        trees[node]["active"] = False
        while True:
            arc = _grow(heads, residual, trees, active, node)
            if arc < 0:
                break
            side, head = trees[node]["side"], heads[node, arc]
            flow = _room(residual, side, head, arc ^ 1, node)
            for end in (node, head):
                flow = min(flow, _bottleneck(excess, residual, trees, end))
            _send(residual, node, arc, head, side * flow)
            for end in (node, head):
                _augment(excess, residual, trees, orphans, end, flow)
            now += 1
            while orphans[FRONT] != orphans[BACK]:
                orphan = _pop(orphans)
                arc = _arc_to_new_parent(heads, residual, trees, orphan, now)
                if arc == ORPHAN:
                    _release(heads, residual, trees, active, orphans, orphan)
                else:
                    _attach(trees, orphan, arc, heads[orphan, arc])
