"""Axes that make several weighted covariance matrices as nearly diagonal as they can all be.

Both estimators turn one pair of axes at a time. With one matrix either is Jacobi's method.

References
----------
.. [1] Flury and Gautschi (1986), "An algorithm for simultaneous orthogonal transformation of
   several positive definite symmetric matrices to nearly diagonal form", SIAM J. Sci. Stat.
   Comput. 7, 169-184.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Cube, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.core.runner import checkpoint

_PLAIN_SWEEPS, _STRETCH, _SMALL_SINE = 25, 1.7, 0.1


class Accuracy(NamedTuple):
    """The sweeps end when no turn has as large a sine, or when there have been so many."""

    sine: float
    sweeps: int


SETTLED = Accuracy(1e-11, 5000)


@dataclass(frozen=True, eq=False, kw_only=True)
class CommonAxes:
    axes: Matrix  # orthonormal rows, by falling pooled variance
    rotated: Cube  # each matrix in those axes; its diagonal holds the group's variances
    converged: bool


@subroutine()
def _turn(
    rotated: Cube, weights: Vector, a: int, b: int, least_squares: bool
) -> tuple[float, float]:
    """The cosine and sine by which to turn axes `a` and `b`."""
    x = y = along = across = 0.0  # (x, y) points along twice the angle
    for group in range(len(rotated)):
        first, second = rotated[group, a, a], rotated[group, b, b]
        gap, link = first - second, 2 * rotated[group, a, b]
        along += weights[group] * (gap * gap - link * link)
        across += weights[group] * 2 * gap * link
        if not least_squares:
            pull = weights[group] * gap / (first * second)
            x, y = x + pull * gap, y + pull * link
    # Where the two variances tie in every group, the likelihood's step has no direction.
    if not x > 0:
        length = math.sqrt(along * along + across * across)
        x, y = length + along, across
        if along < 0:
            x, y = abs(across), math.copysign(length - along, across)
    if y == 0:
        return 1.0, 0.0
    x, y = x / (x + abs(y)), y / (x + abs(y))
    length = math.sqrt(x * x + y * y)
    cosine = math.sqrt((length + x) / (2 * length))
    return cosine, y / (2 * length * cosine)


@subroutine(inline=True)
def _turn_rows(matrix: Matrix, a: int, b: int, cosine: float, sine: float) -> None:
    one, other = matrix[a], matrix[b]
    for j in range(len(one)):
        one[j], other[j] = cosine * one[j] + sine * other[j], cosine * other[j] - sine * one[j]


@subroutine(inline=True)
def _mirror(matrix: Matrix, row: int) -> None:
    for j in range(len(matrix)):
        matrix[j, row] = matrix[row, j]


@kernel(reorder=True)
def rotate(matrices: Cube, axes: Matrix, rotated: Cube) -> None:
    """Fill `rotated` with `axes @ matrices @ axes.T`, for symmetric matrices."""
    size = len(axes)
    image = np.empty(size)
    for group in range(len(matrices)):
        for a in range(size):
            for i in range(size):
                total = 0.0
                for j in range(size):
                    total += matrices[group, i, j] * axes[a, j]
                image[i] = total
            for b in range(a + 1):
                total = 0.0
                for j in range(size):
                    total += image[j] * axes[b, j]
                rotated[group, a, b] = rotated[group, b, a] = total


@kernel()
def sweep(
    rotated: Cube, weights: Vector, axes: Matrix, least_squares: bool, stretch: float
) -> float:
    """Turn every pair of `axes` once, keeping `rotated` in step. Returns the largest sine.

    No turn raises the criterion: the weighted sum of the logarithms of the diagonals [1]_, or with
    `least_squares` that of the squares off the diagonals. Nor does a small one that is made
    longer by a `stretch` below 2.
    """
    size, largest = len(axes), 0.0
    for a in range(size):
        for b in range(a):
            cosine, sine = _turn(rotated, weights, a, b, least_squares)
            largest = max(largest, abs(sine))
            if stretch > 1 and abs(sine) < _SMALL_SINE:
                cosine, sine = math.sqrt(1 - (stretch * sine) ** 2), stretch * sine
            _turn_rows(axes, a, b, cosine, sine)
            for group in range(len(rotated)):
                matrix = rotated[group]
                matrix[b, a] = matrix[a, b]
                _turn_rows(matrix, a, b, cosine, sine)
                for j in (a, b):
                    u, v = matrix[j, a], matrix[j, b]
                    matrix[j, a], matrix[j, b] = cosine * u + sine * v, cosine * v - sine * u
                _mirror(matrix, b)
        # Columns are slow to write, so this one is copied from its row only once.
        for group in range(len(rotated)):
            _mirror(rotated[group], a)
    return largest


def common_axes(
    matrices: Cube,
    weights: Vector,
    *,
    least_squares: bool = False,
    start: Matrix | None = None,
    accuracy: Accuracy = SETTLED,
) -> CommonAxes:
    """Sweep to a local optimum, from the rows of `start` or the pooled matrix's eigenvectors.

    Parameters
    ----------
    matrices : ndarray of shape (groups, columns, columns)
        Positive definite; for `least_squares`, symmetric is enough.
    weights : ndarray of shape (groups,)
        For the likelihood, each group's degrees of freedom.
    """
    unit = np.abs(matrices).max() or 1.0
    matrices, weights = np.ascontiguousarray(matrices / unit), weights / weights.sum()
    if start is None:
        start = np.linalg.eigh(np.tensordot(weights, matrices, 1)).eigenvectors.T
    axes, rotated = np.array(start, dtype=np.float64, order="C"), np.empty_like(matrices)
    rotate(matrices, axes, rotated)
    for done in range(accuracy.sweeps):
        checkpoint()
        # Turning too far slows an easy fit, but saves most of the sweeps of one that creeps.
        stretch = 1.0 if done < _PLAIN_SWEEPS else _STRETCH
        if converged := sweep(rotated, weights, axes, least_squares, stretch) < accuracy.sine:
            break
    order = np.argsort(-weights @ rotated.diagonal(axis1=1, axis2=2), kind="stable")
    rotated = unit * rotated[:, order][:, :, order]
    return CommonAxes(axes=axes[order], rotated=rotated, converged=converged)
