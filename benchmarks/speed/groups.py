"""The groups family's engine beside scikit-learn, or the paper's formulas in plain NumPy."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any

import numpy as np
from scipy.linalg import eigh, null_space
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from benchmarks.harness import Comparison, timed
from engine.core.arrays import Cube, IntVector, Matrix, Vector
from engine.groups.autocorrelation import autocorrelation_factors
from engine.groups.covariances import common_components, deviance, with_axes
from engine.groups.discrimination import discriminate
from engine.groups.lags import Timeline
from engine.groups.moments import Grouped
from engine.groups.separation import Kind, roots_of, separating_components
from engine.groups.simultaneous import simultaneous_components
from engine.groups.subspaces import schott_statistic
from tests.support.api import Api
from tests.support.groups import (
    alternating_least_squares,
    autoregressions,
    normal_groups,
    sampled_moments,
    schott,
    sharing_axes,
    sharing_subspace,
    sums_of_products,
)


def compared(
    work: str,
    ours: Callable[[], Any],
    peer: str,
    theirs: Callable[[], Any],
    *,
    target: float = 2,
    tolerance: float = 1e-6,
) -> Comparison:
    (seconds, found), (peer_seconds, expected) = timed(ours), timed(theirs, repeats=2)
    return Comparison(
        work=f"{work} (engine)",
        seconds=seconds,
        peer=peer,
        peer_seconds=peer_seconds,
        target=target,
        agrees=np.allclose(found, expected, rtol=tolerance, atol=0),
    )


def okada_tomita(values: Matrix, codes: IntVector, dimensions: int) -> Matrix:
    between, within = sums_of_products(values, codes)
    axes, rest = [], np.eye(len(within))
    for _ in range(dimensions):
        axis = rest @ eigh(rest.T @ between @ rest, rest.T @ within @ rest)[1][:, -1]
        axes.append(axis / np.linalg.norm(axis))
        rest = null_space(np.array(axes))
    return np.transpose(axes)


def flury_gautschi(covariances: Cube, freedom: Vector) -> float:
    axes, turned = np.linalg.eigh(covariances.sum(axis=0)).eigenvectors.T, 1.0
    while turned > 1e-8:
        turned = 0
        for pair in map(list, combinations(range(len(axes)), 2)):
            blocks = axes[pair] @ covariances @ axes[pair].T
            weights = freedom * (1 / blocks[:, 1, 1] - 1 / blocks[:, 0, 0])
            (a, b), (_, c) = np.tensordot(weights, blocks, 1)
            angle = np.arctan(2 * b / (a - c)) / 2
            cosine, sine = np.cos(angle), np.sin(angle)
            axes[pair], turned = (
                [[cosine, sine], [-sine, cosine]] @ axes[pair],
                max(turned, abs(sine)),
            )
    return deviance(covariances, freedom, with_axes(covariances, axes))


def on_rows(rng: np.random.Generator, rows: int, width: int, groups: int) -> Iterator[Comparison]:
    values, codes = normal_groups(rng, sharing_axes(rng, groups, width), rows // groups)
    shape, ones, priors = f"{rows:,} x {width}, {groups} groups", np.ones(rows), np.ones(groups)

    def scores(kind: Kind) -> Matrix:
        fit = separating_components(roots_of(Grouped(values, codes, ones)), kind, 2)
        return values @ fit.coefficients

    def spread(found: Matrix) -> Vector:
        return found[:1000].std(axis=0)

    linear = LinearDiscriminantAnalysis(solver="eigen", n_components=2)
    yield compared(
        f"canonical variates, {shape}",
        lambda: spread(scores("canonical")),
        "scikit-learn",
        lambda: spread(linear.fit_transform(values, codes)) * np.sqrt(1 - groups / rows),
    )
    yield compared(
        f"orthogonal variates, {shape}",
        lambda: spread(scores("orthogonal")),
        "NumPy",
        lambda: spread(values @ okada_tomita(values, codes, 2)),
    )
    yield compared(
        f"partial least squares, {shape}",
        lambda: spread(scores("pls")),
        "scikit-learn",
        lambda: spread(PLSRegression(2, scale=False).fit(values, np.eye(groups)[codes]).x_scores_),
        tolerance=1e-2,  # its power iteration stops early
    )
    folds = rows if rows <= 200 else 10
    for model, peer in (
        ("equal", LinearDiscriminantAnalysis(solver="lsqr")),
        ("separate", QuadraticDiscriminantAnalysis()),
    ):
        splits = LeaveOneOut() if folds == rows else folds
        yield compared(
            f"discriminant analysis, {model}, {folds} folds, {shape}",
            lambda model=model: (
                1 - discriminate(Grouped(values, codes, ones), [model], priors, folds).error_rates
            ),
            "scikit-learn",
            lambda peer=peer, splits=splits: np.mean(
                cross_val_predict(peer.set_params(priors=priors / groups), values, codes, cv=splits)
                == codes
            ),
            tolerance=0.03,  # the folds and the divisors differ
        )


def on_matrices(rng: np.random.Generator, width: int, groups: int) -> Iterator[Comparison]:
    shape = f"{width} columns, {groups} groups"
    (sample,) = sampled_moments(rng, sharing_axes(rng, groups, width), 2000, 1)
    covariances, freedom = sample.covariances, sample.freedom
    yield compared(
        f"common components, a start, {shape}",
        lambda: common_components(covariances, freedom, starts=1).fit.statistic,
        "NumPy",
        lambda: flury_gautschi(covariances, freedom),
    )
    samples = sampled_moments(rng, sharing_subspace(rng, groups, width, 3), 200, 99)
    stack = np.array([each.covariances for each in samples])
    yield compared(
        f"Schott's statistic, 99 samples, {shape}",
        lambda: schott_statistic(stack, freedom, 3),
        "NumPy",
        lambda: [schott(each, freedom, 3) for each in stack],
    )
    differing, shares = sharing_axes(rng, groups, width, 1), np.full(groups, 1 / groups)
    yield compared(
        f"simultaneous components, a start, {shape}",
        lambda: simultaneous_components(differing, shares, 3, starts=1).gains.sum(),
        "NumPy",
        lambda: alternating_least_squares(differing, 3, "weights"),
    )


def on_series(rng: np.random.Generator, rows: int, width: int) -> Comparison:
    values = autoregressions(rng, np.linspace(0.1, 0.9, width), rows)
    values = (values - values.mean(axis=0)) @ rng.normal(size=(width, width))
    timeline = Timeline.of(np.arange(float(rows)))

    def switzer() -> Vector:
        steps = np.diff(values, axis=0)
        return 1 - eigh(steps.T @ steps / (2 * len(steps)), values.T @ values / rows)[0]

    return compared(
        f"autocorrelation factors, {rows:,} x {width}",
        lambda: autocorrelation_factors(values, timeline, [1]).autocorrelations[0],
        "NumPy",
        switzer,
        target=1,
    )


def measure(api: Api) -> Iterator[Comparison]:
    rng = np.random.default_rng(100)
    for shape in ((180, 6, 3), (200_000, 30, 5), (4000, 300, 4)):
        yield from on_rows(rng, *shape)
    for width, groups in ((6, 3), (40, 5)):
        yield from on_matrices(rng, width, groups)
    yield on_series(rng, 200_000, 30)
