import numpy as np
import pytest
from scipy.special import softmax

from engine.core import common_axes
from engine.core.method import analyse
from engine.groups.covariances import common_components, proportional, with_axes
from engine.groups.discrimination import discriminate
from engine.groups.methods.discriminant_analysis import DiscriminantAnalysis
from engine.groups.moments import Grouped
from tests.support.data import PEERS, dataset
from tests.support.factors import column, columns_of, matches
from tests.support.groups import iris, normal_groups, sharing_axes, table_of
from tests.support.sharding import run_sharded

MODELS = ["equal", "proportional", "common", "separate"]


def allocated(values, groups, **params):
    return analyse(DiscriminantAnalysis(group="group", **params), dataset(table_of(values, groups)))


def posteriors(values, groups, model, priors, new):
    blocks = [values[groups == each] for each in np.unique(groups)]
    own, freedom = np.array([np.cov(each.T) for each in blocks]), np.bincount(groups) - 1.0
    covariances = {
        "equal": lambda: [np.average(own, axis=0, weights=freedom)] * len(own),
        "proportional": lambda: proportional(own, freedom),
        "common": lambda: with_axes(own, common_components(own, freedom, 2).fit.axes),
        "separate": lambda: own,
    }[model]()
    gaps = np.array([new - each.mean(axis=0) for each in blocks])
    squares = (gaps @ np.linalg.inv(covariances) * gaps).sum(axis=2).T
    return softmax(np.log(priors) - (squares + np.log(np.linalg.det(covariances))) / 2, axis=1)


def test_errors_match_mass(api):
    case = PEERS["cva-iris"]
    job = api.run("discriminant_analysis", "example:iris", group="Species")
    assert (job.summary["covariance"], job.summary["error_rate"]) == ("equal", 0.02)
    assert job.summary["errors"] == matches(case, "leave_one_out_errors")
    assert job.summary["resubstitution_errors"] == matches(case, "resubstitution_errors")
    assert column(job, "confusion", "rows").tolist() == [50, 48, 2, 1, 49]
    (alone,) = job.predict({name: cells[70:71] for name, cells in columns_of("iris").items()})
    fitted = job.table("assignments")[70]
    assert (alone["predicted"], fitted["group"]) == ("virginica", "versicolor")
    assert alone["probability_virginica"] == pytest.approx(fitted["probability"])


@pytest.mark.parametrize("model", MODELS)
def test_posteriors_and_leaving_out_match_plain_refits(model):
    rng = np.random.default_rng(0)
    values, groups = (each[5:] for each in normal_groups(rng, sharing_axes(rng, 3, 3), 15))
    priors = np.bincount(groups) / len(groups)
    table = allocated(values, groups, covariance=model, standardize=False).tables["assignments"]
    found = np.column_stack([table[f"probability_{each}"] for each in range(3)])
    assert found == pytest.approx(posteriors(values, groups, model, priors, values))
    expected = [
        posteriors(values[rest], groups[rest], model, priors, values[~rest]).argmax()
        for rest in ~np.eye(len(values), dtype=bool)
    ]
    assert table["cross_validated"].to_pylist() == expected != table["predicted"].to_pylist()


def test_equal_priors():
    values, groups = iris()[0][30:120], np.repeat([0, 1, 2], [20, 50, 20])
    table = allocated(values, groups, covariance="equal", priors="equal").tables["assignments"]
    expected = posteriors(values, groups, "equal", np.ones(3), values)
    assert table["probability_2"].to_numpy() == pytest.approx(expected[:, 2])


@pytest.mark.parametrize(
    ("second", "expected"),
    [([[25, 0], [0, 100]], "proportional"), ([[16, 0], [0, 0.25]], "common")],
)
def test_auto_takes_the_simplest_model_that_does_as_well(second, expected):
    sample = normal_groups(np.random.default_rng(1), [np.diag([1.0, 4]), second], 400, spread=0)
    summary = allocated(*sample).summary
    assert (summary.covariance, summary.folds) == (expected, 10)


def test_more_columns_take_no_more_sweeps_and_allocate_alike(monkeypatch):
    rng, sweep, sweeps = np.random.default_rng(4), common_axes.sweep, []
    monkeypatch.setattr(common_axes, "sweep", lambda *args: sweeps.append(1) or sweep(*args))
    counts = []
    for width in (24, 48):
        # Nearly equal eigenvalues are the slowest to settle.
        covariances = [np.diag(rng.uniform(0.8, 1.25, width)) for _ in range(3)]
        values, groups = normal_groups(rng, covariances, 300, spread=0.3)
        sweeps.clear()
        table = allocated(values, groups, covariance="common").tables["assignments"]
        counts.append(len(sweeps))
    assert counts[1] < 1.25 * counts[0]
    values /= values.std(axis=0)
    settled = posteriors(values, groups, "common", np.ones(3), values)
    assert np.mean(table["predicted"].to_numpy() == settled.argmax(axis=1)) > 0.95


def test_a_column_that_one_row_makes_vary_breaks_no_fold():
    values, groups = normal_groups(np.random.default_rng(2), [np.eye(2)] * 2, 12, spread=20)
    rare = np.isin(np.arange(24), [0, 12])
    result = allocated(np.column_stack([values, rare]), groups)
    assert result.tables["models"].num_rows == 4
    assert result.summary.errors == 0


def test_the_smallest_groups():
    result = allocated(np.array([[0.0], [1], [10], [12]]), [0, 0, 1, 1], folds=2)
    assert result.summary.errors == 0


def test_shards_change_nothing():
    rng = np.random.default_rng(3)
    values, groups = normal_groups(rng, sharing_axes(rng, 3, 3), 30)
    problem = (Grouped(values, groups, np.ones(90)), MODELS, np.ones(3), 5)
    sharded, _ = run_sharded(lambda runner: discriminate(*problem, runner=runner))
    assert (sharded.held_out == discriminate(*problem).held_out).all()


def test_frequencies_are_left_out_like_repeated_rows():
    rng = np.random.default_rng(3)
    values, groups = normal_groups(rng, [np.eye(2), 2 * np.eye(2)], 12, spread=0.5)
    counts = rng.integers(1, 6, len(groups))
    method = DiscriminantAnalysis(group="group", weights="n", weight_kind="frequency")
    weighted = analyse(method, dataset(table_of(values, groups) | {"n": counts}))
    repeated = allocated(values.repeat(counts, axis=0), groups.repeat(counts))
    expected = repeated.summary.model_dump() | {"rows_used": len(groups)}
    assert weighted.summary.model_dump() == pytest.approx(expected)
    assert weighted.tables["confusion"].equals(repeated.tables["confusion"])


def test_a_table_of_large_counts_keeps_every_cell_in_every_fit():
    counts = {"x": [0, 1, 0, 1], "group": list("aabb"), "n": [9003, 997, 2001, 7999]}
    method = DiscriminantAnalysis(group="group", weights="n", weight_kind="frequency")
    summary = analyse(method, dataset(counts)).summary
    assert (summary.errors, summary.error_rate, summary.folds) == (2998, 2998 / 20_000, 10)


def test_equal_priors_give_each_group_an_equal_part_in_the_error_rate():
    groups = np.repeat([0, 1], [285, 15])
    values = np.random.default_rng(0).normal(size=(300, 1)) + groups[:, None]
    found = allocated(values, groups, priors="equal")
    wrong = found.tables["assignments"]["cross_validated"].to_numpy() != groups
    assert found.summary.error_rate == pytest.approx((wrong[:285].mean() + wrong[285:].mean()) / 2)
    assert found.summary.baseline_error_rate == 0.5
