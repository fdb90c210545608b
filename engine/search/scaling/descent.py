"""Lower the stress of a map: for one subset, or for a chain of neighbouring subsets."""

import math
from typing import NamedTuple

import numpy as np

from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.core.quasi_newton import Secants, aim, no_secants
from engine.search.scaling.problem import Problem
from engine.search.scaling.stress import Masked, evaluate, mask, unmasked

_MEMORY = 5
# A subset is abandoned if this many times the gain that its next step promises would not do.
_BENEFIT_OF_DOUBT = 12.0
_PERFECT = 1e-11**2  # a squared stress that is all round-off


class _Descent(NamedTuple):
    trial: Matrix
    gradient: Matrix  # at `trial`
    # Flattened, and zero for dropped cases:
    slope: Vector  # the gradient at the last map accepted
    reach: Vector  # the length of a majorisation step, per unit of gradient
    direction: Vector
    secants: Secants


@subroutine()
def _new_descent(points: Matrix) -> _Descent:
    size = points.size
    return _Descent(
        np.zeros(points.shape),
        np.zeros(points.shape),
        np.zeros(size),
        np.zeros(size),
        np.zeros(size),
        no_secants(_MEMORY, size),
    )


@subroutine()
def _copy(source: Matrix, destination: Matrix) -> None:
    for axis in range(source.shape[0]):
        for case in range(source.shape[1]):
            destination[axis, case] = source[axis, case]


@subroutine(reorder=True)
def _accept(masked: Masked, descent: _Descent, points: Matrix, slot: int) -> float:
    """Move to the trial map. Returns the fall in misfit that a SMACOF step from it promises."""
    trial, gradient, slope, reach = descent.trial, descent.gradient, descent.slope, descent.reach
    moves, changes = descent.secants.moves, descent.secants.changes
    kept, degree = masked.kept, masked.degree
    dimensions, cases = points.shape
    promise = curvature = 0.0
    for axis in range(dimensions):
        for case in range(cases):
            at = axis * cases + case
            pull, length = gradient[axis, case], 1 / (degree[case] + 1)
            move = kept[case] * (trial[axis, case] - points[axis, case])
            change = kept[case] * pull - slope[at]
            moves[slot, at], changes[slot, at] = move, change
            slope[at], reach[at] = kept[case] * pull, length
            points[axis, case] = trial[axis, case] - (1 - kept[case]) * length * pull
            curvature += move * change
            promise += kept[case] * pull * pull * length
    descent.secants.curvature[slot] = curvature
    return promise


@subroutine()
def _descend(
    problem: Problem,
    masked: Masked,
    descent: _Descent,
    points: Matrix,
    tolerance: float,
    most: int,
    bar: float,
) -> tuple[float, bool]:
    """Improve `points` in place. Returns the stress, and whether it needs no more steps."""
    dimensions, cases = points.shape
    _copy(points, descent.trial)
    lowest, total, steps = np.inf, 0.0, -1
    for _ in range(most):
        misfit, total = evaluate(problem, masked, descent.trial, descent.gradient)
        if misfit <= _PERFECT * total or total == 0:
            _copy(descent.trial, points)
            return math.sqrt(misfit / total) if total else 0.0, True
        if misfit > lowest and steps > 0:
            steps = 0  # so the next step is SMACOF's, which cannot fail
        else:
            slot = max(steps, 0) % _MEMORY
            promise = _accept(masked, descent, points, slot)
            steps = steps + 1 if steps >= 0 and descent.secants.curvature[slot] > 0 else 0
            lowest = misfit
            hopeless = misfit - _BENEFIT_OF_DOUBT * promise > bar * bar * total
            if hopeless or promise <= tolerance * misfit:
                return math.sqrt(misfit / total), True
        aim(descent.secants, steps, descent.slope, descent.reach, descent.direction)
        for axis in range(dimensions):
            for case in range(cases):
                step = descent.direction[axis * cases + case]
                descent.trial[axis, case] = points[axis, case] - step
    return math.sqrt(lowest / total), False


@kernel()
def descend(
    problem: Problem, dropped: IntVector, points: Matrix, tolerance: float, most: int
) -> tuple[float, bool, Vector, Vector, Vector]:
    """Improve `points` in place, for `most` evaluations or until a step promises little.

    Returns the stress, whether it settled, and each case's misfit, total and degree.
    """
    masked = unmasked(problem)
    mask(problem, masked, dropped, True)
    descent = _new_descent(points)
    stress, settled = _descend(problem, masked, descent, points, tolerance, most, np.inf)
    return stress, settled, masked.misfit, masked.total, masked.degree


@subroutine()
def _allowed(problem: Problem, dropped: IntVector, spare: IntVector) -> bool:
    allowed = True
    if problem.by_pairs:
        for change in (-1, 1):
            for pair in dropped:
                for case in (problem.first[pair], problem.second[pair]):
                    spare[case] += change
                    allowed &= spare[case] >= 0
    return allowed


@kernel()
def chain(
    problem: Problem,
    subsets: IntMatrix,
    start: Matrix,
    spare: IntVector,
    leading: Vector,
    tolerance: float,
    most: int,
) -> Vector:
    """The stress of each subset, starting from the map of the last one to be among the leaders.

    `leading` holds the lowest stresses so far, rising. A subset that cannot join them is left
    unfinished, so its stress is too high. One that takes too many pairs from a case is infinite.
    """
    masked, descent = unmasked(problem), _new_descent(start)
    last, points = start.copy(), start.copy()
    stresses = np.zeros(len(subsets))
    for index in range(len(subsets)):
        dropped, stress = subsets[index], np.inf
        if _allowed(problem, dropped, spare):
            mask(problem, masked, dropped, True)
            _copy(last, points)
            stress, _ = _descend(problem, masked, descent, points, tolerance, most, leading[-1])
            mask(problem, masked, dropped, False)
        stresses[index] = stress
        if stress < leading[-1]:
            _copy(points, last)
            place = len(leading) - 1
            while place and leading[place - 1] > stress:
                leading[place] = leading[place - 1]
                place -= 1
            leading[place] = stress
    return stresses
