"""Factors that are uncorrelated at a point and at given lags (Krzanowski, section 5.1.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.components.differences import difference_products
from engine.core.arrays import Cube, Matrix, Vector
from engine.core.common_axes import common_axes
from engine.core.dimensions import fixed_signs
from engine.groups.lags import Pairs, Region, Timeline
from engine.groups.moments import variances_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Factors:
    coefficients: Matrix  # (columns, factors), for scores of variance 1
    correlations: Cube  # (lags, factors, factors): the identity less the semivariances
    persistence: Vector  # each factor's autocorrelation at lag 1
    principal: Matrix  # the coefficients of the principal components, for comparison
    converged: bool

    @property
    def autocorrelations(self) -> Matrix:
        return variances_of(self.correlations)


def autocorrelation_factors(
    points: Matrix, layout: Timeline | Region, lags: Sequence[int]
) -> Factors:
    """For centred `points`. The factors come by falling mean autocorrelation.

    With one lag they are Switzer's. With several they are the common axes of the whitened
    semivariances, by least squares: what lies off those diagonals is the cross-correlation itself.
    """
    variances, vectors = np.linalg.eigh(points.T @ points / len(points))
    whitener = (vectors / np.sqrt(variances))[:, ::-1]
    needed = {*lags, 1} if isinstance(layout, Timeline) else set(lags)
    whitened = {
        lag: whitener.T @ semivariance(points, layout.pairs(lag)) @ whitener for lag in needed
    }
    correlations = np.eye(len(whitener)) - np.array([whitened[lag] for lag in lags])
    found = common_axes(correlations, np.ones(len(lags)), least_squares=True)
    axes = found.axes * fixed_signs(whitener @ found.axes.T)[:, None]
    return Factors(
        coefficients=whitener @ axes.T,
        correlations=axes @ correlations @ axes.T,
        persistence=1 - (axes @ whitened[min(needed)] * axes).sum(axis=1),
        principal=whitener * fixed_signs(whitener),
        converged=found.converged,
    )


def semivariance(points: Matrix, pairs: Pairs) -> Matrix:
    """Half the mean product of the differences between the paired rows."""
    return difference_products(points, *pairs) / (2 * max(len(pairs[0]), 1))
