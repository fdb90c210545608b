import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from engine.clustering.methods.gaussian_mixture import GaussianMixture
from engine.clustering.mixtures.models import MODELS
from engine.clustering.mixtures.repeats import find_repeats
from engine.core.method import analyse
from tests.support.data import PEERS, dataset, example
from tests.support.mixtures import agreement, named, normal_sample
from tests.support.sharding import run_sharded

COLUMNS = PEERS["gmm-banknote-bic"]["columns"]
NOTES = example("banknote").numbers(COLUMNS)


def fit(points, weights=None, **params):
    columns = named(points) | ({} if weights is None else {"w": weights})
    params = {"starts": 10, "weights": None if weights is None else "w", **params}
    return analyse(GaussianMixture(**params), dataset(columns))


def assigned(result):
    return result.tables["assignments"]["cluster"].to_numpy()


def codes(result):
    return {notice.code for notice in result.warnings}


def two_clusters(rows, columns):
    points = np.random.default_rng(9).normal(size=(rows, columns))
    points[::2, 0] += 8
    return points


def parameters(result):
    """Means and covariance matrices, from the public tables."""
    clusters = result.summary.clusters
    means = result.tables["means"]["mean"].to_numpy().reshape(clusters, -1)
    matrices = np.zeros((clusters, means.shape[1], means.shape[1]))
    for cell in result.tables["covariances"].to_pylist():
        a, b = int(cell["first"][1:]), int(cell["second"][1:])
        matrices[cell["cluster"] - 1, [a, b], [b, a]] = cell["covariance"]
    return means, matrices


def log_densities(points, result):
    pairs = zip(*parameters(result), strict=True)
    return np.transpose([multivariate_normal(*pair).logpdf(points) for pair in pairs])


@pytest.fixture(scope="module")
def banknotes(api):
    return api.run("gaussian_mixture", "example:banknote")


def test_each_model_reaches_the_best_known_maximum_on_its_own(api):
    gaps = []
    for model in MODELS:
        for clusters in (2, 3):
            expected = PEERS[f"gmm-banknote-{model}-{clusters}"]["expected"]
            job = api.run("gaussian_mixture", "example:banknote", models=[model], clusters=clusters)
            assert job.summary["log_likelihood"] >= expected["loglik"] - 0.01
            assert job.summary["parameters"] == expected["df"]
            gaps.append(abs(job.summary["log_likelihood"] - expected["best_known_loglik"]))
    assert max(gaps) < 0.01


def test_the_default_search_ranks_every_candidate(banknotes):
    candidates, expected = banknotes.table("candidates"), PEERS["gmm-banknote-bic"]["expected"]
    assert len(candidates) == 14 * 9
    assert banknotes.summary["bic"] == candidates[0]["bic"] <= 0.02 - expected["bic"]
    assert (banknotes.summary["model"], banknotes.summary["clusters"]) == ("VVE", 3)
    assert [each["size"] for each in banknotes.table("clusters")] == [99, 85, 16]
    assert set(banknotes.result["charts"]) == {"bic", "clusters"}
    near = []
    for each in candidates:
        if case := PEERS.get(f"gmm-banknote-{each['model']}-{each['clusters']}"):
            assert each["log_likelihood"] >= case["expected"]["loglik"] - 0.01
            near.append(each["log_likelihood"] > case["expected"]["best_known_loglik"] - 0.5)
    assert np.mean(near) >= 0.9


def test_noise_is_cluster_zero(api):
    expected = PEERS["gmm-banknote-noise"]["expected"]
    job = api.run("gaussian_mixture", "example:banknote", models=["VVV"], clusters=2, noise=True)
    assert job.summary["log_likelihood"] >= expected["best_known_loglik"] - 0.01
    assert job.summary["parameters"] == expected["df"]
    noise = job.table("clusters")[0]
    assert (noise["cluster"], noise["proportion"]) == (0, job.summary["noise_proportion"])
    assert job.predict({name: [1e300] for name in COLUMNS})[0]["cluster"] == 0


def test_a_row_scores_the_same_alone_or_in_a_batch(banknotes):
    assignments = banknotes.table("assignments")
    assert banknotes.predict("example:banknote") == assignments
    alone = banknotes.predict(dict(zip(COLUMNS, NOTES[69, :, None], strict=True)))
    assert alone == [assignments[69] | {"row": 1}]


@pytest.mark.parametrize("model", MODELS)
def test_the_reported_parameters_give_the_likelihood_and_obey_the_model(model):
    points, _ = normal_sample(np.random.default_rng(1), 300, 5, 3)
    result = fit(points, models=[model], clusters=3, starts=2)
    scores = log_densities(points, result) + np.log(result.summary.proportions)
    totals = logsumexp(scores, axis=1)
    assert result.summary.log_likelihood == pytest.approx(totals.sum(), abs=1e-4)
    posterior = result.tables["assignments"]["probability_1"]
    np.testing.assert_allclose(posterior, np.exp(scores[:, 0] - totals), atol=1e-5)
    matrices = parameters(result)[1]
    volumes = np.linalg.det(matrices) ** (1 / 5)
    shapes = np.linalg.eigvalsh(matrices) / volumes[:, None]
    assert np.allclose(volumes, volumes[0]) == (model[0] == "E")
    assert np.allclose(shapes, shapes[0]) == (model[1] != "V")
    assert np.allclose(matrices @ matrices[0], matrices[0] @ matrices) == (model[2] != "V")


