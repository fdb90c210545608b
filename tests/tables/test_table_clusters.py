"""`table_clustering`, `box_clustering` and `two_way_clustering`."""

from itertools import product

import numpy as np
import pytest

from engine.core.runner import INLINE
from engine.tables.divisive import divide
from engine.tables.sums import RunningSums
from engine.tables.two_way import two_way_partition
from tests.support.data import PAPERS, PEERS
from tests.support.factors import column, indicators, matches
from tests.support.sharding import run_sharded
from tests.support.tables import LEBART, as_matrix, cells_of, inertia, printed

MIRKIN = PAPERS["lebart_mirkin"]


def merged_sets(job):
    """For each merge, the two sets of lines, numbered from 1."""
    steps = []
    for line in job.table("merges"):
        sides = [
            [-at] if at < 0 else steps[at - 1][0] + steps[at - 1][1]
            for at in (line["left"], line["right"])
        ]
        steps.append(sorted(map(sorted, sides)))
    return steps


def partitions(size, count):
    every = ((0, *rest) for rest in product(range(count), repeat=size - 1))
    return [indicators(labels) for labels in every if len(set(labels)) == count]


@pytest.mark.parametrize("axis", ["rows", "columns"])
def test_wards_indices_equal_the_eigenvalues_of_a_compatible_table(api, axis):
    job = api.run("table_clustering", as_matrix(LEBART), axis=axis, clusters=2)
    expected = MIRKIN["ward_merges"]["value"]
    assert merged_sets(job) == [merge[:2] for merge in expected]
    for name in ("index", "eigenvalue"):
        assert column(job, "merges", name) == pytest.approx([merge[2] for merge in expected])
    assert job.summary["share"] == pytest.approx(0.64 / 0.80125)


@pytest.mark.parametrize("clusters", [3, 5])
def test_ward_gives_the_peers_values(api, clusters):
    case = PEERS["ward-author"]
    job = api.run("table_clustering", "example:author", clusters=clusters)
    assert column(job, "merges", "index") == matches(case, "heights")
    assert sorted(column(job, "clusters", "size"))[::-1] == case["expected"][f"sizes_{clusters}"]
    sums = column(job, "reduced", "count").reshape(clusters, -1)
    assert job.summary["share"] == pytest.approx(inertia(sums) / inertia(cells_of("author")))


def test_lebart_and_mirkins_divisive_splits(api):
    job = api.run("table_clustering", as_matrix(LEBART), algorithm="divisive")
    expected = MIRKIN["divisive_splits"]["value"][::-1]
    assert merged_sets(job) == [split[:2] for split in expected]
    assert column(job, "merges", "mu") == pytest.approx([split[2] for split in expected])
    assert column(job, "merges", "index") == pytest.approx([split[3] for split in expected])
    assert job.summary["exact"]


def test_a_symmetric_table_splits_by_the_weighted_formula():
    half = np.random.default_rng(3).poisson(np.outer(*[np.arange(1, 8)] * 2))
    counts = (half + half.T + 1).astype(float)

    def mu(sides):
        blocks = sides.T @ counts @ sides / counts.sum()
        masses = blocks.sum(axis=0)
        q = blocks / np.outer(masses, masses) - 1
        return masses.prod() * (q[0, 0] + q[1, 1] - 2 * q[0, 1])

    assert divide(counts).mu[-1] == pytest.approx(max(map(mu, partitions(7, 2)), key=abs))


def test_a_large_division_finds_planted_groups_and_accounts_for_all_inertia():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=90)
    counts = rng.poisson(rng.uniform(5, 60, (3, 12))[groups]).astype(float)
    counts[70:], groups[70:] = counts[0], groups[0]
    tree = divide(counts).tree
    assert len(set(zip(tree.cut(3), groups, strict=True))) == 3
    assert tree.losses.sum() == pytest.approx(inertia(counts))


@pytest.mark.parametrize("algorithm", ["kmeans", "divisive"])
def test_two_clusters_are_the_best_of_all(api, algorithm):
    counts = cells_of("author")[:9]
    job = api.run("table_clustering", as_matrix(counts), algorithm=algorithm, clusters=2)
    best = max(inertia(sides.T @ counts) for sides in partitions(9, 2))
    assert job.summary["share"] == pytest.approx(best / inertia(counts))


