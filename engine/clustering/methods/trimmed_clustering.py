"""Clusters of one shape, with the outliers trimmed."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from engine.clustering.inputs import (
    FURTHEST,
    Cloud,
    Clusters,
    cluster_counts,
    constant_columns,
    require_full_rank,
)
from engine.clustering.partitions.choice import Choice, Trial, partition_bic
from engine.clustering.partitions.declaration import PartitionMethod
from engine.clustering.partitions.effort import Effort, default_starts, trimmed_effort
from engine.clustering.partitions.models import NearestEllipsoid
from engine.clustering.partitions.report import CloudReport, PartitionSummary, cloud_fields
from engine.clustering.report import NOISE
from engine.core.arrays import Matrix, Vector
from engine.core.charts import ACCENT, MAIN, Chart, category, count, figure, layer, panel, quantity
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.report import Columns, Notice, chart, counted, table
from engine.core.runner import Runner

_USUAL_SHARE = 0.05


class TrimmedInputs(NamedTuple):
    cloud: Cloud
    counts: list[int]
    outliers: int
    share: float  # of the weight


class TrimmedSummary(PartitionSummary):
    outliers: int
    """The number of rows that were trimmed."""
    log_determinant: float | None
    """Of W divided by the retained rows, where W is their pooled scatter. Null if W is singular."""
    bic: float | None
    degenerate: bool
    """Whether the retained rows lie exactly on parallel planes, so that W is singular."""


@dataclass(frozen=True, eq=False, kw_only=True)
class TrimmedReport(CloudReport[NearestEllipsoid]):
    outliers: int
    covariance: Matrix  # among the points

    def summary(self) -> TrimmedSummary:
        best = self.choice.best
        return TrimmedSummary(
            **self.common_summary(),
            outliers=self.outliers,
            log_determinant=None if best.degenerate else best.criterion,
            bic=best.finite_score,
            degenerate=best.degenerate,
        )

    def headline(self) -> str:
        best = self.choice.best
        fit = (
            "a singular covariance" if best.degenerate else f"log determinant {best.criterion:.5g}"
        )
        return f"Trimming {counted(self.outliers, 'row')} leaves {self.subject()}, with {fit}."

    def warnings(self) -> list[Notice]:
        notices, names, fit = super().warnings(), self.cloud.units.columns, self.choice.model
        if self.choice.best.degenerate:
            detail = (
                f"Among a cluster's retained rows, column '{names[fit.metric.flat]}' is constant "
                "or a linear function of the others. Leave it out, or lower 'outliers'."
            )
            notices.append(Notice(code="exact_fit", detail=detail))
        if self.clusters > 1 and fit.masses.min() < len(names) + 1:
            detail = (
                f"A cluster has fewer than {len(names) + 1} rows, and may be a clump of outliers; "
                "raise 'outliers' or lower 'clusters'."
            )
            notices.append(Notice(code="small_cluster", detail=detail))
        return notices

    def model(self) -> NearestEllipsoid:
        return self.rule

    @table("covariance")
    def covariance_table(self) -> Columns:
        """W divided by the retained rows, a line per pair of columns. No consistency factor."""
        names, scale = self.cloud.units.columns, self.cloud.units.scale
        with np.errstate(over="ignore"):
            covariance = self.covariance * np.outer(scale, scale)
        pairs = {"first": np.repeat(names, len(names)), "second": np.tile(names, len(names))}
        return {**pairs, "covariance": covariance.ravel()}

    @chart("distances")
    def distances_chart(self) -> Chart:
        """Rows by their robust distance. A jump shows how many are really outliers."""
        order = np.argsort(-self.scores["distance"], kind="stable")
        # Dense among the furthest rows, which matter most.
        ranks = np.unique(np.geomspace(1, len(order), 3000).round().astype(np.int64))
        shown = order[ranks - 1]
        marks = layer(
            {"type": "circle", "size": 24},
            {
                "rank": ranks,
                "row": self.rows[shown],
                "distance": self.scores["distance"][shown],
                "status": np.where(self.scores["cluster"][shown], "retained", "trimmed"),
            },
            x=count("rank", "Rank, from the furthest"),
            y=quantity("distance", "Mahalanobis distance", zero=True),
            color=category(
                "status", scale={"domain": ["retained", "trimmed"], "range": [MAIN, ACCENT]}
            ),
        )
        return figure(panel("Distance from the nearest cluster", marks))


class TrimmedClustering(PartitionMethod):
    """Leaves out a given number of rows and partitions the rest, so that the determinant of their
    pooled covariance is least. With one cluster this is the minimum covariance determinant."""

    about: ClassVar[About] = About(
        name="trimmed_clustering",
        title="Trimmed clustering",
        question="What are the clusters once the outliers are set aside, and which rows are those?",
        sources=["Bock, section 2(2)", "Gallegos and Ritter (2005)"],
        example=Example("banknote", {"clusters": 2, "outliers": 16, "starts": 50}),
    )

    clusters: Clusters = 1
    """A number, or a list to choose from by BIC."""
    outliers: int | None = Field(default=None, ge=0, le=2**53)
    """How many rows to trim; 0 gives the determinantal criterion. By default 5%, or for a single
    cluster all but (rows + columns + 1) / 2, which resists the most outliers."""

    def usual_starts(self, rows: int) -> int:
        return default_starts(rows, len(self.columns), most=500, least=50)

    def effort(self, rows: int) -> Effort:
        return trimmed_effort(rows, len(self.columns), self.starts or 1)

    def cost(self, profile: Profile) -> Cost:
        cost = super().cost(profile)
        return replace(cost, memory=cost.memory + 200.0 * len(self.columns) ** 2)

    def check(self, data: Dataset) -> TrimmedInputs:
        cloud = self.cloud(data, standardize=True, frame=_robust_frame)
        cloud.points.clip(-FURTHEST, FURTHEST, out=cloud.points)
        columns, counts = len(self.columns), self.feasible(cloud.points)
        rows = round(cloud.size) if self.weight_kind == "frequency" else len(cloud.rows)
        outliers = self.outliers
        if outliers is None:
            single = cluster_counts(self.clusters) == [1]
            outliers = max((rows - columns) // 2, 0) if single else int(_USUAL_SHARE * rows)
        if rows - outliers < columns + counts[0]:
            detail = (
                f"{counted(counts[0], 'cluster')} in {counted(columns, 'column')} need at least "
                f"{columns + counts[0]} retained rows; there are {rows} rows and {outliers} "
                "outliers. Lower 'outliers' or 'clusters', or choose fewer 'columns'."
            )
            raise InputError("too_few_rows", detail, parameter="outliers")
        self._require_full_rank(cloud)
        counts = [each for each in counts if columns + each <= rows - outliers]
        return TrimmedInputs(cloud, counts, outliers, outliers / rows)

    def run(self, inputs: TrimmedInputs, seed: int, runner: Runner) -> TrimmedReport:
        from engine.clustering.partitions.nearest import scatters
        from engine.clustering.partitions.trimmed import retained, trimmed_clusters

        cloud, counts, outliers, share = inputs
        points, weights, columns = cloud.points, cloud.weights, len(self.columns)
        found = trimmed_clusters(points, weights, counts, share, self.starts or 1, seed, runner)
        trials = []
        for clusters, each in zip(counts, found, strict=True):
            masses, _, metric = each.fit.model
            logged = metric.log_determinant + 2 * float(np.log(cloud.units.scale).sum())
            logged = math.nan if metric.singular else logged
            bic = partition_bic(masses, logged, columns, columns * (columns + 1) / 2)
            trials.append(Trial(clusters, each, logged, bic, metric.singular))
        choice = Choice(trials, cluster_counts(self.clusters), "log_determinant", "bic")
        _, centres, metric = choice.model
        labels, squares, kept = retained(points, weights, share, choice.model)
        covariance = scatters(points, kept, labels, centres, pooled=True)[0] / kept.sum()
        # Just past the last retained row, so that rounding cannot trim it in a prediction.
        limit = float(squares[kept > 0].max()) * (1 + 1e-12) if outliers else None
        rule = NearestEllipsoid(
            units=cloud.units, centres=centres, whitener=metric.whitener, limit=limit
        )
        fields = cloud_fields(cloud, rule, np.where(kept > 0, labels, NOISE))
        return TrimmedReport(choice=choice, outliers=outliers, covariance=covariance, **fields)

    def _require_full_rank(self, cloud: Cloud) -> None:
        """Weights leave the rank alone, so far rows get so little that they cannot hide it."""
        points = cloud.points
        if flat := [name for name, x in zip(self.columns, points.T, strict=True) if not x.any()]:
            raise constant_columns(flat)
        damped = 1 / (1 + np.einsum("ij,ij->i", points, points))
        require_full_rank(points - damped @ points / damped.sum(), damped, self.columns)


def _robust_frame(values: Matrix, weights: Vector) -> tuple[Vector, Vector]:
    """Medians and median deviations: moments would let one wild value erase the others' digits."""
    centres, scales = [], []
    for column in values.T:
        centres.append(np.quantile(column, 0.5, method="lower"))
        gaps = np.abs(column - centres[-1])
        scales.append(np.quantile(gaps[gaps > 0], 0.5, method="lower") if gaps.any() else 1.0)
    return np.array(centres), np.array(scales)
