"""Typed columns as a table, with its profile and notes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial

import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import BoolVector
from engine.core.errors import quoted
from engine.core.profile import ColumnProfile, Profile, Stray, profile_column
from service.reading.cells import Column, filled
from service.reading.compact import decoded

_MOST_REMARKS = 20


@dataclass(frozen=True, eq=False)
class Reading:
    compact: pa.Table  # for storing, which need not wait for the profile
    kept_rows: BoolVector | None  # which of the file's rows these are, unless all
    description: Callable[[], tuple[Profile, list[str]]]

    @cached_property
    def table(self) -> pa.Table:
        return pa.table(list(map(decoded, self.compact.columns)), self.compact.column_names)

    @property
    def profile(self) -> Profile:
        return self.description()[0]

    @property
    def notes(self) -> list[str]:
        return self.description()[1]


def describe(columns: dict[str, Column], notes: list[str], kept: BoolVector | None) -> Reading:
    """The table of the rows that are `kept`. The others are dropped from `columns`."""
    if kept is not None:
        mask = pa.array(kept)
        for name, column in columns.items():
            columns[name] = column.filter(mask)
    table = pa.table({name: column.values for name, column in columns.items()})
    return Reading(table, kept, cache(partial(_described, columns, table.num_rows, notes)))


def _described(
    columns: dict[str, Column], rows: int, notes: list[str]
) -> tuple[Profile, list[str]]:
    profiles = [_profiled(name, column) for name, column in columns.items()]
    remarked: dict[str, list[str]] = {}
    for profile in profiles:
        for remark in _remarks(columns[profile.name], profile):
            remarked.setdefault(remark, []).append(profile.name)
    remarks = [
        f"Column{'s' * (len(names) > 1)} {quoted(names)}: {remark}"
        for remark, names in remarked.items()
    ]
    return Profile(rows=rows, columns=profiles), notes + remarks[:_MOST_REMARKS]


def _profiled(name: str, column: Column) -> ColumnProfile:
    profile = profile_column(name, column.values, column.role)
    if column.strays is None or not (count := filled(column.strays)):
        return profile
    index = pc.index(column.strays.is_valid(), True).as_py()
    stray = Stray(row=index + 1, text=column.strays[index].as_py()[:100])
    return profile.model_copy(update={"stray": stray, "missing": profile.missing - count})


def _remarks(column: Column, profile: ColumnProfile) -> list[str]:
    remarks = list(column.remarks)
    if stray := profile.stray:
        remarks.insert(
            0,
            f"'{stray.text}' in row {stray.row} is not a {profile.type}. No job can use the "
            "column until that is corrected or declared missing.",
        )
    if profile.role == "label":
        remarks.append("taken as row labels, and not analysed unless named.")
    return remarks
