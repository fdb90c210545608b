import numpy as np
import pytest

from tests.support.data import HEADLINE
from tests.support.modality import two_groups

REFERENCE = HEADLINE["silverman_test"]["datasets"]


@pytest.mark.parametrize("reference", REFERENCE, ids=lambda each: each["column"])
def test_reference_values(api, reference):
    job = api.run(
        "silverman_test",
        f"example:{reference['file'].removesuffix('.csv')}",
        column=reference["column"],
        variant="silverman",
        max_modes=len(reference["cases"]),
        replicates=19999,
    )
    for test, case in zip(job.table("tests"), reference["cases"], strict=True):
        assert test["modes"] == case["modes"]
        assert test["critical_bandwidth"] == pytest.approx(case["critical_bandwidth"], rel=1e-4)
        # The reference has its own error, and three decimals.
        error = 3.5 * test["monte_carlo_error"] + 0.0005
        assert test["p_value"] == pytest.approx(case["p_value"], abs=error)
    assert job.summary["modes_supported"] == len(job.table("modes")) == 2


def test_the_default_job_and_its_exhibits(api):
    job = api.run("silverman_test", "example:stamps")
    assert job.summary["p_value"] < 0.01
    assert job.summary["recording_step"] == pytest.approx(0.001)
    assert job.headline.startswith("'thickness' shows evidence of more than one mode")
    assert [mode["observations"] for mode in job.table("modes")] == [485]
    x, density = np.array([[row["x"], row["density"]] for row in job.table("density")]).T
    assert np.trapezoid(density, x) == pytest.approx(1, abs=1e-4)
    assert job.chart("density")["layer"]
    assert job.chart("mode_tree")["layer"]


def test_an_interval_hides_the_modes_outside_it(api):
    data = api.upload({"größe": [*two_groups(0, apart=8), None], "name": ["a"] * 301})
    whole, part = (
        api.run("silverman_test", data, variant="hall_york", replicates=999, **interval)
        for interval in ({}, {"interval": [-1.5, 1.5]})
    )
    assert whole.summary["p_value"] < 0.01 < 0.05 < part.summary["p_value"]
    assert (part.summary["rows_used"], part.summary["rows_dropped"]) == (300, 1)
    assert [abs(mode["location"]) < 1.5 for mode in part.table("modes")] == [True]


@pytest.mark.parametrize(
    ("values", "warning"),
    [
        (two_groups(1, apart=0).round(), "explained_by_rounding"),
        ([1.0, 2.5, 9.0, 9.7], "no_further_modes"),
        ([0.0] * 50 + [3.0], "no_further_modes"),
        (np.random.default_rng(2).uniform(size=500), "could_be_flat"),
    ],
)
def test_a_verdict_that_the_bootstrap_did_not_give_is_explained(api, values, warning):
    job = api.run("silverman_test", {"x": values}, replicates=999)
    assert job.summary["p_value"] > 0.05
    assert warning in job.warnings


@pytest.mark.parametrize(
    ("values", "params", "code"),
    [
        ([2.0] * 20, {}, "constant_column"),
        ([1.0, 2.0], {}, "too_few_rows"),
        ([1.0, 2.0, 3.0] * 5, {"modes": 3}, "too_few_distinct_values"),
        ([1.0, 2.0, 3.0] * 5, {"max_modes": 4}, "too_few_distinct_values"),
        ([1.0, 2.0, 3.0] * 5, {"interval": [5, 6]}, "too_few_distinct_values"),
        ([-1e308, 0.0, 1e308], {}, "extreme_scale"),
        (["a", "b", "a"], {"column": "x"}, "wrong_column_type"),
    ],
)
def test_unusable_data_is_refused(api, values, params, code):
    assert api.refusal("silverman_test", {"x": values}, **params)["code"] == code


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"variant": "hall_york", "modes": 2}, "one mode only"),
        ({"variant": "hall_york", "max_modes": 2}, "one mode only"),
        ({"modes": 3, "max_modes": 2}, "below 'modes'"),
        ({"interval": [1, 0]}, "lower must come first"),
        ({"replicates": 10**9, "max_modes": 50}, "Lower 'replicates'"),
    ],
)
def test_contradictory_parameters_are_refused(api, params, cause):
    assert cause in api.refusal("silverman_test", "example:stamps", **params)["detail"]
