"""The determinantal criterion with outliers: Bock's (13), and with one cluster the MCD."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from engine.clustering.partitions.alternation import RowSteps, fill_empty
from engine.clustering.partitions.effort import trimmed_effort
from engine.clustering.partitions.nearest import centroids, nearest, project, scatters
from engine.clustering.partitions.search import Found, best_partitions
from engine.clustering.partitions.whitening import DEGENERATE, Whitening, whiten
from engine.clustering.seeding import spread_rows
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.core.runner import INLINE, Runner

_EDGE = 12  # rows on each side of the trimming boundary that are tried in exchanges
_GAIN = 1e-9  # the least share of the determinant that an exchange must save
_SLIVER = 1e-9  # of a row's weight: rounding, not a part that is kept or trimmed


class Ellipsoids(NamedTuple):
    masses: Vector
    centres: Matrix
    metric: Whitening  # of W divided by the retained weight


def trimmed_clusters(
    points: Matrix,
    weights: Vector,
    counts: Sequence[int],
    share: float,
    starts: int = 50,
    seed: int = 0,
    runner: Runner = INLINE,
) -> list[Found[Ellipsoids]]:
    """The least determinant of the pooled scatter, with this `share` of the weight left out.

    The points' bulk should be centred, with a spread near 1 in each column.
    """
    effort = trimmed_effort(len(points), points.shape[1], starts)
    steps = partial(_TrimmedSteps, share)
    return best_partitions(steps, points, weights, counts, effort, seed, runner)


def retained(
    points: Matrix, weights: Vector, share: float, model: Ellipsoids
) -> tuple[IntVector, Vector, Vector]:
    """Each row's nearest cluster, its squared Mahalanobis distance, and the weight it keeps."""
    whitener = model.metric.whitener
    labels, squares, _ = nearest(project(points, whitener), project(model.centres, whitener))
    return labels, squares, _Trimmer(weights, share).kept(squares)


class _Trimmer:
    def __init__(self, weights: Vector, share: float) -> None:
        self.weights, self.budget = weights, share * weights.sum()
        enough = np.searchsorted(np.sort(weights).cumsum(), self.budget * (1 - 1e-12))
        self.most = min(int(enough) + 1, len(weights))  # rows that can be trimmed

    def kept(self, squares: Vector) -> Vector:
        """Only the row on the boundary may keep a part of its weight."""
        if not self.budget:
            return self.weights.copy()
        far = np.flatnonzero(squares >= np.partition(squares, -self.most)[-self.most])
        kept, spare = self.weights.copy(), self.weights[far]
        if spare.sum() <= self.budget + _SLIVER * spare.min():
            kept[far] = 0
            return kept
        far = far[np.argsort(-squares[far])]
        spare = self.weights[far]
        left = spare.cumsum() - self.budget
        kept[far] = np.where(left > (1 - _SLIVER) * spare, spare, left * (left > _SLIVER * spare))
        return kept


