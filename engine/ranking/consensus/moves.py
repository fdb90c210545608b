"""Local search on orders: take one item out, and put it back where it does best."""

import numpy as np

from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.ranking.consensus.tally import vote

_WINDOW = 50
_KICKED = 4  # items moved at random before a window is searched again
_ROUNDING = 1e-13


@subroutine()
def _move(order: IntVector, source: int, target: int) -> None:
    item, step = order[source], 1 if target > source else -1
    for at in range(source, target, step):
        order[at] = order[at + step]
    order[target] = item


@subroutine()
def _gain(margins: IntMatrix, order: IntVector, source: int, target: int) -> int:
    item, gain = order[source], 0
    for at in range(min(source, target), max(source, target) + 1):
        gain += margins[item, order[at]]
    return gain if target < source else -gain


@kernel()
def descend(margins: IntMatrix, order: IntVector, low: int, high: int) -> int:
    """Improve order[low:high] until no move removes a disagreement; returns how many went."""
    total, before = 0, -1
    while total > before:
        before = total
        for source in range(low, high):
            row, best, target, gain = margins[order[source]], 0, source, 0
            for at in range(source - 1, low - 1, -1):
                gain += row[order[at]]
                if gain >= best:  # moves that gain nothing lead off plateaus
                    best, target = gain, at
            gain = 0
            for at in range(source + 1, high):
                gain -= row[order[at]]
                if gain > best:
                    best, target = gain, at
            _move(order, source, target)
            total += best
    return total


@kernel()
def shake(margins: IntMatrix, order: IntVector, saved: IntVector, draws: Matrix) -> None:
    """For each row of uniform `draws`: disturb a window, descend in it, and undo any loss."""
    for kick in range(len(draws)):
        width = min(len(order), 8 + int(draws[kick, 0] * _WINDOW))
        # Windows overhang the ends, so that the items there are shaken as often as the others.
        low = int(draws[kick, 1] * (len(order) + 1)) - width // 2
        low = max(0, min(low, len(order) - width))
        for at in range(low, low + width):
            saved[at] = order[at]
        gain = 0
        for column in range(2, draws.shape[1], 2):
            source = low + int(draws[kick, column] * width)
            target = low + int(draws[kick, column + 1] * width)
            gain += _gain(margins, order, source, target)
            _move(order, source, target)
        if gain + descend(margins, order, low, low + width) < 0:
            for at in range(low, low + width):
                order[at] = saved[at]


def kicks(count: int, rng: np.random.Generator) -> Matrix:
    return rng.random((count, 2 + 2 * _KICKED))


@subroutine(reorder=True)
def _swap(values: Matrix, first: int, second: int, signs: bool, sums: Vector) -> float:
    """Put `second` ahead of its neighbour `first`; returns the new sum of squares."""
    total = 0.0
    for k in range(len(sums)):
        sums[k] -= 2 * vote(values[first, k], values[second, k], signs)
        total += sums[k] * sums[k]
    return total


@kernel(reorder=True)
def raise_squares(
    values: Matrix, signs: bool, order: IntVector, sums: Vector, trial: Vector, low: int, high: int
) -> bool:
    """Move each of order[low:high] to where the sum of the squared `sums` is highest."""
    moved = False
    for source in range(low, high):
        item, target, best = order[source], source, 0.0
        for k in range(len(sums)):
            best += (1 + _ROUNDING) * sums[k] * sums[k]
        for step in range(-1, 2, 2):
            for k in range(len(sums)):
                trial[k] = sums[k]
            for at in range(source + step, len(order) if step > 0 else -1, step):
                first, second = (item, order[at]) if step > 0 else (order[at], item)
                total = _swap(values, first, second, signs, trial)
                if total > best:
                    best, target = total, at
        for at in range(source + 1, target + 1):
            _swap(values, item, order[at], signs, sums)
        for at in range(target, source):
            _swap(values, order[at], item, signs, sums)
        _move(order, source, target)
        moved |= target != source
    return moved
