"""Columns that divide the rows into groups."""

import numpy as np

from engine.core.arrays import IntVector, Vector
from engine.core.dataset import Categories, Dataset
from engine.core.errors import InputError


def totals(labels: IntVector, weights: Vector, length: int = 0) -> Vector:
    """The weight that has each label."""
    return np.bincount(labels, weights, length).astype(np.float64, copy=False)


def grouping(data: Dataset, name: str, parameter: str) -> Categories:
    """Text, dates or whole numbers as categories."""
    if data.profile.column(name).type == "number":
        values = data.vector(name)
        if (fractional := np.floor(values) < values).any():
            first = fractional.argmax()
            raise InputError(
                "not_categorical",
                f"'{parameter}' needs categories, but column '{name}' has {values[first]} in row "
                f"{data.rows[first]}. Choose a column of text or whole numbers.",
                parameter=parameter,
                column=name,
                row=int(data.rows[first]),
            )
    return data.categories(name)
