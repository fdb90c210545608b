from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from engine.clustering.hierarchy import spanning, ward
from engine.clustering.hierarchy.condensing import condense
from engine.clustering.hierarchy.ward import ward_tree
from engine.clustering.methods.ward_clustering import WardClustering
from tests.support.data import PAPERS, REFERENCE, dataset
from tests.support.groupings import (
    assert_shards_change_nothing,
    blobs,
    clusters_of,
    labels_of,
    named,
    run,
    same_partition,
)


def squares_within(points, labels):
    return sum(
        len(part) * part.var(axis=0).sum() for part in (points[labels == k] for k in set(labels))
    )


@pytest.mark.parametrize("shape", [(2, 1), (300, 1), (1100, 5), (40, 90)])
def test_trees_are_scipys_however_they_are_interrupted(monkeypatch, shape):
    monkeypatch.setattr(ward, "_CALL", 20_000)
    monkeypatch.setattr(spanning, "_CALL", 20_000)
    points = np.random.default_rng(0).normal(size=shape)
    tree, theirs = ward_tree(points), linkage(points, "ward")
    np.testing.assert_array_equal(tree.children, theirs[:, :2])
    np.testing.assert_allclose(np.sqrt(2 * tree.losses), theirs[:, 2])
    np.testing.assert_array_equal(tree.sizes()[len(points) :], theirs[:, 3])
    distances, (edges, lengths) = cdist(points, points), spanning.spanning_tree(points)
    np.testing.assert_allclose(lengths, np.sort(minimum_spanning_tree(distances).data))
    np.testing.assert_allclose(distances[*edges.T], lengths)


@pytest.mark.parametrize("unit", [1, 1e-150, 1e140])
def test_detail_beyond_single_precision_is_kept(unit):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 6)) + 1e8 * rng.normal(size=(3, 6))[np.arange(300) % 3]
    tree = ward_tree(points * unit, np.full(300, 1e-3))
    np.testing.assert_array_equal(tree.children, linkage(points, "ward")[:, :2])


@pytest.mark.parametrize("seed", range(4))
def test_each_weighted_merge_is_a_cheapest_one_despite_ties(seed):
    rng = np.random.default_rng(seed)
    points, weights = rng.integers(3, size=(20, 2)) / 10, rng.choice([1e-40, 1, 7], 20)
    tree, alive = ward_tree(points, weights), dict(enumerate(zip(points, weights, strict=True)))

    def loss(one, other):
        (a, u), (b, v) = alive[one], alive[other]
        return u * v / (u + v) * (a - b) @ (a - b)

    for step, (one, other) in enumerate(tree.children):
        least = min(loss(*pair) for pair in combinations(alive, 2))
        assert [loss(one, other), tree.losses[step]] == pytest.approx([least, least])
        (a, u), (b, v) = alive.pop(one), alive.pop(other)
        alive[20 + step] = (u * a + v * b) / (u + v), u + v


def test_lebart_and_mirkins_indices_are_the_eigenvalues(api):
    counts = np.loadtxt(
        REFERENCE / "lebart_mirkin_8x8.csv", delimiter=",", skiprows=1, usecols=range(1, 9)
    )
    profiles = counts / counts.sum(axis=1)[:, None] / np.sqrt(counts.sum(axis=0) / counts.sum())
    job = api.run("ward_clustering", named(profiles) | {"w": counts.sum(axis=1)}, weights="w")
    members, case = {-row: [row] for row in range(1, 9)}, PAPERS["lebart_mirkin"]["ward_merges"]
    for line, (a, b, index) in zip(job.table("merges"), case["value"], strict=True):
        assert sorted([members[line["left"]], members[line["right"]]]) == [a, b]
        assert line["index"] == pytest.approx(index, abs=case["tolerance"])
        members[line["step"]] = a + b


def test_the_cut_its_consolidation_and_predictions(api):
    points = blobs(np.random.default_rng(1), 200, apart=3)[0]
    data = api.upload(named(points) | {"name": [f"é{row}" for row in range(200)]})
    cut, better = (
        api.run("ward_clustering", data, clusters=3, consolidate=c) for c in (False, True)
    )
    assert same_partition(clusters_of(cut), fcluster(linkage(points, "ward"), 3, "maxclust"))
    for job in (cut, better):
        within = squares_within(points, np.array(clusters_of(job)))
        assert job.summary["within_ss"] == pytest.approx(within)
        for line in job.table("centers"):
            mean = points[np.equal(clusters_of(job), line["cluster"])].mean(axis=0)
            assert [line["x0"], line["x1"]] == pytest.approx(mean)
    assert better.summary["within_ss"] < cut.summary["within_ss"]
    assert cut.summary["moved"] == 0 < better.summary["moved"]
    assert [line["cluster"] for line in better.predict(data)] == clusters_of(better)
    assert better.predict(named(points[7:8]))[0]["cluster"] == clusters_of(better)[7]
    edges, dots = (layer["data"]["values"] for layer in cut.chart("spanning_tree")["layer"])
    assert (len(edges), len(dots)) == (199, 200)


