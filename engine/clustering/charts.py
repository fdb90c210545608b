"""The charts that clusterings share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.clustering.inputs import Cloud
from engine.core.arrays import IntVector, Matrix
from engine.core.charts import (
    ACCENT,
    COLORS,
    Chart,
    category,
    count,
    figure,
    layer,
    panel,
    quantity,
)
from engine.core.dimensions import fixed_signs

_COLORS = [*COLORS, "#d53f8c", "#63b3ed", "#d69e2e", "#68d391", "#1a365d"]
_NOISE_COLOR = "#1a202c"
_MOST_POINTS, _CROWD, _LONGEST_LEGEND = 2000, 300, 20


def cloud_chart(cloud: Cloud, cluster: IntVector) -> Chart:
    """Up to two columns as they are, and more on their principal plane. `cluster` is public."""
    kept = _shown(cluster)
    points, titles = cloud.points[kept], cloud.units.columns
    if len(titles) <= 2:
        return plane_chart(cloud.units.values(points), cluster[kept], cloud.rows[kept], titles)
    # Outliers would turn the plane towards themselves.
    core = points[cluster[kept] > 0] if (cluster[kept] > 0).sum() > 2 else points
    core = core - core.mean(axis=0)
    variances, axes = np.linalg.eigh(core.T @ core if len(core) > len(titles) else core @ core.T)
    axes = axes[:, :-3:-1] if len(core) > len(titles) else np.linalg.qr(core.T @ axes[:, :-3:-1])[0]
    axes = axes * fixed_signs(axes)
    shares = np.abs(variances[::-1]) / (variances.sum() or 1)
    titles = [f"Principal axis {axis + 1} ({shares[axis]:.0%})" for axis in range(2)]
    return plane_chart(points @ axes, cluster[kept], cloud.rows[kept], titles)


def plane_chart(
    coordinates: Matrix, cluster: IntVector, rows: IntVector, axis_titles: Sequence[str]
) -> Chart:
    """Rows by their first two coordinates, or a strip per cluster if they have only one."""
    kept = _shown(cluster)
    coordinates, cluster = coordinates[kept], cluster[kept]
    numbers = np.unique(cluster).tolist()
    names = {number: str(number or "noise") for number in numbers}
    colors = [
        _COLORS[(number - 1) % len(_COLORS)] if number else _NOISE_COLOR for number in numbers
    ]
    columns = {"row": rows[kept], "cluster": [names[each] for each in cluster.tolist()]}
    columns |= dict(zip("xy", coordinates.T, strict=False))
    color = category("cluster", "Cluster", scale={"domain": [*names.values()], "range": colors})
    flat = coordinates.shape[1] == 1
    if flat or len(numbers) > _LONGEST_LEGEND:
        color["legend"] = None
    marks = layer(
        {"type": "circle", "size": 45 if len(kept) < _CROWD else 16, "opacity": 0.75},
        columns,
        x=quantity("x", axis_titles[0]),
        y=category("cluster", "Cluster", scale={"domain": [*names.values()]})
        if flat
        else quantity("y", axis_titles[1]),
        color=color,
    )
    return figure(
        panel("Rows by cluster", marks, height=min(40 * len(names), 400) if flat else 400)
    )


def criterion_chart(
    counts: Sequence[int], values: Any, title: str, chosen: int, series: Sequence[str] | None = None
) -> Chart | None:
    """A criterion by number of clusters, a line per `series`, with entry `chosen` ringed."""
    if len(counts) < 2:
        return None
    axes: dict[str, Any] = {"x": count("clusters", "Clusters"), "y": quantity("value", title)}
    columns: dict[str, Any] = {"clusters": counts, "value": values}
    lines: dict[str, Any] = {}
    if series is not None:
        columns["series"] = series
        lines["color"] = category("series", scale={"scheme": "tableau20"})
    ring = {"type": "point", "size": 220, "color": ACCENT, "strokeWidth": 2}
    return figure(
        panel(
            f"{title} by number of clusters",
            layer({"type": "line", "point": True}, columns, **axes, **lines),
            layer(ring, {name: [each[chosen]] for name, each in columns.items()}, **axes),
        )
    )


def _shown(cluster: IntVector) -> IntVector:
    """Rows spread evenly over each cluster, so that thinning loses no small one."""
    if len(cluster) <= _MOST_POINTS:
        return np.arange(len(cluster))
    sizes = np.bincount(cluster)
    quotas = np.ceil(sizes * _MOST_POINTS / len(cluster)).astype(np.int64)
    order = np.argsort(cluster.astype(np.min_scalar_type(len(sizes))), kind="stable")
    places = [
        np.linspace(end - size, end - 1, quota).astype(np.int64)
        for end, size, quota in zip(np.cumsum(sizes), sizes, quotas, strict=True)
    ]
    return np.sort(order[np.concatenate(places)])
