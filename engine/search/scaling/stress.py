"""The stress of a map and its gradient, with some cases or pairs masked out."""

import math
from typing import NamedTuple

import numpy as np

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.search.scaling.problem import ABSENT, Problem

# Keeps a distance positive, so that cases that coincide pull on each other with no force.
_TINY = 1e-300


class Masked(NamedTuple):
    """A problem with elements dropped, and the sums of the last map evaluated on it."""

    target: Matrix  # dissimilarities or disparities; ABSENT for a dropped pair
    kept: Vector  # 1 or 0 for each case
    everyone: IntVector
    misfit: Vector
    total: Vector
    degree: Vector
    beyond: Vector  # a row's squared distances outside the first two dimensions
    pull: Vector
    # Ordinal scaling only:
    order: IntVector  # the pairs by dissimilarity, and by distance within ties
    distance: Vector  # in that order
    block_sum: Vector
    block_size: Vector
    block_end: IntVector


@subroutine()
def unmasked(problem: Problem) -> Masked:
    cases = len(problem.delta)
    ranked = len(problem.first) if problem.ordinal else 0
    return Masked(
        problem.delta.copy() if problem.ordinal or problem.by_pairs else problem.delta,
        np.ones(cases),
        np.arange(cases),
        np.zeros(cases),
        np.zeros(cases),
        np.zeros(cases),
        np.zeros(cases),
        np.zeros(cases),
        np.arange(ranked),
        np.zeros(ranked),
        np.zeros(ranked + 2),
        np.zeros(ranked + 2),
        np.arange(ranked + 2),
    )


@subroutine()
def mask(problem: Problem, masked: Masked, elements: IntVector, drop: bool) -> None:
    for element in elements:
        if problem.by_pairs:
            i, j = problem.first[element], problem.second[element]
            masked.target[i, j] = masked.target[j, i] = ABSENT if drop else problem.delta[i, j]
        else:
            masked.kept[element] = 0.0 if drop else 1.0


@subroutine()
def _sort_ties(order: IntVector, distance: Vector, start: int, end: int) -> None:
    """Shell's sort. The last map has left little to do, which it does quickly."""
    gap = 1
    while 9 * gap < end - start:
        gap = 3 * gap + 1
    while gap:
        for position in range(start + gap, end):
            pair, value, hole = order[position], distance[position], position
            while hole - gap >= start and distance[hole - gap] > value:
                order[hole], distance[hole] = order[hole - gap], distance[hole - gap]
                hole -= gap
            order[hole], distance[hole] = pair, value
        gap //= 3


@subroutine()
def _rank_distances(problem: Problem, masked: Masked, points: Matrix) -> None:
    """Tied dissimilarities may take any order: Kruskal's primary approach."""
    first, second, rising = problem.first, problem.second, problem.rising
    order, distance = masked.order, masked.distance
    for position in range(len(order)):
        i, j = np.uint64(first[order[position]]), np.uint64(second[order[position]])
        square = 0.0
        for axis in range(len(points)):
            square += (points[axis, i] - points[axis, j]) ** 2
        distance[position] = math.sqrt(square)
    start = 0
    for end in range(1, len(order) + 1):
        if end == len(order) or rising[end] > rising[start]:
            if end - start > 1:
                _sort_ties(order, distance, start, end)
            start = end


