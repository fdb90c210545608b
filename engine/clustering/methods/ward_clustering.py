"""Ward's hierarchy."""

from collections.abc import Collection
from functools import partial
from typing import ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from engine.clustering.hierarchy.report import WardReport
from engine.clustering.hierarchy.tree import condensing_seconds, ward_seconds
from engine.clustering.inputs import Cloud, CloudMethod, Clusters, cluster_counts
from engine.clustering.partitions.models import NearestCentre
from engine.clustering.report import CHART_BYTES, handling_seconds, numbering
from engine.core.arrays import IntVector
from engine.core.columns import default_label, one_column
from engine.core.dataset import Dataset
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner

_EXACT_ROWS, _SUBCLUSTERS = 50_000, 20_000


class Inputs(NamedTuple):
    cloud: Cloud
    data: Dataset


class WardClustering(CloudMethod):
    """Joins, step by step, the two clusters whose union loses least variance, and cuts the tree.
    Give it a factor analysis's scores for the tandem approach."""

    about: ClassVar[About] = About(
        name="ward_clustering",
        title="Ward's hierarchy",
        question="How do my rows nest into clusters, from the finest to the broadest?",
        sources=["Lebart and Mirkin, section 5"],
        example=Example("iris", {"clusters": 3}),
    )

    clusters: Clusters = Field(default=list(range(2, 11)))
    """Where to cut, or a list to choose from by Calinski and Harabasz's index."""
    standardize: bool = False
    """Give every column variance 1."""
    consolidate: bool = False
    """Improve the cut by k-means from its centres. The clusters may then cross the branches."""
    leaves: int | None = Field(default=None, ge=10, le=10**9)
    """With more rows than this, tight subclusters of them are the leaves. By default the tree is
    exact up to 50,000 rows, and beyond that has at most 20,000 leaves."""
    label: str | None = one_column("Names the rows in the dendrogram.", default="none")

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        leaves = _EXACT_ROWS if profile.rows <= _EXACT_ROWS else _SUBCLUSTERS
        defaults = {
            "label": method.label or default_label(profile),
            "leaves": self.leaves or leaves,
        }
        return method.model_copy(update=defaults)

    def cost(self, profile: Profile) -> Cost:
        rows, columns = profile.rows, len(self.columns)
        leaves = min(rows, self.leaves or rows)
        return Cost(
            seconds=handling_seconds(rows, columns)
            + ward_seconds(leaves, columns)
            + (rows > leaves) * condensing_seconds(rows, columns)
            + 6e-6 * leaves
            + self.consolidate * rows * (1e-7 + 5e-9 * columns),
            memory=CHART_BYTES + 8.0 * (rows * (3 * columns + 10) + leaves * (4 * columns + 50)),
            remedy="Lower 'leaves', or choose fewer 'columns'.",
        )

    def check(self, data: Dataset) -> Inputs:
        fewest = cluster_counts(self.clusters)[0]
        cloud = self.cloud(data, standardize=self.standardize, clusters=fewest)
        return Inputs(cloud, data)

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> WardReport:
        from engine.clustering.hierarchy.cutting import ward_hierarchy
        from engine.clustering.partitions.kmeans import kmeans_from
        from engine.clustering.partitions.nearest import nearest

        cloud = inputs.cloud
        points, weights = cloud.points, cloud.weights
        found = ward_hierarchy(
            points, weights, cluster_counts(self.clusters), self.leaves, runner=runner
        )
        unit = cloud.unit(self.standardize)
        centres, labels = found.centres, found.labels[found.leaves.leaf_of]
        within = found.within[found.chosen]
        if self.consolidate:
            improved = runner.once(partial(kmeans_from, points, weights, centres))
            centres, within = improved.model, improved.loss
            labels = nearest(points, centres).labels
        numbers = numbering(labels, len(found.centres), weights).tolist()
        return WardReport(
            rows=cloud.rows,
            weights=weights,
            cloud=cloud,
            found=found,
            fit=NearestCentre(units=cloud.units, centres=centres, unit=unit, numbers=numbers),
            labels=labels,
            within=float(within),
            names=partial(self._names, inputs),
        )

    def _names(self, inputs: Inputs, positions: IntVector) -> list[str]:
        used = np.flatnonzero(np.isin(inputs.data.rows, inputs.cloud.rows))
        return inputs.data.take(used[positions]).labels(self.label)
