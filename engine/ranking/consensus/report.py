"""What `rank_aggregation` reports."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from engine.core.arrays import IntMatrix, Vector
from engine.core.charts import ACCENT, MAIN, Chart, category, figure, layer, panel, quantity
from engine.core.dataset import Dataset
from engine.core.errors import quoted
from engine.core.report import Columns, Notice, Report, RowCounts, chart, counted, table
from engine.ranking.consensus.results import Consensus, Rule, Tally, pairs_of, spearman_unit

MOST_DRAWN = 40
_MOST_PAIRED = 1000


class ConsensusSummary(RowCounts):
    order: list[str]
    """The items, best first."""
    criterion: float
    """The sum over judges of their correlation with the order: Kendall's for `kemeny`,
    Spearman's for `borda`, and the squares of either for the squared rules."""
    bound: float
    """No order has a higher criterion."""
    exact: bool
    """Whether the order is proved best. Others may be as good."""
    disagreements: int
    """Over all judges, the pairs that they put the other way round."""
    fewest_disagreements: int
    """No order has fewer. Under `kemeny` it equals `disagreements` once the order is proved."""
    unavoidable_disagreements: int
    """The votes of each pair's minority, which even following every majority would overrule."""
    agreement: float
    """The share of the judges' votes on pairs that the order follows."""
    starts: int
    starts_reaching_best: int


