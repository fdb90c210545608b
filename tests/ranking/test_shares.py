from itertools import groupby, permutations

import numpy as np
import pytest

from engine.ranking.shares.airport import airport_shares
from tests.support.data import PAPERS

MLODAK = PAPERS["mlodak"]


def mean_contributions(values, orders):
    shares = np.zeros(len(values))
    for order in map(list, orders):
        shares[order] += np.diff(np.maximum.accumulate(values[order]), prepend=0)
    return shares / len(orders)


def test_all_of_mlodaks_table(api):
    job = api.run("shapley_shares", "example:wielkopolska_complex_feature", group="subregion")
    rows = {row["label"]: row for row in job.table("shares")}
    assert len(MLODAK["shapley"]["value"]) == len(MLODAK["owen"]["value"]) == 35
    for case in ("shapley", "shapley_percent", "owen", "owen_percent_of_subregion"):
        expected, name = MLODAK[case], case.removesuffix("_of_subregion")
        found = {label: rows[label][name] for label in expected["value"]}
        assert found == pytest.approx(expected["value"], abs=expected["tolerance"])
    misprinted = MLODAK["shapley_percent_ostrowski"]["value"]
    assert rows["Ostrowski"]["shapley_percent"] == pytest.approx(misprinted, abs=1e-6)
    totals = {row["group"]: row["owen"] for row in job.table("groups")}
    assert totals == pytest.approx(MLODAK["owen_subregion_totals"]["value"], abs=1e-4)


def test_the_small_game(api):
    case = MLODAK["small_airport_game"]
    job = api.run("shapley_shares", {"cost": case["costs"], "union": case["unions"]}, group="union")
    for name, expected in case["value"].items():
        assert [row[name] for row in job.table("shares")] == pytest.approx(expected, abs=1e-6)


def test_values_match_enumeration_with_ties():
    rng = np.random.default_rng(0)
    for size in [1, 2, 3, 4, 5, 6] * 4:
        values, unions = rng.integers(0, 5, size) / 3, rng.integers(0, 3, size)
        orders = list(permutations(range(size)))
        united = [o for o in orders if len(list(groupby(unions[list(o)]))) == len(set(unions))]
        shares = airport_shares(values, unions)
        assert shares.shapley == pytest.approx(mean_contributions(values, orders))
        assert shares.owen == pytest.approx(mean_contributions(values, united))


def test_a_million_objects_in_many_unions():
    rng = np.random.default_rng(1)
    values, unions = rng.lognormal(size=10**6).round(3), rng.integers(0, 10**5, 10**6)
    shares = airport_shares(values, unions)
    assert [shares.shapley.sum(), shares.owen.sum()] == pytest.approx([values.max()] * 2, rel=1e-9)
    assert len(np.unique(shares.shapley)) == len(np.unique(values))
    highest = np.zeros(10**5)
    np.maximum.at(highest, unions, values)
    np.testing.assert_allclose(np.bincount(unions, shares.owen), airport_shares(highest).shapley)


def test_negative_values_are_shifted(api):
    whole = api.run("shapley_shares", {"x": [-0.5, 1, None], "name": list("abc")})
    assert [row["shapley"] for row in whole.table("shares")] == [0.25, 1.75]
    assert (whole.warnings, whole.summary["rows_dropped"]) == (["values_shifted"], 1)
    tiny = api.run("shapley_shares", {"x": [-1e-150, 1e-150, 3e-150]}, shift="minimum")
    assert [row["shapley_percent"] for row in tiny.table("shares")] == pytest.approx([0, 25, 75])
    assert api.refusal("shapley_shares", {"x": [0, 0]})["code"] == "nothing_to_share"
