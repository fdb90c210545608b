"""Ward's tree of weighted points, by chains of nearest neighbours: n^2 time and linear memory.

A search screens the clusters in single precision, with an allowance for its rounding, and measures
in double precision those that pass. The tree is that of double precision throughout.
"""

import math
from typing import NamedTuple

import numpy as np

from engine.clustering.distances import square_between, squares_to
from engine.clustering.hierarchy.tree import Tree
from engine.core.arrays import BoolVector, IntMatrix, IntVector, Matrix, Matrix32, Vector, Vector32
from engine.core.kernels import kernel, subroutine
from engine.core.runner import checkpoint

_STRETCH, _GLANCE = 1024, 32  # distances that are computed at once, and screened at once
_CALL = 2_000_000_000  # multiplications between checkpoints
_ROUNDING, _UNDERFLOW = 2.0**-22, 1e-18


class _Forest(NamedTuple):
    """The clusters that are left fill the first slots."""

    centres: Matrix
    weights: Vector
    rough: Matrix32  # (dimensions, slots)
    lightness: Vector32  # 1 / weight; in the chain NaN, which passes no screen
    nodes: IntVector  # in each slot
    slots: IntVector  # of each node
    chain: IntVector  # nodes, each the nearest to the one before
    taken: BoolVector  # by node: whether it has ever been in the chain
    rivals: IntVector  # by place in the chain: the node that was second nearest, or -1
    floors: Vector  # likewise: none but the nearest costs less
    children: IntMatrix
    losses: Vector  # by node
    point: Vector32
    squares: Vector32


