"""Small regressions with every awkward feature, and their models by brute force."""

import math
from itertools import combinations, combinations_with_replacement

import numpy as np

from engine.core.method import analyse
from engine.search.methods.model_search import ModelSearch
from tests.support.data import dataset


def search(columns, seed=0, **params):
    return analyse(ModelSearch(response="y", **params), dataset(columns), seed)


def rows_of(result, table):
    return result.tables[table].to_pylist()


def named(design, response):
    return {"y": response} | {f"x{index}": column for index, column in enumerate(design.T)}


def correlated(rng, rows, predictors, correlation=0.5):
    lags = np.abs(np.subtract.outer(range(predictors), range(predictors)))
    return rng.normal(size=(rows, predictors)) @ np.linalg.cholesky(correlation**lags).T


def friedman(rng, rows, predictors):
    """Friedman's first function, which uses the first five predictors."""
    x = rng.random((rows, predictors))
    signal = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2
    return named(x, signal + 10 * x[:, 3] + 5 * x[:, 4] + rng.normal(size=rows))


def term_columns(columns, quadratic=False):
    """Each term's columns and the terms that it needs."""
    blocks = {
        name: (values[:, None] == np.unique(values)[1:]) * 1.0
        if values.dtype.kind == "U"
        else values[:, None]
        for name, values in columns.items()
        if name not in ("y", "w")
    }
    terms = {name: (block, set()) for name, block in blocks.items()}
    for a, b in combinations_with_replacement(blocks, 2) if quadratic else []:
        if a != b or columns[a].dtype.kind != "U":
            products = blocks[a][:, :, None] * blocks[b][:, None, :]
            terms[f"{a}^2" if a == b else f"{a}:{b}"] = products.reshape(len(products), -1), {a, b}
    return terms


def every_model(columns, terms, forced=(), max_size=None):
    """The rss and the number of coefficients of each admissible set of terms."""
    rows = len(columns["y"])
    roots = np.sqrt(columns.get("w", np.ones(rows)))
    free, models = [name for name in terms if name not in forced], {}
    for size in range(min(len(terms), max_size or len(terms)) - len(forced) + 1):
        for chosen in combinations(free, size):
            model = frozenset((*forced, *chosen))
            design = np.hstack([np.ones((rows, 1)), *(terms[name][0] for name in sorted(model))])
            if design.shape[1] < rows and all(terms[name][1] <= model for name in model):
                design, response = design * roots[:, None], columns["y"] * roots
                fitted = design @ np.linalg.lstsq(design, response, rcond=1e-12)[0]
                models[model] = np.sum((response - fitted) ** 2), design.shape[1]
    return models


def criterion_of(name, models, model, columns, forced, terms):
    rss, count = models[model]
    rows, weights = len(columns["y"]), columns.get("w", np.ones(len(columns["y"])))
    deviance = rows * (math.log(2 * math.pi * rss / rows) + 1) - np.log(weights).sum()
    bic = deviance + (count + 1) * math.log(rows)
    if name == "ebic":
        free = terms - len(forced)
        size = min(len(model) - len(forced), free // 2)
        return bic + 2 * math.log(math.comb(free, size)) * min(rows / (rows - size), 1.25)
    if name == "cp":
        full_rss, full_count = models[max(models, key=len)]
        return rss / full_rss * (rows - full_count) - rows + 2 * count
    if name == "adjusted_r2":
        total = weights @ (columns["y"] - np.average(columns["y"], weights=weights)) ** 2
        return 1 - rss / (rows - count) / (total / (rows - 1))
    return {"bic": bic, "aic": deviance + 2 * (count + 1), "gcv": rows * rss / (rows - count) ** 2}[
        name
    ]
