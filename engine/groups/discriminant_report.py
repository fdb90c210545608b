"""What `discriminant_analysis` reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import IntVector, Vector
from engine.core.charts import ACCENT, MAIN, Chart, category, figure, layer, panel, quantity
from engine.core.report import Columns, Notice, Report, chart, table
from engine.groups.inputs import Groups
from engine.groups.report import GroupCounts, levels_at
from engine.groups.rules import DiscriminantModel

if TYPE_CHECKING:
    from engine.groups.discrimination import Discrimination

_MOST_GROUPS_LABELLED = 15


class DiscriminantSummary(GroupCounts):
    covariance: str
    """The model in use."""
    error_rate: float
    """The share of rows that are misallocated when they have no part in the fit, with the groups
    as frequent as their priors."""
    standard_error: float
    """Binomial, of `error_rate`."""
    errors: int
    """The number of those rows, each counted as often as its frequency weight."""
    resubstitution_errors: int
    """Rows that the fit to all rows misallocates: too few, as a guide to new ones."""
    baseline_error_rate: float
    """Of always guessing the group that is likeliest beforehand."""
    folds: int
    """The parts into which cross-validation split the rows."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DiscriminantReport(Report):
    groups: Groups
    fit: Discrimination
    priors: Vector
    folds: int
    notices: list[Notice]

    @property
    def held_out(self) -> IntVector:
        return self.fit.held_out[self.fit.chosen]

    @cached_property
    def errors(self) -> IntVector:
        """Of each model."""
        rows, copies = self.fit.pieces
        return (self.fit.held_out != self.groups.grouped.codes[rows]) @ copies.astype(np.int64)

    def summary(self) -> DiscriminantSummary:
        grouped, rate = self.groups.grouped, self.fit.error_rates[self.fit.chosen]
        allocated = self.fit.rule.log_odds(grouped.points).argmax(axis=0)
        return DiscriminantSummary(
            **self.groups.counted(),
            covariance=self.fit.models[self.fit.chosen],
            error_rate=rate,
            standard_error=np.sqrt(rate * max(1 - rate, 0) / self.fit.effective_size),
            errors=self.errors[self.fit.chosen],
            resubstitution_errors=int((allocated != grouped.codes) @ grouped.copies),
            baseline_error_rate=1 - self.priors.max(),
            folds=self.folds,
        )

    def headline(self) -> str:
        return (
            f"With {self.fit.models[self.fit.chosen]} covariances, "
            f"{self.fit.error_rates[self.fit.chosen]:.1%} of rows left out of the fit go to the "
            f"wrong group, against {1 - self.priors.max():.1%} by guessing."
        )

    def warnings(self) -> list[Notice]:
        return [*self.groups.cloud.notices, *self.notices]

    def model(self) -> DiscriminantModel:
        units, levels = self.groups.cloud.units, self.groups.levels
        return DiscriminantModel(units=units, levels=levels, **self.fit.rule._asdict())

    @table("assignments", data=["predicted"])
    def assignments_table(self) -> Columns:
        """Each row's group, its allocation and posteriors, and where it goes when left out."""
        rows = self.fit.pieces.rows
        first = np.flatnonzero(np.diff(rows, prepend=-1))
        return {
            "row": self.groups.cloud.rows,
            "group": levels_at(self.groups, self.groups.grouped.codes),
            **self.model().allocate(self.groups.grouped.points),
            "cross_validated": levels_at(self.groups, self.held_out[first]),
        }

    @table("models")
    def models_table(self) -> Columns:
        """The cross-validated errors of each model that was tried."""
        return {
            "covariance": self.fit.models,
            "errors": self.errors,
            "error_rate": self.fit.error_rates,
            "chosen": np.arange(len(self.fit.models)) == self.fit.chosen,
        }

    @cached_property
    def confusion(self) -> Columns:
        grouped, count = self.groups.grouped, len(self.groups.levels)
        rows, copies = self.fit.pieces
        cells = grouped.codes[rows] * count + self.held_out
        weights = (grouped.weights / grouped.copies)[rows] * copies
        found = np.flatnonzero(counts := np.bincount(cells, copies))
        return {
            "group": levels_at(self.groups, found // count).to_pylist(),
            "predicted": levels_at(self.groups, found % count).to_pylist(),
            "rows": counts[found].astype(np.int64),
            "share": np.bincount(cells, weights)[found] / grouped.totals[found // count],
        }

    @table("confusion")
    def confusion_table(self) -> Columns:
        """Where each group's rows go under cross-validation; `share` is of the group."""
        return self.confusion

    @chart("confusion")
    def confusion_chart(self) -> Chart:
        """Where each group's rows go under cross-validation."""
        levels = self.groups.levels
        x = category("predicted", "Allocated to", scale={"domain": levels})
        y = category("group", "True group", scale={"domain": levels})
        scale = {"domain": [0, 1], "range": ["#edf2f7", "#63b3ed"]}
        shade = quantity("share", "Share of the group", scale=scale, legend={"format": "%"})
        layers = [layer("rect", self.confusion, x=x, y=y, color=shade)]
        if len(levels) <= _MOST_GROUPS_LABELLED:
            text = {"type": "text", "color": "black"}
            layers.append(layer(text, self.confusion, x=x, y=y, text={"field": "rows"}))
        side = min(70 * len(levels), 560)
        return figure(panel("Cross-validated allocations", *layers, width=side, height=side))

    @chart("models")
    def models_chart(self) -> Chart | None:
        """Each model's cross-validated error rate."""
        if len(self.fit.models) == 1:
            return None
        bars = layer(
            "bar",
            self.models_table(),
            x=quantity("error_rate", "Error rate", zero=True, axis={"format": ".1%"}),
            y=category("covariance"),
            color=category(
                "chosen", "Chosen", scale={"domain": [True, False], "range": [ACCENT, MAIN]}
            ),
        )
        return figure(panel("Errors by model of the covariances", bars, height=120))
