"""What `shapley_shares` reports."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from engine.core.arrays import IntVector, Vector
from engine.core.charts import Chart, bar_chart, category, figure, layer, panel, quantity
from engine.core.dataset import Categories, Dataset
from engine.core.report import Columns, Notice, Report, RowCounts, chart, counted, table

_MOST_BARS = 35


class SharesSummary(RowCounts):
    total: float
    """What is shared out: the highest value, after any shift."""
    shift: float
    """What was added to every value so that none is negative."""
    leader: str
    """The object with the largest Shapley value."""
    leader_percent: float
    """The leader's Shapley value, as a percentage of the total."""
    groups: int
    period: str | None
    """The period that was shared out, if the data has periods."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SharesReport(Report):
    data: Dataset
    label: str | None
    group: str | None
    unions: Categories | None
    period: str | None
    values: Vector  # shifted
    shift: float
    shapley: Vector
    owen: Vector

    def summary(self) -> SharesSummary:
        leader = int(self.values.argmax())
        return SharesSummary(
            rows_used=len(self.data),
            rows_dropped=self.data.rows_dropped,
            total=self._total,
            shift=self.shift,
            leader=self._named(np.array([leader]))[0],
            leader_percent=100 * (self.shapley[leader] / self._total),
            groups=len(self.unions.levels) if self.unions else 1,
            period=self.period,
        )

    def headline(self) -> str:
        summary, when = self.summary(), f" in {self.period}" if self.period else ""
        return (
            f"Of {counted(summary.rows_used, 'object')}{when}, '{summary.leader}' has the largest "
            f"Shapley share, {summary.leader_percent:.3g}%."
        )

    def warnings(self) -> list[Notice]:
        detail = (
            f"Some values are negative, so all were raised by {self.shift:.6g}. Every object gets "
            "an equal part of that, so the percentages depend on the shift; differences between "
            "Shapley values do not."
        )
        return [Notice(code="values_shifted", detail=detail)] if self.shift else []

    @table("shares", data=["shapley", "owen"])
    def shares(self) -> Columns:
        """Each object's value after any shift, and its Shapley and Owen values. `owen_percent` is
        of its own group's total; `shapley_percent` and `owen_percent_of_all` are of the whole."""
        group = {"group": self.data.table[self.group].combine_chunks()} if self.group else {}
        within = self._by_group(self.owen)[self.unions.codes] if self.unions else self._total
        with np.errstate(invalid="ignore"):  # a group whose values are all 0 has no percentages
            owen_percent = 100 * (self.owen / within)
        return {
            "row": self.data.rows,
            "label": self.data.label_array(self.label),
            **group,
            "value": self.values,
            "shapley": self.shapley,
            "shapley_percent": self._percent(self.shapley),
            "owen": self.owen,
            "owen_percent": owen_percent,
            "owen_percent_of_all": self._percent(self.owen),
        }

    @table("groups")
    def groups(self) -> Columns | None:
        """Each group's members' values in sum. Owen's is the group's own Shapley value."""
        if not self.unions:
            return None
        shapley, owen = self._by_group(self.shapley), self._by_group(self.owen)
        return {
            "group": pa.array(self.unions.levels),
            "size": np.bincount(self.unions.codes),
            "shapley": shapley,
            "shapley_percent": self._percent(shapley),
            "owen": owen,
            "owen_percent_of_all": self._percent(owen),
        }

    @chart("shares")
    def share_bars(self) -> Chart:
        """The largest shares, alone and with the groups as unions."""
        shown = np.argpartition(self.values, -min(_MOST_BARS, len(self.values)))[-_MOST_BARS:]
        shown = shown[np.lexsort((shown, -self.values[shown]))]
        kinds = {"Shapley": self.shapley} | ({"Owen": self.owen} if self.unions else {})
        labels = [f"{name} ({place})" for place, name in enumerate(self._named(shown), start=1)]
        bars = layer(
            "bar",
            {
                "label": labels * len(kinds),
                "kind": [kind for kind in kinds for _ in shown],
                "percent": np.concatenate([self._percent(each[shown]) for each in kinds.values()]),
            },
            x=quantity("percent", "Share of the whole (%)", zero=True),
            y=category("label"),
            yOffset=category("kind"),
            color=category("kind"),
        )
        return figure(panel("The largest shares", bars, height=18 * max(len(shown), 3)))

    @chart("groups")
    def group_bars(self) -> Chart | None:
        """Each group's share of the whole."""
        if not self.unions:
            return None
        names, shares = list(map(str, self.unions.levels)), self._percent(self._by_group(self.owen))
        return bar_chart("The groups' shares", names, shares, "Share of the whole (%)")

    @cached_property
    def _total(self) -> float:
        return float(self.values.max())

    def _percent(self, shares: Vector) -> Vector:
        return 100 * (shares / self._total)

    def _by_group(self, shares: Vector) -> Vector:
        assert self.unions
        return np.bincount(self.unions.codes, shares).astype(np.float64)

    def _named(self, positions: IntVector) -> list[str]:
        return self.data.take(positions).labels(self.label)
