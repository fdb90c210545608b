"""The dendrogram."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from engine.clustering.hierarchy.tree import Tree
from engine.core.arrays import IntVector, Vector
from engine.core.charts import MUTED, Chart, category, figure, layer, panel, quantity
from engine.core.report import counted

_MOST_TIPS, _LONGEST_LABEL, _LONGEST_LEGEND = 60, 30, 7


def dendrogram(
    tree: Tree,
    heights: Vector,
    height_title: str,
    names: Callable[[IntVector], Sequence[str]],
    cluster: IntVector,
    of_leaves: IntVector | None = None,
    noun: str = "row",
) -> Chart:
    """The top of the tree, with what lies lower folded into its tips.

    `heights` has a value for each merge, `cluster` each leaf's public number, and `of_leaves` its
    number of rows. `names` is asked for the labels of the few leaves that are drawn alone.
    """
    leaves, sizes = tree.leaves, tree.sizes(of_leaves)
    lowest = max(2 * leaves - _MOST_TIPS, leaves)  # the first node that is drawn as a fork
    tips, pending = [], [2 * leaves - 2]
    while pending:
        node = pending.pop()
        if node < lowest:
            tips.append(node)
        else:
            pending += tree.children[node - leaves, ::-1].tolist()
    shade = cluster.tolist()
    for left, right in tree.children.tolist():
        shade.append(shade[left] if shade[left] == shade[right] else 0)
    place, height = {tip: float(line) for line, tip in enumerate(tips)}, dict.fromkeys(tips, 0.0)
    strokes = []
    for node in range(lowest, 2 * leaves - 1):
        children, top = tree.children[node - leaves].tolist(), float(heights[node - leaves])
        one, other = (place[child] for child in children)
        place[node], height[node] = (one + other) / 2, top
        strokes.append((top, top, one, other, shade[node], sizes[node]))
        strokes += [(height[c], top, place[c], place[c], shade[c], sizes[c]) for c in children]
    alone = [tip for tip in tips if sizes[tip] == 1]
    named = dict(zip(alone, names(np.array(alone, dtype=np.int64)), strict=True))
    labels = [named.get(tip, f"({counted(sizes[tip], noun)})") for tip in tips]
    y = quantity("line", axis=None, scale={"domain": [len(tips) - 0.5, -0.5], "nice": False})
    axes: dict[str, Any] = {"x": quantity("height", height_title, zero=True), "y": y}
    numbers = sorted({shade[tip] for tip in tips} - {0})
    color = category(
        "cluster",
        "Cluster",
        scale={"domain": numbers},
        condition={"test": "datum.cluster == 0", "value": MUTED},
        legend={"symbolType": "stroke"} if 0 < len(numbers) <= _LONGEST_LEGEND else None,
    )
    fields = "height", "parent", "line", "end", "cluster", "size"
    branches = layer(
        {"type": "rule", "strokeWidth": 1.5, "strokeCap": "square"},
        {field: [stroke[index] for stroke in strokes] for index, field in enumerate(fields)},
        x2={"field": "parent"},
        y2={"field": "end"},
        color=color,
        **axes,
    )
    texts = layer(
        {"type": "text", "align": "right", "dx": -5, "fontSize": 10, "limit": 6 * _LONGEST_LABEL},
        {"label": labels, "height": [0] * len(tips), "line": range(len(tips))},
        text={"field": "label", "type": "nominal"},
        color={"value": "black"},
        **axes,
    )
    return figure(panel("Dendrogram", branches, texts, height=max(12 * len(tips), 160)))
