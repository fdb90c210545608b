"""Rows and columns that only add up the others."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.arrays import Vector
from engine.core.errors import InputError
from engine.core.profile import column_type
from engine.core.text import count_distinct
from service.reading.cells import Column, filled, matching
from service.reading.grid import Grid
from service.reading.refusals import option_needed

_SURELY = (
    r"(grand |sub-? ?|row |col(umn)? )?(totals?|sums?)|totaa?l(e|es|t|i)?|(gesamt)?summe|"
    r"(ins)?gesamt|somme|suma|soma|razem|celkem|итого|всего|[合总總][计計]|합계|[Σ∑]"
)
_NAMED = rf"(?i)^({_SURELY}) ?[:.]?$"
_MAYBE = rf"(?i)^({_SURELY}|all( .*)?|overall|margin|total\b.*|.*\btotals?) ?[:.]?$"
_MEAN = r"(?i)^(mean|average|avg|mittelwert|moyenne) ?[:.]?$"
_STATISTIC = rf"{_MAYBE}|{_MEAN}|^(median|sd|std|st\.? ?dev|min(imum)?|max(imum)?|count|n)$"
_ROUNDING = 0.02  # printed parts need not add up to their printed total
_COLUMNS_SEARCHED, _COLUMNS_COMPARED, _MOST_TOTALS = 3, 50, 10


def total_rows(columns: dict[str, Column], grid: Grid, policy: Literal["drop"] | None) -> list[int]:
    """Rows named as totals or means that are so, or a last row that adds up too well for chance."""
    count = len(next(iter(columns.values())).values)
    measures = sum(map(_is_measure, columns.values()))
    if count < 3 or not (measures or policy):
        return []
    if statistics := _statistics_below(columns, count):
        return statistics
    named = _rows_named(columns, _MAYBE)
    if named and len(named) <= count / 2:
        surely = _rows_named(columns, _NAMED)
        if _add_up(columns, named):
            # In a single column, a firm called Total or "All bran" may add up by chance.
            at_an_end = named[-1] in (0, count - 1)
            if policy or measures > 1 or len(named) > 1:
                return named
            if at_an_end and (surely or _add_up(columns, named, 1e-9)):
                return named
            raise _ambiguous(grid, named[0], "may be a total, or may add up by chance")
        if _add_up(columns, [count - 1]) and named[-1] == count - 1:
            return [count - 1]
        if policy == "drop":
            return surely or named
        if surely == [count - 1] and measures:
            raise _ambiguous(grid, count - 1, "is named as a total, but is not the sum of the rest")
    return [count - 1] if _last_is_exact_sum(columns) else []


def _ambiguous(grid: Grid, row: int, doubt: str) -> InputError:
    place = grid.place(row).capitalize()
    detail = f"{place} {doubt}. Set totals=drop to leave it out, or totals=keep."
    return option_needed("ambiguous_total", detail, "totals", row=row + 1)


def _rows_named(columns: dict[str, Column], pattern: str) -> list[int]:
    named = np.any([matching(text, pattern) for text in _texts(columns)], axis=0)
    return np.flatnonzero(named).tolist()


@np.errstate(all="ignore")
def _statistics_below(columns: dict[str, Column], count: int) -> list[int]:
    """The last rows, if all are named as statistics and one is the mean of the rows above them."""
    if not any(matching(text[-1:], _STATISTIC)[0] for text in _texts(columns)):
        return []
    if len(means := _rows_named(columns, _MEAN)) != 1:
        return []
    named, start = set(_rows_named(columns, _STATISTIC)), count
    while start - 1 in named:
        start -= 1
    if not 2 <= start <= means[0]:
        return []
    verdicts = []
    for values in islice(_numbers(columns), _COLUMNS_COMPARED):
        parts = values[:start][~np.isnan(values[:start])]
        if len(parts) and not np.isnan(mean := values[means[0]]):
            verdicts.append(abs(mean - parts.mean()) <= _ROUNDING * np.abs(parts).mean())
    return list(range(start, count)) if _half_agree(verdicts) else []


def _half_agree(verdicts: list[np.bool_]) -> bool:
    return 2 * verdicts.count(np.True_) >= len(verdicts) > 0


def mark_total_columns(columns: dict[str, Column], has_total_row: bool) -> list[str]:
    """Give the role `total` to number columns that sum those before them, or all the others."""
    names = [name for name, column in columns.items() if _is_measure(column)]
    if len(names) < 3:
        return []
    named = np.flatnonzero(matching(pa.chunked_array([names]), _MAYBE))[-_MOST_TOTALS:].tolist()
    # Among observations, an unnamed sum is as likely to be the response.
    is_table = has_total_row or _is_table_of_counts(columns, names)
    candidates = {*named, len(names) - 1} if is_table else set(named)
    totals: list[str] = []
    # A total is no part of another, and a first column's parts are known only after the rest.
    for at in sorted(candidates, key=lambda at: (at == 0, at)):
        parts = [name for name in names[:at] or names[1:] if name not in totals]
        is_named = at in named
        if _sums_across(columns, parts, names[at], _ROUNDING if is_named else 1e-9, is_named):
            columns[names[at]] = replace(columns[names[at]], role="total")
            totals.append(names[at])
    return totals


def _is_measure(column: Column) -> bool:
    return column_type(column.values.type) == "number" and column.role != "label"


def _vector(column: Column) -> Vector:
    return np.asarray(column.values.to_numpy(), dtype=np.float64)


def _numbers(columns: dict[str, Column]) -> Iterator[Vector]:
    return map(_vector, filter(_is_measure, columns.values()))


def _texts(columns: dict[str, Column]) -> Iterator[pa.ChunkedArray]:
    for column in islice(columns.values(), _COLUMNS_SEARCHED):
        if column_type(column.values.type) == "category":
            yield column.values
        elif column.strays is not None:
            yield column.strays


@np.errstate(all="ignore")
def _close(total: Vector | float, parts: Vector | float, tolerance: float) -> np.bool_:
    return np.all(np.abs(total - parts) <= tolerance * np.abs(total))


@np.errstate(all="ignore")
def _add_up(columns: dict[str, Column], rows: list[int], tolerance: float = _ROUNDING) -> bool:
    """Whether, in half the columns, each of these rows sums all data or the run above it."""
    verdicts = []
    for values in islice(_numbers(columns), _COLUMNS_COMPARED):
        totals = values[rows]
        parts = np.nan_to_num(values)
        parts[rows] = 0
        running = np.cumsum(parts)
        runs = np.diff(running[rows], prepend=0)
        if np.nan_to_num(totals).any():
            by_run = np.abs(totals - runs) <= tolerance * np.abs(totals)
            verdicts.append(_close(totals[~by_run], running[-1], tolerance))
    return _half_agree(verdicts)


@np.errstate(all="ignore")
def _last_is_exact_sum(columns: dict[str, Column]) -> bool:
    evidence, proper_sums = 1.0, 0
    for column in filter(_is_measure, columns.values()):
        above = pc.sum(column.values[:-1].cast(pa.float64(), safe=False), min_count=0).as_py()
        last = column.values[-1].as_py()
        if filled(column.values) and (last is None or not _close(last, above, 1e-9)):
            return False
        values = _vector(column)
        if np.count_nonzero(np.nan_to_num(values[:-1])) > 2:  # 10, 20, 30 is no total
            proper_sums += 1
            evidence *= max(abs(values[-1]), 1) if values[-1].is_integer() else 100
    return proper_sums > 1 and evidence > 1000


def _is_table_of_counts(columns: dict[str, Column], names: list[str]) -> bool:
    return (
        len(names) == len(columns) - 1 > 3
        and names[0] != (first := next(iter(columns)))
        and count_distinct(labels := columns[first].values) == len(labels) > 2
        and all(pa.types.is_integer(columns[name].values.type) for name in names)
    )


@np.errstate(all="ignore")
def _sums_across(
    columns: dict[str, Column], parts: list[str], total: str, tolerance: float, any_run: bool
) -> bool:
    """With `any_run`, the last two or more of the parts will do."""
    totals = np.nan_to_num(_vector(columns[total]))
    running = np.zeros_like(totals)
    for count, name in enumerate(reversed(parts), 1):
        running += np.nan_to_num(_vector(columns[name]))
        complete = count > 1 and (any_run or count == len(parts))
        if complete and totals.any() and _close(totals, running, tolerance):
            return True
    return False
