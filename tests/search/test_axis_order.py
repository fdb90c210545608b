from itertools import combinations, pairwise, permutations

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from engine.core.method import analyse
from engine.core.report import build_result
from engine.core.runner import INLINE
from engine.search.axes.paths import best_paths
from engine.search.axes.splits import split_column
from engine.search.methods.axis_order import AxisOrder
from tests.support.axes import SHAPES, planted, unimodal
from tests.support.data import dataset, example
from tests.support.sharding import run_sharded

PLANTED = [{"a0", "a1", "a2", "a3"}, {"b0", "b1", "b2"}]
NOISE = {"noise0", "noise1", "noise2", "noise3"}


def summary_of(columns, **params):
    data = dataset(columns)
    method = AxisOrder(**params).resolved(data.profile)
    return method.run(method.check(data), 0, INLINE).summary()


def named(values):
    return {f"x{j}": column for j, column in enumerate(values)}


def sets(summary):
    return [set(names) for names in summary.structures]


def random_weights(rng, size):
    upper = np.triu(rng.integers(0, 1000, (size, size)), 1) / 1000
    return upper + upper.T


def heaviest_by_brute_force(weights):
    orders = np.array(list(permutations(range(len(weights)))))
    return weights[orders[:, :-1], orders[:, 1:]].sum(axis=1).max()


def test_two_planted_structures_are_named_and_kept_together(api):
    columns, partitions = planted(np.random.default_rng(1), 400)
    job = api.run("axis_order", columns)
    first, second = job.summary["structures"]
    assert [set(first), set(second)] == PLANTED
    assert job.summary["order"] == first + second + job.summary["noise"]
    assert set(job.summary["noise"]) == NOISE
    assert job.summary["exact"]
    assert job.headline.startswith("Found 2 cluster structures")
    assignments = job.table("assignments")
    for name, truth in zip(("structure1", "structure2"), partitions.values(), strict=True):
        assert [row[name] for row in assignments] == (truth + 1).tolist()
    sizes = [row["smaller_cluster"] for row in job.table("structures")]
    assert sizes == [truth.sum() for truth in partitions.values()]
    points = job.chart("parallel_coordinates")["layer"][0]["data"]["values"]
    axes = dict.fromkeys(point["column"].removesuffix(" (reversed)") for point in points)
    assert list(axes) == job.summary["order"]


@pytest.mark.parametrize(
    ("columns", "code"),
    [
        ({"x": range(9), "kind": ["a", "b", "a"] * 3}, "too_few_columns"),
        ({"x": range(5), "y": range(5)}, "too_few_rows"),
    ],
)
def test_refusals(api, columns, code):
    assert api.refusal("axis_order", columns)["code"] == code


def test_the_banknotes_divide_into_genuine_and_forged():
    data = example("banknote")
    result = analyse(AxisOrder(), data)
    assert result.summary.noise == ["Length"]
    forged = data.categories("Status").codes
    clusters = result.tables["assignments"]["structure1"].to_numpy()
    assert abs(np.corrcoef(forged, clusters)[0, 1]) > 0.95


def test_no_permutation_of_all_the_axes_scores_higher():
    columns, _ = planted(np.random.default_rng(2), 300, sizes=(4, 3), noise=1, distance=3.5)
    result = analyse(AxisOrder(), dataset(columns))
    axes = {row["column"]: row for row in result.tables["axes"].to_pylist()}
    weights = np.zeros((8, 8))
    for row in result.tables["agreement"].to_pylist():
        first, second = axes[row["first"]], axes[row["second"]]
        sides = [columns[axis["column"]] > axis["cut"] for axis in (first, second)]
        counts = np.bincount(2 * sides[0] + sides[1], minlength=4).reshape(2, 2)
        assert row["chi_square"] == pytest.approx(chi2_contingency(counts, False).statistic)
        together = row["first"][0] == row["second"][0]
        expected = together * row["agreement"] * np.sqrt(first["separation"] * second["separation"])
        assert row["weight"] == pytest.approx(expected, abs=5e-7)
        weights[first["position"] - 1, second["position"] - 1] = row["weight"]
    weights += weights.T
    assert result.summary.score == pytest.approx(np.trace(weights, 1))
    assert result.summary.score == pytest.approx(heaviest_by_brute_force(weights))