class _TrimmedSteps(RowSteps[Ellipsoids]):
    """Concentration steps [1]_, and then exchanges of single rows, which they cannot see.

    References
    ----------
    .. [1] Gallegos and Ritter (2005), "A robust method for cluster analysis".
    """

    def __init__(self, share: float, points: Matrix, weights: Vector, clusters: int) -> None:
        super().__init__(points, weights, clusters)
        self.trimmer, self.kept = _Trimmer(weights, share), np.zeros(len(points))

    def seed(self, rng: np.random.Generator) -> Ellipsoids:
        """The shape of a few rows, or a sphere; and centres spread out, but not to the outliers."""
        rows, columns = self.points.shape
        covariance = np.eye(columns)
        few = self.points[rng.choice(rows, min(columns + self.clusters, rows), replace=False)]
        centres = few.mean(axis=0, keepdims=True)
        if self.clusters == 1 or rng.random() < 0.5:
            covariance = (few - centres).T @ (few - centres) / len(few)
        metric = whiten(covariance)
        if metric.singular:
            metric = whiten(covariance + 0.01 * np.eye(columns))
        if self.clusters > 1:
            white = self.points @ metric.whitener
            gaps = nearest(white, few[:1] @ metric.whitener).first
            rank = int(rows * rng.uniform(0.1, 0.7))
            reach = np.partition(gaps, rank)[rank] or np.inf
            centres = self.points[spread_rows(white, self.weights, self.clusters, rng, None, reach)]
        return Ellipsoids(np.ones(self.clusters), centres, metric)

    def assign(self, model: Ellipsoids) -> float:
        self.white = self.points @ model.metric.whitener
        labels, self.squares, _ = nearest(self.white, model.centres @ model.metric.whitener)
        kept = self.trimmer.kept(self.squares)
        if self.clusters > 1 and not np.bincount(labels, kept, self.clusters).all():
            inside = labels[kept > 0]
            fill_empty(inside, lambda: self.squares[kept > 0], self.clusters)
            labels[kept > 0] = inside
        moved = (np.abs(kept - self.kept) > _SLIVER * kept) | (labels != self.labels) & (kept > 0)
        self.labels, self.kept = labels, kept
        return float(np.count_nonzero(moved) / len(labels))

    def estimate(self) -> Ellipsoids:
        masses, centres = centroids(self.points, self.kept, self.labels, self.clusters)
        scatter = scatters(self.points, self.kept, self.labels, centres, pooled=True)[0]
        return Ellipsoids(masses, centres, whiten(scatter / masses.sum()))

    def loss(self, model: Ellipsoids) -> float:
        # One flat cluster is the MCD's true answer; several may only split a rounded column.
        penalty = DEGENERATE if model.metric.singular and self.clusters > 1 else 1
        return penalty * math.exp(model.metric.log_determinant / self.points.shape[1])

    def escape(self, model: Ellipsoids) -> bool:
        if model.metric.singular or not model.masses.all():
            return False
        givers, takers = np.flatnonzero(self.kept), np.flatnonzero(self.kept < self.weights)
        givers, takers = (
            _lowest(givers, -self.squares[givers]),
            _lowest(takers, self.squares[takers]),
        )
        clusters = model.centres @ model.metric.whitener, model.masses
        wishes = self.labels.copy()
        ratio = _exchange(
            self.white, self.weights, *clusters, givers, takers, self.labels, self.kept, wishes
        )
        if ratio > 0 and np.count_nonzero(wishes != self.labels) > 1:
            self._try_together(wishes, model.metric.log_determinant + math.log(ratio))
        return ratio < 1 - _GAIN

    def _try_together(self, wishes: IntVector, log_determinant: float) -> None:
        """Transfers that pay one by one nearly always pay together, which saves a step for each."""
        before, self.labels = self.labels, wishes
        masses, _, metric = self.estimate()
        if metric.singular or not masses.all() or metric.log_determinant >= log_determinant:
            self.labels = before


def _lowest(rows: IntVector, values: Vector) -> IntVector:
    return rows[np.argpartition(values, _EDGE)[:_EDGE]] if len(rows) > _EDGE else rows


@subroutine(reorder=True)
def _determinant_ratio(
    white: Matrix,
    centres: Matrix,
    masses: Vector,
    total: float,
    giver: int,
    source: int,
    taker: int,
    target: int,
    amount: float,
) -> float:
    """New over old det W, when weight passes from a row in one cluster to a row in any.

    det W times the clusters' masses is the Gram determinant of the indicators and the columns,
    and that changes by rank two.
    """
    if masses[source] - amount <= _SLIVER * masses[source]:
        return np.inf
    leaving, entering, between = 0.0, 0.0, 0.0
    for j in range(white.shape[1]):
        out, into = white[giver, j] - centres[source, j], white[taker, j] - centres[target, j]
        leaving, entering, between = (
            leaving + out * out,
            entering + into * into,
            between + out * into,
        )
    lost, gained, step = amount / masses[source], amount / masses[target], amount / total
    ratio = (1 - lost - step * leaving) * (1 + gained + step * entering)
    if source == target:
        return ratio + (lost + step * between) ** 2
    return (ratio + (step * between) ** 2) / ((1 - lost) * (1 + gained))


@kernel()
def _exchange(
    white: Matrix,
    weights: Vector,
    centres: Matrix,
    masses: Vector,
    givers: IntVector,
    takers: IntVector,
    labels: IntVector,
    kept: Vector,
    wishes: IntVector,
) -> float:
    """Make the best swap of a kept row for a trimmed one, or transfer to another cluster.

    Returns its ratio of determinants. Every transfer that would pay is noted in `wishes`.
    """
    total, least, move = 0.0, 1 - _GAIN, (-1, -1, -1, 0.0)
    for mass in masses:
        total += mass
    for giver in givers:
        for taker in takers:
            amount, target = min(kept[giver], weights[taker] - kept[taker]), labels[taker]
            ratio = _determinant_ratio(
                white, centres, masses, total, giver, labels[giver], taker, target, amount
            )
            if ratio < least:
                least, move = ratio, (giver, taker, target, amount)
    for row in range(len(kept)):
        for target in range(len(centres)):
            if kept[row] and target != labels[row]:
                ratio = _determinant_ratio(
                    white, centres, masses, total, row, labels[row], row, target, kept[row]
                )
                if ratio < 1 - _GAIN:
                    wishes[row] = target
                if ratio < least:
                    least, move = ratio, (row, row, target, 0.0)
    if move[0] >= 0:
        kept[move[0]] -= move[3]
        kept[move[1]] += move[3]
        labels[move[1]] = move[2]
    return least
