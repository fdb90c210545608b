"""Rows in groups, and the moments that stand in for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.core.arrays import Cube, IntVector, Matrix, Vector
from engine.core.members import members_of

COLLINEAR = 1e-10  # a variance of standardised columns that is taken for none


@dataclass(frozen=True, eq=False, kw_only=True)
class Moments:
    sizes: Vector  # effective
    means: Matrix
    covariances: Cube  # with divisor size - 1

    @property
    def freedom(self) -> Vector:
        return np.maximum(self.sizes - 1, COLLINEAR)

    @property
    def pooled(self) -> Matrix:
        return pool(self.covariances, self.freedom)


@dataclass(frozen=True, eq=False)
class Grouped:
    points: Matrix  # (rows, columns)
    codes: IntVector  # each row's group, from 0; every group has a row
    weights: Vector
    sampling: bool = False  # whether a group counts as its Kish size, or as its weights' sum

    @cached_property
    def totals(self) -> Vector:
        return np.bincount(self.codes, self.weights).astype(np.float64, copy=False)

    @property
    def shares(self) -> Vector:
        return self.totals / self.totals.sum()

    @cached_property
    def counts(self) -> Vector:
        """The weights, scaled in each group to sum to its effective size."""
        if not self.sampling:
            return self.weights
        parts = self.weights / self.totals[self.codes]
        return parts / np.bincount(self.codes, parts**2)[self.codes]

    @cached_property
    def copies(self) -> Vector:
        """How many observations each row stands for."""
        return np.ones(len(self.codes)) if self.sampling else self.weights

    @cached_property
    def members(self) -> list[IntVector]:
        return members_of(self.codes)

    def centred(self) -> Iterator[tuple[Vector, Matrix]]:
        """Each group's mean, and its rows' deviations: exactly 0 in a column that is constant."""
        for rows, total in zip(self.members, self.totals, strict=True):
            block = self.points.take(rows, axis=0)
            first = block[0].copy()
            block -= first
            rest = self.weights[rows] @ block / total
            block -= rest
            yield first + rest, block

    @cached_property
    def residuals(self) -> Matrix:
        """Those deviations in the rows' order. Less a rounded mean, they would not sum to 0."""
        residuals = np.empty(self.points.shape)
        for rows, (_, block) in zip(self.members, self.centred(), strict=True):
            residuals[rows] = block
        return residuals

    def weighed(self, weights: Vector) -> Iterator[tuple[Vector, Matrix]]:
        """As `centred`, with each row multiplied by the root of its weight."""
        uneven = (weights != 1).any()
        for rows, (mean, block) in zip(self.members, self.centred(), strict=True):
            if uneven:
                block *= np.sqrt(weights[rows])[:, None]
            yield mean, block

    @cached_property
    def moments(self) -> Moments:
        found = ((mean, block.T @ block) for mean, block in self.weighed(self.counts))
        means, scatters = map(np.array, zip(*found, strict=True))
        return from_scatters(np.bincount(self.codes, self.counts), means, scatters)


def from_scatters(sizes: np.ndarray, means: Matrix, scatters: Cube) -> Moments:
    divisors = np.maximum(sizes - 1, COLLINEAR)[:, None, None]
    return Moments(sizes=sizes, means=means, covariances=scatters / divisors)


def pool(matrices: Cube, weights: Vector) -> Matrix:
    return np.einsum("g,...gij->...ij", weights / weights.sum(), matrices)


def variances_of(matrices: np.ndarray) -> Matrix:
    return matrices.diagonal(axis1=-2, axis2=-1)


def correlations_of(matrices: Cube) -> Cube:
    """A constant column correlates with nothing, not even itself."""
    deviations = np.sqrt(variances_of(matrices))
    deviations = np.where(deviations > 0, deviations, np.inf)
    return matrices / deviations[..., None] / deviations[..., None, :]


def log_determinants(matrices: Cube) -> Vector:
    return np.linalg.slogdet(matrices).logabsdet


def successive_gains(products: Cube, links: Cube) -> Matrix:
    """What each axis adds to trace(`products`⁻¹ `links` `links`') after the earlier ones."""
    return np.square(np.linalg.solve(np.linalg.cholesky(products), links)).sum(axis=-1)


def relative_kurtosis(grouped: Grouped) -> float:
    """Mardia's kurtosis within the groups, as a multiple of a normal sample's."""
    moments, width = grouped.moments, grouped.points.shape[1]
    found = 0.0
    for rows, (_, block), covariance in zip(
        grouped.members, grouped.centred(), moments.covariances, strict=True
    ):
        block = block @ np.linalg.inv(np.linalg.cholesky(covariance)).T
        found += grouped.counts[rows] @ np.einsum("ij,ij->i", block, block) ** 2
    sizes = moments.sizes
    return found / (width * (width + 2) * ((sizes - 1) ** 3 / (sizes * (sizes + 1))).sum())
