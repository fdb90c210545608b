"""P-values adjusted for how many were computed. NaN marks a test that was not made."""

from typing import Literal

import numpy as np

from engine.core.arrays import Vector

Adjustment = Literal["benjamini_hochberg", "holm"]


def adjust(p_values: Vector, adjustment: Adjustment) -> Vector:
    tests = np.count_nonzero(~np.isnan(p_values))
    order = np.argsort(p_values)[:tests]
    ranks = np.arange(1, tests + 1)
    adjusted = np.full_like(p_values, np.nan)
    if adjustment == "holm":
        adjusted[order] = np.maximum.accumulate(p_values[order] * ranks[::-1])
    else:
        adjusted[order] = np.minimum.accumulate((p_values[order] * tests / ranks)[::-1])[::-1]
    return np.minimum(adjusted, 1.0)
