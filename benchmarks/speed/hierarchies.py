"""Ward beside fastcluster, and the density methods beside scikit-learn."""

from collections.abc import Iterator
from functools import partial

import fastcluster
import numpy as np
from sklearn.cluster import DBSCAN, Birch, MeanShift
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import Comparison, timed
from engine.clustering.density.birch import birch
from engine.clustering.density.dbscan import dbscan
from engine.clustering.density.modes import mode_clusters
from engine.clustering.hierarchy.ward import ward_tree
from engine.core.simulation import stream
from tests.support.api import Api
from tests.support.groupings import blobs, named


def ward(rows: int, columns: int) -> Comparison:
    """fastcluster takes no weights, so the answers are compared with equal ones."""
    rng = stream(100, rows, columns)
    points, weights = blobs(rng, rows, columns, 5, apart=4)[0], rng.lognormal(size=rows)
    routines = (fastcluster.linkage, fastcluster.linkage_vector)
    runs = [timed(partial(routine, points, "ward"), repeats=2) for routine in routines]
    return Comparison(
        work=f"weighted Ward, {rows:,} x {columns} (engine)",
        seconds=timed(partial(ward_tree, points, weights))[0],
        peer="fastcluster",
        peer_seconds=min(seconds for seconds, _ in runs),
        target=2,
        agrees=np.allclose(2 * ward_tree(points).losses, runs[0][1][:, 2] ** 2),
    )


def density(api: Api, rows: int, columns: int, radius: float) -> Iterator[Comparison]:
    points, truth = blobs(stream(101, rows, columns), rows, columns, 4)
    weights, shape = np.ones(rows), f"{rows:,} x {columns}"
    compared = partial(Comparison, peer="scikit-learn", target=2)
    peer_seconds, theirs = timed(partial(DBSCAN(radius, min_samples=20).fit, points), repeats=1)
    seconds, ours = timed(partial(dbscan, points, weights, 20, radius))
    yield compared(
        work=f"DBSCAN, {shape} (engine)",
        seconds=seconds,
        peer_seconds=peer_seconds,
        agrees=np.array_equal(ours.labels < 0, theirs.labels_ < 0)
        and adjusted_rand_score(ours.anchor_labels, theirs.labels_[theirs.core_sample_indices_])
        == 1,
    )
    if rows >= 100_000:
        params = {"algorithm": "dbscan", "radius": radius, "min_points": 20}
        request = partial(api.run, "density_clustering", api.upload(named(points)), **params)
        seconds, job = timed(request, repeats=1)
        agrees = job.summary["noise"] == np.sum(theirs.labels_ < 0)
        yield compared(
            work=f"DBSCAN, {shape}", seconds=seconds, peer_seconds=peer_seconds, agrees=agrees
        )
    # scikit-learn's mean shift has a flat kernel, which must be wider to smooth as much.
    threshold, flat = 0.5 * columns**0.5, (columns + 2) ** 0.5
    rivals = {
        "BIRCH": (
            partial(birch, counts=[4], threshold=threshold),
            Birch(threshold=threshold, n_clusters=4),
        ),
        "modes": (
            partial(mode_clusters, min_points=20, bandwidth=1),
            MeanShift(bandwidth=flat, bin_seeding=True, min_bin_freq=5),
        ),
    }
    for name, (fit, rival) in rivals.items():
        peer_seconds, labels = timed(partial(rival.fit_predict, points), repeats=1)
        seconds, ours = timed(partial(fit, points, weights))
        yield compared(
            work=f"{name}, {shape} (engine)",
            seconds=seconds,
            peer_seconds=peer_seconds,
            agrees=adjusted_rand_score(truth, ours.labels)
            >= adjusted_rand_score(truth, labels) - 1e-3,
        )


def measure(api: Api) -> Iterator[Comparison]:
    for shape in [(5000, 20), (1000, 4), (10_000, 2), (2000, 500)]:
        yield ward(*shape)
    for case in [(2000, 2, 0.5), (200_000, 2, 0.1), (20_000, 10, 2.2)]:
        yield from density(api, *case)
