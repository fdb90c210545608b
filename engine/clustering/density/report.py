"""What `density_clustering` reports."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.clustering.charts import cloud_chart, criterion_chart
from engine.clustering.density.model import NearestAnchor
from engine.clustering.density.results import DensityFit
from engine.clustering.hierarchy.report import candidates_table, centres_table, choice_notices
from engine.clustering.inputs import Cloud
from engine.clustering.report import NOISE, ClusteringReport, numbering
from engine.core.arrays import IntVector
from engine.core.charts import ACCENT, Chart, figure, layer, panel, quantity
from engine.core.report import Columns, Notice, RowCounts, chart, counted, table


class DensitySummary(RowCounts):
    """Lengths are in the data's units, or in standard deviations if `standardize` is set."""

    clusters: int
    noise: int
    """Rows in no cluster."""
    bandwidth: float | None
    """Of the kernel, for `modes`."""
    radius: float | None
    """Within which rows are neighbours, for `dbscan`."""
    min_points: int | None
    """The fewest rows that make a mode's cluster, or a core for `dbscan`."""
    subclusters: int | None
    """How many stood for the rows, for `modes` and `birch`."""
    threshold: float | None
    """The largest radius of a subcluster; 0 if only equal rows were pooled."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DensityReport(ClusteringReport):
    cloud: Cloud
    found: DensityFit
    unit: float
    min_points: int | None

    def summary(self) -> DensitySummary:
        found, leaves = self.found, self.found.leaves
        return DensitySummary(
            rows_used=len(self.rows),
            rows_dropped=self.cloud.rows_dropped,
            clusters=len(self._numbers) - 1,
            noise=int(np.count_nonzero(found.labels == NOISE)),
            bandwidth=found.bandwidth and found.bandwidth * self.unit,
            radius=None if found.reaches is None else found.reach * self.unit,
            min_points=self.min_points,
            subclusters=len(leaves.points) if leaves else None,
            threshold=leaves.threshold * self.unit if leaves else None,
        )

    def headline(self) -> str:
        summary = self.summary()
        noise = f", with {counted(summary.noise, 'row')} of noise" if summary.noise else ""
        return f"Found {counted(summary.clusters, 'cluster')}{noise}."

    def warnings(self) -> list[Notice]:
        found, notices = self.found, list(self.cloud.notices)
        if np.mean(found.labels == NOISE) > 0.5:
            width = "bandwidth" if found.bandwidth else "radius"
            detail = f"Most rows are noise. Raise '{width}', or lower 'min_points'."
            notices.append(Notice(code="mostly_noise", detail=detail))
        if found.bandwidth and found.leaves and found.leaves.threshold > found.bandwidth:
            detail = (
                "Subclusters are wider than the bandwidth. Raise 'subclusters' for finer modes."
            )
            notices.append(Notice(code="coarse_subclusters", detail=detail))
        return notices + (choice_notices(found.hierarchy) if found.hierarchy else [])

    def model(self) -> NearestAnchor:
        return NearestAnchor(
            units=self.cloud.units,
            centres=self.found.anchors,
            labels=self.found.anchor_labels,
            numbers=self._numbers.tolist(),
            reach=self.found.reach,
        )

    def memberships(self) -> Columns:
        return {"cluster": self._numbers[self.found.labels]}

    @table("centers")
    def centres_table(self) -> Columns | None:
        """Each cluster's mode or, for BIRCH, its mean."""
        if self.found.centres is None or not len(self.found.centres):
            return None
        return centres_table(self.cloud, self.found.centres, self._numbers.tolist())

    @table("candidates")
    def candidates_table(self) -> Columns | None:
        """For BIRCH, each number of clusters that was tried."""
        cuts = self.found.hierarchy
        return candidates_table(cuts, self.unit) if cuts else None

    @chart("clusters")
    def clusters_chart(self) -> Chart:
        """The rows by cluster."""
        return cloud_chart(self.cloud, self.memberships()["cluster"])

    @chart("criterion")
    def candidates_chart(self) -> Chart | None:
        """For BIRCH, Calinski and Harabasz's index of each number of clusters."""
        if (cuts := self.found.hierarchy) is None:
            return None
        return criterion_chart(cuts.counts, cuts.scores, "Calinski-Harabasz", cuts.chosen)

    @chart("radius")
    def radius_chart(self) -> Chart | None:
        """For DBSCAN, the share of rows that would be core rows at each radius."""
        if (reaches := self.found.reaches) is None:
            return None
        y = quantity("radius", "Radius", zero=True)
        curve = layer(
            "line",
            {"share": np.arange(1, len(reaches) + 1) / len(reaches), "radius": reaches * self.unit},
            most=250,
            x=quantity("share", "Share of rows that are core rows", axis={"format": "%"}),
            y=y,
        )
        used = layer({"type": "rule", "color": ACCENT}, {"radius": [self.summary().radius]}, y=y)
        return figure(panel("Distance to enough neighbours, and the radius used", curve, used))

    @cached_property
    def _numbers(self) -> IntVector:
        return numbering(self.found.labels, int(self.found.labels.max()) + 1, self.weights)
