import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from engine.core.method import analyse
from engine.search.methods.robust_mds import RobustMds
from tests.support.data import HEADLINE, dataset
from tests.support.scaling import as_columns, planted, stress_of, with_gaps, without_cases

EURODIST = HEADLINE["robust_mds"]["datasets"][0]["cases"]


def points_of(rows):
    return np.array([[row[name] for name in row if name.startswith("dim")] for row in rows])


def scaled(columns, **params):
    return analyse(RobustMds(**params), dataset(columns))


def observations(values):
    return {f"x{at}": column for at, column in enumerate(np.transpose(values))}


@pytest.mark.parametrize("case", EURODIST, ids=lambda case: case["exclude"])
def test_eurodist(api, case):
    job = api.run("robust_mds", "example:eurodist", exclude=case["exclude"])
    assert job.summary["excluded"] == case["excluded"]
    assert job.summary["stress"] == pytest.approx(case["stress"], rel=2e-5)
    runner_up = case["runner_up"] and pytest.approx(case["runner_up"], rel=2e-5)
    assert job.summary["runner_up_stress"] == runner_up
    assert job.summary["full_stress"] == pytest.approx(EURODIST[0]["stress"], rel=2e-5)
    assert job.summary["exact"]
    curve = [row["stress"] for row in job.table("stress_by_exclusions")]
    expected = [each["stress"] for each in EURODIST[: case["exclude"] + 1]]
    assert curve == pytest.approx(expected, rel=2e-5)


def test_the_tables_bear_out_the_summary(api):
    matrix = with_gaps(1000 * planted(20, bad=2), 0.1)
    job = api.run("robust_mds", as_columns(matrix))
    summary, after = job.summary, points_of(job.table("coordinates"))[2:]
    assert summary["excluded"] == job.table("best_subsets")[0]["excluded"] == ["c0", "c1"]
    assert summary["missing_pairs"] == np.isnan(matrix).sum() // 2
    assert stress_of(after, matrix[2:, 2:]) == pytest.approx(summary["stress"])
    before = points_of(job.table("full_coordinates"))
    assert stress_of(before, matrix) == pytest.approx(summary["full_stress"])
    assert np.corrcoef(after.T)[0, 1] == pytest.approx(0, abs=1e-9)

    influence = job.table("influence")
    alone = scaled(as_columns(without_cases(matrix, [1])), exclude=0).summary.stress
    assert influence[1]["stress_without"] == pytest.approx(alone, rel=1e-3)
    assert [row["case_stress"] > 0.1 for row in influence] == [row["excluded"] for row in influence]

    in_three = scaled(as_columns(matrix[2:, 2:]), exclude=0, dimensions=3).summary.stress
    by_dimension = [row["stress"] for row in job.table("stress_by_dimension")]
    assert by_dimension[1:3] == pytest.approx([summary["stress"], in_three], rel=0.02)
    assert len(job.chart("map")["hconcat"]) == 2
    assert len(job.chart("shepard")["layer"][0]["data"]["values"]) == 190 - summary["missing_pairs"]


def test_pairs_name_the_known_faults_of_eurodist(api):
    job = api.run("robust_mds", "example:eurodist", unit="pairs", exclude=2)
    assert job.summary["excluded"] == [["Athens", "Rome"], ["Cologne", "Geneva"]]
    assert job.summary["subsets_evaluated"] == 210 * 209 // 2
    assert job.table("excluded_pairs")[0]["dissimilarity"] == pytest.approx(817)


def test_a_spent_budget_is_reported(api):
    job = api.run("robust_mds", "example:eurodist", exclude=5, budget=50, scaling="ordinal")
    assert (job.summary["exact"], job.warnings) == (False, ["not_exact"])


def test_observations_keep_their_labels_and_rows(api):
    columns = {"name": list("abcde"), "x": [0, 3, None, 0, 3], "y": [0, 0, 1, 4, 4]}
    job = api.run("robust_mds", columns, input="observations")
    rows = job.table("coordinates")
    assert [(row["row"], row["label"]) for row in rows] == [(1, "a"), (2, "b"), (4, "d"), (5, "e")]
    assert pdist(points_of(rows)) == pytest.approx([3, 4, 5, 5, 4, 3])
    assert (job.summary["rows_used"], job.summary["rows_dropped"]) == (4, 1)


@pytest.mark.parametrize(
    ("metric", "between"),
    [
        ("manhattan", lambda a, b: np.abs(a - b).sum()),
        ("chebyshev", lambda a, b: np.abs(a - b).max()),
        ("cosine", lambda a, b: 1 - a @ b / np.sqrt((a @ a) * (b @ b))),
        ("correlation", lambda a, b: 1 - np.corrcoef(a, b)[0, 1]),
        ("bray_curtis", lambda a, b: np.abs(a - b).sum() / (a + b).sum()),
        ("jaccard", lambda a, b: 1 - np.mean((a * b)[a + b > 0] > 0)),
    ],
)
def test_each_metric_is_its_formula(metric, between):
    values = np.random.default_rng(0).poisson(1.5, (9, 7)).astype(float)
    result = scaled(observations(values), input="observations", metric=metric, exclude=0)
    points = points_of(result.tables["coordinates"].to_pylist())
    matrix = squareform(pdist(values, between))
    assert stress_of(points, matrix) == pytest.approx(result.summary.stress)


