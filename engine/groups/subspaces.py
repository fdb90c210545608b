"""Comparing the groups' leading principal components (Krzanowski, sections 3 and 5.2)."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolVector, Cube, Matrix, Vector
from engine.core.dimensions import fixed_signs
from engine.core.runner import INLINE, Runner
from engine.groups.calibration import Verdict, verdict
from engine.groups.effort import schott_seconds
from engine.groups.moments import Moments, pool

_RIDGE, _WIDTH_PER_VECTOR = 1e-14, 8


@dataclass(frozen=True, eq=False, kw_only=True)
class Subspaces:
    bases: Cube  # (groups, columns, dimensions): each group's own leading components
    consensus: Matrix  # (columns, dimensions): the directions closest to all of them
    eigenvalues: Vector  # of H, each the sum over the groups of a direction's squared cosines
    angles: Matrix  # (groups, dimensions), in radians, from each direction to each subspace
    crossed: BoolVector  # groups that vary more somewhere outside the pooled subspace than in it
    test: Verdict


def compare_subspaces(
    moments: Moments,
    dimensions: int,
    replicates: int | None = None,
    seed: int = 0,
    runner: Runner = INLINE,
    *,
    tails: float = 1,
) -> Subspaces:
    covariances, freedom = moments.covariances, moments.freedom
    groups, width = covariances.shape[:2]
    bases = _eigenvectors(covariances)[..., :dimensions]
    left, singular, _ = np.linalg.svd(np.hstack(list(bases)), full_matrices=False)
    consensus = left[:, :dimensions] * fixed_signs(left[:, :dimensions])
    cosines = bases.mT @ consensus
    sines = np.linalg.norm(consensus - bases @ cosines, axis=1)
    inner, outer = np.hsplit(_eigenvectors(moments.pooled), [dimensions])
    inside, outside = inner.T @ covariances @ inner, outer.T @ covariances @ outer
    return Subspaces(
        bases=bases,
        consensus=consensus,
        eigenvalues=singular[:dimensions] ** 2,
        angles=np.arctan2(sines, np.linalg.norm(cosines, axis=1)),
        crossed=np.linalg.eigvalsh(inside)[:, 0] < np.linalg.eigvalsh(outside)[:, -1],
        test=verdict(
            runner.once(lambda: float(schott_statistic(covariances, freedom, dimensions))),
            (groups - 1) * dimensions * (width - dimensions),
            inner @ inside @ inner.T + outer @ outside @ outer.T,
            freedom,
            lambda samples: schott_statistic(samples, freedom, dimensions),
            seconds=schott_seconds(groups, width, dimensions),
            tails=tails,
            replicates=replicates,
            seed=seed,
            runner=runner,
        ),
    )


def critical_angles(first: Matrix, others: Cube) -> Matrix:
    """Between one subspace and each other, rising. Sines keep small angles accurate."""
    cosines = first.T @ others
    sines = np.linalg.svdvals(others - first @ cosines)[..., ::-1]
    return np.arctan2(sines, np.linalg.svdvals(cosines))


def schott_statistic(covariances: np.ndarray, freedom: Vector, dimensions: int) -> Vector:
    """For matrices of shape (..., groups, columns, columns).

    With A and B a group's covariances inside the pooled subspace and outside it, the precision of
    its tilt is n (A⁻¹ ⊗ B - 2 I + A ⊗ B⁻¹), which needs the eigenvectors of neither.
    """
    pooled = _eigenvectors(pool(covariances, freedom))[..., None, :, :]
    turned = pooled.mT @ covariances @ pooled
    inner, outer = slice(dimensions), slice(dimensions, None)
    own = _leading_span(turned, dimensions)
    tilts = own[..., inner, :] @ own[..., outer, :].mT
    a, b = turned[..., inner, inner], turned[..., outer, outer]
    over_a, over_b, sizes = np.linalg.inv(a), np.linalg.inv(b), freedom[:, None, None]

    def weighed(tilts: np.ndarray) -> np.ndarray:
        gaps = a @ tilts - tilts @ b
        return sizes * (over_a @ gaps @ over_b)

    total = _kronecker_sum(sizes * over_a, b) + _kronecker_sum(sizes * a, over_b)
    diagonal = np.einsum("...ii->...i", total)
    # Eigenvalues that tie in every group leave a direction without weight.
    diagonal += _RIDGE * diagonal - 2 * freedom.sum()
    pull = (a @ (each := weighed(tilts)) - each @ b).sum(axis=-3, keepdims=True)
    mean = np.linalg.solve(total, pull.reshape(*diagonal.shape, 1)).reshape(pull.shape)
    tilts -= mean
    return (weighed(tilts) * (a @ tilts - tilts @ b)).sum(axis=(-3, -2, -1))


def gamma_quantiles(values: Vector) -> Vector:
    """The expected order statistics, roughly, of a gamma law with these values' moments."""
    from scipy.special import gammaincinv

    if not values.var():
        return values
    scale = values.var(ddof=1) / values.mean()
    return scale * gammaincinv(values.mean() / scale, (np.arange(len(values)) + 0.5) / len(values))


def _eigenvectors(matrices: np.ndarray) -> np.ndarray:
    return np.linalg.eigh(matrices).eigenvectors[..., ::-1]


def _leading_span(matrices: np.ndarray, count: int) -> np.ndarray:
    """Where few eigenvectors of many are needed, a call for each matrix beats finding them all."""
    from scipy.linalg.lapack import dsyevr

    def leading(matrix: Matrix) -> Matrix:
        _, vectors, size, _, failed = dsyevr(matrix, range="I", il=width - count + 1, iu=width)
        # Bisection can fail to part eigenvalues that tie.
        return _eigenvectors(matrix)[:, :count] if failed or size < count else vectors

    if (width := matrices.shape[-1]) < _WIDTH_PER_VECTOR * (count + 1):
        return _eigenvectors(matrices)[..., :count]
    found = [leading(matrix) for matrix in matrices.reshape(-1, width, width)]
    return np.reshape(found, (*matrices.shape[:-1], count))


def _kronecker_sum(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Over the groups, as one product."""
    *batch, groups, size, _ = first.shape
    total = first.reshape(*batch, groups, -1).mT @ second.reshape(*batch, groups, -1)
    total = total.reshape(*batch, size, size, *second.shape[-2:]).swapaxes(-3, -2)
    return total.reshape(*batch, size * second.shape[-1], -1)
