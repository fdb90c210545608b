"""Tables drawn by their relative increments."""

import numpy as np

from engine.components.charts import tiles_panel
from engine.core.arrays import IntVector, Matrix
from engine.core.charts import Chart
from engine.tables.counts import Counts

LEGEND = "Observed / expected - 1"


def increments_panel(
    title: str, counts: Counts, increments: Matrix, rows: IntVector, columns: IntVector
) -> Chart:
    """With the rows and the columns in these orders."""
    return tiles_panel(
        title,
        [counts.row_labels[at] for at in rows.tolist()],
        [counts.column_labels[at] for at in columns.tolist()],
        increments[np.ix_(rows, columns)],
        LEGEND,
    )
