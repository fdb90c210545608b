"""Correspondence analysis: the principal axes of a table's profiles, in the chi-square metric."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.components.decomposition import EPSILON, Projection, principal_axes
from engine.core.arrays import Matrix, Vector


class Residuals(NamedTuple):
    values: Matrix  # (p - r c) / √(r c), whose squares sum to the inertia
    row_masses: Vector
    column_masses: Vector

    @property
    def null(self) -> float:
        """The inertia that round-off can give to an independent table."""
        return (8 * EPSILON * max(self.values.shape)) ** 2

    @property
    def inertia(self) -> float:
        total = float(np.einsum("ij,ij->", self.values, self.values))
        return total if total > self.null else 0.0

    @property
    def increments(self) -> Matrix:
        """Lebart and Mirkin's q = p / (r c) - 1."""
        return self.values / np.sqrt(np.outer(self.row_masses, self.column_masses))


@dataclass(frozen=True, eq=False, kw_only=True)
class Correspondence:
    eigenvalues: Vector
    total: float
    rows: Projection
    columns: Projection

    def standard(self, points: Projection) -> Matrix:
        """The coordinates of the rows or of the columns, scaled to inertia 1."""
        return points.coordinates / np.sqrt(self.eigenvalues[: points.coordinates.shape[1]])


def residuals(counts: Matrix) -> Residuals:
    """No row or column is empty."""
    shares = counts / counts.sum()
    rows, columns = shares.sum(axis=1), shares.sum(axis=0)
    shares /= rows[:, None]
    shares -= columns
    shares *= np.sqrt(rows)[:, None]
    shares /= np.sqrt(columns)
    return Residuals(shares, rows, columns)


def profiles(counts: Matrix, masses: Vector) -> Matrix:
    """Rows as points at their chi-square distances from each other and from the mean, `masses`."""
    with np.errstate(invalid="ignore"):
        return np.ascontiguousarray(
            (counts / counts.sum(axis=1)[:, None] - masses) / np.sqrt(masses)
        )


def correspondence(counts: Matrix, dimensions: int | None = None) -> Correspondence:
    found = residuals(counts)
    axes = principal_axes(found.values, dimensions, rank=min(counts.shape) - 1, null=found.null)
    eigenvalues = np.minimum(axes.eigenvalues, 1)

    def points(scaled: Matrix, table: Matrix, masses: Vector) -> Projection:
        inertias = np.einsum("ij,ij->i", table, table)
        distances = np.where(inertias / masses > found.null, inertias / masses, 0)
        return Projection(scaled / np.sqrt(masses)[:, None], masses, distances)

    lengths = np.sqrt(eigenvalues[:dimensions])
    return Correspondence(
        eigenvalues=eigenvalues,
        total=found.inertia,
        rows=points(found.values @ axes.vectors, found.values, found.row_masses),
        columns=points(axes.vectors * lengths, found.values.T, found.column_masses),
    )


def supplementary_points(counts: Matrix, masses: Vector, standard: Matrix) -> Projection:
    """Rows placed by their profiles over columns of these masses and standard coordinates."""
    points = profiles(counts, masses)
    coordinates = points @ (standard * np.sqrt(masses)[:, None])
    return Projection(coordinates, np.zeros(len(points)), np.square(points).sum(axis=1))


def decomposition_seconds(rows: float, columns: float) -> float:
    side = min(rows, columns)
    return 1.2e-4 + rows * columns * (2.5e-8 + 1.5e-11 * side) + 8e-11 * side**3
