"""`pca`, `mca` and `famd`."""

import tracemalloc

import numpy as np
import pytest
from scipy.stats import spearmanr

from engine.components.decomposition import principal_axes
from engine.components.principal import principal_components
from engine.components.variables import Variables
from tests.support.data import PEERS
from tests.support.factors import (
    assert_equal_scales,
    assert_same_axes,
    column,
    columns_of,
    correspondence,
    dimensions,
    eigenvalues,
    indicators,
    matches,
    named,
)

QUESTIONS = ["A", "B", "C", "D"]


def correlated(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)) @ rng.normal(size=(columns, columns))


@pytest.mark.parametrize("kind", ["correlation", "covariance"])
def test_pca_gives_the_peers_values(api, kind):
    case = PEERS[f"pca-decathlon-{kind}"]
    job = api.run("pca", "example:decathlon", columns=case["columns"], **case["settings"])
    assert eigenvalues(job) == matches(case, "eigenvalues")
    assert abs(column(job, "correlations", "dim1")) == matches(case, "abs_correlations_axis1")
    assert job.table("scores")[0]["label"] == "SEBRLE"
    assert_equal_scales(job.chart("rows"))
    assert_equal_scales(job.chart("columns"))


def test_mca_gives_the_peers_values(api):
    case = PEERS["mca-wg93"]
    job = api.run("mca", "example:wg93", supplementary=["sex", "age", "edu"])
    assert job.job["params"]["columns"] == case["columns"]
    assert eigenvalues(job) == matches(case, "eigenvalues")
    adjusted = column(job, "eigenvalues", "adjusted_eigenvalue")
    assert adjusted[adjusted > 0] == matches(case, "adjusted_eigenvalues")
    assert job.summary["adjusted_total"] == matches(case, "greenacre_adjusted_total")
    assert job.summary["total_inertia"] == matches(case, "total_inertia")
    assert column(job, "associations", "dim1") == matches(case, "eta2_axis1")


def test_famd_gives_the_peers_values(api):
    case = PEERS["famd-loire_wine"]
    job = api.run("famd", "example:loire_wine", columns=case["columns"])
    assert eigenvalues(job) == matches(case, "eigenvalues")
    assert job.summary["total_inertia"] == matches(case, "total_inertia")
    criterion = dimensions(job.table("associations")).sum(axis=0)
    assert criterion == pytest.approx(eigenvalues(job)[:5])


def test_pca_tables_follow_their_definitions(api):
    values = correlated(40, 4)
    group = np.arange(40) % 3
    data = named(values) | {"copy": 5 * values[:, 0] + 1, "group": group}
    job = api.run("pca", data, supplementary=["copy", "group"], categorical=["group"])
    standard = (values - values.mean(axis=0)) / values.std(axis=0)
    left, singular, right = np.linalg.svd(standard, full_matrices=False)
    scores, loadings = dimensions(job.table("scores")), dimensions(job.table("loadings"))
    assert_same_axes(scores, left * singular)
    assert loadings == pytest.approx(np.corrcoef(values.T, scores.T)[:4, 4:])
    assert (loadings.max(axis=0) >= -loadings.min(axis=0)).all()
    assert dimensions(job.table("contributions")) == pytest.approx(right.T**2)
    assert dimensions(job.table("squared_cosines")) == pytest.approx(loadings**2)
    assert dimensions(job.table("row_contributions")) == pytest.approx(left**2)
    cosines = scores**2 / (standard**2).sum(axis=1, keepdims=True)
    assert dimensions(job.table("row_squared_cosines")) == pytest.approx(cosines)
    means = [scores[group == level].mean(axis=0) / scores.std(axis=0) for level in range(3)]
    assert dimensions(job.table("supplementary")) == pytest.approx(np.vstack([loadings[0], *means]))


