"""What every clustering reports, and how its clusters are numbered."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.chaining import inherited_name
from engine.core.report import Columns, Report, table

NOISE = -1
CHART_BYTES = 2e6  # what a job's charts take, however few its rows


def handling_seconds(rows: float, columns: float) -> float:
    """To read the data and to report on it, apart from any fit."""
    drawn = min(rows, 2000)
    side = min(drawn, columns)  # of the chart's decomposition
    charting = 1e-6 * drawn + side**2 * (1e-7 + 1.5e-10 * side)
    return 1.6e-3 + 2e-5 * columns + 1e-8 * rows * (columns + 5) + charting


def numbering(labels: IntVector, clusters: int, weights: Vector | None = None) -> IntVector:
    """For each of a fit's labels, its public number: from 1 by falling size, then by first row.

    Index it with labels. The last entry is 0, so that `NOISE` becomes cluster 0.
    """
    real = np.flatnonzero(labels != NOISE)
    sizes = np.bincount(labels[real], None if weights is None else weights[real], clusters)
    first = np.full(clusters, len(labels))
    np.minimum.at(first, labels[real], real)
    numbers = np.zeros(clusters + 1, dtype=np.int64)
    numbers[np.lexsort((first, -sizes))] = np.arange(1, clusters + 1)
    return numbers


@dataclass(frozen=True, eq=False, kw_only=True)
class ClusteringReport(Report):
    rows: IntVector
    weights: Vector | None = None

    @abstractmethod
    def memberships(self) -> Columns:
        """For each row its `cluster`, by public number, and any diagnostics of that choice."""

    def cluster_details(self) -> Columns:
        """More columns for table `clusters`, with a line for each cluster that has rows."""
        return {}

    @table("assignments", data=["cluster"])
    def assignments_table(self) -> Columns:
        """Each row's cluster, numbered from 1 by falling size; 0 is noise."""
        return {"row": self.rows, **self.memberships()}

    @table("clusters")
    def clusters_table(self) -> Columns:
        """Each cluster's number of rows, and its share of the total weight."""
        cluster = self.memberships()["cluster"]
        sizes, weights = np.bincount(cluster), np.bincount(cluster, self.weights)
        present = np.flatnonzero(sizes)
        return {
            "cluster": present,
            "size": sizes[present],
            "share": weights[present] / weights.sum(),
            **self.cluster_details(),
        }


def centres_columns(centres: Matrix, names: Sequence[str]) -> dict[str, Any]:
    titles = [inherited_name(name, ("cluster", "row", "label")) for name in names]
    return {"cluster": np.arange(1, len(centres) + 1), **dict(zip(titles, centres.T, strict=True))}
