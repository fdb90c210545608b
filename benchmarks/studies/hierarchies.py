"""`python -m benchmarks.studies.hierarchies`: the density defaults, and the cost of condensing."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.harness import print_table
from engine.clustering.comparison.crossing import cross
from engine.clustering.hierarchy.cutting import ward_hierarchy
from engine.clustering.methods.density_clustering import DensityClustering
from engine.core.runner import INLINE
from engine.core.simulation import stream
from tests.support.data import dataset
from tests.support.groupings import blobs, cluttered, named, rings

SAMPLES = 10
ROWS = (200, 1000, 10_000)


def one_cluster(draw: str, rng: np.random.Generator, rows: int) -> tuple[Any, Any]:
    return getattr(rng, draw)(size=(rows, 2)), np.zeros(rows, dtype=np.int64)


def rounded(rng: np.random.Generator, rows: int) -> tuple[Any, Any]:
    points, truth = blobs(rng, rows)
    return points.round(), truth


def turned(rng: np.random.Generator, rows: int) -> tuple[Any, Any]:
    points, truth = blobs(rng, rows, columns=10, clusters=4, apart=12)
    return points @ np.linalg.qr(rng.normal(size=(10, 10)))[0], truth


SHAPES: dict[str, Callable[..., tuple[Any, Any]]] = {
    "1 normal": partial(one_cluster, "normal"),
    "1 uniform": partial(one_cluster, "uniform"),
    "1 lognormal": partial(one_cluster, "lognormal"),
    "3 on a line": partial(blobs, columns=1),
    "3 in a plane": blobs,
    "3, rounded": rounded,
    "3, only 4 apart": partial(blobs, apart=4),
    "16 in a plane": partial(blobs, clusters=16),
    "4 in 10 columns": turned,
    "4 among clutter": cluttered,
    "2 rings": rings,
}


def recovery(shape: str, algorithm: str, rows: int) -> str:
    """The share of samples with the right number of clusters, and the mean adjusted Rand index."""
    rng, right, indices = stream(1, rows), 0, []
    for _ in range(SAMPLES):
        points, truth = SHAPES[shape](rng, rows)
        data = dataset(named(points))
        method = DensityClustering.model_validate({"algorithm": algorithm}).resolved(data.profile)
        found = method.run(method.check(data), 0, INLINE).found.labels
        right += found.max() == truth.max()
        codes = (np.unique(labels, return_inverse=True)[1] for labels in (found, truth))
        indices.append(cross(*codes).adjusted_rand)
    return f"{right / SAMPLES:.1f}" + (f" ({np.mean(indices):.2f})" if truth.max() else "")


def condensed_loss(columns: int, apart: float) -> str:
    """The sum of squares within 8 clusters from 4,000 leaves, over that from all 20,000 rows."""
    points, weights = blobs(stream(2), 20_000, columns, 8, apart)[0], np.ones(20_000)
    condensed, exact = (ward_hierarchy(points, weights, [8], most) for most in (4000, None))
    return f"{condensed.within[0] / exact.within[0]:.3f}"


if __name__ == "__main__":
    cases = [(algorithm, rows) for algorithm in ("modes", "dbscan") for rows in ROWS]
    print_table(
        ["clusters", *(f"{algorithm}, n = {rows:,}" for algorithm, rows in cases)],
        ([shape, *(recovery(shape, *case) for case in cases)] for shape in SHAPES),
    )
    print_table(
        ["columns", "no clusters", "3 apart", "8 apart"],
        ([columns, *(condensed_loss(columns, d) for d in (0, 3, 8))] for columns in (2, 5, 20)),
    )
