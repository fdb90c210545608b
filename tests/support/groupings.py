"""Data with known clusters, for the hierarchies, the density methods and the central partition."""

from functools import partial

import numpy as np

from engine.catalog import methods
from engine.core.method import analyse
from engine.core.runner import INLINE
from tests.support.data import dataset
from tests.support.sharding import run_sharded


def named(values):
    return {f"x{index}": column for index, column in enumerate(np.transpose(values))}


def together(labels):
    labels = np.asarray(labels)
    return labels[:, None] == labels


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


def clusters_of(job):
    return [line["cluster"] for line in job.table("assignments")]


def all_partitions(size):
    """Every partition of `size` objects, as a row of labels."""
    found = [[0]]
    for _ in range(size - 1):
        found = [[*labels, label] for labels in found for label in range(max(labels) + 2)]
    return np.array(found)


def votes(rng, rows, columns=10, clusters=4, noise=0.2):
    """Columns that each repeat the true cluster, except for a share of random answers."""
    truth = rng.integers(clusters, size=rows)
    random = rng.integers(clusters, size=(rows, columns))
    return np.where(rng.random((rows, columns)) < noise, random, truth[:, None]), truth


def blobs(rng, rows, columns=2, clusters=3, apart=8):
    """Unit normal clusters on the nodes of a lattice."""
    side = max(int(np.ceil(clusters ** (1 / columns))), 2)
    centres = np.arange(clusters)[:, None] // side ** np.minimum(np.arange(columns), 20) % side
    truth = rng.integers(clusters, size=rows)
    return apart * centres[truth] + rng.normal(size=(rows, columns)), truth


def rings(rng, rows):
    truth, angle = rng.integers(2, size=rows), rng.uniform(0, 2 * np.pi, rows)
    circle = np.column_stack([np.cos(angle), np.sin(angle)])
    return circle * (1 + truth[:, None]) + rng.normal(0, 0.08, (rows, 2)), truth


def cluttered(rng, rows):
    """Four clusters, and a tenth of the rows spread evenly around them as cluster -1."""
    points, truth = blobs(rng, rows, clusters=4, apart=12)
    points[: rows // 10], truth[: rows // 10] = rng.uniform(-15, 27, (rows // 10, 2)), -1
    return points, truth


def run(method, columns, runner=INLINE, **params):
    """A method on a dict of columns, in this process."""
    return analyse(methods()[method](**params), dataset(columns), runner=runner)


def labels_of(result):
    return result.tables["assignments"]["cluster"].to_numpy()


def assert_shards_change_nothing(method, columns, **params):
    sharded, rounds = run_sharded(partial(run, method, columns, **params))
    inline = run(method, columns, **params)
    assert rounds
    assert (sharded.summary, sharded.tables) == (inline.summary, inline.tables)
