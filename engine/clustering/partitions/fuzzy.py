"""Fuzzy k-means: the least sum of membership ** fuzziness times squared distance."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.clustering.partitions.alternation import Steps
from engine.clustering.partitions.effort import kmeans_effort
from engine.clustering.partitions.kmeans import kmeans_from
from engine.clustering.partitions.nearest import squared_distances
from engine.clustering.partitions.search import Found, best_partitions
from engine.clustering.seeding import spread_rows
from engine.core.arrays import Matrix, Vector
from engine.core.runner import INLINE, Runner, checkpoint

_CELLS = 2**15  # memberships held at a time
_CENTRE_PRECISION = 1e-2  # times `settled`, in deviations within the clusters


def fuzzy_kmeans(
    points: Matrix,
    weights: Vector,
    counts: Sequence[int],
    fuzziness: float = 2,
    starts: int = 10,
    seed: int = 0,
    runner: Runner = INLINE,
) -> list[Found[Matrix]]:
    effort = kmeans_effort(len(points), points.shape[1], starts, fuzzy=True)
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


class _FuzzySteps(Steps[Matrix]):
    def __init__(self, fuzziness: float, points: Matrix, weights: Vector, clusters: int) -> None:
        self.fuzziness, self.clusters = fuzziness, clusters
        self.points, self.weights = points, weights

    def seed(self, rng: np.random.Generator) -> Matrix:
        # At a high fuzziness a centre that sits on a row hardly leaves it.
        rows = spread_rows(self.points, self.weights, self.clusters, rng)
        return kmeans_from(self.points, self.weights, self.points[rows]).model

    def assign(self, model: Matrix) -> float:
        masses, sums, self.criterion = np.zeros((len(model), 1)), np.zeros_like(model), 0.0
        step = _CELLS // len(model)
        for start in range(0, len(self.points), step):
            checkpoint()
            points = self.points[start : start + step]
            squares = squared_distances(points, model)
            pulls = memberships(squares, self.fuzziness) ** self.fuzziness
            pulls *= self.weights[start : start + step]
            masses += pulls.sum(axis=1, keepdims=True)
            sums += pulls @ points
            self.criterion += float(np.vdot(pulls, squares))
        self.means = np.divide(sums, masses, out=model.copy(), where=masses > 0)
        gain = (masses * (self.means - model) ** 2).sum()
        rounding = 1e-16 * (masses * self.means**2).sum() + 1e-300
        return float(np.sqrt(gain / (self.criterion + rounding))) / _CENTRE_PRECISION

    def estimate(self) -> Matrix:
        return self.means

    def loss(self, model: Matrix) -> float:
        return self.criterion
