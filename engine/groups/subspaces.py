"""Comparing the groups' leading principal components (Krzanowski, sections 3 and 5.2)."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import BoolVector, Cube, Matrix, Vector
from engine.core.dimensions import fixed_signs
from engine.core.runner import INLINE, Runner
from engine.groups.calibration import Verdict, verdict
from engine.groups.effort import schott_seconds
from engine.groups.moments import Moments, pool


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

    Each t is kept as a matrix, whose entries in the eigenvectors of Φ are independent.
    """
    pooled = _eigenvectors(pool(covariances, freedom))[..., None, :, :]
    inner, outer = pooled[..., :dimensions], pooled[..., dimensions:]
    own = _eigenvectors(covariances)[..., :dimensions]
    tilts = inner.mT @ own @ own.mT @ outer
    a, p = np.linalg.eigh(inner.mT @ covariances @ inner)
    b, q = np.linalg.eigh(outer.mT @ covariances @ outer)
    a, b = a[..., :, None], b[..., None, :]
    precisions = freedom[:, None, None] * (a - b) ** 2 / (a * b)
    by_inner = (q[..., None, :, :] * precisions[..., None, :]) @ q.mT[..., None, :, :]
    batch, size = tilts.shape[:-3], tilts.shape[-2] * tilts.shape[-1]
    pairs = np.einsum("...gaj,...gbj->...abgj", p, p).reshape(*batch, dimensions**2, -1)
    total = pairs @ by_inner.reshape(*batch, pairs.shape[-1], -1)
    total = total.reshape(*batch, dimensions, dimensions, *q.shape[-2:]).swapaxes(-3, -2)
    total = total.reshape(*batch, size, size)
    pull = (p @ (precisions * (p.mT @ tilts @ q)) @ q.mT).sum(axis=-3).reshape(*batch, size, 1)
    # Eigenvalues that tie in every group leave a direction without weight.
    ridge = 1e-14 * (np.abs(total).max(axis=(-2, -1), keepdims=True) + 1) * np.eye(size)
    mean = np.linalg.solve(total + ridge, pull).reshape(*batch, 1, *tilts.shape[-2:])
    return (precisions * (p.mT @ (tilts - mean) @ q) ** 2).sum(axis=(-3, -2, -1))


def gamma_quantiles(values: Vector) -> Vector:
    """The expected order statistics, roughly, of a gamma law with these values' moments."""
    from scipy.special import gammaincinv

    if not values.var():
        return values
    scale = values.var(ddof=1) / values.mean()
    return scale * gammaincinv(values.mean() / scale, (np.arange(len(values)) + 0.5) / len(values))


def _eigenvectors(matrices: np.ndarray) -> np.ndarray:
    return np.linalg.eigh(matrices).eigenvectors[..., ::-1]
