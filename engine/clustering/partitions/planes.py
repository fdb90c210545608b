"""Maximum-support-plane partitions: the largest mean of a convex phi of the centroids (Bock 18).

A row goes to the cluster whose tangent plane is highest above it, which is the one from whose
centroid it has the least divergence, phi minus that plane.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.clustering.partitions.alternation import Fit, RowSteps
from engine.clustering.partitions.effort import plane_effort
from engine.clustering.partitions.intervals import ENTROPY, NEGATIVE_LOG, interval_means
from engine.clustering.partitions.kmeans import kmeans, starting_labels
from engine.clustering.partitions.nearest import centroids, nearest, project
from engine.clustering.partitions.search import Found, best_partitions
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.runner import INLINE, Runner, checkpoint

_TINY = 1e-300  # stands in for 0 under a logarithm
_CELLS = 2**16  # heights held at a time


class Convex(ABC):
    line: int | None = None  # its name in `intervals`

    @abstractmethod
    def value(self, points: Matrix) -> Vector: ...

    @abstractmethod
    def divergence(self, points: Matrix, centres: Matrix) -> Vector:
        """Of each row from the centre beside it, or from a single one."""

    def flattened(self, points: Matrix) -> Matrix:
        """Coordinates in which squared distance is like the divergence."""
        return points

    def labels(self, points: Matrix, centres: Matrix) -> IntVector:
        return nearest(self.flattened(points), self.flattened(centres)).labels


class _Square(Convex):
    def value(self, points: Matrix) -> Vector:
        return np.einsum("ij,ij->i", points, points)

    def divergence(self, points: Matrix, centres: Matrix) -> Vector:
        return self.value(points - centres)


class _Norm(Convex):
    def value(self, points: Matrix) -> Vector:
        return np.sqrt(np.einsum("ij,ij->i", points, points))

    def divergence(self, points: Matrix, centres: Matrix) -> Vector:
        chords = self.value(self.flattened(points) - self.flattened(centres))
        return self.value(points) * chords**2 / 2

    def flattened(self, points: Matrix) -> Matrix:
        lengths = self.value(points)
        directions = points / np.maximum(lengths, _TINY)[:, None]
        directions[lengths == 0, 0] = 1  # at the origin any direction gives a support plane
        return directions


class _Absolute(Convex):
    def value(self, points: Matrix) -> Vector:
        return np.abs(points).sum(axis=1)

    def divergence(self, points: Matrix, centres: Matrix) -> Vector:
        return (np.abs(points) - points * self.flattened(centres)).sum(axis=1)

    def flattened(self, points: Matrix) -> Matrix:
        return np.where(points < 0, -1.0, 1.0)

    def labels(self, points: Matrix, centres: Matrix) -> IntVector:
        return _highest(points, self.flattened(centres), np.zeros(len(centres)))


class _Logarithmic(Convex):
    @abstractmethod
    def slopes(self, centres: Matrix, base: Vector) -> Matrix:
        """Those of phi, less its slopes at `base`."""

    def labels(self, points: Matrix, centres: Matrix) -> IntVector:
        # Heights over the plane at the centres' mean, from their lowest corner, keep their digits.
        base, corner = np.maximum(centres.mean(axis=0), _TINY), centres.min(axis=0)
        slopes = self.slopes(centres, base)
        heights = self.divergence(centres, base[None]) - ((centres - corner) * slopes).sum(axis=1)
        return _highest(points - corner, slopes, heights)


class _Entropy(_Logarithmic):
    line = ENTROPY

    def value(self, points: Matrix) -> Vector:
        return (points * np.log(np.maximum(points, _TINY))).sum(axis=1)

    def divergence(self, points: Matrix, centres: Matrix) -> Vector:
        centres = np.maximum(centres, _TINY)
        ratios = np.maximum(points / centres, _TINY)
        return (centres * (ratios * np.log(ratios) - (ratios - 1))).sum(axis=1)

    def flattened(self, points: Matrix) -> Matrix:
        return np.sqrt(points)

    def slopes(self, centres: Matrix, base: Vector) -> Matrix:
        return np.log(np.maximum(centres / base, _TINY))


class _NegativeLog(_Logarithmic):
    line = NEGATIVE_LOG

    def value(self, points: Matrix) -> Vector:
        return -np.log(points).sum(axis=1)

    def divergence(self, points: Matrix, centres: Matrix) -> Vector:
        ratios = points / centres
        return (ratios - 1 - np.log(ratios)).sum(axis=1)

    def flattened(self, points: Matrix) -> Matrix:
        return np.log(points)

    def slopes(self, centres: Matrix, base: Vector) -> Matrix:
        return (centres - base) / base / centres


CONVEX: dict[str, Convex] = {
    "square": _Square(),
    "norm": _Norm(),
    "entropy": _Entropy(),
    "negative_log": _NegativeLog(),
    "absolute": _Absolute(),
}


def support_planes(
    points: Matrix,
    weights: Vector,
    counts: Sequence[int],
    phi: str,
    starts: int = 20,
    seed: int = 0,
    runner: Runner = INLINE,
) -> list[Found[Matrix]]:
    """For each number of clusters the centroids. The loss is the weighted sum of divergences."""
    if phi == "square":
        return kmeans(points, weights, counts, starts, seed, runner)
    convex = CONVEX[phi]
    if points.shape[1] > 1 or (line := convex.line) is None:
        effort, steps = (
            plane_effort(len(points), points.shape[1], starts, phi),
            partial(PlaneSteps, convex),
        )
        return best_partitions(
            steps, points, weights, counts, effort, seed, runner, favour_far_rows=True
        )

    def exact(centres: Matrix) -> Found[Matrix]:
        own = centres[convex.labels(points, centres)]
        return Found(Fit(centres, float(weights @ convex.divergence(points, own)), exact=True))

    mean = weights @ points[:, 0] / weights.sum()
    means = runner.once(lambda: interval_means(points[:, 0] / mean, weights, counts, line))
    return [exact(mean * each) for each in means]


class PlaneSteps(RowSteps[Matrix]):
    def __init__(self, convex: Convex, points: Matrix, weights: Vector, clusters: int) -> None:
        super().__init__(points, weights, clusters)
        self.convex = convex

    def seed(self, rng: np.random.Generator) -> Matrix:
        # Means, not rows: a plane through a row with a zero would shut out nearly all the others.
        flat = self.convex.flattened(self.points)
        self.labels = starting_labels(flat, self.weights, self.clusters, rng)
        return self.estimate()

    def assign(self, model: Matrix) -> float:
        labels = self.convex.labels(self.points, model)
        return self.relabel(labels, lambda: self.convex.divergence(self.points, model[labels]))

    def estimate(self) -> Matrix:
        return centroids(self.points, self.weights, self.labels, self.clusters)[1]

    def loss(self, model: Matrix) -> float:
        return float(self.weights @ self.convex.divergence(self.points, model[self.labels]))


def _highest(points: Matrix, slopes: Matrix, heights: Vector) -> IntVector:
    labels, step = np.empty(len(points), dtype=np.int64), _CELLS // len(slopes)
    for start in range(0, len(points), step):
        checkpoint()
        part = slice(start, start + step)
        labels[part] = (project(points[part], slopes.T) + heights).argmax(axis=1)
    return labels
