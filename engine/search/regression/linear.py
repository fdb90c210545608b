"""From rows of data to a least-squares problem whose size no longer depends on them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise

import numpy as np

from engine.core.arrays import BoolVector, IntMatrix, IntVector, Matrix, Vector
from engine.core.runner import checkpoint
from engine.search.regression.criteria import Yardstick
from engine.search.regression.plan import linear_seconds
from engine.search.regression.problem import Regression
from engine.search.regression.projection import Space, residual_sums

_WORST_GRAM_CONDITION = 1e6
_CELLS_IN_CACHE = 2**17


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearFit:
    space: Space
    yardstick: Yardstick
    terms: IntVector
    widths: IntVector
    parents: IntMatrix

    @property
    def dependent(self) -> bool:
        return self.yardstick.rank < self.yardstick.base_df + self.yardstick.full_df

    def measure(self, shared: BoolVector, extras: IntMatrix) -> tuple[Vector, IntVector]:
        df = self.widths[shared].sum() + np.where(extras >= 0, self.widths[extras], 0).sum(axis=1)
        return residual_sums(self.space, shared, extras), df

    def seconds(self, shared: int, extra: int) -> float:
        return linear_seconds(self.space.vectors.shape[1], shared, extra)


def compress(regression: Regression, responses: Matrix) -> Matrix:
    """A short matrix with the weighted inner products of [1, design, responses], once centred.

    One pass gives the Gram matrix. Only if that would lose digits is a second made, by QR.
    """
    rows, columns = len(responses), 1 + regression.design.shape[1] + responses.shape[1]
    chunk = max(_CELLS_IN_CACHE // columns, 4 * columns)
    centres = np.concatenate(
        [[0], regression.means(regression.design), regression.means(responses)]
    )

    def chunks() -> Iterator[Matrix]:
        for start in range(0, rows, chunk):
            checkpoint()
            part = slice(start, min(start + chunk, rows))
            values = np.empty((part.stop - start, columns), order="F")
            values[:, 0] = 1
            values[:, 1 : -responses.shape[1]] = regression.design[part]
            values[:, -responses.shape[1] :] = responses[part]
            values -= centres
            if regression.weights is not None:
                values *= np.sqrt(regression.weights[part, None])
            yield values

    if rows <= columns:
        return next(chunks())
    gram = np.zeros((columns, columns))
    for values in chunks():
        gram += values.T @ values
    varied = np.flatnonzero(np.diag(gram))
    norms, inner = np.sqrt(np.diag(gram)[varied]), gram[np.ix_(varied, varied)]
    spectrum = np.linalg.eigvalsh(inner / norms / norms[:, None])
    if spectrum[0] * _WORST_GRAM_CONDITION > spectrum[-1]:
        factor = np.zeros((len(varied), columns))
        factor[:, varied] = np.linalg.cholesky(inner).T
        return factor
    return reduce(
        lambda above, values: upper_triangle(np.vstack([above, values])), chunks(), gram[:0]
    )


def linear_fits(regression: Regression, factor: Matrix) -> list[LinearFit]:
    """A fit for each response that `factor` holds, without the terms that could add nothing."""
    tolerance, columns = regression.tolerance, regression.design.shape[1]
    vectors = unit_columns(factor)[0].T
    blocks = [vectors[1 + start : 1 + end] for start, end in pairwise(regression.starts)]
    forced = [blocks[term] for term in np.flatnonzero(regression.forced)]
    base = orthonormal(np.vstack([vectors[:1], *forced]), tolerance)
    vectors[:] = _without(vectors, base)
    kept = _distinct_terms(regression, blocks)
    terms = np.array(list(kept), dtype=np.int64)
    widths = np.array([len(block) for block in kept.values()], dtype=np.int64)
    design = np.vstack([vectors[:0], *kept.values()])

    position = np.zeros(len(blocks), dtype=np.int64)
    position[terms] = np.arange(len(terms))
    parents = regression.parents[terms]
    parents = position[np.where(regression.forced[parents], terms[:, None], parents)]

    whole = orthonormal(design, tolerance)
    yardstick = Yardstick(
        rows=len(regression.response),
        terms=len(terms),
        base_df=len(base),
        full_df=len(design),
        variance=np.nan,
        rank=min(len(base) + len(whole), len(regression.response)),
        floor=tolerance**2,
    )
    fits, error_df = [], yardstick.rows - yardstick.rank or np.nan
    for response in vectors[1 + columns :]:
        # The floor is one more dimension, in which only the response has any length.
        padded = np.zeros((len(design) + 1, len(response) + 1))
        padded[:-1, :-1], padded[-1, :-1], padded[-1, -1] = design, response, tolerance
        full_rss = np.sum(_without(response, whole) ** 2) + yardstick.floor
        fits.append(
            LinearFit(
                space=Space(padded, np.cumsum([0, *widths]), tolerance),
                yardstick=replace(yardstick, variance=full_rss / error_df),
                terms=terms,
                widths=widths,
                parents=parents,
            )
        )
    return fits


def base_and_residuals(regression: Regression) -> tuple[Matrix, Vector]:
    """Orthonormal rows for the intercept and forced terms, and what they leave of the response.

    All are weighted, and the response is scaled to a total sum of squares of 1.
    """
    forced = regression.design[:, regression.columns(regression.forced)]
    values = np.column_stack([forced, regression.response])
    values = np.column_stack([np.ones(len(values)), values - regression.means(values)])
    vectors = unit_columns(values * regression.roots[:, None])[0].T
    base = orthonormal(vectors[:-1], regression.tolerance)
    return base, _without(vectors[-1], base)


def upper_triangle(values: Matrix) -> Matrix:
    return np.asarray(np.linalg.qr(values, mode="r"))


def unit_columns(factor: Matrix) -> tuple[Matrix, Vector]:
    norms = np.linalg.norm(factor, axis=0)
    norms[norms == 0] = 1
    return factor / norms, norms


def orthonormal(vectors: Matrix, tolerance: float) -> Matrix:
    """Orthonormal rows that span these, which were of unit length before any projection."""
    if len(vectors) == 1:
        norm = np.sqrt(vectors[0] @ vectors[0])
        return vectors / norm if norm > tolerance else vectors[:0]
    if 0 < len(vectors) <= vectors.shape[1]:
        basis, upper = np.linalg.qr(vectors.T)
        if np.abs(np.diag(upper)).min() > np.sqrt(tolerance):
            return basis.T
    _, lengths, basis = np.linalg.svd(vectors, full_matrices=False)
    return basis[lengths > tolerance]


def _without(vectors: Matrix, basis: Matrix) -> Matrix:
    return vectors - vectors @ basis.T @ basis


def _distinct_terms(regression: Regression, blocks: list[Matrix]) -> dict[int, Matrix]:
    """Each term's own directions. A term is left out if it has none, or copies an earlier one."""
    tolerance, kept = regression.tolerance, dict[int, Matrix]()
    # Terms with the same span take the same share of any one vector, which finds copies quickly.
    probe = np.cos(np.arange(blocks[0].shape[1] if blocks else 0) ** 2)
    shares = np.full(len(blocks), np.inf)
    nearness = 4 * tolerance * np.linalg.norm(probe)
    for term in np.flatnonzero(~regression.forced).tolist():
        block = blocks[term]
        parents = [p for p in regression.parents[term] if p != term and not regression.forced[p]]
        if any(parent not in kept for parent in parents):
            continue
        if parents:
            inherited = orthonormal(np.vstack([kept[parent] for parent in parents]), tolerance)
            block = _without(block, inherited)
        block = orthonormal(block, tolerance)
        share = np.linalg.norm(block @ probe)
        copied = any(
            kept[other].shape == block.shape
            and np.linalg.norm(_without(block, kept[other])) <= tolerance
            for other in np.flatnonzero(np.abs(shares - share) <= nearness).tolist()
        )
        if len(block) and not copied:
            kept[term] = block
            shares[term] = np.inf if parents else share
    return kept
