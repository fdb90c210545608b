"""Exact partitions of a line, for any convex criterion.

The best classes are intervals, and the best place for the last cut never moves left as the line
grows. So each further class is one divide-and-conquer pass over the values.
"""

import math
from collections.abc import Sequence

import numpy as np

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.core.runner import checkpoint

# Convex functions of a class's mean. All but the first are 0 and flat at 1, the overall mean.
SQUARE, ENTROPY, NEGATIVE_LOG, HELLINGER = range(4)

Totals = tuple[float, float, float]  # weight, mean and sum of squares


def best_intervals(
    values: Vector, weights: Vector, counts: Sequence[int], phi: int = SQUARE
) -> list[IntVector]:
    """For each number of classes, where they begin among rising `values`.

    They maximise the sum of weight times `phi` of the mean. No class is empty, so there are never
    more classes than values.
    """
    size, most = len(values), min(max(counts), len(values))
    tree = np.zeros((2 * size, 3))
    tree[size:, 0], tree[size:, 1] = weights, values
    _merge_upwards(tree)
    losses, begins = np.full(size + 1, np.inf), np.empty(size + 1, dtype=np.int64)
    losses[0], layers = 0, []
    for classes in range(1, most + 1):
        checkpoint()
        before, losses = losses, np.full(size + 1, np.inf)
        shortest, last_cut = size if classes == most else classes, size - 1 if classes > 1 else 0
        _add_class(tree, phi, before, shortest, classes - 1, last_cut, losses, begins)
        layers.append(begins.astype(np.int32))

    def traced(classes: int) -> IntVector:
        cuts = [size]
        for layer in reversed(layers[:classes]):
            cuts.append(layer[cuts[-1]])
        return np.array(cuts[:0:-1], dtype=np.int64)

    return [traced(classes) for classes in counts]


def interval_means(
    column: Vector, weights: Vector, counts: Sequence[int], phi: int = SQUARE
) -> list[Matrix]:
    """For each number of classes, the best ones' means, as a column."""
    values, positions = np.unique(column, return_inverse=True)
    masses = np.bincount(positions, weights).astype(np.float64)
    return [
        (np.add.reduceat(masses * values, begins) / np.add.reduceat(masses, begins))[:, None]
        for begins in best_intervals(values, masses, counts, phi)
    ]


@subroutine()
def _merged(totals: Totals, tree: Matrix, node: int) -> Totals:
    weight, gap = totals[0] + tree[node, 0], tree[node, 1] - totals[1]
    old, new = totals[0] / weight, tree[node, 0] / weight
    squares = totals[2] + tree[node, 2] + gap * totals[0] * (gap * new)
    return weight, old * totals[1] + new * tree[node, 1], squares


@kernel()
def _merge_upwards(tree: Matrix) -> None:
    """Each node holds the `Totals` of its two children. Running sums would cancel by outliers."""
    for node in range(len(tree) // 2 - 1, 0, -1):
        left = tree[2 * node, 0], tree[2 * node, 1], tree[2 * node, 2]
        tree[node, 0], tree[node, 1], tree[node, 2] = _merged(left, tree, 2 * node + 1)


@subroutine()
def _loss(totals: Totals, phi: int) -> float:
    weight, mean, squares = totals
    if phi == SQUARE:
        return squares
    if phi == ENTROPY:
        return weight * (mean - 1 - (mean * math.log(mean) if mean else 0))
    if phi == NEGATIVE_LOG:
        return weight * (math.log(mean) - (mean - 1))
    return -weight * (math.sqrt(mean) - 1) ** 2


@kernel()
def _add_class(
    tree: Matrix,
    phi: int,
    before: Vector,
    shortest: int,
    first_cut: int,
    last_cut: int,
    losses: Vector,
    begins: IntVector,
) -> None:
    """For every leading stretch of at least `shortest` values, the best last class."""
    size = len(tree) // 2
    pending, depth = np.empty((130, 4), dtype=np.int64), 1
    pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = shortest, size, first_cut, last_cut
    while depth:
        depth -= 1
        task = pending[depth]
        low, high, first, last = task[0], task[1], task[2], task[3]
        while low <= high:
            end = (low + high) // 2
            latest = min(last, end - 1)
            totals, left, right = (0.0, 0.0, 0.0), size + latest + 1, size + end
            while left < right:
                if left & 1:
                    totals = _merged(totals, tree, left)
                if right & 1:
                    totals = _merged(totals, tree, right - 1)
                left, right = (left + 1) >> 1, right >> 1
            least, best = np.inf, latest
            for begin in range(latest, first - 1, -1):
                totals = _merged(totals, tree, size + begin)
                loss = before[begin] + _loss(totals, phi)
                if loss <= least:
                    least, best = loss, begin
            losses[end], begins[end] = least, best
            task = pending[depth]
            task[0], task[1], task[2], task[3] = end + 1, high, best, last
            depth, high, last = depth + 1, end - 1, best
