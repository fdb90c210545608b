"""Clusters in a common projection, or each around a subspace of its own."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from engine.clustering.partitions.alternation import RowSteps
from engine.clustering.partitions.choice import partition_bic
from engine.clustering.partitions.effort import projection_effort
from engine.clustering.partitions.kmeans import starting_labels
from engine.clustering.partitions.nearest import (
    centroids,
    nearest,
    own_distances,
    scatters,
)
from engine.clustering.partitions.search import Found, best_partitions
from engine.clustering.partitions.whitening import DEGENERATE, whiten
from engine.core.arrays import Cube, IntVector, Matrix, Vector
from engine.core.kernels import kernel
from engine.core.runner import INLINE, Runner, checkpoint

_FLAT = 1e-12  # a variance, beside the largest, that is only rounding
_MOST_RATIO_STEPS = 50


class Projection(NamedTuple):
    centres: Matrix
    axes: Cube  # orthonormal; (1, columns, dimensions), or a set for each cluster
    stretch: Vector | None  # of each common axis, when measuring distances
    criterion: float = math.nan
    between: float = math.nan  # the sum of squares between the clusters, in all directions
    bic: float = math.nan
    degenerate: bool = False


def projection_clusters(
    points: Matrix,
    weights: Vector,
    counts: Sequence[int],
    index: str,
    dimensions: int,
    starts: int = 20,
    seed: int = 0,
    runner: Runner = INLINE,
) -> list[Found[Projection]]:
    steps = {
        "trace": _TraceSteps,
        "ratio_sum": _RatioSumSteps,
        "sum_ratio": _SumRatioSteps,
        "class_subspaces": _SubspaceSteps,
    }[index]
    effort = projection_effort(len(points), points.shape[1], starts, index, dimensions)
    return best_partitions(
        partial(steps, dimensions),
        points,
        weights,
        counts,
        effort,
        seed,
        runner,
        favour_far_rows=True,
    )


def nearest_subspace(points: Matrix, centres: Matrix, axes: Cube) -> tuple[IntVector, Vector]:
    """Each row's cluster, and its squared distance from that cluster's subspace."""
    labels, least = np.zeros(len(points), dtype=np.int64), np.full(len(points), np.inf)
    for cluster, (centre, own) in enumerate(zip(centres, axes, strict=True)):
        checkpoint()
        squares = _off_subspace(points, centre, own)
        np.putmask(labels, squares < least, cluster)
        np.minimum(least, squares, out=least)
    return labels, least


def _off_subspace(points: Matrix, centre: Vector, axes: Matrix) -> Vector:
    squares = np.empty(len(points))
    _squares_off(points, centre, np.ascontiguousarray(axes.T), squares)
    return squares


class _TraceSteps(RowSteps[Projection]):
    """The largest trace of L'BL: k-means whose centres share a subspace."""

    def __init__(self, dimensions: int, points: Matrix, weights: Vector, clusters: int) -> None:
        super().__init__(points, weights, clusters)
        self.dimensions = dimensions

    def seed(self, rng: np.random.Generator) -> Projection:
        self.labels = starting_labels(self.view(rng), self.weights, self.clusters, rng)
        return self.estimate()

    def view(self, rng: np.random.Generator) -> Matrix:
        return self.points

    def assign(self, model: Projection) -> float:
        if model.stretch is None:
            labels, squares = nearest_subspace(self.points, model.centres, model.axes)
        else:
            metric = model.axes[0] * model.stretch
            labels, squares, _ = nearest(self.points @ metric, model.centres @ metric)
        fresh = self.labels[0] < 0
        moved = self.relabel(labels, lambda: squares)
        # An unbounded ratio cannot rise, and rounding alone would keep the rows moving.
        return moved if fresh or not model.degenerate else 0

    def estimate(self) -> Projection:
        masses, centres = centroids(self.points, self.weights, self.labels, self.clusters)
        _, values, axes = np.linalg.svd(_deviations(masses, centres), full_matrices=False)
        kept = min(self.dimensions, max(self.clusters - 1, 1))
        squares = values**2
        return Projection(
            centres, axes[:kept].T[None], np.ones(kept), squares[:kept].sum(), squares.sum()
        )

    def loss(self, model: Projection) -> float:
        within = self.weights @ own_distances(self.points, model.centres, self.labels)
        return float(within + (model.between - model.criterion))


