"""What `box_clustering` reports."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
import pyarrow as pa

from engine.core.charts import Chart, figure
from engine.core.report import Columns, Notice, Report, RowCounts, chart, table
from engine.tables.boxes import Box
from engine.tables.correspondence import residuals
from engine.tables.counts import Counts
from engine.tables.pictures import increments_panel

_LABELS = pa.list_(pa.string())


class BoxSummary(RowCounts):
    boxes: int
    """Fewer than were asked for if they leave nothing to explain."""
    share: float
    """Of the chi-square, in all the boxes."""
    chi_square: float


@dataclass(frozen=True, eq=False)
class BoxReport(Report):
    counts: Counts
    boxes: list[Box]

    def summary(self) -> BoxSummary:
        return BoxSummary(
            **self.counts.row_counts,
            boxes=len(self.boxes),
            share=min(sum(box.share for box in self.boxes), 1),
            chi_square=self.counts.total * residuals(self.counts.values).inertia,
        )

    def headline(self) -> str:
        if not self.boxes:
            return "The rows all have the same profile, so there is no box to find."
        subject = f"{len(self.boxes)} boxes account" if self.boxes[1:] else "One box accounts"
        return f"{subject} for {self.summary().share:.1%} of the table's chi-square."

    def warnings(self) -> list[Notice]:
        return self.counts.notices

    @table("boxes")
    def boxes_table(self) -> Columns:
        """Each box in turn. Its `increment` is observed over expected less 1, net of the earlier
        boxes; its `share` is of the chi-square."""
        boxes, counts = self.boxes, self.counts
        shares = np.array([box.share for box in boxes])
        rows = [list(compress(counts.row_labels, box.rows)) for box in boxes]
        columns = [list(compress(counts.column_labels, box.columns)) for box in boxes]
        return {
            "box": np.arange(1, len(boxes) + 1),
            "rows": pa.array(rows, _LABELS),
            "columns": pa.array(columns, _LABELS),
            "increment": np.array([box.increment for box in boxes]),
            "share": shares,
            "cumulative_share": np.cumsum(shares),
        }

    @chart("boxes")
    def boxes_chart(self) -> Chart | None:
        """The table beside the sum of its boxes, ordered so that the larger boxes stay whole."""
        if not self.boxes:
            return None
        boxes = sorted(self.boxes, key=lambda box: box.share)
        rows, columns = (
            np.array([box.rows for box in boxes]),
            np.array([box.columns for box in boxes]),
        )
        fitted = rows.T * [box.increment for box in boxes] @ columns
        orders = np.lexsort(~rows), np.lexsort(~columns)
        observed = residuals(self.counts.values).increments
        return figure(
            increments_panel("The table", self.counts, observed, *orders),
            increments_panel("Its boxes", self.counts, fitted, *orders),
        )
