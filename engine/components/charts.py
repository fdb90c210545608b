"""The maps of columns and levels, and the picture of a matrix."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from engine.core.arrays import Cube, IntVector, Matrix
from engine.core.charts import (
    ACCENT,
    MAIN,
    Chart,
    category,
    figure,
    layer,
    panel,
    quantity,
    thinned,
)
from engine.core.maps import Points, map_panel
from engine.core.report import Columns

COLORS = [MAIN, ACCENT, "#2f855a", "#805ad5", "#c53030", "#319795", "#975a16"]
_MOST_TILES, _TILE, _SMALL_TILE = 48, 24, 12  # on a side; pixels


class ColumnGroup(NamedTuple):
    name: str
    labels: Any
    coordinates: Matrix
    is_number: Any


def column_group(
    name: str, keys: Columns, coordinates: Matrix, chosen: IntVector | slice = slice(None)
) -> ColumnGroup:
    labels, columns = (np.array(keys[key], dtype=object)[chosen] for key in ("label", "column"))
    drawn = np.isfinite(coordinates[chosen]).all(axis=1)
    return ColumnGroup(name, labels[drawn], coordinates[chosen][drawn], (labels == columns)[drawn])


def columns_chart(groups: Sequence[ColumnGroup], axis_titles: Sequence[str]) -> Chart:
    def points(numbers: bool) -> list[Points]:
        return [
            Points(name, labels[chosen].tolist(), coordinates[chosen], color, arrows=numbers)
            for (name, labels, coordinates, is_number), color in zip(groups, cycle(COLORS))
            if (chosen := is_number == numbers).any()
        ]

    panels = []
    if circle := points(numbers=True):
        ring = arc(1, 0, 2 * np.pi)
        panels.append(
            map_panel(
                "Correlations with the dimensions",
                circle,
                axis_titles=axis_titles,
                links=ring,
                also_spanning=[1.1 * ring[:, 0]],
            )
        )
    if levels := points(numbers=False):
        panels.append(map_panel("Levels", levels, axis_titles=axis_titles))
    apart = {"resolve": {"scale": {"color": "independent"}}} if len(panels) > 1 else {}
    return figure(*panels) | apart


def arc(radius: float, start: float, end: float) -> Cube:
    """Part of a circle about the origin, as a map's links."""
    angles = np.linspace(start, end, 73)
    points = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.stack([points[:-1], points[1:]], axis=1)


def tiles_panel(
    title: str, rows: Sequence[str], columns: Sequence[str], values: Matrix, legend: str = ""
) -> Chart:
    """A matrix coloured by sign and size, thinned evenly if it is large."""
    down, across = thinned(len(rows), _MOST_TILES), thinned(len(columns), _MOST_TILES)
    tiles = layer(
        {"type": "rect", "stroke": "white", "strokeWidth": 0.5},
        {
            "row": [rows[at] for at in down for _ in across],
            "column": [columns[at] for at in across] * len(down),
            "value": values[np.ix_(down, across)].ravel(),
        },
        x=category("column"),
        y=category("row"),
        color=quantity("value", legend, zero=True, scale={"scheme": "blueorange", "domainMid": 0}),
    )
    side = _TILE if max(len(down), len(across)) <= _MOST_TILES // 2 else _SMALL_TILE
    return panel(title, tiles, width=side * len(across), height=side * len(down))
