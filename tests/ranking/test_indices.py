from typing import get_args

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import rankdata

from engine.core.method import analyse
from engine.ranking.indices.formulas import Formula
from engine.ranking.indices.weber import weber_median
from engine.ranking.methods.composite_index import CompositeIndex
from engine.ranking.methods.normalize import Normalize
from tests.support.data import PAPERS, PEERS, REFERENCE, dataset, example

MLODAK, ZELIAS = PAPERS["mlodak"], PAPERS["zelias"]
POVIATS = "example:wielkopolska_infrastructure"
FORMULAS = get_args(Formula)
NUMBERED = dict(enumerate(FORMULAS[:12], start=10))


def printed(name):
    return pytest.approx(MLODAK[name]["value"], abs=MLODAK[name]["tolerance"])


def column(rows, name):
    return [row[name] for row in rows]


def by_label(rows, name):
    return {row["label"]: row[name] for row in rows}


def normalized(columns, **params):
    return analyse(Normalize(**params), dataset(columns)).tables["normalized"].to_pydict()


def indexed(columns, table="scores", **params):
    return analyse(CompositeIndex(**params), dataset(columns)).tables[table].to_pydict()


def indicators(seed=0, rows=30):
    return dict(zip("abc", np.random.default_rng(seed).lognormal(size=(3, rows)), strict=True))


@pytest.mark.parametrize("case", [name for name in ZELIAS if name.startswith("formula")])
def test_zelias_table(api, case):
    job = api.run("normalize", {"x": ZELIAS["x"]}, formula=NUMBERED[int(case[-2:])])
    (row,) = job.table("statistics")
    moments = [row["mean"], row["deviation"], row["range"]]
    assert moments == pytest.approx(ZELIAS[case]["value"], abs=ZELIAS[case]["tolerance"])


def test_the_formulas_that_the_table_lacks():
    x = np.array([2, 4, 4, 8, 20])
    expected = {15: (x - 20) / 18, 17: x / 2, 20: x / 500}
    for number, values in expected.items():
        assert normalized({"x": x}, formula=NUMBERED[number])["x"] == pytest.approx(values)
    assert normalized({"x": x}, formula="rank")["x"] == rankdata(x).tolist()


@pytest.mark.parametrize("formula", FORMULAS)
def test_better_is_always_higher(formula):
    x = np.array([1, 2, 4, 5, 6, 9, 30.0])
    columns = {"up": x, "down": x, "near": x}
    table = normalized(columns, formula=formula, destimulants=["DOWN"], nominants={"near": [4, 5]})
    assert (np.diff(table["up"]) > 0).all()
    assert (np.diff(table["down"]) < 0).all()
    assert np.sign(np.diff(table["near"])).tolist() == [1, 1, 0, -1, -1, -1]


@pytest.mark.parametrize("formula", sorted(set(FORMULAS) - {"over_sum_of_squares"}))
def test_units_and_offsets_change_nothing(formula):
    columns, params = indicators(), {"formula": formula, "destimulants": ["b"]}
    scores = indexed(columns, **params)["score"]
    for unit in (1e-170, 1e170):
        rescaled = {name: unit * values for name, values in columns.items()}
        assert indexed(rescaled, **params)["score"] == pytest.approx(scores, rel=1e-8)
    if not formula.startswith("over"):
        moved = {name: values + 1e9 for name, values in columns.items()}
        expected = normalized(columns, **params)["b"]
        assert normalized(moved, **params)["b"] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("method", ["normalize", "composite_index"])
def test_the_weber_median_of_iris(api, method):
    case = PEERS["weber-iris"]
    median = api.run(method, "example:iris", formula="weber").summary["weber_median"]
    assert median == pytest.approx(case["expected"]["median"], abs=1e-7)
    distances = np.linalg.norm(example("iris").numbers(case["columns"]) - median, axis=1)
    assert distances.sum() == pytest.approx(case["expected"]["sum_of_distances"], rel=1e-9)


def test_the_weber_median_beats_a_general_optimiser():
    rng = np.random.default_rng(1)
    for size, objects in [(1, 6), (2, 3), (2, 4), (3, 7), (2, 40), (6, 4)] * 4:
        points = rng.standard_t(2, (size, objects)) * 10.0 ** rng.integers(0, 4, (size, 1))
        points = points.round(rng.integers(0, 3))

        def total(point, points=points):
            return np.linalg.norm(points - point[:, None], axis=0).sum()

        median = weber_median(points)
        rivals = [*points.T, minimize(total, median, method="Powell", tol=1e-12).x]
        assert total(median) <= min(map(total, rivals)) * (1 + 1e-12)


def test_many_objects_pull_evenly_on_their_weber_median():
    points = np.random.default_rng(2).lognormal(size=(4, 25_001))
    offsets = points - weber_median(points)[:, None]
    assert (offsets / np.linalg.norm(offsets, axis=0)).mean(axis=1) == pytest.approx(0, abs=1e-11)


