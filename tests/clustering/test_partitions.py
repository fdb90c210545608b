"""The partitioning methods against brute force and their invariants."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.linalg import eigh, null_space
from scipy.spatial.distance import cdist
from scipy.special import xlogy

from engine.catalog import methods
from engine.clustering.partitions.fuzzy import fuzzy_kmeans
from engine.clustering.partitions.nearest import nearest, squared_distances
from engine.core.method import analyse
from engine.core.report import build_result
from tests.support.data import dataset, example
from tests.support.sharding import run_sharded

VARIANTS = [
    ("kmeans", {}),
    ("kmeans", {"fuzziness": 1.7}),
    ("trimmed_clustering", {"outliers": 7}),
    ("support_plane_clustering", {"phi": "norm", "center": True}),
    *(("projection_clustering", {"index": i}) for i in ("trace", "ratio_sum", "sum_ratio")),
    ("optimal_scaling_clustering", {}),
]
PHIS = {
    "square": np.square,
    "norm": lambda x: np.linalg.norm(x),
    "entropy": lambda x: xlogy(x, x),
    "negative_log": lambda x: -np.log(x),
    "absolute": np.abs,
}


def named(points):
    return {f"v{index}": column for index, column in enumerate(points.T)}


def run(method, columns, **params):
    data = dataset(columns if isinstance(columns, dict) else named(columns))
    return analyse(methods()[method](**params), data)


def clusters_of(result):
    return result.tables["assignments"]["cluster"].to_numpy()


def codes_of(result):
    return [notice.code for notice in result.warnings]


def blobs(rows=90, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.choice(3, size=rows, p=[0.5, 0.3, 0.2])
    return 9 * np.eye(3)[truth] + rng.normal(size=(rows, 3)), truth


def labelings(rows, clusters):
    for rest in product(range(clusters), repeat=rows - 1):
        if len({0, *rest}) == clusters:
            yield np.array((0, *rest))


def within(points, labels):
    residuals = np.vstack([points[labels == k] - points[labels == k].mean(0) for k in set(labels)])
    return residuals.T @ residuals


def between(points, labels):
    return within(points, 0 * labels) - within(points, labels)


def same_partition(first, second):
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))


@pytest.mark.parametrize(("method", "params"), VARIANTS)
def test_units_offsets_and_frequency_weights_change_nothing(method, params):
    points, params = blobs()[0], {"clusters": 3, "starts": 12, **params}
    if params.get("index") == "ratio_sum":
        params["clusters"] = 2  # for three, it has many optima that split a group along one axis
    plain = clusters_of(run(method, points, **params))
    for moved in (points * 1e150, points * 1e-150, points + 1e9):
        assert (clusters_of(run(method, moved, **params)) == plain).all()
    counts = np.random.default_rng(1).integers(1, 4, len(points))
    repeated = run(method, points.repeat(counts, axis=0), **params).summary
    columns = named(points) | {"w": counts}
    weighted = run(method, columns, weights="w", weight_kind="frequency", **params).summary
    name = "log_determinant" if method == "trimmed_clustering" else "criterion"
    assert getattr(weighted, name) == pytest.approx(getattr(repeated, name))


@pytest.mark.parametrize(("method", "params"), VARIANTS)
def test_sampled_searches_choose_the_planted_clusters_and_shard_exactly(method, params):
    points, truth = blobs(17_000)
    data = dataset(named(points))
    analysis = methods()[method](clusters=[2, 3], starts=6, **params).resolved(data.profile)
    inputs = analysis.check(data)
    sharded = build_result(run_sharded(lambda runner: analysis.run(inputs, 0, runner))[0])
    assert sharded.tables == analyse(analysis, data).tables
    assert np.mean(clusters_of(sharded) == truth + 1) > 0.998


def test_numbers_of_clusters_that_cannot_be_fitted_get_a_status():
    result = run("kmeans", np.repeat([[0.0, 0], [0, 1], [5, 5]], 4, axis=0), clusters=[2, 3, 4])
    statuses = result.tables["candidates"]["status"].to_pylist()
    assert statuses == ["fitted", "fitted", "too_few_distinct_rows"]
    assert result.summary.sizes == [4, 4, 4]


def test_standardizing_uses_the_unbiased_deviation_and_frees_a_dominant_column():
    points, truth = blobs()
    points = np.c_[points, 1e6 * np.random.default_rng(2).normal(size=len(points))]
    assert "dominant_column" in codes_of(run("kmeans", points, clusters=3))
    result = run("kmeans", points, clusters=3, standardize=True)
    assert result.summary.total_ss == pytest.approx(4 * 89)
    assert same_partition(clusters_of(result), truth)


def test_fuzzy_centres_and_memberships_determine_each_other():
    points = example("iris").numbers(example("iris").profile.names[:4])
    result = run("kmeans", points, clusters=3, fuzziness=2)
    centres = np.array(result.tables["centers"].drop(["cluster"]).columns).T
    squares = ((points - centres[:, None]) ** 2).sum(axis=2)
    shares = np.array([result.tables["assignments"][f"membership_{k}"] for k in (1, 2, 3)])
    assert shares == pytest.approx(1 / squares / (1 / squares).sum(axis=0))
    assert centres == pytest.approx(shares**2 @ points / (shares**2).sum(1)[:, None], abs=1e-5)
    assert result.summary.criterion == pytest.approx((shares**2 * squares).sum())


@pytest.mark.parametrize(
    ("columns", "clusters", "fuzziness"), [(4, 4, 1.5), (2, 9, 2), (13, 3, 1.2)]
)
def test_fuzzy_centres_settle_on_noise_where_steps_to_the_means_lead(columns, clusters, fuzziness):
    rng = np.random.default_rng(columns)
    points, weights = rng.normal(size=(1500, columns)), rng.lognormal(size=1500)
    fit = fuzzy_kmeans(points, weights, [clusters], fuzziness, starts=1)[0].fit
    centres, criteria = fit.model, []
    for _ in range(100):
        squares = ((points - centres[:, None]) ** 2).sum(axis=2)
        shares = squares ** (1 / (1 - fuzziness))
        pulls = weights * (shares / shares.sum(axis=0)) ** fuzziness
        centres = pulls @ points / pulls.sum(axis=1)[:, None]
        criteria.append((pulls * squares).sum())
    assert fit.converged
    assert criteria[0] == pytest.approx(fit.loss, rel=1e-12)
    assert criteria[-1] == pytest.approx(fit.loss, rel=1e-9)


@pytest.mark.parametrize("columns", [3, 12, 37])
@pytest.mark.parametrize("count", [1, 4, 5])
def test_a_row_is_as_far_from_the_centres_alone_as_among_others(columns, count):
    rng = np.random.default_rng(columns)
    points, centres = rng.normal(size=(263, columns)), rng.normal(size=(count, columns))
    squares = squared_distances(points, centres)
    assert squares == pytest.approx(cdist(centres, points, "sqeuclidean"), rel=1e-13)
    assert np.array_equal(
        squares.T, [squared_distances(row[None], centres)[:, 0] for row in points]
    )
    assert np.array_equal(squares[::-1], squared_distances(points, centres[::-1].copy()))
    assert np.array_equal(squares.min(axis=0), nearest(points, centres).first)


@pytest.mark.parametrize(("clusters", "outliers", "rows"), [(1, 5, 12), (2, 0, 9), (2, 2, 8)])
def test_trimming_finds_the_least_determinant(clusters, outliers, rows):
    points, kept = np.random.default_rng(rows).normal(size=(rows, 2)), rows - outliers
    least = min(
        np.linalg.det(within(points[list(subset)], labels) / kept)
        for subset in combinations(range(rows), kept)
        for labels in labelings(kept, clusters)
    )
    result = run("trimmed_clustering", points, clusters=clusters, outliers=outliers, starts=150)
    assert result.summary.log_determinant == pytest.approx(np.log(least))


def test_no_single_transfer_improves_trimmed_clusters_in_many_columns():
    points = np.random.default_rng(0).normal(size=(120, 12))
    result = run("trimmed_clustering", points, clusters=3, outliers=6, starts=2)
    kept = clusters_of(result) > 0
    points, labels = points[kept], clusters_of(result)[kept] - 1
    moves = (np.where(np.arange(114) == row, to, labels) for row in range(114) for to in range(3))
    least = min(np.linalg.slogdet(within(points, each) / 114)[1] for each in moves)
    assert result.summary.log_determinant == pytest.approx(least)


def test_the_mcd_subset_that_concentration_steps_rarely_find():
    # The best of 100 runs of robustbase's covMcd, which reached it twice.
    summary = analyse(methods()["trimmed_clustering"](starts=60), example("banknote")).summary
    assert summary.log_determinant == pytest.approx(-12.55161, abs=1e-5)


@pytest.mark.parametrize("wild", [1e9, 1e300])
def test_wild_values_are_trimmed_without_a_trace(wild):
    points, params = blobs()[0] * [1e-6, 1, 1e6], {"clusters": 3, "starts": 20}
    clean = run("trimmed_clustering", points, outliers=0, **params)
    dirty = run("trimmed_clustering", np.r_[points, np.full((4, 3), wild)], outliers=4, **params)
    assert dirty.summary.log_determinant == pytest.approx(clean.summary.log_determinant)
    assert clusters_of(dirty).tolist() == [*clusters_of(clean), 0, 0, 0, 0]


def test_an_exact_fit_is_marked_and_avoided_where_it_only_splits_a_rounded_column():
    points, truth = blobs()
    flag = np.random.default_rng(3).random(len(points)) < 0.2
    flat = run("trimmed_clustering", np.c_[points, flag], starts=30)
    assert (flat.summary.degenerate, flat.summary.log_determinant) == (True, None)
    assert "'v3'" in flat.warnings[-1].detail
    split = run("trimmed_clustering", np.c_[points, flag], clusters=3, outliers=0, starts=30)
    assert same_partition(clusters_of(split), truth)


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("phi", PHIS)
def test_support_planes_maximise_their_criterion(phi, columns):
    points = np.random.default_rng(columns).normal(0.3, size=(7, columns))
    points = np.exp(points) if phi in ("entropy", "negative_log") else points
    points[0, 0] *= phi != "entropy"
    best = max(
        sum(np.mean(labels == k) * PHIS[phi](points[labels == k].mean(0)).sum() for k in range(3))
        for labels in labelings(7, 3)
    )
    result = run("support_plane_clustering", points, clusters=3, phi=phi, starts=30)
    assert result.summary.criterion == pytest.approx(best)


@pytest.mark.parametrize("phi", ["entropy", "negative_log"])
def test_logarithmic_planes_keep_their_digits_far_from_zero(phi):
    points, truth = blobs()
    result = run("support_plane_clustering", points + 1e9, clusters=3, phi=phi, starts=5)
    assert same_partition(clusters_of(result), truth)


def index_of(name, points, labels, dimensions):
    b, w = between(points, labels), within(points, labels)
    if name == "trace":
        return np.linalg.eigvalsh(b)[-dimensions:].sum()
    if name == "class_subspaces":
        own = [within(points[labels == k], labels[labels == k]) for k in set(labels)]
        return -np.linalg.eigvalsh(own)[:, :-dimensions].sum()
    if name == "sum_ratio":
        low, high = 0, eigh(b, w)[0][-1]
        for _ in range(40):
            gains = np.linalg.eigvalsh(b - (low + high) / 2 * w)[-dimensions:].sum() > 0
            low, high = ((low + high) / 2, high) if gains else (low, (low + high) / 2)
        return low
    values, vectors = eigh(b, w)
    rest = null_space(vectors[:, -1:].T)
    return values[-1] + eigh(rest.T @ b @ rest, rest.T @ w @ rest)[0][-1]


@pytest.mark.parametrize(
    ("index", "clusters", "dimensions", "rows"),
    [
        ("trace", 3, 1, 7),
        ("ratio_sum", 2, 2, 8),
        ("sum_ratio", 2, 2, 8),
        ("class_subspaces", 2, 1, 8),
    ],
)
def test_projections_optimise_their_index(index, clusters, dimensions, rows):
    points = np.random.default_rng(5).normal(size=(rows, 3))
    best = max(index_of(index, points, each, dimensions) for each in labelings(rows, clusters))
    params = {"index": index, "clusters": clusters, "dimensions": dimensions}
    result = run("projection_clustering", points, **params)
    assert index_of(index, points, clusters_of(result), dimensions) == pytest.approx(best)
    assert result.summary.criterion == pytest.approx(abs(best))


def test_the_sum_of_ratios_is_that_of_the_canonical_variates_of_the_clusters():
    points = example("iris").numbers(example("iris").profile.names[:4])
    result = run("projection_clustering", points, index="ratio_sum", clusters=3, starts=10)
    expected = index_of("ratio_sum", points, clusters_of(result), 2)
    assert result.summary.criterion == pytest.approx(expected)


def test_ratios_see_through_loud_noise_and_subspaces_part_crossing_lines():
    rng = np.random.default_rng(6)
    truth = rng.integers(2, size=200)
    hidden = np.c_[10 * truth + rng.normal(size=200), 50 * rng.normal(size=(200, 4))]
    turned = hidden @ np.linalg.qr(rng.normal(size=(5, 5)))[0]
    found = run("projection_clustering", turned, index="ratio_sum", clusters=2, starts=20)
    assert same_partition(clusters_of(found), truth)
    along = rng.choice([-1, 1], 200) * rng.uniform(1, 9, 200)
    cross = np.c_[along, along * (2 * truth - 1)] + rng.normal(size=(200, 2)) / 10
    found = run(
        "projection_clustering", cross, index="class_subspaces", clusters=[1, 2, 3], starts=9
    )
    assert same_partition(clusters_of(found), truth)


def test_optimal_scaling_of_nominal_columns_maximises_the_mean_chi_square():
    codes = np.random.default_rng(7).integers(3, size=(7, 4))

    def phi_square(first, second):
        table = np.eye(3)[first].T @ np.eye(3)[second]
        margins = np.outer(table.sum(1), table.sum(0))
        return (table[margins > 0] ** 2 / margins[margins > 0]).sum() - 1

    best = max(np.mean([phi_square(each, x) for x in codes.T]) for each in labelings(7, 3))
    result = run("optimal_scaling_clustering", codes, clusters=3, starts=20)
    assert result.summary.criterion == pytest.approx(best)


def test_ordinal_quantifications_rise_and_fit_between_numeric_and_nominal():
    columns = example("wg93").table.select(list("ABCD")).to_pydict()
    results = {
        level: run(
            "optimal_scaling_clustering",
            columns,
            clusters=3,
            starts=8,
            levels=dict.fromkeys(columns, level),
        )
        for level in ("numeric", "ordinal", "nominal")
    }
    fits = [result.summary.criterion for result in results.values()]
    assert fits == sorted(set(fits))
    values = results["ordinal"].tables["quantifications"]["quantification"].to_numpy().reshape(4, 5)
    assert (np.diff(values) >= 0).all()
    scaled = np.column_stack([values[j][np.array(x) - 1] for j, x in enumerate(columns.values())])
    assert scaled.std(axis=0) == pytest.approx(1)
    assert between(scaled, clusters_of(results["ordinal"])).trace() / scaled.size == pytest.approx(
        fits[1]
    )


def test_optimal_scaling_of_a_thousand_worded_items_with_no_complete_row():
    rng = np.random.default_rng(8)
    truth, words = rng.integers(3, size=60), np.array(["nie", "może", "tak"], dtype=object)
    answers = np.where(rng.random((1000, 60)) < 0.3, truth, rng.integers(3, size=(1000, 60)))
    cells = np.where(rng.random((1000, 60)) < 0.3, None, words[answers])
    levels = {"v0": ["nie", "może", "tak"]}
    result = run("optimal_scaling_clustering", cells.T, clusters=3, starts=2, levels=levels)
    assert same_partition(clusters_of(result), truth)
    assert result.tables["quantifications"]["category"].to_pylist()[:3] == levels["v0"]
