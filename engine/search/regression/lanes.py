"""The compiled walk through every subset of the inner terms, for many outer subsets at once.

Each lane starts from the Gram matrix of what its outer terms leave of the inner columns and of the
response. Adding a term takes a Schur complement of the columns after it, so most models cost only
a few operations, which are the same in every lane and so run as vector instructions.
"""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import BoolMatrix, IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.search.regression.criteria import Penalty
from engine.search.regression.leaders import Leaders, offer, rss_to_beat
from engine.search.regression.projection import Space, residuals

LANES = 128
_SMALLEST_PIVOT = 1e-10  # as a share of what it was at the start of the lane


class Subcube(NamedTuple):
    """The models that share each lane's outer terms. The last axis of a matrix is the lane."""

    outer: BoolMatrix  # a row for each lane
    sizes: IntVector
    dfs: IntVector
    inner: IntVector  # parents before their children
    starts: IntVector  # of each inner term's columns
    needs: IntVector  # each inner term's inner parents, as bits
    barriers: Matrix  # added to the rss with each inner term, and last at the start: 0 or inf
    by_size: Matrix  # a model's weighing score is rss * by_size[inner size] * by_df[inner df]
    by_df: Matrix


class Scales(NamedTuple):
    """A model weighs (reference / score) ** (rows / 2), or nothing past `reach` references."""

    reference: Vector  # one number: the lowest score so far
    masses: Vector  # the weight of the models with each term, then that of all
    rows: int
    reach: float


def new_state(side: int) -> Matrix:
    """Working space that starts on a cache line, which makes the walk a fifth faster."""
    cells = np.empty(side**3 * LANES + 8)
    first = -cells.ctypes.data % 64 // 8
    return cells[first : first - 8].reshape(-1, LANES)


@kernel(reorder=True)
def start_lanes(space: Space, outer: BoolMatrix, rows: IntVector, state: Matrix) -> None:
    for lane in range(len(outer)):
        left = residuals(space, outer[lane], rows)
        for a in range(len(rows)):
            for b in range(a, len(rows)):
                product = 0.0
                for i in range(left.shape[1]):
                    product += left[a, i] * left[b, i]
                state[a * len(rows) + b, lane] = product


@subroutine()
def _set_limits(cube: Subcube, leaders: Leaders, penalty: Penalty, limits: Matrix) -> None:
    narrowest = cube.starts[-1]
    for term in range(len(cube.inner)):
        narrowest = min(narrowest, cube.starts[term + 1] - cube.starts[term])
    for depth in range(len(limits)):
        for lane in range(LANES):
            size, df = cube.sizes[lane] + depth, cube.dfs[lane] + depth * narrowest
            limits[depth, lane] = rss_to_beat(leaders, penalty, size, df, True)


@subroutine(reorder=True, inline=True)
def _weigh(scores: Vector, weights: Vector, reference: float, reach: float, rows: int) -> None:
    """Raise to the power by squaring, which unlike `exp` and `log` the compiler can vectorise."""
    for lane in range(LANES):
        scores[lane] = reference / scores[lane] if scores[lane] < reach * reference else 0.0
        weights[lane] = 1.0
    if rows & 1:
        for lane in range(LANES):
            weights[lane] = np.sqrt(scores[lane])
    power = rows >> 1
    while power:
        one, two, four = power & 1, power & 2, power & 4
        for lane in range(LANES):
            ratio = scores[lane]
            square = ratio * ratio
            fourth = square * square
            low = (ratio if one else 1.0) * (square if two else 1.0)
            weights[lane] *= low * (fourth if four else 1.0)
            scores[lane] = fourth * fourth
        power >>= 3