@pytest.mark.parametrize("size", range(2, 9))
@pytest.mark.parametrize("largest_exact", [0, 8])
def test_both_searches_match_brute_force(size, largest_exact):
    weights = random_weights(np.random.default_rng(size), size)
    [path] = best_paths([weights], largest_exact=largest_exact)
    assert sorted(path.order) == list(range(size))
    assert path.score == pytest.approx(sum(weights[pair] for pair in pairwise(path.order)))
    assert path.score == pytest.approx(heaviest_by_brute_force(weights))


def test_local_search_matches_the_dynamic_programme():
    problems = [random_weights(np.random.default_rng(seed), 15) for seed in range(5)]
    searched, proved = best_paths(problems, largest_exact=0), best_paths(problems)
    assert [path.score for path in searched] == [path.score for path in proved]


def test_one_start_ends_where_no_reversal_or_move_gains():
    weights = random_weights(np.random.default_rng(3), 30)
    [path] = best_paths([weights], budget=1)
    order = path.order.tolist()
    for start, stop in combinations(range(31), 2):
        stretch, rest = order[start:stop], order[:start] + order[stop:]
        for place in range(len(rest) + 1) if len(stretch) <= 3 else [start]:
            for turned in (stretch, stretch[::-1]):
                other = rest[:place] + turned + rest[place:]
                assert round(weights[other[:-1], other[1:]].sum(), 6) <= path.score


@pytest.mark.parametrize("seed", range(5))
def test_a_split_is_exact_two_means_with_the_extremes_pulled_in(seed):
    rng = np.random.default_rng(seed)
    values = (rng.gamma(3, size=60) + 2 * seed * (rng.random(60) < 0.4)).round(1)
    pulled = values.clip(*np.sort(values)[[1, -2]])
    shares = {cut: np.corrcoef(pulled, pulled > cut)[0, 1] ** 2 for cut in np.unique(pulled)[:-1]}
    split = split_column(values, critical=np.inf)
    assert split.separation == pytest.approx(max(shares.values()))
    assert np.array_equal(values > split.cut, values > max(shares, key=shares.get))


def test_a_tight_cluster_is_split_from_a_wide_one_at_their_valley():
    rng = np.random.default_rng(4)
    values = np.concatenate([rng.uniform(0, 1, 100), rng.uniform(10, 100, 300)])
    assert 1 < split_column(values, critical=8).cut < 12


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("correlation", [0, 0.7, 0.98])
def test_columns_with_one_mode_are_noise_however_correlated(shape, correlation):
    for rows in (60, 600, 20_000):
        columns = named(unimodal(np.random.default_rng(rows), shape, rows, 5, correlation))
        summary = summary_of(columns)
        assert (summary.structures, summary.lone, summary.score) == ([], [], 0)


def test_values_heaped_on_round_numbers_are_not_clusters():
    rng = np.random.default_rng(5)
    ages = (45 + 15 * unimodal(rng, "normal", 20_000, 3, 0.8)).round()
    heaped = np.where(rng.random(ages.shape) < 0.3, 5 * (ages / 5).round(), ages)
    assert len(summary_of(named(heaped)).noise) == 3


@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (1e150, 0), (-1, 0), (-2.54, 1e9)])
def test_units_and_signs_change_nothing(scale, offset):
    columns, _ = planted(np.random.default_rng(6), 300, distance=4)
    changed = {name: columns[name] * scale + offset for name in list(columns)[::2]}
    before, after = summary_of(columns), summary_of(columns | changed)
    assert (after.order, sets(after)) == (before.order, PLANTED)
    assert after.score == pytest.approx(before.score, abs=1e-5)


