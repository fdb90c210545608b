"""The parameters and the data that `normalize` and `composite_index` share."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from engine.core.arrays import IntVector, Vector
from engine.core.columns import default_label, many_columns, one_column
from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.method import Method
from engine.core.profile import Profile
from engine.core.report import Notice
from engine.ranking.identifiers import identifier_notices, without_identifier
from engine.ranking.indices.formulas import Formula, Indicator
from engine.ranking.periods import Periods, find_period, split_periods


@dataclass(frozen=True, eq=False, kw_only=True)
class Panel:
    """Objects, perhaps at several times."""

    data: Dataset
    columns: list[Vector]
    label: str | None
    period: str | None
    periods: Periods
    base: IntVector | slice
    notices: list[Notice]

    @cached_property
    def labels(self) -> pa.Array:
        return self.data.label_array(self.label)

    @property
    def latest(self) -> IntVector:
        return np.arange(len(self.data))[next(reversed(self.periods.values()))]

    def identity(self) -> dict[str, Any]:
        """The first columns of a table with a line per row."""
        period = {"period": self.data.table[self.period].combine_chunks()} if self.period else {}
        return {"row": self.data.rows, "label": self.labels, **period}


class Normalizing(Method):
    columns: list[str] = many_columns("The indicators; by default not an identifier.", "number")
    formula: Formula = "standard_score"
    """With s the deviation and R the range: `standard_score` (x - mean) / s; `over_deviation`
    x / s; `over_range` x / R; `from_mean`, `min_max` and `from_maximum` (x - mean, minimum or
    maximum) / R; the ratios of x to its maximum, minimum, mean, sum, sum of squares or norm;
    `rank`; `weber`, about the Weber median and over the median absolute deviation from it."""
    destimulants: list[str] = many_columns(
        "Those of the columns in which less is better.", "number", default="none"
    )
    nominants: dict[str, float | tuple[float, float]] = Field(default_factory=dict)
    """Those of the columns that have a best value, each with that value or a best range."""
    label: str | None = one_column("What names the objects.", default="none")
    period: str | None = one_column(
        "Each row's time, if objects recur. All periods get the same normalisation.", default="none"
    )
    base_period: str | float | None = None
    """The period whose statistics normalise all the others. By default all are pooled."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.base_period is not None and not self.period:
            raise ValueError("'base_period' needs a 'period' column")
        for name, best in self.nominants.items():
            if isinstance(best, tuple) and best[0] > best[1]:
                raise ValueError(f"The best range of '{name}' must go from low to high")
        return self

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        # A destimulant is not a column with another role, so it must stay among the defaults.
        method = Method.resolved(self.model_copy(update={"destimulants": []}), profile, reserved)
        if not method.columns:
            detail = "No number column is left to normalise. Name at least one in 'columns'."
            raise InputError("too_few_columns", detail, parameter="columns")
        if method.period in method.columns:
            detail = f"'{method.period}' is the period; leave it out of 'columns'."
            raise InputError("conflicting_parameters", detail, parameter="period")
        lower = method._among_columns(self.destimulants, "destimulants", profile)
        nominants = method._among_columns(self.nominants, "nominants", profile)
        if both := [name for name in lower if name in nominants]:
            detail = f"Column '{both[0]}' cannot be both a destimulant and a nominant; choose one."
            raise InputError("conflicting_parameters", detail, column=both[0])
        columns = method.columns
        if not self.columns:
            named = self._indicators_named(profile)
            kept = {*without_identifier(columns, profile), *named}
            columns = [name for name in columns if name in kept]
        return method.model_copy(
            update={
                "columns": columns,
                "destimulants": lower,
                "nominants": dict(zip(nominants, self.nominants.values(), strict=True)),
                "label": method.label or default_label(profile) or method._recurring(profile),
            }
        )

    def indicators(self) -> list[Indicator]:
        ranges = {
            name: best if isinstance(best, tuple) else (best, best)
            for name, best in self.nominants.items()
        }
        lower = set(self.destimulants)
        return [Indicator(name, name in lower, ranges.get(name)) for name in self.columns]

    def panel(self, data: Dataset, required: list[str]) -> Panel:
        """The rows that have a period and all the `required` columns."""
        names = [*required, self.period] if self.period else required
        data = data.complete(names, at_least=2, keep_others=True)
        periods = split_periods(data, self.period)
        base: IntVector | slice = slice(None)
        if self.base_period is not None:
            base = periods[find_period(periods, self.base_period, "base_period", self.period)]
        return Panel(
            data=data,
            columns=[data.vector(name) for name in self.columns],
            label=self.label,
            period=self.period,
            periods=periods,
            base=base,
            notices=identifier_notices(self.columns, data.profile, self.reads(data.profile)),
        )

    def _indicators_named(self, profile: Profile) -> list[str]:
        """Those that another parameter shows to be meant, whatever they look like."""
        given = {"destimulants": self.destimulants, "nominants": self.nominants}
        return [profile.column(name, key).name for key, names in given.items() for name in names]

    def _among_columns(self, given: Iterable[str], parameter: str, profile: Profile) -> list[str]:
        names = [profile.column(name, parameter).name for name in given]
        if outside := sorted(set(names).difference(self.columns)):
            detail = f"'{parameter}' names {quoted(outside)}, which 'columns' must then include."
            raise InputError("not_in_columns", detail, parameter=parameter, column=outside[0])
        return names

    def _recurring(self, profile: Profile) -> str | None:
        """A column of text with enough values to name the objects of a period."""
        periods = profile.column(self.period).distinct if self.period else 0
        names = (
            column.name
            for column in profile.columns
            if column.type == "category"
            and column.name != self.period
            and column.distinct * periods >= profile.rows
        )
        return next(names, None)