@subroutine()
def _regress(problem: Problem, masked: Masked, unmask: bool) -> None:
    """Set the targets to the monotone regression of the distances, with a mean square of one.

    Dropped pairs, and those of a dropped case, have no weight. Each gets the value nearest to its
    distance that its neighbours in rank allow.
    """
    first, second, target, kept = problem.first, problem.second, masked.target, masked.kept
    order, distance = masked.order, masked.distance
    sums, sizes, ends = masked.block_sum, masked.block_size, masked.block_end
    sums[0], sizes[0], ends[0] = -1.0, 1.0, 0  # a floor that nothing pools with
    top = 0
    for position in range(len(order)):
        i, j = first[order[position]], second[order[position]]
        if kept[i] * kept[j] > 0 and not (problem.by_pairs and target[i, j] < 0):
            pooled, size = distance[position], 1.0
            while sums[top] * size >= pooled * sizes[top]:
                pooled += sums[top]
                size += sizes[top]
                top -= 1
            top += 1
            sums[top], sizes[top], ends[top] = pooled, size, position + 1
    squares, count = _TINY, 0.0
    for block in range(1, top + 1):
        squares += sums[block] ** 2 / sizes[block]
        count += sizes[block]
    scale = math.sqrt(count / squares)
    sums[0], sums[top + 1], sizes[top + 1], ends[top + 1] = 0.0, np.inf, 1.0, len(order)
    for block in range(1, top + 2):
        low, high = scale * sums[block - 1] / sizes[block - 1], scale * sums[block] / sizes[block]
        for position in range(ends[block - 1], ends[block]):
            i, j = first[order[position]], second[order[position]]
            masked_pair = problem.by_pairs and target[i, j] < 0
            if kept[i] * kept[j] > 0 and not masked_pair:
                low = high
            if unmask or not masked_pair:
                target[i, j] = target[j, i] = min(max(distance[position], low), high)


@subroutine(reorder=True)
def _sum_rows(masked: Masked, rows: IntVector, points: Matrix, gradient: Matrix) -> None:
    target, kept, beyond, pull = masked.target, masked.kept, masked.beyond, masked.pull
    dimensions, cases = points.shape
    # Two axes share the main loop. A lone axis stands in for the second, with no weight.
    other = min(1, dimensions - 1)
    for i in rows:
        for axis in range(2, dimensions):
            here = points[axis, i]
            for j in range(cases):
                beyond[j] = (beyond[j] if axis > 2 else 0.0) + (here - points[axis, j]) ** 2
        x, y = points[0, i], points[other, i]
        along_x = along_y = misfit = total = degree = 0.0
        for j in range(cases):
            dx, dy, wanted = x - points[0, j], (y - points[other, j]) * other, target[i, j]
            weight = kept[j] * (wanted >= 0)
            distance = math.sqrt(max(dx * dx + dy * dy + beyond[j], _TINY))
            residual = weight * (distance - wanted)
            force = residual / distance
            pull[j] = force
            along_x += force * dx
            along_y += force * dy
            misfit += residual * residual
            total += weight * wanted * wanted
            degree += weight
        gradient[other, i] = along_y
        gradient[0, i] = along_x
        masked.misfit[i], masked.total[i], masked.degree[i] = misfit, total, degree
        for axis in range(2, dimensions):
            here, along = points[axis, i], 0.0
            for j in range(cases):
                along += pull[j] * (here - points[axis, j])
            gradient[axis, i] = along


@subroutine()
def evaluate(
    problem: Problem, masked: Masked, points: Matrix, gradient: Matrix
) -> tuple[float, float]:
    """The sums of squared residuals and targets over the retained pairs; half the first's gradient.

    A dropped case is pulled by the retained ones and pulls on nothing.
    """
    if problem.ordinal:
        _rank_distances(problem, masked, points)
        _regress(problem, masked, False)
    _sum_rows(masked, masked.everyone, points, gradient)
    misfit = total = 0.0
    for case in range(len(masked.kept)):
        misfit += masked.kept[case] * masked.misfit[case]
        total += masked.kept[case] * masked.total[case]
    return misfit / 2, total / 2


@kernel()
def targets(problem: Problem, dropped: IntVector, points: Matrix) -> Matrix:
    """What the map's distances are compared with: dissimilarities, or their disparities."""
    masked = unmasked(problem)
    if problem.ordinal:
        mask(problem, masked, dropped, True)
        _rank_distances(problem, masked, points)
        _regress(problem, masked, True)
    return masked.target


@kernel()
def place(
    problem: Problem, dropped: IntVector, points: Matrix, steps: int
) -> tuple[Vector, Vector]:
    """Move dropped cases, in place, to where the retained ones put them.

    Returns every case's misfit and total.
    """
    masked, gradient = unmasked(problem), points.copy()
    mask(problem, masked, dropped, True)
    evaluate(problem, masked, points, gradient)
    for _ in range(steps):
        for axis in range(len(points)):
            for case in dropped:
                points[axis, case] -= 1.5 * gradient[axis, case] / (masked.degree[case] + 1)
        _sum_rows(masked, dropped, points, gradient)
    return masked.misfit, masked.total
