"""A grid's columns typed together, so that one can settle what another leaves open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from engine.core.profile import column_type, find_name
from service.reading.cells import Column, Doubt, matching
from service.reading.column_types import Rules, type_column
from service.reading.compact import each_cell, levels_of, narrowed
from service.reading.grid import Grid
from service.reading.hints import hinted_type, is_fractional, names_rows
from service.reading.options import DeclaredType, ReadOptions
from service.reading.refusals import long_cell, option_needed
from service.reading.threads import LONG_COLUMN, map_ahead
from service.settings import TableLimits

_HUGE_COLUMN = 2**18  # typing one leaves megabytes unused
_FEWEST_NARROWED = 1000
_WHOLE = r"^\s*-?\d+\s*$"


@dataclass(frozen=True, kw_only=True)
class Corrections:
    """By the columns' exact names."""

    types: Mapping[str, DeclaredType] = field(default_factory=dict)
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)


def type_columns(
    grid: Grid, options: ReadOptions, corrections: Corrections, limits: TableLimits
) -> dict[str, Column]:
    types: dict[str, Any] = {}
    for name, _, declared in (entry.rpartition(":") for entry in options.types):
        types[find_name(name, grid.names, "/query/types")] = declared
    types |= corrections.types
    if any(len(name) > limits.max_cell_length for name in grid.names):
        raise long_cell("the header", limits)

    usual = Rules(missing=options.missing, decimal=options.decimal, date_order=options.date_order)
    columns: dict[str, Any] = {}
    doubtful = {}

    def typed(numbered: tuple[int, pa.ChunkedArray]) -> Column | Doubt:
        position, cells = numbered
        name, rules = grid.names[position], usual
        if name in types or name in corrections.missing:
            missing = [*options.missing, *corrections.missing.get(name, ())]
            rules = replace(usual, type=types.get(name), missing=missing)
        column = type_column(cells, rules)
        if not rules.type and names_rows(position, cells, column, grid):
            if isinstance(column, Doubt) or column.strays is not None or is_fractional(column):
                column = type_column(cells, replace(rules, type="label"))
            else:
                column = replace(column, role="label")
        elif not rules.type and (hinted := hinted_type(position, column, grid)):
            column = type_column(cells, rules := replace(rules, type=hinted))
        if isinstance(column, Doubt):
            doubtful[position] = cells, rules
        elif len(cells) >= _FEWEST_NARROWED:
            column = replace(column, values=narrowed(column.values))
        if len(cells) > _HUGE_COLUMN:
            pa.default_memory_pool().release_unused()
        return column

    is_long = len(grid.columns[0]) >= LONG_COLUMN
    grid.columns.reverse()
    texts = enumerate(grid.columns.pop() for _ in grid.names)
    columns.update(zip(grid.names, map_ahead(typed, texts, is_long), strict=True))

    habits = _habits(list(columns.values()), grid)
    for position, (cells, rules) in sorted(doubtful.items()):
        name = grid.names[position]
        columns[name] = _settled(name, columns[name], cells, rules, habits, grid)
    for column in columns.values():
        _check_lengths(column, grid, limits)
    return columns


def _habits(typed: list[Column | Doubt], grid: Grid) -> dict[str, Any]:
    """What the columns that leave no doubt agree on, or else the decimal mark that is likely."""
    proven = {
        option: {getattr(each, option) for each in typed if isinstance(each, Column)} - {None}
        for option in ("decimal", "date_order")
    }
    doubts = (each for each in typed if isinstance(each, Doubt))
    proven["decimal"] = proven["decimal"] or {
        each.likely
        for each in doubts
        if (each.likely == "." and (each.is_sure or grid.doubt_points == "never"))
        or (each.likely == "," and each.is_sure and grid.doubt_points == "always")
    }
    return {option: values.pop() for option, values in proven.items() if len(values) == 1}


def _settled(
    name: str,
    doubt: Doubt,
    cells: pa.ChunkedArray,
    rules: Rules,
    habits: dict[str, Any],
    grid: Grid,
) -> Column:
    habit = habits.get(doubt.option)
    if doubt.option == "decimal" and "." in doubt.cell and grid.doubt_points != "always":
        if habit is None and not (grid.doubt_points != "never" and matching(cells, _WHOLE).any()):
            habit = "."
        elif habit == "," and grid.doubt_points == "never":
            habit = None  # cells such as "1,2" may list choices, so they prove too little here
    if habit is None:
        place = grid.place(doubt.index)
        detail = f"'{doubt.cell}' in {place}, column '{name}', can be read in two ways."
        code = "ambiguous_date" if doubt.option == "date_order" else "ambiguous_number"
        raise option_needed(code, f"{detail} {doubt.remedy}", doubt.option, name, doubt.index + 1)
    column = type_column(cells, replace(rules, **{doubt.option: habit}))
    assert isinstance(column, Column)
    return column


def _check_lengths(column: Column, grid: Grid, limits: TableLimits) -> None:
    text = column.values if column_type(column.values.type) == "category" else column.strays
    if text is not None and _longest_in_bytes(text) > limits.max_cell_length:
        lengths = each_cell(text, pc.utf8_length)
        index = pc.index(pc.greater(lengths, limits.max_cell_length), True).as_py()
        if index >= 0:
            raise long_cell(grid.place(index), limits)


def _longest_in_bytes(text: pa.ChunkedArray) -> int:
    return pc.max(pc.binary_length(levels_of(text))).as_py() or 0
