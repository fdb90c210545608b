"""The compiled passes over rows that the partitioning methods share.

None uses BLAS, whose rounding depends on how many rows there are: a row scores the same alone or
in a batch. Distances are taken from differences, so a far outlier costs the others no digits.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine.clustering.distances import square_between, squares_to
from engine.core.arrays import Cube, IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.core.runner import checkpoint, spans

TILE = 128  # rows that are transposed together, to run side by side in vector lanes
_WIDE = 12  # columns, from which they fill the lanes themselves and transposing does not pay
WORK_PER_CALL = 2**30

_Four = tuple[float, float, float, float]


class Nearest(NamedTuple):
    labels: IntVector  # the first of equals
    first: Vector  # squared distance to that centre
    second: Vector  # and to the runner-up


def in_calls(rows: int, centres: Matrix) -> Iterator[slice]:
    """Runs of rows to compare with the centres at a time, so that a job can be cancelled."""
    for span in spans(rows, max(WORK_PER_CALL // centres.size, TILE)):
        checkpoint()
        yield slice(span.start, span.stop)


def nearest(points: Matrix, centres: Matrix, rows: IntVector | None = None) -> Nearest:
    """For every row, or for those at the positions `rows`."""
    rows = np.arange(len(points)) if rows is None else rows
    labels, first, second = np.empty_like(rows), np.empty(len(rows)), np.empty(len(rows))
    for part in in_calls(len(rows), centres):
        _find_nearest(points, rows[part], centres, labels[part], first[part], second[part])
    return Nearest(labels, first, second)


def squared_distances(points: Matrix, centres: Matrix) -> Matrix:
    """Of shape (centres, rows)."""
    distances = np.empty((len(centres), len(points)))
    _all_distances(points, np.arange(len(points)), centres, distances)
    return distances


def own_distances(points: Matrix, centres: Matrix, labels: IntVector) -> Vector:
    """Squared, from each row to the centre of its label."""
    distances = np.empty(len(points))
    _own_distances(points, centres, labels, distances)
    return distances


def project(points: Matrix, axes: Matrix) -> Matrix:
    """`points @ axes`."""
    scores = np.empty((len(points), axes.shape[1]))
    _project(points, np.arange(len(points)), np.ascontiguousarray(axes.T), scores)
    return scores


def centroids(
    points: Matrix, weights: Vector, labels: IntVector, clusters: int
) -> tuple[Vector, Matrix]:
    """Each cluster's weight and mean. An empty one is put on top of the heaviest."""
    masses, sums = np.zeros(clusters), np.zeros((clusters, points.shape[1]))
    _tally(points, weights, labels, masses, sums)
    if masses.all():
        return masses, sums / masses[:, None]
    stand_in = np.where(masses > 0, np.arange(clusters), masses.argmax())
    return masses, sums[stand_in] / masses[stand_in, None]


def scatters(
    points: Matrix, weights: Vector, labels: IntVector, centres: Matrix, *, pooled: bool
) -> Cube:
    """Sums of squares and products about the centres: one matrix, or one for each cluster."""
    residuals = np.empty_like(points)
    _scaled_residuals(points, weights, labels, centres, residuals)
    parts = [residuals] if pooled else (residuals[labels == each] for each in range(len(centres)))
    return np.array([part.T @ part for part in parts])


@subroutine()
def _load_tile(points: Matrix, rows: IntVector, start: int, tile: Matrix) -> int:
    count = min(TILE, len(rows) - start)
    some = rows[start : start + count]
    for j in range(len(tile)):  # by columns, so that many rows are fetched from memory at once
        for i in range(count):
            tile[j, i] = points[np.uint64(some[i]), j]
    return count


@subroutine(reorder=True, inline=True)
def _plus_squares(sums: _Four, cells: _Four, centre: float) -> _Four:
    a, b, c, d = cells[0] - centre, cells[1] - centre, cells[2] - centre, cells[3] - centre
    return sums[0] + a * a, sums[1] + b * b, sums[2] + c * c, sums[3] + d * d


