"""The findings of a batch: a line per unit."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from engine.core.arrays import Vector
from engine.core.charts import Chart, figure, layer, panel, quantity
from engine.core.multiple_testing import Adjustment, adjust
from engine.core.report import Columns, Notice, Report, Summary, chart, counted, table

_LEVEL = 0.05


class UnitOutcome(NamedTuple):
    seed: int
    values: dict[str, Any]  # from the summary; empty if the unit failed
    warnings: list[str]
    error: str | None = None


class BatchSummary(Summary):
    method: str
    units: int
    succeeded: int
    failed: int
    significant: int | None
    """Units whose adjusted p-value is at most 0.05; null if the method gives no p-value."""


@dataclass(frozen=True, eq=False, kw_only=True)
class BatchReport(Report):
    method: str
    noun: str
    units: list[Any]
    outcomes: list[UnitOutcome]
    adjustment: Adjustment
    rows_without_group: int

    def summary(self) -> BatchSummary:
        failed = sum(outcome.error is not None for outcome in self.outcomes)
        return BatchSummary(
            method=self.method,
            units=len(self.units),
            succeeded=len(self.units) - failed,
            failed=failed,
            significant=int((self._adjusted <= _LEVEL).sum()) if self._tested else None,
        )

    def headline(self) -> str:
        summary = self.summary()
        parts = [f"Analysed {counted(summary.succeeded, self.noun)}"]
        if summary.significant is not None:
            parts.append(f"{summary.significant:,} significant at 5% after adjustment")
        if summary.failed:
            parts.append(f"{summary.failed:,} more failed")
        return "; ".join(parts) + "."

    def warnings(self) -> list[Notice]:
        notices = []
        if failed := self.summary().failed:
            detail = f"{counted(failed, self.noun)} failed; table 'results' gives each cause."
            notices.append(Notice(code="failed_units", detail=detail))
        if self.rows_without_group:
            detail = f"Left out {counted(self.rows_without_group, 'row')} with no group."
            notices.append(Notice(code="rows_without_group", detail=detail))
        return notices

    @table("results")
    def results_table(self) -> Columns:
        """A line per unit. Its `seed` reproduces that unit as a job of its own."""
        names = dict.fromkeys(name for outcome in self.outcomes for name in outcome.values)
        return {
            "unit": self.units,
            "status": ["failed" if outcome.error else "succeeded" for outcome in self.outcomes],
            "error": [outcome.error for outcome in self.outcomes],
            **{name: [outcome.values.get(name) for outcome in self.outcomes] for name in names},
            **({"p_adjusted": self._adjusted} if self._tested else {}),
            "warnings": [outcome.warnings for outcome in self.outcomes],
            "seed": [outcome.seed for outcome in self.outcomes],
        }

    @chart("p_values")
    def p_value_chart(self) -> Chart | None:
        """The units' p-values, which are spread evenly or lean high where nothing is there."""
        if not self._tested:
            return None
        units, edges = np.histogram(self._p_values[~np.isnan(self._p_values)], 20, (0, 1))
        bars = layer(
            "bar",
            {"from": edges[:-1], "to": edges[1:], "units": units},
            x=quantity("from", "p-value", bin="binned"),
            x2={"field": "to"},
            y=quantity("units", f"{self.noun.capitalize()}s", zero=True),
        )
        return figure(panel("P-values before adjustment", bars))

    @cached_property
    def _p_values(self) -> Vector:
        return np.array([outcome.values.get("p_value") for outcome in self.outcomes], dtype=float)

    @cached_property
    def _adjusted(self) -> Vector:
        return adjust(self._p_values, self.adjustment)

    @property
    def _tested(self) -> bool:
        return not np.isnan(self._p_values).all()
