"""What `simultaneous_components` reports and stores."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from engine.clustering.inputs import Units
from engine.components.factors import Spectrum
from engine.components.model import DIMENSIONS
from engine.core.arrays import Cube, IntVector, Matrix, Vector
from engine.core.charts import Chart, category, figure, layer, panel, quantity
from engine.core.dataset import Dataset
from engine.core.dimensions import by_dimension
from engine.core.encoding import CategoryCoding, level_texts
from engine.core.members import members_of
from engine.core.model import FittedModel
from engine.core.profile import ColumnType
from engine.core.report import Columns, Notice, chart, counted, table
from engine.groups.moments import variances_of
from engine.groups.report import GroupCounts, ScoredGroups
from engine.groups.simultaneous import Constraint, Simultaneous

_MOST_BARS = 30


class SimultaneousModel(FittedModel):
    data_columns: ClassVar[list[str]] = DIMENSIONS

    units: Units
    group: CategoryCoding
    means: np.ndarray
    coefficients: np.ndarray  # (groups, columns, dimensions)

    def needs(self) -> dict[str, list[ColumnType]]:
        return self.units.needs() | {self.group.name: ["category", "number"]}

    def check(self, data: Dataset) -> None:
        self.group.codes(data)
        self.units.points(data)

    def predict(self, data: Dataset) -> Columns:
        return by_dimension(self.scores(self.units.points(data), self.group.codes(data)))

    def scores(self, points: Matrix, codes: IntVector) -> Matrix:
        scores = np.empty((len(points), self.coefficients.shape[2]))
        for code, rows in enumerate(members_of(codes)):
            scores[rows] = (points[rows] - self.means[code]) @ self.coefficients[code]
        return scores


class SimultaneousSummary(GroupCounts):
    dimensions: int
    explained: float
    """The share of the variation within groups that the components rebuild."""
    explained_separately: float
    """The share that each group's own principal components would: the most that any can."""
    starts: int
    starts_reaching_best: int


@dataclass(frozen=True, eq=False, kw_only=True)
class SimultaneousReport(ScoredGroups):
    covariances: Cube  # of each group's standard scores, with divisor n
    scales: Matrix  # (groups, columns): what those scores were divided by
    fit: Simultaneous
    group: str
    constraint: Constraint

    @property
    def totals(self) -> Vector:
        return variances_of(self.covariances).sum(axis=1)

    @property
    def spectrum(self) -> Spectrum:
        shares = self.groups.grouped.shares * self.groups.unit**2
        return Spectrum(shares @ self.fit.gains, float(shares @ self.totals))

    def summary(self) -> SimultaneousSummary:
        shares = self.groups.grouped.shares
        return SimultaneousSummary(
            **self.groups.counted(),
            dimensions=self.fit.gains.shape[1],
            explained=self.spectrum.shares.sum(),
            explained_separately=float(shares @ self.fit.separate / (shares @ self.totals)),
            starts=self.fit.starts,
            starts_reaching_best=self.fit.reached,
        )

    def headline(self) -> str:
        found = self.summary()
        holding = f"{found.explained:.1%} of the variation within groups"
        if self.constraint == "none":
            return f"With {counted(found.dimensions, 'component')} each, the groups keep {holding}."
        return (
            f"With the same {self.constraint} for {counted(found.dimensions, 'component')}, the "
            f"groups keep {holding}, against {found.explained_separately:.1%} separately."
        )

    def warnings(self) -> list[Notice]:
        detail = "The fit was still improving at the last step; try fewer 'dimensions'."
        unsettled = [Notice(code="not_converged", detail=detail)] * (not self.fit.converged)
        return [*self.groups.cloud.notices, *unsettled]

    def model(self) -> SimultaneousModel:
        return SimultaneousModel(
            units=self.groups.cloud.units,
            group=CategoryCoding(name=self.group, levels=level_texts(self.groups.levels)),
            means=self.groups.grouped.moments.means,
            coefficients=self.fit.weights / self.scales[..., None] * self.groups.unit,
        )

    @cached_property
    def scores(self) -> Matrix:
        return self.model().scores(self.groups.grouped.points, self.groups.grouped.codes)

    @table("eigenvalues")
    def eigenvalues_table(self) -> Columns:
        """The variance that each component rebuilds beyond the earlier ones."""
        return self.spectrum.columns()

    @table("groups")
    def groups_table(self) -> Columns:
        """The share of each group's variation that is rebuilt, and the most that could be."""
        return {
            "group": self.groups.levels,
            "size": np.bincount(self.groups.grouped.codes),
            "explained": self.fit.gains.sum(axis=1) / self.totals,
            "explained_separately": self.fit.separate / self.totals,
        }

    @table("scores", data=DIMENSIONS)
    def scores_table(self) -> Columns:
        """Each row's coordinates, about its own group's mean."""
        return {**self.group_keys(), **by_dimension(self.scores)}

    @table("weights", data=DIMENSIONS)
    def weights_table(self) -> Columns:
        """What gives the scores from each group's centred, or standardised, columns."""
        return self._by_group(self.fit.weights)

    @table("pattern", data=DIMENSIONS)
    def pattern_table(self) -> Columns:
        """What rebuilds those columns from the scores."""
        return self._by_group(self.fit.patterns)

    @table("structure", data=DIMENSIONS)
    def structure_table(self) -> Columns:
        """The covariances of those columns with the scores."""
        return self._by_group(self.covariances @ self.fit.weights * self.groups.unit**2)

    @chart("explained")
    def explained_chart(self) -> Chart:
        """What the constraint costs each group."""
        names, groups = self.groups.names[:_MOST_BARS], self.groups_table()
        shares = np.r_[
            groups["explained"][: len(names)], groups["explained_separately"][: len(names)]
        ]
        fits = np.repeat(["This fit", "Separately"], len(names))
        bars = layer(
            "bar",
            {"group": names * 2, "fit": fits, "share": shares},
            x=quantity("share", "Share of the group's variation", zero=True, axis={"format": "%"}),
            y=category("group"),
            yOffset=category("fit"),
            color=category("fit"),
        )
        return figure(panel("Variation rebuilt", bars, height=36 * len(names)))

    def _by_group(self, matrices: Cube) -> Columns:
        return {**self.groups.by_column(), **by_dimension(np.vstack(list(matrices)))}
