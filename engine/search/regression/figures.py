"""The charts that are particular to a model search."""

import numpy as np

from engine.core.arrays import BoolMatrix, IntVector, Vector
from engine.core.charts import ACCENT, MUTED, Chart, category, count, figure, layer, panel, quantity
from engine.core.report import Columns

_MOST_MODELS, _MOST_TERMS, _CELL = 20, 40, 20


def criterion_by_size(title: str, by_size: Columns, top: Columns) -> Chart:
    def points(models: Columns, most: int | None = None) -> Columns:
        return {
            "size": models["size"][:most],
            "criterion": models["criterion"][:most],
            "terms": [", ".join(terms[:20]) for terms in models["terms"].to_pylist()[:most]],
        }

    x, y = count("size", "terms"), quantity("criterion", title)
    return figure(
        panel(
            f"{title} of the best model of each size, with the runners-up",
            layer({"type": "circle", "color": MUTED}, points(top, 200), x=x, y=y),
            layer({"type": "line", "point": True}, points(by_size), x=x, y=y),
            layer({"type": "point", "color": ACCENT, "size": 160}, points(top, 1), x=x, y=y),
        )
    )


def model_grid(names: list[str], models: BoolMatrix) -> Chart | None:
    models = models[:_MOST_MODELS]
    order = np.lexsort((-models.sum(axis=0), ~models[0]))
    shown = order[: min(np.count_nonzero(models.sum(axis=0)), _MOST_TERMS)]
    terms, ranks = np.nonzero(models[:, shown].T)
    if not len(terms):
        return None
    cells = layer(
        {"type": "rect", "stroke": "white", "strokeWidth": 2},
        {"term": [names[term] for term in shown[terms]], "rank": ranks + 1},
        x=category(
            "rank",
            "rank",
            scale={"domain": list(range(1, len(models) + 1))},
            axis={"labelAngle": 0},
        ),
        y=category("term"),
    )
    width = 1.5 * _CELL * len(models)
    return figure(panel("Terms of the top models", cells, width=width, height=_CELL * len(shown)))


def residual_plot(response: str, rows: IntVector, fitted: Vector, residuals: Vector) -> Chart:
    y = quantity("residual", "residual")
    return figure(
        panel(
            "Residuals of the best model",
            layer({"type": "rule", "color": MUTED}, {"residual": [0]}, y=y),
            layer(
                {"type": "circle", "opacity": 0.6},
                {"row": rows, "fitted": fitted, "residual": residuals},
                x=quantity("fitted", f"fitted {response}"),
                y=y,
            ),
        )
    )
