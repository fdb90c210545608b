"""Clusters and the projection that shows them, found together."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from engine.clustering.inputs import Clusters, calinski_harabasz, cluster_counts, moments
from engine.clustering.partitions.choice import Choice, Trial
from engine.clustering.partitions.declaration import Inputs, PartitionMethod
from engine.clustering.partitions.effort import Effort, projection_effort
from engine.clustering.partitions.models import NearestInProjection
from engine.clustering.partitions.report import (
    CloudReport,
    PartitionSummary,
    cloud_fields,
    scores_chart,
    scores_columns,
)
from engine.core.charts import Chart
from engine.core.dataset import Dataset
from engine.core.dimensions import by_dimension, fixed_signs
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.report import Columns, Notice, chart, counted, table
from engine.core.runner import Runner


class ProjectionSummary(PartitionSummary):
    criterion: float | None
    """The index, which is maximised; for `class_subspaces` the sum of squared distances from the
    subspaces, which is minimised. Null if the fit is degenerate."""
    dimensions: int
    degenerate: bool
    """Whether some direction has no spread at all within the clusters."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ProjectionReport(CloudReport[NearestInProjection]):
    def summary(self) -> ProjectionSummary:
        best = self.choice.best
        return ProjectionSummary(
            **self.common_summary(),
            criterion=None if best.degenerate else best.criterion,
            dimensions=self.rule.axes.shape[2],
            degenerate=best.degenerate,
        )

    def headline(self) -> str:
        best, space = self.choice.best, counted(self.rule.axes.shape[2], "dimension")
        place = "each near a subspace" if self.rule.stretch is None else "in a projection"
        value = "an unbounded criterion" if best.degenerate else f"criterion {best.criterion:.5g}"
        return f"The rows form {self.subject()}, {place} of {space}, with {value}."

    def warnings(self) -> list[Notice]:
        detail = (
            "Some direction has no spread within the clusters, so the ratio is unbounded. Leave "
            "out columns with few values, or use the index 'trace'."
        )
        exact = [Notice(code="exact_fit", detail=detail)] * self.choice.best.degenerate
        return super().warnings() + exact

    def model(self) -> NearestInProjection:
        return self.rule

    @table("loadings")
    def loadings_table(self) -> Columns:
        """The orthonormal axes: those of the projection, or each cluster's own."""
        names, axes = self.cloud.units.columns, self.rule.axes
        if self.rule.stretch is not None:
            return {"column": names, **by_dimension(axes[0])}
        axes = axes[self.rule.order(self.scores["cluster"])]
        return {
            "cluster": np.repeat(np.arange(1, len(axes) + 1), len(names)),
            "column": names * len(axes),
            **by_dimension(axes.reshape(-1, axes.shape[2])),
        }

    @table("scores")
    def scores_table(self) -> Columns | None:
        """The rows in the common projection."""
        return None if self.rule.stretch is None else scores_columns(self)

    @chart("clusters")
    def clusters_chart(self) -> Chart:
        """The rows by cluster, in the common projection if there is one."""
        return super().clusters_chart() if self.rule.stretch is None else scores_chart(self)


class ProjectionClustering(PartitionMethod):
    """Alternates between the projection that best separates the clusters and the clusters that are
    best in that projection; or gives each cluster a subspace of its own."""

    about: ClassVar[About] = About(
        name="projection_clustering",
        title="Projection pursuit clustering",
        question="In which few directions do my rows fall into clusters?",
        sources=["Bock, sections 2 and 6", "Krzanowski, section 4.1"],
        example=Example("iris", {"clusters": 3, "index": "ratio_sum", "starts": 30}),
    )

    clusters: Clusters = Field(default=[2, 3, 4, 5, 6])
    """A number, or a list to choose from: by Calinski-Harabasz for `trace`, otherwise by BIC."""
    dimensions: int | None = Field(default=None, ge=1, le=1000)
    """By default 2, but fewer than the clusters; 1 for `class_subspaces`."""
    index: Literal["trace", "ratio_sum", "sum_ratio", "class_subspaces"] = "trace"
    """With B and W the scatter between and within clusters along each axis: `trace` is the sum of
    B; `ratio_sum` the sum of B / W; `sum_ratio` the sum of B over the sum of W. `class_subspaces`
    fits a line, plane, ... to each cluster."""
    standardize: bool = False
    """Divide each column by its standard deviation."""

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method, own = super().resolved(profile, reserved), self.index == "class_subspaces"
        columns, most = len(method.columns), cluster_counts(self.clusters)[-1]
        dimensions = self.dimensions or (1 if own else max(min(2, most - 1, columns), 1))
        if columns < dimensions + own:
            detail = (
                f"Index '{self.index}' in {counted(dimensions, 'dimension')} needs at least "
                f"{dimensions + own} number columns; found {columns}. Lower 'dimensions', or add "
                "columns."
            )
            raise InputError("too_few_columns", detail, parameter="dimensions")
        return method.model_copy(update={"dimensions": dimensions})

    def effort(self, rows: int) -> Effort:
        size = rows, len(self.columns), self.starts or 1
        return projection_effort(*size, self.index, self.dimensions or 1)

    def cost(self, profile: Profile) -> Cost:
        cost, most = super().cost(profile), cluster_counts(self.clusters)[-1]
        matrices = {"trace": 0, "class_subspaces": 3 * most}.get(self.index, 8)
        return replace(cost, memory=cost.memory + 8.0 * matrices * len(self.columns) ** 2)

    def check(self, data: Dataset) -> Inputs:
        ratio = self.index in ("ratio_sum", "sum_ratio")
        cloud = self.cloud(data, standardize=self.standardize, full_rank=ratio)
        return Inputs(cloud, self.feasible(cloud.points))

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> ProjectionReport:
        from engine.clustering.partitions.subspaces import projection_clusters

        cloud, counts = inputs
        points, weights, unit = cloud.points, cloud.weights, cloud.unit(self.standardize)
        found = projection_clusters(
            points,
            weights,
            counts,
            self.index,
            self.dimensions or 1,
            self.starts or 1,
            seed,
            runner,
        )
        total = cloud.size * float((moments(points, weights)[1] ** 2).sum())
        square = unit * unit if self.index in ("trace", "class_subspaces") else 1
        rescaling = 2 * cloud.size * float(np.log(cloud.units.scale).sum())
        trials = []
        for clusters, each in zip(counts, found, strict=True):
            fit = each.fit.model
            score = fit.bic + rescaling
            if self.index == "trace":
                score = calinski_harabasz(max(total - fit.between, 0), total, cloud.size, clusters)
            values = (
                (math.nan, math.nan) if fit.degenerate else (square * float(fit.criterion), score)
            )
            trials.append(Trial(clusters, each, *values, fit.degenerate))
        choice = Choice(
            trials,
            cluster_counts(self.clusters),
            "criterion",
            "calinski_harabasz" if self.index == "trace" else "bic",
        )
        centres, axes, stretch, *_ = choice.model
        axes = np.array([each * fixed_signs(each) for each in axes])
        rule = NearestInProjection(
            units=cloud.units, centres=centres, axes=axes, stretch=stretch, unit=unit
        )
        return ProjectionReport(choice=choice, **cloud_fields(cloud, rule))
