"""A k-d tree of weighted points, and the questions that density methods put to it.

Radii are squared, and points at exactly that distance are left out.
"""

from typing import NamedTuple

import numpy as np

from engine.clustering.distances import squares_to
from engine.core.arrays import BoolVector, IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine

LEAF = 48
DEPTH = 64


class Boxes(NamedTuple):
    """Node 1 is the root, and node k has the children 2k and 2k + 1. The later half are leaves."""

    columns: Matrix  # (dimensions, points), in the order of the leaves
    weights: Vector
    order: IntVector  # where each of those points was given
    starts: IntVector
    ends: IntVector
    axes: IntVector
    low: Matrix
    high: Matrix
    held: Vector  # each node's weight


def build_boxes(points: Matrix, weights: Vector) -> Boxes:
    """For at least one point."""
    nodes = 2 << ((len(points) - 1) // LEAF).bit_length()
    rows, order = np.array(points, order="C"), np.arange(len(points))
    starts, ends, axes = np.zeros((3, nodes), dtype=np.int64)
    low, high = (np.full((nodes, points.shape[1]), end) for end in (np.inf, -np.inf))
    ends[1] = len(points)
    _divide(rows, order, starts, ends, axes, low, high)
    weights, held = weights[order], np.zeros(nodes)
    held[nodes // 2 :] = np.add.reduceat(weights, starts[nodes // 2 :])
    while (nodes := nodes // 2) > 1:
        held[nodes // 2 : nodes] = held[nodes : 2 * nodes].reshape(-1, 2).sum(axis=1)
    return Boxes(np.ascontiguousarray(rows.T), weights, order, starts, ends, axes, low, high, held)


def crowded(boxes: Boxes, queries: Matrix, square: float, enough: float) -> BoolVector:
    """Whether each query has `enough` weight within the radius."""
    found = np.zeros(len(queries), dtype=np.bool_)
    _weigh(boxes, queries, square, enough, found, np.empty(DEPTH, dtype=np.int64), np.empty(LEAF))
    return found


def nearest(
    boxes: Boxes, queries: Matrix, square: float = np.inf, enough: float = 0
) -> tuple[IntVector, Vector]:
    """The point at which the weight around each query becomes `enough`, and its squared distance.

    It is -1 if there is none within the radius.
    """
    found, squares = np.empty(len(queries), dtype=np.int64), np.empty(len(queries))
    room = len(boxes.weights) + 1 if enough else 2
    kept = np.empty(room, dtype=np.int64), np.empty(room)
    scratch = np.empty(DEPTH, dtype=np.int64), np.empty(LEAF)
    _reach(boxes, queries, square, enough, found, squares, *kept, *scratch)
    return np.where(found < 0, -1, boxes.order[found]), squares


@subroutine(reorder=True)
def box_squares(low: Matrix, high: Matrix, node: int, point: Vector) -> tuple[float, float]:
    """To a box's nearest and farthest points."""
    near, far = 0.0, 0.0
    for axis in range(len(point)):
        below, above = low[node, axis] - point[axis], point[axis] - high[node, axis]
        outer, inner = (below, above) if below > above else (above, below)
        near += outer * outer if outer > 0 else 0.0
        far += inner * inner
    return near, far


@subroutine()
def _push(stack: IntVector, top: int, node: int, right_first: bool) -> int:
    stack[top + 1] = 2 * node + right_first
    stack[top] = stack[top + 1] ^ 1
    return top + 2


@kernel()
def _divide(
    rows: Matrix,
    order: IntVector,
    starts: IntVector,
    ends: IntVector,
    axes: IntVector,
    low: Matrix,
    high: Matrix,
) -> None:
    """Halve each box at the median of its longest side, found by Hoare's selection."""
    for node in range(1, len(starts)):
        axis = 0
        for side in range(rows.shape[1]):
            least, most = np.inf, -np.inf
            for row in range(starts[node], ends[node]):
                value = rows[row, side]
                least, most = value if value < least else least, value if value > most else most
            low[node, side], high[node, side] = least, most
            if most - least > high[node, axis] - low[node, axis]:
                axis = side
        if 2 * node >= len(starts):
            continue
        first, last, middle = starts[node], ends[node] - 1, (starts[node] + ends[node]) // 2
        starts[2 * node], ends[2 * node], axes[node] = first, middle, axis
        starts[2 * node + 1], ends[2 * node + 1] = middle, last + 1
        while first < last:
            # A scattered pivot, since sorted and mirrored columns are common.
            pivot = rows[first + (first + 7919 * last + 104729) % 1000003 % (last - first), axis]
            i, j = first, last
            while i <= j:
                while rows[i, axis] < pivot:
                    i += 1
                while rows[j, axis] > pivot:
                    j -= 1
                if i <= j:
                    order[i], order[j] = order[j], order[i]
                    for side in range(rows.shape[1]):
                        rows[i, side], rows[j, side] = rows[j, side], rows[i, side]
                    i, j = i + 1, j - 1
            if j < middle:
                first = i
            if middle < i:
                last = j


@kernel()
def _weigh(
    boxes: Boxes,
    queries: Matrix,
    square: float,
    enough: float,
    found: BoolVector,
    stack: IntVector,
    squares: Vector,
) -> None:
    columns, weights, _, starts, ends, axes, low, high, held = boxes
    for query in range(len(queries)):
        point, total, top, stack[0] = queries[query], 0.0, 1, 1
        while top and total < enough:
            top -= 1
            node = stack[top]
            near, far = box_squares(low, high, node, point)
            if near >= square:
                continue
            if far < square:
                total += held[node]
            elif 2 * node < len(held):
                top = _push(stack, top, node, point[axes[node]] > high[2 * node, axes[node]])
            else:
                start = starts[node]
                squares_to(point, columns, start, ends[node] - start, squares)
                for j in range(ends[node] - start):
                    total += weights[start + j] * (squares[j] < square)
        found[query] = total >= enough


@kernel()
def _reach(
    boxes: Boxes,
    queries: Matrix,
    square: float,
    enough: float,
    found: IntVector,
    reached: Vector,
    kept: IntVector,
    kept_squares: Vector,
    stack: IntVector,
    squares: Vector,
) -> None:
    columns, weights, _, starts, ends, axes, low, high, _ = boxes
    for query in range(len(queries)):
        point, top, stack[0] = queries[query], 1, 1
        limit, last, length, total = square, -1, 0, 0.0
        while top:
            top -= 1
            node = stack[top]
            if box_squares(low, high, node, point)[0] >= limit:
                continue
            if 2 * node < len(starts):
                top = _push(stack, top, node, point[axes[node]] > high[2 * node, axes[node]])
                continue
            start = starts[node]
            squares_to(point, columns, start, ends[node] - start, squares)
            for j in range(ends[node] - start):
                if squares[j] < limit:
                    place = length
                    while place and kept_squares[place - 1] > squares[j]:
                        kept[place], kept_squares[place] = kept[place - 1], kept_squares[place - 1]
                        place -= 1
                    kept[place], kept_squares[place] = start + j, squares[j]
                    length, total = length + 1, total + weights[start + j]
                    while length > 1 and (
                        not enough or total - weights[kept[length - 1]] >= enough
                    ):
                        length -= 1
                        total -= weights[kept[length]]
                    if not enough or total >= enough:
                        last, limit = kept[length - 1], kept_squares[length - 1]
        found[query], reached[query] = last, limit
