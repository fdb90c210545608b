"""Redundancy analysis (Saporta's P6)."""

from dataclasses import dataclass

import numpy as np

from engine.components.coded import CodedTable
from engine.components.decomposition import principal_axes, whitening
from engine.components.variables import Components, Variables
from engine.core.arrays import IntVector, Vector


@dataclass(frozen=True, eq=False)
class Redundancy:
    components: Components
    residual_eigenvalues: Vector
    rank: int  # of the predictors


def redundancy(
    variables: Variables,
    weights: Vector,
    responses: IntVector,
    predictors: IntVector,
    dimensions: int | None = None,
    *,
    standardize: bool = True,
) -> Redundancy:
    """The principal components of the responses' least-squares fits on the predictors.

    Both are positions among the coded columns. `weights` are counts, and variances in the
    responses' own units have the divisor n - 1.
    """
    size = weights.sum()
    masses = weights / size
    table = CodedTable.learn(variables, masses)
    root, metric = table.root(masses), np.zeros(table.width)
    metric[responses] = 1
    if not standardize:
        metric[responses] = table.scaling.deviations[responses] * np.sqrt(size / (size - 1))
    unit, null = metric.max(), table.null**2
    whitener = whitening(root[:, predictors], table.null)
    basis, targets = root[:, predictors] @ whitener, root[:, responses] * (metric[responses] / unit)
    fitted, rank = basis.T @ targets, whitener.shape[1]
    axes = principal_axes(fitted, dimensions, null=null)
    left = min(len(root), len(variables) - 1) - rank
    residual = principal_axes(targets - basis @ fitted, 0, rank=max(left, 0), null=null)
    coefficients = np.zeros((table.width, axes.vectors.shape[1]))
    coefficients[predictors] = unit * whitener @ (fitted @ axes.vectors)
    total = float(table.variances @ metric**2)
    components = table.components(root, coefficients, axes.eigenvalues * unit**2, total, metric)
    return Redundancy(components, residual.eigenvalues * unit**2, rank)
