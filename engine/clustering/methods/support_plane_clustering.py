"""Clusters by a convex function of their centroids."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from engine.clustering.inputs import calinski_harabasz, cluster_counts, moments
from engine.clustering.partitions.choice import Choice, Trial
from engine.clustering.partitions.declaration import Inputs, PartitionMethod, line_cost
from engine.clustering.partitions.effort import Effort, kmeans_effort, plane_effort
from engine.clustering.partitions.models import HighestPlane, Phi, require_domain
from engine.clustering.partitions.report import CloudReport, PartitionSummary, cloud_fields
from engine.core.arrays import Matrix, Vector
from engine.core.dataset import Dataset
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner


class SupportPlaneSummary(PartitionSummary):
    criterion: float
    """The sum over clusters of their share of the rows times phi of their centroid."""
    explained: float
    """How far the criterion has come from one cluster towards a cluster for every row."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SupportPlaneReport(CloudReport[HighestPlane]):
    total: float  # the loss of a single cluster

    def summary(self) -> SupportPlaneSummary:
        best = self.choice.best
        explained = max(1 - best.found.fit.loss / self.total, 0) if self.total > 0 else 0
        return SupportPlaneSummary(
            **self.common_summary(), criterion=best.criterion, explained=explained
        )

    def headline(self) -> str:
        return (
            f"{self.summary().explained:.1%} of the '{self.rule.phi}' divergence is explained by "
            f"{self.subject()}."
        )

    def model(self) -> HighestPlane:
        return self.rule


class SupportPlaneClustering(PartitionMethod):
    """Generalises k-means: maximises the mean of a convex function phi of the clusters' centroids,
    by giving each row to the highest of phi's tangent planes."""

    about: ClassVar[About] = About(
        name="support_plane_clustering",
        title="Support-plane clustering",
        question="How do my rows cluster as directions, counts or ratios, rather than positions?",
        sources=["Bock, section 4"],
        example=Example("iris", {"clusters": 3, "phi": "norm"}),
    )

    phi: Phi = "square"
    """`square` is k-means; `norm` clusters directions (Kohonen); `entropy`, the sum of x log x,
    suits counts and shares; `negative_log`, positive amounts; `absolute`, patterns of signs."""
    center: bool = False
    """Measure from the columns' means instead of 0. Not for `entropy` or `negative_log`."""

    @model_validator(mode="after")
    def _logarithms_need_zero(self) -> Self:
        if self.center and self.phi in ("entropy", "negative_log"):
            raise ValueError(f"Phi '{self.phi}' needs positive values; turn 'center' off")
        return self

    def effort(self, rows: int) -> Effort:
        size = rows, len(self.columns), self.starts or 1
        return kmeans_effort(*size) if self.phi == "square" else plane_effort(*size, self.phi)

    def cost(self, profile: Profile) -> Cost:
        if len(self.columns) > 1 or self.phi in ("norm", "absolute"):
            return super().cost(profile)
        return line_cost(profile.rows, cluster_counts(self.clusters)[-1], "clusters")

    def check(self, data: Dataset) -> Inputs:
        from_zero = not self.center and self.phi != "square"
        cloud = self.cloud(data, standardize=False, frame=self._frame if from_zero else None)
        require_domain(cloud.points, self.phi, self.columns, cloud.rows)
        return Inputs(cloud, self.feasible(cloud.points))

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> SupportPlaneReport:
        from engine.clustering.partitions.nearest import centroids
        from engine.clustering.partitions.planes import CONVEX, support_planes

        (cloud, counts), convex = inputs, CONVEX[self.phi]
        points, weights, units = cloud.points, cloud.weights, cloud.units
        found = support_planes(points, weights, counts, self.phi, self.starts or 1, seed, runner)
        total = float(weights @ convex.divergence(points, moments(points, weights)[0][None]))

        def criterion(centres: Matrix) -> float:
            labels = convex.labels(points, centres)
            masses, means = centroids(points, weights, labels, len(centres))
            values = convex.value(means * units.scale if self.center else units.values(means))
            return float(masses / cloud.size @ values)

        trials = [
            Trial(
                clusters,
                each,
                criterion(each.fit.model),
                calinski_harabasz(each.fit.loss, total, cloud.size, clusters),
            )
            for clusters, each in zip(counts, found, strict=True)
        ]
        choice = Choice(trials, cluster_counts(self.clusters), "criterion")
        rule = HighestPlane(units=units, centres=choice.model, phi=self.phi)
        return SupportPlaneReport(choice=choice, total=total, **cloud_fields(cloud, rule))

    def _frame(self, values: Matrix, weights: Vector) -> tuple[Vector, Vector]:
        """Zero stays where it is. Only `negative_log` lets each column have its own scale."""
        largest = np.abs(values).max(axis=0)
        own = (self.phi == "negative_log") & (largest > 0)
        return np.zeros(len(largest)), np.where(own, largest, largest.max())
