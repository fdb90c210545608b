"""What the declarations of the partitioning methods share."""

from abc import abstractmethod
from collections.abc import Collection
from typing import NamedTuple, Self

from pydantic import Field

from engine.clustering.inputs import (
    Cloud,
    CloudMethod,
    Clusters,
    cluster_counts,
    distinct_rows,
    require_distinct,
)
from engine.clustering.partitions.effort import Effort, default_starts, interval_seconds
from engine.clustering.report import CHART_BYTES, handling_seconds
from engine.core.arrays import Matrix
from engine.core.method import Cost
from engine.core.profile import Profile

STARTS = (
    "Random starts for each number of clusters; by default more for small data than for large. "
    "On large data they run on samples, and the best of them on all the rows."
)
REMEDY = "Lower 'starts' or 'clusters', or choose fewer 'columns'."


class Inputs(NamedTuple):
    cloud: Cloud
    counts: list[int]  # those of `clusters` that the data has enough distinct rows for


class PartitionMethod(CloudMethod):
    clusters: Clusters = Field(default=[2, 3, 4, 5, 6, 7, 8])
    """A number, or a list to choose from by the Calinski-Harabasz index."""
    starts: int | None = Field(default=None, ge=1, le=1_000_000, description=STARTS)

    @abstractmethod
    def effort(self, rows: int) -> Effort: ...

    def usual_starts(self, rows: int) -> int:
        return default_starts(rows, len(self.columns))

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        starts = self.starts or method.usual_starts(profile.rows)
        return method.model_copy(update={"starts": starts})

    def cost(self, profile: Profile) -> Cost:
        rows, columns, counts = profile.rows, len(self.columns), cluster_counts(self.clusters)
        return Cost(
            seconds=self.effort(rows).seconds(counts) + handling_seconds(rows, columns),
            memory=CHART_BYTES + 8.0 * (rows * (4 * columns + 14) + 6 * columns * counts[-1]),
            remedy=REMEDY,
        )

    def feasible(self, points: Matrix) -> list[int]:
        counts = cluster_counts(self.clusters)
        require_distinct(points, counts[0])
        most = distinct_rows(points, counts[-1])
        return [count for count in counts if count <= most]


def line_cost(rows: int, classes: int, parameter: str) -> Cost:
    """Of the exact partition of one column."""
    return Cost(
        seconds=handling_seconds(rows, 1) + interval_seconds(rows, classes),
        memory=CHART_BYTES + rows * (200.0 + 4 * classes),
        remedy=f"Lower '{parameter}'.",
    )
