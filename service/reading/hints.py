"""What a column's name and place say of it, beyond what its cells do."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.core.profile import column_type, profile_column
from engine.core.text import count_distinct
from service.reading.cells import Column, Doubt, filled
from service.reading.grid import Grid
from service.reading.numbers import common_unit
from service.reading.options import DeclaredType
from service.reading.threads import LONG_COLUMN

_IDENTIFIER = re.compile(r"(?i:(.*[ _.-])?id|id[ _.-].*|row ?(names?)?|#|no\.)|.*[a-z]I[Dd]")
# Not salary_at_hire_date, date_id or julian_date.
_DATE = re.compile(
    r"(?i:(?!julian|to.date))(?:(?i:([a-z]+[ _.-])?date|date[ _.-](of[ _.-][a-z]+|[a-z]+ed))"
    r"|[A-Z]?[a-z]+Date)"
)
_DAYS = range(30_000, 60_000), range(1900_01_01, 2100_01_01)  # a spreadsheet's, and 20200403
_MOST_DOSES, _MOST_YEARS = 10, 5


def is_fractional(column: Column) -> bool:
    return pa.types.is_floating(column.values.type)


def names_rows(position: int, cells: pa.ChunkedArray, column: Column | Doubt, grid: Grid) -> bool:
    if position in grid.labels:
        return True
    if isinstance(column, Doubt) or len(grid.names) == 1:
        return False
    name, has_strays = grid.names[position], column.strays is not None
    is_square = position == 0 and len(cells) == len(grid.names) - 1
    if has_strays and is_square and cells.to_pylist() == grid.names[1:]:
        return True  # a matrix whose labels are partly numbers
    if name.lower() == "index":  # which may also be one of prices
        is_named = (position == 0 and name.islower()) or _numbers_the_rows(column.values)
    else:
        is_named = bool(_IDENTIFIER.fullmatch(name))
    if not is_named or is_fractional(column):
        return False
    values = cells if has_strays else column.values
    stays_text = column_type(column.values.type) == "category" and not common_unit(values)
    if stays_text and len(values) == filled(values) >= LONG_COLUMN:
        return False  # the profile will tell, and counting is slow
    return profile_column(name, values).distinct == filled(values) > 1


def hinted_type(position: int, column: Column | Doubt, grid: Grid) -> DeclaredType | None:
    """For days written as whole numbers, and measurements written with their unit."""
    if isinstance(column, Doubt):
        return None
    values = column.values
    if pa.types.is_integer(values.type) and _DATE.fullmatch(grid.names[position]):
        ends = pc.min_max(values).as_py()
        if filled(values) and any(ends["min"] in days and ends["max"] in days for days in _DAYS):
            return None if _end_in_years(values) else "date"
    # Doses such as 5 mg may label the rows or name a few groups.
    may_label = position == 0 and len(grid.names) > 1
    if column_type(values.type) == "category" and not may_label and common_unit(values):
        distinct = count_distinct(values)
        return "number" if distinct > min(_MOST_DOSES, filled(values) / 2) else None
    return None


def _end_in_years(days: pa.ChunkedArray) -> bool:
    """As 31520 and 40120 do, for 15 March and 1 April 2020."""
    distinct = pc.unique(days).drop_null().to_numpy()
    fronts, years = np.divmod(distinct, 100)
    are_dates = (fronts < 1000) & (fronts % 100 <= 31)
    return bool(are_dates.all() and np.ptp(fronts) and np.ptp(years) < _MOST_YEARS)


def _numbers_the_rows(values: pa.ChunkedArray) -> bool:
    return pa.types.is_integer(values.type) and (pc.max(values).as_py() or 0) <= len(values)
