"""What is found of one column."""

from dataclasses import dataclass

from engine.core.arrays import Matrix


@dataclass(frozen=True, eq=False, kw_only=True)
class Contrast:
    """Arrays are of shape (groups, levels); a number column has one level.

    They hold NaN for a group in which the column was never observed.
    """

    test_values: Matrix
    within: Matrix  # the mean, or each level's share
    overall: Matrix  # likewise, in one row
    association: float  # the correlation ratio, or Cramér's V
    p_value: float  # of the F or the chi-square test over all groups
