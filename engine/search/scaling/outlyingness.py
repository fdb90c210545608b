"""How badly each case or pair fits, and how badly one of clean data may."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.core.arrays import IntVector, Vector
from engine.search.scaling.fitting import compared
from engine.search.scaling.problem import Fit, Problem

_LEAST_SURPLUS = 5


class _Rule(NamedTuple):
    factor: float  # times the upper tail of the retained scores
    caution: float  # the surplus at which that factor is doubled
    negligible: float  # a share of a typical dissimilarity, below which nothing is an outlier
    chance: float  # added to that, over the surplus: a few cases can fit well by luck


# By (`by_pairs`, `ordinal`). Set by simulation: see benchmarks/studies/robust_mds.py.
_RULES = {
    (False, False): _Rule(2.6, 35, 0.01, 3),
    (False, True): _Rule(2.5, 50, 0.05, 8),
    (True, False): _Rule(7.0, 20, 0.01, 3),
    (True, True): _Rule(6.5, 20, 0.06, 12),
}


@dataclass(frozen=True, eq=False)
class Judge:
    problem: Problem
    collapsed: bool  # the map with nothing dropped is degenerate

    def most_outliers(self) -> int:
        """A third of the cases or a quarter of the pairs, if the rest can still misfit."""
        size = self.problem.pairs // 4 if self.problem.by_pairs else self.problem.cases // 3
        while size and self._surplus(size) < _LEAST_SURPLUS:
            size -= 1
        return size

    def scores(self, fit: Fit) -> Vector:
        """Each element's typical residual. Allows for errors that grow with distance."""
        problem, remoteness = self.problem, self._remoteness(fit)
        if not problem.by_pairs:
            scores = np.sqrt(fit.misfit / np.maximum(fit.degree, 1)) / remoteness
            scores[self._detached] = np.inf
            return scores
        distance, wanted = compared(problem, fit, problem.first, problem.second)
        length = np.minimum(distance, wanted) / (wanted[len(wanted) // 2] or np.inf)
        # A wild pair stretches the map, and must not pass for a long one.
        longest = 4 * np.maximum(remoteness[problem.first], remoteness[problem.second])
        return np.abs(distance - wanted) / np.clip(length, 1, longest)

    def scores_together(self, fit: Fit, cases: IntVector) -> Vector:
        """Of dropped cases, each against the retained ones and against those listed before it."""
        later, earlier = np.tril_indices(len(cases), -1)
        distance, wanted = compared(self.problem, fit, cases[later], cases[earlier])
        observed = wanted >= 0
        misfit = np.bincount(later, observed * (distance - wanted) ** 2, len(cases))
        degree = np.bincount(later, observed, len(cases))
        mean_square = (fit.misfit[cases] + misfit) / np.maximum(fit.degree[cases] + degree, 1)
        return np.sqrt(mean_square) / self._remoteness(fit)[cases]

    def threshold(self, fit: Fit, scores: Vector, dropped: int) -> float:
        """The highest score of a clean element, judged with so many `dropped`."""
        problem, surplus = self.problem, self._surplus(dropped)
        rule, kept = _RULES[problem.by_pairs, problem.ordinal], problem.kept(fit.dropped)
        retained = np.delete(scores, fit.dropped)
        # The largest counts for little, or outliers of every size would let one another in.
        tail = np.quantile(retained, 0.9) ** 0.75 * retained.max() ** 0.25
        typical = math.sqrt(fit.total[kept].sum() / max(fit.degree[kept].sum(), 1))
        # An order of few levels fixes distances only to within a level.
        coarseness = problem.ordinal / (1 + np.count_nonzero(np.diff(problem.rising)))
        floor = typical * (rule.negligible + rule.chance / surplus + coarseness)
        return float(max(rule.factor * (1 + rule.caution / surplus) * tail, floor))

    def is_cluster(self, fit: Fit) -> bool:
        """Many dropped cases that lie close together call for a dimension, not for exclusion."""
        problem, dropped = self.problem, fit.dropped
        if problem.by_pairs or len(dropped) < max(3, problem.cases / 8):
            return False
        among = problem.delta[np.ix_(dropped, dropped)]
        if not (among >= 0).any():
            return False
        sample = problem.delta[:: problem.cases // 100 + 1]
        return bool(np.median(among[among >= 0]) < np.quantile(sample[sample >= 0], 0.25))

    def _surplus(self, dropped: int) -> float:
        """The dissimilarities left beyond those that any map could match."""
        problem, dimensions = self.problem, self.problem.dimensions
        cases = max(self._distinct - (0 if problem.by_pairs else dropped), dimensions)
        pairs = problem.pairs * cases * (cases - 1) / (problem.cases * (problem.cases - 1))
        coordinates = cases * dimensions - math.comb(dimensions + 1, 2)
        return pairs - (dropped if problem.by_pairs else 0) - coordinates

    def _remoteness(self, fit: Fit) -> Vector:
        """How far each case lies from the others, against an ordinary case; at least 1."""
        if self.problem.ordinal:
            reach, ordinary = np.sqrt(fit.total / np.maximum(fit.degree, 1)), 1.2
        else:
            reach, ordinary = self._median_dissimilarity, 1.5
        typical = np.median(reach)
        return np.maximum(reach / (ordinary * typical if typical > 0 else np.inf), 1)

    @cached_property
    def _median_dissimilarity(self) -> Vector:
        sample = self.problem.delta[:: self.problem.cases // 100 + 1]
        ranked, absent = np.sort(sample, axis=0), np.count_nonzero(sample < 0, axis=0)
        return ranked[(absent + len(sample) - 1) // 2, np.arange(self.problem.cases)]

    @cached_property
    def _distinct(self) -> float:
        repeats = np.count_nonzero(np.tril(self.problem.delta == 0).any(axis=1))
        # Among coarse ratings a zero is no sign of a duplicate, so their share is limited.
        return max(self.problem.cases - int(repeats), self.problem.cases / 2)

    @cached_property
    def _detached(self) -> IntVector:
        """Cases farther from all others than any two of the rest are.

        An ordinal map fits them perfectly, by collapsing the rest onto a point.
        """
        problem = self.problem
        if not self.collapsed:
            return np.zeros(0, dtype=np.int64)
        nearest = np.where(problem.delta < 0, np.inf, problem.delta).min(axis=1)
        order = np.argsort(-nearest, kind="stable")
        widest = np.triu(problem.delta[np.ix_(order, order)]).max(axis=1)
        widest_after = np.maximum.accumulate(widest[::-1])[::-1][1:]
        apart = np.flatnonzero((nearest[order[:-1]] > widest_after)[: self.most_outliers()])
        return order[: apart.max(initial=-1) + 1]
