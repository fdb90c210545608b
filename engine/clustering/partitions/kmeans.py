"""Weighted k-means: Bock's variance criterion (7)."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.clustering.groupings import totals
from engine.clustering.partitions.alternation import LARGE, Fit, RowSteps, alternate, fill_empty
from engine.clustering.partitions.effort import kmeans_effort
from engine.clustering.partitions.intervals import interval_means
from engine.clustering.partitions.nearest import centroids, nearest, own_distances
from engine.clustering.partitions.search import Found, best_partitions
from engine.clustering.seeding import spread_rows
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.core.runner import INLINE, Runner

_FAILED_JUMPS = 2
_PLAIN_STEPS, _MOMENTUM = 5, 0.93
_GAIN = 1e-12  # the least that counts as more than rounding
_FAINT = 1e-6  # a running total that has fallen to this share of the weight is summed afresh


def kmeans(
    points: Matrix,
    weights: Vector,
    counts: Sequence[int],
    starts: int = 20,
    seed: int = 0,
    runner: Runner = INLINE,
) -> list[Found[Matrix]]:
    """For each number of clusters, the centres with the least weighted sum of squares.

    `nearest` gives the rows' labels. With one column the result is exact.
    """
    if points.shape[1] > 1:
        effort = kmeans_effort(len(points), points.shape[1], starts)
        return best_partitions(
            MeanSteps, points, weights, counts, effort, seed, runner, favour_far_rows=True
        )
    return [
        Found(Fit(centres, float(weights @ nearest(points, centres).first), exact=True))
        for centres in runner.once(lambda: interval_means(points[:, 0], weights, counts))
    ]


def kmeans_from(points: Matrix, weights: Vector, centres: Matrix) -> Fit[Matrix]:
    """One descent, from these centres."""
    return alternate(MeanSteps(points, weights, len(centres)), np.ascontiguousarray(centres))


def starting_labels(
    view: Matrix, weights: Vector, clusters: int, rng: np.random.Generator
) -> IntVector:
    """A rough partition for another criterion to start from: around spread rows, or by k-means.

    The first varies more. The second copes with many columns, where a row's pull on its own mean
    keeps it from moving in any step but Hartigan's.
    """
    centres = view[spread_rows(view, weights, clusters, rng, rng.choice([1, 3]))]
    if rng.random() < 0.5:
        centres = kmeans_from(view, weights, centres).model
    return nearest(view, centres).labels


def within_squares(points: Matrix, weights: Vector, labels: IntVector) -> Vector:
    """Each cluster's weighted sum of squares about its mean."""
    means = centroids(points, weights, labels, labels.max() + 1)[1]
    return totals(labels, weights * own_distances(points, means, labels))


class MeanSteps(RowSteps[Matrix]):
    """Lloyd's steps, on only the rows whose margin the centres' drift may have used up [1]_.

    References
    ----------
    .. [1] Hamerly (2010), "Making k-means even faster".
    """

    def __init__(self, points: Matrix, weights: Vector, clusters: int) -> None:
        super().__init__(points, weights, clusters)
        self.margins = np.full(len(points), -np.inf)  # the runner-up is at least this much further
        self.doubtful = np.empty(len(points), dtype=np.int64)
        self.centres, self.sums = np.zeros((2, clusters, points.shape[1]))
        self.masses, self.faint = np.zeros(clusters), _FAINT * weights.sum()
        self.previous = self.centres

    def seed(self, rng: np.random.Generator) -> Matrix:
        """k-means++, then jumps of the least useful centre into a cluster that fits badly."""
        points, weights = self.points, self.weights
        best = alternate(self, points[spread_rows(points, weights, self.clusters, rng)], rough=True)
        failures = 0
        while self.clusters > 2 and failures < _FAILED_JUMPS and best.loss:
            labels, first, second = nearest(points, best.model)
            uses = np.bincount(labels, weights * (second - first), self.clusters)
            losses = np.bincount(labels, weights * first, self.clusters)
            mover = np.argsort(uses, kind="stable")[failures]
            losses[mover] = -1
            chances = np.cumsum(weights * first * (labels == losses.argmax()))
            centres = best.model.copy()
            centres[mover] = points[np.searchsorted(chances, rng.random() * chances[-1])]
            fit = alternate(self, centres, rough=True)
            gained = fit.loss < best.loss * (1 - 1e-4)
            best, failures = fit if fit.loss < best.loss else best, 0 if gained else failures + 1
        return best.model

    def assign(self, model: Matrix) -> float:
        count = _doubt(self.centres, model, self.labels, self.margins, self.doubtful)
        rows, self.centres = self.doubtful[:count], model
        found, first, second = nearest(self.points, model, rows)
        state = self.labels, self.margins, self.masses, self.sums
        moved = _adopt(self.points, self.weights, rows, found, first, second, *state)
        return max(moved, int(self.masses.min() < self.faint and self._repair())) / len(self.points)

    def estimate(self) -> Matrix:
        if self.masses.min() < self.faint:
            return centroids(self.points, self.weights, self.labels, self.clusters)[1]
        return self.sums / self.masses[:, None]

    def loss(self, model: Matrix) -> float:
        return float(self.weights @ own_distances(self.points, model, self.labels))

    def escape(self, model: Matrix) -> bool:
        state = self.labels, self.margins, self.masses, self.sums
        means = self.estimate()
        # A seed can be stationary without being the means.
        stale = not np.array_equal(means, model)
        return stale or _transfer(self.points, self.weights, means, *state)

    def hasten(self, model: Matrix) -> Matrix:
        """Momentum, for as long as the rows pull the centres the way they are going."""
        velocity, self.previous, self.steps = model - self.previous, model, self.steps + 1
        creeping = len(self.points) >= LARGE and self.steps > _PLAIN_STEPS
        if creeping and np.vdot(model - self.centres, velocity) > 0:
            return model + _MOMENTUM * velocity
        return model

    def _repair(self) -> int:
        """Refill empty clusters and renew the totals; returns how many rows that moved."""
        before = self.labels.copy()
        misfits = partial(own_distances, self.points, self.centres, before)
        fill_empty(self.labels, misfits, self.clusters)
        moved = self.labels != before
        self.margins[moved] = -np.inf
        self.masses, means = centroids(self.points, self.weights, self.labels, self.clusters)
        self.sums = means * self.masses[:, None]
        return int(moved.sum())