def test_a_fixed_partition_of_spheres_is_k_means():
    case = PEERS["kmeans-iris-3"]
    points = example("iris").numbers(case["columns"])
    result = fit(points, models=["EII"], clusters=3, likelihood="fixed_partition")
    within = ((points - parameters(result)[0][assigned(result) - 1]) ** 2).sum()
    assert within == pytest.approx(case["expected"]["within_ss"])
    expected = -points.size / 2 * (np.log(2 * np.pi * within / points.size) + 1)
    assert result.summary.log_likelihood == pytest.approx(expected)


@pytest.mark.parametrize("noise", [False, True])
@pytest.mark.parametrize("likelihood", ["fixed_partition", "random_partition"])
def test_partition_likelihoods_are_bocks_criteria_and_find_the_clusters(likelihood, noise):
    points, labels = normal_sample(np.random.default_rng(2), 300, 3, 3, separation=6)
    result = fit(points, models=["VVV"], clusters=[1, 2, 3, 4], likelihood=likelihood, noise=noise)
    cluster = assigned(result)
    assert result.summary.clusters == 3
    assert agreement(labels, cluster) > 0.9
    uniform = np.full(300, -np.log(np.ptp(points, axis=0)).sum())
    expected = np.c_[uniform, log_densities(points, result)][np.arange(300), cluster].sum()
    if likelihood == "random_partition":
        expected += np.log(np.bincount(cluster)[cluster] / 300).sum()
    assert result.summary.log_likelihood == pytest.approx(expected)


@pytest.mark.parametrize(
    ("model", "scale", "offset"),
    [
        ("VVE", 1e-150, 0),
        ("VEV", 1e150, 0),
        ("EVE", 1, 1e9),
        ("VVV", 10.0 ** np.array([-150, -8, 0, 3, 9, 150]), 0),
        ("VEI", 10.0 ** np.array([-150, -8, 0, 3, 9, 150]), 0),
    ],
)
def test_units_and_offsets_change_nothing(model, scale, offset):
    plain, other = (fit(x, models=[model], clusters=3) for x in (NOTES, NOTES * scale + offset))
    shift = len(NOTES) * np.log(scale * np.ones(6)).sum()
    assert other.summary.log_likelihood + shift == pytest.approx(plain.summary.log_likelihood)
    assert (assigned(other) == assigned(plain)).all()


def test_every_model_copes_with_columns_on_very_different_scales():
    result = fit(NOTES * 10.0 ** np.array([-9, -4, 0, 0, 5, 9]), clusters=2, starts=4)
    found = {each["model"]: each for each in result.tables["candidates"].to_pylist()}
    assert {each["status"] for each in found.values()} == {"fitted"}
    for nested in (["EEE", "EVE", "VVE", "VVV"], ["EEE", "EEV", "VEV", "VVV"]):
        assert np.diff([found[model]["log_likelihood"] for model in nested]).min() > -1e-3


def test_weights_count_as_rows_or_as_shares():
    rng = np.random.default_rng(3)
    points, weights = normal_sample(rng, 150, 2, 2, separation=4)[0], rng.integers(0, 4, 150)
    params = {"models": ["VEV"], "clusters": 2}
    repeated = fit(points.repeat(weights, axis=0), **params)
    assert fit(points, weights, weight_kind="frequency", **params).summary.bic == pytest.approx(
        repeated.summary.bic
    )
    sampled = fit(points, weights * 1e-9, **params)
    np.testing.assert_allclose(parameters(sampled)[0], parameters(repeated)[0], rtol=1e-4)


@pytest.mark.parametrize("columns", [1, 2])
def test_rounding_is_not_taken_for_clusters(columns):
    result = fit(np.random.default_rng(4).normal(size=(500, columns)).round(), starts=4)
    assert result.summary.clusters == 1
    # A component that settled on one value would gain hundreds.
    for each in result.tables["candidates"].to_pylist():
        if each["log_likelihood"] is None:
            assert each["status"] in ("degenerate", "too_few_rows")
        else:
            assert each["log_likelihood"] < result.summary.log_likelihood + 60


@pytest.mark.parametrize(
    ("points", "clusters"),
    [
        (two_clusters(600, 2) / 2, 2),
        (two_clusters(1000, 3) / 1.5, 2),
        (two_clusters(2000, 3)[1::2] @ [[2, 2], [0.3, 0], [0, 0.3]], 1),
    ],
)
def test_coarse_rounding_makes_no_stripes_in_any_direction(points, clusters):
    result = fit(points.round(), clusters=[1, 2, 3, 4, 5, 6], starts=3)
    assert result.summary.clusters == clusters
    assert "copied_rows" not in codes(result)


