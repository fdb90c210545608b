"""The charts of a robust scaling."""

from typing import TYPE_CHECKING

import numpy as np

from engine.core.arrays import BoolVector, IntMatrix, Matrix
from engine.core.charts import (
    ACCENT,
    MAIN,
    Channel,
    Chart,
    category,
    count,
    figure,
    layer,
    panel,
    quantity,
)
from engine.core.maps import Points, map_panel
from engine.core.report import Columns
from engine.search.scaling.problem import Fit, RobustScaling

if TYPE_CHECKING:
    from engine.search.scaling.diagnostics import PairFits

_IN_VIEW = 3  # times the reach of the retained cases


def maps(
    scaling: RobustScaling,
    labels: list[str],
    after: Matrix,
    before: Matrix,
    links: IntMatrix | None,
) -> Chart:
    best, full = scaling.best, scaling.full
    if not len(best.dropped):
        return figure(map_panel(f"Stress {best.stress:.3g}", [Points("cases", labels, after)]))
    kept = scaling.problem.kept(best.dropped)
    marked = ~kept if links is None else np.isin(np.arange(len(kept)), links)
    # One wild case would squeeze all the others into a dot.
    reach = _IN_VIEW * np.abs(after[kept]).max()
    near = np.abs(after).max(axis=1) <= reach
    comparable = np.abs(before).max() <= reach

    def group(name: str, coordinates: Matrix, members: BoolVector, color: str) -> Points:
        return Points(
            name, [labels[case] for case in np.flatnonzero(members)], coordinates[members], color
        )

    def side(title: str, coordinates: Matrix, shown: BoolVector, other: Matrix) -> Chart:
        names = ("excluded", "retained") if links is None else ("in an excluded pair", "others")
        groups = [
            group(names[0], coordinates, marked & shown, ACCENT),
            group(names[1], coordinates, ~marked & shown, MAIN),
        ]
        segments = None if links is None else coordinates[links]
        return map_panel(title, groups, links=segments, also_spanning=[other] * bool(comparable))

    hidden = f" ({np.count_nonzero(~near)} excluded out of view)" * (not near.all())
    return figure(
        side(f"Before: stress {full.stress:.3g}", before, np.ones_like(near), after[near]),
        side(f"After: stress {best.stress:.3g}{hidden}", after, near, before),
    )


def shepard(pairs: PairFits, labels: list[str], ordinal: bool) -> Chart:
    x = quantity("dissimilarity", "Dissimilarity", zero=not ordinal)
    y = quantity("distance", "Distance in the map", zero=True)
    dots = layer(
        {"type": "circle", "size": 24 if len(pairs.first) < 500 else 12, "opacity": 0.6},
        {
            "pair": [
                f"{labels[i]} - {labels[j]}" for i, j in zip(pairs.first, pairs.second, strict=True)
            ],
            "dissimilarity": pairs.dissimilarity,
            "distance": pairs.distance,
            "status": np.where(pairs.dropped, "excluded", "retained"),
        },
        x=x,
        y=y,
        color=_colors("status", ["retained", "excluded"], bool(pairs.dropped.any())),
    )
    order = np.lexsort((pairs.disparity, pairs.dissimilarity))
    order = order[~pairs.dropped[order]]
    line = layer(
        {"type": "line", "color": "#2d3748", "strokeWidth": 1.5, "tooltip": None},
        {"dissimilarity": pairs.dissimilarity[order], "distance": pairs.disparity[order]},
        most=400 if ordinal else 2,
        x=x,
        y=y,
    )
    return figure(panel("Shepard diagram", dots, line, width=440, height=400))


def exclusions(curve: Columns, best: Fit, noun: str) -> Chart:
    x = count("exclusions", f"{noun.capitalize()}s dropped")
    y = quantity("stress", "Stress", zero=True)
    chosen = {"exclusions": [len(best.dropped)], "stress": [best.stress]}
    return figure(
        panel(
            f"Stress as {noun}s are dropped",
            layer({"type": "line", "point": True}, curve, x=x, y=y),
            layer({"type": "point", "color": ACCENT, "size": 160}, chosen, x=x, y=y),
        )
    )


def dimensions(stresses: Columns, any_dropped: bool) -> Chart:
    names = ["after the exclusions", "with nothing dropped"][: 1 + any_dropped]
    lines = [
        layer(
            {"type": "line", "point": True},
            {
                "dimensions": stresses["dimensions"],
                "stress": stresses[column],
                "fit": [name] * len(stresses[column]),
            },
            x=count("dimensions", "Dimensions"),
            y=quantity("stress", "Stress", zero=True),
            color=_colors("fit", names, any_dropped),
        )
        for name, column in zip(names, ("stress", "full_stress"), strict=False)
    ]
    return figure(panel("Stress by dimension", *lines))


def _colors(field: str, names: list[str], legend: bool) -> Channel:
    return category(field, scale={"domain": names}, legend={"orient": "bottom"} if legend else None)
