"""Flury's hierarchy of covariance matrices (Krzanowski, sections 5 and 5.2)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.core.arrays import Cube, Matrix, Vector
from engine.core.common_axes import SETTLED, Accuracy, CommonAxes, common_axes
from engine.core.dimensions import fixed_signs
from engine.core.runner import INLINE, Runner, checkpoint
from engine.core.starts import BestStart, Candidate, best_starts
from engine.groups.effort import rotation_seconds
from engine.groups.moments import log_determinants, pool, variances_of

_SETTLED, _MOST_STEPS = 1e-10, 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class Shared:
    """Eigenvectors that all groups have."""

    axes: Matrix  # orthonormal rows, by falling pooled variance
    statistic: float  # of the likelihood ratio against unrelated matrices
    squares: float  # the weighted sum of squared covariances between the axes
    converged: bool


def deviance(covariances: Cube, freedom: Vector, fitted: Cube) -> float:
    """The likelihood ratio statistic of a fit whose scale is at its optimum."""
    return max(float(freedom @ (log_determinants(fitted) - log_determinants(covariances))), 0)


def proportional(covariances: Cube, freedom: Vector) -> Cube:
    """The most likely multiples of one matrix, by fitting it and the multiples in turn."""
    factors = np.ones(len(freedom))
    for _ in range(_MOST_STEPS):
        shape = pool(covariances / factors[:, None, None], freedom)
        last, factors = factors, np.einsum("gij,ij->g", covariances, np.linalg.inv(shape))
        factors /= len(shape)
        if np.square(factors / last - 1).max() < _SETTLED:
            break
    return factors[:, None, None] * shape


def with_axes(covariances: Cube, axes: Matrix) -> Cube:
    """The most likely matrices that have the rows of `axes` among their eigenvectors."""
    fitted = axes.T * variances_of(axes @ covariances @ axes.T)[:, None] @ axes
    if len(axes) == axes.shape[1]:
        return fitted
    rest = np.eye(axes.shape[1]) - axes.T @ axes
    return fitted + rest @ covariances @ rest


def common_components(
    covariances: Cube,
    freedom: Vector,
    starts: int = 10,
    seed: int = 0,
    runner: Runner = INLINE,
    *,
    least_squares: bool = False,
    accuracy: Accuracy = SETTLED,
) -> BestStart[Shared]:
    """From the pooled matrix's eigenvectors, then the largest groups', then random axes."""
    largest = np.argsort(-freedom, kind="stable")[: starts // 2]

    def attempt(number: int, rng: np.random.Generator) -> Shared:
        start = None
        if number > len(largest):
            start = np.linalg.qr(rng.normal(size=covariances.shape[1:])).Q
        elif number:
            start = np.linalg.eigh(covariances[largest[number - 1]]).eigenvectors.T
        found = common_axes(
            covariances, freedom, least_squares=least_squares, start=start, accuracy=accuracy
        )
        return _shared(found, freedom)

    def loss(fit: Shared) -> float:
        # A perfect fit leaves only round-off, which must not tell starts apart.
        return fit.squares + _SETTLED * size if least_squares else fit.statistic + 1

    size = float(freedom @ np.square(covariances).sum(axis=(1, 2)))
    seconds = rotation_seconds(len(covariances), covariances.shape[1], accuracy.sweeps)
    candidate = Candidate(attempt=attempt, starts=starts, seconds=seconds, key=(0,))
    return best_starts([candidate], loss, seed, runner)[0]


def refitted(covariances: Cube, freedom: Vector, axes: Matrix) -> Shared:
    """The local maximum of the likelihood with as many common axes as `axes`, and near them."""
    if len(axes) == axes.shape[1]:
        return _shared(common_axes(covariances, freedom, start=axes), freedom)
    count, inverses = len(axes), np.linalg.inv(covariances)
    basis, statistic = np.linalg.qr(axes.T, mode="complete").Q.T.copy(), np.inf
    for _ in range(_MOST_STEPS):
        checkpoint()
        for axis in range(count):
            free = np.r_[axis, count : len(basis)]
            basis[free] = _turned(basis[free] @ covariances @ basis[free].T, freedom) @ basis[free]
        axes = basis[:count]
        found = common_axes(axes @ covariances @ axes.T, freedom, start=np.eye(count))
        axes[:] = found.axes @ axes
        last, statistic = statistic, float(_partial_deviance(covariances, inverses, freedom, axes))
        if converged := last - statistic < _SETTLED * (1 + statistic):
            break
    return Shared(
        axes=axes * fixed_signs(axes.T)[:, None],
        statistic=max(statistic, 0),
        squares=_shared(found, freedom).squares,
        converged=converged,
    )


def partial_models(
    covariances: Cube, freedom: Vector, full: Shared, counts: list[int], runner: Runner = INLINE
) -> dict[int, Shared]:
    """The fit with each number of common axes, which are any that suit the groups best.

    Each starts from the best of the full model's axes, and from the best of the next larger
    model's, so that no model fits worse than one that it contains.
    """
    fits: dict[int, Shared] = {}
    last = full
    for count in sorted(counts, reverse=True):
        sources = [full.axes] if last is full else [full.axes, last.axes]
        found = runner.map(
            partial(_from_best, covariances, freedom, count),
            sources,
            seconds=count * rotation_seconds(*covariances.shape[:2]),
        )
        last = fits[count] = min(found, key=lambda fit: fit.statistic)
    return fits


def _shared(found: CommonAxes, freedom: Vector) -> Shared:
    diagonals = variances_of(found.rotated)[:, None] * np.eye(len(found.axes))
    return Shared(
        axes=found.axes * fixed_signs(found.axes.T)[:, None],
        statistic=deviance(found.rotated, freedom, diagonals),
        squares=float(freedom @ np.square(found.rotated - diagonals).sum(axis=(1, 2))),
        converged=found.converged,
    )


def _partial_deviance(
    covariances: Cube, inverses: np.ndarray, freedom: Vector, axes: Cube
) -> Vector:
    """Of each stack of common axes K: the rest's determinant is det S times det(K S⁻¹ K')."""
    axes = axes[..., None, :, :]
    variances = (axes @ covariances * axes).sum(axis=-1)
    return (np.log(variances).sum(axis=-1) + log_determinants(axes @ inverses @ axes.mT)) @ freedom


def _from_best(covariances: Cube, freedom: Vector, count: int, axes: Matrix) -> Shared:
    inverses, left = np.linalg.inv(covariances), list(range(len(axes)))
    chosen: list[int] = []
    for _ in range(count):
        checkpoint()
        losses = [
            float(_partial_deviance(covariances, inverses, freedom, axes[[*chosen, each]]))
            for each in left
        ]
        chosen.append(left.pop(int(np.argmin(losses))))
    return refitted(covariances, freedom, axes[chosen])


def _turned(covariances: Cube, freedom: Vector) -> Matrix:
    """A basis whose first axis l minimises the tangent of Σ n (ln l'Sl + ln l'S⁻¹l)."""
    inverses = np.linalg.inv(covariances)
    tangent = covariances / covariances[:, :1, :1] + inverses / inverses[:, :1, :1]
    return np.linalg.eigh(pool(tangent, freedom)).eigenvectors.T