@subroutine(reorder=True)
def tile_distances(
    points: Matrix, rows: IntVector, centres: Matrix, tile: Matrix, distances: Matrix
) -> None:
    """Squared, by centre, of up to `TILE` rows. `tile` is room for their transpose."""
    if points.shape[1] < _WIDE:
        count = _load_tile(points, rows, 0, tile)
        for cluster in range(len(centres)):
            squares_to(centres[cluster], tile, 0, count, distances[cluster])
        return
    last = len(rows) - 1
    for i in range(0, len(rows), 4):  # four rows and two centres at a time, to share their loads
        a, b = np.uint64(rows[i]), np.uint64(rows[min(i + 1, last)])
        c, d = np.uint64(rows[min(i + 2, last)]), np.uint64(rows[min(i + 3, last)])
        for one in range(0, len(centres), 2):
            other = min(one + 1, len(centres) - 1)
            these = those = (0.0, 0.0, 0.0, 0.0)
            for j in range(points.shape[1]):
                cells = points[a, j], points[b, j], points[c, j], points[d, j]
                these = _plus_squares(these, cells, centres[np.uint64(one), j])
                those = _plus_squares(those, cells, centres[np.uint64(other), j])
            for at in range(4):
                distances[one, i + at], distances[other, i + at] = these[at], those[at]


@kernel()
def _find_nearest(
    points: Matrix,
    rows: IntVector,
    centres: Matrix,
    labels: IntVector,
    first: Vector,
    second: Vector,
) -> None:
    tile, distances = np.empty((points.shape[1], TILE)), np.empty((len(centres), TILE))
    for start in range(0, len(rows), TILE):
        count = min(TILE, len(rows) - start)
        tile_distances(points, rows[start : start + count], centres, tile, distances)
        label, best, next_best = labels[start:], first[start:], second[start:]
        for i in range(count):
            label[i], best[i], next_best[i] = 0, np.inf, np.inf
        for cluster in range(len(centres)):
            for i in range(count):
                distance, least = distances[cluster, i], best[i]
                next_best[i] = min(next_best[i], max(distance, least))
                label[i] += (distance < least) * (cluster - label[i])
                best[i] = min(distance, least)


@kernel()
def _all_distances(points: Matrix, rows: IntVector, centres: Matrix, distances: Matrix) -> None:
    tile, part = np.empty((points.shape[1], TILE)), np.empty((len(centres), TILE))
    for start in range(0, len(rows), TILE):
        some = rows[start : start + TILE]
        tile_distances(points, some, centres, tile, part)
        for cluster in range(len(centres)):
            own = distances[cluster, start:]
            for i in range(len(some)):
                own[i] = part[cluster, i]


@kernel()
def _project(points: Matrix, rows: IntVector, axes: Matrix, scores: Matrix) -> None:
    tile, totals = np.empty((points.shape[1], TILE)), np.empty(TILE)
    for start in range(0, len(rows), TILE):
        count = _load_tile(points, rows, start, tile)
        part = scores[start:]
        for axis in range(len(axes)):
            for i in range(count):
                totals[i] = 0.0
            for j in range(len(tile)):
                loading = axes[axis, j]
                if loading:
                    for i in range(count):
                        totals[i] += loading * tile[j, i]
            for i in range(count):
                part[i, axis] = totals[i]


@kernel()
def _own_distances(points: Matrix, centres: Matrix, labels: IntVector, distances: Vector) -> None:
    for i in range(len(points)):
        distances[i] = square_between(points, i, centres, labels[i])


@kernel()
def _tally(
    points: Matrix, weights: Vector, labels: IntVector, masses: Vector, sums: Matrix
) -> None:
    for i in range(len(points)):
        weight, total = weights[i], sums[labels[i]]
        masses[labels[i]] += weight
        for j in range(len(total)):
            total[j] += weight * points[i, j]


@kernel()
def _scaled_residuals(
    points: Matrix, weights: Vector, labels: IntVector, centres: Matrix, residuals: Matrix
) -> None:
    for i in range(len(points)):
        root, centre = np.sqrt(weights[i]), centres[labels[i]]
        for j in range(len(centre)):
            residuals[i, j] = root * (points[i, j] - centre[j])