class _SumRatioSteps(_TraceSteps):
    """The largest trace of L'BL over the trace of L'WL: Krzanowski's I2."""

    def view(self, rng: np.random.Generator) -> Matrix:
        """Sphered, as the index ignores spread, or a few columns, as the others may be noise."""
        centred = self.points - self.points.mean(axis=0)
        if rng.random() < 0.3:
            return centred @ whiten(centred.T @ centred / len(centred)).whitener
        columns = centred.shape[1]
        some = centred.take(rng.permutation(columns)[: round(columns ** rng.random())], axis=1)
        return some / np.maximum(some.std(axis=0), _FLAT)

    def estimate(self) -> Projection:
        masses, centres = centroids(self.points, self.weights, self.labels, self.clusters)
        deviations, size = _deviations(masses, centres), masses.sum()
        within = scatters(self.points, self.weights, self.labels, centres, pooled=True)[0] / size
        metric, columns = whiten(within), len(within)
        if metric.singular:
            within = within + _FLAT * np.diag(within.diagonal() + _FLAT)
        axes, stretch, index = self.best_axes(deviations / math.sqrt(size), within, metric.whitener)
        bic = partition_bic(masses, metric.log_determinant, columns, columns * (columns + 1) / 2)
        return Projection(centres, axes[None], stretch, index, bic=bic, degenerate=metric.singular)

    def best_axes(
        self, deviations: Matrix, within: Matrix, whitener: Matrix
    ) -> tuple[Matrix, Vector, float]:
        """Newton's steps on the ratio, from the orthogonal canonical variates."""
        axes, between = self.canonical(deviations, whitener), deviations.T @ deviations

        def ratio(axes: Matrix) -> float:
            return float(np.sum((deviations @ axes) ** 2) / np.vdot(axes, within @ axes))

        for _ in range(_MOST_RATIO_STEPS):
            reached = ratio(axes)
            better = np.linalg.eigh(between - reached * within)[1][:, : -self.dimensions - 1 : -1]
            if ratio(better) <= reached * (1 + _FLAT):
                break
            axes = better
        return axes, np.ones(self.dimensions), ratio(axes)

    def canonical(self, deviations: Matrix, whitener: Matrix) -> Matrix:
        """Each axis has the largest ratio among those orthogonal to the earlier ones."""
        axes, free = np.empty((len(whitener), self.dimensions)), whitener
        for index in range(self.dimensions):
            axis = free @ np.linalg.svd(deviations @ free, full_matrices=False)[2][0]
            axes[:, index] = axis / np.linalg.norm(axis)
            if index + 1 < self.dimensions:
                free = free @ np.linalg.qr(free.T @ axis[:, None], mode="complete")[0][:, 1:]
        return axes

    def loss(self, model: Projection) -> float:
        return (DEGENERATE if model.degenerate else 1) / (1 + model.criterion)


class _RatioSumSteps(_SumRatioSteps):
    """The largest sum of l'Bl / l'Wl over orthogonal axes: Krzanowski's I1."""

    def __init__(self, dimensions: int, points: Matrix, weights: Vector, clusters: int) -> None:
        super().__init__(dimensions, points, weights, clusters)
        self.visited: set[float] = set()
        self.circling = False

    def assign(self, model: Projection) -> float:
        # Axes that are found one by one can lower the sum, so the steps can go round.
        moved = super().assign(model)
        self.circling = moved >= self.settled and model.criterion in self.visited
        self.visited.add(model.criterion)
        return 0 if self.circling else moved

    def best_axes(
        self, deviations: Matrix, within: Matrix, whitener: Matrix
    ) -> tuple[Matrix, Vector, float]:
        axes = self.canonical(deviations, whitener)
        between = ((deviations @ axes) ** 2).sum(axis=0)
        inside = (axes * (within @ axes)).sum(axis=0)
        # The index is convex in each l'Wl, so distances weighted by its slopes raise it.
        return axes, np.sqrt(between + inside) / inside, float((between / inside).sum())

    def loss(self, model: Projection) -> float:
        """Any fit whose axes and clusters agree, with a loss under 1, beats one that circles."""
        return super().loss(model) + self.circling


class _SubspaceSteps(_TraceSteps):
    """The least sum of squared distances from each cluster's own principal subspace."""

    settled_if_large = 5e-3  # where the subspaces are arbitrary, they turn without end

    def seed(self, rng: np.random.Generator) -> Projection:
        if rng.random() < 0.5:
            return super().seed(rng)
        rows = rng.integers(len(self.points), size=(self.clusters, self.dimensions + 1))
        corners = self.points[rows]
        axes = np.linalg.qr((corners[:, 1:] - corners[:, :1]).transpose(0, 2, 1))[0]
        return Projection(corners.mean(axis=1), axes, None)

    def estimate(self) -> Projection:
        masses, centres = centroids(self.points, self.weights, self.labels, self.clusters)
        values, axes = np.linalg.eigh(
            scatters(self.points, self.weights, self.labels, centres, pooled=False)
        )
        columns, kept = values.shape[1], self.dimensions
        axes, left = axes[:, :, : -kept - 1 : -1].copy(), 0.0
        # The small eigenvalues would give this too, but lose their digits beside the large ones.
        for cluster, (centre, own) in enumerate(zip(centres, axes, strict=True)):
            rows = self.labels == cluster
            left += float(self.weights[rows] @ _off_subspace(self.points[rows], centre, own))
        # As normal clusters with one variance in all the directions that are left.
        noise = max(left / (columns - kept), _FLAT * values.max(), _FLAT**2) / masses.sum()
        along = np.maximum(values[:, -kept:] / np.where(masses, masses, 1)[:, None], noise)
        logged = np.log(along).sum(axis=1) + (columns - kept) * math.log(noise)
        parameters = 1 + self.clusters * kept * (columns - (kept - 1) / 2)
        bic = partition_bic(masses, logged, columns, parameters)
        return Projection(centres, axes, None, left, bic=bic)

    def loss(self, model: Projection) -> float:
        return model.criterion


def _deviations(masses: Vector, centres: Matrix) -> Matrix:
    """D, with D'D the scatter between the clusters."""
    return np.sqrt(masses)[:, None] * (centres - masses @ centres / masses.sum())


@kernel()
def _squares_off(points: Matrix, centre: Vector, axes: Matrix, squares: Vector) -> None:
    """From the residual itself: a difference of squared lengths would cancel."""
    residual = np.empty(len(centre))
    for i in range(len(points)):
        for j in range(len(centre)):
            residual[j] = points[i, j] - centre[j]
        for axis in range(len(axes)):
            along = 0.0
            for j in range(len(centre)):
                along += residual[j] * axes[axis, j]
            for j in range(len(centre)):
                residual[j] -= along * axes[axis, j]
        total = 0.0
        for j in range(len(centre)):
            total += residual[j] * residual[j]
        squares[i] = total
