"""From a file, or columns in a request, to a typed table.

Every format becomes a `Grid` of cells (`formats`), whose columns are then typed (`typed`), cleared
of totals (`totals`) and described (`description`).
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.core.errors import InputError, quoted
from service.reading.cells import Column
from service.reading.compact import decoded
from service.reading.description import Reading, describe
from service.reading.formats import Cell, grid_of_columns, read_grid
from service.reading.grid import Grid, name_columns
from service.reading.options import ReadOptions
from service.reading.totals import mark_total_columns, total_rows
from service.reading.typed import Corrections, type_columns
from service.settings import TableLimits

__all__ = ["Cell", "Reading", "describe", "read_columns", "read_file", "reread_file"]

INFERRED, USUAL_LIMITS = ReadOptions(), TableLimits()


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
