"""What is worked out only for tables and charts."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import BoolVector, IntVector, Matrix, Vector
from engine.core.charts import thinned
from engine.core.simulation import stream
from engine.search.scaling.fitting import NOTHING, ROUGH, best_fit, compared, refined
from engine.search.scaling.problem import Fit, Problem, RobustScaling, pose

_REFITTING_SECONDS = 0.1
_SAMPLE = 200  # cases, for `stress_by_dimension`


@dataclass(frozen=True, eq=False, kw_only=True)
class PairFits:
    """In the units of the data."""

    first: IntVector
    second: IntVector
    dissimilarity: Vector
    disparity: Vector
    distance: Vector
    dropped: BoolVector


@dataclass(frozen=True, eq=False)
class Diagnostics:
    scaling: RobustScaling
    seed: int = 0

    @cached_property
    def maps(self) -> tuple[Matrix, Matrix]:
        """As (cases, dimensions): the best on its principal axes, the full turned to match."""
        problem, best, full = self.scaling.problem, self.scaling.best, self.scaling.full
        kept = problem.kept(best.dropped)
        after, before = (_principal(fit.points, kept).T for fit in (best, full))
        farthest = np.abs(after[kept]).argmax(axis=0)
        after *= np.where(after[kept][farthest, np.arange(problem.dimensions)] < 0, -1, 1)
        left, _, right = np.linalg.svd(before[kept].T @ after[kept])
        return after * _unit(problem, best), before @ left @ right * _unit(problem, full)

    @cached_property
    def stress_without_each(self) -> Vector:
        """One case among many hardly moves the map, so beyond a size the map is held still.

        So is one that would collapse.
        """
        problem, full = self.scaling.problem._replace(by_pairs=False), self.scaling.full
        quick = problem.cases * problem.effort.subset_seconds < _REFITTING_SECONDS
        if quick and full.flaw != "degenerate":
            subsets = np.arange(problem.cases)[:, None]
            return np.array([refined(problem, each, full.points, ROUGH).stress for each in subsets])
        misfit, total = full.misfit.sum() / 2 - full.misfit, full.total.sum() / 2 - full.total
        return np.sqrt(np.maximum(misfit, 0) / np.where(total > 0, total, np.inf))

    @cached_property
    def stress_by_dimension(self) -> tuple[int, list[float], list[float]]:
        """The cases used, and the stresses in 1, 2, ... dimensions after and before exclusions."""
        problem, best, full = self.scaling.problem, self.scaling.best, self.scaling.full
        enough = math.ceil(_SAMPLE * math.comb(problem.cases, 2) / problem.pairs)
        # Evenly through the order of misfit, so that outliers keep their share.
        ranks = ((np.arange(enough) + 0.5) * problem.cases / enough).astype(np.int64)
        cases = np.unique(np.argsort(full.misfit, kind="stable")[ranks])
        after = _by_dimension(problem, best, cases, self.seed)
        before = _by_dimension(problem, full, cases, self.seed) if len(best.dropped) else after
        return len(cases), after, before

    def pair_fits(self, first: IntVector, second: IntVector) -> PairFits:
        problem, best = self.scaling.problem, self.scaling.best
        distance, wanted = compared(problem, best, first, second)
        unit = _unit(problem, best)
        return PairFits(
            first=first,
            second=second,
            dissimilarity=problem.unit * problem.delta[first, second],
            disparity=unit * wanted,
            distance=unit * distance,
            dropped=~_retained(problem, best, first, second),
        )

    def some_pair_fits(self, most: int) -> PairFits:
        """All the observed pairs, or an even share of them and of those that were dropped."""
        problem, dropped = self.scaling.problem, self.scaling.best.dropped
        cells = np.flatnonzero(np.triu(problem.delta >= 0))
        cells = cells[thinned(len(cells), most)]
        if problem.by_pairs:
            shown = dropped[thinned(len(dropped), most // 4)]
            cells = np.union1d(cells, problem.first[shown] * problem.cases + problem.second[shown])
        return self.pair_fits(*np.divmod(cells, problem.cases))


def _retained(problem: Problem, fit: Fit, first: IntVector, second: IntVector) -> BoolVector:
    kept = problem.kept(fit.dropped)
    return kept[first] & kept[second] & (problem.without_pairs(fit.dropped)[first, second] >= 0)


def _principal(points: Matrix, kept: BoolVector) -> Matrix:
    centred = points - points[:, kept].mean(axis=1, keepdims=True)
    return np.linalg.eigh(centred[:, kept] @ centred[:, kept].T)[1][:, ::-1].T @ centred


def _unit(problem: Problem, fit: Fit) -> float:
    """What turns a fit's lengths into the units of the data. Ordinal maps get the data's size."""
    if not problem.ordinal:
        return problem.unit
    retained = problem.rising[problem.retained(fit.dropped)]
    return problem.unit * math.sqrt(retained @ retained / max(len(retained), 1))


def _by_dimension(problem: Problem, fit: Fit, cases: IntVector, seed: int) -> list[float]:
    kept, rng, sampled = problem.kept(fit.dropped), stream(seed), len(cases) < problem.cases
    cases = (
        cases[kept[cases]] if kept[cases].sum() > _SAMPLE / 2 else np.flatnonzero(kept)[:_SAMPLE]
    )
    delta = problem.without_pairs(fit.dropped)[np.ix_(cases, cases)]
    part = pose(np.where(delta < 0, np.nan, delta), ordinal=problem.ordinal)
    known = _principal(fit.points, kept)[:, cases] / (1 if problem.ordinal else part.unit)
    fits, last = [], known
    for dimensions in range(1, max(problem.dimensions + 2, 4) + 1):
        if dimensions == problem.dimensions and not sampled:
            fits.append(fit)
            last = known
            continue
        start = known[:dimensions]
        if dimensions > problem.dimensions:
            start = np.vstack([last, rng.normal(0, 0.05 * last.std(), len(cases))])
        part = part._replace(dimensions=dimensions)
        fits.append(best_fit(part, NOTHING, [start], min(part.effort.starts, 4), rng, ROUGH / 10))
        last = fits[-1].points
    stresses, sound = np.array([each.stress for each in fits]), [not each.flaw for each in fits]
    # A map is also a map in any more dimensions. The stress of a flawed one bounds nothing.
    stresses[sound] = np.minimum.accumulate(stresses[sound])
    return stresses.tolist()