@subroutine(reorder=True)
def _squared_gap(first: Vector, second: Vector) -> float:
    total = 0.0
    for j in range(len(first)):
        total += (first[j] - second[j]) * (first[j] - second[j])
    return total


@subroutine()
def _move(point: Vector, weight: float, cluster: int, masses: Vector, sums: Matrix) -> None:
    masses[cluster] += weight
    for j in range(len(point)):
        sums[cluster, j] += weight * point[j]


@kernel()
def _doubt(old: Matrix, new: Matrix, labels: IntVector, margins: Vector, rows: IntVector) -> int:
    """Shrink the margins by the centres' drift, and list the rows that have none left."""
    drifts, most, next_most = np.empty(len(new)), 0.0, 0.0
    for cluster in range(len(new)):
        drifts[cluster] = drift = math.sqrt(_squared_gap(old[cluster], new[cluster]))
        most, next_most = max(most, drift), max(next_most, min(most, drift))
    for cluster in range(len(new)):
        drifts[cluster] += most if drifts[cluster] < most else next_most
    count = 0
    for i in range(len(labels)):
        margins[i] -= drifts[labels[i]]
        rows[count] = i
        count += margins[i] <= 0
    return count


@kernel()
def _adopt(
    points: Matrix,
    weights: Vector,
    rows: IntVector,
    found: IntVector,
    first: Vector,
    second: Vector,
    labels: IntVector,
    margins: Vector,
    masses: Vector,
    sums: Matrix,
) -> int:
    moved = 0
    for position in range(len(rows)):
        i = rows[position]
        margins[i] = math.sqrt(second[position]) - math.sqrt(first[position])
        if found[position] != labels[i]:
            if labels[i] >= 0:
                _move(points[i], -weights[i], labels[i], masses, sums)
            _move(points[i], weights[i], found[position], masses, sums)
            labels[i], moved = found[position], moved + 1
    return moved


@kernel()
def _transfer(
    points: Matrix,
    weights: Vector,
    means: Matrix,
    labels: IntVector,
    margins: Vector,
    masses: Vector,
    sums: Matrix,
) -> bool:
    """Hartigan's moves, which allow for the shift of both means. Whether there was any."""
    lightest, moved = np.inf, False
    for mass in masses:
        lightest = min(lightest, mass)
    for i in range(len(points)):
        own, weight = labels[i], weights[i]
        if masses[own] - weight <= _FAINT * masses[own]:
            continue
        distance = _squared_gap(points[i], means[own])
        least, target = distance * masses[own] / (masses[own] - weight) * (1 - _GAIN), own
        if (math.sqrt(distance) + margins[i]) ** 2 * lightest >= least * (lightest + weight):
            continue
        for other in range(len(means)):
            cost = _squared_gap(points[i], means[other]) * masses[other] / (masses[other] + weight)
            if other != own and cost < least:
                least, target = cost, other
        if target != own:
            labels[i], margins[i], moved = target, -np.inf, True
            for cluster, change in ((own, -weight), (target, weight)):
                _move(points[i], change, cluster, masses, sums)
                for j in range(means.shape[1]):
                    means[cluster, j] = sums[cluster, j] / masses[cluster]
    return moved
