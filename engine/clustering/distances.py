"""Squared Euclidean distances, for compiled code."""

from typing import Any

import numpy as np

from engine.core.arrays import Matrix
from engine.core.kernels import subroutine


@subroutine(reorder=True)
def square_between(these: Matrix, one: int, those: Matrix, other: int) -> float:
    total = 0.0
    for axis in range(these.shape[1]):
        total += (these[one, axis] - those[other, axis]) ** 2
    return total


@subroutine(reorder=True)
def squares_to(point: Any, columns: Any, start: int, count: int, squares: Any) -> None:
    """To `count` points from `start` on, side by side, in the precision of the arrays.

    `columns` is of shape (dimensions, points).
    """
    first, length = np.uint64(start), np.uint64(count)  # unsigned, or the loops do not vectorise
    odd, zero = len(point) % 4, np.float32(0)  # which widens no sum
    for axis in range(odd):
        w = point[axis]
        for j in range(length):
            a = columns[axis, first + j] - w
            squares[j] = (squares[j] if axis else zero) + a * a
    for axis in range(odd, len(point), 4):
        w, x, y, z = point[axis], point[axis + 1], point[axis + 2], point[axis + 3]
        for j in range(length):
            a, b = columns[axis, first + j] - w, columns[axis + 1, first + j] - x
            c, d = columns[axis + 2, first + j] - y, columns[axis + 3, first + j] - z
            squares[j] = (squares[j] if axis else zero) + a * a + b * b + c * c + d * d
