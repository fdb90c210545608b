"""The compiled steps of k-means, on running totals of each cluster's weight and sum.

A row's margin is how much further its second centre is than its own, at least.
"""

import math

import numpy as np

from engine.clustering.distances import square_between
from engine.clustering.partitions.nearest import find_nearest
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine

_GAIN = 1e-12  # the least that counts as more than rounding
FAINT = 1e-6  # a running total that has fallen to this share of the weight is summed afresh


@subroutine()
def _move(point: Vector, weight: float, cluster: int, masses: Vector, sums: Matrix) -> None:
    masses[cluster] += weight
    for j in range(len(point)):
        sums[cluster, j] += weight * point[j]


@kernel()
def doubt(old: Matrix, new: Matrix, labels: IntVector, margins: Vector, rows: IntVector) -> int:
    """Shrink the margins by the centres' drift, and list the rows that have none left."""
    drifts, most, next_most = np.empty(len(new)), 0.0, 0.0
    for cluster in range(len(new)):
        drifts[cluster] = drift = math.sqrt(square_between(old, cluster, new, cluster))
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
def adopt(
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
    """Give the `rows` the labels `found`, and new margins. Returns how many moved."""
    for position in range(len(rows)):  # alone, so that the roots run side by side
        second[position] = math.sqrt(second[position]) - math.sqrt(first[position])
    moved = 0
    for position in range(len(rows)):
        i = rows[position]
        margins[i] = second[position]
        if found[position] != labels[i]:
            if labels[i] >= 0:
                _move(points[i], -weights[i], labels[i], masses, sums)
            _move(points[i], weights[i], found[position], masses, sums)
            labels[i], moved = found[position], moved + 1
    return moved


@kernel()
def repeat_steps(
    points: Matrix,
    weights: Vector,
    centres: Matrix,
    means: Matrix,
    steps: int,
    enough: float,
    faint: float,
    labels: IntVector,
    margins: Vector,
    masses: Vector,
    sums: Matrix,
) -> None:
    """Move the `centres` to the `means`, until under `enough` rows move or a cluster is faint."""
    doubtful, found = np.empty_like(labels), np.empty_like(labels)
    first, second = np.empty_like(margins), np.empty_like(margins)
    for _ in range(steps):
        rows = doubtful[: doubt(centres, means, labels, margins, doubtful)]
        find_nearest(points, rows, means, found, first, second)
        moved = adopt(points, weights, rows, found, first, second, labels, margins, masses, sums)
        for cluster in range(len(means)):
            moved *= masses[cluster] >= faint
            for j in range(means.shape[1]):
                centres[cluster, j] = means[cluster, j]
                if masses[cluster] >= faint:
                    means[cluster, j] = sums[cluster, j] / masses[cluster]
        if moved < enough:
            break


@kernel()
def transfer(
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
        if masses[own] - weight <= FAINT * masses[own]:
            continue
        distance = square_between(points, i, means, own)
        least, target = distance * masses[own] / (masses[own] - weight) * (1 - _GAIN), own
        if (math.sqrt(distance) + margins[i]) ** 2 * lightest >= least * (lightest + weight):
            continue
        for other in range(len(means)):
            cost = square_between(points, i, means, other)
            cost *= masses[other] / (masses[other] + weight)
            if other != own and cost < least:
                least, target = cost, other
        if target != own:
            labels[i], margins[i], moved = target, -np.inf, True
            for cluster, change in ((own, -weight), (target, weight)):
                _move(points[i], change, cluster, masses, sums)
                for j in range(means.shape[1]):
                    means[cluster, j] = sums[cluster, j] / masses[cluster]
    return moved