@dataclass(frozen=True, eq=False, kw_only=True)
class ConsensusReport(Report):
    rule: Rule
    names: list[str]
    judges: Dataset
    label: str | None
    notices: list[Notice]
    found: Consensus
    votes: Tally
    net_votes: Callable[[], Vector]  # each judge's, for the order

    def summary(self) -> ConsensusSummary:
        found, wins = self.found, self._wins
        against, cast = int(np.tril(wins).sum()), int(wins.sum())
        minorities = int(np.minimum(wins, wins.T).sum()) // 2
        gap = round((found.bound - found.criterion) * pairs_of(len(wins)) / 2)
        return ConsensusSummary(
            rows_used=len(self.judges),
            rows_dropped=self.judges.rows_dropped,
            order=self._order,
            criterion=found.criterion,
            bound=found.bound,
            exact=found.exact,
            disagreements=against,
            fewest_disagreements=against - gap if self.rule == "kemeny" else minorities,
            unavoidable_disagreements=minorities,
            agreement=1 - against / cast,
            starts=found.starts,
            starts_reaching_best=found.starts_reaching_best,
        )

    def headline(self) -> str:
        summary = self.summary()
        return (
            f"The best order {'' if summary.exact else 'found '}for "
            f"{counted(summary.rows_used, 'judge')} begins {quoted(self._order[:3])}, and follows "
            f"{summary.agreement:.1%} of their votes on pairs."
        )

    def warnings(self) -> list[Notice]:
        notices, wins = list(self.notices), self._wins
        if not self.found.exact:
            more = "'starts' or 'budget'" if self.rule == "kemeny" else "'starts'"
            detail = (
                f"The order is the best found, not proved best: its criterion is "
                f"{self.found.criterion:.6g}, and none is above {self.found.bound:.6g}. "
                f"Raising {more} may close the gap."
            )
            notices.append(Notice(code="not_proved", detail=detail))
        margins = wins - wins.T
        steps = np.diff(margins.sum(axis=1)) if self.rule == "borda" else margins.diagonal(1)
        if self.rule in ("kemeny", "borda") and len(tied := np.flatnonzero(steps == 0)):
            pairs = quoted((f"{self._order[at]}' and '{self._order[at + 1]}" for at in tied), 3)
            detail = f"These neighbours can change places at no loss: {pairs}."
            notices.append(Notice(code="tied_items", detail=detail))
        if "squared" in self.rule and (opposed := int((self._spearman < 0).sum())):
            detail = (
                f"A squared rule counts a ranking and its reverse alike, and so takes the "
                f"{counted(opposed, 'judge')} who oppose this order as support for it."
            )
            notices.append(Notice(code="opposed_judges", detail=detail))
        return notices

    @table("ranking", data=["rank"])
    def ranking(self) -> Columns:
        """The items in order. `borda` is an item's votes won less those lost, against all others;
        `support` is its share of those votes; `majorities` counts the items that it beats."""
        won, lost = self._wins.sum(axis=1), self._wins.sum(axis=0)
        return {
            "label": self._order,
            "rank": np.arange(1, len(won) + 1),
            "borda": won - lost,
            "support": self._support,
            "majorities": (self._wins > self._wins.T).sum(axis=1),
        }

    @table("judges", data=["kendall", "spearman"])
    def judges_table(self) -> Columns:
        """Each judge's correlations with the order. Ties and gaps pull them toward 0."""
        return {
            "row": self.judges.rows,
            "label": self.judges.label_array(self.label),
            "kendall": self._kendall,
            "spearman": self._spearman,
        }

    @table("pairs")
    def pairs(self) -> Columns:
        """The votes on each pair of the first 1,000 items; the order puts `first` ahead."""
        first, second = np.triu_indices(min(len(self.names), _MOST_PAIRED), 1)
        names = pa.array(self._order)
        return {
            "first": names.take(first),
            "second": names.take(second),
            "votes_for": self._wins[first, second],
            "votes_against": self._wins[second, first],
        }

    @chart("majorities")
    def majorities(self) -> Chart:
        """Each pair's vote among the leading items. Orange above the diagonal is an overruled
        majority."""
        wins, names = self._wins[:MOST_DRAWN, :MOST_DRAWN], self._order[:MOST_DRAWN]
        rows, columns = np.indices(wins.shape).reshape(2, -1)
        with np.errstate(invalid="ignore"):
            shares = np.nan_to_num(wins / (wins + wins.T), nan=0.5)
        scale = {"domain": [0, 0.5, 1], "range": [ACCENT, "#f7fafc", MAIN], "interpolate": "rgb"}
        cells = layer(
            "rect",
            {
                "item": [names[at] for at in rows],
                "against": [names[at] for at in columns],
                "share": shares.ravel().round(4),
            },
            x=category("against", axis={"labelAngle": -45}),
            y=category("item"),
            color=quantity("share", "Votes", scale=scale, legend={"format": "%"}),
        )
        side = min(560, max(240, 28 * len(names)))
        title = "Votes for each row's item against each column's, best first"
        return figure(panel(title, cells, width=side, height=side))

    @chart("judges")
    def judges_chart(self) -> Chart:
        """How well the judges agree with the order."""
        counts, edges = np.histogram(self._kendall, bins=20, range=(-1, 1))
        bars = layer(
            {"type": "rect", "stroke": "white"},
            {"from": edges[:-1].round(1), "to": edges[1:].round(1), "judges": counts},
            x=quantity("from", "Kendall's correlation with the order"),
            x2={"field": "to"},
            y=quantity("judges", "Judges", zero=True, axis={"tickMinStep": 1}),
            y2={"datum": 0},
        )
        return figure(panel("The judges' agreement with the order", bars))

    @cached_property
    def _order(self) -> list[str]:
        return [self.names[item] for item in self.found.order]

    @cached_property
    def _wins(self) -> IntMatrix:
        return self.votes.wins[np.ix_(self.found.order, self.found.order)]

    @property
    def _support(self) -> Vector:
        won, lost = self._wins.sum(axis=1), self._wins.sum(axis=0)
        return np.divide(won, won + lost, out=np.full(len(won), np.nan), where=won + lost > 0)

    @cached_property
    def _kendall(self) -> Vector:
        return self.net_votes() / pairs_of(len(self.names))

    @cached_property
    def _spearman(self) -> Vector:
        size = len(self.names)
        own = size - 1.0 - 2 * np.argsort(self.found.order)
        return own @ self.votes.leads / spearman_unit(size)
