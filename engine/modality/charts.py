"""Charts of one column's modes."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.core.arrays import Vector
from engine.core.charts import (
    ACCENT,
    HEIGHT,
    MAIN,
    MUTED,
    Channel,
    Chart,
    Layer,
    figure,
    layer,
    panel,
    quantity,
)
from engine.core.report import counted, format_p_value
from engine.modality.declaration import Column
from engine.modality.results import BandwidthTest, Excesses, ExcessTest
from engine.modality.rule import LEAST_BASIN, Interval
from engine.modality.sample import Sample

if TYPE_CHECKING:
    from engine.modality.portrait import Node, Portrait

_MOST_BARS = 100
_MOST_POINTS = 600
_LABEL_HEIGHT = 10
_DASHED = {"type": "rule", "color": ACCENT, "strokeDash": [4, 3]}


def density_chart(column: Column, portrait: Portrait) -> Chart:
    sample = column.sample
    view = _view(sample, portrait.locations, 2 * portrait.bandwidth)
    x, y = _axis(column, view, "x"), quantity("density", "Density", zero=True)
    shown = (view[0] <= portrait.positions) & (portrait.positions <= view[1])
    curve = {"x": portrait.positions[shown] + sample.centre, "density": portrait.density[shown]}
    peaks = {"x": portrait.locations + sample.centre, "density": portrait.heights}
    title = f"{counted(len(portrait.locations), 'mode')} at bandwidth {portrait.bandwidth:.3g}"
    return figure(
        panel(
            title,
            _histogram(column, view),
            layer("line", curve, most=_MOST_POINTS, x=x, y=y),
            layer({"type": "circle", "color": ACCENT, "size": 70, "opacity": 1}, peaks, x=x, y=y),
        )
    )


def mode_tree_chart(column: Column, tree: Sequence[Node], tests: Sequence[BandwidthTest]) -> Chart:
    that_count = np.array([node.location for node in tree if node.counted])
    view = _view(column.sample, that_count, 0.0)
    nodes = [node for node in tree if view[0] <= node.location <= view[1]]
    x = _axis(column, view, "location")
    y = quantity(
        "bandwidth", "Bandwidth", scale={"type": "log", "nice": False}, axis={"grid": False}
    )

    def branches(colour: str, chosen: Sequence[Node]) -> Layer:
        columns = {
            "branch": [node.branch for node in chosen],
            "location": [node.location + column.sample.centre for node in chosen],
            "bandwidth": [node.bandwidth for node in chosen],
        }
        line = {"type": "line", "color": colour, "strokeCap": "round"}
        return layer(
            line, columns, x=x, y=y, detail={"field": "branch"}, order={"field": "bandwidth"}
        )

    marked = [test for test in tests if test.critical_bandwidth]
    levels: dict[str, list[Any]] = {
        "bandwidth": [test.critical_bandwidth for test in marked],
        "test": [
            f"{counted(test.modes, 'mode')}, {format_p_value(test.p_value)}" for test in marked
        ],
    }
    label = {
        "type": "text",
        "color": ACCENT,
        "align": "left",
        "x": "width",
        "dx": 4,
        "fontSize": _LABEL_HEIGHT,
    }
    # The lower part of a branch may hold too few observations to count.
    layers = [branches(MUTED, nodes)] * any(not node.counted for node in nodes)
    return figure(
        panel(
            "Mode tree" + f" (grey: fewer than {LEAST_BASIN} observations)" * bool(layers),
            *layers,
            branches(MAIN, [node for node in nodes if node.counted]),
            layer(_DASHED, levels, y=y),
            layer(label, _uncrowded(levels, tree), y=y, text={"field": "test"}),
        )
    )


def excess_chart(column: Column, test: ExcessTest, found: Excesses) -> Chart:
    centre, wide = column.sample.centre, found.highs > found.lows
    view = _view(column.sample, np.concatenate([found.lows, found.highs]), 0.0)
    boxes = {
        "x": found.lows[wide] + centre,
        "to": found.highs[wide] + centre,
        "excess_mass": found.masses[wide],
        "density": test.level + found.masses[wide] / (found.highs - found.lows)[wide],
    }
    y = quantity("density", "Density", zero=True)
    return figure(
        panel(
            f"One more mode adds {100 * test.statistic:.2g}% of the mass above the dashed level",
            _histogram(column, view),
            layer(
                {"type": "rect", "fillOpacity": 0.45, "stroke": MAIN},
                boxes,
                x=_axis(column, view, "x"),
                x2={"field": "to"},
                y=y,
                y2={"datum": test.level},
            ),
            layer(_DASHED, {"density": [test.level] * int(wide.any())}, y=y),
        )
    )


def _uncrowded(levels: dict[str, list[Any]], tree: Sequence[Node]) -> dict[str, list[Any]]:
    """Without the levels whose labels would overlap the one above."""
    line = (tree[0].bandwidth / tree[-1].bandwidth) ** (_LABEL_HEIGHT / HEIGHT)
    kept: list[int] = []
    for index, bandwidth in enumerate(levels["bandwidth"]):
        if not kept or bandwidth * line < levels["bandwidth"][kept[-1]]:
            kept.append(index)
    return {name: [values[index] for index in kept] for name, values in levels.items()}


def _view(sample: Sample, features: Vector, margin: float) -> Interval:
    """All the data but for far strays, and all the `features`."""
    low, high = sample.inner_range(LEAST_BASIN - 1 + sample.size // 200)
    reach = (high - low) / 2 or sample.plain_bandwidth()
    near = sample.values[(low - reach <= sample.values) & (sample.values <= high + reach)]
    shown = np.concatenate([near[[0, -1]], features])
    margin = max(margin, sample.step, reach / 20)
    return float(shown.min()) - margin, float(shown.max()) + margin


def _axis(column: Column, view: Interval, field: str) -> Channel:
    domain = [end + column.sample.centre for end in view]
    return quantity(
        field, column.name, scale={"domain": domain, "nice": False}, axis={"tickCount": 8}
    )


def _histogram(column: Column, view: Interval) -> Layer:
    sample, (low, high) = column.sample, view
    width = (high - low) / min(_MOST_BARS, 3 * math.sqrt(sample.size))
    if sample.step > width / _MOST_BARS:  # else some bars would hold more recorded values
        width = sample.step * max(1, round(width / sample.step))
    first, last = math.ceil((low + sample.step / 2) / width), (high + sample.step / 2) // width
    edges = np.arange(first, last + 1) * width - sample.step / 2
    below = np.concatenate([[0], sample.counts.cumsum()])[sample.values.searchsorted(edges)]
    bars = {
        "x": edges[:-1] + sample.centre,
        "to": edges[1:] + sample.centre,
        "density": np.diff(below) / sample.size / width,
    }
    return layer(
        {"type": "rect", "color": MUTED, "opacity": 0.5},
        bars,
        x=_axis(column, view, "x"),
        x2={"field": "to"},
        y=quantity("density", "Density", zero=True),
        y2={"datum": 0},
    )
