"""Reference values, predictions and refusals, through the service."""

import numpy as np
import pytest

from tests.support.data import PAPERS, PEERS

BOCK = PAPERS["bock"]
MIXED = {"clusters": 3, "starts": 10}


def scale_mixture(sigma):
    return [{"name": "norm"}, {"name": "norm", "params": {"scale": sigma}}]


def rows_in(job, wanted):
    return [line["row"] for line in job.table("assignments") if line["cluster"] == wanted]


@pytest.mark.parametrize("case", ["kmeans-iris-3", "kmeans-iris-8"])
def test_kmeans_matches_hartigan_wong(api, case):
    expected = PEERS[case]["expected"]
    job = api.run("kmeans", "example:iris", **PEERS[case]["settings"])
    assert job.summary["within_ss"] == pytest.approx(expected["within_ss"], rel=1e-7)
    assert job.summary["total_ss"] == pytest.approx(expected["total_ss"], rel=1e-7)
    assert [line["size"] for line in job.table("clusters")] == expected["sizes"]


def test_one_trimmed_cluster_is_the_exact_mcd(api):
    expected = PEERS["mcd-stars_cyg"]["expected"]
    job = api.run("trimmed_clustering", "example:stars_cyg")
    unbiased = job.summary["log_determinant"] + 2 * np.log(25 / 24)
    assert unbiased == pytest.approx(expected["log_det"], abs=1e-7)
    assert rows_in(job, 1) == expected["subset_rows"]
    (centre,) = job.table("centers")
    assert [centre["log_Te"], centre["log_light"]] == pytest.approx(expected["raw_center"])


def test_trimmed_clusters_match_tclust(api):
    expected = PEERS["tdc-banknote"]["expected"]
    job = api.run("trimmed_clustering", "example:banknote", clusters=2, outliers=16)
    undivided = job.summary["log_determinant"] + 6 * np.log(184)
    assert undivided == pytest.approx(expected["log_det_w"], abs=1e-7)
    assert job.summary["sizes"] == expected["sizes"]
    assert rows_in(job, 0) == expected["trimmed_rows"]


@pytest.mark.parametrize(("count", "expected"), BOCK["normal_principal_points"]["value"].items())
def test_principal_points_of_the_normal(api, count, expected):
    summary = api.run("principal_points", None, distribution="norm", points=int(count)).summary
    for name, value in expected.items():
        assert summary[name] == pytest.approx(value, abs=1e-5)


def test_a_scale_mixture_loses_its_symmetry_at_the_threshold(api):
    def summary(sigma):
        return api.run("principal_points", None, distribution=scale_mixture(sigma)).summary

    assert summary(4)["points"] == pytest.approx(BOCK["scale_mixture_sigma_4"]["value"], abs=1e-5)
    threshold = BOCK["scale_mixture_threshold"]["value"]
    assert abs(sum(summary(threshold - 1e-3)["points"])) < 1e-6
    assert abs(sum(summary(threshold + 1e-3)["points"])) > 0.1
    wide, expected = summary(5), BOCK["scale_mixture_sigma_5"]["value"]
    assert sorted(np.abs(wide["points"])) == pytest.approx(np.abs(expected["points"]), abs=1e-3)
    assert wide["mean_squared_distance"] == pytest.approx(expected["mean_squared_distance"])


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("kmeans", MIXED),
        ("kmeans", {"clusters": 9, "fuzziness": 2, "standardize": True, "starts": 1}),
        ("trimmed_clustering", {**MIXED, "outliers": 10}),
        ("support_plane_clustering", {**MIXED, "phi": "entropy"}),
        ("projection_clustering", {**MIXED, "index": "ratio_sum"}),
        ("projection_clustering", {**MIXED, "index": "class_subspaces"}),
        ("optimal_scaling_clustering", {**MIXED, "levels": {"Petal_Width": "ordinal"}}),
        ("principal_points", {"points": 4, "starts": 10}),
        ("optimal_discretization", {"column": "Sepal_Width", "group": "setosa"}),
    ],
)
def test_a_row_is_predicted_as_it_was_fitted_alone_or_in_a_batch(api, method, params):
    iris = api.get("/v1/datasets/example:iris/rows").json()["rows"]
    columns = {name: [line[name] for line in iris] for name in iris[0] if name != "row"}
    columns["setosa"] = [name == "setosa" for name in columns["Species"]]
    dataset = api.upload(columns)
    job = api.run(method, dataset, **params)
    fitted = job.table("assignments")
    assert job.predict(dataset) == fitted
    (alone,) = job.predict({name: cells[77:78] for name, cells in columns.items()})
    assert alone == fitted[77] | {"row": 1}


