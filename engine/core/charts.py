"""Vega-Lite specifications, built from layers.

Field names are always ours. Users' text goes only into values and titles, where it stays text.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

Chart = dict[str, Any]
Layer = dict[str, Any]
Channel = dict[str, Any]

MAIN, ACCENT, MUTED = "#2b6cb0", "#dd6b20", "#a0aec0"
COLORS = [MAIN, ACCENT, "#2f855a", "#805ad5", "#c53030", "#319795", "#975a16"]
WIDTH, HEIGHT = 560, 320
_MOST_MARKS = 5000
_CONFIG = {
    "view": {"stroke": None},
    "axis": {"gridOpacity": 0.4, "titleFontWeight": "normal", "labelFontSize": 11},
    "title": {"anchor": "start", "fontSize": 14, "offset": 12},
    "mark": {"color": MAIN},
    "range": {"category": COLORS},
}


def quantity(field: str, title: str | None = None, *, zero: bool = False, **more: Any) -> Channel:
    scale = {"zero": zero, **more.pop("scale", {})}
    return {"field": field, "type": "quantitative", "title": title, "scale": scale, **more}


def count(field: str, title: str | None = None, **more: Any) -> Channel:
    """A quantity whose axis shows only whole numbers."""
    return quantity(field, title, axis={"tickMinStep": 1, "format": "d"}, **more)


def category(field: str, title: str | None = None, **more: Any) -> Channel:
    """Categories in the order of the data."""
    return {"field": field, "type": "nominal", "title": title, "sort": None, **more}


def layer(
    mark: str | dict[str, Any],
    columns: Mapping[str, Any],
    *,
    most: int = _MOST_MARKS,
    **encoding: Channel,
) -> Layer:
    """One mark per row of `columns`, thinned evenly to `most`, each with a tooltip."""
    length = len(next(iter(columns.values())))
    kept = thinned(length, most)
    cells = [_plain_cells(values, kept) for values in columns.values()]
    style = {"type": mark} if isinstance(mark, str) else mark
    return {
        "data": {
            "values": [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]
        },
        "mark": {"tooltip": {"content": "data"}, **style},
        "encoding": encoding,
    }


def shaded_cells(
    cells: Mapping[str, Any], shade: Channel, number_format: str, **axes: Any
) -> tuple[Layer, Layer]:
    """A heat map, with the value that shades each cell written in it."""
    text = {"field": shade["field"], "type": "quantitative", "format": number_format}
    return (
        layer({"type": "rect", "stroke": "white"}, cells, color=shade, **axes),
        layer({"type": "text", "color": "black"}, cells, text=text, **axes),
    )


def thinned(length: int, most: int) -> list[int]:
    return np.linspace(0, length - 1, min(length, most)).round().astype(int).tolist()


def panel(title: str, *layers: Layer, width: float = WIDTH, height: float = HEIGHT) -> Chart:
    return {"title": title, "width": width, "height": height, "layer": list(layers)}


def figure(*panels: Chart) -> Chart:
    """A whole specification: one panel, or several side by side."""
    body = panels[0] if len(panels) == 1 else {"hconcat": list(panels)}
    return {"$schema": "https://vega.github.io/schema/vega-lite/v6.json", **body, "config": _CONFIG}


def line_chart(title: str, columns: Mapping[str, Any], x: Channel, y: Channel) -> Chart:
    return figure(panel(title, layer({"type": "line", "point": True}, columns, x=x, y=y)))


def null_chart(simulated: Any, observed: float, statistic: str) -> Chart:
    """A statistic's simulated values under the null hypothesis, and the one observed."""
    # Values that differ only by rounding would leave no room for the bins.
    counts, edges = np.histogram(np.float32(simulated).astype(float).round(9), bins=40)
    x = quantity("from", statistic, axis={"tickCount": 8})
    bars = layer(
        {"type": "rect", "color": MUTED, "stroke": MUTED},
        {"from": edges[:-1], "to": edges[1:], "replicates": counts},
        x=x,
        x2={"field": "to"},
        y=count("replicates", "Replicates", zero=True),
        y2={"datum": 0},
    )
    rule = layer({"type": "rule", "color": ACCENT, "strokeWidth": 2}, {"from": [observed]}, x=x)
    return figure(panel("By chance (grey) and as observed (orange)", bars, rule))


def bar_chart(
    title: str, labels: Sequence[str], values: Any, value_title: str, *, most: int = 40
) -> Chart:
    """Horizontal bars for the `most` values that are largest in size."""
    order = np.argsort(-np.abs(np.nan_to_num(values)), kind="stable")[:most]
    bars = layer(
        "bar",
        {"label": [labels[index] for index in order], "value": np.asarray(values)[order]},
        x=quantity("value", value_title, zero=True),
        y=category("label"),
    )
    return figure(panel(title, bars, height=18 * max(len(order), 2)))


def _plain_cells(values: Any, kept: Sequence[int]) -> list[Any]:
    are_numbers = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
    if are_numbers and np.isfinite(some := values[kept]).all():
        return some.tolist()
    return [_plain(values[index]) for index in kept]


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