@pytest.mark.parametrize("wild", [1e3, -1e300])
def test_one_wild_value_changes_nothing(wild):
    columns, _ = planted(np.random.default_rng(7), 300)
    before = summary_of(columns)
    for name, values in columns.items():
        after = summary_of(columns | {name: np.append(values[:-1], wild)})
        assert (sets(after), after.noise) == (PLANTED, before.noise)
        assert after.score == pytest.approx(before.score, rel=0.01)


@pytest.mark.parametrize(
    "design",
    [{"rows": 500, "distance": 2.5}, {"rows": 1000, "share": 0.05, "distance": 6}],
    ids=["overlapping", "small"],
)
def test_faint_structures_are_found(design):
    summary = summary_of(planted(np.random.default_rng(8), **design)[0])
    assert (sets(summary), set(summary.noise)) == (PLANTED, NOISE)


def test_related_partitions_stay_apart():
    rng = np.random.default_rng(9)
    first = rng.random(2000) < 0.5
    second = first ^ (rng.random(2000) < 0.28)
    columns = named(6 * np.repeat([first, second], 3, axis=0) + rng.standard_normal((6, 2000)))
    assert sets(summary_of(columns)) == [{"x0", "x1", "x2"}, {"x3", "x4", "x5"}]


def test_a_market_of_counts_and_yes_or_no():
    rng = np.random.default_rng(10)
    parent, coin = rng.random((2, 500)) < 0.3
    summary = summary_of(
        {
            "eggs": rng.poisson(4, 500),
            "nappies": rng.poisson(12 * parent),
            "coin": coin.astype(int),
            "purée": np.append(parent[:-1] ^ (rng.random(499) < 0.05), 99),
            "salt": rng.poisson(0.7, 500),
        }
    )
    assert sets(summary) == [{"nappies", "purée"}]
    assert (summary.lone, summary.noise) == (["coin"], ["eggs", "salt"])


def test_eight_cases_laid_out_as_in_the_papers_figure():
    rng = np.random.default_rng(11)
    shape, colour = np.arange(8) // 4, np.arange(8) % 2
    clear = 30 * np.array([shape, colour] * 3) + rng.standard_normal((6, 8))
    summary = summary_of(named([*clear, rng.permutation(8)]))
    assert (sets(summary), summary.noise) == ([{"x0", "x2", "x4"}, {"x1", "x3", "x5"}], ["x6"])


def test_constant_duplicated_and_incomplete_columns():
    columns, _ = planted(np.random.default_rng(12), 100, sizes=(2,), noise=1)
    columns |= {"flat": np.full(100, 3.0), "copy": np.append(np.nan, columns["a0"][1:])}
    result = analyse(AxisOrder(), dataset(columns))
    assert sets(result.summary) == [{"a0", "a1", "copy"}]
    assert (result.summary.noise, result.summary.rows_dropped) == (["noise0", "flat"], 1)
    assert [notice.code for notice in result.warnings] == ["constant_column"]
    assert result.tables["assignments"]["row"][0].as_py() == 2


def test_a_budgeted_search_is_the_same_however_it_is_sharded():
    data = dataset(planted(np.random.default_rng(13), 200, sizes=(40, 5), noise=900)[0])
    method = AxisOrder(budget=600).resolved(data.profile)
    inputs = method.check(data)
    sharded, rounds = run_sharded(lambda runner: method.run(inputs, 3, runner))
    result, inline = build_result(sharded), analyse(method, data, seed=3)
    assert rounds == 4
    assert (result.summary, result.tables) == (inline.summary, inline.tables)
    assert (result.summary.exact, result.summary.starts) == (False, 600)
    assert [len(names) for names in result.summary.structures] == [40, 5]
    assert "not_proved" in [notice.code for notice in result.warnings]


def test_two_equally_good_cuts_do_not_swap_with_the_sign():
    values = np.tile([0.0, 1.0, 2.0], 5)
    assert split_column(-values, np.inf).cut == -split_column(values, np.inf).cut
