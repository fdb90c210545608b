"""From a file, or columns in a request, to a typed table.

Every format becomes a `Grid` of cells (`formats`), whose columns are then typed (`typed`), cleared
of totals (`totals`) and described.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import BoolVector
from engine.core.errors import InputError, quoted
from engine.core.profile import ColumnProfile, Profile, Stray, profile_column
from service.reading.cells import Column, filled
from service.reading.compact import decoded
from service.reading.formats import Cell, grid_of_columns, read_grid
from service.reading.grid import Grid, name_columns
from service.reading.options import ReadOptions
from service.reading.threads import LONG_COLUMN, map_ahead
from service.reading.totals import mark_total_columns, total_rows
from service.reading.typed import Corrections, type_columns
from service.settings import TableLimits

__all__ = ["Cell", "Reading", "describe", "read_columns", "read_file", "reread_file"]

INFERRED, USUAL_LIMITS = ReadOptions(), TableLimits()
_MOST_REMARKS = 20


@dataclass(frozen=True, eq=False)
class Reading:
    compact: pa.Table  # for storing
    profile: Profile
    notes: list[str]
    kept_rows: BoolVector | None  # which of the file's rows these are, unless all

    @cached_property
    def table(self) -> pa.Table:
        return pa.table(list(map(decoded, self.compact.columns)), self.compact.column_names)


def read_file(
    path: Path, options: ReadOptions = INFERRED, limits: TableLimits = USUAL_LIMITS
) -> Reading:
    return _read(read_grid(path, options, limits), options, limits)


def read_columns(columns: dict[str, list[Cell]], limits: TableLimits) -> Reading:
    try:
        return _read(grid_of_columns(columns, limits), INFERRED, limits)
    except InputError as error:
        if error.parameter:
            error.detail += " That is an option of POST /v1/datasets, so upload the data there."
        error.parameter = "/data"
        raise


def reread_file(
    path: Path, options: ReadOptions, corrections: Corrections, limits: TableLimits
) -> tuple[dict[str, Column], list[str]]:
    """All rows, totals too, with the notes on the file's layout."""
    grid = read_grid(path, options, limits)
    name_columns(grid)
    columns = type_columns(grid, options, corrections, limits)
    for name, column in columns.items():
        columns[name] = replace(column, values=decoded(column.values))
    return columns, grid.notes


def describe(columns: dict[str, Column], notes: list[str], kept: BoolVector | None) -> Reading:
    """The table of the rows that are `kept`. `columns` is used up."""
    values, profiles = {}, []
    remarked: dict[str, list[str]] = {}
    mask = None if kept is None else pa.array(kept)

    def profiled(name: str) -> tuple[str, Column, ColumnProfile]:
        column = columns.pop(name) if mask is None else columns.pop(name).filter(mask)
        return name, column, profile_column(name, column.values, column.role)

    is_long = len(next(iter(columns.values())).values) >= LONG_COLUMN
    for name, column, profile in map_ahead(profiled, list(columns), is_long):
        remarks = column.remarks
        if column.strays is not None and (count := filled(column.strays)):
            index = pc.index(column.strays.is_valid(), True).as_py()
            stray = Stray(row=index + 1, text=column.strays[index].as_py()[:100])
            profile = profile.model_copy(
                update={"stray": stray, "missing": profile.missing - count}
            )
            remarks = [
                f"'{stray.text}' in row {stray.row} is not a {profile.type}. No job can use the "
                "column until that is corrected or declared missing.",
                *remarks,
            ]
        if profile.role == "label":
            remarks = [*remarks, "taken as row labels, and not analysed unless named."]
        for remark in remarks:
            remarked.setdefault(remark, []).append(name)
        values[name] = column.values
        profiles.append(profile)
    remarks = [
        f"Column{'s' * (len(names) > 1)} {quoted(names)}: {remark}"
        for remark, names in remarked.items()
    ]
    table = pa.table(values)
    whole = Profile(rows=table.num_rows, columns=profiles)
    return Reading(table, whole, notes + remarks[:_MOST_REMARKS], kept)


def _read(grid: Grid, options: ReadOptions, limits: TableLimits) -> Reading:
    name_columns(grid)
    count, kept = len(grid.columns[0]), None
    columns = type_columns(grid, options, Corrections(), limits)
    if options.totals != "keep":
        if rows := total_rows(columns, grid, options.totals):
            kept = np.ones(count, dtype=np.bool_)
            kept[rows] = False
            places = quoted(map(grid.place, rows)).replace("'", "")
            grid.notes.append(f"Left out the totals in {places}; totals=keep would keep them.")
        for name in mark_total_columns(columns, bool(rows)):
            grid.notes.append(f"Column '{name}': the total of others, not analysed unless named.")
    return describe(columns, grid.notes, kept)
