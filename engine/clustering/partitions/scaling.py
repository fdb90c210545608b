"""Clustering with optimal scaling, by van Buuren and Heiser's alternating least squares.

Give each category an indicator, centred and divided by the root of its share, and hold an ordinal
column to one rising combination of its indicators. The fit is then the trace of L'BL in that
space, and the steps need only the table of clusters by categories.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.clustering.partitions.alternation import RowSteps
from engine.clustering.partitions.effort import scaling_effort
from engine.clustering.partitions.kmeans import starting_labels
from engine.clustering.partitions.nearest import nearest
from engine.clustering.partitions.scaling_model import Layout, Scaling
from engine.clustering.partitions.search import Found, best_partitions
from engine.core.arrays import BoolVector, IntVector, Matrix, Vector
from engine.core.kernels import kernel
from engine.core.runner import INLINE, Runner

_MOST_POWER_STEPS = 4
_STILL = 1e-6  # the change in a quantification at which it is settled
_ROUNDING = 1e-9


def scaled_clusters(
    cells: Matrix,
    weights: Vector,
    layout: Layout,
    counts: Sequence[int],
    dimensions: int | None = None,
    starts: int = 20,
    seed: int = 0,
    runner: Runner = INLINE,
) -> list[Found[Scaling]]:
    """`cells` holds category codes and standardised numbers, with NaN where missing."""
    effort, steps = (
        scaling_effort(len(cells), cells.shape[1], starts),
        partial(_ScalingSteps, layout, dimensions),
    )
    return best_partitions(steps, cells, weights, counts, effort, seed, runner)


def row_scores(cells: Matrix, layout: Layout, loadings: Matrix) -> Matrix:
    scores = np.zeros((len(cells), loadings.shape[1]))
    _add_loadings(cells, layout.starts, layout.numeric, loadings, scores)
    return scores


class _ScalingSteps(RowSteps[Scaling]):
    def __init__(
        self, layout: Layout, dimensions: int | None, cells: Matrix, weights: Vector, clusters: int
    ) -> None:
        super().__init__(cells, weights / weights.sum(), clusters)
        self.layout = layout
        self.dimensions = max(min(dimensions or clusters, clusters - 1, layout.rank), 1)
        self.owners = np.repeat(np.arange(cells.shape[1]), np.diff(layout.starts))
        self.is_category = ~layout.numeric[self.owners]
        totals = self._table(self.weights)[0]
        self.roots = np.sqrt(np.where(self.is_category, totals, 1))
        self.inverse_roots = _quotient(np.ones(len(totals)), self.roots)
        self.shares = _quotient(totals, self._by_column(totals)) * self.is_category
        self.ranked = layout.ordinal[self.owners]
        self.values = self._standardised(np.arange(len(totals), dtype=np.float64))
        self.change = 0.0

    @property
    def directions(self) -> Vector:
        """Each ordinal column's quantification among its indicators, of length 1."""
        return self.values * self.roots

    def seed(self, rng: np.random.Generator) -> Scaling:
        """Random axes, turned towards the multiple correspondence analysis by power steps."""
        axes = rng.normal(size=(len(self.roots), self.clusters + 2))
        for _ in range(rng.integers(1, _MOST_POWER_STEPS + 1)):
            sums = [self._table(self.weights * each)[0] for each in self._scores(axes).T]
            axes = np.linalg.qr((self._centred(np.array(sums)) * self.inverse_roots).T)[0]
        self.labels = starting_labels(self._scores(axes), self.weights, self.clusters, rng)
        return self.estimate()

    def assign(self, model: Scaling) -> float:
        scores = row_scores(self.points, self.layout, model.loadings)
        labels, squares, _ = nearest(scores, model.centres)
        return self.relabel(labels, lambda: squares)

    def estimate(self) -> Scaling:
        masses = np.bincount(self.labels, self.weights, self.clusters)
        table = self._centred(self._table(self.weights, self.labels))
        per_root = _quotient(np.ones(len(masses)), np.sqrt(masses))[:, None]
        free = table * self.inverse_roots * per_root
        if self.ranked.any():
            self._requantify(free)
        left, values, right = np.linalg.svd(self._restricted(free), full_matrices=False)
        kept = slice(self.dimensions)
        real = values[kept] > _ROUNDING * values[0]
        return Scaling(
            centres=left[:, kept] * values[kept] * per_root,
            loadings=np.ascontiguousarray(right[kept].T * real * self.inverse_roots[:, None]),
            quantifications=self.values,
            discrimination=np.add.reduceat(
                (right[kept].T * values[kept]) ** 2, self.layout.starts[:-1]
            ),
            between=float(values @ values),
        )

    def escape(self, model: Scaling) -> bool:
        return self.change > _STILL

    def loss(self, model: Scaling) -> float:
        return max(self.dimensions - model.criterion, 0)

    def _requantify(self, free: Matrix) -> None:
        from scipy.optimize import isotonic_regression

        axes = np.linalg.svd(self._restricted(free), full_matrices=False)[0][:, : self.dimensions]
        along = axes.T @ free
        targets = (along * self._by_column(along * self.directions)).sum(axis=0)
        targets = _quotient(targets, np.sqrt(self._by_column(targets**2))) * self.inverse_roots
        # Lifting each column above the last lets one monotone regression serve them all.
        lifts = 3 * np.abs(targets).max() * self.owners
        rising = isotonic_regression(targets + lifts, weights=self.roots**2 + 1e-300).x - lifts
        new = self._standardised(rising)
        new = np.where(self._by_column(new**2) > 0, new, self.values)
        self.change, self.values = float(np.abs((new - self.values) * self.roots).max()), new

    def _restricted(self, free: Matrix) -> Matrix:
        if not self.ranked.any():
            return free
        return np.where(
            self.ranked, self._by_column(free * self.directions) * self.directions, free
        )

    def _standardised(self, values: Vector) -> Vector:
        centred = (values - self._by_column(values * self.shares)) * self.ranked
        lengths = np.sqrt(self._by_column((centred * self.roots) ** 2))
        return _quotient(centred, lengths * (lengths > _ROUNDING))

    def _by_column(self, values: Vector | Matrix) -> Vector | Matrix:
        """In each slot, the sum over the slots of its column."""
        return np.add.reduceat(values, self.layout.starts[:-1], axis=-1)[..., self.owners]

    def _scores(self, axes: Matrix) -> Matrix:
        loadings = axes.T * self.inverse_roots
        loadings -= self._by_column(loadings * self.shares)
        return row_scores(self.points, self.layout, np.ascontiguousarray(loadings.T))

    def _centred(self, table: Matrix) -> Matrix:
        return table - self.shares * self._by_column(table)

    def _table(self, weights: Vector, labels: IntVector | None = None) -> Matrix:
        """The weight in each slot, by cluster or in all."""
        table = np.zeros((1 if labels is None else self.clusters, self.layout.starts[-1]))
        labels = np.zeros(len(weights), dtype=np.int64) if labels is None else labels
        _cross(self.points, self.layout.starts, self.layout.numeric, weights, labels, table)
        return table


def _quotient(above: Vector, below: Vector) -> Vector:
    """0 where the divisor is: for categories that a sample lacks, and clusters that are empty."""
    return np.divide(above, below, out=np.zeros(len(above)), where=below != 0)


@kernel()
def _cross(
    cells: Matrix,
    starts: IntVector,
    numeric: BoolVector,
    weights: Vector,
    labels: IntVector,
    table: Matrix,
) -> None:
    for i in range(len(cells)):
        line = table[labels[i]]
        for j in range(len(numeric)):
            if not np.isnan(cells[i, j]):
                slot = starts[j] if numeric[j] else starts[j] + int(cells[i, j])
                line[slot] += weights[i] * cells[i, j] if numeric[j] else weights[i]


@kernel()
def _add_loadings(
    cells: Matrix, starts: IntVector, numeric: BoolVector, loadings: Matrix, scores: Matrix
) -> None:
    for i in range(len(cells)):
        for j in range(len(numeric)):
            if not np.isnan(cells[i, j]):
                slot = starts[j] if numeric[j] else starts[j] + int(cells[i, j])
                value = cells[i, j] if numeric[j] else 1.0
                for axis in range(scores.shape[1]):
                    scores[i, axis] += value * loadings[slot, axis]
