"""What `composite_index` reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.core.arrays import IntVector, Vector
from engine.core.charts import Chart
from engine.core.errors import InputError, quoted
from engine.core.report import Columns, Notice, Report, RowCounts, chart, counted, table
from engine.core.runner import checkpoint
from engine.ranking.indices.charts import rank_ranges, score_bars, trends
from engine.ranking.indices.composite import Aggregate, Aggregation, complex_feature, places_within
from engine.ranking.indices.declaration import Panel
from engine.ranking.indices.formulas import Formula, Scaling, fit_scalings
from engine.ranking.indices.models import IndexModel
from engine.ranking.indices.normalize_report import normalized_table, scaling_columns, unit_notices

# The others give the same order as one of these, or are not free of units.
_COMPARED: tuple[Formula, ...] = (
    "standard_score",
    "min_max",
    "over_maximum",
    "over_minimum",
    "over_mean",
    "over_norm",
    "rank",
    "weber",
)


class IndexSummary(RowCounts):
    best: str
    """The object with the highest score, in the latest period."""
    best_score: float
    """That object's score."""
    columns: list[str]
    """Those that the screening kept."""
    weights: list[float]
    """Of those columns, in the same order."""
    weber_median: list[float]
    """Of the base's rows, whatever the formula. Destimulants are negated."""
    screened_out: list[str]
    """The columns that the screening left out."""
    periods: int


class Scored(NamedTuple):
    normalized: list[Vector]
    aggregate: Aggregate
    scores: Vector
    ranks: IntVector


@dataclass(frozen=True, eq=False, kw_only=True)
class IndexReport(Report):
    objects: Panel  # with only the columns that were kept
    scalings: list[Scaling]
    median: Vector
    variations: Vector
    weights: Vector
    aggregation: Aggregation
    screened: dict[str, str]  # a column, and why it was left out

    def summary(self) -> IndexSummary:
        return IndexSummary(
            rows_used=len(self.objects.data),
            rows_dropped=self.objects.data.rows_dropped,
            best=self.objects.labels[self._leaders[0]].as_py(),
            best_score=self._index.scores[self._leaders[0]],
            columns=self._names,
            weights=self.weights.tolist(),
            weber_median=self.median.tolist(),
            screened_out=list(self.screened),
            periods=len(self.objects.periods),
        )

    def headline(self) -> str:
        names = quoted(self.objects.labels.take(self._leaders[:4]).to_pylist(), most=3)
        when = f" in {next(reversed(self.objects.periods))}" if self.objects.period else ""
        return (
            f"{names} {'ranks' if len(self._leaders) == 1 else 'rank'} first of "
            f"{len(self.objects.latest):,}{when}, on an index of "
            f"{counted(len(self.scalings), 'column')}."
        )

    def warnings(self) -> list[Notice]:
        notices = [*self.objects.notices, *unit_notices(self.scalings)]
        if self.screened:
            detail = f"Left out as flat or redundant: {quoted(self.screened)}; see 'screening'."
            notices.append(Notice(code="columns_screened", detail=detail))
        return notices

    def model(self) -> IndexModel:
        scores = self._index.scores
        return IndexModel(
            scalings=self.scalings,
            aggregate=self._index.aggregate,
            lowest=scores.min(),
            rivals=np.sort(scores[self.objects.latest]),
        )

    @table("scores", data=["score"])
    def scores(self) -> Columns:
        """Each row's score and its rank in its period, 1 being best. `complex_feature` is the
        score on Młodak's scale: times 100, and raised by a whole number if any is negative."""
        scores = self._index.scores
        return self.objects.identity() | {
            "score": scores,
            "rank": self._index.ranks,
            "complex_feature": complex_feature(scores, scores.min()),
        }

    @table("weights")
    def weights_table(self) -> Columns:
        """Each column's centre, scale, coefficient of variation (divisor n - 1) and weight."""
        more = {"variation": self.variations, "weight": self.weights}
        return {**scaling_columns(self.scalings), **more}

    @table("screening")
    def screening(self) -> Columns | None:
        """The columns that were left out, and why."""
        reasons = {"column": list(self.screened), "reason": list(self.screened.values())}
        return reasons if self.screened else None

    @table("normalized")
    def normalized(self) -> Columns:
        """The normalised columns."""
        columns = dict(zip(self._names, self._index.normalized, strict=True))
        return normalized_table(self.objects, columns)

    @table("sensitivity", data=["by_*"])
    def sensitivity(self) -> Columns:
        """Each row's best and worst rank over the normalisations, and its rank under each."""
        best, worst = self._extremes
        ranks = {"rank": self._index.ranks, "best_rank": best, "worst_rank": worst}
        each = {f"by_{formula}": ranks for formula, ranks in self._alternatives[0].items()}
        return self.objects.identity() | ranks | each

    @table("formulas")
    def formulas(self) -> Columns:
        """How far ranks move under each other normalisation, or why the data does not allow it."""
        ranks, refusals = self._alternatives
        moves = [np.abs(each - self._index.ranks) for each in ranks.values()]
        blanks = [None] * len(refusals)
        return {
            "formula": [*ranks, *refusals],
            "mean_move": [*(move.mean() for move in moves), *blanks],
            "largest_move": [*(move.max() for move in moves), *blanks],
            "refusal": [""] * len(ranks) + list(refusals.values()),
        }

    @chart("scores")
    def score_bars(self) -> Chart:
        """The leading objects' scores, in the latest period."""
        return score_bars(self.objects, self._index.scores, self._index.ranks)

    @chart("sensitivity")
    def rank_ranges(self) -> Chart:
        """The leading objects' ranks, and how far other normalisations move them."""
        return rank_ranges(self.objects, self._index.ranks, *self._extremes)

    @chart("trends")
    def trends(self) -> Chart | None:
        """The leading objects' scores in every period."""
        if len(self.objects.periods) < 2 or not self.objects.label:
            return None
        return trends(self.objects, self._index.scores, self._index.ranks)

    @property
    def _names(self) -> list[str]:
        return [scaling.indicator.name for scaling in self.scalings]

    @cached_property
    def _index(self) -> Scored:
        return self._scored(self.scalings)

    @cached_property
    def _leaders(self) -> IntVector:
        latest = self.objects.latest
        return latest[self._index.ranks[latest] == 1]

    @cached_property
    def _alternatives(self) -> tuple[dict[str, IntVector], dict[str, str]]:
        objects, indicators = self.objects, [scaling.indicator for scaling in self.scalings]
        ranks: dict[str, IntVector] = {}
        refusals: dict[str, str] = {}
        for formula in _COMPARED:
            checkpoint()
            if formula == self.scalings[0].formula:
                ranks[formula] = self._index.ranks
                continue
            try:
                scalings = fit_scalings(
                    indicators,
                    objects.columns,
                    formula,
                    objects.data.rows,
                    objects.base,
                    self.median,
                )
                ranks[formula] = self._scored(scalings).ranks
            except InputError as error:
                refusals[formula] = error.detail
        return ranks, refusals

    @cached_property
    def _extremes(self) -> tuple[IntVector, IntVector]:
        ranks = np.array([self._index.ranks, *self._alternatives[0].values()])
        return ranks.min(axis=0), ranks.max(axis=0)

    def _scored(self, scalings: list[Scaling]) -> Scored:
        normalized = list(map(Scaling.apply, scalings, self.objects.columns, strict=True))
        aggregate = Aggregate.fit(normalized, self.weights, self.aggregation)
        scores = aggregate.scores(normalized)
        ranks = places_within(scores, aggregate.rounding, self.objects.periods.values())
        return Scored(normalized, aggregate, scores, ranks)
