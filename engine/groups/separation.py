"""Components that separate groups (Krzanowski, sections 2 and 4)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Literal

import numpy as np

from engine.components.decomposition import EPSILON, Axes, principal_axes
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.dimensions import fixed_signs
from engine.core.runner import checkpoint
from engine.groups.moments import COLLINEAR, Grouped, correlations_of, variances_of

Kind = Literal["canonical", "orthogonal", "reordered", "discriminant_pca", "pls", "extreme"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Roots:
    """A few rows each, whose cross-products are the sums of squares and products W and B."""

    within: Matrix  # of full row rank, and with orthogonal rows once divided by `spreads`
    between: Matrix  # a row per group
    shares: Vector
    freedom: float  # of W

    @property
    def spreads(self) -> Vector:
        """The root of W's diagonal; 1 for a constant column, which has no part in anything."""
        spreads = np.linalg.norm(self.within, axis=0)
        return np.where(spreads > 0, spreads, 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Separation:
    coefficients: Matrix  # (columns, dimensions)
    ratios: Vector  # l'Bl / l'Wl
    gains: Vector  # what each axis adds to the trace of W⁻¹B in the span of the earlier ones
    total: float  # that trace in the whole space
    wilks_lambda: float  # det W / det(W + B) in the span of the axes
    isolated: IntVector  # for `extreme`, the group that each axis sets apart


def roots_of(grouped: Grouped) -> Roots:
    means, blocks = zip(*grouped.weighed(grouped.weights), strict=True)
    # The rank is judged on standardised columns, so that it does not depend on units.
    if len(grouped.codes) > len(means[0]):
        scatter: Matrix = reduce(np.add, (block.T @ block for block in blocks))
        spreads = np.sqrt(variances_of(scatter))
        values, vectors = np.linalg.eigh(correlations_of(scatter))
        axes = Axes(values[values > COLLINEAR], vectors[:, values > COLLINEAR])
    else:
        spreads = np.linalg.norm(residuals := np.vstack(blocks), axis=0)
        axes = principal_axes(residuals / np.where(spreads > 0, spreads, 1), null=COLLINEAR)
    return Roots(
        within=(axes.vectors * np.sqrt(axes.eigenvalues)).T * spreads,
        between=(np.array(means) - grouped.shares @ means) * np.sqrt(grouped.totals)[:, None],
        shares=grouped.shares,
        freedom=max(grouped.totals.sum() - len(means), 1),
    )


def separating_components(roots: Roots, kind: Kind, dimensions: int) -> Separation:
    """At most `dimensions` axes. Where W is singular, those that invert it stay in its range."""
    spreads, isolated = roots.spreads, np.empty(0, dtype=np.int64)
    standard = roots.within / spreads
    whitener = standard.T / np.square(standard).sum(axis=1) / spreads[:, None]
    match kind:
        case "canonical":
            axes = whitener @ _axes_of(roots.between @ whitener) * np.sqrt(roots.freedom)
        case "discriminant_pca":
            axes = _axes_of(roots.between / spreads) / spreads[:, None] * np.sqrt(roots.freedom)
        case "reordered":
            axes = principal_axes(np.vstack([roots.within, roots.between])).vectors
            axes = axes[:, np.argsort(-_ratios(roots, axes), kind="stable")]
        case "pls":
            axes = np.column_stack(list(islice(_partial_least_squares(roots), dimensions)))
        case "orthogonal" | "extreme":
            if len(roots.within) < len(spreads):
                basis = np.linalg.qr(roots.within.T).Q
                whitener = basis @ (basis.T @ whitener)
            found = list(islice(_orthogonal(roots, whitener, kind == "extreme"), dimensions))
            axes = np.column_stack([axis for axis, _ in found])
            isolated = np.array([group for _, group in found]) if kind == "extreme" else isolated
    axes = axes[:, : min(dimensions, len(roots.within))]
    axes = axes * fixed_signs(axes * spreads[:, None])
    apart = _whitened_between(roots, axes)
    return Separation(
        coefficients=axes,
        ratios=_ratios(roots, axes),
        gains=np.square(apart).sum(axis=1),
        total=max(np.square(roots.between @ whitener).sum(), np.square(apart).sum()),
        wilks_lambda=float(np.exp(-np.log1p(np.linalg.svdvals(apart) ** 2).sum())),
        isolated=isolated,
    )


def _axes_of(between: Matrix) -> Matrix:
    """At least one, even if the means coincide."""
    _, singular, right = np.linalg.svd(between, full_matrices=False)
    return right[: max(np.sum(singular[: len(between) - 1] > COLLINEAR * singular[0]), 1)].T


def _ratios(roots: Roots, axes: Matrix) -> Vector:
    between, within = (np.square(root @ axes).sum(axis=0) for root in (roots.between, roots.within))
    return between / np.maximum(within, EPSILON**2 * between)


def _whitened_between(roots: Roots, axes: Matrix) -> Matrix:
    """The means on each axis, once it is made uncorrelated with the earlier ones within groups."""
    between = roots.between @ axes
    floor = EPSILON * np.diag(np.linalg.norm(between, axis=0))
    triangle = np.linalg.qr(np.vstack([roots.within @ axes, floor])).R
    return np.linalg.solve(triangle.T, between.T)


def _orthogonal(roots: Roots, whitener: Matrix, extreme: bool) -> Iterator[tuple[Vector, int]]:
    """Okada and Tomita's axes, or with `extreme` the best for one group against all the rest.

    In whitened coordinates, being orthogonal to an axis is one linear constraint. So each step
    only projects the groups' means, and W is factorised once.
    """
    means = roots.between @ whitener
    if extreme:
        means /= np.sqrt(1 - roots.shares)[:, None]
    size, barred = np.linalg.norm(means), np.empty((0, means.shape[1]))
    while not len(barred) or np.linalg.norm(means) > COLLINEAR * size:
        checkpoint()
        group = int(np.linalg.norm(means, axis=1).argmax())
        axis = whitener @ _axes_of(means[[group]] if extreme else means)[:, 0]
        axis /= np.linalg.norm(axis)
        yield axis, group
        constraint = axis @ whitener
        for _ in range(2):  # the second pass removes the round-off of the first
            constraint -= barred @ constraint @ barred
        barred = np.vstack([barred, constraint / np.linalg.norm(constraint)])
        means -= means @ barred.T @ barred


def _partial_least_squares(roots: Roots) -> Iterator[Vector]:
    """The coefficients of the scores of NIPALS, with the groups' indicators as responses."""
    rows = np.vstack([roots.between, roots.within])
    links = roots.between * np.sqrt(roots.shares)[:, None]  # of indicators with columns
    size = np.linalg.norm(links)
    axes = loadings = np.empty((0, rows.shape[1]))
    while not len(axes) or np.linalg.norm(links) > COLLINEAR * size:
        checkpoint()
        weights = _axes_of(links if size else rows)[:, 0]
        axis = weights - loadings @ weights @ axes
        yield axis
        scores = rows @ axis
        axes, loadings = np.vstack([axes, axis]), np.vstack([loadings, scores @ rows])
        loadings[-1] /= scores @ scores
        links = links - np.outer(links @ axis, loadings[-1])
