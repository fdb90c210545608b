"""The one decomposition, and the points that it places.

Every factor method scales a table's rows by their masses and its columns by a metric, and asks
for the principal axes of the result.
"""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Matrix, Vector
from engine.core.dimensions import fixed_signs

EPSILON = float(np.finfo(np.float64).eps)
_GRADED = 1e-6  # eigenvalues of cross-products keep ten digits down to this share of the first
_SMALL_SIDE = 100  # below this, finding all the eigenvectors is as quick as finding a few


@dataclass(frozen=True, eq=False)
class Axes:
    eigenvalues: Vector  # all that are not null, falling
    vectors: Matrix  # (columns, dimensions), orthonormal


@dataclass(frozen=True, eq=False)
class Projection:
    """Weighted points on principal axes."""

    coordinates: Matrix  # (points, dimensions)
    masses: Vector
    squared_distances: Vector | None  # from the origin, in the whole space if there is one

    def contributions(self) -> Matrix:
        """Each point's share of each dimension's inertia."""
        inertias = self.coordinates * np.sqrt(self.masses)[:, None]
        inertias *= inertias
        inertias /= inertias.sum(axis=0)
        return inertias

    def plane_inertias(self) -> Vector:
        """What each point adds to the first two dimensions."""
        return np.square(self.coordinates[:, :2] * np.sqrt(self.masses)[:, None]).sum(axis=1)

    def squared_cosines(self) -> Matrix | None:
        """Each dimension's share of each point's squared distance; NaN at the origin."""
        if self.squared_distances is None:
            return None
        cosines = np.square(self.coordinates)
        cosines /= np.where(self.squared_distances > 0, self.squared_distances, np.nan)[:, None]
        return np.minimum(cosines, 1, out=cosines)


def principal_axes(
    matrix: Matrix, dimensions: int | None = None, *, rank: int | None = None, null: float = 0
) -> Axes:
    """The eigenvalues of `matrix.T @ matrix`, with the first `dimensions` of its eigenvectors.

    `rank` is a known bound on the rank, and eigenvalues up to `null` are round-off. Only the
    shorter side is ever squared, and not even that where it would cost small eigenvalues digits.
    """
    wide = matrix.shape[0] < matrix.shape[1]
    values, vectors = _eigenpairs(matrix @ matrix.T if wide else matrix.T @ matrix, dimensions)
    values, vectors = values[::-1][:rank], vectors[:, ::-1]
    if len(values) and values[-1] <= (doubtful := max(_GRADED * values[0], null)):
        square = np.linalg.qr(matrix.T if wide else matrix, mode="r")
        if (values[:dimensions] > doubtful).all():
            singular = np.linalg.svd(square, compute_uv=False)
        else:
            _, singular, right = np.linalg.svd(matrix if wide else square, full_matrices=False)
            vectors, wide = right.T, False
        values = singular[:rank] ** 2
        values = values[values > max(null, values[0] * (EPSILON * max(matrix.shape)) ** 2)]
    kept = len(values[:dimensions])
    vectors = matrix.T @ (vectors[:, :kept] / np.sqrt(values[:kept])) if wide else vectors[:, :kept]
    return Axes(values.copy(), vectors * fixed_signs(vectors))


def whitening(matrix: Matrix, null: float) -> Matrix:
    """The coefficients that make orthonormal columns of `matrix`, collinear or not."""
    axes = principal_axes(matrix, null=null)
    return axes.vectors / np.sqrt(axes.eigenvalues)


def _eigenpairs(square: Matrix, count: int | None) -> tuple[Vector, Matrix]:
    """All the eigenvalues, rising, and the eigenvectors of at least the last `count`."""
    size = len(square)
    if count is None or size < max(_SMALL_SIDE, 10 * count):
        return np.linalg.eigh(square)
    from scipy.linalg import eigh_tridiagonal, lapack

    unit = square.diagonal().max() or 1.0
    reflectors, diagonal, beside, scales, _ = lapack.dsytrd(square.T / unit, True, 32 * size)
    last = size - max(count, 1), size - 1
    try:
        vectors = eigh_tridiagonal(diagonal, beside, select="i", select_range=last)[1]
    except np.linalg.LinAlgError:  # bisection can fail to part eigenvalues that tie
        return np.linalg.eigh(square)
    vectors[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], scales, vectors[1:], size)[0]
    return unit * lapack.dsterf(diagonal, beside)[0], vectors
