"""Charts of normalised columns and of indices."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from engine.core.arrays import IntVector, Vector
from engine.core.charts import (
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
from engine.ranking.indices.declaration import Panel
from engine.ranking.indices.formulas import observed

_MOST_BARS = 40
_MOST_LINES = 7
_MOST_VALUES = 20_000  # of a column, for its quartiles


def box_plots(normalized: Mapping[str, Vector], formula: str) -> Chart:
    names = list(normalized)[:_MOST_BARS]
    summaries = []
    for name in names:
        values = observed(normalized[name])
        quartiles = np.quantile(values[thinned(len(values), _MOST_VALUES)], [0.25, 0.5, 0.75])
        summaries.append([values.min(), *quartiles, values.max()])
    fields = ("minimum", "lower", "median", "upper", "maximum")
    boxes = {"column": names, **dict(zip(fields, np.transpose(summaries), strict=True))}
    y, title = category("column"), "Normalised value"
    layers = (
        layer("rule", boxes, y=y, x=quantity("minimum", title), x2={"field": "maximum"}),
        layer(
            {"type": "bar", "size": 12, "color": MUTED},
            boxes,
            y=y,
            x=quantity("lower", title),
            x2={"field": "upper"},
        ),
        layer(
            {"type": "tick", "size": 16, "thickness": 3, "opacity": 1},
            boxes,
            y=y,
            x=quantity("median", title),
        ),
    )
    heading = f"Range, quartiles and median of each column under '{formula}'"
    return figure(panel(heading, *layers, height=26 * max(len(names), 2)))


def score_bars(objects: Panel, scores: Vector, ranks: IntVector) -> Chart:
    shown, labels = _leaders(objects, ranks, _MOST_BARS)
    bars = layer(
        "bar",
        {"label": labels, "score": scores[shown]},
        x=quantity("score", "Score", zero=True),
        y=category("label"),
    )
    return figure(panel(_titled("Scores", objects), bars, height=16 * max(len(shown), 3)))


def rank_ranges(objects: Panel, ranks: IntVector, best: IntVector, worst: IntVector) -> Chart:
    shown, labels = _leaders(objects, ranks, _MOST_BARS)
    spans = {"label": labels, "rank": ranks[shown], "best": best[shown], "worst": worst[shown]}
    y, scale = category("label"), {"domainMin": 1}
    line = {"type": "rule", "color": MUTED, "strokeWidth": 4, "strokeCap": "round"}
    layers = (
        layer(line, spans, y=y, x=count("best", "Rank", scale=scale), x2={"field": "worst"}),
        layer({"type": "circle", "size": 60, "opacity": 1}, spans, y=y, x=count("rank", "Rank")),
    )
    title = _titled("Ranks, and their range over the normalisations", objects)
    return figure(panel(title, *layers, height=16 * max(len(shown), 3)))


def trends(objects: Panel, scores: Vector, ranks: IntVector) -> Chart:
    names = objects.labels.take(_leaders(objects, ranks, _MOST_LINES)[0])
    followed = pc.is_in(objects.labels, names).to_numpy(zero_copy_only=False)
    positions = np.arange(len(scores))
    lines: dict[str, list[Any]] = {"period": [], "label": [], "score": []}
    for period, rows in objects.periods.items():
        shown = positions[rows][followed[rows]]
        lines["period"] += [str(period)] * len(shown)
        lines["label"] += objects.labels.take(shown).to_pylist()
        lines["score"] += scores[shown].tolist()
    drawn = layer(
        {"type": "line", "point": True},
        lines,
        x=category("period", objects.period, axis={"labelAngle": 0, "labelOverlap": True}),
        y=quantity("score", "Score"),
        color=category("label", sort=names.to_pylist()),
    )
    return figure(panel("The latest leaders' scores over time", drawn))


def _leaders(objects: Panel, ranks: IntVector, most: int) -> tuple[IntVector, Sequence[str]]:
    """The best rows of the latest period, and their labels."""
    latest = objects.latest
    near = latest[ranks[latest] <= most]
    shown = near[np.argsort(ranks[near], kind="stable")[:most]]
    labels = objects.labels.take(shown).to_pylist()
    return shown, [f"{label} ({rank})" for label, rank in zip(labels, ranks[shown], strict=True)]


def _titled(title: str, objects: Panel) -> str:
    period = f", {next(reversed(objects.periods))}" if objects.period else ""
    return title + period + (f": the first {_MOST_BARS}" * (len(objects.latest) > _MOST_BARS))
