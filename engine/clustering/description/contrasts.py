"""Test values: how far each group is from a random draw of as many rows, in normal deviates."""

import numpy as np
from scipy.special import betaln, chdtrc, fdtrc, ndtri_exp

from engine.clustering.description.results import Contrast
from engine.clustering.inputs import moments
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.kernels import kernel


def contrast_means(values: Vector, group: IntVector, groups: int, weights: Vector) -> Contrast:
    """For values that vary and are all observed. Weights are counts."""
    (mean,), (deviation,) = moments(values[:, None], weights)
    sizes = np.bincount(group, weights, groups)
    total, seen = sizes.sum(), np.count_nonzero(sizes)
    standard = (values - mean) / deviation
    standard -= weights @ standard / total  # what the mean lost by rounding, at a large offset
    with np.errstate(divide="ignore", invalid="ignore"):
        shifts = np.bincount(group, weights * standard, groups) / sizes
        errors = np.sqrt((total - sizes) / (total - 1) / sizes) if seen > 1 else np.nan
        explained = np.minimum(np.nansum(sizes * shifts**2) / total, 1)
        ratio = explained / (1 - explained) * (total - seen) / (seen - 1)
        return Contrast(
            test_values=(shifts / errors)[:, None],
            within=(mean + deviation * shifts)[:, None],
            overall=np.array([[mean]]),
            association=float(np.sqrt(explained)),
            p_value=float(fdtrc(seen - 1, total - seen, ratio)),
        )


def contrast_shares(codes: IntVector, group: IntVector, groups: int, weights: Vector) -> Contrast:
    """For codes that run from 0, are all observed and leave no level unused."""
    levels = codes.max() + 1
    counts = np.bincount(group * levels + codes, weights, groups * levels).reshape(groups, levels)
    sizes, totals = counts.sum(axis=1, keepdims=True), counts.sum(axis=0, keepdims=True)
    total, seen = sizes.sum(), np.count_nonzero(sizes)
    expected, dimensions = sizes * totals / total, max(min(int(seen), int(levels)) - 1, 1)
    cells = [counts, sizes - counts, totals - counts, total - sizes - totals + counts]
    deviates = _deviates(np.round(cells).reshape(4, -1)).reshape(counts.shape)
    with np.errstate(divide="ignore", invalid="ignore"):
        chi_square = np.nansum((counts - expected) ** 2 / expected)
        return Contrast(
            test_values=np.where((sizes > 0) & (seen > 1), deviates, np.nan),
            within=counts / sizes,
            overall=totals / total,
            association=float(np.sqrt(chi_square / total / dimensions)),
            p_value=float(chdtrc((seen - 1) * (levels - 1), chi_square)) if seen > 1 else np.nan,
        )


def _deviates(cells: Matrix) -> Vector:
    """The normal quantile of the hypergeometric mid-p value of each 2 x 2 table (a b; c d)."""
    side = np.sign(cells[0] * cells[3] - cells[1] * cells[2])
    a, b, c, d = np.where(side < 0, cells[[1, 0, 3, 2]], cells)
    # In logarithms, since real clusters give tails far below the smallest float.
    chance = _log_choices(a, b) + _log_choices(c, d) - _log_choices(a + c, b + d)
    tails = np.empty(len(a))
    _upper_tails(a, b, c, d, tails)
    return side * np.abs(ndtri_exp(chance + np.log(tails)))


def _log_choices(taken: Vector, left: Vector) -> Vector:
    return -np.log1p(taken + left) - betaln(taken + 1, left + 1)


@kernel()
def _upper_tails(a: Vector, b: Vector, c: Vector, d: Vector, tails: Vector) -> None:
    """P(A > a) / P(A = a) + 1/2, for `a` at or above its expectation."""
    for cell in range(len(tails)):
        term, total, step = 1.0, 0.5, 0.0
        while term > 1e-17 * total:
            term *= (b[cell] - step) * (c[cell] - step)
            step += 1
            term /= (a[cell] + step) * (d[cell] + step)
            total += term
        tails[cell] = total
