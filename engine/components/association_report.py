"""What `association` reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from engine.components.charts import tiles_panel
from engine.components.inputs import Sample
from engine.core.arrays import Matrix
from engine.core.charts import Chart, figure, null_chart
from engine.core.report import Columns, Notice, Report, RowCounts, chart, format_p_value, table
from engine.core.simulation import monte_carlo_error

if TYPE_CHECKING:
    from engine.components.shuffling import Association

_TITLES = {
    "rv": "The RV coefficient",
    "pearson": "Pearson's correlation",
    "spearman": "Spearman's correlation",
    "kendall": "Kendall's tau",
    "eta_squared": "The squared correlation ratio",
    "chi_square": "Chi-square",
}


class AssociationSummary(RowCounts):
    value: float
    """RV of the two sets; for other measures, that of the most strongly associated pair."""
    p_value: float | None
    """Of no association, corrected for the number of pairs. Null without replicates."""
    monte_carlo_error: float | None
    pair: list[str] | None
    """The columns that `value` is of."""
    permutation_mean: float | None
    """RV's exact mean when the sets are unrelated, which is far from 0 if they are wide."""
    permutation_variance: float | None
    """RV's exact variance when the sets are unrelated."""
    standardized_rv: float | None
    """RV less that mean, in standard deviations."""


@dataclass(frozen=True, eq=False, kw_only=True)
class AssociationReport(Report):
    sample: Sample
    first: list[str]
    second: list[str]
    measure: str
    found: Association

    def summary(self) -> AssociationSummary:
        found, replicates = self.found, len(self.found.null)
        at = divmod(int(np.nanargmax(self._strengths)), found.values.shape[1])
        value, p_value = found.values[at], found.p_values[at]
        mean, variance = found.moments or (None, None)
        return AssociationSummary(
            rows_used=len(self.sample.weights),
            rows_dropped=self.sample.data.rows_dropped,
            value=value,
            p_value=p_value if replicates else None,
            monte_carlo_error=monte_carlo_error(p_value, replicates) if replicates else None,
            pair=None if self.measure == "rv" else [self.first[at[0]], self.second[at[1]]],
            permutation_mean=mean,
            permutation_variance=variance,
            standardized_rv=(value - mean) / variance**0.5 if variance else None,
        )

    def headline(self) -> str:
        summary = self.summary()
        between = "the two sets" if not summary.pair else "'{}' and '{}'".format(*summary.pair)
        size = np.count_nonzero(~np.isnan(self._strengths))
        among = f", the strongest of {size:,} pairs," if size > 1 else ""
        test = "" if summary.p_value is None else f" ({format_p_value(summary.p_value)})"
        return f"{_TITLES[self.measure]} of {between}{among} is {summary.value:.3g}{test}."

    def warnings(self) -> list[Notice]:
        return self.sample.notices

    @table("pairs")
    def pairs_table(self) -> Columns | None:
        """Each pair's value, and its p-value corrected for all pairs (Westfall and Young)."""
        if self.measure == "rv":
            return None
        p_values = self.found.p_values.ravel() * (1 if len(self.found.null) else np.nan)
        return {
            "first": [name for name in self.first for _ in self.second],
            "second": self.second * len(self.first),
            "value": self.found.values.ravel(),
            "p_value": p_values,
        }

    @chart("pairs")
    def pairs_chart(self) -> Chart | None:
        """The values of the pairs of columns."""
        if self.measure == "rv":
            return None
        title = _TITLES[self.measure]
        return figure(tiles_panel(title, self.first, self.second, self.found.values))

    @chart("null_distribution")
    def null_distribution_chart(self) -> Chart | None:
        """The strength of the association, among those of shuffled rows."""
        if not len(self.found.null):
            return None
        return null_chart(
            self.found.null, np.nanmax(self._strengths), "Strength of the association"
        )

    @cached_property
    def _strengths(self) -> Matrix:
        """NaN for a column with itself, unless that is the only pair."""
        if self.found.strengths.size == 1:
            return self.found.strengths
        return np.where(np.equal.outer(self.first, self.second), np.nan, self.found.strengths)