@kernel(reorder=True)
def walk_lanes(
    cube: Subcube, state: Matrix, leaders: Leaders, penalty: Penalty, scales: Scales
) -> int:
    """Offer and weigh every model of the cube, and return their number.

    Row (c * side + a) * side + b of `state` is entry (a, b) once column c - 1 has been added.
    """
    starts, barriers, by_size, by_df = cube.starts, cube.barriers, cube.by_size, cube.by_df
    terms, side, masses = len(cube.inner), starts[-1] + 1, scales.masses
    area, reference, reach = side * side, scales.reference[0], scales.reach
    limits, lane_masses = np.empty((terms + 1, LANES)), np.zeros(LANES)
    scores, weights, pivots = np.empty(LANES), np.empty(LANES), np.empty(LANES)
    added, dfs = np.zeros(terms + 1, dtype=np.int64), np.zeros(terms + 1, dtype=np.int64)
    _set_limits(cube, leaders, penalty, limits)
    deepest = 0
    for lane in range(LANES):
        state[area - 1, lane] += barriers[terms, lane]
        deepest = max(deepest, penalty.max_size - cube.sizes[lane])
    depth, chosen, term, source, models = 0, 0, -1, 0, 0
    while True:
        at, df = (source + 1) * area - 1, dfs[depth]
        lead, heavy, lower = False, False, False
        for lane in range(LANES):
            rss = state[at, lane]
            score = rss * by_size[depth, lane] * by_df[df, lane]
            scores[lane] = score
            lead |= rss < limits[depth, lane]
            heavy |= score < reach * reference
            lower |= score < reference
            models += score < np.inf
        if lead:
            for lane in range(LANES):
                if 0 < state[at, lane] < limits[depth, lane]:
                    model = cube.outer[lane].copy()
                    for level in range(depth):
                        model[cube.inner[added[level]]] = True
                    size, charged = cube.sizes[lane] + depth, cube.dfs[lane] + df
                    offer(leaders, penalty, model, state[at, lane], size, charged)
            _set_limits(cube, leaders, penalty, limits)
        if lower:
            before = reference
            for lane in range(LANES):
                if scores[lane] <= 0:
                    scores[lane] = np.inf
                reference = min(reference, scores[lane])
            shrink = (reference / before) ** (scales.rows / 2)
            for lane in range(LANES):
                lane_masses[lane] *= shrink
            for index in range(len(masses)):
                masses[index] *= shrink
        if heavy:
            _weigh(scores, weights, reference, reach, scales.rows)
            mass = 0.0
            for lane in range(LANES):
                lane_masses[lane] += weights[lane]
                mass += weights[lane]
            for level in range(depth):
                masses[cube.inner[added[level]]] += mass

        term = term + 1 if depth < deepest else terms
        while (term < terms and cube.needs[term] & ~chosen) or (term == terms and depth > 0):
            if term == terms:
                depth -= 1
                term = added[depth]
                chosen ^= 1 << term
            term += 1
        if term == terms:
            break
        source = starts[added[depth - 1] + 1] if depth else 0
        for column in range(starts[term], starts[term + 1]):
            old, new = source * area, (column + 1) * area
            pivot_row = old + column * side
            for lane in range(LANES):
                pivot = state[pivot_row + column, lane]
                real = pivot > _SMALLEST_PIVOT * state[column * side + column, lane]
                pivots[lane] = 1 / pivot if real else 0.0
            for a in range(column + 1, side - 1):
                for b in range(a, side):
                    for lane in range(LANES):
                        product = state[pivot_row + a, lane] * state[pivot_row + b, lane]
                        state[new + a * side + b, lane] = (
                            state[old + a * side + b, lane] - product * pivots[lane]
                        )
            for lane in range(LANES):
                gain = state[pivot_row + side - 1, lane] ** 2 * pivots[lane]
                rss = state[old + area - 1, lane] - gain
                state[new + area - 1, lane] = rss + barriers[term, lane]
            source = column + 1
        added[depth], dfs[depth + 1] = term, dfs[depth] + starts[term + 1] - starts[term]
        depth, chosen = depth + 1, chosen | 1 << term

    for lane in range(LANES):
        masses[-1] += lane_masses[lane]
        for index in range(len(masses) - 1):
            masses[index] += lane_masses[lane] * cube.outer[lane, index]
    scales.reference[0] = reference
    return models
