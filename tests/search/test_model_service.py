"""Model search as a client meets it."""

import numpy as np
import pytest

from tests.support.data import HEADLINE
from tests.support.regression import friedman, named


def sample(rows=40, predictors=3):
    rng = np.random.default_rng(0)
    design = rng.normal(size=(rows, predictors))
    return named(design, design[:, 0] + rng.normal(size=rows))


@pytest.mark.parametrize("params", [{}, {"strategy": "branch_and_bound"}])
@pytest.mark.parametrize("case", HEADLINE["model_search"]["datasets"], ids=lambda c: c["file"])
def test_reference_values(api, case, params):
    dataset = f"example:{case['file'].removesuffix('.csv')}"
    job = api.run("model_search", dataset, response=case["response"], **params)
    assert job.summary["best_terms"] == case["best_by_bic"]
    assert job.summary["exact"]
    assert job.job["params"]["criterion"] == "bic"
    assert job.warnings == []
    for row, expected in zip(job.table("best_by_size"), case["best_by_size"], strict=True):
        assert (row["size"], row["terms"]) == (expected["size"], expected["terms"])
        assert row["rss"] == pytest.approx(expected["rss"], rel=1e-7)
    assert all(job.chart(name)["layer"] for name in job.result["charts"])


def test_prediction_needs_only_the_chosen_columns_and_names_an_unseen_category(api):
    columns = sample() | {"région": ["1", "2", "nord", "est", "ouest"] * 8}
    effect = {"1": 0, "2": 5, "nord": -5, "est": 1, "ouest": 3}
    columns["y"] = 1 + 2 * columns["x1"] + [effect[level] for level in columns["région"]]
    job = api.run("model_search", columns, response="y")
    assert job.summary["best_terms"] == ["x1", "région"]
    predictions = job.predict({"x1": [1.5, None, 0], "région": [2, 1, 1]})
    assert [row["prediction"] for row in predictions] == pytest.approx([9, None, 1])
    refusal = job.submit_prediction({"x1": [0, 1], "région": ["nord", "sud"]})
    assert (refusal.status_code, refusal.json()["code"]) == (422, "unseen_category")
    assert "'sud'" in refusal.json()["detail"]


def test_a_model_with_no_terms_predicts_the_mean(api):
    job = api.run("model_search", {"y": [1, 2, 2, 1] * 3, "x": [0, 0, 1, 1] * 3}, response="y")
    assert job.summary["best_terms"] == []
    assert [row["prediction"] for row in job.predict({"z": [4, 5]})] == pytest.approx([1.5, 1.5])


@pytest.mark.parametrize(
    "params", [{"fit": "additive"}, {"fit": "mars"}, {"terms": "quadratic"}], ids=str
)
def test_a_stored_curve_reproduces_its_own_rss(api, params):
    columns = friedman(np.random.default_rng(0), 200, 5)
    columns = {"noise": np.arange(200) % 7, "kind": ["a", "b", "c", "b"] * 50} | columns
    columns["y"] += 4 * (np.array(columns["kind"]) == "b")
    job = api.run("model_search", columns, response="y", budget=60, **params)
    predictions = [row["prediction"] for row in job.predict(columns)]
    assert np.sum((columns["y"] - predictions) ** 2) == pytest.approx(job.summary["rss"])
    assert "kind" in job.summary["best_terms"]


@pytest.mark.parametrize(
    ("columns", "params", "code"),
    [
        (sample(100, 60), {"strategy": "gray_code"}, "too_expensive"),
        (sample(5, 1200), {"strategy": "gray_code"}, "too_expensive"),
        (sample(10, 9), {"criterion": "cp"}, "cp_needs_more_rows"),
        (sample(2), {}, "too_few_rows"),
        (sample(5, 4), {"always_include": ["x0", "x1", "x2"]}, "too_few_rows"),
        (sample(), {"predictors": ["x0", "y"]}, "response_reused"),
        (sample(), {"predictors": []}, "no_predictors"),
        (sample(), {"weights": "x0"}, "negative_weight"),
        (sample(), {"always_include": ["x0", "x1"], "max_size": 1}, "max_size_too_small"),
        (sample(), {"fit": "mars", "strategy": "branch_and_bound"}, "conflicting_parameters"),
        (sample(), {"fit": "additive", "terms": "quadratic"}, "conflicting_parameters"),
        (sample() | {"y": [2] * 40}, {}, "constant_column"),
        (sample() | {"y": np.arange(40) * 1e200}, {}, "out_of_range"),
    ],
)
def test_refusals(api, columns, params, code):
    assert api.refusal("model_search", columns, response="y", **params)["code"] == code
