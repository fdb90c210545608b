"""The maps of columns and levels, and the picture of a matrix."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np

from engine.core.arrays import Cube, IntVector, Matrix, Vector
from engine.core.charts import (
    COLORS,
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

MOST_ROWS_DRAWN = 3000
_MOST_TILES, _TILE, _SMALL_TILE = 48, 24, 12  # on a side; pixels


class ColumnGroup(NamedTuple):
    name: str
    labels: Any
    coordinates: Matrix
    is_number: Any
    prominence: Vector


def column_group(
    name: str,
    keys: Columns,
    coordinates: Matrix,
    prominence: Vector,
    chosen: IntVector | slice = slice(None),
) -> ColumnGroup:
    """The `chosen` points that have a place."""
    at = np.arange(len(coordinates))[chosen]
    at = at[np.isfinite(coordinates[at]).all(axis=1)]
    labels, columns = (np.array(keys[key], dtype=object)[at] for key in ("label", "column"))
    return ColumnGroup(name, labels, coordinates[at], labels == columns, prominence[at])


def columns_chart(groups: Sequence[ColumnGroup], axis_titles: Sequence[str]) -> Chart:
    def points(numbers: bool) -> list[Points]:
        return [
            Points(name, labels[at].tolist(), places[at], color, numbers, prominence[at])
            for (name, labels, places, is_number, prominence), color in zip(groups, cycle(COLORS))
            if (at := is_number == numbers).any()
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
        title = f"Levels: {levels[0].name}" if len(levels) == 1 < len(groups) else "Levels"
        panels.append(map_panel(title, levels, axis_titles=axis_titles))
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
    values = values[np.ix_(down, across)]
    reach = float(np.abs(values).max()) or 1.0
    tiles = layer(
        {"type": "rect", "stroke": "white", "strokeWidth": 0.5},
        {
            "row": [rows[at] for at in down for _ in across],
            "column": [columns[at] for at in across] * len(down),
            "value": values.ravel(),
        },
        x=category("column"),
        y=category("row"),
        color=quantity("value", legend, scale={"scheme": "blueorange", "domain": [-reach, reach]}),
    )
    side = _TILE if max(len(down), len(across)) <= _MOST_TILES // 2 else _SMALL_TILE
    return panel(title, tiles, width=side * len(across), height=side * len(down))
