"""What `table_clustering` reports."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.clustering.charts import criterion_chart
from engine.clustering.hierarchy.dendrogram import dendrogram
from engine.clustering.hierarchy.tree import Tree
from engine.clustering.report import ClusteringReport
from engine.components.factors import Spectrum
from engine.core.arrays import IntVector, Vector
from engine.core.charts import COLORS, MUTED, Chart, figure
from engine.core.maps import Points, map_panel
from engine.core.report import Columns, Notice, RowCounts, chart, counted, table
from engine.tables.correspondence import Correspondence, correspondence
from engine.tables.counts import Counts


class TableClusteringSummary(RowCounts):
    clusters: int
    total_inertia: float
    share: float
    """Of the inertia, and so of the chi-square, that the table keeps when each cluster is added
    up into one line."""
    exact: bool | None
    """Whether each division is proved the best; null for the other algorithms."""
    starts: int | None
    starts_reaching_best: int | None


@dataclass(frozen=True, eq=False, kw_only=True)
class TableClusteringReport(ClusteringReport):
    counts: Counts  # with what is clustered as its rows
    row_counts: dict[str, int]
    noun: str
    inertia: float
    cluster: IntVector
    tried: list[int]
    within: Vector  # inertia, for each number tried
    scores: Vector
    chosen: int
    tree: Tree | None = None
    mu: Vector | None = None
    exact: bool | None = None
    starts: int | None = None
    reached: int | None = None

    def summary(self) -> TableClusteringSummary:
        return TableClusteringSummary(
            **self.row_counts,
            clusters=int(self.cluster.max()),
            total_inertia=self.inertia,
            share=self._shares[self.chosen],
            exact=self.exact,
            starts=self.starts,
            starts_reaching_best=self.reached,
        )

    def headline(self) -> str:
        summary, lines = self.summary(), counted(len(self.cluster), self.noun)
        clusters = counted(summary.clusters, "cluster")
        return f"In {clusters}, the {lines} keep {summary.share:.1%} of the table's chi-square."

    def warnings(self) -> list[Notice]:
        return self.counts.notices

    def memberships(self) -> Columns:
        return {"cluster": self.cluster}

    @table("assignments", data=["cluster"])
    def assignments_table(self) -> Columns:
        """Each row's or column's cluster, numbered from 1 by falling mass."""
        return {**self.counts.row_keys, "cluster": self.cluster, "mass": self.weights}

    @table("reduced")
    def reduced_table(self) -> Columns:
        """The table with each cluster added up."""
        sums = np.zeros((self.cluster.max(), self.counts.values.shape[1]))
        np.add.at(sums, self.cluster - 1, self.counts.values)
        return {
            "cluster": np.repeat(np.arange(1, len(sums) + 1), sums.shape[1]),
            "across": self.counts.column_labels * len(sums),
            "count": sums.ravel(),
        }

    @table("merges")
    def merges_table(self) -> Columns | None:
        """Each merge, or each division from the last to the first. In `left` and `right`, -i is
        line i of the assignments and s is the result of step s. `index` is the loss of inertia, and
        `eigenvalue` that of the same rank from the top."""
        if not (tree := self.tree):
            return None
        eigenvalues, top = np.zeros(tree.leaves - 1), self._axes.eigenvalues
        eigenvalues[: len(top)] = top
        return {
            **tree.merges(np.arange(1, tree.leaves + 1)),
            "index": tree.losses,
            "share": tree.losses / self.inertia,
            "eigenvalue": eigenvalues[::-1],
            **({} if self.mu is None else {"mu": self.mu}),
        }

    @table("eigenvalues")
    def eigenvalues_table(self) -> Columns:
        """Of the table's correspondence analysis. The k largest bound the k largest indices."""
        return self._spectrum.columns()

    @table("candidates")
    def candidates_table(self) -> Columns:
        """Each number of clusters that was tried."""
        scores = np.where(np.isfinite(self.scores), self.scores, np.nan)
        return {"clusters": self.tried, "share": self._shares, "calinski_harabasz": scores}

    @chart("dendrogram")
    def dendrogram_chart(self) -> Chart | None:
        """The top of the tree, coloured by cluster."""
        if not (tree := self.tree):
            return None

        def names(leaves: IntVector) -> list[str]:
            return [self.counts.row_labels[at] for at in leaves.tolist()]

        # A division may explain less than a later one, so each stands at all the inertia in it.
        heights, title = tree.losses, "Loss of inertia"
        if self.exact is not None:
            inside = [0.0] * tree.leaves
            for (left, right), loss in zip(tree.children.tolist(), heights.tolist(), strict=True):
                inside.append(inside[left] + inside[right] + loss)
            heights, title = np.array(inside[tree.leaves :]), "Inertia within the branch"
        return dendrogram(tree, heights, title, names, self.cluster, noun=self.noun)

    @chart("map")
    def map_chart(self) -> Chart:
        """The clusters on the first plane of the correspondence analysis."""
        labels, points = np.array(self.counts.row_labels, dtype=object), self._axes.rows.coordinates
        shown = np.minimum(self.cluster, len(COLORS) + 1)
        names = [*(f"Cluster {number + 1}" for number in range(len(COLORS))), "Others"]
        groups = [
            Points(name, labels[shown == number].tolist(), points[shown == number], color)
            for number, (name, color) in enumerate(zip(names, [*COLORS, MUTED], strict=True), 1)
        ]
        return figure(map_panel("Clusters", groups, axis_titles=self._spectrum.axis_titles()))

    @chart("criterion")
    def candidates_chart(self) -> Chart | None:
        """Calinski and Harabasz's index of each number of clusters."""
        return criterion_chart(self.tried, self.scores, "Calinski-Harabasz", self.chosen)

    @property
    def _shares(self) -> Vector:
        return np.clip(1 - self.within / self.inertia, 0, 1)

    @cached_property
    def _axes(self) -> Correspondence:
        return correspondence(self.counts.values, 2)

    @property
    def _spectrum(self) -> Spectrum:
        return Spectrum(self._axes.eigenvalues, self.inertia)