@pytest.mark.parametrize("missing", ["passive", "category"])
def test_mca_with_missing_answers_analyses_the_indicators(api, missing):
    data = {name: values[:300] for name, values in columns_of("election").items()}
    job = api.run("mca", data, missing=missing, dimensions=100)
    filled = [[9 if cell is None else cell for cell in values] for values in data.values()]
    used = column(job, "scores", "row") - 1
    table = np.hstack([indicators(values) for values in filled])[used]
    observed = [level != 9 for values in filled for level in sorted(set(values))]
    values, rows, levels = correspondence(table, observed if missing == "passive" else slice(None))
    assert eigenvalues(job) == pytest.approx(values)
    scores = dimensions(job.table("scores"))
    assert_same_axes(scores[:, :5], rows)
    assert_same_axes(dimensions(job.table("loadings"))[:, :5], levels)
    assert dimensions(job.table("row_squared_cosines")).sum(axis=1) == pytest.approx(1)
    assert dimensions(job.table("squared_cosines")).sum(axis=1) == pytest.approx(1)
    assert dimensions(job.predict(data))[used] == pytest.approx(scores)


@pytest.mark.parametrize(
    ("method", "params"), [("pca", {"ranks": True}), ("mca", {}), ("famd", {"categorical": ["A"]})]
)
def test_weights_stand_for_repeated_rows(api, method, params):
    data = {name: np.array(columns_of("wg93")[name][:80]) for name in QUESTIONS}
    weights = np.random.default_rng(0).integers(0, 4, 80)
    repeated = {name: np.repeat(values, weights) for name, values in data.items()}
    plain = api.run(method, repeated, **params)
    for kind, scale in [("frequency", 1), ("sampling", 1e-7)]:
        job = api.run(
            method, data | {"w": weights * scale}, weights="w", weight_kind=kind, **params
        )
        assert eigenvalues(job) == pytest.approx(eigenvalues(plain))
        scores = np.repeat(dimensions(job.table("scores")), weights[weights > 0], axis=0)
        assert scores == pytest.approx(dimensions(plain.table("scores")))


def test_ranks_give_spearmans_components_and_score_new_rows(api):
    values = np.exp(correlated(60, 3)).round(1)
    job = api.run("pca", named(values), ranks=True)
    assert eigenvalues(job) == pytest.approx(np.linalg.eigvalsh(spearmanr(values)[0])[::-1])
    assert dimensions(job.predict(named(values[:1])))[0] == pytest.approx(
        dimensions(job.table("scores"))[0]
    )


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (1e150, 0), (1, 1e9)])
@pytest.mark.parametrize("shape", [(3000, 6), (8, 40)])
def test_units_and_offsets_do_not_matter(standardize, scale, offset, shape):
    values = (correlated(*shape) * 1024).round() / 1024  # exact after the offset too
    fits = [
        principal_components(Variables.of_numbers(each.T), standardize=standardize)
        for each in (values, values * scale + offset)
    ]
    unit = 1 if standardize else scale
    centred = (values - values.mean(axis=0)) / (values.std(axis=0) if standardize else 1)
    expected = np.linalg.svd(centred, compute_uv=False)[: shape[0] - 1] ** 2 / shape[0]
    assert fits[1].eigenvalues / unit**2 == pytest.approx(expected, rel=1e-9)
    assert fits[1].scores / unit == pytest.approx(fits[0].scores, abs=1e-5)


def test_small_variances_survive_beside_huge_ones():
    values = correlated(500, 3) * [1e10, 1, 1]
    fit = principal_components(Variables.of_numbers(values.T), standardize=False)
    centred = values - values.mean(axis=0)
    first = centred[:, 0] / np.linalg.norm(centred[:, 0])
    rest = centred[:, 1:] - np.outer(first, first @ centred[:, 1:])
    assert fit.eigenvalues[1:] == pytest.approx(np.linalg.eigvalsh(rest.T @ rest / 500)[::-1])


def test_more_levels_than_rows(api):
    codes = np.random.default_rng(1).integers(0, 3, (12, 30))
    job = api.run("mca", named(codes))
    values, rows, _ = correspondence(np.hstack([indicators(each) for each in codes.T]))
    assert eigenvalues(job) == pytest.approx(values)
    assert_same_axes(dimensions(job.table("scores")), rows)


def test_what_cannot_vary_is_set_aside_and_named(api):
    values = correlated(30, 2)
    data = named(values) | {
        "twin": values[:, 0],
        "flat": [0.1] * 30,
        "id": np.arange(30),
        "void": [None] * 30,
        "größe": ["rare"] + ["a", "b"] * 14 + ["a"],
        "w": [0] + [1] * 29,
    }
    job = api.run("famd", data, weights="w")
    details = {each["code"]: each["detail"] for each in job.result["warnings"]}
    assert "'flat'" in details["constant_column"]
    assert "id" not in job.job["params"]["columns"]
    assert "'void'" in details["empty_column"]
    assert "'größe=rare'" in details["empty_level"]
    assert len(eigenvalues(job)) == 3


