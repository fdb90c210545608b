"""Columns that divide the rows into groups."""

from collections.abc import Iterable, Sequence

import numpy as np

from engine.core.arrays import IntMatrix, IntVector, Vector
from engine.core.dataset import Categories, Dataset
from engine.core.encoding import CategoryCoding
from engine.core.errors import InputError


def totals(labels: IntVector, weights: Vector, length: int = 0) -> Vector:
    """The weight that has each label."""
    return np.bincount(labels, weights, length).astype(np.float64, copy=False)


def patterns(codes: Iterable[IntVector], widths: Iterable[int]) -> tuple[IntVector, IntVector]:
    """The first row of each pattern, and each row's own. A column's codes are below its width."""
    keys, span = np.zeros(1, dtype=np.int64), 1
    for column, width in zip(codes, widths, strict=True):
        if span * width >= 2**63:
            keys, span = np.unique(keys, return_inverse=True)[1], len(keys)
        keys, span = keys * width + column, span * width
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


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


def level_codes(data: Dataset, codings: Sequence[CategoryCoding]) -> IntMatrix:
    """Of shape (columns, rows). A missing cell takes the code after the last level."""
    codes = np.empty((len(codings), len(data)), dtype=np.int64)
    for line, coding in zip(codes, codings, strict=True):
        line[:] = len(coding.levels)
        observed = data.table[coding.name].is_valid().to_numpy()
        line[observed] = coding.codes(data.complete([coding.name], at_least=0))
    return codes
