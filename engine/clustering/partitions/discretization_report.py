"""What `optimal_discretization` reports and stores."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from engine.clustering.partitions.divergences import Classes, Divergence, contributions
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.charts import MUTED, Chart, category, figure, layer, panel, quantity, thinned
from engine.core.dataset import Dataset
from engine.core.encoding import CategoryCoding
from engine.core.model import FittedModel
from engine.core.profile import ColumnType
from engine.core.report import Columns, Notice, Report, Summary, chart, counted, table


class Sample(NamedTuple):
    rows: IntVector
    rows_dropped: int
    groups: list[Any]
    values: Vector | None  # the column's distinct values, rising
    levels: list[str] | None  # or its categories
    codes: IntVector  # each row's, among those
    cells: Matrix  # their probabilities in each group


class ClassRule(FittedModel):
    column: str
    labels: IntVector
    cuts: Vector | None
    coding: CategoryCoding | None

    def needs(self) -> dict[str, list[ColumnType]]:
        return {self.column: ["category", "number", "date"] if self.coding else ["number"]}

    def check(self, data: Dataset) -> None:
        self.predict(data)

    def predict(self, data: Dataset) -> Columns:
        if self.coding:
            return {"class": self.labels[self.coding.codes(data)] + 1}
        assert self.cuts is not None
        return {"class": self.labels[np.searchsorted(self.cuts, data.vector(self.column))] + 1}


class DiscretizationSummary(Summary):
    divergence: float | None
    """Between the two distributions over the classes. Null if it has no finite maximum."""
    classes: int
    """The number of classes."""
    cuts: list[float] | None
    """Where the class changes along the line. Null for categories."""
    exact: bool
    group_levels: list[str] | None
    """For data, the levels of `group` that are the first and the second distribution."""
    rows_used: int | None
    rows_dropped: int | None


@dataclass(frozen=True, eq=False, kw_only=True)
class DiscretizationReport(Report):
    found: Classes
    asked: int
    divergence: Divergence
    column: str = "x"
    sample: Sample | None = None

    def summary(self) -> DiscretizationSummary:
        found, sample = self.found, self.sample
        return DiscretizationSummary(
            divergence=None if found.unbounded else self._parts().sum(),
            classes=found.probabilities.shape[1],
            cuts=None if found.cuts is None else found.cuts.tolist(),
            exact=found.exact,
            group_levels=self._names() if sample else None,
            rows_used=len(sample.rows) if sample else None,
            rows_dropped=sample.rows_dropped if sample else None,
        )

    def headline(self) -> str:
        summary = self.summary()
        if summary.divergence is None:
            return (
                f"The '{self.divergence}' divergence of these distributions has no finite maximum."
            )
        classes = f"{summary.classes} class{'es' * (summary.classes > 1)}"
        cuts = f", at {counted(len(summary.cuts), 'cut')}," if summary.cuts else ""
        return (
            f"With {classes}{cuts} the '{self.divergence}' divergence is {summary.divergence:.4g}."
        )

    def warnings(self) -> list[Notice]:
        if self.found.unbounded:
            detail = (
                "One distribution has probability where the other has none, or next to none, so "
                "the divergence is infinite or too large to compute. Use 'hellinger'."
            )
            return [Notice(code="unbounded_divergence", detail=detail)]
        classes = self.found.probabilities.shape[1]
        detail = f"{self.asked} classes would keep no more of the divergence than {classes}."
        return [Notice(code="fewer_classes", detail=detail)] * (classes < self.asked)

    def model(self) -> ClassRule:
        levels = self.sample and self.sample.levels
        coding = CategoryCoding(name=self.column, levels=levels) if levels else None
        found = self.found
        return ClassRule(column=self.column, labels=found.labels, cuts=found.cuts, coding=coding)

    @table("classes")
    def classes_table(self) -> Columns:
        """Each class's probability under both distributions, and its part of the divergence."""
        first, second = self.found.probabilities
        ratios = np.divide(second, first, out=np.full(len(first), np.nan), where=first > 1e-300)
        return {
            "class": np.arange(1, len(first) + 1),
            "first_probability": first,
            "second_probability": second,
            "ratio": ratios,
            "contribution": np.where(np.isfinite(parts := self._parts()), parts, np.nan),
        }

    @table("intervals")
    def intervals_table(self) -> Columns | None:
        """The class of each interval, which includes its upper end. An empty end is unbounded."""
        if (cuts := self.found.cuts) is None:
            return None
        ends = {"lower": np.r_[np.nan, cuts], "upper": np.r_[cuts, np.nan]}
        return {**ends, "class": self.found.labels + 1}

    @table("categories")
    def categories_table(self) -> Columns | None:
        """The class of each category."""
        levels = self.sample and self.sample.levels
        return {"category": levels, "class": self.found.labels + 1} if levels else None

    @table("assignments")
    def assignments_table(self) -> Columns | None:
        """Each row's class, if the classes are those of a dataset."""
        if not (sample := self.sample):
            return None
        labels = self.found.labels
        if self.found.cuts is not None and sample.values is not None:
            labels = labels[np.searchsorted(self.found.cuts, sample.values)]
        return {"row": sample.rows, "class": labels[sample.codes] + 1}

    @chart("classes")
    def classes_chart(self) -> Chart:
        """Each class's probability under both distributions."""
        classes = self.found.probabilities.shape[1]
        bars = layer(
            "bar",
            {
                "class": np.tile(np.arange(1, classes + 1), 2),
                "probability": self.found.probabilities.ravel(),
                "distribution": np.repeat(self._names(), classes),
            },
            x=category("class", "Class", axis={"labelAngle": 0}),
            xOffset=category("distribution"),
            y=quantity("probability", "Probability", zero=True),
            color=category("distribution"),
        )
        return figure(panel("Probability of each class", bars))

    @chart("cuts")
    def cuts_chart(self) -> Chart | None:
        """The cuts on the two densities, or on the two groups' cumulative shares."""
        curves, cuts, title = self.found.curves, self.found.cuts, "Density"
        if self.sample and self.sample.values is not None:
            curves = np.vstack([self.sample.values, self.sample.cells.cumsum(axis=1)])
            curves, title = curves[:, thinned(curves.shape[1], 1000)], "Cumulative share"
        if curves is None or cuts is None:
            return None
        x = quantity("x", self.column)
        lines = layer(
            {"type": "line", "interpolate": "step-after" if self.sample else "linear"},
            {
                "x": np.tile(curves[0], 2),
                "y": curves[1:].ravel(),
                "distribution": np.repeat(self._names(), curves.shape[1]),
            },
            x=x,
            y=quantity("y", title, zero=True),
            color=category("distribution"),
        )
        rules = layer({"type": "rule", "color": MUTED, "strokeDash": [4, 3]}, {"x": cuts}, x=x)
        return figure(panel("Cuts between the classes", rules, lines))

    def _parts(self) -> Vector:
        first, second = self.found.probabilities
        return contributions(first, second, self.divergence)

    def _names(self) -> list[str]:
        return [str(group) for group in self.sample.groups] if self.sample else ["first", "second"]