def test_a_narrow_fit_to_rounded_rows_is_scored_by_its_probabilities():
    points = np.random.default_rng(10).normal(0, 0.35, (2000, 1)).round()
    result, grid = fit(points, models=["EII"], clusters=1), np.arange(-9.0, 10)[:, None]
    expected = log_densities(points, result).sum() - 2000 * logsumexp(log_densities(grid, result))
    assert result.summary.log_likelihood == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize("columns", [1, 3, 12])
def test_rows_that_rounding_made_equal_are_not_copies(columns):
    rng = np.random.default_rng(12)
    for deviation in (0.25, 0.3, 0.4, 1, 10):
        assert find_repeats(rng.normal(0, deviation, (300, columns)).round()).copies == 1


def test_copies_of_rows_are_no_further_evidence():
    points, params = two_clusters(100, 2), {"clusters": [1, 2, 3, 4, 5], "starts": 3}
    plain, copied = fit(points, **params), fit(points.repeat(5, axis=0), **params)
    assert copied.tables["candidates"]["score"][0].as_py() == pytest.approx(5 * plain.summary.bic)
    usual_penalty = copied.summary.parameters * np.log(5 * len(points))
    assert copied.summary.bic == pytest.approx(usual_penalty - 2 * copied.summary.log_likelihood)
    assert codes(copied) - codes(plain) == {"copied_rows"}
    resampled = fit(points[np.random.default_rng(11).integers(100, size=600)], **params)
    assert resampled.summary.clusters == 2


@pytest.mark.parametrize("shape", [(12, 1), (20, 2), (30, 3)])
def test_a_few_rows_of_noise_are_not_cut_into_many_clusters(shape):
    samples = np.random.default_rng(8).normal(size=(5, *shape))
    assert np.median([fit(points, starts=3).summary.clusters for points in samples]) == 1


def test_a_heap_of_equal_rows_is_no_cluster_but_a_tight_one_is():
    rng = np.random.default_rng(5)
    cloud, params = rng.normal(size=(300, 2)), {"models": ["VVV"], "clusters": [1, 2]}
    heaped = fit(np.r_[cloud, np.full((20, 2), 0.5)], **params)
    assert np.linalg.eigvalsh(parameters(heaped)[1]).min() > 1e-3
    tight = fit(np.r_[cloud, rng.normal(0.5, 1e-6, (20, 2))], **params)
    assert np.bincount(assigned(tight)).tolist() == [0, 300, 20]


def test_more_columns_than_rows_leave_the_diagonal_models():
    points, labels = normal_sample(np.random.default_rng(6), 30, 60, 2)
    result = fit(points, clusters=[1, 2, 40], starts=2)
    assert agreement(labels, assigned(result)) == 1
    for each in result.tables["candidates"].to_pylist():
        impossible = each["model"][2] != "I" or each["clusters"] == 40
        assert (each["status"] == "too_few_rows") == impossible


def test_a_search_on_a_subsample_finds_a_rare_cluster_and_shards_exactly():
    rng = np.random.default_rng(7)
    points = np.r_[normal_sample(rng, 30_000, 2, 2, 5)[0], rng.normal(90, 1, (12, 2))]
    data = dataset(named(points))
    method = GaussianMixture(models=["VII", "VVV"], clusters=[2, 3], starts=3).resolved(
        data.profile
    )
    cloud = method.check(data)
    inline = analyse(method, data)
    assert np.bincount(assigned(inline))[3] == 12
    report, rounds = run_sharded(lambda runner: method.run(cloud, 0, runner))
    assert rounds > 4
    assert report.summary() == inline.summary


@pytest.mark.parametrize(
    ("change", "params", "code", "column"),
    [
        (lambda x: x * 0 + 1, {"columns": ["x0", "z"]}, "constant_column", "z"),
        (lambda x: x * 0, {"columns": ["x0", "z"], "models": ["EII"]}, "constant_column", "z"),
        (lambda x: 2 * x + 1, {}, "collinear_column", "z"),
        (np.sin, {"models": ["VVV"], "clusters": 30}, "too_few_distinct_rows", None),
    ],
)
def test_bad_data_is_refused_by_name(api, change, params, code, column):
    problem = api.refusal("gaussian_mixture", named(NOTES) | {"z": change(NOTES[:, 0])}, **params)
    assert problem["code"] == code
    assert problem["errors"][0].get("column") == column


def test_one_cluster_stands_in_when_every_candidate_collapses():
    result = fit(np.c_[[0] * 50 + [1] * 30 + [900] * 50 + [901]], models=["VII"], clusters=2)
    assert result.tables["candidates"]["status"].to_pylist() == ["fitted", "degenerate"]
    assert result.summary.clusters == 1
    assert "degenerate_fit" in codes(result)
    assert result.headline.startswith("Every candidate collapsed")


def test_noise_gives_way_when_nothing_can_be_fitted_beside_it():
    summary = fit(NOTES[[0, 150], 1:4], noise=True).summary
    assert (summary.clusters, summary.noise_proportion) == (1, None)


def test_starts_are_those_asked_for():
    summary = fit(NOTES, models=["EEE"], clusters=2, starts=7).summary
    assert 0 < summary.starts_reaching_best <= summary.starts == 7
    assert summary.restarts_reaching_best <= summary.restarts == 21
