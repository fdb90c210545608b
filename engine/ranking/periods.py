"""Rows by their time."""

from typing import Any

from engine.core.arrays import IntVector
from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.members import members_of

Periods = dict[Any, IntVector | slice]  # the positions of each one's rows, in order of time

MOST_PERIODS = 1000


def split_periods(data: Dataset, column: str | None) -> Periods:
    """For a column without gaps. Without a column, all rows are of the period None."""
    if not column:
        return {None: slice(None)}
    codes, levels = data.categories(column)
    if len(levels) > MOST_PERIODS:
        detail = (
            f"Column '{column}' makes {len(levels):,} periods; the most is {MOST_PERIODS:,}. "
            "Choose a coarser one."
        )
        raise InputError("too_many_periods", detail, parameter="period", column=column)
    return dict(zip(levels, members_of(codes), strict=True))


def find_period(periods: Periods, wanted: str | float, parameter: str, column: str | None) -> Any:
    for period in periods:
        if wanted in (period, str(period)):
            return period
    detail = f"No row used is of period '{wanted}'. Choose from {quoted(periods)}."
    raise InputError("unknown_period", detail, parameter=parameter, column=column)
