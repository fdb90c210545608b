"""Weighted k-means: Bock's variance criterion (7)."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.clustering.groupings import totals
from engine.clustering.partitions.alternation import LARGE, Fit, RowSteps, alternate, fill_empty
from engine.clustering.partitions.effort import kmeans_effort
from engine.clustering.partitions.intervals import interval_means
from engine.clustering.partitions.lloyd import FAINT, adopt, doubt, repeat_steps, transfer
from engine.clustering.partitions.nearest import centroids, nearest, own_distances
from engine.clustering.partitions.search import Found, best_partitions
from engine.clustering.seeding import spread_rows
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.runner import INLINE, Runner

_FAILED_JUMPS = 2
# A jump seldom pays if the centre is worth more than this times what a split could save.
_HOPE = 2.5
_STEPS_PER_CALL, _WORK_PER_CALL = 50, 2**30
_PLAIN_STEPS, _MOMENTUM = 5, 0.93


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
        self.margins = np.full(len(points), -np.inf)
        self.doubtful = np.empty(len(points), dtype=np.int64)
        self.centres, self.sums = np.zeros((2, clusters, points.shape[1]))
        self.masses, self.faint = np.zeros(clusters), FAINT * weights.sum()
        self.previous = self.centres

    def seed(self, rng: np.random.Generator) -> Matrix:
        """k-means++, then jumps of the least useful centre into the worst cluster, if hopeful."""
        points, weights = self.points, self.weights
        best = alternate(self, points[spread_rows(points, weights, self.clusters, rng)], rough=True)
        failures = 0
        while self.clusters > 2 and failures < _FAILED_JUMPS and best.loss:
            labels, first, second = nearest(points, best.model)
            uses = np.bincount(labels, weights * (second - first), self.clusters)
            losses = np.bincount(labels, weights * first, self.clusters)
            mover = np.argsort(uses, kind="stable")[failures]
            losses[mover] = -1
            worst = losses.argmax()
            members = np.flatnonzero(labels == worst)
            chances = np.cumsum(weights[members] * first[members])
            target = members[np.searchsorted(chances, rng.random() * chances[-1])]
            if uses[mover] >= _HOPE * _length(points, weights, members, best.model[worst], target):
                break
            centres = best.model.copy()
            centres[mover] = points[target]
            fit = alternate(self, centres, rough=True)
            gained = fit.loss < best.loss * (1 - 1e-4)
            best, failures = fit if fit.loss < best.loss else best, 0 if gained else failures + 1
        return best.model

    def assign(self, model: Matrix) -> float:
        count = doubt(self.centres, model, self.labels, self.margins, self.doubtful)
        rows, self.centres = self.doubtful[:count], model
        found, first, second = nearest(self.points, model, rows)
        state = self.labels, self.margins, self.masses, self.sums
        moved = adopt(self.points, self.weights, rows, found, first, second, *state)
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
        return stale or transfer(self.points, self.weights, means, *state)

    def hasten(self, model: Matrix, settled: float) -> Matrix:
        """Many steps in one call; on large data, momentum while the rows pull the same way."""
        if len(self.points) < LARGE:
            steps = min(_STEPS_PER_CALL, _WORK_PER_CALL // (self.points.size * self.clusters))
            state = self.labels, self.margins, self.masses, self.sums
            self.centres, enough = self.centres.copy(), settled * len(self.points)
            repeat_steps(
                self.points, self.weights, self.centres, model, steps, enough, self.faint, *state
            )
            return model
        velocity, self.previous, self.steps = model - self.previous, model, self.steps + 1
        if self.steps > _PLAIN_STEPS and np.vdot(model - self.centres, velocity) > 0:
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


def _length(points: Matrix, weights: Vector, rows: IntVector, centre: Vector, far: int) -> float:
    """The sum of squares along a cluster's longest axis, by one power step from a far row."""
    offsets = points.take(rows, axis=0) - centre
    scores = offsets @ (points[far] - centre)
    pulls = weights[rows] * scores
    axis = pulls @ offsets
    return axis @ axis / (pulls @ scores or 1)
