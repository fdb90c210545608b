import numpy as np
import pytest
from scipy.linalg import eigh, null_space

from engine.core.method import analyse
from engine.groups.methods.group_components import GroupComponents
from tests.support.data import PEERS, dataset
from tests.support.factors import assert_same_axes, column, dimensions, indicators, matches
from tests.support.groups import iris, normal_groups, sums_of_products, table_of

KINDS = ["canonical", "orthogonal", "reordered", "discriminant_pca", "pls", "extreme"]
VALUES, SPECIES = iris()
B, W = sums_of_products(VALUES, SPECIES)


def fitted(values=VALUES, groups=SPECIES, more=None, **params):
    data = dataset(table_of(values, groups) | (more or {}))
    tables = analyse(GroupComponents(group="group", **params), data).tables
    return {name: table.to_pylist() for name, table in tables.items()}


def ratios_in(tables):
    return [line["eigenvalue"] for line in tables["eigenvalues"]]


def ratios(axes, between=B, within=W):
    return np.diag(axes.T @ between @ axes) / np.diag(axes.T @ within @ axes)


def best_beside(axes, between):
    """Okada and Tomita's step as they give it: a new eigenproblem in the complement."""
    rest = null_space(axes.T) if axes.size else np.eye(len(W))
    return eigh(rest.T @ between @ rest, rest.T @ W @ rest, eigvals_only=True)[-1]


def test_canonical_variates_match_mass(api):
    case = PEERS["cva-iris"]
    job = api.run("group_components", "example:iris", group="Species")
    assert column(job, "eigenvalues", "eigenvalue") == matches(case, "eigenvalues")
    correlations = column(job, "eigenvalues", "canonical_correlation")
    assert correlations == matches(case, "canonical_correlations")
    assert job.summary["wilks_lambda"] == matches(case, "wilks_lambda")
    assert column(job, "eigenvalues", "f_ratio")[0] == pytest.approx(32.1919291983 * 147 / 2)
    scores = dimensions(job.table("scores"))
    assert sums_of_products(scores, SPECIES)[1] / 147 == pytest.approx(np.eye(2))
    assert dimensions(job.predict("example:iris")) == pytest.approx(scores)


@pytest.mark.parametrize("kind", KINDS)
def test_tables_agree_with_the_coefficients(kind):
    tables = fitted(kind=kind)
    axes, scores = dimensions(tables["coefficients"]), dimensions(tables["scores"])
    assert scores == pytest.approx((VALUES - VALUES.mean(axis=0)) @ axes)
    assert ratios_in(tables) == pytest.approx(ratios(axes))
    assert dimensions(tables["loadings"]) == pytest.approx(np.corrcoef(VALUES.T, scores.T)[:4, 4:])
    held = np.trace(np.linalg.solve(axes.T @ W @ axes, axes.T @ B @ axes))
    share = held / np.trace(np.linalg.solve(W, B))
    assert tables["eigenvalues"][-1]["cumulative_share"] == pytest.approx(share)
    assert ratios_in(fitted(VALUES * 1e-140, kind=kind)) == pytest.approx(ratios(axes))
    assert ratios_in(fitted(VALUES + 1e9, kind=kind)) == pytest.approx(ratios(axes), rel=1e-4)


def test_each_orthogonal_variate_is_the_best_beside_the_earlier():
    axes = dimensions(fitted(kind="orthogonal")["coefficients"])
    assert axes.T @ axes == pytest.approx(np.eye(4))
    assert ratios(axes) == pytest.approx([best_beside(axes[:, :at], B) for at in range(4)])


def test_each_extreme_axis_is_the_best_for_any_one_group():
    tables = fitted(kind="extreme")
    axes = dimensions(tables["coefficients"])
    assert axes.T @ axes == pytest.approx(np.eye(4))
    apart = {each: sums_of_products(VALUES, each == SPECIES)[0] for each in set(SPECIES)}
    for at, line in enumerate(tables["eigenvalues"]):
        best = max(best_beside(axes[:, :at], each) for each in apart.values())
        assert ratios(axes, apart[line["isolated_group"]])[at] == pytest.approx(best)


