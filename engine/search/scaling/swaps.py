"""The search within a budget: from spread-out subsets, drop what fits worst, then try swaps."""

from functools import partial
from math import comb

import numpy as np

from engine.core.arrays import IntMatrix, IntVector, Vector
from engine.core.runner import Runner, spans
from engine.core.simulation import stream
from engine.orders import spread_ranks
from engine.orders.revolving_door import unrank
from engine.search.scaling.fitting import ROUGH, compared, refined
from engine.search.scaling.problem import Fit, Problem
from engine.search.scaling.walk import Leaders, Scoreboard, merged

_LEAVING, _RETURNING = 12, 4  # the elements on each side that swaps are tried among
_BLOCK_SECONDS = 0.1
_MOST_BLOCKS = 4000
_LARGEST_UNRANKED = 50


def search_within(problem: Problem, greedy: Fit, budget: int, seed: int, runner: Runner) -> Leaders:
    effort = problem.effort
    # A shorter block would end before its first start had run its course.
    share = max(effort.affordable(_BLOCK_SECONDS), 4 * _LEAVING * _RETURNING)
    blocks = spans(budget, max(min(share, 1000), budget // _MOST_BLOCKS))
    seconds = [2 * len(block) * effort.subset_seconds for block in blocks]
    work = partial(_search_block, problem, greedy, seed)
    return merged(problem, runner.map(work, blocks, seconds=seconds))


def _search_block(problem: Problem, greedy: Fit, seed: int, allowance: range) -> Leaders:
    climber = _Climber(problem, len(allowance))
    if not allowance.start:
        climber.climb(greedy.dropped, greedy)
    rng = stream(seed, allowance.start, len(greedy.dropped), 0)
    while climber.left > 0:
        for subset in _spread_subsets(problem, len(greedy.dropped), 8, rng):
            if climber.left > 0:
                climber.climb(subset, greedy)
    return climber.board.leaders


def _spread_subsets(
    problem: Problem, size: int, number: int, rng: np.random.Generator
) -> list[IntVector]:
    elements = problem.effort.elements
    if size > _LARGEST_UNRANKED:
        # Unranking is slow here, and random subsets this large are far apart anyway.
        return [rng.choice(elements, size, replace=False) for _ in range(number)]
    ranks = spread_ranks(comb(elements, size), number, rng)
    return [np.array(unrank(rank, elements, size)) for rank in ranks]


class _Climber:
    def __init__(self, problem: Problem, allowance: int) -> None:
        self.problem, self.left = problem, allowance
        self.board = Scoreboard(problem)
        self._swapped_from: set[bytes] = set()

    def climb(self, subset: IntVector, near: Fit) -> None:
        self.left -= 1
        subset = self.problem.droppable(subset, len(subset))
        if len(subset) < len(near.dropped):
            return
        fit = self._entered(subset, near)
        while self.left > 0:
            gains = _gains(self.problem, fit)
            better = self._concentrated(fit, gains) or self._swapped(fit, gains)
            if better is None:
                return
            fit = better

    def _entered(self, subset: IntVector, near: Fit) -> Fit:
        fit = refined(self.problem, subset, near.points, ROUGH)
        self.board.enter([(fit.stress, tuple(fit.dropped.tolist()))])
        return fit

    def _concentrated(self, fit: Fit, gains: Vector) -> Fit | None:
        size = len(fit.dropped)
        worst = np.sort(self.problem.droppable(np.argsort(-gains, kind="stable"), size))
        if len(worst) < size or np.array_equal(worst, fit.dropped):
            return None
        self.left -= 1
        other = self._entered(worst, fit)
        return other if other.stress < fit.stress else None

    def _swapped(self, fit: Fit, gains: Vector) -> Fit | None:
        if self.left <= 0 or fit.dropped.tobytes() in self._swapped_from:
            return None
        self._swapped_from.add(fit.dropped.tobytes())
        subsets = _swaps(fit.dropped, gains)[: self.left]
        self.left -= len(subsets)
        stresses = self.board.score(subsets, fit.points)
        if stresses.min() >= fit.stress * (1 - ROUGH):
            return None
        other = self._entered(subsets[stresses.argmin()], fit)
        return other if other.stress < fit.stress else None


def _gains(problem: Problem, fit: Fit) -> Vector:
    """How much each element raises the stress, to first order."""
    if not problem.by_pairs:
        return fit.misfit - fit.stress**2 * fit.total
    distance, wanted = compared(problem, fit, problem.first, problem.second)
    return (distance - wanted) ** 2 - fit.stress**2 * wanted**2


def _swaps(dropped: IntVector, gains: Vector) -> IntMatrix:
    """The subsets one swap away that are likeliest to be better, the likeliest first."""
    returning = np.argsort(gains[dropped], kind="stable")[:_RETURNING]
    retained = np.delete(np.arange(len(gains)), dropped)
    leaving = retained[np.argsort(-gains[retained], kind="stable")[:_LEAVING]]
    places, elements = (axis.ravel() for axis in np.meshgrid(returning, leaving))
    subsets = np.tile(dropped, (len(places), 1))
    subsets[np.arange(len(places)), places] = elements
    return subsets[np.argsort(gains[dropped[places]] - gains[elements], kind="stable")]
