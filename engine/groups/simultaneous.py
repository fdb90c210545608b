"""Simultaneous component analysis (Kiers and ten Berge; Krzanowski, section 5).

Group i is rebuilt as Z L P' from its weights L and its pattern P. All of that depends on the rows
only through C = Z'Z; the structure is CL.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from engine.core.arrays import Cube, Matrix, Vector
from engine.core.dimensions import fixed_signs
from engine.core.runner import INLINE, Runner, checkpoint
from engine.core.starts import Candidate, best_starts
from engine.groups.effort import ascent_seconds
from engine.groups.moments import COLLINEAR, pool, successive_gains

Constraint = Literal["weights", "structure", "pattern", "none"]

_STRETCHES = [8 * 2**number for number in range(8)]  # of steps, between two rescalings
_FLATTERY = 1e-7  # relative, and more than the rounding of a sound fit


class Ascent(NamedTuple):
    common: Matrix
    explained: float
    converged: bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Simultaneous:
    weights: Cube  # (groups, columns, dimensions)
    patterns: Cube
    gains: Matrix  # (groups, dimensions): the variance that each component adds to the earlier
    separate: Vector  # the variance that each group's own components would hold
    starts: int = 1
    reached: int = 1
    converged: bool = True


def simultaneous_components(
    covariances: Cube,
    shares: Vector,
    dimensions: int,
    constraint: Constraint = "weights",
    starts: int = 10,
    seed: int = 0,
    runner: Runner = INLINE,
) -> Simultaneous:
    """Every matrix needs a rank of `dimensions`, and for a common structure an inverse."""
    values, vectors = np.linalg.eigh(covariances)
    separate, own = values[:, -dimensions:].sum(axis=1), vectors[..., ::-1][..., :dimensions]
    pooled = pool(covariances, shares)
    leading = _principal(np.eye(len(pooled)), pooled)[:, :dimensions]
    if constraint in ("pattern", "none"):
        weights = np.array([leading if constraint == "pattern" else each for each in own])
        weights *= np.array([fixed_signs(each) for each in weights])[:, None]
        gains = (covariances @ weights * weights).sum(axis=1)
        return Simultaneous(weights=weights, patterns=weights, gains=gains, separate=separate)

    # With X the common matrix, L'CL is X' forms X and the structure is links X.
    forms: np.ndarray = covariances
    links = covariances
    if constraint == "structure":
        forms, links = np.linalg.inv(covariances), np.eye(len(pooled))[None]
    first = [leading, *own[np.argsort(-shares, kind="stable")[: starts // 2]]]

    def attempt(number: int, rng: np.random.Generator) -> Ascent | None:
        start = first[number] if number < len(first) else pooled @ rng.normal(size=leading.shape)
        # Axes that miss one group altogether would leave its pattern undefined.
        start = np.linalg.qr(start).Q + 1e-6 * rng.normal(size=leading.shape)
        return _ascend(forms, links, shares / np.trace(pooled), start)

    seconds = ascent_seconds(*own.shape)
    candidate = Candidate(attempt=attempt, starts=starts, seconds=seconds)
    best = best_starts([candidate], lambda fit: -fit.explained, seed, runner)[0]
    assert best.fit
    common = _principal(np.linalg.qr(best.fit.common).Q, pooled)
    if constraint == "structure":
        weights = forms @ common
        weights /= np.sqrt(shares @ (weights * common).sum(axis=1))
        weights *= np.sqrt((pooled @ common * common).sum(axis=0))
    else:
        weights = np.array([common] * len(shares))
    structures = weights.mT @ covariances
    return Simultaneous(
        weights=weights,
        patterns=structures.mT @ np.linalg.inv(structures @ weights),
        gains=successive_gains(structures @ weights, structures),
        separate=separate,
        starts=best.starts,
        reached=best.reached,
        converged=best.fit.converged,
    )


def _principal(basis: Matrix, pooled: Matrix) -> Matrix:
    """Only the span is determined; its pooled principal axes name one basis of it."""
    axes = basis @ np.linalg.eigh(basis.T @ pooled @ basis).eigenvectors[:, ::-1]
    return axes * fixed_signs(axes)


def _ascend(forms: Cube, links: Cube, shares: Vector, start: Matrix) -> Ascent:
    """Quasi-Newton steps on X alone, the patterns being its regression coefficients.

    Whitening the mean form makes a step as good as one of alternating least squares, at the cost
    of a few products. The loss curves along each column of X as the square of its pattern, so the
    columns are rescaled to make those equal, and again as the patterns change.
    """
    from scipy.optimize import minimize

    values, vectors = np.linalg.eigh(pool(forms, shares))
    kept = values > COLLINEAR**1.5 * values[-1]
    whitener = vectors[:, kept] / np.sqrt(values[kept])
    whitened = np.linalg.qr((whitener * values[kept]).T @ start).Q
    loss = partial(_loss, forms, links, shares, whitener)
    for steps in _STRETCHES:
        common = whitener @ whitened
        patterns = links @ common @ np.linalg.inv(common.T @ forms @ common)
        curves, turn = np.linalg.eigh(pool(patterns.mT @ patterns, shares))
        found = minimize(
            loss,
            (whitened @ turn * np.sqrt(np.maximum(curves / curves[-1], COLLINEAR))).ravel(),
            jac=True,
            method="L-BFGS-B",
            options={"ftol": 1e-14, "gtol": 1e-9, "maxiter": steps},
        )
        # A long step can leave the columns nearly parallel, and rounding then flatters the fit.
        whitened = np.linalg.qr(found.x.reshape(whitened.shape)).Q
        explained = -float(loss(whitened.ravel())[0])
        if converged := bool(found.nit < steps and -found.fun < explained * (1 + _FLATTERY)):
            break
    return Ascent(whitener @ whitened, explained, converged)


def _loss(
    forms: Cube, links: Cube, shares: Vector, whitener: Matrix, flat: Vector
) -> tuple[float, Vector]:
    checkpoint()
    common = whitener @ flat.reshape(whitener.shape[1], -1)
    images, structures = forms @ common, links @ common
    patterns = structures @ np.linalg.inv(common.T @ images)
    slope = pool(images @ (patterns.mT @ patterns) - links @ patterns, shares) * shares.sum()
    explained = float(shares @ (patterns * structures).sum(axis=(1, 2)))
    return -explained, 2 * (whitener.T @ slope).ravel()
