"""`correspondence_analysis` and `transition_analysis`."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab

from engine.core.runner import INLINE
from engine.tables.correspondence import correspondence as analysed
from engine.tables.independence import independent_statistics
from tests.support.data import PAPERS, PEERS
from tests.support.factors import (
    assert_equal_scales,
    assert_same_axes,
    column,
    columns_of,
    correspondence,
    dimensions,
    eigenvalues,
    matches,
)
from tests.support.sharding import run_sharded
from tests.support.tables import LEBART, as_matrix, as_square, cells_of, printed

GREENACRE, MIRKIN = PAPERS["greenacre_clavel"], PAPERS["lebart_mirkin"]
FIRST, SECOND = "transitions_grandparents_parents", "transitions_parents_students"
COMPONENTS = {
    "ave S": "average_symmetric",
    "ave SS": "average_skew",
    "diff S": "difference_symmetric",
    "diff SS": "difference_skew",
}


def test_letters_give_the_peers_values(api):
    case, job = PEERS["ca-author"], api.run("correspondence_analysis", "example:author")
    assert eigenvalues(job) == matches(case, "eigenvalues")
    for key in ("total_inertia", "chi_square"):
        assert job.summary[key] == matches(case, key)
    assert abs(column(job, "scores", "dim1")) == matches(case, "row_abs_coordinates_axis1")
    assert column(job, "contributions", "dim1") == matches(case, "column_contributions_axis1")
    assert dimensions(job.predict("example:author")) == pytest.approx(
        dimensions(job.table("scores"))
    )
    assert_equal_scales(job.chart("symmetric"))
    assert_equal_scales(job.chart("asymmetric"))


def test_lebart_and_mirkins_tables_2_and_3(api):
    job = api.run("correspondence_analysis", as_matrix(LEBART), dimensions=6)
    assert eigenvalues(job) == printed(MIRKIN, "eigenvalues_exact")
    assert job.summary["chi_square"] == printed(MIRKIN, "chi_square")
    table = np.array(MIRKIN["table3_row_principal_coordinates"]["value"])
    assert_same_axes(dimensions(job.table("scores")), table, tolerance=0.005 / 0.8)


def test_lebart_and_mirkins_table_4(api):
    counts = 15 + 5 * np.eye(8)  # 1,000 cases, with equal margins
    job = api.run("correspondence_analysis", as_matrix(counts), replicates=2000)
    for name, key in [("mean", "table4_means"), ("deviation", "table4_standard_deviations")]:
        errors = column(job, "independence", name) - MIRKIN[key]["value"]
        assert (abs(errors) <= MIRKIN[key]["tolerance"]).all()
    names = ["eigenvalue1", "row_index1", "row_index2", "column_index1"]
    lines = job.table("replicates")
    drawn = np.array([[line[name] for name in names] for line in lines])
    correlations = np.corrcoef(drawn.T)[1]
    assert correlations[0] == printed(MIRKIN, "correlation_EV1_INR1")
    assert correlations[2] == printed(MIRKIN, "correlation_INR1_INR2")
    assert correlations[3] == printed(MIRKIN, "correlation_INR1_INC1")
    assert (drawn[:, 0] >= drawn[:, 1]).all()
    assert job.summary["p_value"] > 0.99


def test_sparse_simulations_shard_exactly():
    def draw(runner):
        return independent_statistics(np.eye(3), 2, 40, 0, runner, seconds=0.01)

    assert np.isfinite(draw(INLINE)).all()
    assert np.array_equal(run_sharded(draw)[0], draw(INLINE))


def test_stacked_tables_match_their_columns_by_name(api):
    label, *cells = columns_of(SECOND).items()
    second = api.upload(dict([label, *reversed(cells)]))
    job = api.run("correspondence_analysis", f"example:{FIRST}", stack=[second])
    assert eigenvalues(job) == printed(GREENACRE, "stacked_table_inertias")
    assert column(job, "scores", "label")[[0, 10]].tolist() == ["ho (1)", "ho (2)"]


def test_supplementary_points_lie_on_their_twins_and_empty_lines_are_named(api):
    core = np.random.default_rng(0).poisson(20, (5, 4))
    counts = np.pad(core, (0, 2))
    counts[5], counts[:, 4] = 3 * counts[1], 2 * counts[:, 2]
    extras = {"supplementary_rows": ["r5"], "supplementary_columns": ["c4"]}
    job = api.run("correspondence_analysis", as_matrix(counts), **extras)
    values, rows, columns = correspondence(core)
    assert eigenvalues(job) == pytest.approx(values)
    found = np.vstack([dimensions(job.table(name)) for name in ("scores", "loadings")])
    assert_same_axes(found, np.vstack([rows, columns]))
    assert dimensions(job.table("supplementary")) == pytest.approx(found[[1, 7]])
    details = {each["code"]: each["detail"] for each in job.result["warnings"]}
    assert "'r6'" in details["empty_row"]
    assert "'c5'" in details["empty_column"]


def test_records_are_cross_tabulated(api):
    data = columns_of("wg93")
    job = api.run("correspondence_analysis", "example:wg93", row_column="edu", column_column="A")
    test = chi2_contingency(crosstab(data["edu"], data["A"]).count)
    assert (job.summary["chi_square"], job.summary["p_value"]) == pytest.approx(test[:2])
    assert dimensions(job.predict({"edu": [2]}))[0] == pytest.approx(
        dimensions(job.table("scores"))[1]
    )


def test_a_block_diagonal_table_with_blanks(api):
    counts = block_diag([[5, 1], [2, 7]], [[3, 4], [9, 1]], [[6]]).astype(float)
    job = api.run("correspondence_analysis", as_matrix(np.where(counts, counts, np.nan)))
    assert eigenvalues(job) == pytest.approx(correspondence(counts)[0])
    assert job.summary["blocks"] == 3
    assert {"disconnected", "blank_cells"} <= set(job.warnings)


def test_an_independent_table_has_no_dimension(api):
    job = api.run("correspondence_analysis", as_matrix(np.outer([1, 3, 7], [0.1, 0.5, 0.7])))
    assert [job.summary[key] for key in ("dimensions", "total_inertia", "p_value")] == [0, 0, None]


@pytest.mark.parametrize("shape", [(30, 7), (7, 30)])
@pytest.mark.parametrize("scale", [1e-150, 1, 1e150])
def test_any_shape_and_scale_and_a_repeated_profile(shape, scale):
    counts = np.random.default_rng(0).poisson(9, shape).astype(float)
    counts[1], counts[:, 1] = 2 * counts[0], 3 * counts[:, 0]
    counts[1] = 2 * counts[0]
    values, rows, columns = correspondence(counts)
    for kept in (2, None):
        found = analysed(counts * scale, kept)
        assert found.eigenvalues == pytest.approx(values)
        both = np.vstack([found.rows.coordinates, found.columns.coordinates])
        assert_same_axes(both, np.vstack([rows, columns]))


def test_greenacre_and_clavels_table_3(api):
    job = api.run("transition_analysis", f"example:{FIRST}", second=f"example:{SECOND}")
    assert eigenvalues(job) == printed(GREENACRE, "table3_inertias")
    assert 100 * column(job, "eigenvalues", "share") == printed(GREENACRE, "table3_percentages")
    expected = [COMPONENTS[name] for name in GREENACRE["table3_classification"]["value"]]
    assert column(job, "eigenvalues", "component").tolist() == expected
    inverse = 1 + np.flatnonzero(column(job, "eigenvalues", "inverse"))
    assert inverse.tolist() == GREENACRE["inverse_dimensions"]["value"]
    inertias = {line["component"]: line["inertia"] for line in job.table("components")}
    for short, name in COMPONENTS.items():
        assert inertias[name] == printed(GREENACRE, f"inertia_{short.replace(' ', '_')}")
    assert job.summary["total_inertia"] == printed(GREENACRE, "total_inertia")
    for name in ("symmetric", "skew", "symmetric_difference", "skew_difference"):
        assert_equal_scales(job.chart(name))


def test_one_table_is_the_analysis_of_its_block_matrix(api):
    counts = cells_of(FIRST)[:7, :7]
    job = api.run("transition_analysis", as_square(counts), dimensions=20)
    values, rows, _ = correspondence(np.block([[counts, counts.T], [counts.T, counts]]))
    assert eigenvalues(job) == pytest.approx(values)
    scores, loadings = (dimensions(job.table(name)) for name in ("scores", "loadings"))
    assert scores @ scores.T == pytest.approx(rows[:7] @ rows[:7].T)
    masses = np.outer(*[column(job, "scores", "mass")] * 2)
    rebuilt = masses * (1 + scores / np.sqrt(values) @ loadings.T)
    assert rebuilt == pytest.approx(counts / counts.sum())


def test_net_flow_runs_anticlockwise(api):
    records = {"before": list("abcabcabc"), "after": list("bcabcaabc")}
    job = api.run("transition_analysis", records, row_column="before", column_column="after")
    (dots,) = (each for each in job.chart("skew")["layer"] if each["mark"]["type"] == "circle")
    places = {dot["label"]: complex(dot["x"], dot["y"]) for dot in dots["data"]["values"]}
    a, b, c = (places[label] for label in "abc")
    assert np.angle([b / a, c / b, a / c]) == pytest.approx(2 * np.pi / 3)


@pytest.mark.parametrize(
    ("method", "data", "params", "code"),
    [
        ("correspondence_analysis", as_matrix([[1, -2], [3, 4]]), {}, "negative_count"),
        ("correspondence_analysis", as_matrix([[0, np.nan], [3, 4]]), {}, "missing_count"),
        ("correspondence_analysis", as_matrix([[1, 2], [0, 0]]), {}, "table_too_small"),
        ("correspondence_analysis", as_matrix(LEBART / 7), {"replicates": 9}, "not_a_count"),
        ("correspondence_analysis", "example:author", {"supplementary_rows": [1]}, "unknown_label"),
        (
            "correspondence_analysis",
            "example:author",
            {"stack": [f"example:{FIRST}"]},
            "labels_differ",
        ),
        (
            "correspondence_analysis",
            "example:decathlon",
            {"row_column": "athlete", "column_column": "Competition"},
            "too_many_levels",
        ),
        ("transition_analysis", "example:author", {}, "not_square"),
        ("transition_analysis", as_square(LEBART), {"second": f"example:{FIRST}"}, "labels_differ"),
    ],
)
def test_refusals(api, method, data, params, code):
    assert api.refusal(method, data, **params)["code"] == code


def test_a_pivot_table_with_blanks_predicts_its_own_rows(api):
    data = {"name": [*"abc"], "x": [5, None, 2], "y": [1, 7, None], "z": [3, 3, 9]}
    job = api.run("correspondence_analysis", data)
    assert dimensions(job.predict(data)) == pytest.approx(dimensions(job.table("scores")))


def test_a_new_record_lies_at_its_row_of_the_first_table(api):
    layout = {"row_column": "A", "column_column": "B", "supplementary_rows": [5]}
    other = api.upload({name: columns_of("wg93")[name][:200] for name in "AB"})
    job = api.run("correspondence_analysis", "example:wg93", stack=[other], **layout)
    expected = [dimensions(job.table(name))[0] for name in ("scores", "supplementary")]
    assert dimensions(job.predict({"A": [1, 5]})) == pytest.approx(np.array(expected))


def test_labels_may_stand_last_or_be_empty(api):
    counts = {"a": [9, 2, 4], "b": [1, 8, 3], "c": [5, 5, 12]}
    labels = ["x", "y", "z"]
    tables = [
        {"name": labels, **counts},
        {**counts, "name": labels},
        {"text": [None] * 3, **counts},
    ]
    first, *others = (api.run("correspondence_analysis", table).summary for table in tables)
    assert others == [first, first]
