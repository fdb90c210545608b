"""Distances between normal groups that have common axes (Krzanowski, section 5.1.2).

`means` and `variances` have a row per group and a column per axis.
"""

import numpy as np

from engine.core.arrays import Matrix
from engine.core.dimensions import fixed_signs


def bhattacharyya(means: Matrix, variances: Matrix) -> Matrix:
    """Minus the logarithm of the affinity, the integral of √(f g)."""
    distances = np.zeros((len(means), len(means)))
    for mean, deviation in zip(means.T, np.sqrt(variances).T, strict=True):
        gaps = np.subtract.outer(deviation, deviation) ** 2 / (2 * np.outer(deviation, deviation))
        shifts = np.subtract.outer(mean, mean) ** 2 / np.add.outer(deviation**2, deviation**2)
        distances += np.log1p(gaps) / 2 + shifts / 4
    return distances


def matusita(means: Matrix, variances: Matrix) -> Matrix:
    return np.sqrt(-2 * np.expm1(-bhattacharyya(means, variances)))


def rao(means: Matrix, variances: Matrix) -> Matrix:
    """With acosh(1 + 2x) as 2 asinh √x, which keeps its digits for groups that nearly coincide."""
    squares = np.zeros((len(means), len(means)))
    for mean, deviation in zip(means.T, np.sqrt(variances).T, strict=True):
        gaps = np.subtract.outer(mean, mean) ** 2 + 2 * np.subtract.outer(deviation, deviation) ** 2
        squares += 8 * np.arcsinh(np.sqrt(gaps / (8 * np.outer(deviation, deviation)))) ** 2
    return np.sqrt(squares)


def principal_coordinates(distances: Matrix) -> Matrix:
    """Classical scaling in a plane."""
    squares = distances**2 - np.mean(distances**2, axis=0)
    values, vectors = np.linalg.eigh((squares.mean(axis=1, keepdims=True) - squares) / 2)
    leading = vectors[:, :-3:-1]
    return leading * fixed_signs(leading) * np.sqrt(np.maximum(values[:-3:-1], 0))