def test_fits_of_distributions_classify_new_values(api):
    points = api.run("principal_points", None, distribution="expon")
    assert [line["cluster"] for line in points.predict({"x": [1.59, 1.6]})] == [1, 2]
    wider = {"name": "norm", "params": {"scale": 2}}
    classes = api.run("optimal_discretization", None, first="norm", second=wider, classes=2)
    assert [line["class"] for line in classes.predict({"x": [-9, 0, 9]})] == [2, 1, 2]


def test_predictions_name_what_the_fit_cannot_score(api):
    scaled = api.run("optimal_scaling_clustering", {"a": list("xxyy"), "b": list("uuvv")})
    problem = scaled.submit_prediction({"a": ["z"], "b": ["u"]}).json()
    assert (problem["code"], "'z'" in problem["detail"]) == ("unseen_category", True)
    predicted = scaled.predict({"a": ["y", None], "b": [None, None], "other": [1, 2]})
    assert [line["cluster"] for line in predicted] == [2, None]
    logged = api.run("support_plane_clustering", {"x": [1, 2, 8.5]}, phi="negative_log")
    assert logged.submit_prediction({"x": [0]}).json()["code"] == "outside_domain"


@pytest.mark.parametrize(
    ("distribution", "words"),
    [
        ("poisson", "not a listed distribution"),
        ("nrom", "Did you mean 'norm'"),
        ("gamma", "needs 'a'"),
        ("cauchy", "no finite variance"),
        ({"name": "t", "params": {"df": 2}}, "no finite variance"),
        ({"name": "norm", "params": {"scale": 0}}, "'scale' must be"),
        ({"name": "norm", "params": {"sd": 1}}, "not 'sd'"),
        (scale_mixture(1e12), "differ by at most"),
        ({"mean": [0, 0], "covariance": [[1, 2], [2, 1]]}, "positive semidefinite"),
        ({"mean": [0, 0], "covariance": [[1]]}, "2 rows of 2"),
    ],
)
def test_a_bad_distribution_is_refused(api, distribution, words):
    assert words in api.refusal("principal_points", None, distribution=distribution)["detail"]


@pytest.mark.parametrize(
    ("method", "params", "code"),
    [
        ("kmeans", {"clusters": 7}, "too_few_distinct_rows"),
        ("trimmed_clustering", {"outliers": 4}, "too_few_rows"),
        ("trimmed_clustering", {"columns": ["x", "twice"]}, "collinear_column"),
        ("trimmed_clustering", {"columns": ["x", "one"]}, "constant_column"),
        ("support_plane_clustering", {"phi": "entropy"}, "outside_domain"),
        ("projection_clustering", {"dimensions": 4}, "too_few_columns"),
        ("projection_clustering", {"index": "sum_ratio"}, "collinear_column"),
        ("optimal_discretization", {"column": "x", "group": "word"}, "not_two_groups"),
        ("optimal_scaling_clustering", {"levels": {"word": "ordinal"}}, "unordered_categories"),
        ("optimal_scaling_clustering", {"levels": {"word": ["a", "b"]}}, "unlisted_category"),
    ],
)
def test_unsuitable_data_is_refused(api, method, params, code):
    x = np.array([0.5, -1, 3, 2, 7, 4])
    columns = {"x": x, "y": x**2, "twice": 2 * x, "one": np.ones(6), "word": list("aabbcc")}
    assert api.refusal(method, columns, **params)["code"] == code
