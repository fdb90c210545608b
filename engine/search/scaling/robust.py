"""Robust multidimensional scaling (Banks and Olszewski, section 4)."""

from functools import partial

import numpy as np

from engine.core.arrays import IntVector, Matrix
from engine.core.runner import INLINE, Runner
from engine.core.simulation import stream
from engine.search.scaling.fitting import NOTHING, best_fit, steady_fit, with_dropped_placed
from engine.search.scaling.outliers import peel, readmit
from engine.search.scaling.outlyingness import Judge
from engine.search.scaling.problem import Fit, Problem, RobustScaling, evenly_droppable
from engine.search.scaling.swaps import search_within
from engine.search.scaling.walk import walk


def robust_scaling(
    problem: Problem,
    exclude: int | None = None,
    *,
    budget: int | None = None,
    seed: int = 0,
    runner: Runner = INLINE,
) -> RobustScaling:
    """The map with the least stress once `exclude` cases or pairs are dropped [1]_.

    Parameters
    ----------
    problem : Problem
        From `engine.search.scaling.problem.pose`.
    exclude : int or None
        None drops whatever fits worse than clean data allow, which may be nothing.
    budget : int or None
        The most subsets to evaluate. If there are no more than this, every one is visited.

    References
    ----------
    .. [1] Banks and Olszewski, "Combinatorial search in multivariate statistics", section 4.
    """
    with runner.part(0.35):
        path, chosen = screened(problem, exclude, seed, runner)
    if problem.ordinal:
        with runner.part(0.3):
            path = runner.once(partial(_ordinal_fits, problem, path, seed, runner))
    full, size = path[0], len(chosen.dropped)
    if not size:
        return RobustScaling(problem, full, full, [full], _curve(path, [full]), {0}, 1)

    effort = problem.effort
    budget = budget or effort.default_budget(size, automatic=exclude is None)
    # The sizes below are walked too if that adds little.
    smaller = [each for each in range(1, min(size, 8)) if effort.subsets(each) <= budget // 2]
    with runner.part(0.8 if smaller else 0.95):
        leaders = runner.once(partial(_search, problem, chosen, budget, seed, runner))
    if exclude is None:
        best = next(fit for fit in leaders if np.array_equal(fit.dropped, chosen.dropped))
    else:
        best = leaders[0]
    proved = {0, *smaller}
    if effort.subsets(size) <= budget and best is leaders[0]:
        proved.add(size)
    bests = [best]
    for each in reversed(smaller):
        with runner.part(0.7):
            bests.append(runner.once(partial(_best_below, problem, bests[-1], each, seed, runner)))
    with runner.part(0.5):
        work = partial(_lower_from, problem, best, seed)
        (full,) = runner.map(work, [full], seconds=effort.fit_seconds)
    best = runner.once(partial(with_dropped_placed, problem, best, stream(seed)))
    evaluated = min(budget, effort.subsets(size))
    return RobustScaling(
        problem, full, best, leaders, _curve(path, [full, *bests]), proved, evaluated
    )


def screened(
    problem: Problem, exclude: int | None = None, seed: int = 0, runner: Runner = INLINE
) -> tuple[list[Fit], Fit]:
    """Steady fits with ever more dropped, and the one whose subset the search starts from."""
    judge = Judge(problem)
    with runner.part(0.15):
        full = runner.once(partial(_steady_full, problem, seed, runner))
    with runner.part(0.45):
        depth = judge.most_outliers() if exclude is None else exclude
        path = runner.once(partial(peel, judge, full, depth, seed, runner))
    if exclude is None:
        return path, runner.once(partial(readmit, judge, path, seed, runner))
    if len(path[-1].dropped) < exclude:
        return path, runner.once(partial(_evenly_thinned, problem, path[-1], exclude, seed))
    return path, path[-1]


def _curve(path: list[Fit], bests: list[Fit]) -> dict[int, Fit]:
    return dict(sorted({len(fit.dropped): fit for fit in path + bests}.items()))


def _steady_full(problem: Problem, seed: int, runner: Runner) -> Fit:
    if not problem.ordinal:
        return _polished(problem, NOTHING, [], seed, runner)
    return steady_fit(problem, NOTHING, [], min(problem.effort.starts, 4), stream(seed, 0, 1))


def _ordinal_fits(problem: Problem, path: list[Fit], seed: int, runner: Runner) -> list[Fit]:
    """The same subsets by monotone regression."""

    def refit(steady: Fit) -> Fit:
        return best_fit(problem, steady.dropped, [steady.points], 0, stream(seed))

    with runner.part(0.4):
        full = _polished(problem, NOTHING, [path[0].points], seed, runner)
    return [full, *runner.map(refit, path[1:], seconds=problem.effort.fit_seconds)]


def _polished(
    problem: Problem, dropped: IntVector, warm: list[Matrix], seed: int, runner: Runner
) -> Fit:
    effort = problem.effort
    starts = effort.thorough_starts if effort.fits or not warm else 0
    work = partial(_refit, problem, warm, starts, seed)
    return runner.map(work, [dropped], seconds=(starts + len(warm)) * effort.fit_seconds)[0]


def _refit(problem: Problem, warm: list[Matrix], starts: int, seed: int, dropped: IntVector) -> Fit:
    rng = stream(seed, starts, *dropped[:8].tolist())
    return best_fit(problem, dropped, warm, starts, rng, problem.effort.tolerance)


def _lower_from(problem: Problem, donor: Fit, seed: int, fit: Fit) -> Fit:
    """`fit`, or a better one of its subset that starts from the donor's map."""
    return min(
        fit, _refit(problem, [donor.points], 0, seed, fit.dropped), key=lambda fit: fit.stress
    )


def _evenly_thinned(problem: Problem, near: Fit, size: int, seed: int) -> Fit:
    """For when dropping the worst pairs first leaves too few cases with any to spare."""
    first, second = evenly_droppable(problem.delta >= 0, problem.dimensions, size)
    keys = problem.first * problem.cases + problem.second
    dropped = np.flatnonzero(np.isin(keys, first * problem.cases + second))
    return _refit(problem, [near.points], 1, seed, dropped)


def _search(problem: Problem, greedy: Fit, budget: int, seed: int, runner: Runner) -> list[Fit]:
    size = len(greedy.dropped)
    with runner.part(0.9):
        if problem.effort.subsets(size) <= budget:
            leaders = walk(problem, size, greedy.points, seed, runner)
        else:
            leaders = search_within(problem, greedy, budget, seed, runner)
    subsets = dict.fromkeys([tuple(greedy.dropped.tolist()), *(subset for _, subset in leaders)])
    return _final(problem, list(subsets), greedy, seed, runner)


def _best_below(problem: Problem, above: Fit, size: int, seed: int, runner: Runner) -> Fit:
    with runner.part(0.9):
        leaders = walk(problem, size, above.points, seed, runner)
    return _final(problem, [subset for _, subset in leaders[:6]], above, seed, runner)[0]


def _final(
    problem: Problem, subsets: list[tuple[int, ...]], near: Fit, seed: int, runner: Runner
) -> list[Fit]:
    """Refit the leaders from several starts and to a tight tolerance. The best comes first."""
    effort = problem.effort
    starts = effort.starts_among(len(subsets))
    work = partial(_refit, problem, [near.points], starts, seed)
    seconds = (starts + 1) * effort.fit_seconds
    with runner.part(0.6):
        fits = runner.map(work, [np.array(subset) for subset in subsets], seconds=seconds)
    if effort.fits:
        # The leaders are alike, so a better map for one is often better for the others.
        first = min(fits, key=lambda fit: fit.merit)
        with runner.part(0.5):
            first = _polished(problem, first.dropped, [first.points], seed, runner)
        work_again = partial(_lower_from, problem, first, seed)
        fits = runner.map(work_again, fits, seconds=effort.fit_seconds)
    return sorted(fits, key=lambda fit: fit.merit)
