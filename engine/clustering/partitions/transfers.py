"""The compiled steps of k-means: Hartigan's transfers, which allow for the shift of both means.

A row's rival is the other cluster that it would cost least in, and its margin is how much further
that is than its own. Only when the means' drift has used up the margin can the row move [1]_.

References
----------
.. [1] Hamerly (2010), "Making k-means even faster".
"""

import math
from typing import NamedTuple

import numpy as np

from engine.clustering.distances import square_between
from engine.clustering.partitions.nearest import TILE, tile_distances
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.kernels import kernel

_GAIN = 1e-12  # the least that counts as more than rounding
_FAINT = 1e-6  # a row stays if it would leave less than this share of its cluster's weight
_FEW = 0.05  # of the rows that moved at first; then the rivals are too stale to go on with


class Descent(NamedTuple):
    labels: IntVector
    rivals: IntVector
    safe: Vector  # the drift up to which a row's own mean is certainly its nearest
    likely: Vector  # and probably: in p columns, a drift takes about 1 / √p of itself off a margin
    masses: Vector
    means: Matrix
    marks: Matrix  # the means when the drift was last measured
    drift: Vector  # one number: the most that any margin can have shrunk since the beginning


@kernel()
def doubt(state: Descent, limits: Vector, rows: IntVector) -> int:
    """Bring the drift up to date, and list the rows whose limit it has reached."""
    means, marks = state.means, state.marks
    most, next_most = 0.0, 0.0
    for cluster in range(len(means)):
        shift = math.sqrt(square_between(marks, cluster, means, cluster))
        most, next_most = max(most, shift), max(next_most, min(most, shift))
        for j in range(means.shape[1]):
            marks[cluster, j] = means[cluster, j]
    state.drift[0] += most + next_most
    count, drift = np.uint64(0), state.drift[0]
    for row in range(len(limits)):
        rows[count] = row
        count += np.uint64(limits[row] <= drift)
    return int(count)


@kernel()
def survey(points: Matrix, weights: Vector, rows: IntVector, state: Descent) -> None:
    """Renew the rivals and limits of the `rows`."""
    labels, rivals, safe, likely, masses, means, _, drifts = state
    drift, stretch = drifts[0], math.sqrt(points.shape[1])
    tile, distances = np.empty((points.shape[1], TILE)), np.empty((len(means), TILE))
    weight, stay, go = np.empty(TILE), np.empty(TILE), np.empty(TILE)
    rival = np.empty(TILE, dtype=np.int64)
    for start in range(0, len(rows), TILE):
        some = rows[start : start + TILE]
        tile_distances(points, some, means, tile, distances)
        for i in range(len(some)):
            row = np.uint64(some[i])
            own, weight[i] = np.uint64(labels[row]), weights[row]
            rest = max(masses[own] - weight[i], _FAINT * masses[own])
            stay[i] = distances[own, i] * (masses[own] / rest)
            distances[own, i], go[i], rival[i] = np.inf, np.inf, own
        for cluster in range(len(means)):
            mass = masses[cluster]
            for i in range(len(some)):
                cost, least = distances[cluster, i] * (mass / (mass + weight[i])), go[i]
                rival[i] += (cost < least) * (cluster - rival[i])
                go[i] = min(cost, least)
        for i in range(len(some)):  # alone, so that the roots run side by side
            go[i] = math.sqrt(go[i]) - math.sqrt(stay[i])
        for i in range(len(some)):
            row, margin = np.uint64(some[i]), go[i]
            rivals[row], safe[row], likely[row] = rival[i], drift + margin, drift + stretch * margin


@kernel(reorder=True)
def transfer(points: Matrix, weights: Vector, state: Descent, shifted: Matrix, passes: int) -> int:
    """Move rows to their rivals while that pays. Returns how many moved in the first pass.

    The means in `shifted` follow the moves. If they are not the state's own, which judge the
    moves, a pass is Lloyd's step.
    """
    labels, rivals, safe, likely, masses, means, _, drifts = state
    rows, stretch, first = np.empty_like(labels), math.sqrt(points.shape[1]), 0
    live = shifted is means
    for _ in range(passes):
        moved = 0
        for i in range(doubt(state, likely, rows)):
            row = np.uint64(rows[i])
            own, rival, weight = np.uint64(labels[row]), np.uint64(rivals[row]), weights[row]
            rest, joined = masses[own] - weight, masses[rival] + weight
            if rest <= _FAINT * masses[own]:
                continue
            stay = go = 0.0
            for j in range(points.shape[1]):
                stay += (points[row, j] - means[own, j]) ** 2
                go += (points[row, j] - means[rival, j]) ** 2
            if live:
                stay, go = stay * (masses[own] / rest), go * (masses[rival] / joined)
            likely[row] = drifts[0] + stretch * abs(math.sqrt(go) - math.sqrt(stay))
            if go < stay * (1 - _GAIN):
                labels[row], rivals[row], safe[row] = rival, own, -np.inf
                masses[own], masses[rival], moved = rest, joined, moved + 1
                for cluster, share in ((own, -weight / rest), (rival, weight / joined)):
                    for j in range(points.shape[1]):
                        shifted[cluster, j] += share * (points[row, j] - shifted[cluster, j])
        first = first or moved
        if moved <= _FEW * first:
            break
    return first
