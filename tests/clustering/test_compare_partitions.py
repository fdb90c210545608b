import csv
from itertools import permutations

import numpy as np
import pytest

from engine.clustering.comparison.chance import chance_indices
from engine.clustering.comparison.crossing import cross
from tests.support.data import PAPERS, REFERENCE
from tests.support.groupings import assert_shards_change_nothing, run, together

LARSEN = PAPERS["larsen"]
AB = {"first": "a", "second": "b"}


def test_larsens_table_1(api):
    lines = list(csv.reader((REFERENCE / "larsen_table1_counts.csv").read_text().splitlines()))[1:]
    cells = {"a": np.repeat(["great deal", "somewhat", "not much"], 2), "b": ["f", "m"] * 3}
    dataset = api.upload(cells | {name: list(map(int, counts)) for name, *counts in lines})
    assert len(lines) == 15
    for name, *_ in lines:
        job = api.run("compare_partitions", dataset, weights=name, weight_kind="frequency", **AB)
        for theirs, ours in [
            ("chi_square", "chi_square"),
            ("p_value", "chi_square_p_value"),
            ("adjusted_rand", "adjusted_rand"),
        ]:
            expected = pytest.approx(LARSEN[theirs]["value"][name], abs=LARSEN[theirs]["tolerance"])
            assert job.summary[ours] == expected
        tail = LARSEN["tail_area"]["value"][name]
        allowed = 4 * np.sqrt(tail * (1 - tail) / 9999) + 2 / 9999
        assert job.summary["p_value"] == pytest.approx(tail, abs=allowed)


def test_rands_example_with_its_table(api):
    case = LARSEN["rand_example"]
    job = api.run("compare_partitions", {"a": [*case["a"], None], "b": [*case["b"], 1]}, **AB)
    for name in ("rand", "adjusted_rand"):
        assert job.summary[name] == pytest.approx(case["value"][name], abs=case["tolerance"])
    assert (job.summary["rows_dropped"], job.summary["chi_square"]) == (1, 4)
    cells = [(line["first"], line["second"], line["count"]) for line in job.table("contingency")]
    assert cells == [(0, 0, 2), (0, 1, 1), (1, 1, 1), (1, 2, 2)]


def test_shuffled_draws_follow_the_permutation_distribution():
    first, second = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 1, 2, 2])
    exact = np.round([cross(first, np.array(b)).adjusted_rand for b in permutations(second)], 9)
    drawn = chance_indices(cross(first, second), 50_000).round(9)
    for value in np.unique(exact):
        assert np.mean(drawn == value) == pytest.approx(np.mean(exact == value), abs=0.01)


def test_sampling_weights_weigh_pairs_of_different_rows():
    rng = np.random.default_rng(1)
    a, b, weights = *rng.integers(3, size=(2, 40)), rng.lognormal(size=40)
    pairs = np.triu(np.outer(weights, weights), 1)
    found = run("compare_partitions", {"a": a, "b": b, "w": 1e150 * weights}, weights="w", **AB)
    assert found.summary.rand == pytest.approx(
        pairs[together(a) == together(b)].sum() / pairs.sum()
    )


@pytest.mark.parametrize(("groups", "spread"), [(3, 0), (60, 0), (3, 0.7)])
def test_the_level_is_held(groups, spread):
    rng, rejected = np.random.default_rng(groups), 0
    for seed in range(600):
        a, b = (np.unique(rng.integers(groups, size=400), return_inverse=True)[1] for _ in "ab")
        weights = rng.lognormal(0, spread, 400)
        crossing = cross(a, b, weights * weights.sum() / (weights @ weights))
        rejected += np.sum(chance_indices(crossing, 39, seed) >= crossing.adjusted_rand - 1e-13) < 2
    assert 0.02 < rejected / 600 < 0.075


@pytest.mark.parametrize(
    ("a", "b", "index", "code"),
    [
        ("xxxx", "ppqq", 0, "constant_column"),
        ("xxxx", "pppp", 1, "constant_column"),
        ("wxyz", "ppqq", 0, "identifier_column"),
        ("wxyz", "pqrs", 1, "identifier_column"),
    ],
)
def test_partitions_without_freedom_are_named(a, b, index, code):
    found = run("compare_partitions", {"a": list(a), "b": list(b)}, **AB)
    assert (found.summary.adjusted_rand, found.summary.p_value) == (index, 1)
    assert found.warnings[0].code == code


def test_refusals(api):
    data = {"a": [1, 1, 2], "b": [1, 2.5, 2], "w": [10**9, 5, 10**9]}
    assert api.refusal("compare_partitions", data, **AB)["code"] == "not_categorical"
    census = {"first": "a", "second": "a", "weights": "w", "weight_kind": "frequency"}
    assert api.refusal("compare_partitions", data, **census)["code"] == "too_many_cases"
    summary = api.run("compare_partitions", data, replicates=0, **census).summary
    assert (summary["p_value"], summary["chi_square_p_value"]) == (None, 0)


@pytest.mark.parametrize("groups", [8, 200])
def test_shards_change_nothing(groups):
    a, b = np.random.default_rng(0).integers(groups, size=(2, 2000))
    assert_shards_change_nothing("compare_partitions", {"a": a, "b": b}, **AB)
