"""Which rows have each code."""

import numpy as np

from engine.core.arrays import IntVector


def members_of(codes: IntVector) -> list[IntVector]:
    """For each code from 0 to the highest, its positions, rising."""
    ends = np.bincount(codes).cumsum().tolist()
    # NumPy sorts integers of up to 16 bits in linear time.
    order = codes.astype(np.min_scalar_type(len(ends))).argsort(kind="stable")
    return [order[start:end] for start, end in zip([0, *ends], ends, strict=False)]
