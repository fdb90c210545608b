"""The map: labelled points in a plane, with a unit equally long on both axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from engine.core.arrays import Cube, Matrix, Vector
from engine.core.charts import MAIN, MUTED, Channel, Chart, Layer, layer, panel, quantity, thinned

_LONGER_SIDE, _SHORTER_SIDE, _MARGIN = 480, 160, 36  # pixels
_LETTER_WIDTH, _LINE_HEIGHT, _GAP = 6.2, 12, 7
_MOST_POINTS, _CROWD, _MOST_LABELS, _LONGEST_LABEL = 3000, 300, 80, 24
_MOST_PROMINENT = 30
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])
# A label hangs from its end next to the point, since its width is only a guess.
_HANGING = {
    "dx": {"expr": "datum.shift"},
    "align": {"expr": "datum.shift < 0 ? 'left' : datum.shift > 0 ? 'right' : 'center'"},
}


@dataclass(frozen=True, eq=False)
class Points:
    name: str  # for the legend
    labels: Sequence[str]
    coordinates: Matrix  # (points, dimensions), of which the first two are drawn
    color: str = MAIN
    arrows: bool = False  # from the origin, as for variables
    prominence: Vector | None = None  # the highest are labelled first, and even in a crowd


class _Frame(NamedTuple):
    corner: Vector
    per_pixel: float
    size: Vector  # in pixels

    def axis(self, index: int, field: str, title: str) -> Channel:
        start, end = self.corner[index], self.corner[index] + self.per_pixel * self.size[index]
        scale = {"domain": [float(start), float(end)], "nice": False}
        return quantity(field, title, scale=scale, axis={"tickCount": int(self.size[index] / 80)})


def drawing_seconds(points: float) -> float:
    """For a cost: to put one group of so many points on a map."""
    return 2e-6 * min(points, _MOST_POINTS)


def map_panel(
    title: str,
    groups: Sequence[Points],
    *,
    axis_titles: Sequence[str] = ("Dimension 1", "Dimension 2"),
    links: Cube | None = None,
    also_spanning: Sequence[Matrix] = (),
    labelled: bool = True,
) -> Chart:
    """A panel for `figure`. Labels that find no room are left to the tooltips.

    Earlier groups are labelled first and drawn on top. `links` are segments, of shape
    (links, 2, dimensions). Panels `also_spanning` each other's points come out at one scale.
    """
    groups = [_drawable(group) for group in groups if len(group.labels)]
    drawn = np.vstack([group.coordinates for group in groups])
    origin = np.zeros((sum(group.arrows for group in groups), 2))
    frame = _frame(np.vstack([drawn, origin, *map(_plane, also_spanning)]))
    axes: dict[str, Any] = {
        "x": frame.axis(0, "x", axis_titles[0]),
        "y": frame.axis(1, "y", axis_titles[1]),
    }
    color = {
        "field": "group",
        "type": "nominal",
        "scale": {
            "domain": [group.name for group in groups],
            "range": [group.color for group in groups],
        },
        "legend": {"title": None, "orient": "bottom"} if len(groups) > 1 else None,
    }
    layers = [] if links is None else [_segments(links[:, 0], links[:, 1], MUTED, axes)]
    for group in reversed(groups):
        if group.arrows:
            layers.append(_segments(0 * group.coordinates, group.coordinates, group.color, axes))
        x, y = group.coordinates.T
        layers.append(
            layer(
                {"type": "circle", "size": 45 if len(drawn) < _CROWD else 14, "opacity": 0.85},
                {"label": group.labels, "x": x, "y": y, "group": [group.name] * len(x)},
                color=color,
                **axes,
            )
        )
    layers += _labels(groups, frame, drawn, axes) if labelled else []
    return panel(title, *layers, width=float(frame.size[0]), height=float(frame.size[1]))


def _plane(coordinates: Matrix) -> Matrix:
    return np.pad(coordinates[:, :2], ((0, 0), (0, max(2 - coordinates.shape[1], 0))))


def _drawable(group: Points) -> Points:
    kept = thinned(len(group.labels), _MOST_POINTS)
    if group.prominence is not None:
        order = np.argsort(-group.prominence, kind="stable")
        leading, rest = np.split(order, [_MOST_PROMINENT])
        kept = [*leading, *rest[thinned(len(rest), _MOST_POINTS - _MOST_PROMINENT)]]
    labels = [group.labels[index] for index in kept]
    return replace(group, labels=labels, coordinates=_plane(group.coordinates[kept]))


def _frame(points: Matrix) -> _Frame:
    low, high = points.min(axis=0), points.max(axis=0)
    longest = (high - low).max() or np.abs(high).max() or 1.0
    per_pixel = longest / (_LONGER_SIDE - 2 * _MARGIN)
    size = np.maximum(np.round((high - low) / per_pixel) + 2 * _MARGIN, _SHORTER_SIDE)
    return _Frame((low + high) / 2 - per_pixel * size / 2, per_pixel, size)


def _segments(starts: Matrix, ends: Matrix, color: str, axes: dict[str, Any]) -> Layer:
    cells = np.hstack([_plane(starts), _plane(ends)]).T
    return layer(
        {"type": "rule", "color": color, "tooltip": None},
        dict(zip(("x", "y", "x2", "y2"), cells, strict=True)),
        most=500,
        x2={"field": "x2"},
        y2={"field": "y2"},
        **axes,
    )


def _labels(
    groups: list[Points], frame: _Frame, drawn: Matrix, axes: dict[str, Any]
) -> list[Layer]:
    """Each label goes on the first side of its point where it hides nothing."""
    # What is already on the map, as boxes in pixels. Labels may cover a dense cloud.
    centres = (drawn[: len(drawn) * (len(drawn) < _CROWD)] - frame.corner) / frame.per_pixel
    halves = np.full(centres.shape, 3.0)
    layers = []
    for group in groups:
        # A few names scattered over a crowd would only seem to single those points out.
        in_crowd = _MOST_PROMINENT * (group.prominence is not None)
        count = len(group.labels) if len(group.labels) <= _MOST_LABELS else in_crowd
        texts, places, shifts = [], [], []
        for label, point in zip(group.labels[:count], group.coordinates, strict=False):
            text = label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"
            sides = _SIDES
            if group.arrows:  # away from the shaft
                outward = _SIDES @ point / np.linalg.norm(_SIDES, axis=1)
                sides = _SIDES[np.argsort(-outward, kind="stable")]
            half = np.array([_LETTER_WIDTH * len(text), _LINE_HEIGHT]) / 2
            options = (point - frame.corner) / frame.per_pixel + sides * (half + _GAP)
            hides = (np.abs(options[:, None] - centres) < half + halves).all(axis=2).any(axis=1)
            inside = ((options >= half) & (options <= frame.size - half)).all(axis=1)
            if (free := inside & ~hides).any():
                place = options[free.argmax()]
                centres, halves = np.vstack([centres, place]), np.vstack([halves, half])
                texts.append(text)
                places.append(frame.corner + frame.per_pixel * place)
                shifts.append(-sides[free.argmax(), 0] * half[0])
        if texts:
            x, y = np.transpose(places)
            mark = {"type": "text", "fontSize": 11, "color": group.color, "tooltip": None}
            cells = {"label": texts, "x": x, "y": y, "shift": shifts}
            text_channel = {"field": "label", "type": "nominal"}
            layers.append(layer(mark | _HANGING, cells, text=text_channel, **axes))
    return layers