def test_a_weber_median_can_be_one_of_the_objects():
    assert weber_median(np.array([[0, 10, -3.0], [0, 5, -1.0]])).tolist() == [0, 0]
    assert weber_median(np.full((2, 3), 0.1)).tolist() == [0.1, 0.1]


def test_mlodaks_index_feeds_the_shares(api):
    job = api.run("composite_index", POVIATS, formula="weber", destimulants=["x6"])
    weights, scores = job.table("weights"), job.table("scores")
    assert job.summary["weber_median"] == printed("weber_median")
    assert [row["scale"] / 1.4826 for row in weights] == printed("median_absolute_deviation")
    assert [100 * row["weight"] for row in weights] == printed("importance_percent_35_poviats")
    assert by_label(scores, "score") == printed("complex_feature_unshifted")
    assert by_label(scores, "complex_feature") == printed("complex_feature")
    assert (job.summary["best"], by_label(scores, "rank")["Kalisz"]) == ("Kalisz", 1)

    reference = job.reference("scores")
    in_percent = api.run("shapley_shares", reference, value="complex_feature")
    default = api.run("shapley_shares", reference, group="subregion")
    kalisz = [
        by_label(each.table("shares"), "shapley_percent")["Kalisz"]
        for each in (in_percent, default)
    ]
    assert kalisz == printed("kalisz_share_percent_from_table1")
    assert (default.summary["groups"], default.summary["shift"]) == (5, 2)


def test_the_printed_weights_count_the_voivodship_as_an_object(api):
    names = [f"x{number}" for number in range(1, 8)]
    whole = np.loadtxt(REFERENCE / "wielkopolska_voivodship.csv", str, delimiter=",")[1, 1:]
    values = np.vstack([example("wielkopolska_infrastructure").numbers(names), whole.astype(float)])
    rows = api.run("composite_index", dict(zip(names, values.T, strict=True))).table("weights")
    assert [100 * row["weight"] for row in rows] == printed(
        "importance_percent_with_voivodship_row"
    )
    variations = [100 * rows[j]["variation"] for j in (0, 1, 4, 6)]
    assert variations == printed("cv_percent_with_voivodship_row")


@pytest.mark.parametrize("aggregation", ["sum", "distance"])
def test_sensitivity_holds_every_formulas_ranks(aggregation):
    columns, params = indicators(2), {"aggregation": aggregation, "destimulants": ["c"]}
    table = indexed(columns, "sensitivity", **params)
    compared = [table[name] for name in table if name.startswith("by_")]
    for formula in set(FORMULAS) - {"over_sum_of_squares"}:
        ranks = indexed(columns, formula=formula, **params)["rank"]
        assert ranks == table[f"by_{formula}"] if f"by_{formula}" in table else ranks in compared
    assert table["best_rank"] == np.min(compared, axis=0).tolist() != table["worst_rank"]


def test_distance_to_the_ideal_and_tied_ranks():
    columns = {"a": [0, 10, 10, 0, 5], "b": [-2, 2, -2, 2, 0]}
    table = indexed(columns, formula="min_max", aggregation="distance", importance={"a": 3, "b": 1})
    assert table["score"] == pytest.approx([0, 1, 0.5, 1 - 0.75**0.5, 0.5])
    assert table["rank"] == [5, 1, 2, 4, 2]
    turns = {"a": [0.1, 0.2, 0.7], "b": [0.2, 0.7, 0.1], "c": [0.7, 0.1, 0.2]}
    assert indexed(turns, importance="equal")["rank"] == [1, 1, 1]


def test_screening(api):
    columns = indicators(3)
    columns |= {"copy": columns["a"] + 1, "flat": 100 + columns["b"] ** 0.1, "same": [0.1] * 30}
    job = api.run("composite_index", columns, min_variation=0.1, max_correlation=0.9)
    assert job.summary["columns"] == ["a", "b", "c"]
    assert column(job.table("screening"), "column") == ["flat", "same", "copy"]
    assert column(job.table("scores"), "score") == pytest.approx(indexed(indicators(3))["score"])


def test_periods_share_one_base(api):
    panel = {
        "town": ["A", "B", "C"] * 2,
        "year": [2020] * 3 + [2021] * 3,
        "x": [1, 2, 3, 5, 4, 3],
    }
    pooled = api.run("composite_index", panel, period="year", formula="min_max")
    rows = pooled.table("scores")
    assert column(rows, "score") == pytest.approx([0, 0.25, 0.5, 1, 0.75, 0.5])
    assert column(rows, "rank") == [3, 2, 1, 1, 2, 3]
    assert pooled.summary["best"] == "A"
    assert len(pooled.chart("trends")["layer"][0]["data"]["values"]) == 6
    for at, leader, total in [(None, "A", 1), (2020, "C", 0.5)]:
        shares = api.run("shapley_shares", pooled.reference("scores"), at_period=at).summary
        assert (shares["leader"], shares["total"], shares["rows_used"]) == (leader, total, 3)
    based = api.run("normalize", panel, period="year", base_period=2020, formula="over_mean")
    assert column(based.table("normalized"), "x") == [0.5, 1, 1.5, 2.5, 2, 1.5]
    assert column(based.table("periods"), "mean") == [1, 2]
    assert api.run("shapley_shares", based.reference("normalized")).summary["total"] == 2.5


