"""Weighted k-means: Bock's variance criterion (7)."""

from collections.abc import Sequence

import numpy as np

from engine.clustering.groupings import totals
from engine.clustering.partitions.alternation import LARGE, Fit, RowSteps, alternate, fill_empty
from engine.clustering.partitions.effort import kmeans_effort
from engine.clustering.partitions.intervals import interval_means
from engine.clustering.partitions.nearest import (
    WORK_PER_CALL,
    centroids,
    in_calls,
    nearest,
    own_distances,
)
from engine.clustering.partitions.search import Found, best_partitions
from engine.clustering.partitions.transfers import Descent, doubt, survey, transfer
from engine.clustering.seeding import spread_rows
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.runner import INLINE, Runner

_FAILED_JUMPS = 2
# A jump seldom pays if the centre is worth more than the sum of squares along the axis to be split.
# The bar rises by this times the axis' share of its cluster, as a split along noise gains little.
_HOPE = 2.5
_PASSES_PER_CALL = 200
_STEPS_PER_CHECK = 10
_PLAIN_STEPS, _MOMENTUM, _STEPS_PER_SURVEY = 5, 0.93, 2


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
            _steps, points, weights, counts, effort, seed, runner, favour_far_rows=True
        )
    return [
        Found(Fit(centres, float(weights @ nearest(points, centres).first), exact=True))
        for centres in runner.once(lambda: interval_means(points[:, 0], weights, counts))
    ]


def kmeans_from(points: Matrix, weights: Vector, centres: Matrix) -> Fit[Matrix]:
    """One descent, from these centres."""
    return alternate(_steps(points, weights, len(centres)), np.ascontiguousarray(centres))


def starting_labels(
    view: Matrix, weights: Vector, clusters: int, rng: np.random.Generator
) -> IntVector:
    """A rough partition for another criterion to start from: around spread rows, or by k-means.

    The first varies more. The second copes with many columns, where a row's pull on its own mean
    keeps it from moving in any step but Hartigan's.
    """
    centres = view[spread_rows(view, weights, clusters, rng, int(rng.choice([1, 3])))]
    if rng.random() < 0.5:
        centres = kmeans_from(view, weights, centres).model
    return nearest(view, centres).labels


def within_squares(points: Matrix, weights: Vector, labels: IntVector) -> Vector:
    """Each cluster's weighted sum of squares about its mean."""
    means = centroids(points, weights, labels, int(labels.max()) + 1)[1]
    return totals(labels, weights * own_distances(points, means, labels))


class MeanSteps(RowSteps[Matrix]):
    """Each step finds the rows' rival clusters, then makes quick transfers between the two."""

    state: Descent
    model: Matrix | None = None  # the last estimate, from which the descent goes on
    checked_loss: float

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
            if not losses[worst]:
                break
            members = np.flatnonzero(labels == worst)
            chances = np.cumsum(weights[members] * first[members])
            target = members[np.searchsorted(chances, rng.random() * chances[-1])]
            length = _length(points, weights, members, best.model[worst], target)
            if uses[mover] >= length * (1 + _HOPE * length / losses[worst]):
                break
            centres = best.model.copy()
            centres[mover] = points[target]
            fit = alternate(self, centres, rough=True)
            gained = fit.loss < best.loss * (1 - 1e-4)
            best, failures = fit if fit.loss < best.loss else best, 0 if gained else failures + 1
        return best.model

    def assign(self, model: Matrix) -> float:
        if model is not self.model:
            self._begin(model)
            return 1
        self.steps += 1
        if self.steps % _STEPS_PER_CHECK == 0 and self._stalled(model):
            return 0
        if self._rivals_will_do() and (moved := self._move() / len(self.points)) >= self.settled:
            return moved
        rows = np.empty_like(self.labels)
        rows = rows[: doubt(self.state, self.state.safe, rows)]
        for part in in_calls(len(rows), model):
            survey(self.points, self.weights, rows[part], self.state)
        return self._move() / len(self.points)

    def estimate(self) -> Matrix:
        """Summed afresh, which clears the rounding of the transfers."""
        masses, self.model = centroids(self.points, self.weights, self.labels, self.clusters)
        self.state.masses[:], self.state.means[:] = masses, self.model
        return self.model

    def loss(self, model: Matrix) -> float:
        return float(self.weights @ own_distances(self.points, model, self.labels))

    def _begin(self, centres: Matrix) -> None:
        self.labels, first, second = nearest(self.points, centres)
        fill_empty(self.labels, lambda: first, self.clusters)
        masses = totals(self.labels, self.weights, self.clusters)
        lightest = masses.min()  # to allow for a row's pull on the means
        self.state = Descent(
            labels=self.labels,
            rivals=self.labels.copy(),
            safe=np.sqrt(second) * (lightest / (lightest + self.weights)) - np.sqrt(first),
            likely=np.full(len(first), np.inf),
            masses=masses,
            means=centres.copy(),
            marks=centres.copy(),
            drift=np.zeros(1),
        )
        self.steps, self.checked_loss = 0, np.inf

    def _rivals_will_do(self) -> bool:
        """Whether this step may use the last one's."""
        return False

    def _move(self) -> int:
        passes = min(1 + WORK_PER_CALL // self.points.size, _PASSES_PER_CALL)
        return transfer(self.points, self.weights, self.state, self.state.means, passes)

    def _stalled(self, model: Matrix) -> bool:
        """Whether the loss has not fallen, as when rounding moves rows between equal means."""
        before, self.checked_loss = self.checked_loss, self.loss(model)
        return self.checked_loss >= before


class _CoastingSteps(MeanSteps):
    """Lloyd's steps, with momentum while the rows pull the same way: large data creeps."""

    means: Matrix  # the true ones; the state's run ahead of them
    previous: Matrix

    def estimate(self) -> Matrix:
        if self.steps % _STEPS_PER_CHECK == 0:
            self.means = super().estimate()
        self.model = self.state.means[:] = self.means
        if self.steps >= _PLAIN_STEPS:
            velocity = self.means - self.previous
            if np.vdot(self.means - self.state.marks, velocity) > 0:
                self.state.means[:] += _MOMENTUM * velocity
        return self.means

    def _rivals_will_do(self) -> bool:
        """They change slowly, and finding them takes most of a step."""
        return self.steps > _PLAIN_STEPS and self.steps % _STEPS_PER_SURVEY > 0

    def _move(self) -> int:
        self.previous, self.means = self.means, self.means.copy()
        return transfer(self.points, self.weights, self.state, self.means, 1)

    def _stalled(self, model: Matrix) -> bool:
        return False  # momentum may raise the loss for a while


def _steps(points: Matrix, weights: Vector, clusters: int) -> MeanSteps:
    return (MeanSteps if len(points) < LARGE else _CoastingSteps)(points, weights, clusters)


def _length(points: Matrix, weights: Vector, rows: IntVector, centre: Vector, far: int) -> float:
    """The sum of squares along a cluster's longest axis, by one power step from a far row."""
    offsets = points.take(rows, axis=0) - centre
    scores = offsets @ (points[far] - centre)
    pulls = weights[rows] * scores
    axis = pulls @ offsets
    return axis @ axis / (pulls @ scores or 1)
