import numpy as np
import pytest
from scipy.linalg import expm, subspace_angles
from scipy.optimize import minimize

from engine.core.method import analyse
from engine.core.runner import INLINE
from engine.groups.calibration import chi_square_tail, wishart
from engine.groups.common import fit_common
from engine.groups.covariances import deviance, proportional, refitted, with_axes
from engine.groups.methods.common_components import CommonComponents
from engine.groups.methods.compare_subspaces import CompareSubspaces
from engine.groups.subspaces import _leading_span, compare_subspaces, schott_statistic
from tests.support.data import PAPERS, PEERS, dataset
from tests.support.factors import column, dimensions, matches
from tests.support.groups import (
    iris,
    normal_groups,
    sampled_moments,
    schott,
    sharing_axes,
    sharing_subspace,
    table_of,
)
from tests.support.sharding import run_sharded

PAPER = PAPERS["krzanowski"]
VALUES, SPECIES = iris()
COVARIANCES = np.array([np.cov(block.T) for block in np.split(VALUES, 3)])
FREEDOM = np.full(3, 49.0)


def recomputed(name):
    return pytest.approx(PAPER[name]["value"], abs=PAPER[name]["tolerance"])


def test_flurys_statistic_and_hierarchy_on_iris(api):
    case = PEERS["cpc-iris"]
    job = api.run("common_components", "example:iris", group="Species")
    assert job.summary["statistic"] == matches(case, "chi_square")
    assert job.summary["statistic"] == recomputed("iris_cpc_likelihood_ratio")
    assert job.summary["df"] == matches(case, "df")
    assert job.summary["p_value"] == pytest.approx(case["expected"]["p_value"], rel=1e-4, abs=0)
    variances = dimensions(job.table("variances"))
    assert variances == pytest.approx(np.array([*case["expected"]["variances"].values()]), rel=1e-4)
    paper = PAPER["iris_cpc_eigenvalues"]
    assert variances == pytest.approx(np.array([*paper["value"].values()]), abs=paper["tolerance"])
    scores = dimensions(job.predict("example:iris"))
    assert scores[:50].var(axis=0, ddof=1) == pytest.approx(variances[0])
    statistics = column(job, "hierarchy", "statistic")
    assert statistics[0] == pytest.approx(146.66, abs=0.005)  # Box's M
    assert (np.diff(statistics) < 0).all()
    assert column(job, "hierarchy", "df").tolist() == [20, 18, 12, 10, 6, 0]


def test_least_squares_keeps_the_likelihoods_test(api):
    job = api.run("common_components", "example:iris", group="Species", estimator="least_squares")
    assert job.summary["least_squares_criterion"] == recomputed("iris_cpc_least_squares_criterion")
    assert job.summary["statistic"] == recomputed("iris_cpc_likelihood_ratio")


def test_affinity_and_raos_distance(api):
    case = PAPER["affinity"]
    square = np.sqrt(0.75) * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    first = square * np.sqrt(case["variances_i"]) + case["mean_difference"]
    values = np.vstack([first, square * np.sqrt(case["variances_j"])]) @ [[0.6, 0.8], [-0.8, 0.6]]
    data = table_of(values, [1] * 4 + [2] * 4)
    job = api.run("common_components", data, group="group", replicates=0)
    (pair,) = job.table("distances")
    assert (pair["affinity"], pair["rao"]) == (recomputed("affinity"), recomputed("rao_distance"))
    assert pair["matusita"] == pytest.approx(np.sqrt(2 - 2 * pair["affinity"]))
    places = dimensions(job.table("map"))
    lengths = np.linalg.norm(places[::2] - places[1::2], axis=1)
    assert lengths == pytest.approx([pair["matusita"], pair["rao"]])


