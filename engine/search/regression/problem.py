"""What a search is given."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.core.arrays import BoolVector, IntMatrix, IntVector, Matrix, Vector

_FINEST_TOLERANCE, _COARSEST_TOLERANCE = 1e-10, 1e-6


def tolerance_for(offset: float) -> float:
    """The rounding in data that lie up to `offset` standard deviations from zero."""
    return min(max(4 * math.ulp(1) * offset, _FINEST_TOLERANCE), _COARSEST_TOLERANCE)


@dataclass(frozen=True, eq=False, kw_only=True)
class Regression:
    design: Matrix  # (rows, columns), with no intercept; a constant column is all zeros
    response: Vector
    starts: IntVector  # term t has the columns from starts[t] up to starts[t + 1]
    parents: IntMatrix  # two earlier terms that each term needs; itself stands for none
    forced: BoolVector  # the terms that are in every model
    weights: Vector | None = None  # precisions
    tolerance: float = _FINEST_TOLERANCE  # the relative size of the data's rounding errors

    @classmethod
    def of(cls, design: Matrix, response: Vector) -> Self:
        """A term for each column."""
        terms = np.arange(design.shape[1])
        return cls(
            design=design - design[0],
            response=response,
            starts=np.arange(len(terms) + 1),
            parents=np.column_stack([terms, terms]),
            forced=np.zeros(len(terms), dtype=np.bool_),
        )

    @property
    def roots(self) -> Vector:
        """The square roots of the weights."""
        return np.ones(len(self.response)) if self.weights is None else np.sqrt(self.weights)

    def columns(self, model: BoolVector) -> IntVector:
        return np.flatnonzero(np.repeat(model, np.diff(self.starts)))

    def means(self, values: Matrix) -> Vector:
        weights = np.ones(len(values)) if self.weights is None else self.weights
        return weights @ values / weights.sum()
