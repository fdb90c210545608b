"""Peel away what fits worst, then let back in whatever is no worse than clean data allow."""

import math
from functools import partial

import numpy as np

from engine.core.arrays import IntVector
from engine.core.runner import Runner
from engine.core.simulation import stream
from engine.search.scaling.fitting import NOTHING, steady_fit, with_dropped_placed
from engine.search.scaling.outlyingness import Judge
from engine.search.scaling.problem import Fit, Problem

_STEPS = 10


def peel(judge: Judge, full: Fit, size: int, seed: int, runner: Runner) -> list[Fit]:
    """Steady fits with ever more dropped, from `full` to `size` or as near to it as pairs allow."""
    path, effort = [full], judge.problem.effort
    steps = min(size, _STEPS if effort.fits else _STEPS // 2)
    for step in range(1, steps + 1):
        # Short steps come first, while the worst outliers still make others look bad.
        goal = step + round((size - steps) * (step / steps) ** 2)
        work = partial(_peel_to, judge, path[-1], seed)
        with runner.part(1 / (steps + 1 - step)):
            path += runner.map(work, [goal], seconds=effort.fit_seconds)
    return path


def readmit(judge: Judge, path: list[Fit], seed: int, runner: Runner) -> Fit:
    """From the core that peeling left, the fit that drops only what is past the threshold."""
    core = next((fit for fit in reversed(path) if not fit.flaw), path[0])
    work = partial(_readmit_some, judge, seed)
    while len(core.dropped) and not core.flaw:
        with runner.part(0.4):
            (grown,) = runner.map(work, [core], seconds=judge.problem.effort.fit_seconds)
        if grown is None:
            needless = judge.is_cluster(core) or judge.gains_little(core, path[0])
            return path[0] if needless else core
        core = grown
    return path[0]


def _refit(problem: Problem, dropped: IntVector, last: Fit, seed: int) -> Fit:
    rng = stream(seed, len(dropped), 1)
    fit = steady_fit(problem, dropped, [last.points], min(problem.effort.starts, 4), rng)
    if not problem.effort.starts and max(fit.stress, last.stress - fit.stress) > 0.2:
        # Outliers may have folded the last map, which is otherwise the only start that is cheap.
        fit = steady_fit(problem, dropped, [fit.points], 1, rng)
    return fit


def _peel_to(judge: Judge, last: Fit, seed: int, size: int) -> Fit:
    retained = np.delete(np.arange(judge.problem.effort.elements), last.dropped)
    worst = retained[np.argsort(-judge.scores(last)[retained], kind="stable")]
    dropped = judge.problem.droppable(np.concatenate([last.dropped, worst]), size)
    return _refit(judge.problem, dropped, last, seed)


def _readmit_some(judge: Judge, seed: int, core: Fit) -> Fit | None:
    problem, rng = judge.problem, stream(seed, len(core.dropped), 2)
    if not problem.by_pairs:
        # Rank images follow the map, so they are taken again once the cases have moved.
        for _ in range(1 + 2 * problem.ordinal):
            core = with_dropped_placed(judge.standard(core), core, rng)
    scores = judge.scores(core)
    waiting = core.dropped[np.argsort(scores[core.dropped], kind="stable")]
    # Whatever the whole data would accept; failing that the best one, given the core's doubt.
    limit = judge.threshold(core, scores, 0)
    returning = waiting[scores[waiting] <= limit]
    if not len(returning):
        limit = judge.threshold(core, scores, len(waiting))
        if scores[waiting[0]] <= limit:
            returning = waiting[:1]
        elif _lacks_an_axis(problem, core, scores[waiting[-1]], limit, rng):
            returning = waiting
        else:
            return None
    elif not problem.by_pairs:
        # Both ends of one wild pair look sound while both are out.
        together = judge.scores_together(core, returning)
        returning = returning[together <= max(limit, together[0])]
    return _refit(problem, np.setdiff1d(core.dropped, returning), core, seed)


def _lacks_an_axis(
    problem: Problem, core: Fit, worst: float, limit: float, rng: np.random.Generator
) -> bool:
    """Whether what was dropped only shows most plainly an axis that the rest need too.

    The threshold allows for that in the plane, but it stands out more in a larger map. An axis
    that served only outliers would leave about the stress that dropping them does.
    """
    if worst > limit * math.sqrt(problem.dimensions - 1):
        return False
    larger = problem._replace(dimensions=problem.dimensions + 1)
    return steady_fit(larger, NOTHING, [], 1, rng).stress < 0.75 * core.stress
