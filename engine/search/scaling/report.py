"""What `robust_mds` tells its user."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import BoolVector, IntMatrix, IntVector, Matrix
from engine.core.charts import Chart, bar_chart
from engine.core.errors import quoted
from engine.core.report import Columns, Notice, Report, RowCounts, chart, counted, notices_of, table
from engine.search.scaling import pictures
from engine.search.scaling.problem import Fit, Problem, RobustScaling

if TYPE_CHECKING:
    from engine.search.scaling.diagnostics import Diagnostics

Excluded = list[str] | list[list[str]]

_WOULD_COLLAPSE = (
    "The map of least stress collapses onto a few points, as remote cases or tight groups make an "
    "ordinal one do. The map shown keeps its spread instead, but an order does not tell how wide "
    "its gaps are. Metric scaling draws them to scale."
)
_ALL_ALIKE = "The retained dissimilarities are all zero, so the map is one point. Lower 'exclude'."


class ScalingSummary(RowCounts):
    excluded: Excluded
    """The labels of the cases dropped, or the two labels of each pair dropped."""
    excluded_count: int
    """How many were dropped."""
    stress: float
    """Over the retained pairs: sqrt(Σ(d - δ)² / Σδ²), or Kruskal's stress-1 if ordinal."""
    full_stress: float
    """With nothing dropped."""
    runner_up: Excluded | None
    """The best of the other subsets of this size that were evaluated."""
    runner_up_stress: float | None
    """That subset's stress."""
    exact: bool
    """Every subset of this size was visited, and none has a lower stress."""
    subsets_evaluated: int
    """The subsets for which a map was begun."""
    missing_pairs: int
    """Pairs with no dissimilarity."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ScalingReport(Report):
    scaling: RobustScaling
    diagnostics: Diagnostics
    labels: list[str]
    rows: IntVector
    rows_dropped: int
    automatic: bool

    def summary(self) -> ScalingSummary:
        scaling, best, cases = self.scaling, self.scaling.best, self._problem.cases
        others = (fit for fit in scaling.leaders if not np.array_equal(fit.dropped, best.dropped))
        runner_up = next(others, None)
        return ScalingSummary(
            excluded=self._named(best),
            excluded_count=len(best.dropped),
            stress=best.stress,
            full_stress=scaling.full.stress,
            runner_up=self._named(runner_up) if runner_up else None,
            runner_up_stress=runner_up.stress if runner_up else None,
            exact=scaling.exact,
            subsets_evaluated=scaling.evaluated,
            missing_pairs=cases * (cases - 1) // 2 - self._problem.pairs,
            rows_used=cases,
            rows_dropped=self.rows_dropped,
        )

    def headline(self) -> str:
        best, full = self.scaling.best, self.scaling.full
        space = counted(self._problem.dimensions, "dimension")
        if not len(best.dropped):
            verdict = f", and no {self._noun} stands out as an outlier" * self.automatic
            mapped = counted(self._problem.cases, "case")
            return f"The map of {mapped} in {space} has a stress of {best.stress:.3g}{verdict}."
        dropped = counted(len(best.dropped), "outlying " * self.automatic + self._noun)
        proof = "" if self.scaling.exact or self.automatic else ", the best of the subsets tried"
        return (
            f"Dropping {dropped} ({quoted(self._texts(best), most=5)}) takes the stress in {space} "
            f"from {full.stress:.3g} to {best.stress:.3g}{proof}."
        )

    def warnings(self) -> list[Notice]:
        best, problem = self.scaling.best, self._problem
        enough = min(problem.dimensions + 1, int(self._kept.sum()) - 1)
        loose = [self.labels[case] for case in np.flatnonzero(best.degree < enough)]
        details = {
            "not_exact": not (self.scaling.exact or self.automatic)
            and f"The search evaluated {counted(self.scaling.evaluated, 'subset')}, not all of "
            "them, so a better one may exist. Raise 'budget' to search further.",
            "degenerate_map": best.flaw == "degenerate"
            and (_WOULD_COLLAPSE if problem.ordinal else _ALL_ALIKE),
            "degenerate_full_map": self.scaling.full.flaw == "degenerate"
            and not best.flaw
            and "With nothing dropped the map of least stress collapses, so 'full_stress' and "
            "'full_coordinates' are those of a map that keeps its spread.",
            "disconnected_map": best.flaw == "disconnected"
            and "No dissimilarity joins some of the retained cases to the others, so their "
            "relative places are arbitrary. Lower 'exclude'.",
            "loosely_placed": bool(loose)
            and f"Cases {quoted(loose)} have fewer than {enough} dissimilarities to retained "
            "cases, which does not fix their places.",
            "not_converged": not best.settled
            and "The stress was still falling at the last iteration, so it is slightly too high.",
            "poor_fit": best.stress > 0.2
            and "A stress above 0.2 means that the map distorts many distances. See "
            "'stress_by_dimension' for what more dimensions would gain.",
        }
        return notices_of(details)

    @table("coordinates")
    def coordinates(self) -> Columns:
        """The map, on its principal axes. Excluded cases are placed in it but do not shape it."""
        return self._by_case(self._axes(self.diagnostics.maps[0]))

    @table("full_coordinates")
    def full_coordinates(self) -> Columns | None:
        """The map with nothing dropped, turned to match `coordinates`."""
        if not len(self.scaling.best.dropped):
            return None
        return self._by_case(self._axes(self.diagnostics.maps[1]))

    @table("influence")
    def influence(self) -> Columns:
        """Each case's `share` of the full map's misfit, the `stress_without` it alone, the fall in
        stress that this is (`influence`), and its own stress against the retained cases."""
        best, full = self.scaling.best, self.scaling.full
        without = self.diagnostics.stress_without_each
        return self._by_case(
            {
                "share": full.misfit / (full.misfit.sum() or np.nan),
                "stress_without": without,
                "influence": full.stress - without,
                "case_stress": np.sqrt(best.misfit / np.where(best.total > 0, best.total, np.nan)),
            }
        )

    @table("best_subsets")
    def best_subsets(self) -> Columns:
        """The subsets with the least stress, each refitted to a tight tolerance."""
        leaders = self.scaling.leaders[:10]
        return {
            "rank": np.arange(1, len(leaders) + 1),
            "excluded": [self._texts(fit) for fit in leaders],
            "stress": [fit.stress for fit in leaders],
            "degenerate": [bool(fit.flaw) for fit in leaders],
        }

    @table("excluded_pairs")
    def excluded_pairs(self) -> Columns | None:
        """Each pair dropped, with the distance that the other pairs imply for it."""
        problem, dropped = self._problem, self.scaling.best.dropped
        if not (problem.by_pairs and len(dropped)):
            return None
        pairs = self.diagnostics.pair_fits(*self._ends(self.scaling.best).T)
        return {
            "first": [self.labels[case] for case in pairs.first],
            "second": [self.labels[case] for case in pairs.second],
            "dissimilarity": pairs.dissimilarity,
            "distance": pairs.distance,
        }

    @table("stress_by_exclusions")
    def stress_by_exclusions(self) -> Columns:
        """The least stress found for each number dropped; `exact` if every subset was visited."""
        curve = self.scaling.curve
        return {
            "exclusions": list(curve),
            "stress": [fit.stress for fit in curve.values()],
            "exact": [size in self.scaling.proved for size in curve],
        }

    @table("stress_by_dimension")
    def stress_by_dimension(self) -> Columns:
        """The stress after and before the exclusions. A large problem is judged by a sample of
        `cases`."""
        cases, after, before = self.diagnostics.stress_by_dimension
        return {
            "dimensions": np.arange(1, len(after) + 1),
            "stress": after,
            "full_stress": before,
            "cases": [cases] * len(after),
        }

    @chart("map")
    def map(self) -> Chart:
        """The first two dimensions, before and after the exclusions."""
        links = self._ends(self.scaling.best) if self._problem.by_pairs else None
        return pictures.maps(self.scaling, self.labels, *self.diagnostics.maps, links)

    @chart("shepard")
    def shepard(self) -> Chart:
        """Distances in the map against dissimilarities, with the line that they should follow."""
        pairs = self.diagnostics.some_pair_fits(2000)
        return pictures.shepard(pairs, self.labels, self._problem.ordinal)

    @chart("influence")
    def influence_chart(self) -> Chart:
        """The cases whose removal alone changes the stress most."""
        title, falls = "Influence of each case", self.influence()["influence"]
        return bar_chart(title, self.labels, falls, "Fall in stress without it", most=25)

    @chart("stress_by_exclusions")
    def exclusions_chart(self) -> Chart | None:
        """The stress as more is dropped: real outliers show as an elbow."""
        if len(self.scaling.curve) < 2:
            return None
        return pictures.exclusions(self.stress_by_exclusions(), self.scaling.best, self._noun)

    @chart("stress_by_dimension")
    def dimension_chart(self) -> Chart:
        """Outliers make more dimensions seem necessary than are."""
        return pictures.dimensions(self.stress_by_dimension(), len(self.scaling.best.dropped) > 0)

    @property
    def _problem(self) -> Problem:
        return self.scaling.problem

    @property
    def _noun(self) -> str:
        return "pair" if self._problem.by_pairs else "case"

    @property
    def _kept(self) -> BoolVector:
        return self._problem.kept(self.scaling.best.dropped)

    def _by_case(self, columns: Columns) -> Columns:
        rows = [row or None for row in self.rows.tolist()]
        return {"row": rows, "label": self.labels, **columns, "excluded": ~self._kept}

    def _axes(self, coordinates: Matrix) -> Columns:
        return {f"dim{number}": axis for number, axis in enumerate(coordinates.T, start=1)}

    def _ends(self, fit: Fit) -> IntMatrix:
        """The two cases of each pair dropped, in the order of the matrix."""
        ends = np.column_stack(
            [self._problem.first[fit.dropped], self._problem.second[fit.dropped]]
        )
        return ends[np.lexsort(ends.T[::-1])]

    def _named(self, fit: Fit) -> Excluded:
        if self._problem.by_pairs:
            return [[self.labels[case] for case in pair] for pair in self._ends(fit)]
        return [self.labels[case] for case in fit.dropped]

    def _texts(self, fit: Fit) -> list[str]:
        return [name if isinstance(name, str) else " - ".join(name) for name in self._named(fit)]
