from itertools import combinations, product

import numpy as np
import pytest

from engine.clustering.partitions.kmeans import kmeans, kmeans_from
from engine.clustering.partitions.nearest import nearest
from engine.core.runner import INLINE
from tests.support.sharding import run_sharded


def within(points, weights, labels):
    parts = [(points[labels == each], weights[labels == each]) for each in set(labels)]
    return sum(w @ ((x - np.average(x, axis=0, weights=w)) ** 2).sum(axis=1) for x, w in parts)


@pytest.mark.parametrize("seed", range(4))
def test_a_small_weighted_problem_is_solved(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(7, 3)), rng.lognormal(size=7)
    best = min(
        within(points, weights, np.array((0, *rest))) for rest in product(range(3), repeat=6)
    )
    assert kmeans(points, weights, [3])[0].fit.loss == pytest.approx(best)


@pytest.mark.parametrize("seed", range(6))
def test_one_column_is_exact_even_beside_far_groups(seed):
    rng = np.random.default_rng(seed)
    values = np.sort(rng.normal(size=13) + seed % 2 * 1e9 * rng.integers(-1, 2, 13))[:, None]
    weights = rng.lognormal(size=13)
    best = min(
        within(values, weights, np.searchsorted(cuts, np.arange(13), side="right"))
        for cuts in combinations(range(1, 13), 4)
    )
    fit = kmeans(values, weights, [2, 5])[1].fit
    assert fit.exact
    assert fit.loss == pytest.approx(best)


def test_a_descent_ends_at_the_means_of_the_nearest_rows_and_fills_empty_clusters():
    points = np.random.default_rng(0).normal(size=(3000, 5))
    fit = kmeans_from(points, np.ones(3000), np.vstack([points[:5], np.full((2, 5), 99.0)]))
    labels = ((points[:, None] - fit.model) ** 2).sum(axis=2).argmin(axis=1)
    assert fit.model == pytest.approx(np.array([points[labels == k].mean(0) for k in range(7)]))
    assert fit.loss == pytest.approx(within(points, np.ones(3000), labels))


def test_sampled_starts_keep_a_tiny_far_cluster_and_shard_exactly():
    rng = np.random.default_rng(1)
    points = rng.normal(size=(40_000, 2)) + 8 * rng.integers(2, size=(40_000, 1))
    points[123] = 2000

    def search(runner):
        return kmeans(points, np.ones(40_000), [3], 7, 0, runner)[0]

    found = search(INLINE)
    assert np.bincount(nearest(points, found.fit.model).labels).min() == 1
    assert found.fit.loss < 2.05 * 40_000
    assert np.array_equal(run_sharded(search)[0].fit.model, found.fit.model)
