"""Clusters of a table's rows, or of its columns."""

from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from engine.clustering.hierarchy.tree import ward_seconds
from engine.clustering.inputs import (
    Clusters,
    calinski_harabasz,
    cluster_counts,
    distinct_rows,
    require_distinct,
)
from engine.clustering.partitions.effort import kmeans_effort
from engine.clustering.report import numbering
from engine.core.arrays import Matrix, Vector
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.tables.clusters_report import TableClusteringReport
from engine.tables.correspondence import decomposition_seconds, profiles, residuals
from engine.tables.counts import Counts, TableMethod

_MOST_BY_DEFAULT = 10


class Inputs(NamedTuple):
    counts: Counts
    row_counts: dict[str, int]
    points: Matrix
    masses: Vector
    inertia: float
    tried: list[int]


class TableClustering(TableMethod):
    """Groups the rows, or the columns, of a table of counts by their profiles, so that adding up
    each cluster loses as little of the chi-square as it can."""

    about: ClassVar[About] = About(
        name="table_clustering",
        title="Clusters in a table",
        question="Which rows of my table can be merged without losing its pattern?",
        sources=["Lebart and Mirkin, sections 2, 2.4 and 3"],
        example=Example("author", {"clusters": 3}),
    )

    axis: Literal["rows", "columns"] = "rows"
    """What to cluster."""
    algorithm: Literal["ward", "kmeans", "divisive"] = "ward"
    """Merge from the bottom up, move centres, or split from the top down."""
    clusters: Clusters | None = None
    """A number, or a list to choose from by Calinski and Harabasz's index. By default 2 up to half
    the lines, and at most 10."""
    starts: int = Field(default=50, ge=1, le=100_000)
    """For `kmeans`."""

    def cost(self, profile: Profile) -> Cost:
        lines, width = self.shape(profile)[:: 1 if self.axis == "rows" else -1]
        effort = kmeans_effort(int(lines), int(width), self.starts)
        seconds = {
            "ward": ward_seconds(lines, width),
            # The fewer the lines are for their width, the sooner they settle.
            "kmeans": (0.4 + 12 / (width + 2)) * effort.seconds(self._counts(int(lines))),
            "divisive": 1.2e-4 * lines + 4 * decomposition_seconds(lines, width),
        }[self.algorithm]
        return self.table_cost(
            profile,
            5e-6 * width + 2.5e-5 * min(lines, 200) + decomposition_seconds(lines, width) + seconds,
            lines * (14 * width + 30),
            "Use the algorithm 'kmeans' with fewer 'starts', or a smaller table.",
        )

    def check(self, data: Dataset) -> Inputs:
        table = self.counts(data).without_empty()
        counts = table if self.axis == "rows" else table.transposed()
        found = residuals(counts.values)
        if not found.inertia:
            detail = f"All the {self.axis} have the same profile, so there is nothing to cluster."
            raise InputError("no_association", detail)
        points, asked = (
            profiles(counts.values, found.column_masses),
            self._counts(len(counts.values)),
        )
        require_distinct(points, asked[0])
        distinct = distinct_rows(points, asked[-1])
        tried = [count for count in asked if count <= distinct]
        return Inputs(counts, table.row_counts, points, found.row_masses, found.inertia, tried)

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> TableClusteringReport:
        from engine.clustering.hierarchy.ward import ward_tree
        from engine.clustering.partitions.kmeans import kmeans
        from engine.clustering.partitions.nearest import nearest
        from engine.tables.divisive import LARGEST_EXACT, divide

        counts, row_counts, points, masses, inertia, tried = inputs
        details: dict[str, Any] = {}
        if self.algorithm == "kmeans":
            fits = kmeans(points, masses, tried, self.starts, seed, runner)
            within = np.array([found.fit.loss for found in fits])
        else:
            if self.algorithm == "ward":
                seconds = ward_seconds(*points.shape)
                (tree,) = runner.map(partial(ward_tree, points), [masses], seconds=seconds)
            else:
                division = divide(counts.values)
                tree = division.tree
                details = {"mu": division.mu, "exact": len(points) <= LARGEST_EXACT}
            details["tree"] = tree
            within = np.cumsum(np.append(0, tree.losses))[len(points) - np.array(tried)]
        scores = np.array(
            [
                calinski_harabasz(each, inertia, len(points), count)
                for each, count in zip(within, tried, strict=True)
            ]
        )
        chosen = int(np.nan_to_num(scores, nan=-1).argmax())
        if self.algorithm == "kmeans":
            labels = nearest(points, fits[chosen].fit.model).labels
            details = {"starts": fits[chosen].starts, "reached": fits[chosen].reached}
        else:
            labels = tree.cut(tried[chosen])
        return TableClusteringReport(
            rows=np.arange(1, len(points) + 1),
            weights=masses,
            counts=counts,
            row_counts=row_counts,
            noun=self.axis.removesuffix("s"),
            inertia=inertia,
            cluster=numbering(labels, tried[chosen], counts.values.sum(axis=1))[labels],
            tried=tried,
            within=within,
            scores=scores,
            chosen=chosen,
            **details,
        )

    def _counts(self, lines: int) -> list[int]:
        most = min(max(lines // 2, 2), _MOST_BY_DEFAULT)
        return cluster_counts(self.clusters or range(2, most + 1))
