"""The best map of one subset, and its residuals."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.runner import checkpoint
from engine.search.scaling.descent import descend
from engine.search.scaling.images import imaged, ranked, stand_in
from engine.search.scaling.problem import Fit, Problem, distances, linked_to_first
from engine.search.scaling.starts import classical, shaken
from engine.search.scaling.stress import place, targets

NOTHING = np.zeros(0, dtype=np.int64)
ROUGH = 1e-5  # a tolerance that is enough to rank subsets
_MOST_EVALUATIONS = 3000
_WARM_TURNS, _COLD_TURNS = 5, 20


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
    """The best from the `warm` maps and up to `starts` others, of which the first is classical.

    An ordinal map that collapses gives way to the `steady_fit`, and is marked.
    """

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
    if not _connected(problem, dropped):
        return replace(best, flaw="disconnected")
    if not _collapsed(problem, best):
        return best
    if problem.ordinal:
        best = _as_ordinal(problem, steady_fit(problem, dropped, warm, min(starts, 4), rng))
    return replace(best, flaw="degenerate")


def steady_fit(
    problem: Problem,
    dropped: IntVector,
    warm: Sequence[Matrix],
    starts: int,
    rng: np.random.Generator,
) -> Fit:
    """Like `best_fit`, but an ordinal map follows its rank images, and so keeps its spread.

    The turns are few because whatever is slow to change, such as a collapse, hardly alters the fit.
    """
    if not problem.ordinal:
        return best_fit(problem, dropped, warm, starts, rng)
    points = warm[0].copy() if warm else best_fit(ranked(problem), dropped, [], 1, rng).points
    for _ in range(_WARM_TURNS if warm else _COLD_TURNS):
        checkpoint()
        descend(imaged(problem, dropped, points), dropped, points, ROUGH, 4)
    # The trend comes last, or it would feed on the distances that it had stretched.
    return best_fit(stand_in(problem, dropped, points), dropped, [points], starts, rng)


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


def _as_ordinal(problem: Problem, steady: Fit) -> Fit:
    """The same map, with the scale and the stress that monotone regression gives it."""
    retained = problem.retained(steady.dropped)
    distance, wanted = compared(problem, steady, problem.first[retained], problem.second[retained])
    points = steady.points * (distance @ wanted / (distance @ distance or 1))
    stress, _, misfit, total, _ = descend(problem, steady.dropped, points, ROUGH, 1)
    return replace(steady, points=points, stress=stress, misfit=misfit, total=total)


def _collapsed(problem: Problem, fit: Fit) -> bool:
    """Whether a map owes its stress to having fallen onto a few points."""
    if not fit.stress and not fit.total[problem.kept(fit.dropped)].any():
        return True
    if not problem.ordinal:
        return False
    kept, step = problem.kept(fit.dropped), problem.pairs // 2000 + 1
    first, second = problem.first[::step], problem.second[::step]
    apart = kept[first] & kept[second] & (problem.rising[::step] > 0)
    lengths = distances(fit.points, first[apart], second[apart])
    # The disparities have a mean square of one.
    in_clumps = fit.stress < 0.01 and np.count_nonzero(lengths < 0.03) > 0.1 * len(lengths)
    in_one_spot = np.count_nonzero(lengths < 0.2) > 0.75 * len(lengths)
    return bool(in_clumps or in_one_spot)


def _connected(problem: Problem, dropped: IntVector) -> bool:
    if not len(dropped) or (problem.complete and not problem.by_pairs):
        return True
    kept, observed = problem.kept(dropped), problem.without_pairs(dropped) >= 0
    return bool(linked_to_first(observed[kept][:, kept]).all())
