"""A table's rows added up by cluster."""

import numpy as np

from engine.core.arrays import IntVector, Matrix, Vector

_AFRESH = 1 / 3  # of the rows; if more move, gathering them costs more than adding up all
_CANCELLED = 1e-6  # of a column's total: a difference below this may be mostly rounding


def added_up(table: Matrix, labels: IntVector) -> Matrix:
    """The rows of each cluster."""
    return _indicators(labels, int(labels.max()) + 1) @ table


class RunningSums:
    """`added_up` for one partition after another, at the cost of the rows that move."""

    sums: Matrix

    def __init__(self, table: Matrix, totals: Vector, clusters: int) -> None:
        self.table, self.floors, self.clusters = table, _CANCELLED * totals, clusters
        self.labels = np.full(len(table), -1)

    def of(self, labels: IntVector) -> Matrix:
        """No cluster may be empty, and no cell negative."""
        moved = np.flatnonzero(labels != self.labels)
        if len(moved) > _AFRESH * len(labels):
            self.sums = added_up(self.table, labels)
        elif len(moved):
            joined, left = (
                _indicators(each[moved], self.clusters) for each in (labels, self.labels)
            )
            change = (joined - left) @ self.table[moved]
            self.sums = self.sums + change
            doubtful = ((change < 0) & (self.sums < self.floors)).any(axis=0)
            if doubtful.any():
                self.sums[:, doubtful] = added_up(self.table[:, doubtful], labels)
        self.labels = labels.copy()
        return self.sums


def _indicators(labels: IntVector, clusters: int) -> Matrix:
    return np.equal.outer(np.arange(clusters), labels).astype(np.float64)
