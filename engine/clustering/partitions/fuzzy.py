"""Fuzzy k-means: the least sum of membership ** fuzziness times squared distance."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from engine.clustering.partitions.alternation import Steps
from engine.clustering.partitions.effort import fuzzy_effort
from engine.clustering.partitions.kmeans import kmeans_from
from engine.clustering.partitions.nearest import squared_distances
from engine.clustering.partitions.search import Found, best_partitions
from engine.clustering.seeding import spread_rows
from engine.core.arrays import Matrix, Vector
from engine.core.quasi_newton import aim, no_secants
from engine.core.runner import INLINE, Runner, checkpoint

_CELLS = 2**15  # memberships held at a time
_CENTRE_PRECISION = 1e-2  # times `settled`, in deviations within the clusters
_MEMORY = 10
_EMPTY = 1e-100  # a cluster's mass; under it the centre stays, so that no step overflows


def fuzzy_kmeans(
    points: Matrix,
    weights: Vector,
    counts: Sequence[int],
    fuzziness: float = 2,
    starts: int = 10,
    seed: int = 0,
    runner: Runner = INLINE,
) -> list[Found[Matrix]]:
    effort = fuzzy_effort(len(points), points.shape[1], starts, fuzziness)
    steps = partial(_FuzzySteps, fuzziness)
    return best_partitions(
        steps, points, weights, counts, effort, seed, runner, favour_far_rows=True
    )


def memberships(squares: Matrix, fuzziness: float) -> Matrix:
    """From squared distances of shape (centres, rows)."""
    ratios = np.divide(squares.min(axis=0), squares, out=np.ones_like(squares), where=squares > 0)
    ratios **= 1 / (fuzziness - 1)
    # Python's sum adds in one order, however many rows there are.
    ratios /= sum(ratios)
    return ratios


class _Place(NamedTuple):
    """Centres with the memberships that suit them. The vectors are flattened like the centres."""

    centres: Matrix
    criterion: float
    slope: Vector  # half the criterion's gradient
    reach: Vector  # per unit of slope, the step to the weighted means, which cannot fail
    unrest: float  # that step's length, in deviations within the clusters


class _FuzzySteps(Steps[Matrix]):
    """Quasi-Newton steps: where clusters overlap, steps to the means take hundreds."""

    here: _Place
    model: Matrix | None = None  # the last estimate, from which the descent goes on

    def __init__(self, fuzziness: float, points: Matrix, weights: Vector, clusters: int) -> None:
        self.fuzziness, self.clusters = fuzziness, clusters
        self.points, self.weights = points, weights
        self.secants = no_secants(_MEMORY, clusters * points.shape[1])

    def seed(self, rng: np.random.Generator) -> Matrix:
        # At a high fuzziness a centre that sits on a row hardly leaves it.
        rows = spread_rows(self.points, self.weights, self.clusters, rng)
        return kmeans_from(self.points, self.weights, self.points[rows]).model

    def assign(self, model: Matrix) -> float:
        if model is not self.model:
            self.here, self.steps = self._place(model), 0
        return self.here.unrest / _CENTRE_PRECISION

    def estimate(self) -> Matrix:
        here, direction = self.here, np.empty_like(self.here.slope)
        aim(self.secants, self.steps, here.slope, here.reach, direction)
        there = self._place(here.centres - direction.reshape(self.clusters, -1))
        if self.steps and there.criterion > here.criterion:
            self.steps = 0
            return self.estimate()
        change = here.slope - there.slope
        if (curvature := direction @ change) > 0:
            slot, self.steps = self.steps % _MEMORY, self.steps + 1
            self.secants.moves[slot], self.secants.changes[slot] = direction, change
            self.secants.curvature[slot] = curvature
        self.here, self.model = there, there.centres
        return self.model

    def loss(self, model: Matrix) -> float:
        return self.here.criterion

    def _place(self, centres: Matrix) -> _Place:
        masses, sums, criterion = np.zeros((len(centres), 1)), np.zeros_like(centres), 0.0
        step = _CELLS // len(centres)
        for start in range(0, len(self.points), step):
            checkpoint()
            points = self.points[start : start + step]
            squares = squared_distances(points, centres)
            pulls = memberships(squares, self.fuzziness) ** self.fuzziness
            pulls *= self.weights[start : start + step]
            masses += pulls.sum(axis=1, keepdims=True)
            sums += pulls @ points
            criterion += float(np.vdot(pulls, squares))
        slope = (masses * centres - sums).ravel()
        reach = np.divide(1, masses, out=np.zeros_like(centres), where=masses > _EMPTY).ravel()
        rounding = 1e-16 * (masses * centres**2).sum() + 1e-300
        unrest = math.sqrt(slope @ (reach * slope) / (criterion + rounding))
        return _Place(centres, criterion, slope, reach, unrest)
