"""Principal components of numbers, of categories or of both (Saporta's P1, P4 and P5)."""

import numpy as np

from engine.components.coded import CodedTable
from engine.components.decomposition import principal_axes
from engine.components.variables import Components, Variables
from engine.core.arrays import Vector


def principal_components(
    variables: Variables,
    weights: Vector | None = None,
    dimensions: int | None = None,
    *,
    standardize: bool = True,
    importance: Vector | float = 1.0,
) -> Components:
    """The variables z that in turn maximise Σ r²(z, number) + Σ η²(z, category).

    Each term is multiplied by its variable's `importance`, and a number's also by its variance
    unless `standardize`. With categories alone and an importance of one over their number, this
    is multiple correspondence analysis. A score's variance is its eigenvalue.
    """
    masses = masses_of(weights, len(variables))
    table = CodedTable.learn(variables, masses)
    owners = variables.owners
    metric = np.sqrt(np.broadcast_to(importance, owners[-1] + 1))[owners]
    if not standardize:
        metric[: len(variables.numbers)] *= table.scaling.deviations
    root, unit = table.root(masses), metric.max()
    axes = principal_axes(root * (metric / unit), dimensions, rank=len(variables) - 1)
    total = float(table.variances @ metric**2)
    coefficients = axes.vectors * metric[:, None]
    return table.components(root, coefficients, axes.eigenvalues * unit**2, total, metric)


def masses_of(weights: Vector | None, rows: int) -> Vector:
    return np.full(rows, 1 / rows) if weights is None else weights / weights.sum()
