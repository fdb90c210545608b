"""Components that separate groups (Krzanowski, sections 2 and 4)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import islice
from typing import Literal

import numpy as np

from engine.components.decomposition import EPSILON, principal_axes
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.dimensions import fixed_signs
from engine.core.runner import checkpoint
from engine.groups.moments import COLLINEAR, Grouped, correlations_of, variances_of

Kind = Literal["canonical", "orthogonal", "reordered", "discriminant_pca", "pls", "extreme"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Roots:
    """A few rows each, whose cross-products are the sums of squares and products W and B."""

    within: Matrix  # of full row rank; unless square, with orthogonal rows once standardised
    between: Matrix  # a row per group
    shares: Vector
    freedom: float  # of W

    @cached_property
    def spreads(self) -> Vector:
        """The root of W's diagonal; 1 for a constant column, which has no part in anything."""
        spreads = np.sqrt(np.einsum("ij,ij->j", self.within, self.within))
        return np.where(spreads > 0, spreads, 1)

    @cached_property
    def whitener(self) -> np.ndarray:
        """The coefficients of scores whose W is the identity."""
        if len(self.within) == self.within.shape[1]:
            return np.linalg.inv(self.within)
        standard = self.within / self.spreads
        return standard.T / np.square(standard).sum(axis=1) / self.spreads[:, None]

    @cached_property
    def range_whitener(self) -> Matrix:
        """The same, at right angles to every direction in which the rows do not vary."""
        if len(self.within) == self.within.shape[1]:
            return self.whitener
        basis = np.linalg.qr(self.within.T).Q
        return basis @ (basis.T @ self.whitener)


@dataclass(frozen=True, eq=False, kw_only=True)
class Separation:
    roots: Roots
    coefficients: Matrix  # (columns, dimensions)
    orthogonal: bool  # and so confined to the range of W
    isolated: IntVector  # for `extreme`, the group that each axis sets apart

    @cached_property
    def ratios(self) -> Vector:
        """l'Bl / l'Wl."""
        return _ratios(self.roots, self.coefficients)

    @property
    def gains(self) -> Vector:
        """What each axis adds to the trace of W⁻¹B in the span of the earlier ones."""
        return np.square(self._whitened_between).sum(axis=1)

    @cached_property
    def total(self) -> float:
        """That trace in the whole space."""
        whitener = self.roots.range_whitener if self.orthogonal else self.roots.whitener
        return max(np.square(self.roots.between @ whitener).sum(), self.gains.sum())

    @property
    def wilks_lambda(self) -> float:
        """det W / det(W + B) in the span of the axes."""
        return float(np.exp(-np.log1p(np.linalg.svdvals(self._whitened_between) ** 2).sum()))

    @cached_property
    def _whitened_between(self) -> Matrix:
        """The means on each axis, once it is uncorrelated with the earlier ones within groups."""
        between = self.roots.between @ self.coefficients
        floor = EPSILON * np.diag(np.linalg.norm(between, axis=0))
        triangle = np.linalg.qr(np.vstack([self.roots.within @ self.coefficients, floor])).R
        return np.linalg.solve(triangle.T, between.T)


def roots_of(grouped: Grouped) -> Roots:
    means = []

    def residuals() -> Iterator[Matrix]:
        for mean, block in grouped.weighed(grouped.weights):
            means.append(mean)
            yield block

    if len(grouped.codes) > grouped.points.shape[1]:
        within = _root(reduce(np.add, (block.T @ block for block in residuals())))
    else:
        within = _independent_rows(np.vstack(list(residuals())))
    shares, centres = grouped.shares, np.array(means)
    return Roots(
        within=within,
        between=(centres - shares @ centres) * np.sqrt(grouped.totals)[:, None],
        shares=shares,
        freedom=max(grouped.totals.sum() - len(means), 1),
    )


