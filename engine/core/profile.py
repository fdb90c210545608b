"""What is known of a dataset without reading it: enough to check and cost a request."""

import unicodedata
from collections.abc import Collection
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field

from engine.core.errors import InputError, quoted, suggestion
from engine.core.text import count_distinct

ColumnType = Literal["number", "category", "date"]
Role = Literal["data", "label", "row", "diagnostic", "total"]


class Stray(BaseModel, frozen=True):
    """A cell that does not fit its column's type."""

    row: int
    text: str


class ColumnProfile(BaseModel, frozen=True):
    name: str
    type: ColumnType
    role: Role = Field(description="Only `data` columns are ever used by default.")
    missing: int
    distinct: int
    minimum: float | None = None
    maximum: float | None = None
    stray: Stray | None = Field(
        default=None, description="The first cell that does not fit the type."
    )


class Profile(BaseModel, frozen=True):
    rows: int
    columns: list[ColumnProfile]

    @property
    def names(self) -> list[str]:
        return list(self._by_name)

    def column(self, name: str, parameter: str | None = None) -> ColumnProfile:
        """The column of this name, whatever its letter case unless two differ only in that."""
        if name in self._by_name:
            return self._by_name[name]
        # Narrowed first, since a request may name thousands of columns.
        alike = self._by_folded_name.get(_folded(name), self._by_name)
        return self._by_name[find_name(name, alike, parameter)]

    @cached_property
    def _by_name(self) -> dict[str, ColumnProfile]:
        return {column.name: column for column in self.columns}

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        folded: dict[str, list[str]] = {}
        for name in self._by_name:
            folded.setdefault(_folded(name), []).append(name)
        return folded


def find_name(name: str, names: Collection[str], parameter: str | None = None) -> str:
    """A column's name as the dataset spells it."""
    if name in names:
        return name
    matches = [each for each in names if _folded(each) == _folded(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        detail = f"'{name}' could be any of the columns {quoted(matches)}; match the case."
        raise InputError("ambiguous_column", detail, parameter=parameter, column=name)
    detail = f"The dataset has no column '{name}'. {suggestion(name, names)}"
    raise InputError("unknown_column", detail, parameter=parameter, column=name)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def column_type(arrow_type: pa.DataType) -> ColumnType:
    if pa.types.is_integer(arrow_type) or pa.types.is_floating(arrow_type):
        return "number"
    return "date" if pa.types.is_temporal(arrow_type) else "category"


def profile_column(name: str, values: pa.ChunkedArray, role: Role | None = None) -> ColumnProfile:
    """Describe a typed column, in which every missing value is a null."""
    kind = column_type(values.type)
    distinct, minimum, maximum = 0, None, None
    empty = values.null_count == len(values)
    if kind == "category" and not empty:
        distinct = count_distinct(values)
    elif not empty:
        ordered = _ordered(values)  # many times faster than hashing
        distinct = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
        if kind == "number":
            minimum, maximum = float(ordered[0]), float(ordered[-1])
    # Text that never repeats names the rows; as a variable it could only fit them perfectly.
    names_rows = kind == "category" and distinct == len(values) > 2
    return ColumnProfile(
        name=name,
        type=kind,
        role=role or ("label" if names_rows else "data"),
        missing=values.null_count,
        distinct=distinct,
        minimum=minimum,
        maximum=maximum,
    )


def _ordered(values: pa.ChunkedArray) -> np.ndarray:
    """Without the nulls. Dates become integers."""
    count = len(values) - values.null_count
    # Among floats they become NaN, which sorts last.
    if values.null_count and not pa.types.is_floating(values.type):
        values = values.drop_null()
    if pa.types.is_temporal(values.type):
        values = values.cast(pa.int32() if values.type.bit_width == 32 else pa.int64())
    chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in values.chunks]
    # NumPy sorts bytes ten times slower.
    ordered = np.concatenate(chunks, dtype=np.int32 if values.type.bit_width == 8 else None)
    ordered.sort()
    return ordered[:count]


def profile_table(table: pa.Table) -> Profile:
    columns = list(map(profile_column, table.column_names, table.columns, strict=True))
    return Profile(rows=table.num_rows, columns=columns)
