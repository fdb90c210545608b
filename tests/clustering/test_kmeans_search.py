from itertools import combinations, product

import numpy as np
import pytest

from engine.clustering.partitions.alternation import LARGE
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


@pytest.mark.parametrize(("rows", "columns", "clusters"), [(60, 40, 9), (900, 2, 7), (500, 15, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_no_single_transfer_improves_the_result(rows, columns, clusters, seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.normal(size=(rows, columns)), rng.lognormal(size=rows)
    fit = kmeans(points, weights, [clusters], 1, seed)[0].fit
    squares = ((points[:, None] - fit.model) ** 2).sum(axis=2)
    own = squares.argmin(axis=1)[:, None] == np.arange(clusters)
    masses = weights @ own
    after = masses + np.where(own, -1, 1) * weights[:, None]
    costs = squares * masses / np.maximum(after, 1e-9)
    assert np.array_equal(costs.argmin(axis=1), squares.argmin(axis=1))
    assert fit.loss == pytest.approx(within(points, weights, squares.argmin(axis=1)))


def test_a_descent_with_momentum_ends_at_the_means_of_the_nearest_rows():
    points = np.random.default_rng(2).normal(size=(LARGE, 3))
    fit = kmeans_from(points, np.ones(LARGE), points[:6])
    labels = nearest(points, fit.model).labels
    means = np.array([points[labels == k].mean(axis=0) for k in range(6)])
    assert fit.model == pytest.approx(means, abs=5e-3)
    assert fit.loss == pytest.approx(within(points, np.ones(LARGE), labels), rel=1e-4)


@pytest.mark.parametrize("copies", [50, LARGE // 2])
def test_more_clusters_than_distinct_rows_converge(copies):
    points = np.repeat([[0.1, 0.7], [0.3, -0.9], [1.1, 0.2]], copies, axis=0)
    fit = kmeans(points, np.ones(len(points)), [5], 2)[0].fit
    assert fit.converged
    assert fit.loss < 1e-15


@pytest.mark.parametrize("columns", [3, 12, 37, 100])
def test_a_row_is_as_near_alone_as_in_a_batch(columns):
    points = np.random.default_rng(columns).normal(size=(135, columns))
    centres = points[:5] + 0.1
    batch = nearest(points, centres)
    assert batch.first == pytest.approx(((points[:, None] - centres) ** 2).sum(axis=2).min(axis=1))
    assert [nearest(row[None], centres).first[0] for row in points] == batch.first.tolist()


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
