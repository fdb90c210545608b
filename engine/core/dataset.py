"""A typed table, and the one way from its columns to arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.errors import InputError, quoted
from engine.core.profile import Profile, profile_table


class Categories(NamedTuple):
    codes: IntVector  # positions in `levels`; -1 where missing
    levels: list[Any]  # sorted, and as typed


@dataclass(frozen=True, eq=False, kw_only=True)
class Dataset:
    table: pa.Table  # may hold only the rows and columns in use
    profile: Profile  # of the whole dataset
    rows: IntVector  # each row's position in the whole dataset, from 1
    rows_dropped: int = 0
    linked: Mapping[str, Dataset] = field(default_factory=dict)  # by the id in a parameter

    @classmethod
    def of(cls, table: pa.Table, profile: Profile | None = None) -> Self:
        rows = np.arange(1, table.num_rows + 1)
        return cls(table=table, profile=profile or profile_table(table), rows=rows)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: IntVector) -> Self:
        return replace(self, table=self.table.take(positions), rows=self.rows[positions])

    def complete(
        self, names: Sequence[str], at_least: int = 1, *, keep_others: bool = False
    ) -> Self:
        """These columns, without the rows that miss any of them."""
        columns = self.table if keep_others else self.table.select(list(dict.fromkeys(names)))
        data = replace(self, table=columns)
        missing = {name: count for name in names if (count := data.table[name].null_count)}
        if missing:
            present = np.ones(len(self), dtype=np.bool_)
            for name in missing:
                present &= data.table[name].is_valid().to_numpy()
            data = data.take(np.flatnonzero(present))
        if len(data) < at_least:
            emptiest = sorted(missing, key=missing.__getitem__, reverse=True)
            remedy = f"Fill in or leave out {quoted(emptiest)}." if missing else "Add more rows."
            raise InputError(
                "too_few_rows",
                f"At least {at_least} complete rows are needed; found {len(data)}. {remedy}",
                column=emptiest[0] if missing else None,
            )
        return replace(data, rows_dropped=self.rows_dropped + len(self) - len(data))

    def observed(self, names: Sequence[str]) -> Self:
        """Without the rows that miss all of these columns."""
        if not names or not all(self.table[name].null_count for name in names):
            return self
        seen = np.zeros(len(self), dtype=np.bool_)
        for name in names:
            seen |= self.table[name].is_valid().to_numpy()
        if not seen.any():
            detail = f"No row has a value in {quoted(names)}; choose other columns."
            raise InputError("too_few_rows", detail, column=names[0])
        dropped = self.rows_dropped + len(self) - int(seen.sum())
        return replace(self.take(np.flatnonzero(seen)), rows_dropped=dropped)

    def vector(self, name: str) -> Vector:
        """A number column, with NaN where it is missing."""
        values = np.array(self.table[name].to_numpy(), dtype=np.float64)
        if (infinite := np.isinf(values)).any():
            row = int(self.rows[infinite.argmax()])
            detail = f"Column '{name}' is infinite in row {row}; correct that cell or empty it."
            raise InputError("infinite_value", detail, column=name, row=row)
        return values

    def numbers(self, names: Sequence[str]) -> Matrix:
        """Number columns, of shape (rows, columns), with NaN where they are missing."""
        values = np.empty((len(self), len(names)))
        for position, name in enumerate(names):
            values[:, position] = self.vector(name)
        return values

    def categories(self, name: str) -> Categories:
        column = self.table[name]
        levels = pc.unique(column).drop_null().sort()
        codes = pc.index_in(column, value_set=levels).fill_null(-1).to_numpy()
        return Categories(codes.astype(np.int64), levels.to_pylist())

    def label_array(self, name: str | None) -> pa.Array:
        """A column as text; the row's number stands in where there is no label."""
        if not name:
            return pa.array(self.rows).cast(pa.string())
        texts = self.table[name].cast(pa.string()).combine_chunks().fill_null("")
        blank = pc.equal(texts, "")
        return pc.if_else(blank, self.label_array(None), texts) if blank.true_count else texts

    def labels(self, name: str | None) -> list[str]:
        return self.label_array(name).to_pylist()
