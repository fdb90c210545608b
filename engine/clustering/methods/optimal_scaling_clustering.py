"""Clusters of rows with nominal, ordinal and numeric columns, and the coding that shows them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from engine.clustering.inputs import (
    calinski_harabasz,
    cluster_counts,
    column_notices,
    constant_columns,
)
from engine.clustering.partitions.choice import Choice, Trial
from engine.clustering.partitions.declaration import PartitionMethod
from engine.clustering.partitions.effort import Effort, scaling_effort
from engine.clustering.partitions.report import (
    PartitionReport,
    PartitionSummary,
    scores_chart,
    scores_columns,
)
from engine.clustering.partitions.scaling_model import (
    Level,
    NearestScaled,
    Variable,
    cells_of,
    layout_of,
)
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.charts import ACCENT, MAIN, Chart, bar_chart, figure
from engine.core.columns import many_columns
from engine.core.dataset import Dataset
from engine.core.dimensions import by_dimension, fixed_signs
from engine.core.errors import InputError, quoted
from engine.core.maps import Points, map_panel
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.report import Columns, Notice, chart, counted, table
from engine.core.runner import Runner
from engine.core.weights import weighted_rows

Order = Annotated[list[str | float], Field(min_length=2, max_length=1000)]


class ScalingInputs(NamedTuple):
    cells: Matrix
    weights: Vector
    variables: list[Variable]
    counts: list[int]
    rows: IntVector
    rows_dropped: int
    notices: list[Notice]


class ScalingSummary(PartitionSummary):
    criterion: float
    """The fit: the columns' mean eta², summed over the dimensions."""
    loss: float
    """The homogeneity loss that is minimised: `dimensions` less `criterion`."""
    dimensions: int


@dataclass(frozen=True, eq=False, kw_only=True)
class ScalingReport(PartitionReport[NearestScaled]):
    def summary(self) -> ScalingSummary:
        best = self.choice.best
        return ScalingSummary(
            **self.common_summary(),
            criterion=best.criterion,
            loss=best.found.fit.loss,
            dimensions=self.rule.loadings.shape[1],
        )

    def headline(self) -> str:
        summary = self.summary()
        return (
            f"The scaled columns form {self.subject()}, with a fit of {summary.criterion:.3g} in "
            f"{counted(summary.dimensions, 'dimension')}."
        )

    def model(self) -> NearestScaled:
        return self.rule

    @table("quantifications")
    def quantifications_table(self) -> Columns:
        """Each category's place on the dimensions, and for an ordinal column its rising value.

        A numeric column has one line, which holds its correlations with the dimensions.
        """
        slots = [(each, name) for each in self.rule.variables for name in each.categories]
        ordinal = [each.level == "ordinal" for each, _ in slots]
        return {
            "column": [each.coding.name for each, _ in slots],
            "level": [each.level for each, _ in slots],
            "category": [name for _, name in slots],
            "quantification": np.where(ordinal, self.choice.model.quantifications, np.nan),
            **by_dimension(self.rule.loadings * self._spreads()),
        }

    @table("discrimination")
    def discrimination_table(self) -> Columns:
        """Each column's eta² on each dimension."""
        names = [each.coding.name for each in self.rule.variables]
        return {"column": names, **by_dimension(self.choice.model.discrimination)}

    @table("scores")
    def scores_table(self) -> Columns:
        """The rows on the dimensions."""
        return scores_columns(self)

    @chart("clusters")
    def clusters_chart(self) -> Chart:
        """The rows by cluster, on the first two dimensions."""
        return scores_chart(self)

    @chart("categories")
    def categories_chart(self) -> Chart:
        """The clusters and the categories, each of which lies at the mean of its rows' clusters."""
        slots, spreads = self.quantifications_table(), self._spreads()
        labels = [
            column if name is None else f"{column}: {name}"
            for column, name in zip(slots["column"], slots["category"], strict=True)
        ]
        centres = self.rule.centres[self.rule.order(self.scores["cluster"])]
        numbers = [f"Cluster {number + 1}" for number in range(len(centres))]
        groups = [
            Points("clusters", numbers, centres / np.where(spreads, spreads, 1), ACCENT),
            Points("categories", labels, self.rule.loadings * spreads, MAIN),
        ]
        return figure(map_panel("Clusters and categories", groups))

    @chart("discrimination")
    def discrimination_chart(self) -> Chart:
        """The columns that separate the clusters most."""
        names = [each.coding.name for each in self.rule.variables]
        totals = self.choice.model.discrimination.sum(axis=1)
        return bar_chart("Discrimination", names, totals, "eta², summed over the dimensions")

    def _spreads(self) -> Vector:
        return np.sqrt(self.choice.model.discrimination.sum(axis=0))