def separating_components(roots: Roots, kind: Kind, dimensions: int) -> Separation:
    """At most `dimensions` axes. Where W is singular, those that invert it stay in its range."""
    spreads, dimensions, isolated = roots.spreads, min(dimensions, len(roots.within)), []
    match kind:
        case "canonical":
            axes = _axes_of(roots.between @ roots.whitener)
            axes = roots.whitener @ axes * np.sqrt(roots.freedom)
        case "discriminant_pca":
            axes = _axes_of(roots.between / spreads) / spreads[:, None] * np.sqrt(roots.freedom)
        case "reordered":
            axes = principal_axes(np.vstack([roots.within, roots.between])).vectors
            axes = axes[:, np.argsort(-_ratios(roots, axes), kind="stable")]
        case "pls":
            axes = np.transpose(list(islice(_partial_least_squares(roots), dimensions)))
        case "orthogonal" | "extreme":
            found = list(islice(_orthogonal(roots, kind == "extreme"), dimensions))
            axes = np.transpose([axis for axis, _ in found])
            isolated = [group for _, group in found if group is not None]
    axes = axes[:, :dimensions]
    axes = axes * fixed_signs(axes * spreads[:, None])
    return Separation(
        roots=roots,
        coefficients=axes,
        orthogonal=kind in ("orthogonal", "extreme"),
        isolated=np.array(isolated, np.int64),
    )


def _root(scatter: Matrix) -> np.ndarray:
    """The rank is judged on standardised columns, so that it does not depend on units."""
    variances = variances_of(scatter)
    try:
        # This succeeds just if no eigenvalue is negligible, and is far quicker than finding them.
        np.linalg.cholesky(scatter - np.diag(COLLINEAR * variances))
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(correlations_of(scatter))
        kept = values > COLLINEAR
        return (vectors[:, kept] * np.sqrt(values[kept])).T * np.sqrt(variances)
    return np.linalg.cholesky(scatter).T


def _independent_rows(residuals: Matrix) -> Matrix:
    """The same for few rows, without the large matrix of their cross-products."""
    spreads = np.linalg.norm(residuals, axis=0)
    axes = principal_axes(residuals / np.where(spreads > 0, spreads, 1), null=COLLINEAR)
    return (axes.vectors * np.sqrt(axes.eigenvalues)).T * spreads


def _axes_of(between: Matrix) -> Matrix:
    """At least one, even if the means coincide."""
    _, singular, right = np.linalg.svd(between, full_matrices=False)
    return right[: max(np.sum(singular[: len(between) - 1] > COLLINEAR * singular[0]), 1)].T


def _first_axis(matrix: Matrix) -> Vector:
    return np.linalg.svd(matrix, full_matrices=False).Vh[0]


def _ratios(roots: Roots, axes: Matrix) -> Vector:
    between, within = (np.square(root @ axes).sum(axis=0) for root in (roots.between, roots.within))
    return between / np.maximum(within, EPSILON**2 * between)


def _orthogonal(roots: Roots, extreme: bool) -> Iterator[tuple[Vector, int | None]]:
    """Okada and Tomita's axes, or with `extreme` the best for one group against all the rest.

    In whitened coordinates, being orthogonal to an axis is one linear constraint. So each step
    only projects the groups' means, and W is factorised once.
    """
    whitener = roots.range_whitener
    means = roots.between @ whitener
    if extreme:
        means /= np.sqrt(1 - roots.shares)[:, None]
    size, barred = np.linalg.norm(means), np.empty((0, means.shape[1]))
    while not len(barred) or np.linalg.norm(means) > COLLINEAR * size:
        checkpoint()
        group = int(np.linalg.norm(means, axis=1).argmax()) if extreme else None
        axis = whitener @ _first_axis(means if group is None else means[[group]])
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
        weights = _first_axis(links if size else rows)
        axis = weights - loadings @ weights @ axes
        yield axis
        scores = rows @ axis
        axes, loadings = np.vstack([axes, axis]), np.vstack([loadings, scores @ rows])
        loadings[-1] /= scores @ scores
        links = links - np.outer(links @ axis, loadings[-1])
