"""Grouped and autocorrelated samples whose truth is known."""

import numpy as np

from engine.groups.calibration import wishart
from engine.groups.moments import Moments
from tests.support.factors import columns_of, named


def iris():
    """The measurements, and each row's species."""
    columns = columns_of("iris")
    species = np.array(columns.pop("Species"))
    return np.column_stack(list(columns.values())), species


def table_of(values, groups):
    return {**named(values), "group": np.asarray(groups).tolist()}


def rotation(rng, size):
    return np.linalg.qr(rng.normal(size=(size, size))).Q


def normal_groups(rng, covariances, rows, spread=1.0):
    codes = np.repeat(np.arange(len(covariances)), rows)
    means = spread * rng.normal(size=np.shape(covariances)[:2])
    blocks = [rng.normal(size=(rows, len(c))) @ np.linalg.cholesky(c).T for c in covariances]
    return np.vstack(blocks) + means[codes], codes


def sharing_axes(rng, groups, width, common=None):
    """Matrices with `common` eigenvectors in common, and well-spaced eigenvalues."""
    axes, common, found = rotation(rng, width), width if common is None else common, []
    for _ in range(groups):
        own = np.hstack([axes[:, :common], axes[:, common:] @ rotation(rng, width - common)])
        variances = np.geomspace(min(3.0**width, 1e3), 1, width) * rng.uniform(0.8, 1.25, width)
        found.append(own * variances @ own.T)
    return np.array(found)


def sharing_subspace(rng, groups, width, dimensions):
    """Matrices whose leading eigenvectors differ, but span one subspace."""
    inner, outer = np.hsplit(rotation(rng, width), [dimensions])
    found = []
    for _ in range(groups):
        own = np.hstack([each @ rotation(rng, each.shape[1]) for each in (inner, outer)])
        variances = np.r_[rng.uniform(4, 10, dimensions), rng.uniform(0.3, 1, width - dimensions)]
        found.append(own * variances @ own.T)
    return np.array(found)


def sampled_moments(rng, covariances, rows, count):
    sizes, means = np.full(len(covariances), float(rows)), np.zeros(covariances.shape[:2])
    samples = wishart(covariances, sizes - 1, count, rng)
    return [Moments(sizes=sizes, means=means, covariances=each) for each in samples]


def sums_of_products(values, groups):
    """Between and within the groups."""
    levels, codes = np.unique(groups, return_inverse=True)
    means = np.array([values[groups == each].mean(axis=0) for each in levels])[codes]
    between, within = means - values.mean(axis=0), values - means
    return between.T @ between, within.T @ within


def autoregressions(rng, persistence, rows, runs=()):
    """Independent stationary series of variance 1, of shape (rows, *runs, series)."""
    persistence = np.asarray(persistence)
    series = rng.normal(size=(rows, *runs, len(persistence)))
    series[1:] *= np.sqrt(1 - persistence**2)
    for row in range(1, rows):
        series[row] += persistence * series[row - 1]
    return series


def mean_run_length(alarms):
    """Of runs that start afresh in each column, counting those cut short as geometric."""
    ended = alarms.any(axis=0)
    return np.where(ended, alarms.argmax(axis=0) + 1, len(alarms)).sum() / ended.sum()


def alternating_least_squares(covariances, dimensions, constraint, tolerance=1e-12):
    """The variance that common weights or structure rebuild, summed over groups of one size."""
    width = covariances.shape[1]
    forms, links = covariances, covariances
    if constraint == "structure":
        forms, links = np.linalg.inv(covariances), np.eye(width)
    common, last = np.linalg.eigh(covariances.sum(axis=0)).eigenvectors[:, -dimensions:], 0
    while True:
        patterns = links @ common @ np.linalg.inv(common.T @ forms @ common)
        if (explained := (patterns * (links @ common)).sum()) - last < tolerance * explained:
            return explained
        system = sum(map(np.kron, forms, patterns.mT @ patterns, strict=True))
        common = np.linalg.solve(system, (links @ patterns).sum(axis=0).ravel()).reshape(width, -1)
        last = explained


def schott(covariances, freedom, dimensions):
    """His statistic as the paper writes it, with Kronecker products of eigenvectors."""
    pooled = np.linalg.eigh(np.tensordot(freedom, covariances, 1)).eigenvectors
    outer, inner = np.hsplit(pooled, [-dimensions])
    tilts, precisions = [], []
    for covariance, size in zip(covariances, freedom, strict=True):
        own = np.linalg.eigh(covariance).eigenvectors[:, -dimensions:]
        (a, p), (b, q) = (np.linalg.eigh(k.T @ covariance @ k) for k in (inner, outer))
        vectors, values = np.kron(q, p), np.subtract.outer(b, a) ** 2 / np.outer(b, a)
        tilts.append((inner.T @ own @ own.T @ outer).ravel(order="F"))
        precisions.append(size * vectors * values.ravel() @ vectors.T)
    mean = np.linalg.solve(sum(precisions), sum(map(np.dot, precisions, tilts, strict=True)))
    return sum((t - mean) @ w @ (t - mean) for t, w in zip(tilts, precisions, strict=True))