def test_new_rows_may_miss_answers_but_not_numbers(api):
    job = api.run("famd", "example:iris")
    new = {name: values[:3] for name, values in columns_of("iris").items()}
    new["Species"][1] = new["Petal_Width"][2] = None
    scores = dimensions(job.predict(new))
    assert scores[0] == pytest.approx(dimensions(job.table("scores"))[0])
    assert np.isnan(scores).any(axis=1).tolist() == [False, False, True]
    new["Species"][0] = "rose"
    assert job.submit_prediction(new).json()["code"] == "unseen_category"


@pytest.mark.parametrize(
    ("method", "data", "params", "code"),
    [
        (
            "mca",
            {"id": np.arange(50), "a": [1, 2] * 25},
            {"columns": ["id", "a"]},
            "too_many_levels",
        ),
        ("mca", {"a": [0.5, 1.5, 1.5]}, {"columns": ["a"]}, "wrong_column_type"),
        ("mca", {"a": [0.5, 1.5, 1.5]}, {}, "no_suitable_column"),
        ("pca", {"a": [1], "b": [2]}, {}, "too_few_rows"),
        ("pca", {"a": [1, 1, 1]}, {}, "constant_column"),
        ("pca", {"a": [1e200, 0, 5e199]}, {"standardize": False}, "out_of_range"),
        ("pca", {"a": [1, 2, 4]}, {"columns": ["a"], "supplementary": ["a"]}, "repeated_column"),
    ],
)
def test_refusals(api, method, data, params, code):
    assert api.refusal(method, data, **params)["code"] == code


def test_no_indicator_matrix_is_built():
    rows, count, levels = 50_000, 20, 10
    codes = np.random.default_rng(0).integers(0, levels, (count, rows), dtype=np.int32)
    tracemalloc.start()
    fit = principal_components(Variables.of_codes(codes, [levels] * count), dimensions=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(fit.eigenvalues) == count * (levels - 1)
    assert peak < rows * count * levels  # not even a byte for each cell


def test_a_batch_analyses_each_group(api):
    job = api.run("pca", "example:iris", each={"group": "Species"})
    values = np.array(list(columns_of("iris").values())[:4]).T.reshape(3, 50, 4)
    expected = [np.linalg.eigvalsh(np.corrcoef(each.T))[-1] for each in values]
    assert column(job, "results", "first_eigenvalue") == pytest.approx(expected)


@pytest.mark.parametrize("missing", ["passive", "category"])
def test_an_answer_in_a_constant_column_places_no_row(api, missing):
    data = {"a": [*"uuvvw", None], "b": [*"xyxyy", None], "flat": ["same"] * 6}
    job = api.run("mca", data, columns=list(data), missing=missing)
    assert (job.summary["rows_used"], job.summary["rows_dropped"]) == (5, 1)
    predicted = dimensions(job.predict(data))
    assert predicted[:5] == pytest.approx(dimensions(job.table("scores")))
    assert np.isnan(predicted[5]).all()


@pytest.mark.parametrize("shape", [(400, 130), (130, 400)])
@pytest.mark.parametrize("unit", [1, 1e-140, 1e140])
def test_a_few_axes_of_a_large_matrix_are_its_singular_vectors(shape, unit):
    matrix = np.random.default_rng(0).normal(size=shape)
    _, singular, right = np.linalg.svd(matrix)
    axes = principal_axes(matrix * unit, 4)
    np.testing.assert_allclose(axes.eigenvalues, (singular * unit) ** 2, rtol=1e-11)
    assert_same_axes(axes.vectors, right.T)


def test_tied_axes_of_a_large_matrix_are_at_right_angles():
    rng = np.random.default_rng(0)
    for matrix in [np.eye(110), *np.linalg.qr(rng.normal(size=(60, 110, 110))).Q]:
        vectors = principal_axes(matrix, 4).vectors
        np.testing.assert_allclose(vectors.T @ vectors, np.eye(4), atol=1e-12)
