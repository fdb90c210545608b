"""What a narrow component gains merely by sitting on the values that rows were rounded to.

A normal density is a product of each column's density given the earlier ones. Summed over a grid
of unit steps, each of those is 1 only if it is wide; a narrow one that peaks on the grid sums to
more. Dividing by these sums turns the densities into probabilities, which can be compared.
"""

import numpy as np

from engine.clustering.mixtures.em import posteriors
from engine.clustering.mixtures.layout import Components, Rules, Tiles
from engine.core.arrays import Matrix, Vector

_WIDE = 0.8  # a deviation, in steps, at which the sum is within 1e-5 of 1
_PHASES = 512
_GRID = np.linspace(0, 1, _PHASES + 1)[:, None] + np.arange(-5, 5)
_LEAST_SUM = 0.5  # a component that falls between the values is not credited for it


def rounding_gain(
    points: Matrix, steps: Vector, tiles: Tiles, rules: Rules, components: Components
) -> float:
    """In log-likelihood. `steps` are 0 for columns that were not rounded."""
    columns = len(steps)
    if diagonal := components.factors.shape[2] == 1:
        deviations = 1 / components.factors[:, :, 0]
    else:
        # The factors' triangular form, without squaring them: its lines give the residuals.
        lines = np.linalg.qr(components.factors[:, :, columns - 1 :: -1]).R[:, ::-1, ::-1]
        deviations = 1 / np.abs(lines.diagonal(axis1=1, axis2=2))
    if not (narrow := deviations < _WIDE * steps).any():
        return 0.0
    shares = posteriors(tiles, rules, components)
    weights = shares.sum(axis=1)
    for k, j in zip(*np.nonzero(narrow), strict=True):
        centre, width = components.centres[k, :columns], deviations[k, j] / steps[j]
        if diagonal:
            residuals = (points[:, j] - centre[j]) / steps[j]
        else:
            line = lines[k, j] * width
            residuals = points @ line - centre @ line
        sums = np.exp(-0.5 * (_GRID / width) ** 2).sum(axis=1) / (width * np.sqrt(2 * np.pi))
        phases = np.rint((residuals - np.floor(residuals)) * _PHASES).astype(np.int64)
        shares[:, k] /= sums.clip(_LEAST_SUM)[phases]
    return max(float(weights @ np.log(weights / shares.sum(axis=1))), 0.0)
