"""Compiled passes over the rows, which stand in for a standardised copy and for indicators."""

import numpy as np

from engine.components.variables import Codes
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine

_SAFE = 1e100  # squares of sizes between this and its reciprocal neither overflow nor vanish


# Not reordered, so that the offset is always taken off before anything else is done.
@subroutine()
def _deviation(value: float, centre: float, factor: float) -> float:
    return (value - centre) * factor


@subroutine(reorder=True)
def _sums(
    values: Vector, masses: Vector, centre: float, factor: float
) -> tuple[float, float, float]:
    first, second, size = 0.0, 0.0, 0.0
    for row in range(len(values)):
        deviation = _deviation(values[row], centre, factor)
        first += masses[row] * deviation
        second += masses[row] * deviation * deviation
        size += masses[row] * abs(deviation)
    return first, second, size


@kernel()
def moments(values: Vector, masses: Vector) -> tuple[float, float]:
    """The mean and the deviation, exactly 0 for a constant, under masses that sum to 1."""
    shift, square, size = _sums(values, masses, values[0], 1.0)
    if size == 0:
        return values[0], 0.0
    # One pass will do unless the first value is far out or the squares are out of range.
    if 1 / _SAFE < size < _SAFE and shift * shift < 0.99 * square:
        return values[0] + shift, np.sqrt(square - shift * shift)
    centre = values[0] + shift
    shift, square, _ = _sums(values, masses, centre, 1 / size)
    return centre + shift * size, size * np.sqrt(max(square - shift * shift, 0.0))


@kernel()
def standardise(
    numbers: Matrix, start: int, centres: Vector, factors: Vector, by_row: Vector, block: Matrix
) -> None:
    """Fill `block` from row `start` on, each row multiplied by its entry in `by_row`."""
    for variable in range(len(numbers)):
        values, target = numbers[variable, start:], block[variable]
        centre, factor = centres[variable], factors[variable]
        for row in range(len(target)):
            target[row] = (values[row] - centre) * factor * by_row[row]


@kernel()
def differences(
    points: Matrix, first: IntVector, second: IntVector, by_pair: Vector, block: Matrix
) -> None:
    """Fill `block` with each pair's difference, multiplied by its entry in `by_pair`."""
    for pair in range(len(block)):
        one, other, target = points[first[pair]], points[second[pair]], block[pair]
        factor = by_pair[pair]
        for column in range(len(target)):
            target[column] = (one[column] - other[column]) * factor


@kernel()
def add_pairs(codes: Codes, starts: IntVector, start: int, weights: Vector, burt: Matrix) -> None:
    """Cross-tabulate each variable with the earlier ones, over the rows from `start` on."""
    for first in range(len(codes)):
        for second in range(first):
            down, across = codes[first, start:], codes[second, start:]
            top, left = starts[first], starts[second]
            for row in range(len(weights)):
                if down[row] >= 0 and across[row] >= 0:
                    burt[np.uint64(top + down[row]), np.uint64(left + across[row])] += weights[row]


@kernel()
def add_by_level(codes: Codes, starts: IntVector, start: int, block: Matrix, sums: Matrix) -> None:
    """Add each row of `block`, which begins at row `start`, to the `sums` of its levels."""
    for variable in range(len(codes)):
        for row in range(len(block)):
            code = codes[variable, start + row]
            if code >= 0:
                target = sums[starts[variable] + code]
                for column in range(block.shape[1]):
                    target[column] += block[row, column]


@kernel()
def add_levels(codes: Codes, starts: IntVector, start: int, values: Matrix, block: Matrix) -> None:
    """Add to each row of `block`, which begins at row `start`, the `values` of its levels."""
    for variable in range(len(codes)):
        for row in range(len(block)):
            code = codes[variable, start + row]
            if code >= 0:
                source = values[starts[variable] + code]
                for column in range(block.shape[1]):
                    block[row, column] += source[column]


@kernel()
def concordance(first: IntVector, second: IntVector, masses: Vector) -> float:
    """The mass of concordant pairs less that of discordant ones, from dense ranks that rise from 0.

    Rows enter a Fenwick tree over `second` in the order of `first`, a set of ties at a time.
    """
    size = len(first)
    heads, links = np.full(size, -1), np.empty(size, dtype=np.int64)
    for row in range(size):
        links[row], heads[first[row]] = heads[first[row]], row
    tree, level = np.zeros(size + 1), np.zeros(size)
    entered, total = 0.0, 0.0
    for head in heads:
        row = head
        while row >= 0:
            below, node = 0.0, second[row]
            while node:
                below += tree[node]
                node &= node - 1
            total += masses[row] * (2 * below + level[second[row]] - entered)
            row = links[row]
        row = head
        while row >= 0:
            node = second[row] + 1
            while node <= size:
                tree[node] += masses[row]
                node += node & -node
            level[second[row]] += masses[row]
            entered += masses[row]
            row = links[row]
    return 2 * total