def test_the_dendrogram_names_the_rows_that_were_used():
    data = {"x": [None, 0, 10, 1, 12], "name": list("abcde")}
    result = run("ward_clustering", data, clusters=2)
    tips = result.charts["dendrogram"]["layer"][1]["data"]["values"]
    assert [tip["label"] for tip in tips] == list("bdce")
    assert result.tables["merges"]["left"].to_pylist() == [-2, -3, 1]


@pytest.mark.parametrize(
    ("unit", "offset", "standardize"),
    [(1e-150, 0, False), (1e150, 0, False), (1, 1e9, False), ([1e-9, 1e9], 0, True)],
)
def test_the_number_of_clusters_is_found_in_any_units(unit, offset, standardize):
    points, truth = blobs(np.random.default_rng(2), 100, clusters=4, apart=12)
    result = run("ward_clustering", named(points * unit + offset), standardize=standardize)
    assert same_partition(labels_of(result), truth)


def test_frequencies_are_repeated_rows():
    points, counts = blobs(np.random.default_rng(3), 30)[0], 1 + np.arange(30) % 3
    counted = run(
        "ward_clustering", named(points) | {"w": counts}, weights="w", weight_kind="frequency"
    )
    repeated = run("ward_clustering", named(np.repeat(points, counts, axis=0)))
    for name, column in [("merges", "height"), ("candidates", "calinski_harabasz")]:
        ours, theirs = (each.tables[name][column].to_numpy()[-29:] for each in (counted, repeated))
        np.testing.assert_allclose(ours, theirs)


def test_equal_rows_are_never_cut_apart(api):
    data = {"x": [0.1, 0.7, 5.3] * 9}
    assert api.run("ward_clustering", data).summary["clusters"] == 3
    assert api.refusal("ward_clustering", data, clusters=4)["code"] == "too_few_distinct_rows"


@pytest.mark.parametrize("kind", ["normal", "sorted", "doubling", "repeated"])
def test_subclusters_are_few_tight_and_exactly_summarised(kind):
    rng = np.random.default_rng(4)
    points, weights = rng.normal(size=(5000, 3)), rng.uniform(0.5, 2, 5000)
    points = {
        "normal": points,
        "sorted": np.sort(points, axis=0),
        "doubling": 1.01 ** np.arange(5000.0)[:, None],
        "repeated": points.round(),
    }[kind]
    found = condense(points, weights, 700)
    assert 100 < len(found.points) <= 700
    np.testing.assert_allclose(np.bincount(found.leaf_of, weights), found.weights)
    sums = np.bincount(found.leaf_of, weights * points[:, 0])
    np.testing.assert_allclose(sums / found.weights, found.points[:, 0], atol=1e-12)
    squares = weights * ((points - found.points[found.leaf_of]) ** 2).sum(axis=1)
    assert (np.bincount(found.leaf_of, squares) / found.weights).max() <= found.threshold**2 * 1.001


def test_many_rows_are_condensed_and_say_so():
    points, truth = blobs(np.random.default_rng(5), 3000, apart=14)
    result = run("ward_clustering", named(points), leaves=100)
    assert same_partition(labels_of(result), truth)
    assert (result.summary.exact, result.warnings[0].code) == (False, "condensed")
    assert result.summary.within_ss == pytest.approx(squares_within(points, truth))
    assert result.tables["merges"]["size"][-1].as_py() == 3000
    assert_shards_change_nothing("ward_clustering", named(points), leaves=100, consolidate=True)


def test_a_million_rows_cost_little_unless_the_tree_must_be_exact():
    profile = dataset(named(np.random.default_rng(6).normal(size=(5, 100)))).profile
    profile = profile.model_copy(update={"rows": 10**6})
    usual, exact = (WardClustering(leaves=n).resolved(profile).cost(profile) for n in (None, 10**6))
    assert usual.seconds < 60
    assert exact.seconds > 6 * 3600


def test_standardised_sums_of_squares_are_those_of_k_means():
    points = named(np.random.default_rng(0).normal(size=(30, 2)) * [1, 50])
    ward, kmeans = (
        run(method, points, clusters=1, standardize=True).summary
        for method in ("ward_clustering", "kmeans")
    )
    assert ward.within_ss == pytest.approx(kmeans.within_ss) == 2 * 29
