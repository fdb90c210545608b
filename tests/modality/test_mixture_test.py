import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import kstest, norm

from engine.clustering.mixtures.garel import process_loadings, reach
from engine.core.method import analyse
from engine.core.runner import INLINE
from engine.modality.methods.mixture_test import MixtureTest
from tests.support.data import PEERS, dataset, example
from tests.support.mixtures import named
from tests.support.sharding import run_sharded

KNOWN = {"null": "gaussian_process", "mean": 0, "deviation": 1}


def summary(columns, seed=0, **params):
    data = dataset(columns)
    method = MixtureTest(**params).resolved(data.profile)
    return method.run(method.check(data), seed, INLINE).summary()


@pytest.mark.parametrize("null_clusters", [1, 2, 3])
def test_the_banknotes_reach_the_reference_likelihoods(api, null_clusters):
    expected = PEERS["blrt-banknote"]["expected"]
    replicates = 199 if null_clusters < 3 else 9
    params = {"model": "EEE", "null_clusters": null_clusters, "replicates": replicates}
    job = api.run("mixture_test", "example:banknote", **params)
    null, alternative = (fit["log_likelihood"] for fit in job.table("fits"))
    assert null == pytest.approx(expected["best_known_loglik"][null_clusters - 1], abs=0.01)
    assert alternative >= expected["loglik"][null_clusters] - 0.01
    assert job.summary["statistic"] == pytest.approx(2 * (alternative - null))
    if null_clusters < 3:
        assert job.summary["p_value"] == expected["p_value"][null_clusters - 1]


def test_bootstrap_p_values_are_uniform_under_the_null():
    rng = np.random.default_rng(0)
    samples = (rng.normal(size=(60, 2)) @ [[1, 3], [0, 2]] for _ in range(50))
    found = [summary(named(x), seed, replicates=9, starts=1) for seed, x in enumerate(samples)]
    spread = [each.p_value - rng.random() / 10 for each in found]
    assert kstest(spread, "uniform").pvalue > 0.01


@pytest.mark.parametrize("params", [{"null": "gaussian_process", "starts": 2}, KNOWN])
def test_the_limit_holds_its_level_and_finds_a_small_component(params):
    rng = np.random.default_rng(1)
    samples = rng.normal(size=(100, 300))
    p_values = [summary({"x": x}, replicates=499, **params).p_value for x in samples]
    assert 0.1 <= np.mean(np.less_equal(p_values, 0.2)) <= 0.3
    assert summary({"x": samples[0] + 4 * (np.arange(300) < 30)}, **params).p_value < 1e-3


def test_the_process_has_garels_covariance():
    loadings = process_loadings(2.0, estimated=False)
    means = np.sqrt(2) * loadings[1] / loadings[0]
    products = np.expm1(np.outer(means, means))
    expected = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
    np.testing.assert_allclose(loadings.T @ loadings, expected, atol=1e-9)


def test_the_ratio_for_a_known_null_is_the_likelihoods_maximum():
    x = np.random.default_rng(2).normal(size=400) + 1.5 * (np.arange(400) < 60)

    def loss(point):
        share, mean = point
        return -2 * np.log(1 - share + share * norm.pdf(x, mean) / norm.pdf(x)).sum()

    best = minimize(loss, [0.2, 1], bounds=[(0, 1), (-reach(400), reach(400))])
    found = summary({"x": 7 + 3 * x}, null="gaussian_process", mean=7, deviation=3, replicates=9)
    assert found.statistic == pytest.approx(-best.fun, rel=1e-3)


def test_rounded_normals_are_not_rejected_for_their_rounding():
    samples = np.random.default_rng(3).normal(size=(8, 400)).round()
    assert np.median([summary({"x": x}, replicates=19, starts=2).p_value for x in samples]) > 0.1


@pytest.mark.parametrize(
    "params",
    [
        {"null": "gaussian_process"},
        {"null": "gaussian_process", "columns": ["Top"], "clusters": 3},
        {"null": "gaussian_process", "columns": ["Top"], "model": "VII"},
        {"null_clusters": 2, "clusters": 2},
        {"mean": 0, "deviation": 1},
    ],
)
def test_requests_outside_the_tests_scope_are_refused(api, params):
    assert (
        "clusters"
        in (detail := api.refusal("mixture_test", "example:banknote", **params)["detail"])
        or "gaussian_process" in detail
    )


@pytest.mark.parametrize(
    "params",
    [{"null_clusters": 2, "replicates": 30, "starts": 2}, {"null": "gaussian_process"}, KNOWN],
)
def test_replicates_shard_exactly(params):
    data = example("faithful")
    method = MixtureTest(columns=["eruptions"], **params).resolved(data.profile)
    cloud = method.check(data)
    report, rounds = run_sharded(lambda runner: method.run(cloud, 0, runner))
    assert rounds >= 2
    assert report.summary() == analyse(method, data).summary


def test_copies_of_rows_are_used_once():
    points = np.random.default_rng(0).normal(size=(60, 2))
    plain, copied = (
        analyse(MixtureTest(replicates=19), dataset(named(points.repeat(times, axis=0)))).summary
        for times in (1, 4)
    )
    assert (copied.rows_used, copied.rows_dropped) == (60, 180)
    assert copied.statistic == pytest.approx(plain.statistic, abs=1e-3)
    assert copied.p_value == plain.p_value


@pytest.mark.parametrize(
    ("levels", "cause"), [(3, "From every start a component collapsed"), (2, "any replicate")]
)
def test_a_null_that_collapses_fails_the_job_with_the_cause(api, levels, cause):
    ratings = named(np.random.default_rng(0).integers(0, levels, (100, 3)).astype(float))
    params = {"model": "VII", "null_clusters": 3, "replicates": 3, "starts": 2}
    job = api.wait(api.submit("mixture_test", ratings, **params).json())
    assert (job["status"], job["error"]["code"]) == ("failed", "degenerate_fit")
    assert cause in job["error"]["detail"]
    assert "'null_clusters'" in job["error"]["detail"]
