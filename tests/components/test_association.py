from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from engine.components.shuffling import associate
from engine.core.runner import INLINE
from tests.support.data import PEERS
from tests.support.factors import column, columns_of, matches
from tests.support.sharding import run_sharded


def eta_squared(values, groups):
    return (
        sum(
            (groups == each).mean() * (values[groups == each].mean() - values.mean()) ** 2
            for each in set(groups)
        )
        / values.var()
    )


EXPECTED = {
    "rv": lambda x, y: stats.pearsonr(x, y)[0] ** 2,
    "pearson": lambda x, y: stats.pearsonr(x, y)[0],
    "spearman": lambda x, y: stats.spearmanr(x, y)[0],
    "kendall": lambda x, y: stats.kendalltau(x, y)[0],
    "eta_squared": eta_squared,
    "chi_square": lambda x, y: stats.chi2_contingency(stats.contingency.crosstab(x, y)[1])[0],
}


def test_rv_gives_the_peers_values(api):
    case = PEERS["rv-doubs"]
    sets = {key: case["settings"][key] for key in ("first", "second")}
    job = api.run("association", "example:doubs", standardize="first", **sets)
    assert job.summary["value"] == matches(case, "rv")
    for key in ("permutation_mean", "permutation_variance", "standardized_rv"):
        assert job.summary[key] == matches(case, key)
    assert job.summary["p_value"] < 0.005


@pytest.mark.parametrize("measure", EXPECTED)
def test_each_measure_matches_scipy_and_takes_frequencies(api, measure):
    x, y = (np.array(columns_of("wg93")[name][:60]) for name in "AD")
    counts = np.arange(60) % 3 + 1
    params = {"first": ["x"], "second": ["y"], "measure": measure, "replicates": 99}
    data = {"x": x + 10**9, "y": y, "n": counts}
    job = api.run("association", data, weights="n", weight_kind="frequency", **params)
    x, y = np.repeat(x, counts), np.repeat(y, counts)
    assert job.summary["value"] == pytest.approx(EXPECTED[measure](x, y))
    repeated = api.run("association", {"x": x, "y": y}, **params)
    assert job.summary["p_value"] == repeated.summary["p_value"]


def test_the_p_value_is_that_of_all_permutations():
    x, y = np.arange(6.0)[:, None], np.array([[1.0], [0], [1], [5], [3], [4]])
    every = [abs(np.corrcoef(x[:, 0], each)[0, 1]) for each in permutations(y[:, 0])]
    exact = np.mean(np.array(every) >= every[0] - 1e-9)

    def test(runner):
        return associate(x, y, np.ones(6), "pearson", 2999, 0, runner)

    assert test(INLINE).p_values[0, 0] == pytest.approx(exact, abs=3 * np.sqrt(exact / 2999))
    assert np.array_equal(run_sharded(test)[0].null, test(INLINE).null)


def test_many_pairs_and_uneven_weights_keep_the_level():
    rng, rejections = np.random.default_rng(0), 0
    for seed in range(200):
        x, y, weights = rng.normal(size=(30, 4)), rng.normal(size=(30, 2)), rng.lognormal(size=30)
        found = associate(x, y, weights, "pearson", 19, seed, frequencies=False)
        rejections += found.p_values.min() <= 0.1
    assert 8 <= rejections <= 33


def test_text_may_come_first_in_a_correlation_ratio(api):
    data, names = columns_of("iris"), PEERS["cva-iris"]["columns"]
    job = api.run("association", data, first=["Species"], second=names, measure="eta_squared")
    expected = [eta_squared(np.array(data[name]), np.array(data["Species"])) for name in names]
    assert column(job, "pairs", "value") == pytest.approx(expected)
    assert job.summary["pair"] == ["Species", "Petal_Length"]


@pytest.mark.parametrize(
    ("params", "code"),
    [
        ({"first": ["Sepal_Width"]}, "column_required"),
        ({"first": ["Sepal_Width"], "second": ["Species"]}, "wrong_column_type"),
        (
            {"first": ["Sepal_Width"], "second": ["Species"], "measure": "chi_square"},
            "wrong_column_type",
        ),
    ],
)
def test_refusals(api, params, code):
    assert api.refusal("association", "example:iris", **params)["code"] == code


def test_a_column_with_itself_is_not_the_strongest_pair(api):
    names = ["Sepal_Width", "Petal_Length", "Petal_Width"]
    job = api.run("association", "example:iris", first=names, second=names, measure="pearson")
    assert sorted(job.summary["pair"]) == names[1:]
