"""What `two_way_clustering` reports."""

from dataclasses import dataclass

import numpy as np

from engine.components.charts import tiles_panel
from engine.core.arrays import IntVector, Matrix
from engine.core.charts import Chart, figure
from engine.core.report import Columns, Notice, Report, RowCounts, chart, table
from engine.tables.correspondence import residuals
from engine.tables.counts import Counts
from engine.tables.pictures import LEGEND, increments_panel


class TwoWaySummary(RowCounts):
    criterion: float
    """Of the reduced table: its chi-square, or a divergence in nats."""
    full_criterion: float
    """The same, of the whole table."""
    share: float
    """`criterion` over `full_criterion`."""
    starts: int
    starts_reaching_best: int


@dataclass(frozen=True, eq=False, kw_only=True)
class TwoWayReport(Report):
    counts: Counts
    name: str
    row_cluster: IntVector
    column_cluster: IntVector
    blocks: Matrix
    kept: float
    full: float
    starts: int
    reached: int

    def summary(self) -> TwoWaySummary:
        return TwoWaySummary(
            **self.counts.row_counts,
            criterion=self.kept,
            full_criterion=self.full,
            share=min(self.kept / self.full, 1),
            starts=self.starts,
            starts_reaching_best=self.reached,
        )

    def headline(self) -> str:
        shape = "{} by {}".format(*self.blocks.shape)
        return f"Reduced to {shape}, the table keeps {self.summary().share:.1%} of its {self.name}."

    def warnings(self) -> list[Notice]:
        return self.counts.notices

    @table("assignments", data=["cluster"])
    def assignments_table(self) -> Columns:
        """Each row's cluster, numbered from 1 by falling mass."""
        return {**self.counts.row_keys, "cluster": self.row_cluster}

    @table("column_assignments", data=["cluster"])
    def column_assignments_table(self) -> Columns:
        """Each column's cluster, likewise."""
        return {"label": self.counts.column_labels, "cluster": self.column_cluster}

    @table("reduced")
    def reduced_table(self) -> Columns:
        """Each block's count, and its `increment`: observed over expected, less 1."""
        rows, columns = 1 + np.indices(self.blocks.shape).reshape(2, -1)
        return {
            "row_cluster": rows,
            "column_cluster": columns,
            "count": self.blocks.ravel(),
            "increment": residuals(self.blocks).increments.ravel(),
        }

    @chart("blocks")
    def blocks_chart(self) -> Chart:
        """The table in the order of its clusters, beside the reduced table."""
        orders = (
            np.argsort(each, kind="stable") for each in (self.row_cluster, self.column_cluster)
        )
        observed = residuals(self.counts.values).increments
        rows, columns = ([f"Cluster {at + 1}" for at in range(size)] for size in self.blocks.shape)
        return figure(
            increments_panel("The table, by cluster", self.counts, observed, *orders),
            tiles_panel("Reduced", rows, columns, residuals(self.blocks).increments, LEGEND),
        )
