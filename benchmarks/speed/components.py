"""PCA, MCA and correspondence analysis beside the exact solvers of scikit-learn and prince."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import prince
from sklearn.decomposition import PCA

from benchmarks.harness import Comparison, timed
from engine.components.principal import principal_components
from engine.components.variables import Codes, Variables
from engine.core.arrays import Matrix
from engine.tables.correspondence import correspondence
from tests.support.api import Api

DIMENSIONS, LEVELS = 5, 5


def answers(rng: np.random.Generator, rows: int, questions: int) -> Codes:
    """Of five latent classes, with a line for each question."""
    classes = rng.integers(5, size=rows)
    cuts = rng.dirichlet(np.ones(LEVELS), (questions, 5)).cumsum(axis=2)[..., :-1]
    return np.array([(rng.random((rows, 1)) > each[classes]).sum(1) for each in cuts], np.int32)


def same_scores(ours: Matrix, theirs: Matrix) -> bool:
    theirs = np.asarray(theirs)
    signs = np.sign(np.einsum("ij,ij->j", ours, theirs))
    return bool(np.abs(ours - theirs * signs).max() < 1e-7 * np.abs(theirs).max())


def pca(rng: np.random.Generator, rows: int, columns: int, target: float) -> Comparison:
    values = rng.normal(size=(rows, columns))
    values += rng.normal(size=(rows, 8)) * np.arange(1, 9) @ rng.normal(size=(8, columns))
    variables = Variables.of_numbers(values.T)
    peer = PCA(DIMENSIONS, svd_solver="covariance_eigh" if rows > columns else "full")
    layouts = [timed(partial(peer.fit_transform, each)) for each in (values, variables.numbers.T)]
    seconds, fit = timed(
        partial(principal_components, variables, None, DIMENSIONS, standardize=False)
    )
    return Comparison(
        work=f"PCA with scores, {rows:,} x {columns:,} (engine)",
        seconds=seconds,
        peer="scikit-learn",
        peer_seconds=min(each for each, _ in layouts),
        target=target,
        agrees=same_scores(fit.scores, layouts[0][1]),
    )


def mca(rng: np.random.Generator, rows: int, questions: int) -> Comparison:
    codes = answers(rng, rows, questions)
    frame = pd.DataFrame(codes.T, columns=[f"q{at}" for at in range(questions)]).astype("category")
    peer = prince.MCA(DIMENSIONS, engine="scipy")
    peer_seconds, _ = timed(partial(peer.fit, frame), repeats=2)
    variables = Variables.of_codes(codes, [LEVELS] * questions)
    seconds, fit = timed(
        partial(principal_components, variables, None, DIMENSIONS, importance=1 / questions)
    )
    return Comparison(
        work=f"MCA, {rows:,} x {questions} (engine)",
        seconds=seconds,
        peer="prince",
        peer_seconds=peer_seconds,
        target=2,
        agrees=same_scores(fit.scores, peer.row_coordinates(frame)),
    )


def ca(rng: np.random.Generator, rows: int, columns: int) -> Comparison:
    rates = rng.gamma(1, size=(rows, 8)) * np.arange(1, 9) @ rng.gamma(1, size=(8, columns))
    counts = rng.poisson(rates).astype(np.float64)
    frame, peer = pd.DataFrame(counts), prince.CA(DIMENSIONS, engine="scipy")
    peer_seconds, _ = timed(partial(peer.fit, frame))
    seconds, found = timed(partial(correspondence, counts, DIMENSIONS))
    return Comparison(
        work=f"CA, {rows:,} x {columns:,} (engine)",
        seconds=seconds,
        peer="prince",
        peer_seconds=peer_seconds,
        target=2,
        agrees=same_scores(found.rows.coordinates, peer.row_coordinates(frame)),
    )


def measure(api: Api) -> Iterator[Comparison]:
    rng = np.random.default_rng(100)
    # On many rows scikit-learn's time is that of its BLAS calls, so the target is to match it.
    yield pca(rng, 1_000_000, 50, target=1)
    yield pca(rng, 20_000, 500, target=1)
    yield pca(rng, 200, 20_000, target=2)
    yield from (mca(rng, *shape) for shape in [(1_000, 10), (100_000, 20), (10_000, 100)])
    yield from (ca(rng, *shape) for shape in [(30, 12), (2_000, 500), (300, 10_000)])
