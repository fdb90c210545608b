"""k-means, hard or fuzzy."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from engine.clustering.inputs import calinski_harabasz, cluster_counts, moments
from engine.clustering.partitions.choice import Choice, Trial
from engine.clustering.partitions.declaration import Inputs, PartitionMethod, line_cost
from engine.clustering.partitions.effort import Effort, default_starts, fuzzy_effort, kmeans_effort
from engine.clustering.partitions.models import NearestCentre
from engine.clustering.partitions.report import CloudReport, PartitionSummary, cloud_fields
from engine.core.arrays import Vector
from engine.core.dataset import Dataset
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.report import Columns, Notice
from engine.core.runner import Runner

_DOMINANT = 0.99  # one column's share of the variance
_MERGED = 1e-2  # the gap between two fuzzy centres, in deviations within the clusters


class KMeansSummary(PartitionSummary):
    within_ss: float
    """The weighted sum of squared distances from each row to its cluster's mean."""
    total_ss: float
    explained: float
    """The share of `total_ss` that lies between the clusters."""
    calinski_harabasz: float | None
    """Null for one cluster, and where `within_ss` is 0."""
    criterion: float
    """What was minimised: `within_ss`, or its fuzzy counterpart."""


@dataclass(frozen=True, eq=False, kw_only=True)
class KMeansReport(CloudReport[NearestCentre]):
    within: Vector  # by cluster, among the points
    variances: Vector  # of the points' columns

    def summary(self) -> KMeansSummary:
        square, total = self.rule.unit * self.rule.unit, self.cloud.size * self.variances.sum()
        return KMeansSummary(
            **self.common_summary(),
            within_ss=square * float(self.within.sum()),
            total_ss=square * float(total),
            explained=max(1 - self.within.sum() / total, 0),
            calinski_harabasz=self.choice.best.finite_score,
            criterion=square * self.choice.best.found.fit.loss,
        )

    def headline(self) -> str:
        return f"{self.summary().explained:.1%} of the variance is explained by {self.subject()}."

    def warnings(self) -> list[Notice]:
        notices, variances = super().warnings(), self.variances
        if np.count_nonzero(variances) > 1 and variances.max() > _DOMINANT * variances.sum():
            detail = (
                f"Column '{self.cloud.units.columns[variances.argmax()]}' has nearly all the "
                "variance and decides the clusters. Set 'standardize' if the units differ."
            )
            notices.append(Notice(code="dominant_column", detail=detail))
        if self.rule.fuzziness > 1 and self._centres_merge():
            detail = "Some centres coincide, so their clusters are arbitrary; lower 'fuzziness'."
            notices.append(Notice(code="merged_centers", detail=detail))
        return notices

    def model(self) -> NearestCentre:
        return self.rule

    def cluster_details(self) -> Columns:
        return {"within_ss": self.within * self.rule.unit * self.rule.unit}

    def _centres_merge(self) -> bool:
        from engine.clustering.partitions.nearest import nearest

        gap = nearest(self.rule.centres, self.rule.centres).second.min()
        return bool(gap < _MERGED**2 * self.within.sum() / self.cloud.size)


class KMeans(PartitionMethod):
    """Partitions the rows so that their squared distances to their clusters' means are least.
    With one column the partition is exact."""

    about: ClassVar[About] = About(
        name="kmeans",
        title="k-means",
        question="How do my rows fall into a few compact clusters?",
        sources=["Bock, sections 2 and 6", "Saporta, problem P13"],
        example=Example("iris", {"clusters": 3}),
    )

    standardize: bool = False
    """Divide each column by its standard deviation, which maximises Saporta's sum of eta²."""
    fuzziness: float = Field(default=1, ge=1, le=10)
    """The exponent of fuzzy memberships, usually 2. At 1 each row is in one cluster."""

    def usual_starts(self, rows: int) -> int:
        if self.fuzziness == 1:
            return super().usual_starts(rows)
        return default_starts(rows, len(self.columns), most=20, least=5)

    def effort(self, rows: int) -> Effort:
        size = rows, len(self.columns), self.starts or 1
        return fuzzy_effort(*size, self.fuzziness) if self.fuzziness > 1 else kmeans_effort(*size)

    def cost(self, profile: Profile) -> Cost:
        most, cost = cluster_counts(self.clusters)[-1], super().cost(profile)
        if self.fuzziness > 1:
            return replace(cost, memory=cost.memory + 24.0 * profile.rows * most)
        return line_cost(profile.rows, most, "clusters") if len(self.columns) == 1 else cost

    def check(self, data: Dataset) -> Inputs:
        cloud = self.cloud(data, standardize=self.standardize)
        return Inputs(cloud, self.feasible(cloud.points))

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> KMeansReport:
        from engine.clustering.partitions.fuzzy import fuzzy_kmeans
        from engine.clustering.partitions.kmeans import kmeans, within_squares
        from engine.clustering.partitions.nearest import nearest

        cloud, counts = inputs
        points, weights, starts = cloud.points, cloud.weights, self.starts or 1
        if self.fuzziness == 1:
            found = kmeans(points, weights, counts, starts, seed, runner)
            withins = [each.fit.loss for each in found]
        else:
            found = fuzzy_kmeans(points, weights, counts, self.fuzziness, starts, seed, runner)
            labelings = (nearest(points, each.fit.model).labels for each in found)
            withins = [float(within_squares(points, weights, each).sum()) for each in labelings]
        unit, variances = cloud.unit(self.standardize), moments(points, weights)[1] ** 2
        total = cloud.size * variances.sum()
        trials = [
            Trial(k, each, within * unit * unit, calinski_harabasz(within, total, cloud.size, k))
            for k, each, within in zip(counts, found, withins, strict=True)
        ]
        choice = Choice(trials, cluster_counts(self.clusters), "within_ss")
        rule = NearestCentre(
            units=cloud.units, centres=choice.model, unit=unit, fuzziness=self.fuzziness
        )
        fields = cloud_fields(cloud, rule)
        within = within_squares(points, weights, fields["scores"]["cluster"] - 1)
        return KMeansReport(choice=choice, within=within, variances=variances, **fields)