@pytest.mark.parametrize("common", [1, 2])
def test_a_general_optimiser_cannot_improve_a_partial_model(common):
    data = dataset(table_of(VALUES, SPECIES))
    result = analyse(CommonComponents(group="group", common=common), data)
    axes = dimensions(result.tables["coefficients"].to_pylist()).T

    def statistic(angles):
        turn = np.zeros((4, 4))
        turn[np.triu_indices(4, 1)] = angles
        return deviance(COVARIANCES, FREEDOM, with_axes(COVARIANCES, axes @ expm(turn - turn.T)))

    assert result.summary.statistic == pytest.approx(statistic(np.zeros(6)))
    starts = np.random.default_rng(0).normal(size=(3, 6))
    assert result.summary.statistic <= min(minimize(statistic, each).fun for each in starts) + 1e-6


def test_proportional_matrices_satisfy_the_likelihood_equations():
    fitted = proportional(COVARIANCES, FREEDOM)
    factors = fitted[:, :1, :1] / fitted[0, 0, 0]
    assert fitted == pytest.approx(factors * (COVARIANCES / factors).mean(axis=0), rel=1e-4)
    traces = np.linalg.solve(fitted, COVARIANCES).trace(axis1=1, axis2=2)
    assert traces == pytest.approx([4] * 3)


def test_schotts_statistics_on_iris(api):
    jobs = [
        api.run("compare_subspaces", "example:iris", group="Species", dimensions=m) for m in (1, 2)
    ]
    assert [job.summary["statistic"] for job in jobs] == recomputed("iris_schott_statistic")
    assert [job.summary["df"] for job in jobs] == [6, 8]
    bases = np.linalg.eigh(COVARIANCES).eigenvectors[..., 2:]
    expected = [subspace_angles(bases[a], bases[b])[::-1] for a, b in [(0, 1), (0, 2), (1, 2)]]
    assert dimensions(jobs[1].table("critical_angles")) == pytest.approx(np.degrees(expected))
    values = np.linalg.eigvalsh((bases @ bases.mT).sum(axis=0))[:-3:-1]
    assert column(jobs[1], "eigenvalues", "eigenvalue") == pytest.approx(values)
    cosines = np.cos(np.radians(dimensions(jobs[1].table("angles"))))
    assert (cosines**2).sum(axis=0) == pytest.approx(values)


@pytest.mark.parametrize("width", [5, 30])
def test_schotts_statistic_follows_the_papers_formula(width):
    rng = np.random.default_rng(7)
    (sample,) = sampled_moments(rng, sharing_subspace(rng, 3, width, 2), 300, 1)
    arguments = sample.covariances, sample.freedom, 2
    assert schott_statistic(*arguments) == pytest.approx(schott(*arguments), rel=1e-9)


def test_the_leading_span_is_whole_where_eigenvalues_tie():
    turns = np.linalg.qr(np.random.default_rng(0).normal(size=(100, 40, 40))).Q
    spans = _leading_span(turns @ turns.mT, 2)
    np.testing.assert_allclose(spans.mT @ spans - np.eye(2), 0, atol=1e-12)


def test_a_column_in_tiny_units_does_not_disturb_schotts_statistic():
    rng = np.random.default_rng(1)
    (sample,) = sampled_moments(rng, sharing_subspace(rng, 3, 30, 2), 300, 1)
    small, tiny = (
        schott_statistic(sample.covariances * np.outer(units, units), sample.freedom, 2)
        for units in (np.r_[unit, np.ones(29)] for unit in (1e-4, 2e-7))
    )
    assert tiny == pytest.approx(small, rel=1e-7)


def test_axes_that_the_groups_hardly_determine_satisfy_the_likelihood_equations():
    (sample,) = sampled_moments(np.random.default_rng(0), np.array([np.eye(25)] * 3), 500, 1)
    fit = refitted(sample.covariances, sample.freedom, np.eye(25))
    rotated = fit.axes @ sample.covariances @ fit.axes.T
    ratios = (rotated / rotated.diagonal(axis1=1, axis2=2)[:, None]).sum(axis=0)
    assert fit.converged
    np.testing.assert_allclose(ratios, ratios.T, atol=1e-9)


