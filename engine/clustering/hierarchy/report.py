"""What `ward_clustering` reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.clustering.charts import cloud_chart, criterion_chart
from engine.clustering.hierarchy.dendrogram import dendrogram
from engine.clustering.hierarchy.tree import Hierarchy
from engine.clustering.inputs import Cloud
from engine.clustering.partitions.models import NearestCentre
from engine.clustering.report import ClusteringReport, centres_columns
from engine.core.arrays import IntVector, Matrix
from engine.core.charts import MUTED, Chart, layer
from engine.core.report import Columns, Notice, RowCounts, chart, counted, table

_MOST_NODES = 400  # of the spanning tree in its chart


class WardSummary(RowCounts):
    clusters: int
    within_ss: float
    """The weighted sum of squares within clusters, after any consolidation."""
    total_ss: float
    explained: float
    """The share of the sum of squares that lies between clusters."""
    calinski_harabasz: float | None
    """Of the tree's cut."""
    moved: int
    """Rows that consolidation put in another cluster."""
    leaves: int
    """The rows or subclusters that the tree begins with."""
    exact: bool
    """False if the tree's leaves are subclusters of differing rows."""


@dataclass(frozen=True, eq=False, kw_only=True)
class WardReport(ClusteringReport):
    cloud: Cloud
    found: Hierarchy
    fit: NearestCentre
    labels: IntVector  # for each row, after any consolidation
    within: float  # likewise
    names: Callable[[IntVector], Sequence[str]]  # of the rows at these positions

    def summary(self) -> WardSummary:
        found, unit = self.found, self.fit.unit
        score = found.scores[found.chosen]
        return WardSummary(
            rows_used=len(self.rows),
            rows_dropped=self.cloud.rows_dropped,
            clusters=len(found.centres),
            within_ss=self.within * unit * unit,
            total_ss=found.total * unit * unit,
            explained=max(1 - self.within / found.total, 0),
            calinski_harabasz=score if np.isfinite(score) else None,
            moved=int(np.count_nonzero(self.labels != found.labels[found.leaves.leaf_of])),
            leaves=found.tree.leaves,
            exact=found.exact,
        )

    def headline(self) -> str:
        summary = self.summary()
        return (
            f"Ward's tree cut into {counted(summary.clusters, 'cluster')} explains "
            f"{summary.explained:.1%} of the variance."
        )

    def warnings(self) -> list[Notice]:
        detail = (
            f"The tree joins {self.found.tree.leaves:,} tight subclusters, not single rows. Raise "
            f"'leaves' to {len(self.rows)} for the exact tree."
        )
        condensed = [] if self.found.exact else [Notice(code="condensed", detail=detail)]
        return [*self.cloud.notices, *condensed, *choice_notices(self.found)]

    def model(self) -> NearestCentre:
        return self.fit

    def memberships(self) -> Columns:
        leaves = {"leaf": self.found.leaves.leaf_of + 1} if self._condensed else {}
        return {"cluster": np.array(self.fit.numbers)[self.labels], **leaves}

    @table("centers")
    def centres_table(self) -> Columns:
        """Each cluster's mean in each column."""
        return centres_table(self.cloud, self.fit.centres, self.fit.numbers)

    @table("merges")
    def merges_table(self) -> Columns:
        """Each merge. In `left` and `right`, -i is row i (or `leaf` i, if the assignments have
        leaves) and s is the result of step s. `index` is the loss of inertia, with weights that sum
        to 1, and `height` is that of R's ward.D2."""
        tree, unit = self.found.tree, self.fit.unit
        return {
            **tree.merges(self._numbers, np.bincount(self.found.leaves.leaf_of)),
            "index": tree.losses / self.cloud.size * unit * unit,
            "share": tree.losses / self.found.total,
            "height": np.sqrt(2 * tree.losses) * unit,
        }

    @table("candidates")
    def candidates_table(self) -> Columns:
        """Each cut that was tried."""
        return candidates_table(self.found, self.fit.unit)

    @table("spanning_tree")
    def spanning_table(self) -> Columns:
        """The edges of the minimum spanning tree of the rows (or leaves), from the shortest."""
        from engine.clustering.hierarchy.spanning import spanning_tree

        edges, lengths = spanning_tree(self.found.leaves.points)
        first, second = self._numbers[edges].T
        return {"first": first, "second": second, "length": lengths * self.fit.unit}

    @chart("dendrogram")
    def dendrogram_chart(self) -> Chart:
        """The last 59 merges, coloured by the tree's cut."""
        found, leaf_of = self.found, self.found.leaves.leaf_of
        first_rows = np.unique(leaf_of, return_index=True)[1]
        return dendrogram(
            found.tree,
            np.sqrt(2 * found.tree.losses) * self.fit.unit,
            "Height",
            lambda leaves: self.names(first_rows[leaves]),
            np.array(self.fit.numbers)[found.labels],
            np.bincount(leaf_of),
        )

    @chart("spanning_tree")
    def spanning_chart(self) -> Chart | None:
        """The minimum spanning tree, found in the whole space and drawn on the principal plane.
        Crossing edges show where the plane misleads. Of many rows, one stands for each branch."""
        from engine.clustering.hierarchy.spanning import spanning_tree

        tree, cloud = self.found.tree, self.cloud
        if cloud.points.shape[1] == 1:
            return None
        branches = tree.branches(min(tree.leaves, _MOST_NODES))[self.found.leaves.leaf_of]
        kept = np.sort(np.unique(branches, return_index=True)[1])
        shown = replace(cloud, points=cloud.points[kept], rows=cloud.rows[kept])
        plane = cloud_chart(shown, self.memberships()["cluster"][kept])
        (dots,) = plane["layer"]
        places = np.array([(dot["x"], dot["y"]) for dot in dots["data"]["values"]])
        ends = places[spanning_tree(shown.points).edges].reshape(-1, 4).T
        edges = layer(
            {"type": "rule", "color": MUTED, "tooltip": None},
            dict(zip(("x", "y", "x2", "y2"), ends, strict=True)),
            x=dots["encoding"]["x"],
            y=dots["encoding"]["y"],
            x2={"field": "x2"},
            y2={"field": "y2"},
        )
        return plane | {"title": "Minimum spanning tree", "layer": [edges, dots]}

    @chart("clusters")
    def clusters_chart(self) -> Chart:
        """The rows by cluster."""
        return cloud_chart(self.cloud, self.memberships()["cluster"])

    @chart("criterion")
    def candidates_chart(self) -> Chart | None:
        """Calinski and Harabasz's index of each cut."""
        found = self.found
        return criterion_chart(found.counts, found.scores, "Calinski-Harabasz", found.chosen)

    @property
    def _condensed(self) -> bool:
        return self.found.tree.leaves < len(self.rows)

    @property
    def _numbers(self) -> IntVector:
        return np.arange(1, self.found.tree.leaves + 1) if self._condensed else self.rows


def centres_table(cloud: Cloud, centres: Matrix, numbers: Sequence[int]) -> Columns:
    values = cloud.units.values(centres[np.argsort(numbers[:-1])])
    return centres_columns(values, cloud.units.columns)


def choice_notices(found: Hierarchy) -> list[Notice]:
    detail = "The largest number of clusters tried was chosen: there may be more, or none."
    at_the_end = 2 <= found.chosen == len(found.counts) - 1 and found.within[-1] > 0
    return [Notice(code="largest_number_chosen", detail=detail)] if at_the_end else []


def candidates_table(found: Hierarchy, unit: float) -> Columns:
    return {
        "clusters": found.counts,
        "within_ss": found.within * unit * unit,
        "calinski_harabasz": np.where(np.isfinite(found.scores), found.scores, np.nan),
    }