@pytest.mark.parametrize("formula", ["rank", "weber", "over_mean"])
def test_predictions_repeat_the_fit_alone_or_together(api, formula):
    columns = indicators(4)
    params = {"formula": formula, "destimulants": ["a"], "nominants": {"b": 1}}
    job = api.run("composite_index", columns, aggregation="distance", **params)
    fitted = [{k: v for k, v in row.items() if k != "label"} for row in job.table("scores")]
    assert job.predict(columns) == fitted
    assert job.predict({name: values[:1] for name, values in columns.items()}) == fitted[:1]


def test_gaps_stay_gaps_and_predictions_pass_through_a_chain(api):
    columns = {"label": [1, 3, None, 5], "żar": [40, 30, 20, 10]}
    first = api.run("normalize", columns, formula="min_max")
    assert column(first.table("normalized"), "label_") == [0, 0.5, None, 1]
    second = api.run("composite_index", first.reference("normalized"), formula="over_maximum")
    assert second.summary["rows_dropped"] == 1
    assert column(second.predict(columns), "rank") == [
        *column(second.table("scores"), "rank")[:2],
        None,
        second.table("scores")[2]["rank"],
    ]
    assert first.predict({"label": [9, 1], "żar": [None, 25]})[0] == {
        "row": 1,
        "label_": 2,
        "żar": None,
    }


def test_a_prediction_that_would_reverse_an_order_is_refused(api):
    job = api.run("normalize", {"x": [1, 2]}, formula="over_sum", destimulants=["x"])
    assert job.submit_prediction({"x": [-1]}).json()["code"] == "order_reversed"


@pytest.mark.parametrize(
    ("x", "params", "code"),
    [
        ([0.1] * 3, {}, "division_by_zero"),
        ([0.1] * 3, {"formula": "min_max"}, "division_by_zero"),
        ([0.1] * 3, {"formula": "weber"}, "division_by_zero"),
        ([0, 1, 2], {"formula": "over_minimum"}, "division_by_zero"),
        ([0, 1, 2], {"formula": "over_mean", "destimulants": ["x"]}, "division_by_zero"),
        ([1, 2, 3], {"formula": "over_mean", "nominants": {"x": 0}}, "division_by_zero"),
        ([-3, -2, -1], {"formula": "over_maximum"}, "order_reversed"),
        ([-5, 1, 2], {"formula": "over_sum"}, "order_reversed"),
        ([1e200, 1, 2], {"formula": "over_sum_of_squares"}, "out_of_range"),
        ([-1.5e308, 0, 1.5e308], {"formula": "min_max"}, "out_of_range"),
        ([1, 2, 3], {"columns": ["y"], "destimulants": ["x"]}, "not_in_columns"),
        ([1, 2, 3], {"destimulants": ["x"], "nominants": {"x": 2}}, "conflicting_parameters"),
        ([1, 2, 3], {"period": "x", "base_period": 7}, "unknown_period"),
    ],
)
def test_refusals_name_the_column(api, x, params, code):
    problem = api.refusal("normalize", {"y": [1, 2, 4], "x": x}, **params)
    assert (problem["code"], problem["errors"][0]["column"]) == (code, "x")


@pytest.mark.parametrize(
    ("params", "code"),
    [
        ({}, "not_a_ratio_scale"),
        ({"importance": {"x": 1}}, "missing_weight"),
        ({"importance": {"x": 0, "y": 0}}, "too_few_columns"),
    ],
)
def test_weights_that_mean_nothing_are_refused(api, params, code):
    assert (
        api.refusal("composite_index", {"x": [-1, 0, 2], "y": [1, 2, 4]}, **params)["code"] == code
    )


def test_an_identifier_is_no_indicator_unless_it_is_named():
    rng = np.random.default_rng(0)
    columns = {"a": rng.uniform(5, 9, 30), "b": rng.uniform(5, 9, 30)}
    numbered = {"number": np.arange(1, 31), **columns}
    assert indexed(numbered) == indexed(columns)
    for method in (CompositeIndex(), Normalize()):
        warnings = analyse(method, dataset(numbered)).warnings
        assert [each.code for each in warnings] == ["identifier_column"]
    for params in ({"destimulants": ["number"]}, {"importance": dict.fromkeys(numbered, 1)}):
        assert indexed(numbered, "weights", **params)["column"] == list(numbered)
