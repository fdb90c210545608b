import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from engine.clustering.density import dbscan as dbscan_module
from engine.clustering.density.boxes import build_boxes, nearest
from engine.clustering.density.climbing import climb
from engine.clustering.density.dbscan import dbscan
from engine.clustering.density.modes import mode_clusters
from tests.support.groupings import (
    assert_shards_change_nothing,
    blobs,
    clusters_of,
    labels_of,
    named,
    rings,
    run,
    same_partition,
)

ALGORITHMS = ["modes", "dbscan", "birch"]


def recovers(result, truth):
    labels = labels_of(result)
    return np.mean(labels > 0) > 0.95 and same_partition(labels[labels > 0], truth[labels > 0])


@pytest.mark.parametrize(("columns", "radius"), [(1, 0.02), (2, 0.15), (2, 0.3), (2, 9), (5, 1)])
@pytest.mark.parametrize("decimals", [1, 9])
@pytest.mark.parametrize("patience", [0, 1, 16])
def test_dbscan_follows_its_definition(monkeypatch, patience, columns, radius, decimals):
    monkeypatch.setattr(dbscan_module, "_PATIENCE", patience)
    monkeypatch.setattr(dbscan_module, "_BLOCK_SECONDS", 1e-4)
    rng = np.random.default_rng(columns)
    points, weights = (
        blobs(rng, 900, columns, apart=4)[0].round(decimals),
        rng.choice([0.5, 2], 900),
    )
    labels, distances = dbscan(points, weights, 6, radius).labels, cdist(points, points)
    near = distances <= radius * (1 + 1e-12)
    core = near @ weights >= 6
    assert same_partition(labels[core], connected_components(near[np.ix_(core, core)])[1])
    np.testing.assert_array_equal(labels < 0, ~near[:, core].any(axis=1))
    to_own = np.where(labels[:, None] == labels[core], distances[:, core], np.inf).min(axis=1)
    np.testing.assert_allclose(to_own[labels >= 0], distances[labels >= 0][:, core].min(axis=1))


def test_the_distance_to_enough_weight():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(500, 3)), rng.uniform(0.1, 2, 500)
    order = np.argsort(cdist(points[:50], points), axis=1)
    expected = order[np.arange(50), (weights[order].cumsum(axis=1) >= 12).argmax(axis=1)]
    found = nearest(build_boxes(points, weights), points[:50], enough=12)[0]
    np.testing.assert_array_equal(found, expected)


def test_in_one_column_basins_lie_between_the_antimodes():
    rng = np.random.default_rng(1)
    values, weights = rng.normal(size=150), rng.uniform(0.5, 2, 150)
    grid = np.linspace(-4, 4, 8001)
    turns = np.diff(
        np.sign(np.diff(np.exp(-0.5 * ((grid[:, None] - values) / 0.1) ** 2) @ weights))
    )
    found = mode_clusters(values[:, None], weights, 0, 0.1)
    np.testing.assert_allclose(np.sort(found.centres[:, 0]), grid[1:-1][turns < 0], atol=1e-3)
    assert same_partition(found.labels, np.searchsorted(grid[1:-1][turns > 0], values))


def test_a_step_uphill_is_to_the_weighted_mean_though_far_boxes_are_passed_by():
    rng = np.random.default_rng(2)
    points, weights = rng.uniform(0, 40, (1500, 2)), rng.lognormal(size=1500)
    pulls = weights * np.exp(-cdist(points[:100], points, "sqeuclidean") / 2)
    stepped = climb(build_boxes(points, weights), points[:100], stop=0, most=1)
    np.testing.assert_allclose(stepped, pulls @ points / pulls.sum(axis=1)[:, None], atol=1e-11)


def test_a_row_on_an_antimode_is_no_mode():
    values = np.array([[-1.0]] * 20 + [[0.0]] + [[1.0]] * 20)
    assert len(mode_clusters(values, np.ones(41), 0, 0.6).centres) == 2


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("form", ["plain", "units", "offset", "rounded"])
def test_defaults_find_plain_clusters(algorithm, form):
    points, truth = blobs(np.random.default_rng(2), 400, clusters=4, apart=12)
    points = {
        "plain": points,
        "units": points * [1e-150, 1e150],
        "offset": points + 1e9,
        "rounded": points.round(),
    }[form]
    assert recovers(run("density_clustering", named(points), algorithm=algorithm), truth)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_few_repeated_rows_are_the_clusters(algorithm):
    result = run("density_clustering", {"x": [0.1, 2.1, 4.1] * 30}, algorithm=algorithm)
    assert same_partition(labels_of(result), [0, 1, 2] * 30)


def test_defaults_follow_rings_resolve_many_modes_and_invent_none():
    rng = np.random.default_rng(3)
    points, truth = rings(rng, 1000)
    assert recovers(run("density_clustering", named(points), algorithm="dbscan"), truth)
    points, truth = blobs(rng, 4000, clusters=16, apart=12)
    assert recovers(run("density_clustering", named(points), subclusters=500), truth)
    assert run("density_clustering", named(rng.random((300, 2)))).summary.clusters == 1


@pytest.mark.parametrize(
    "params",
    [
        {"bandwidth": 0.7, "min_points": 4},
        {"algorithm": "dbscan", "radius": 0.7, "min_points": 4},
        {"algorithm": "birch", "clusters": 5},
    ],
)
def test_frequencies_are_repeated_rows(params):
    points, counts = blobs(np.random.default_rng(4), 80)[0], 1 + np.arange(80) % 3
    weighted = {"weights": "w", "weight_kind": "frequency", **params}
    counted = run("density_clustering", named(points) | {"w": counts}, **weighted)
    repeated = run("density_clustering", named(np.repeat(points, counts, axis=0)), **params)
    np.testing.assert_array_equal(np.repeat(labels_of(counted), counts), labels_of(repeated))


@pytest.mark.parametrize(
    "params",
    [
        {"subclusters": 100},
        {"algorithm": "dbscan", "radius": 0.5},
        {"algorithm": "birch", "threshold": 0.5},
    ],
)
def test_predictions_and_shards_keep_the_assignments(api, monkeypatch, params):
    monkeypatch.setattr(dbscan_module, "_PATIENCE", 1)  # leaves some links to the blocks
    points = blobs(np.random.default_rng(5), 400, apart=5)[0].round(1)
    job = api.run("density_clustering", named(points), **params)
    assert job.summary["clusters"] > 1
    assert [line["cluster"] for line in job.predict(named(points))] == clusters_of(job)
    assert job.predict(named(points[9:10]))[0]["cluster"] == clusters_of(job)[9]
    assert_shards_change_nothing("density_clustering", named(points), **params)


@pytest.mark.parametrize(
    "params", [{"algorithm": "dbscan", "radius": 1e-300}, {"bandwidth": 1e-300}]
)
def test_all_noise_is_an_answer_with_a_warning(api, params):
    job = api.run("density_clustering", "example:faithful", **params)
    assert (job.summary["clusters"], job.warnings) == (0, ["mostly_noise"])
    assert job.predict({"eruptions": [2], "waiting": [50]})[0]["cluster"] == 0


def test_another_algorithms_parameter_is_refused(api):
    problem = api.refusal("density_clustering", "example:faithful", radius=1)
    assert "'radius' is for algorithm dbscan" in problem["detail"]
