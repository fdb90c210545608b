import numpy as np
import pytest
from scipy.stats import false_discovery_control

from engine.catalog import methods
from engine.core.batch import Batch, Each
from engine.core.method import analyse
from engine.core.multiple_testing import adjust
from tests.support.data import dataset, example
from tests.support.sharding import run_sharded

rng = np.random.default_rng(0)
SAMPLES = {
    "one": rng.normal(size=200),
    "two": rng.normal(size=200) + 6 * (np.arange(200) % 2),
    "flat": np.ones(200),
}


def test_each_column_is_a_job_of_its_own_and_a_failure_spares_the_rest(api):
    table = api.upload({**SAMPLES, "kind": ["a", "b"] * 100})
    job = api.run("silverman_test", table, each={"columns": "*"}, replicates=199)
    one, two, flat = job.table("results")
    assert [line["unit"] for line in (one, two, flat)] == list(SAMPLES)
    assert (flat["status"], flat["p_value"], flat["p_adjusted"]) == ("failed", None, None)
    assert flat["error"] == api.refusal("silverman_test", table, column="flat")["detail"]
    assert two["p_adjusted"] == pytest.approx(2 * two["p_value"])
    assert job.summary == {
        "method": "silverman_test",
        "units": 3,
        "succeeded": 2,
        "failed": 1,
        "significant": 1,
    }
    alone = api.run("silverman_test", table, column="one", replicates=199, seed=one["seed"])
    assert alone.summary["p_value"] == one["p_value"]


def test_groups_give_what_the_same_samples_give_as_columns(api):
    long = {
        "sample": [*np.repeat(list(SAMPLES), 200).tolist(), None],
        "value": [*np.concatenate(list(SAMPLES.values())), 0.5],
    }
    groups = api.run("silverman_test", long, each={"group": "Sample"}, replicates=199)
    columns = api.run("silverman_test", SAMPLES, each={"columns": ["one", "two"]}, replicates=199)
    assert groups.table("results")[1:] == columns.table("results")
    assert groups.warnings == ["failed_units", "rows_without_group"]


@pytest.mark.parametrize(
    ("each", "params", "code", "pointer"),
    [
        ({"columns": ["nope"]}, {}, "unknown_column", "/each/columns"),
        ({"columns": ["Species"]}, {}, "wrong_column_type", "/each/columns"),
        ({"group": "nope"}, {}, "unknown_column", "/each/group"),
        ({"group": "Species"}, {}, "column_required", "/params/column"),
        ({"columns": "*"}, {"column": "Petal_Width"}, "conflicting_parameters", "/params/column"),
        ({"columns": "*"}, {"replicate": 9}, "unknown_parameter", "/params/replicate"),
        ({}, {}, "invalid_parameter", "/each"),
    ],
)
def test_a_bad_batch_is_refused(api, each, params, code, pointer):
    problem = api.refusal("silverman_test", "example:iris", each=each, **params)
    assert (problem["code"], problem["errors"][0]["pointer"]) == (code, pointer)


def test_one_huge_group_among_small_ones_is_refused_by_its_own_cost(api):
    groups = np.r_[np.zeros(30_000, int), np.repeat(np.arange(1, 101), 10)]
    table = {"group": groups, "x": np.random.default_rng(0).random(len(groups))}
    problem = api.refusal("robust_mds", table, each={"group": "group"}, input="observations")
    assert problem["code"] == "too_much_memory"


def takes_one_table(method):
    return method.about.example.dataset and not method(**method.about.example.params).links()


@pytest.mark.parametrize("name", [name for name in methods() if takes_one_table(methods()[name])])
def test_one_group_of_all_rows_is_the_plain_job_of_any_method(name):
    method = methods()[name]
    plain, data = method(**method.about.example.params), example(method.about.example.dataset)
    grouped = dataset({**data.table.to_pydict(), "everyone": ["all"] * len(data)})
    batch = Batch.of(method, method.about.example.params, Each(group="everyone"))
    (line,) = analyse(batch, grouped).tables["results"].to_pylist()
    summary = analyse(plain, data, seed=line["seed"]).summary.model_dump()
    assert line["error"] is None
    assert {key: line[key] for key in summary if key in line}.items() <= summary.items()


@pytest.mark.parametrize(("long_unit", "least_rounds"), [(60, 1), (0, 2)])
def test_units_are_packed_or_sharded_in_turn_with_one_result(monkeypatch, long_unit, least_rounds):
    monkeypatch.setattr("engine.core.batch._LONG_UNIT_SECONDS", long_unit)
    batch = Batch.of(methods()["silverman_test"], {"replicates": 999}, Each(columns="*"))
    sharded, rounds = run_sharded(lambda runner: analyse(batch, dataset(SAMPLES), runner=runner))
    assert rounds >= least_rounds
    assert sharded.tables == analyse(batch, dataset(SAMPLES)).tables


def test_adjustments_match_scipy_and_holms_definition():
    p_values = np.array([0.01, 0.04, np.nan, 0.03, 0.5])
    expected = np.insert(false_discovery_control([0.01, 0.04, 0.03, 0.5]), 2, np.nan)
    np.testing.assert_allclose(adjust(p_values, "benjamini_hochberg"), expected)
    np.testing.assert_allclose(adjust(p_values, "holm"), [0.04, 0.09, np.nan, 0.09, 0.5])
