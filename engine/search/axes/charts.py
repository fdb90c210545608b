"""Parallel coordinates and the heat map of agreement."""

from collections.abc import Sequence

import numpy as np

from engine.core.arrays import IntVector, Vector
from engine.core.charts import MAIN, WIDTH, Chart, category, figure, layer, panel, quantity
from engine.core.simulation import stream
from engine.search.axes.results import Arrangement

_MOST_AXES, _MOST_CELLS, _MOST_LINES = 24, 60, 200
_MARGIN = 0.1  # of an axis, for the extremes; those farther out are drawn at its end
_SHADES = {"domain": [0, 1], "range": ["#fff", MAIN], "interpolate": "rgb"}
_SLANTED = {"labelAngle": -40, "labelLimit": 140}


def parallel_coordinates(
    found: Arrangement, names: Sequence[str], columns: Sequence[Vector], rows: IntVector
) -> Chart:
    axes = _shown(found, _MOST_AXES)
    # Evenly spaced rows could fall in step with a pattern in the data.
    lines = stream(0).choice(len(rows), min(len(rows), _MOST_LINES), replace=False)
    turned = {j for each in found.structures for j in each.columns[each.signs != each.signs[0]]}
    labels, heights = [], []
    for j in axes:
        low, high = found.splits[j].low, found.splits[j].high
        margin = _MARGIN * (high - low)
        values = columns[j][lines].clip(low - margin, high + margin)
        height = (values - low) / (high - low) if margin else np.full(len(lines), 0.5)
        heights.append(1 - height if j in turned else height)
        labels.append(f"{names[j]} (reversed)" if j in turned else names[j])
    points = {
        "column": [label for label in labels for _ in lines],
        "height": np.concatenate(heights).round(3).tolist(),
        "row": rows[lines].tolist() * len(axes),
    }
    x = category("column", axis={**_SLANTED, "grid": True, "gridColor": "#1a202c"})
    y = quantity(
        "height",
        "Low to high, in each column",
        axis=dict.fromkeys(("labels", "ticks", "grid", "domain"), False),
        scale={"domain": [-_MARGIN, 1 + _MARGIN], "nice": False},
    )
    encoding = {"x": {**x, "scale": {"padding": 0.1}}, "y": y, "detail": {"field": "row"}}
    if clusters := [each.clusters(len(rows))[lines] for each in found.structures[:2]]:
        pairs = [", ".join(map(str, line)) for line in zip(*clusters, strict=True)]
        points["cluster"] = pairs * len(axes)
        title = ["Cluster in", "structures 1, 2" if len(clusters) > 1 else "structure 1"]
        legend = {"title": title, "symbolOpacity": 1, "symbolStrokeWidth": 3}
        encoding["color"] = category("cluster", sort="ascending", legend=legend)
    mark = {"type": "line", "opacity": 0.35, "strokeWidth": 1}
    drawn = layer(mark, points, most=_MOST_AXES * _MOST_LINES, **encoding)
    heading = _titled("Parallel coordinates", len(axes), len(names))
    if len(lines) < len(rows):
        heading += f", {len(lines)} of {len(rows):,} rows"
    return figure(panel(heading, drawn, width=max(WIDTH, 36 * len(axes))))


def agreement_map(found: Arrangement, names: Sequence[str]) -> Chart:
    axes = _shown(found, _MOST_CELLS)
    labels = [names[j] for j in axes]
    cells = layer(
        "rect",
        {
            "first": [label for label in labels for _ in axes],
            "second": labels * len(axes),
            "agreement": found.agreement[np.ix_(axes, axes)].ravel().round(3).tolist(),
        },
        x=category("second", axis=_SLANTED if len(axes) <= _MOST_AXES else {}),
        y=category("first"),
        color=quantity("agreement", "Agreement", scale=_SHADES),
    )
    side = max(280, 12 * len(axes))
    heading = _titled("Agreement between splits", len(axes), len(names))
    return figure(panel(heading, cells, width=side, height=side))


def _shown(found: Arrangement, most: int) -> IntVector:
    """The order, cut to the first few columns of each structure, of the lone ones and the noise."""
    sizes = [*(len(each.columns) for each in found.structures), len(found.lone), len(found.noise)]
    depth = np.concatenate([np.arange(size) // 2 for size in sizes])  # agreement takes two
    return found.order[np.sort(np.argsort(depth, kind="stable")[:most])]


def _titled(title: str, shown: int, total: int) -> str:
    return title if shown == total else f"{title}, {shown} of {total:,} columns"
