"""Least squares on subsets of terms by Gram-Schmidt, which collinear columns do not upset."""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import BoolVector, IntMatrix, IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine


class Space(NamedTuple):
    """A regression in few dimensions, with the base projected out and each term orthonormal."""

    vectors: Matrix  # a row for each column of the design, then one for the response
    starts: IntVector  # term t has the rows from starts[t] up to starts[t + 1]
    tolerance: float  # a shorter residual is rounding error

    def rows_of(self, terms: IntVector) -> IntVector:
        """The rows of these terms, and then the response's."""
        widths = self.starts[terms + 1] - self.starts[terms]
        shifts = np.repeat(self.starts[terms] - (np.cumsum(widths) - widths), widths)
        return np.append(np.arange(len(shifts)) + shifts, len(self.vectors) - 1)


@subroutine(reorder=True)
def _residual(vector: Vector, basis: Matrix, first: int, rank: int) -> float:
    """Put in basis[rank] what basis[first:rank] leaves of `vector`; return its squared length."""
    length = len(vector)
    for i in range(length):
        basis[rank, i] = vector[i]
    for row in range(first, rank):
        along = 0.0
        for i in range(length):
            along += basis[row, i] * basis[rank, i]
        for i in range(length):
            basis[rank, i] -= along * basis[row, i]
    square = 0.0
    for i in range(length):
        square += basis[rank, i] * basis[rank, i]
    return square


@subroutine(reorder=True)
def _extend(space: Space, term: int, basis: Matrix, rank: int) -> int:
    for row in range(space.starts[term], space.starts[term + 1]):
        norm = np.sqrt(_residual(space.vectors[row], basis, 0, rank))
        if norm > space.tolerance and rank < len(basis) - 1:
            for i in range(basis.shape[1]):
                basis[rank, i] /= norm
            rank += 1
    return rank


@subroutine()
def _span(space: Space, model: BoolVector) -> tuple[Matrix, int, bool]:
    """An orthonormal basis, its rank, and whether some term added nothing to it."""
    basis = np.empty((min(space.vectors.shape) + 1, space.vectors.shape[1]))
    rank, idle = 0, False
    for term in range(len(model)):
        if model[term]:
            before, rank = rank, _extend(space, term, basis, rank)
            idle |= rank == before
    return basis, rank, idle


@kernel()
def residuals(space: Space, model: BoolVector, rows: IntVector) -> Matrix:
    """What the model leaves of these rows: exactly zero for a column that it reproduces."""
    basis, rank, _ = _span(space, model)
    left = np.empty((len(rows), basis.shape[1]))
    for index in range(len(rows)):
        square = _residual(space.vectors[rows[index]], basis, 0, rank)
        real = square > space.tolerance**2 or rows[index] == len(space.vectors) - 1
        for i in range(basis.shape[1]):
            left[index, i] = basis[rank, i] * real
    return left


@kernel()
def residual_sums(space: Space, shared: BoolVector, extras: IntMatrix) -> Vector:
    """The rss of the `shared` terms with each row of `extras`, which -1 pads."""
    basis, shared_rank, _ = _span(space, shared)
    _residual(space.vectors[-1], basis, 0, shared_rank)
    response = basis[shared_rank].copy()
    sums = np.empty(len(extras))
    for model in range(len(extras)):
        rank = shared_rank
        for term in extras[model]:
            if term >= 0:
                rank = _extend(space, term, basis, rank)
        sums[model] = _residual(response, basis, shared_rank, rank)
    return sums


@kernel()
def redundant(space: Space, model: BoolVector) -> bool:
    """Whether the model's earlier terms reproduce the whole of a later one."""
    return _span(space, model)[2]