@pytest.mark.parametrize("factor", [1e-150, 1e150])
def test_units_do_not_matter(factor):
    matrix = planted(18, bad=1)
    plain, other = (scaled(as_columns(matrix * each)) for each in (1, factor))
    assert other.summary.excluded == plain.summary.excluded == ["c0"]
    expected, found = (points_of(each.tables["coordinates"].to_pylist()) for each in (plain, other))
    np.testing.assert_allclose(found / factor, expected, atol=1e-4)


def test_standardized_observations_ignore_units_offsets_and_constant_columns():
    values = np.random.default_rng(0).normal(size=(12, 3))
    moved = np.column_stack([values * [1e-170, 1e170, 1] + [0, 0, 1e9], np.full(12, 0.1)])
    found = scaled(observations(moved), input="observations", standardize=True, exclude=0)
    expected = scaled(as_columns(squareform(pdist(values, "seuclidean"))), exclude=0)
    assert found.summary.stress == pytest.approx(expected.summary.stress, rel=1e-5)


@pytest.mark.parametrize("scaling", ["metric", "ordinal"])
def test_duplicate_cases_share_a_place(scaling):
    twice = np.tile(np.arange(10), 2)
    result = scaled(as_columns(planted(10, noise=0.1)[twice][:, twice]), scaling=scaling)
    points = points_of(result.tables["coordinates"].to_pylist())
    assert result.summary.excluded == []
    np.testing.assert_allclose(points[:10], points[10:], atol=1e-4)


def test_a_case_with_too_few_distances_is_named():
    matrix = planted(10)
    matrix[9, 1:9] = matrix[1:9, 9] = np.nan
    (warning,) = scaled(as_columns(matrix), exclude=0).warnings
    assert warning.code == "loosely_placed"
    assert "'c9'" in warning.detail


def test_a_collapsed_ordinal_map_is_pointed_out():
    exact = squareform(pdist(np.vstack([[9, 9], np.random.default_rng(0).random((14, 2))])))
    noisy = exact * planted(15, noise=0.1) / (planted(15, noise=0) + np.eye(15))
    for matrix, exclude, excluded, codes in (
        (noisy, 0, [], ["degenerate_map"]),
        (noisy, "auto", [], ["degenerate_map"]),
        (noisy, 1, ["c0"], ["degenerate_full_map"]),
        (exact, "auto", [], []),
    ):
        result = scaled(as_columns(matrix), scaling="ordinal", exclude=exclude)
        assert result.summary.excluded == excluded
        assert [warning.code for warning in result.warnings] == codes


def test_the_stress_by_dimension_is_that_of_the_map_shown_in_place_of_a_collapsed_one():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(16, 3)) + 40 * (np.arange(16) % 2)[:, None]
    matrix = squareform(pdist(points) * rng.lognormal(0, 0.15, 120))
    result = scaled(as_columns(matrix), scaling="ordinal", dimensions=3, exclude=0)
    assert [warning.code for warning in result.warnings] == ["degenerate_map"]
    assert result.tables["stress_by_dimension"]["stress"][2].as_py() == result.summary.stress


def changed(cells, value):
    matrix = planted(8)
    for cell in cells:
        matrix[cell] = value
    return as_columns(matrix)


SQUARE = changed([], 0)
ROWS = {"x": [0, 1, 2, 4], "y": [0, 3, -1, 2]}


@pytest.mark.parametrize(
    ("data", "params", "code", "named"),
    [
        (changed([(1, 2)], 9), {}, "asymmetric_matrix", "row 'c1', column 'c2' holds 9"),
        (changed([(1, 2), (2, 1)], -1), {}, "negative_dissimilarity", "column 'c2'"),
        (changed([np.s_[:6, 6:], np.s_[6:, :6]], np.nan), {}, "disconnected_matrix", "'c6', 'c7'"),
        (SQUARE | {"c3": ["1"] * 7 + ["far"]}, {}, "stray_value", "'far'"),
        (as_columns(np.zeros((4, 4))), {}, "constant_dissimilarities", "zero"),
        (as_columns(1 - np.eye(4)), {"scaling": "ordinal"}, "constant_dissimilarities", "order"),
        ("example:faithful", {}, "not_square", "'observations'"),
        (SQUARE, {"exclude": 5}, "too_many_excluded", "at most 4"),
        (SQUARE, {"exclude": 17, "unit": "pairs"}, "too_many_excluded", "keep 3"),
        (SQUARE, {"dimensions": 8}, "too_few_cases", "found 8"),
        (SQUARE, {"metric": "cosine"}, "needs_observations", "'metric'"),
        (ROWS, {"input": "observations", "metric": "cosine"}, "undefined_dissimilarity", "Row 1"),
        (ROWS, {"input": "observations", "metric": "jaccard"}, "undefined_dissimilarity", "Row 3"),
        ({"x": [2, 2, 2]}, {"input": "observations"}, "constant_dissimilarities", "the same"),
    ],
)
def test_bad_input_is_refused_at_submission(api, data, params, code, named):
    problem = api.refusal("robust_mds", data, **params)
    assert problem["code"] == code
    assert named in problem["detail"]


def test_a_search_that_could_never_finish_is_refused(api):
    problem = api.refusal("robust_mds", as_columns(planted(80)), exclude=30, budget=10**400)
    assert "Lower 'budget'" in problem["detail"]
