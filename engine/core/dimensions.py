"""How the dimensions of any factor method are named, and which way they point."""

from typing import Any

import numpy as np

from engine.core.arrays import Matrix, Vector

_TIED = 1e-6


def by_dimension(values: Matrix, prefix: str = "dim") -> dict[str, Any]:
    return {f"{prefix}{number}": column for number, column in enumerate(values.T, start=1)}


def leading_entries(vectors: Matrix) -> Vector:
    """Each column's largest entry in size: the first, of those that only round-off sets apart."""
    sizes = np.abs(vectors)
    first = (sizes >= (1 - _TIED) * sizes.max(axis=0)).argmax(axis=0)
    return vectors[first, np.arange(vectors.shape[1])]


def fixed_signs(vectors: Matrix) -> Vector:
    """The signs that make each column's leading entry positive."""
    return np.where(leading_entries(vectors) < 0, -1.0, 1.0)
