"""Clusters of a table's rows and columns at once."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from engine.clustering.report import numbering
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.tables.correspondence import decomposition_seconds, residuals
from engine.tables.counts import Counts, TableMethod
from engine.tables.two_way_report import TwoWayReport

_NAMES = {
    "chi_square": "chi-square",
    "mutual_information": "mutual information",
    "reverse_kl": "divergence from independence",
}


class TwoWayClustering(TableMethod):
    """Groups the rows and the columns of a table of counts together, so that the small table of
    their blocks keeps as much of the dependence as it can."""

    about: ClassVar[About] = About(
        name="two_way_clustering",
        title="Two-way clustering",
        question="Which small table of blocks best stands for my large one?",
        sources=["Bock, section 4(4)", "Lebart and Mirkin, section 2.1"],
        example=Example("author", {"row_clusters": 3, "column_clusters": 4, "starts": 20}),
    )

    row_clusters: int = Field(default=2, ge=2, le=1000)
    """How many groups of rows."""
    column_clusters: int = Field(default=2, ge=2, le=1000)
    """How many groups of columns."""
    criterion: Literal["chi_square", "mutual_information", "reverse_kl"] = "chi_square"
    """What the reduced table is to keep. `reverse_kl` needs a table without zeros."""
    starts: int = Field(default=50, ge=1, le=100_000)
    """Starting partitions to improve."""

    def cost(self, profile: Profile) -> Cost:
        rows, columns = self.shape(profile)
        searching = self.starts * self._start_seconds(rows, columns)
        by_cluster = (rows + columns) * (self.row_clusters + self.column_clusters)
        return self.table_cost(
            profile,
            decomposition_seconds(rows, columns) + searching,
            10 * rows * columns + 6 * by_cluster + self.starts * (rows + columns),
            "Lower 'starts' or the numbers of clusters.",
        )

    def check(self, data: Dataset) -> Counts:
        counts = self.counts(data).without_empty()
        for parameter, lines in zip(
            ("row_clusters", "column_clusters"), counts.values.shape, strict=True
        ):
            if getattr(self, parameter) > lines:
                detail = f"The table has only {lines} lines to make them of; lower '{parameter}'."
                raise InputError("too_many_clusters", detail, parameter=parameter)
        if not residuals(counts.values).inertia:
            detail = "All the rows have the same profile, so there is nothing to cluster."
            raise InputError("no_association", detail)
        if self.criterion == "reverse_kl" and not counts.values.all():
            row, column = np.argwhere(counts.values == 0)[0]
            detail = (
                f"'reverse_kl' is infinite, since row '{counts.row_labels[row]}' has no count in "
                f"column '{counts.column_labels[column]}'. Use 'mutual_information'."
            )
            raise InputError("empty_cell", detail, parameter="criterion")
        return counts

    def run(self, inputs: Counts, seed: int, runner: Runner) -> TwoWayReport:
        from engine.tables.two_way import dependence, reduced, two_way_partition

        values, clusters = inputs.values, (self.row_clusters, self.column_clusters)
        seconds = self._start_seconds(*values.shape)
        best = two_way_partition(
            values, clusters, self.criterion, self.starts, seed, runner, seconds=seconds
        )
        assert best.fit
        rows, columns = (
            numbering(labels, clusters[side], values.sum(axis=1 - side))[labels]
            for side, labels in enumerate(best.fit.model)
        )
        unit = inputs.total if self.criterion == "chi_square" else 1
        return TwoWayReport(
            counts=inputs,
            name=_NAMES[self.criterion],
            row_cluster=rows,
            column_cluster=columns,
            blocks=reduced(values, (rows - 1, columns - 1)),
            kept=-best.fit.loss * unit,
            full=dependence(values, self.criterion) * unit,
            starts=best.starts,
            reached=best.reached,
        )

    def _start_seconds(self, rows: float, columns: float) -> float:
        lines, clusters = rows + columns, self.row_clusters + self.column_clusters
        blocks = self.row_clusters * self.column_clusters
        step = 5.5e-4 + 6e-10 * rows * columns + lines * (7e-8 + 3e-9 * blocks)
        return lines**0.3 * (clusters / 4) ** 0.9 * step
