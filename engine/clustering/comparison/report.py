"""What `compare_partitions` reports."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.clustering.comparison.crossing import Crossing
from engine.core.arrays import Vector
from engine.core.charts import (
    Chart,
    category,
    figure,
    null_chart,
    panel,
    quantity,
    shaded_cells,
)
from engine.core.report import Columns, Notice, Report, RowCounts, chart, format_p_value, table
from engine.core.simulation import monte_carlo_error, simulated_p_value

_MOST_DRAWN = 30  # groups on each side of the chart
_TIE = 1e-13  # the index has no unit, and rounding moves it by less than this


class ComparisonSummary(RowCounts):
    rand: float
    """The share of pairs of rows that both partitions join, or both separate."""
    adjusted_rand: float
    """The same, rescaled to 0 for chance agreement and 1 for equal partitions."""
    p_value: float | None
    """How often independent partitions with these cluster sizes agree as well."""
    monte_carlo_error: float | None
    chi_square: float
    """Pearson's, without a correction for continuity."""
    df: int
    chi_square_p_value: float
    """From the chi-square distribution, which needs expected counts of about 5."""
    cramers_v: float | None
    """The chi-square, rescaled to run from 0 to 1."""
    first_groups: int
    """The number of groups in `first`."""
    second_groups: int
    """The number of groups in `second`."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparisonReport(Report):
    names: tuple[str, str]
    levels: tuple[list[Any], list[Any]]
    crossing: Crossing
    replicates: int
    chance: Vector
    rows_used: int
    rows_dropped: int

    def summary(self) -> ComparisonSummary:
        from scipy.special import chdtrc

        crossing, p_value = self.crossing, self._p_value()
        first, second = map(len, self.levels)
        chi_square, df = crossing.chi_square, (first - 1) * (second - 1)
        most = crossing.size * (min(first, second) - 1)
        return ComparisonSummary(
            rows_used=self.rows_used,
            rows_dropped=self.rows_dropped,
            rand=crossing.rand,
            adjusted_rand=crossing.adjusted_rand,
            p_value=p_value,
            monte_carlo_error=p_value and monte_carlo_error(p_value, self.replicates),
            chi_square=chi_square,
            df=df,
            chi_square_p_value=chdtrc(df, chi_square) if df else 1,
            cramers_v=min((chi_square / most) ** 0.5, 1) if df else None,
            first_groups=first,
            second_groups=second,
        )

    def headline(self) -> str:
        first, second = self.names
        index = f"adjusted Rand index {self.crossing.adjusted_rand:.3f}"
        if (p_value := self._p_value()) is None:
            return f"'{first}' and '{second}' have {index}."
        verdict = "agree more than" if p_value <= 0.05 else "agree no more clearly than"
        return f"'{first}' and '{second}' {verdict} by chance ({index}, {format_p_value(p_value)})."

    def warnings(self) -> list[Notice]:
        notices = []
        for name, levels in zip(self.names, self.levels, strict=True):
            if len(levels) == 1:
                detail = f"'{name}' puts all rows in one group, so there is nothing to test."
                notices.append(Notice(code="constant_column", detail=detail))
            elif len(levels) == self.rows_used == round(self.crossing.size):
                detail = f"'{name}' gives each row its own group, so there is nothing to test."
                notices.append(Notice(code="identifier_column", detail=detail))
        return notices

    @table("contingency")
    def contingency_table(self) -> Columns:
        """Each pair of groups that share rows: their count, and what independence would give."""
        crossing, expected = self.crossing, self.crossing.expected
        return {
            "first": [self.levels[0][code] for code in crossing.first],
            "second": [self.levels[1][code] for code in crossing.second],
            "count": crossing.counts,
            "expected": expected,
            "residual": (crossing.counts - expected) / np.sqrt(expected),
        }

    @chart("contingency")
    def contingency_chart(self) -> Chart | None:
        """The largest groups of one partition against those of the other."""
        crossing = self.crossing
        down, across = (
            np.sort(np.argsort(-sizes, kind="stable")[:_MOST_DRAWN])
            for sizes in (crossing.first_sizes, crossing.second_sizes)
        )
        kept = np.isin(crossing.first, down) & np.isin(crossing.second, across)
        if not kept.any():
            return None

        def named(side: int, codes: Any) -> list[str]:
            return [str(self.levels[side][code]) for code in codes]

        cells = {
            "first": named(0, crossing.first[kept]),
            "second": named(1, crossing.second[kept]),
            "count": crossing.counts[kept],
        }
        axes: dict[str, Any] = {
            "x": category("second", self.names[1], scale={"domain": named(1, across)}),
            "y": category("first", self.names[0], scale={"domain": named(0, down)}),
        }
        shade = quantity("count", zero=True, scale={"range": ["#ebf4ff", "#63a4e0"]}, legend=None)
        return figure(
            panel(
                "Rows in common",
                *shaded_cells(cells, shade, ".3~s", **axes),
                width=max(36 * len(across), 240),
                height=max(22 * len(down), 160),
            )
        )

    @chart("null_distribution")
    def null_distribution_chart(self) -> Chart | None:
        """The adjusted Rand index of independent partitions, and the one observed."""
        if not len(self.chance) or not np.ptp(self.chance):
            return None
        return null_chart(self.chance, self.crossing.adjusted_rand, "Adjusted Rand index")

    def _p_value(self) -> float | None:
        if not len(self.chance):
            return 1.0 if self.replicates else None
        as_extreme = np.count_nonzero(self.chance >= self.crossing.adjusted_rand - _TIE)
        return simulated_p_value(int(as_extreme), self.replicates)
