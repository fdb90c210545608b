"""The minimum spanning tree, by Prim's algorithm in linear memory."""

from typing import NamedTuple

import numpy as np

from engine.clustering.distances import squares_to
from engine.core.arrays import IntMatrix, Matrix, Vector
from engine.core.kernels import kernel
from engine.core.runner import checkpoint

_CALL = 1_000_000_000  # multiplications between checkpoints


class SpanningTree(NamedTuple):
    edges: IntMatrix  # (points - 1, 2), from the shortest
    lengths: Vector


def spanning_tree(points: Matrix) -> SpanningTree:
    size = len(points)
    columns, squares = np.array(points.T, order="C"), np.full(size, np.inf)
    edges = np.repeat(np.arange(size)[:, None], 2, axis=1)
    step = 1 + _CALL // points.size
    for outside in range(size - 1, 0, -step):
        checkpoint()
        scratch = np.empty(len(columns)), np.empty(size)
        _grow(columns, edges, squares, outside, max(outside - step, 0), *scratch)
    order = np.argsort(squares[:-1], kind="stable")
    return SpanningTree(np.sort(edges[order], axis=1), np.sqrt(squares[order]))


@kernel()
def _grow(
    columns: Matrix,
    edges: IntMatrix,
    squares: Vector,
    first: int,
    last: int,
    point: Vector,
    fresh: Vector,
) -> None:
    """The points outside the tree come first, each with its best edge; then the newest inside."""
    for outside in range(first, last, -1):
        for axis in range(len(point)):
            point[axis] = columns[axis, outside]
        squares_to(point, columns, 0, outside, fresh)
        nearest, least, end = 0, np.inf, outside - 1
        for j in range(outside):
            if fresh[j] < squares[j]:
                squares[j], edges[j, 1] = fresh[j], edges[outside, 0]
            if squares[j] < least:
                nearest, least = j, squares[j]
        squares[nearest], squares[end] = squares[end], least
        for side in range(2):
            edges[nearest, side], edges[end, side] = edges[end, side], edges[nearest, side]
        for axis in range(len(point)):
            value = columns[axis, nearest]
            columns[axis, nearest], columns[axis, end] = columns[axis, end], value
