import numpy as np
import pytest
from scipy import stats

from tests.support.data import PEERS
from tests.support.groupings import blobs, clusters_of, named, run


def by_key(lines):
    return {
        f"{line['group']}|{line['column']}" + (f"={line['level']}" if line["level"] else ""): line[
            "test_value"
        ]
        for line in lines
    }


def described(columns, **params):
    result = run("describe_clusters", columns, group="g", **params)
    return by_key(result.tables["test_values"].to_pylist())


def sample(rows=60):
    rng = np.random.default_rng(3)
    group = rng.integers(3, size=rows)
    kind = np.array(["é", "b", "c"])[(group + rng.binomial(1, 0.3, rows)) % 3]
    return {"g": group, "x": group + rng.normal(size=rows), "kind": kind}


def test_factominers_catdes(api):
    case = PEERS["catdes-loire_wine"]
    job = api.run("describe_clusters", "example:loire_wine", group="Label", columns=case["columns"])
    expected = case["expected"]["numeric_test_values"] | case["expected"]["category_test_values"]
    assert by_key(job.table("test_values")) == pytest.approx(expected, abs=1e-6)


def test_columns_have_the_usual_tests():
    data = sample()
    lines = run("describe_clusters", data, group="g").tables["columns"].to_pylist()
    counts = stats.contingency.crosstab(data["g"], data["kind"]).count
    assert {line["column"]: line["p_value"] for line in lines} == pytest.approx(
        {
            "x": stats.f_oneway(*(data["x"][data["g"] == g] for g in range(3))).pvalue,
            "kind": stats.chi2_contingency(counts).pvalue,
        },
        rel=1e-9,
        abs=0,
    )


def test_tails_below_the_smallest_float_stay_finite():
    group = np.arange(6000) % 2
    value = described({"g": group, "same": group}, categorical=["same"])["0|same=0"]
    exact = stats.hypergeom.logpmf(3000, 6000, 3000, 3000) - np.log(2)
    assert stats.norm.logsf(value) == pytest.approx(exact)


def test_weights_are_repeats_or_have_no_scale():
    data, counts = sample(), np.arange(60) % 4
    repeated = described({name: np.repeat(cells, counts) for name, cells in data.items()})
    counted = described(data | {"w": counts}, weights="w", weight_kind="frequency")
    assert counted == pytest.approx(repeated)
    assert described(data | {"w": np.full(60, 0.3)}, weights="w") == pytest.approx(described(data))


@pytest.mark.parametrize(("unit", "offset"), [(1e-150, 0), (1e150, 0), (1, 1e9)])
def test_units_do_not_matter(unit, offset):
    data = sample()
    assert described(data | {"x": data["x"] * unit + offset}) == pytest.approx(
        described(data), abs=1e-5
    )


def test_each_column_uses_its_observed_rows():
    data, early = sample(), np.arange(60) < 30
    gappy = {"x": np.where(early, data["x"], np.nan), "kind": np.where(early, None, data["kind"])}
    halves = [
        described({"g": data["g"][rows], name: data[name][rows]})
        for name, rows in (("x", early), ("kind", ~early))
    ]
    assert described(data | gappy) == pytest.approx(halves[0] | halves[1])


def test_a_constant_is_named_and_an_unobserved_group_is_empty():
    data = {"g": [1, 1, 2, 2, 3], "x": [1, 2, 3, 5, None], "y": [1, 2, None, None, None]}
    result = run("describe_clusters", data | {"flat": [7] * 5}, group="g")
    values = by_key(result.tables["test_values"].to_pylist())
    assert [key for key, value in values.items() if value is not None] == ["1|x", "2|x"]
    assert "'flat'" in result.warnings[0].detail


@pytest.fixture(scope="module")
def clustered(api):
    """A clustering of data with an incomplete first row, and a column called `cluster`."""
    points, truth = blobs(np.random.default_rng(0), 90)
    points[0, 0] = np.nan
    data = named(points) | {"cluster": np.array(["a", "b", "c"])[truth]}
    return data, api.run("ward_clustering", data, clusters=3)


def test_assignments_are_described_by_the_original_columns(api, clustered):
    data, job = clustered
    names = ["x0", "source.cluster"]
    chained = api.run("describe_clusters", job.reference("assignments"), columns=names)
    by_hand = {"g": clusters_of(job), "x0": data["x0"][1:], names[1]: data["cluster"][1:]}
    assert by_key(chained.table("test_values")) == pytest.approx(described(by_hand))


def test_assignments_without_columns_list_those_to_name(api, clustered):
    problem = api.refusal("describe_clusters", clustered[1].reference("assignments"))
    assert problem["code"] == "columns_required"
    assert "'x0', 'x1', 'source.cluster'" in problem["detail"]


def test_assignments_are_compared_with_a_grouping_and_with_a_second_clustering(api, clustered):
    data, job = clustered
    again = api.run("density_clustering", job.reference("assignments"), columns=["x0", "x1"])
    for source, second in [
        (job, "source.cluster"),
        (again, "source.cluster"),
        (again, "source.source.cluster"),
    ]:
        reference = source.reference("assignments")
        summary = api.run("compare_partitions", reference, first="cluster", second=second).summary
        assert (summary["adjusted_rand"], summary["p_value"], summary["rows_used"]) == (1, 1e-4, 89)
    assert [line["row"] for line in again.table("assignments")] == list(range(2, 91))
    assert [line["cluster"] for line in again.predict(data)] == [None, *clusters_of(again)]


def test_a_fit_on_assignments_predicts_through_the_clustering(api, clustered):
    data, job = clustered
    columns = ["cluster", "source.cluster"]
    central = api.run("central_partition", job.reference("assignments"), columns=columns)
    assert [line["cluster"] for line in central.predict(data)] == [None, *clusters_of(job)]
