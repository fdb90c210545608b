"""Number and category variables, and the components found in them.

Wherever a vector has an entry per *coded column*, the numbers come first and then every level.
"""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from engine.components.decomposition import Projection
from engine.core.arrays import IntVector, Matrix, Vector

Codes = Annotated[NDArray[np.int32], "int32", 2]


@dataclass(frozen=True, eq=False)
class Variables:
    """Each variable is a row of `numbers` or of `codes`; both have a column per observation."""

    numbers: Matrix
    codes: Codes  # each answer's place among its variable's levels; -1 where there is none
    level_counts: list[int] = field(default_factory=list)

    @classmethod
    def of_numbers(cls, numbers: Matrix) -> Variables:
        return cls(np.ascontiguousarray(numbers), np.empty((0, numbers.shape[1]), np.int32))

    @classmethod
    def of_codes(cls, codes: Codes, level_counts: list[int]) -> Variables:
        return cls(np.empty((0, codes.shape[1])), codes, level_counts)

    def __len__(self) -> int:
        return self.numbers.shape[1]

    @property
    def level_starts(self) -> IntVector:
        """Where each category's levels begin among all the levels, and then their number."""
        return np.cumsum([0, *self.level_counts])

    @property
    def owners(self) -> IntVector:
        """The variable of each coded column."""
        widths = [1] * len(self.numbers) + self.level_counts
        return np.repeat(np.arange(len(widths)), widths)


@dataclass(frozen=True, eq=False)
class Scaling:
    """A number is coded as (value - centre) / deviation; a level, (indicator - share) / √share."""

    centres: Vector
    deviations: Vector  # with divisor n; a constant has 0, and is coded as 0
    shares: Vector


@dataclass(frozen=True, eq=False, kw_only=True)
class Components:
    scaling: Scaling
    eigenvalues: Vector  # all of them
    total: float  # the inertia that they are shares of
    coefficients: Matrix  # (coded columns, dimensions), which give the scores
    covariances: Matrix  # of each coded column with each component scaled to variance 1
    metric: Vector  # the factor that each coded column was given; 0 if it is only explanatory
    scores: Matrix  # (rows, dimensions)

    def columns(self) -> Projection:
        """A number lies at its loading; a level, at its rows' mean score in standard units."""
        count, shares = len(self.scaling.centres), self.scaling.shares
        active = self.metric[:count] > 0
        lengths = np.where(active, self.metric[:count], 1)
        factors = np.r_[lengths, 1 / np.sqrt(shares)]
        return Projection(
            coordinates=self.covariances * factors[:, None],
            masses=np.r_[active, shares * self.metric[count:] ** 2],
            squared_distances=np.r_[lengths**2, 1 / shares - 1],
        )
