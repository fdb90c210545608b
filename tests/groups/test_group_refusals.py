import numpy as np
import pytest

from engine.catalog import methods
from engine.core.method import analyse
from tests.support.data import dataset
from tests.support.factors import named
from tests.support.groups import iris, table_of

VALUES, SPECIES = iris()
NEEDING_INVERSES = [
    ("common_components", {}),
    ("compare_subspaces", {}),
    ("simultaneous_components", {"constraint": "structure"}),
    ("discriminant_analysis", {"covariance": "separate"}),
]


def with_last_column(rows, values):
    changed = VALUES.copy()
    changed[rows, -1] = values
    return table_of(changed, SPECIES)


SMALL = table_of(VALUES[:104], SPECIES[:104])
FLAT = with_last_column(slice(50), 0.2)
DEPENDENT = with_last_column(slice(50, 100), VALUES[50:100, :2].sum(axis=1))


@pytest.mark.parametrize(("method", "params"), NEEDING_INVERSES)
def test_the_group_at_fault_is_named(api, method, params):
    for data, code, words in [
        (SMALL, "group_too_small", ["'virginica'", "5 complete rows", "Merge"]),
        (FLAT, "singular_covariance", ["'setosa'", "constant", "Leave out 'x3'"]),
        (DEPENDENT, "singular_covariance", ["'versicolor'", "'x0', 'x1', 'x3'"]),
    ]:
        problem = api.refusal(method, data, group="group", **params)
        assert problem["code"] == code
        assert all(each in problem["detail"] for each in words), problem["detail"]


def test_auto_falls_back_on_equal_covariances():
    result = analyse(methods()["discriminant_analysis"](group="group", folds=5), dataset(FLAT))
    assert result.tables["models"]["covariance"].to_pylist() == ["equal"]
    assert "'setosa'" in result.warnings[0].detail


SEPARATOR = np.repeat([0.1, 0.2, 0.7], 50)
IRIS, SERIES = table_of(VALUES, SPECIES), named(VALUES)


@pytest.mark.parametrize(
    ("method", "data", "params", "code"),
    [
        (
            "group_components",
            with_last_column(..., SEPARATOR),
            {"kind": "pls"},
            "singular_covariance",
        ),
        (
            "group_components",
            with_last_column(..., SEPARATOR + VALUES[:, 0]),
            {},
            "singular_covariance",
        ),
        ("group_components", table_of(VALUES, ["a"] * 150), {}, "constant_column"),
        ("group_components", table_of(VALUES, range(150)), {}, "too_many_levels"),
        ("common_components", IRIS, {"common": 5}, "too_many_dimensions"),
        ("common_components", IRIS, {"columns": ["x0"]}, "too_few_columns"),
        ("common_components", with_last_column(..., VALUES[:, 3] * 1e9), {}, "uneven_scales"),
        ("compare_subspaces", IRIS, {"dimensions": 4}, "too_many_dimensions"),
        ("simultaneous_components", FLAT, {"dimensions": 4}, "singular_covariance"),
        ("discriminant_analysis", table_of(VALUES[:101], SPECIES[:101]), {}, "group_too_small"),
        ("autocorrelation_factors", SERIES, {"time": "x0"}, "repeated_time"),
        ("autocorrelation_factors", SERIES, {"lags": [1, 149]}, "too_few_pairs"),
        ("autocorrelation_factors", SERIES, {"coordinates": ["x0"], "lags": 99}, "too_few_pairs"),
    ],
)
def test_refusals(api, method, data, params, code):
    group = {"group": "group"} if "group" in data else {}
    assert api.refusal(method, data, **group, **params)["code"] == code


def test_sampling_weights_count_as_each_groups_kish_size():
    method = methods()["common_components"](group="group", weights="w", replicates=0)
    weights = np.repeat([1e-9, 1e-7, 1e-8], 50)
    summary = analyse(method, dataset(IRIS | {"w": weights})).summary
    assert summary.statistic == pytest.approx(63.90994)
