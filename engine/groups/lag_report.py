"""What autocorrelation factors report."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.components.factors import Spectrum
from engine.components.model import DIMENSIONS, ComponentModel
from engine.core.arrays import BoolVector, Matrix
from engine.core.charts import (
    ACCENT,
    MUTED,
    Chart,
    category,
    count,
    figure,
    layer,
    panel,
    quantity,
    thinned,
)
from engine.core.dataset import Dataset
from engine.core.dimensions import by_dimension
from engine.core.report import Columns, Notice, RowCounts, chart, counted, notices_of, table
from engine.groups.lags import Region, Timeline
from engine.groups.report import LinearReport

if TYPE_CHECKING:
    from engine.groups.autocorrelation import Factors

_FACTORS_COMPARED, _FACTORS_CHARTED = 3, 6
_LAGS_SHOWN, _MOST_LAGS_SHOWN, _MOST_PAIRS = 20, 60, 100_000
_MOST_POINTS, _MOST_ALARMS_DRAWN = 1000, 300
_ROWS_FOR_LIMITS = 200  # effectively independent ones; the limit is then known to about 5%


class MonitorModel(ComponentModel):
    limit: float | None

    def predict(self, data: Dataset) -> Columns:
        scores = super().predict(data)
        if self.limit is None:
            return scores
        return {**scores, "alarm": beyond(np.column_stack(list(scores.values())), self.limit)}


def beyond(scores: Matrix, limit: float) -> BoolVector:
    return np.abs(scores).max(axis=1) > limit


class LagSummary(RowCounts):
    autocorrelations: list[float]
    """Of each factor, averaged over the lags."""
    largest_cross_correlation: float
    """In size, between two factors at any of the lags, both directions averaged."""
    spacing: float
    """The length of lag 1, in the units of `time` (days for dates) or of `coordinates`."""
    limit: float | None
    """The control limit of every factor, in standard deviations. In time only."""
    alarms: int | None
    """The rows in which some factor is beyond it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class LagReport(LinearReport):
    layout: Timeline | Region
    lags: list[int]
    fit: Factors
    limit: float | None

    @property
    def coefficients(self) -> Matrix:
        return self.fit.coefficients

    @property
    def spectrum(self) -> Spectrum:
        means = self.fit.autocorrelations.mean(axis=0)
        return Spectrum(means, float(np.maximum(means, 0).sum()))

    @cached_property
    def alarms(self) -> BoolVector | None:
        return None if self.limit is None else beyond(self.scores, self.limit)

    def summary(self) -> LagSummary:
        return LagSummary(
            rows_used=len(self.cloud.rows),
            rows_dropped=self.cloud.rows_dropped,
            autocorrelations=self.spectrum.eigenvalues.tolist(),
            largest_cross_correlation=np.abs(np.triu(self.fit.correlations, 1)).max(),
            spacing=self.layout.spacing,
            limit=self.limit,
            alarms=None if self.alarms is None else int(self.alarms.sum()),
        )

    def headline(self) -> str:
        means = self.spectrum.eigenvalues
        found = f"The factors' autocorrelations run from {means[0]:.2f} to {means[-1]:.2f}"
        if self.alarms is None:
            return f"{found}."
        alarms = counted(int(self.alarms.sum()), "row")
        return f"{found}; control limits of ±{self.limit:.2f} flag {alarms}."

    def warnings(self) -> list[Notice]:
        squares = np.minimum(self.fit.persistence**2, 1).max()
        effective = len(self.cloud.rows) * (1 - squares) / (1 + squares)
        findings = {
            "not_converged": not self.fit.converged
            and "Some factors have nearly the same autocorrelations, and are poorly determined.",
            "short_record": self.limit is not None
            and effective < _ROWS_FOR_LIMITS
            and f"For the most persistent factor the rows are worth about {effective:.0f} "
            "independent ones, so the true run length may be far from the one asked for. Use a "
            "longer record, without trend.",
        }
        return [*super().warnings(), *notices_of(findings)]

    def model(self) -> MonitorModel:
        return MonitorModel(**self.projection(), limit=self.limit)

    def row_keys(self) -> Columns:
        return {"row": self.cloud.rows} | ({} if self.alarms is None else {"alarm": self.alarms})

    @table("autocorrelations", data=DIMENSIONS)
    def autocorrelations_table(self) -> Columns:
        """Each factor's autocorrelation at each of the lags: 1 less its semivariance."""
        return {"lag": self.lags, **by_dimension(self.fit.autocorrelations)}

    @cached_property
    def correlograms(self) -> Columns:
        kept = min(_FACTORS_COMPARED, len(self.coefficients))
        both = np.hstack([self.coefficients[:, :kept], self.fit.principal[:, :kept]])
        scores = self.cloud.points @ both
        in_time = isinstance(self.layout, Timeline)
        longest = max(*self.lags, min(_LAGS_SHOWN, len(scores) // 4) if in_time else 6)
        found, counts = {}, {}
        for lag in sorted({at + 1 for at in thinned(longest, _MOST_LAGS_SHOWN)}.union(self.lags)):
            first, second = self.layout.pairs(lag)
            if len(first):
                every = slice(None, None, 1 + len(first) // _MOST_PAIRS)
                counts[lag] = len(first[every])
                products = scores[first[every]].T @ scores[second[every]] / counts[lag]
                found[lag] = products if in_time else (products + products.T) / 2
        lines: list[tuple[Any, ...]] = []
        for basis, offset in (("factors", 0), ("principal components", kept)):
            for a, b in combinations_with_replacement(range(offset, offset + kept), 2):
                # Bartlett's variance of the cross-correlation of two independent series.
                inflation = max(1 + 2 * sum(each[a, a] * each[b, b] for each in found.values()), 1)
                values = {lag: each[a, b] for lag, each in found.items()}
                if in_time and a != b:
                    values |= {-lag: each[b, a] for lag, each in found.items()}
                for lag in sorted(values):
                    bound = 1.96 * np.sqrt(inflation / counts[abs(lag)])
                    pair = (a - offset + 1, b - offset + 1)
                    lines.append(
                        (basis, *pair, lag, values[lag], bound if in_time and a != b else None)
                    )
        names = ("basis", "first", "second", "lag", "correlation", "bound")
        return dict(zip(names, map(list, zip(*lines, strict=True)), strict=True))

    @table("correlograms")
    def correlograms_table(self) -> Columns:
        """The correlation of `first` with `second` a lag later, for three factors and three
        principal components. Independent series stay within ±`bound` 95% of the time."""
        return self.correlograms

    @chart("correlograms")
    def correlograms_chart(self) -> Chart | None:
        """Cross-correlograms of the factors, beside those of the principal components."""
        columns = {name: np.array(values) for name, values in self.correlograms.items()}
        panels = []
        for first in range(1, int(columns["second"].max())):
            chosen = (columns["first"] == first) & (columns["second"] == first + 1)
            lines = {name: columns[name][chosen] for name in ("basis", "lag", "correlation")}
            x, y = count("lag", "Lag"), quantity("correlation", "Correlation", zero=True)
            layers = [layer("line", lines, x=x, y=y, color=category("basis"))]
            if isinstance(self.layout, Timeline):
                own = chosen & (columns["basis"] == "factors")
                bound = columns["bound"][own].astype(np.float64)
                band = {"lag": columns["lag"][own], "correlation": bound, "lower": -bound}
                area = {"type": "area", "color": MUTED, "opacity": 0.3}
                layers.insert(0, layer(area, band, x=x, y=y, y2={"field": "lower"}))
            panels.append(
                panel(f"Dimensions {first} and {first + 1}", *layers, width=320, height=220)
            )
        return figure(*panels) if panels else None

    @chart("control")
    def control_chart(self) -> Chart | None:
        """The first factors in time, with their control limits."""
        if self.limit is None or not isinstance(self.layout, Timeline):
            return None
        order, panels = self.layout.order, []
        x, y = count("step", "Step"), quantity("score", "Standard deviations")
        for at, scores in enumerate(self.scores.T[:_FACTORS_CHARTED]):
            series = {
                "step": self.layout.steps + 1,
                "row": self.cloud.rows[order],
                "score": scores[order],
            }
            outside = np.abs(series["score"]) > self.limit
            alarms = {name: values[outside] for name, values in series.items()}
            limits = {"score": [-self.limit, self.limit]}
            panels.append(
                panel(
                    f"Factor {at + 1}",
                    layer({"type": "line", "strokeWidth": 1}, series, most=_MOST_POINTS, x=x, y=y),
                    layer({"type": "rule", "color": ACCENT, "strokeDash": [4, 3]}, limits, y=y),
                    layer(
                        {"type": "circle", "color": ACCENT},
                        alarms,
                        most=_MOST_ALARMS_DRAWN,
                        x=x,
                        y=y,
                    ),
                    height=120,
                )
            )
        return figure({"vconcat": panels})

    @chart("field")
    def field_chart(self) -> Chart | None:
        """The first factor at each place."""
        if not isinstance(self.layout, Region):
            return None
        places = np.pad(self.layout.places, ((0, 0), (0, 1))) * self.layout.spacing
        dots = layer(
            {"type": "circle", "size": 40, "opacity": 1},
            {"x": places[:, 0], "y": places[:, 1], "score": self.scores[:, 0]},
            x=quantity("x", "First coordinate, from its least"),
            y=quantity("y", "Second coordinate, from its least"),
            color=quantity("score", "Factor 1", scale={"scheme": "blueorange", "domainMid": 0}),
        )
        return figure(panel("The smoothest factor", dots, width=420, height=420))
