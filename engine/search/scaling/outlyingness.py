"""How badly each case or pair fits, and how badly one of clean data may."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import stdtrit

from engine.core.arrays import BoolVector, IntVector, Vector
from engine.search.scaling.fitting import compared
from engine.search.scaling.images import share_in_range, stand_in
from engine.search.scaling.problem import Fit, Problem

_LANDMARKS = 128  # the most cases that a bend is measured against
_BEND_LEVEL = 5e-4  # in each tail
_BEND_MARGIN = 1.3  # bends have a longer tail than scatter has
_MOST_BEND_WEIGHT = 5
_LEAST_SURPLUS = 5


class _Rule(NamedTuple):
    factor: float  # times the upper tail of the retained scores
    caution: float  # the surplus at which that factor is doubled
    negligible: float  # a share of a typical dissimilarity, below which nothing is an outlier
    chance: float  # added to that, over the surplus: a few cases can fit well by luck
    slack: float = 0  # of the ranks; see `stand_in`


# By (`by_pairs`, `ordinal`). Set by simulation: see benchmarks/studies/robust_mds.py.
_RULES = {
    (False, False): _Rule(2.6, 35, 0.01, 3),
    (False, True): _Rule(2.6, 35, 0.09, 8, 0.01),
    (True, False): _Rule(7.0, 20, 0.01, 3),
    (True, True): _Rule(7.0, 20, 0.09, 8, 0.03),
}


@dataclass(frozen=True, eq=False)
class Judge:
    problem: Problem

    def most_outliers(self) -> int:
        """A third of the cases or a quarter of the pairs, if the rest can still misfit."""
        size = self.problem.pairs // 4 if self.problem.by_pairs else self.problem.cases // 3
        while size and self._surplus(size) < _LEAST_SURPLUS:
            size -= 1
        return size

    def standard(self, fit: Fit) -> Problem:
        """The metric problem that this fit's residuals are taken from."""
        return stand_in(self.problem, fit.dropped, fit.points, self._rule.slack)

    def scores(self, fit: Fit) -> Vector:
        """Each element's typical residual. Allows for errors that grow with distance."""
        return self._pair_scores(fit) if self.problem.by_pairs else self._case_scores(fit)

    def scores_together(self, fit: Fit, cases: IntVector) -> Vector:
        """Of dropped cases, each against the retained ones and against those listed before it."""
        later, earlier = np.tril_indices(len(cases), -1)
        distance, wanted = compared(self.standard(fit), fit, cases[later], cases[earlier])
        observed = wanted >= 0
        misfit = np.bincount(later, observed * (distance - wanted) ** 2, len(cases))
        degree = np.bincount(later, observed, len(cases))
        mean_square = (fit.misfit[cases] + misfit) / np.maximum(fit.degree[cases] + degree, 1)
        return np.sqrt(mean_square) * self._credence(fit)[cases]

    def threshold(self, fit: Fit, scores: Vector, dropped: int) -> float:
        """The highest score of a clean element, judged with so many `dropped`."""
        problem, surplus = self.problem, self._surplus(dropped)
        rule, kept = self._rule, problem.kept(fit.dropped)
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

    def gains_little(self, fit: Fit, full: Fit) -> bool:
        """Whether the dropped pairs misfit only because their cases drifted off without them.

        A case left with long, noisy dissimilarities does that. Wild pairs strain the full map too.
        """
        if not self.problem.by_pairs:
            return False
        gain = (full.stress**2 - fit.stress**2) * fit.total.sum() / 2 / len(fit.dropped)
        return bool(gain < self.threshold(fit, self.scores(fit), 0) ** 2 / 2)

    @property
    def _rule(self) -> _Rule:
        return _RULES[self.problem.by_pairs, self.problem.ordinal]

    def _case_scores(self, fit: Fit) -> Vector:
        problem = self.problem
        scatter = np.sqrt(fit.misfit / np.maximum(fit.degree, 1)) * self._credence(fit)
        without_slack = stand_in(problem, fit.dropped, fit.points)
        bend, beyond_chance = _bends(without_slack, fit, self._remoteness(fit) == 1)
        # Noise averages out of a bend, so a small one can be as unusual as much scatter.
        tails = np.quantile(np.stack([scatter, bend])[:, problem.kept(fit.dropped)], 0.9, 1)
        weight = min(tails[0] / (_BEND_MARGIN * tails[1] or np.inf), _MOST_BEND_WEIGHT)
        return np.maximum(scatter, weight * beyond_chance)

    def _pair_scores(self, fit: Fit) -> Vector:
        problem, remoteness = self.problem, self._remoteness(fit)
        distance, wanted = compared(self.standard(fit), fit, problem.first, problem.second)
        length = np.minimum(distance, wanted) / (wanted[len(wanted) // 2] or np.inf)
        # A wild pair stretches the map, and must not pass for a long one.
        longest = 4 * np.maximum(remoteness[problem.first], remoteness[problem.second])
        return np.abs(distance - wanted) / np.clip(length, 1, longest)

    def _surplus(self, dropped: int) -> float:
        """The dissimilarities left beyond those that any map could match."""
        problem, dimensions = self.problem, self.problem.dimensions
        cases = max(self._distinct - (0 if problem.by_pairs else dropped), dimensions)
        pairs = problem.pairs * cases * (cases - 1) / (problem.cases * (problem.cases - 1))
        coordinates = cases * dimensions - math.comb(dimensions + 1, 2)
        return pairs - (dropped if problem.by_pairs else 0) - coordinates

    def _credence(self, fit: Fit) -> Vector:
        """How much a case's scatter counts. An order cannot tell how remote the remotest are."""
        in_range = share_in_range(self.problem, fit) if self.problem.ordinal else 1
        return np.minimum(2 * in_range, 1) / self._remoteness(fit)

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


def _bends(problem: Problem, fit: Fit, ordinary: BoolVector) -> tuple[Vector, Vector]:
    """How far each case's residuals curve across the map, and how much of that is not noise.

    However noisy they are, the dissimilarities of a sound case rise across the map as its place
    says. Those that were all shifted or stretched leave a bowl, which no other place would remove.
    """
    among = np.flatnonzero(problem.kept(fit.dropped) & ordinary)
    among = among[:: len(among) // _LANDMARKS + 1]
    freedom = len(among) - problem.dimensions - 3
    if freedom < 1:
        return np.zeros(problem.cases), np.zeros(problem.cases)
    places, wanted = fit.points.T[among], problem.delta[among]
    residuals = (cdist(places, fit.points.T) - wanted) * (wanted >= 0)
    places -= places.mean(axis=0)
    shapes = np.column_stack([np.ones(len(among)), places, (places**2).sum(axis=1)])
    explained = (np.linalg.qr(shapes)[0].T @ residuals) ** 2
    noise = np.maximum((residuals**2).sum(axis=0) - explained.sum(axis=0), 0) / freedom
    excess = np.maximum(explained[-1] - stdtrit(freedom, _BEND_LEVEL) ** 2 * noise, 0)
    return np.sqrt(explained[-1] / len(among)), np.sqrt(excess / len(among))
