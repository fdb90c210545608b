"""k-means beside scikit-learn, and trimmed clustering beside R's tclust."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.cluster import KMeans

from benchmarks.harness import Comparison, run_r, timed
from engine.clustering.partitions.kmeans import kmeans
from engine.clustering.partitions.trimmed import trimmed_clusters
from engine.core.arrays import IntVector, Matrix
from tests.support.api import Api

KMEANS_SHAPES = [  # rows, columns, clusters, the centres' deviation, starts
    (1_000_000, 10, 10, 4.0, 1),
    (1_000_000, 10, 10, 1.0, 1),
    (1_000_000, 10, 10, 0.0, 1),
    (1_000_000, 10, 10, 1.0, 10),
    (100_000, 50, 30, 0.7, 10),
    (500, 4, 5, 2.0, 10),
    (5_000, 20, 8, 4.0, 10),
    (4_000, 100, 8, 0.0, 10),
    (4_000, 100, 30, 0.0, 10),
]
TRIMMED_SHAPES = [(5_000, 500, 5, 3), (50_000, 2_000, 8, 4)]  # regular, outliers, columns, clusters

# Version 2 dropped the pooled criterion; equal determinants are the nearest that it has.
TCLUST = """
    restriction <- if (packageVersion("tclust") < "2") "sigma" else "deter"
    set.seed(1)
    seconds <- cpu(fit <- tclust::tclust(x, k = k, alpha = share, nstart = 50,
        restr = restriction, restr.fact = 1, equal.weights = TRUE))
    list(seconds = seconds, cluster = fit$cluster, version = format(packageVersion("tclust")))
"""


def blobs(rng: np.random.Generator, rows: int, columns: int, count: int, spread: float) -> Matrix:
    centres = spread * rng.normal(size=(count, columns))
    return centres[rng.integers(count, size=rows)] + rng.normal(size=(rows, columns))


def log_determinant(points: Matrix, cluster: IntVector) -> float:
    parts = [points[cluster == each] for each in np.unique(cluster[cluster > 0])]
    residuals = np.vstack([part - part.mean(axis=0) for part in parts])
    return np.linalg.slogdet(residuals.T @ residuals / len(residuals))[1]


def measure(api: Api) -> Iterator[Comparison]:
    for seed, (rows, columns, count, spread, starts) in enumerate(KMEANS_SHAPES, start=200):
        points = blobs(np.random.default_rng(seed), rows, columns, count, spread)
        peer = KMeans(count, n_init=starts, random_state=seed)
        peer_seconds, _ = timed(partial(peer.fit, points), 1 if rows * starts > 10**6 else 2)
        seconds, (found,) = timed(partial(kmeans, points, np.ones(rows), [count], starts, seed), 2)
        yield Comparison(
            work=f"k-means, {rows:,} x {columns}, {count} clusters {spread:g} apart, "
            f"{starts} start{'s' * (starts > 1)} (engine)",
            seconds=seconds,
            peer="scikit-learn",
            peer_seconds=peer_seconds,
            target=2,
            agrees=found.fit.loss <= peer.inertia_ * (1 + 1e-6),
        )
    for seed, (regular, outliers, columns, count) in enumerate(TRIMMED_SHAPES, start=300):
        rng, rows = np.random.default_rng(seed), regular + outliers
        shaped = blobs(rng, regular, columns, count, 2.5) @ rng.normal(size=(columns, columns))
        noise = rng.uniform(1.5 * shaped.min(axis=0), 1.5 * shaped.max(axis=0), (outliers, columns))
        points = np.vstack([shaped, noise]) / shaped.std(axis=0)
        theirs = run_r(TCLUST, x=points, k=count, share=outliers / rows)
        seconds, (found,) = timed(
            partial(trimmed_clusters, points, np.ones(rows), [count], outliers / rows, 50, seed)
        )
        yield Comparison(
            work=f"trimmed clustering, {rows:,} x {columns}, {count} clusters, 50 starts (engine)",
            seconds=seconds,
            peer=f"tclust {theirs['version']}",
            peer_seconds=theirs["seconds"],
            target=2,
            agrees=found.fit.model.metric.log_determinant
            <= log_determinant(points, np.array(theirs["cluster"])) + 1e-9,
        )