def ward_tree(points: Matrix, weights: Vector | None = None) -> Tree:
    """Each merge loses least: w_a w_b / (w_a + w_b) times the squared distance of the centroids.

    Weights are positive. If they sum to 1, the losses sum to the total inertia.
    """
    size = len(points)
    weights = np.ones(size) if weights is None else weights
    centres = np.subtract(points, np.median(points[:: 1 + size // 50], axis=0), order="C")
    # Powers of two, so that scaling rounds nothing.
    unit, heaviest = np.ldexp(1.0, np.frexp([np.abs(centres).max(), weights.max()])[1])
    centres /= unit
    weights = weights / heaviest
    with np.errstate(over="ignore"):  # an infinity passes every screen
        lightness = (1 / weights).astype(np.float32)
    forest = _Forest(
        centres=centres,
        weights=weights,
        rough=np.array(centres.T, dtype=np.float32, order="C"),
        lightness=lightness,
        nodes=np.arange(size),
        slots=np.arange(2 * size),
        chain=np.zeros(size, dtype=np.int64),
        taken=np.zeros(2 * size, dtype=np.bool_),
        rivals=np.zeros(size, dtype=np.int64),
        floors=np.zeros(size),
        children=np.zeros((size - 1, 2), dtype=np.int64),
        losses=np.zeros(2 * size - 1),
        point=np.empty(points.shape[1], dtype=np.float32),
        squares=np.empty(_STRETCH, dtype=np.float32),
    )
    merges = length = 0
    while merges < size - 1:
        checkpoint()
        merges, length = _follow_chain(forest, merges, length, 1 + _CALL // points.size)
    order = np.argsort(forest.losses[size:], kind="stable")
    renamed = np.arange(2 * size - 1)
    renamed[size + order] = np.arange(size, 2 * size - 1)
    losses = forest.losses[size + order] * heaviest * unit * unit
    return Tree(np.sort(renamed[forest.children[order]], axis=1), losses)


@subroutine(inline=True)
def _loss(centres: Matrix, weights: Vector, one: int, other: int) -> float:
    return square_between(centres, one, centres, other) / (1 / weights[one] + 1 / weights[other])


@subroutine(inline=True)
def _two_nearest(forest: _Forest, left: int, tip: int, least: float) -> tuple[int, int, float]:
    """The cheapest slots outside the chain that cost under `least`, and the second one's cost."""
    centres, weights, rough, lightness = forest[:4]
    point, squares, norm = forest.point, forest.squares, 0.0
    for axis in range(len(point)):
        point[axis] = rough[axis, tip]
        norm += centres[tip, axis] ** 2
    blur = (_ROUNDING * math.sqrt(norm) + _UNDERFLOW) * math.sqrt(weights[tip]) + _UNDERFLOW
    margin = 1 + _ROUNDING * (len(point) + 8)
    nearest, rival, floor, own = -1, -1, least, np.float32(1 / weights[tip])
    limit = np.float32(margin * (math.sqrt(floor) + blur) ** 2)
    for start in range(0, left if least else 0, _STRETCH):
        count = min(_STRETCH, left - start)
        squares_to(point, rough, start, count, squares)
        for first in range(0, count, _GLANCE):
            here, there = np.uint64(first), np.uint64(start + first)
            glance, passed = np.uint64(min(_GLANCE, count - first)), False
            for j in range(glance):
                passed |= squares[here + j] <= limit * (own + lightness[there + j])
            for slot in range(start + first, start + min(first + _GLANCE, count) if passed else 0):
                if squares[slot - start] <= limit * (own + lightness[slot]):
                    loss = _loss(centres, weights, tip, slot)
                    if loss < least:
                        nearest, least, rival, floor = slot, loss, nearest, least
                    elif loss < floor:
                        rival, floor = slot, loss
                    limit = np.float32(margin * (math.sqrt(floor) + blur) ** 2)
    return nearest, rival, floor


@kernel()
def _follow_chain(forest: _Forest, merges: int, length: int, steps: int) -> tuple[int, int]:
    centres, weights, rough, lightness, nodes, slots, chain, taken = forest[:8]
    rivals, floors, children, losses = forest[8:12]
    size, merged = len(nodes), -1
    for _step in range(steps):
        last = size - merges - 1
        if last == 0:
            break
        if length == 0:
            chain[0], taken[nodes[0]], lightness[0] = nodes[0], True, np.nan
            length, merged = 1, -1
        end = length - 1
        tip, before = slots[chain[end]], slots[chain[max(end - 1, 0)]]
        back = _loss(centres, weights, tip, before) if end else np.inf
        # A union is no nearer than its nearer part, so the tip's last search may still decide.
        union = _loss(centres, weights, tip, merged) if merged >= 0 else np.inf
        if merged >= 0 and min(back, union) <= floors[end]:
            nearest = merged if union < back else -1
        elif merged >= 0 and rivals[end] >= 0 and not taken[rivals[end]]:
            nearest = slots[rivals[end]]
        else:
            nearest, rival, floors[end] = _two_nearest(forest, last + 1, tip, back)
            rivals[end] = nodes[rival] if rival >= 0 else -1
        if nearest >= 0:
            chain[length], taken[nodes[nearest]], lightness[nearest] = nodes[nearest], True, np.nan
            length, merged = length + 1, -1
            continue
        kept, freed, node = min(tip, before), max(tip, before), size + merges
        children[merges, 0], children[merges, 1] = nodes[kept], nodes[freed]
        # Rounding must not put a merge beneath its own children.
        losses[node] = max(back, max(losses[nodes[kept]], losses[nodes[freed]]))
        weights[kept] += weights[freed]
        share = weights[freed] / weights[kept]
        for axis in range(len(rough)):
            centres[kept, axis] += share * (centres[freed, axis] - centres[kept, axis])
            centres[freed, axis] = centres[last, axis]
            rough[axis, kept], rough[axis, freed] = centres[kept, axis], centres[freed, axis]
        weights[freed], nodes[freed] = weights[last], nodes[last]
        lightness[kept], lightness[freed] = 1 / weights[kept], lightness[last]
        slots[nodes[freed]] = freed
        nodes[kept], slots[node] = node, kept
        merges, length, merged = merges + 1, length - 2, kept
    return merges, length