class OptimalScalingClustering(PartitionMethod):
    """Finds a coding of every column, within its level of measurement, together with the clusters
    that this coding separates best. Incomplete rows count through their observed cells."""

    about: ClassVar[About] = About(
        name="optimal_scaling_clustering",
        title="Clustering with optimal scaling",
        question="How do rows with categories, ratings and measurements fall into clusters?",
        sources=["Lebart and Mirkin, section 4.1", "van Buuren and Heiser (1989)"],
        example=Example("farms", {"clusters": 3, "starts": 50}),
    )

    columns: list[str] = many_columns(
        "By default every column but constants and identifiers.", "number", "category"
    )
    dimensions: int | None = Field(default=None, ge=1, le=1000)
    """At most, and by default, one fewer than the clusters."""
    levels: dict[str, Level | Order] = Field(default_factory=dict)
    """Each column's level of measurement: `nominal`, `ordinal`, `numeric`, or its categories listed
    in rising order. By default text is nominal, as are whole numbers with up to 12 values."""

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        levels = {profile.column(name, "levels").name: each for name, each in self.levels.items()}
        if unused := [name for name in levels if name not in method.columns]:
            detail = f"'levels' names {quoted(unused)}; add them to 'columns', or drop them there."
            raise InputError("unused_column", detail, parameter="levels", column=unused[0])
        return method.model_copy(update={"levels": levels})

    def effort(self, rows: int) -> Effort:
        return scaling_effort(rows, len(self.columns), self.starts or 1)

    def cost(self, profile: Profile) -> Cost:
        cost, counts = super().cost(profile), cluster_counts(self.clusters)
        slots = sum(
            column.distinct
            for column in map(profile.column, self.columns)
            if column.type != "number" or self.levels.get(column.name, "numeric") != "numeric"
        )
        # Each step decomposes the table of clusters by categories.
        steps = (self.starts or 1) * min(profile.rows, 4096)
        tables = 2.7e-9 * slots * sum(count * (1 + count / 100) for count in counts)
        return replace(
            cost,
            seconds=cost.seconds + steps * tables,
            memory=cost.memory
            + 24.0 * counts[-1] * profile.rows
            + 64.0 * (counts[-1] + 24) * slots,
        )

    def check(self, data: Dataset) -> ScalingInputs:
        if not self.columns:
            detail = "At least one number or category column is needed; name it in 'columns'."
            raise InputError("no_suitable_column", detail, parameter="columns")
        data, weights = weighted_rows(
            data.observed(self.columns), [], self.weights, self.weight_kind, keep_others=True
        )
        learned = {
            name: Variable.learn(data, name, weights, self.levels.get(name))
            for name in self.columns
        }
        constant = [name for name, variable in learned.items() if variable is None]
        if not (variables := [variable for variable in learned.values() if variable]):
            raise constant_columns(constant)
        cells = cells_of(data, variables)
        counts = self.feasible(np.nan_to_num(cells, nan=-1e300))
        notices = column_notices(self.columns, constant, data.profile, self.reads(data.profile))
        return ScalingInputs(
            cells, weights, variables, counts, data.rows, data.rows_dropped, notices
        )

    def run(self, inputs: ScalingInputs, seed: int, runner: Runner) -> ScalingReport:
        from engine.clustering.partitions.scaling import scaled_clusters

        cells, weights, variables, counts, rows, rows_dropped, notices = inputs
        layout, size = layout_of(variables), float(weights.sum())
        found = scaled_clusters(
            cells, weights, layout, counts, self.dimensions, self.starts or 1, seed, runner
        )
        trials = []
        for clusters, each in zip(counts, found, strict=True):
            within = max(layout.rank - each.fit.model.between, 0)
            score = calinski_harabasz(within, layout.rank, size, clusters)
            trials.append(Trial(clusters, each, each.fit.model.criterion, score))
        choice = Choice(trials, cluster_counts(self.clusters), "criterion")
        centres, loadings, *_ = choice.model
        turn = fixed_signs(loadings)
        rule = NearestScaled(variables=variables, centres=centres * turn, loadings=loadings * turn)
        rule, scores = rule.numbered(cells, weights)
        return ScalingReport(
            rows=rows,
            weights=weights,
            rows_dropped=rows_dropped,
            notices=notices,
            choice=choice,
            rule=rule,
            scores=scores,
        )
