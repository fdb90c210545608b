"""The best map of one subset, and its residuals."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.runner import checkpoint
from engine.search.scaling.descent import descend
from engine.search.scaling.problem import Fit, Problem, linked_to_first
from engine.search.scaling.starts import classical, shaken
from engine.search.scaling.stress import place, targets

NOTHING = np.zeros(0, dtype=np.int64)
ROUGH = 1e-5  # a tolerance that is enough to rank subsets
_MOST_EVALUATIONS = 3000


def refined(problem: Problem, dropped: IntVector, start: Matrix, tolerance: float) -> Fit:
    """The local minimum below one start."""
    dropped, points = np.sort(dropped), np.array(start, order="C")
    at_once = min(max(int(1 / problem.effort.evaluation_seconds), 6), _MOST_EVALUATIONS)
    for _ in range(max(min(_MOST_EVALUATIONS // at_once, 60), 1)):
        checkpoint()
        stress, settled, misfit, total, degree = descend(
            problem, dropped, points, tolerance, at_once
        )
        if settled:
            break
    return Fit(
        dropped=dropped,
        points=points,
        stress=stress,
        misfit=misfit,
        total=total,
        degree=degree,
        settled=settled,
    )


def best_fit(
    problem: Problem,
    dropped: IntVector,
    warm: Sequence[Matrix],
    starts: int,
    rng: np.random.Generator,
    tolerance: float = ROUGH,
) -> Fit:
    """The best from the `warm` maps and up to `starts` others, of which the first is classical."""

    def fitted(start: Matrix, tolerance: float) -> Fit:
        return refined(problem, dropped, start, tolerance)

    maps = [*warm, classical(problem, dropped, rng)] if starts else warm
    best = min((fitted(start, ROUGH) for start in maps), key=lambda fit: fit.stress)
    unconfirmed = problem.effort.confirmations
    for turn in range(starts - 1):
        other = fitted(shaken(problem, dropped, best.points, turn, rng), ROUGH)
        unconfirmed -= math.isclose(other.stress, best.stress, rel_tol=1e-3)
        best = other if other.stress < best.stress else best
        if not unconfirmed:
            break
    if tolerance < ROUGH:
        best = fitted(best.points, tolerance)
    return (
        _inspected(problem, best)
        if _connected(problem, dropped)
        else replace(best, flaw="disconnected")
    )


def with_dropped_placed(problem: Problem, fit: Fit, rng: np.random.Generator) -> Fit:
    """Dropped cases only drift toward their places during a descent. This settles them."""
    if problem.by_pairs or not len(fit.dropped):
        return fit
    points, misfit, total = fit.points, np.full(problem.cases, np.inf), fit.total
    kept = np.flatnonzero(problem.kept(fit.dropped))
    steps = 30 if problem.effort.fits else 10
    for turn in range(1 + min(problem.effort.fits // 4, 6)):
        trial = points.copy()
        if turn:
            trial[:, fit.dropped] = points[:, rng.choice(kept, len(fit.dropped))]
        # Disparities follow the map, so an ordinal fit has to be taken up again.
        for _ in range(1 + 3 * problem.ordinal):
            trial_misfit, total = place(problem, fit.dropped, trial, steps)
        points, misfit = (
            np.where(trial_misfit < misfit, trial, points),
            np.fmin(trial_misfit, misfit),
        )
    return replace(fit, points=points, misfit=misfit, total=total)


def compared(
    problem: Problem, fit: Fit, first: IntVector, second: IntVector
) -> tuple[Vector, Vector]:
    """For these pairs, the distances in the map and what they should be (negative if missing)."""
    wanted = targets(problem, fit.dropped, fit.points)[first, second]
    return distances(fit.points, first, second), wanted


def distances(points: Matrix, first: IntVector, second: IntVector) -> Vector:
    return np.sqrt(sum((axis[first] - axis[second]) ** 2 for axis in points))


def _inspected(problem: Problem, fit: Fit) -> Fit:
    """Mark a map that owes its stress to having collapsed onto a few points."""
    if not fit.stress and not fit.total[problem.kept(fit.dropped)].any():
        return replace(fit, flaw="degenerate")
    if not problem.ordinal:
        return fit
    kept, step = problem.kept(fit.dropped), problem.pairs // 2000 + 1
    first, second = problem.first[::step], problem.second[::step]
    apart = kept[first] & kept[second] & (problem.rising[::step] > 0)
    lengths = distances(fit.points, first[apart], second[apart])
    # The disparities have a mean square of one.
    in_clumps = fit.stress < 0.01 and np.count_nonzero(lengths < 0.03) > 0.1 * len(lengths)
    in_one_spot = np.count_nonzero(lengths < 0.2) > 0.75 * len(lengths)
    return replace(fit, flaw="degenerate") if in_clumps or in_one_spot else fit


def _connected(problem: Problem, dropped: IntVector) -> bool:
    if not len(dropped) or (problem.complete and not problem.by_pairs):
        return True
    kept, observed = problem.kept(dropped), problem.without_pairs(dropped) >= 0
    return bool(linked_to_first(observed[kept][:, kept]).all())
