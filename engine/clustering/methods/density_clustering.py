"""Clusters as regions of high density."""

from collections.abc import Collection
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from engine.clustering.density.report import DensityReport
from engine.clustering.density.results import climb_seconds, default_min_points, query_seconds
from engine.clustering.hierarchy.tree import condensing_seconds, ward_seconds
from engine.clustering.inputs import Cloud, CloudMethod, Clusters, cluster_counts
from engine.clustering.report import CHART_BYTES, handling_seconds
from engine.core.dataset import Dataset
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner

_TAKEN_BY = {
    "bandwidth": ["modes"],
    "radius": ["dbscan"],
    "min_points": ["modes", "dbscan"],
    "subclusters": ["modes", "birch"],
    "threshold": ["birch"],
    "clusters": ["birch"],
}
_SUBCLUSTERS = 2000
_BOUNDLESS = 1e100  # deviations: a length that spans any data, and can still be squared


class DensityClustering(CloudMethod):
    """Finds clusters where rows are dense: around the modes of a density estimate, as connected
    dense regions of any shape (DBSCAN), or from one pass that condenses the rows (BIRCH)."""

    about: ClassVar[About] = About(
        name="density_clustering",
        title="Density clusters",
        question="Where are my rows dense, and which belong nowhere?",
        sources=["Bock, sections 5(2) and 6"],
        example=Example("faithful"),
    )

    algorithm: Literal["modes", "dbscan", "birch"] = "modes"
    """`modes` climbs the density from each row. `dbscan` follows curved clusters."""
    standardize: bool | None = None
    """Give every column variance 1. The default is to do so unless a length is given
    (`bandwidth`, `radius`, `threshold`), which is then in the data's units."""
    bandwidth: float | None = Field(default=None, gt=0)
    """The deviation of the Gaussian kernel. By default it is chosen from the data."""
    radius: float | None = Field(default=None, gt=0)
    """How near rows must be to count as neighbours. By default it is chosen from the data."""
    min_points: int | None = Field(default=None, ge=1, le=10**15)
    """The rows that make a neighbourhood dense, or a mode a cluster. By default half the root of
    the number of rows, from 5 or twice the columns up to 100."""
    subclusters: int | None = Field(default=None, ge=10, le=1_000_000)
    """The most subclusters that stand for the rows; by default 2,000."""
    threshold: float | None = Field(default=None, gt=0)
    """The radius of a subcluster. It starts here, or at 0, and rises while they are too many."""
    clusters: Clusters | None = None
    """How many clusters BIRCH makes, or a list to choose from; by default 2 to 10."""

    @model_validator(mode="after")
    def _suit_the_algorithm(self) -> Self:
        for name, algorithms in _TAKEN_BY.items():
            if getattr(self, name) is not None and self.algorithm not in algorithms:
                raise ValueError(
                    f"'{name}' is for algorithm {' or '.join(algorithms)}, not {self.algorithm}; "
                    "leave it out or change 'algorithm'."
                )
        return self

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        if self.standardize is not None:
            return method
        return method.model_copy(update={"standardize": not self._length})

    def cost(self, profile: Profile) -> Cost:
        rows, columns = profile.rows, len(self.columns)
        leaves = min(rows, self.subclusters or _SUBCLUSTERS)
        seconds = {
            "modes": (leaves + 500) * climb_seconds(leaves, columns)
            + rows * query_seconds(leaves, columns),
            "dbscan": 2 * rows * query_seconds(rows, columns),
            "birch": ward_seconds(leaves, columns),
        }
        return Cost(
            seconds=seconds[self.algorithm]
            + condensing_seconds(rows, columns)
            + handling_seconds(rows, columns),
            memory=CHART_BYTES + 8.0 * (rows * (6 * columns + 12) + leaves * (6 * columns + 80)),
            remedy="Choose fewer 'columns', lower 'subclusters', or use algorithm 'birch'.",
        )

    def check(self, data: Dataset) -> Cloud:
        fewest = cluster_counts(self.clusters or 1)[0]
        return self.cloud(data, standardize=bool(self.standardize), clusters=fewest)

    def run(self, cloud: Cloud, seed: int, runner: Runner) -> DensityReport:
        from engine.clustering.density.birch import birch
        from engine.clustering.density.dbscan import dbscan
        from engine.clustering.density.modes import mode_clusters

        unit = cloud.unit(bool(self.standardize))
        rows, most = (cloud.points, cloud.weights), self.subclusters or _SUBCLUSTERS
        enough = self.min_points or default_min_points(cloud.size, len(self.columns))
        length = self._length and min(self._length / unit, _BOUNDLESS)
        if self.algorithm == "modes":
            found = mode_clusters(*rows, enough, length, most, runner)
        elif self.algorithm == "dbscan":
            found = dbscan(*rows, enough, length, runner)
        else:
            counts = cluster_counts(self.clusters or range(2, 11))
            found = birch(*rows, counts, most, length or 0, runner)
        return DensityReport(
            rows=cloud.rows,
            weights=cloud.weights,
            cloud=cloud,
            found=found,
            unit=unit,
            min_points=None if self.algorithm == "birch" else enough,
        )

    @property
    def _length(self) -> float | None:
        return self.bandwidth or self.radius or self.threshold