def test_exchanged_components_are_not_passed_off_as_agreement():
    rng = np.random.default_rng(0)
    values, groups = normal_groups(rng, [np.diag([16.0, 1]), np.diag([1.0, 4])], 200)
    result = analyse(CompareSubspaces(group="group"), dataset(table_of(values, groups)))
    assert [each.code for each in result.warnings] == ["components_exchanged"]
    assert "no difference" not in result.headline


def test_the_odd_group_tops_the_gamma_plot():
    rng = np.random.default_rng(1)
    covariances = [*sharing_subspace(rng, 15, 4, 2), *sharing_subspace(rng, 1, 4, 2)]
    data = dataset(table_of(*normal_groups(rng, covariances, 100)))
    result = analyse(CompareSubspaces(group="group"), data)
    last = result.tables["gamma"].to_pylist()[-1]
    assert (last["group"], last["distance"] > last["quantile"]) == (15, True)


def test_heavy_tails_are_noticed():
    values = np.random.default_rng(2).standard_t(4, size=(600, 3)) * [1, 2, 4]
    result = analyse(CommonComponents(group="group"), dataset(table_of(values, [0, 1] * 300)))
    assert [each.code for each in result.warnings] == ["heavy_tails"]


def test_wishart_samples_have_the_right_moments():
    samples = wishart(COVARIANCES[:1], np.array([5.0]), 20_000, np.random.default_rng(3))[:, 0]
    assert samples.mean(axis=0) == pytest.approx(COVARIANCES[0], abs=0.002)
    variances = (COVARIANCES[0] ** 2 + np.outer(*[COVARIANCES[0].diagonal()] * 2)) / 5
    assert samples.var(axis=0) == pytest.approx(variances, rel=0.06)


def test_the_chi_square_law_holds_in_large_groups():
    rng, freedom = np.random.default_rng(4), np.full(3, 199.0)
    samples = wishart(sharing_subspace(rng, 3, 5, 2), freedom, 3000, rng)
    assert (
        0.035 < np.mean(chi_square_tail(schott_statistic(samples, freedom, 2), 12) < 0.05) < 0.065
    )
    samples = wishart(sharing_axes(rng, 3, 4), freedom, 1500, rng)
    statistics = [refitted(each, freedom, np.eye(4)).statistic for each in samples]
    assert 0.035 < np.mean(chi_square_tail(statistics, 12) < 0.05) < 0.07


def test_simulation_holds_the_level_where_the_law_does_not():
    rng = np.random.default_rng(5)
    samples = sampled_moments(rng, sharing_axes(rng, 8, 2), 3, 200)
    tests = [
        fit_common(each, starts=1, replicates=19, seed=at).test for at, each in enumerate(samples)
    ]
    assert np.mean([chi_square_tail(each.statistic, each.df) <= 0.05 for each in tests]) > 0.2
    assert np.mean([each.p_value <= 0.05 for each in tests]) < 0.1
    assert fit_common(samples[0]).test.replicates == 999


def test_shards_change_nothing():
    rng = np.random.default_rng(6)
    (moments,) = sampled_moments(rng, sharing_axes(rng, 3, 4, 1), 20, 1)

    def both(**options):
        common = fit_common(moments, 1, replicates=12, **options)
        return common.test, common.hierarchy, compare_subspaces(moments, 2, **options).test

    assert run_sharded(lambda runner: both(runner=runner))[0] == both()


@pytest.mark.parametrize(
    "method",
    [CommonComponents(group="group", starts=1), CompareSubspaces(group="group", dimensions=1)],
)
def test_heavy_tails_do_not_make_the_tests_reject(method):
    rng, adjusted, plain = np.random.default_rng(0), [], []
    for _ in range(60):
        values, groups = normal_groups(rng, sharing_axes(rng, 3, 3), 300, spread=0)
        values *= np.where(rng.random((900, 1)) < 0.1, 3, 1)
        data = dataset(table_of(values, groups))
        resolved = method.resolved(data.profile)
        summary = resolved.run(resolved.check(data), 0, INLINE).summary()
        adjusted.append(summary.p_value <= 0.05)
        plain.append(summary.chi_square_p_value <= 0.05)
    assert np.mean(adjusted) < 0.15 < 0.3 < np.mean(plain)
