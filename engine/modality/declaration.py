"""What the tests of one column's modes declare alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import Field

from engine.core.arrays import Vector
from engine.core.columns import one_column
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import Method
from engine.core.report import Notice, RowCounts, counted, format_p_value
from engine.core.simulation import monte_carlo_error
from engine.modality.results import ModeTest
from engine.modality.sample import Sample, tally

LEVEL = 0.05  # at which a headline speaks of evidence
MOST_MODES = 100
MOST_REPLICATES = 10**9
_NARROWEST, _LARGEST = 1e-280, 1e280


class Column(NamedTuple):
    name: str
    sample: Sample
    rows_dropped: int


class ModesMethod(Method):
    column: str = one_column("The measurements.", "number", default="automatic")
    modes: int = Field(default=1, ge=1, le=MOST_MODES)
    """The null hypothesis is that the density has at most this many modes."""

    def _read(self, data: Dataset, most_modes: int, parameter: str = "modes") -> Column:
        data = data.complete([self.column], at_least=3)
        observations = data.vector(self.column)
        low, high = float(observations.min()), float(observations.max())
        if low == high:
            detail = f"Column '{self.column}' is {low:g} in every row; choose one that varies."
            raise InputError("constant_column", detail, parameter="column", column=self.column)
        if high - low < _NARROWEST or max(-low, high) > _LARGEST:
            raise InputError(
                "extreme_scale",
                f"Column '{self.column}' runs from {low:g} to {high:g}, too near the limits of "
                "floating point. Rescale it, or declare such values missing.",
                parameter="column",
                column=self.column,
            )
        column = Column(self.column, tally(observations), data.rows_dropped)
        self._need_distinct(column.sample.values, most_modes, parameter)
        return column

    def _need_distinct(self, values: Vector, modes: int, parameter: str) -> None:
        if len(values) <= modes:
            where = " inside the interval" if parameter == "interval" else ""
            raise InputError(
                "too_few_distinct_values",
                f"Column '{self.column}' has {counted(len(values), 'distinct value')}{where}, so "
                f"it cannot show more than {counted(modes, 'mode')}. "
                + ("Widen 'interval'." if where else f"Lower '{parameter}'."),
                parameter=parameter,
                column=self.column,
            )


class ModesSummary(RowCounts):
    modes: int
    """The most modes that the null hypothesis allows."""
    p_value: float
    monte_carlo_error: float
    """The standard error of the p-value that comes of drawing only so many replicates."""
    replicates: int
    recording_step: float | None
    """What the values seem to have been rounded to; null if none is repeated."""


def common_summary(column: Column, test: ModeTest, replicates: int) -> dict[str, Any]:
    return {
        "rows_used": column.sample.size,
        "rows_dropped": column.rows_dropped,
        "modes": test.modes,
        "p_value": test.p_value,
        "monte_carlo_error": monte_carlo_error(test.p_value, replicates),
        "replicates": replicates,
        "recording_step": column.sample.step or None,
    }


def verdict(column: Column, test: ModeTest) -> str:
    """A headline without its full stop."""
    evidence = "evidence" if test.p_value <= LEVEL else "no significant evidence"
    modes = "one mode" if test.modes == 1 else f"{test.modes} modes"
    return f"'{column.name}' shows {evidence} of more than {modes} ({format_p_value(test.p_value)})"


def flatness_notices(tests: Sequence[ModeTest]) -> list[Notice]:
    if not any(test.bootstrap_p_value <= LEVEL < test.flat_p_value for test in tests):
        return []
    detail = (
        "There are bumps, but no larger than a flat stretch of density would give: the p-value is "
        "that of a test of flatness."
    )
    return [Notice(code="could_be_flat", detail=detail)]
