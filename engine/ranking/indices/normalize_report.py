"""What `normalize` reports."""

from dataclasses import dataclass
from functools import cached_property
from glob import escape

import numpy as np

from engine.core.arrays import Vector
from engine.core.charts import Chart
from engine.core.report import Columns, Notice, Report, RowCounts, chart, counted, table, to_arrow
from engine.ranking.indices.charts import box_plots
from engine.ranking.indices.declaration import Panel
from engine.ranking.indices.formulas import Formula, Scaling, deviation, observed
from engine.ranking.indices.models import NormalizationModel, result_name

_UNEQUAL = 100  # a ratio of scales at which one column all but fixes the Weber median's weights


class NormalizeSummary(RowCounts):
    formula: Formula
    """The normalisation in use."""
    periods: int
    weber_median: list[float] | None
    """With `weber`: a value for each column, with destimulants negated."""


def unit_notices(scalings: list[Scaling]) -> list[Notice]:
    """Two of the formulas depend on the columns' units."""
    narrow, wide = (pick(scalings, key=lambda each: each.scale) for pick in (min, max))
    if wide.formula == "over_sum_of_squares":
        detail = "'over_sum_of_squares' is not free of units; 'over_norm' is its form that is."
    elif wide.formula == "weber" and wide.scale > _UNEQUAL * narrow.scale:
        detail = (
            f"The Weber median depends on the columns' units, and in these '{wide.indicator.name}' "
            f"has far more say than '{narrow.indicator.name}'. 'standard_score' is free of units."
        )
    else:
        return []
    return [Notice(code="depends_on_units", detail=detail)]


def scaling_columns(scalings: list[Scaling]) -> Columns:
    linear = scalings[0].ordered is None
    return {
        "column": [scaling.indicator.name for scaling in scalings],
        "kind": [scaling.indicator.kind for scaling in scalings],
        "center": np.array([scaling.centre if linear else np.nan for scaling in scalings]),
        "scale": np.array([scaling.scale if linear else np.nan for scaling in scalings]),
    }


def normalized_table(objects: Panel, normalized: dict[str, Vector]) -> Columns:
    named = {result_name(name): values for name, values in normalized.items()}
    return to_arrow(objects.identity() | named, [*map(escape, named)] if objects.period else ["*"])


@dataclass(frozen=True, eq=False)
class NormalizeReport(Report):
    objects: Panel
    scalings: list[Scaling]

    def summary(self) -> NormalizeSummary:
        formula = self.scalings[0].formula
        return NormalizeSummary(
            rows_used=len(self.objects.data),
            rows_dropped=self.objects.data.rows_dropped,
            formula=formula,
            periods=len(self.objects.periods),
            weber_median=[each.centre for each in self.scalings] if formula == "weber" else None,
        )

    def headline(self) -> str:
        periods = len(self.objects.periods)
        common = f", on one base for {periods:,} periods" if periods > 1 else ""
        return (
            f"Normalised {counted(len(self.scalings), 'column')} of "
            f"{counted(len(self.objects.data), 'row')} by '{self.scalings[0].formula}'{common}."
        )

    def warnings(self) -> list[Notice]:
        return [*self.objects.notices, *unit_notices(self.scalings)]

    def model(self) -> NormalizationModel:
        return NormalizationModel(scalings=self.scalings)

    @table("normalized")
    def normalized(self) -> Columns:
        """The normalised columns, in all of which more is better. Empty cells stay empty."""
        return normalized_table(self.objects, self._normalized)

    @table("statistics")
    def statistics(self) -> Columns:
        """Each column's centre and scale, and its mean, deviation (divisor n) and range after."""
        return {**scaling_columns(self.scalings), **_moments(list(self._normalized.values()))}

    @table("periods")
    def periods(self) -> Columns | None:
        """Each normalised column's mean, deviation and range in each period."""
        periods, names = self.objects.periods, list(self._normalized)
        if not self.objects.period:
            return None
        parts = [values[rows] for rows in periods.values() for values in self._normalized.values()]
        return {
            "period": [period for period in periods for _ in names],
            "column": names * len(periods),
            **_moments(parts),
        }

    @chart("distributions")
    def distributions(self) -> Chart:
        """A box plot of each normalised column."""
        return box_plots(self._normalized, self.scalings[0].formula)

    @cached_property
    def _normalized(self) -> dict[str, Vector]:
        pairs = zip(self.scalings, self.objects.columns, strict=True)
        return {scaling.indicator.name: scaling.apply(values) for scaling, values in pairs}


def _moments(columns: list[Vector]) -> Columns:
    moments = [
        (values.mean(), deviation(values), np.ptp(values)) if len(values) else (np.nan,) * 3
        for values in map(observed, columns)
    ]
    return dict(zip(("mean", "deviation", "range"), np.transpose(moments), strict=True))