def test_reordered_and_discriminant_components_follow_their_definitions():
    vectors = np.linalg.eigh(B + W).eigenvectors
    found = dimensions(fitted(kind="reordered")["coefficients"])
    assert_same_axes(found, vectors[:, np.argsort(-ratios(vectors))])
    deviations = np.sqrt(np.diag(W) / 147)
    vectors = np.linalg.eigh(B / np.outer(deviations, deviations)).eigenvectors[:, ::-1]
    found = dimensions(fitted(kind="discriminant_pca")["coefficients"])
    assert_same_axes(found, vectors / deviations[:, None])


def test_partial_least_squares_match_nipals_on_unequal_groups():
    values, groups = VALUES[30:], SPECIES[30:]
    rest, expected = values - values.mean(axis=0), []
    for _ in range(4):
        expected.append(rest @ np.linalg.svd(rest.T @ indicators(groups)).U[:, 0])
        rest = rest - np.outer(expected[-1], expected[-1] @ rest) / (expected[-1] @ expected[-1])
    found = dimensions(fitted(values, groups, kind="pls")["scores"])
    assert_same_axes(found, np.transpose(expected))


def test_orthogonal_variates_of_31_columns_on_24_rows(api):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(4), [6, 5, 7, 6])
    values = rng.normal(size=(24, 31)) + rng.normal(size=(4, 31))[groups]
    data = api.upload(table_of(values, groups))
    job = api.run("group_components", data, group="group", kind="orthogonal")
    axes, (between, within) = (
        dimensions(job.table("coefficients")),
        sums_of_products(values, groups),
    )
    assert axes.T @ axes == pytest.approx(np.eye(5))
    assert job.summary["eigenvalues"] == pytest.approx(ratios(axes, between, within))
    best = np.linalg.eigvals(np.linalg.pinv(within, rtol=1e-10) @ between).real.max()
    assert job.summary["eigenvalues"][0] == pytest.approx(best)
    assert (job.summary["within_rank"], job.warnings) == (20, ["singular_within", "few_rows"])
    assert "'orthogonal'" in api.refusal("group_components", data, group="group")["detail"]
    for kind in KINDS[2:]:
        assert ratios_in(fitted(values, groups, kind=kind))[0] > 1


def test_canonical_variates_ignore_units_and_redundant_columns():
    values = np.column_stack([VALUES * [1e-150, 1, 1e150, 1], VALUES[:, 1] + VALUES[:, 3]])
    assert ratios_in(fitted(values)) == matches(PEERS["cva-iris"], "eigenvalues")


@pytest.mark.parametrize("kind", KINDS)
def test_groups_with_one_mean_have_no_separation(kind):
    square = np.array([[1.0, 2], [-1, 2], [1, -2], [-1, -2]])
    tables = fitted(np.vstack([square, 2 * square]), [0] * 4 + [1] * 4, kind=kind)
    assert ratios_in(tables)[0] == pytest.approx(0)


def test_frequencies_stand_for_repeated_rows():
    rng = np.random.default_rng(1)
    values, groups = normal_groups(rng, [np.eye(3)] * 3, 10)
    counts = rng.integers(0, 4, 30)
    weighted = fitted(values, groups, {"n": counts}, weights="n", weight_kind="frequency")
    repeated = fitted(values.repeat(counts, axis=0), groups.repeat(counts))
    assert dimensions(weighted["coefficients"]) == pytest.approx(
        dimensions(repeated["coefficients"])
    )


def test_with_few_rows_orthogonal_shares_are_of_the_separation_in_the_range_of_w():
    values, groups = np.random.default_rng(0).normal(size=(12, 30)), np.arange(12) % 3
    between, within = sums_of_products(values, groups)
    first = fitted(values, groups, kind="orthogonal")["eigenvalues"][0]
    total = np.trace(np.linalg.pinv(within, 1e-10) @ between)
    assert first["share"] == pytest.approx(first["eigenvalue"] / total)