def test_lebart_and_mirkins_nine_boxes(api):
    job = api.run("box_clustering", as_matrix(LEBART), boxes=9)
    expected = MIRKIN["boxes_first_cell_wins_ties"]["value"]
    for box, (rows, columns, increment, percent) in zip(job.table("boxes"), expected, strict=True):
        assert box["rows"] == [f"r{at - 1}" for at in rows]
        assert box["columns"] == [f"c{at - 1}" for at in columns]
        assert (box["increment"], 100 * box["share"]) == pytest.approx(
            (increment, percent), abs=1e-4
        )
    assert 100 * job.summary["share"] == printed(MIRKIN, "nine_boxes_percent")


def test_boxes_stop_when_nothing_is_left(api):
    job = api.run("box_clustering", as_matrix(np.kron([[5, 1], [1, 5]], np.ones((2, 3)))), boxes=50)
    assert (job.summary["boxes"], job.summary["share"]) == pytest.approx((4, 1))


def divergence(counts, criterion):
    shares = counts / counts.sum()
    expected = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    logs = np.log(shares / expected)
    return {
        "chi_square": counts.sum() * inertia(counts),
        "mutual_information": (shares * logs).sum(),
        "reverse_kl": -(expected * logs).sum(),
    }[criterion]


@pytest.mark.parametrize("criterion", ["chi_square", "mutual_information", "reverse_kl"])
def test_two_way_clustering_finds_the_best_of_all(api, criterion):
    counts = np.random.default_rng(1).integers(1, 40, (6, 5))
    job = api.run("two_way_clustering", as_matrix(counts), row_clusters=3, criterion=criterion)
    pairs = product(partitions(6, 3), partitions(5, 2))
    best = max(divergence(rows.T @ counts @ columns, criterion) for rows, columns in pairs)
    assert job.summary["criterion"] == pytest.approx(best)
    assert job.summary["share"] == pytest.approx(best / divergence(counts, criterion))
    rows, columns = (
        indicators(column(job, name, "cluster")) for name in ("assignments", "column_assignments")
    )
    assert column(job, "reduced", "count").tolist() == (rows.T @ counts @ columns).ravel().tolist()


@pytest.mark.parametrize("orders", [0, 30])
def test_running_sums_keep_zeros_and_small_cells_beside_large(orders):
    rng = np.random.default_rng(orders)
    table = rng.poisson(0.3, (24, 40)) * 10 ** rng.uniform(-orders, 1, (24, 40))
    labels, sums = np.arange(24) % 3, RunningSums(table, table.sum(axis=0), 3)
    for count in rng.choice([0, 2, 3, 6, 24], 200):
        rows = rng.choice(24, count, replace=False)
        labels[rows] = rng.permutation(labels[rows])
        expected = np.array([table[labels == each].sum(axis=0) for each in range(3)])
        assert sums.of(labels) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("criterion", ["chi_square", "mutual_information"])
def test_empty_blocks_and_more_clusters_than_profiles_shard_exactly(criterion):
    counts = np.kron(np.eye(2), np.ones((4, 3)))

    def search(runner):
        return two_way_partition(counts, (3, 3), criterion, 6, 0, runner, seconds=0.03).fit

    fit = search(INLINE)
    assert -fit.loss == pytest.approx(1 if criterion == "chi_square" else np.log(2))
    assert [len(set(labels)) for labels in fit.model] == [3, 3]
    assert np.array_equal(run_sharded(search)[0].model[0], fit.model[0])


@pytest.mark.parametrize(
    ("method", "counts", "params", "code"),
    [
        ("table_clustering", LEBART, {"clusters": 9}, "too_few_distinct_rows"),
        ("table_clustering", np.ones((3, 3)), {}, "no_association"),
        ("two_way_clustering", LEBART, {"column_clusters": 9}, "too_many_clusters"),
        ("two_way_clustering", np.eye(3), {"criterion": "reverse_kl"}, "empty_cell"),
    ],
)
def test_refusals(api, method, counts, params, code):
    assert api.refusal(method, as_matrix(counts), **params)["code"] == code
