import tracemalloc

import numpy as np
import pytest
from scipy.stats import chi2_contingency, contingency

from engine.clustering.central import search
from engine.clustering.central.problem import scattered_clusters
from tests.support.data import PAPERS, PEERS, REFERENCE
from tests.support.groupings import (
    all_partitions,
    assert_shards_change_nothing,
    blobs,
    clusters_of,
    labels_of,
    named,
    run,
    same_partition,
    together,
    votes,
)

EVERY = all_partitions(8)
JOINED = EVERY[:, :, None] == EVERY[:, None]
CRITERIA = [{}, {"criterion": "chi_square", "clusters": 4}, {"criterion": "scalar_product"}]


def central(values, weights=None, **params):
    columns = named(values)
    if weights is not None:
        columns, params = columns | {"w": weights}, params | {"weights": "w"}
    return run("central_partition", columns, **params)


def margins(values):
    """For each pair, the observed columns that agree less those that differ."""
    gaps = np.abs(values[:, None] - values)
    return np.triu((gaps == 0).sum(axis=2) - (gaps > 0).sum(axis=2), 1)


def test_the_farms_optimum_is_proved(api):
    expected = PEERS["condorcet-farms"]["expected"]
    summary = api.run("central_partition", "example:farms").summary
    assert summary["exact"]
    assert summary["criterion"] == summary["bound"] == expected["within_margin"]
    assert all(summary[name] == expected[name] for name in ("disagreements", "agreements"))


def test_thousands_of_clusters_need_no_table_of_their_pairs():
    values = np.random.default_rng(0).integers(12, size=(4000, 12))
    tracemalloc.start()
    summary = central(values, starts=1).summary
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 3000 < summary.clusters < scattered_clusters([12] * 12)
    assert peak < 8 * summary.clusters**2


def test_saportas_dice(api):
    dice = api.upload((REFERENCE / "saporta_dice_five.csv").read_bytes())
    summary = api.run("central_partition", dice, criterion="scalar_product").summary
    optimum = PAPERS["saporta"]["p16_optimum"]
    assert summary["exact"]
    assert summary["criterion"] == pytest.approx(optimum["value"], abs=optimum["tolerance"])


@pytest.mark.parametrize("seed", range(6))
def test_optima_with_weights_and_gaps_are_those_of_enumeration(seed):
    rng = np.random.default_rng(seed)
    values, weights = rng.integers(2, size=(8, 7)).astype(float), rng.uniform(1, 3, 8)
    values[0], values[1] = 0, 1
    values[2 + np.arange(4), rng.integers(7, size=4)] = np.nan
    weights *= weights.sum() / (weights @ weights)
    gains = margins(values) * np.outer(weights, weights)
    points = rng.normal(size=(8, 3))
    totals = (points - np.average(points, 0, weights)) * weights[:, None]
    for result, pairs in [
        (central(values, weights, starts=1), gains),
        (central(points, weights, starts=1, criterion="scalar_product"), totals @ totals.T),
    ]:
        best = pytest.approx((JOINED * pairs).sum(axis=(1, 2)).max())
        assert result.summary.exact
        assert (result.summary.criterion, pairs[together(labels_of(result))].sum()) == (best, best)


def test_the_programme_improves_on_a_poor_search(monkeypatch):
    values = votes(np.random.default_rng(0), 40, noise=0.4)[0]
    best = central(values).summary.criterion

    def all_in_one(problem, *_):
        labels = np.zeros(len(problem), dtype=np.int64)
        return search.Found(labels, float(problem.metric @ problem.sums(labels, 1)[:, 0] ** 2))

    monkeypatch.setattr(search, "attempt", all_in_one)
    summary = central(values).summary
    assert (summary.criterion, summary.exact, summary.starts_reaching_best) == (best, True, 0)


def test_chi_square_is_the_best_of_enumeration_and_under_its_bound():
    values = np.random.default_rng(1).integers(3, size=(8, 4))
    cells = EVERY[EVERY.max(axis=1) == 2][:, :, None] == np.arange(3)
    levels = np.hstack([column[:, None] == np.unique(column) for column in values.T])
    counts = np.einsum("pik,il->pkl", cells * 1.0, levels)
    every = 8 * ((counts**2 / cells.sum(axis=1)[:, :, None] / levels.sum(axis=0)).sum((1, 2)) - 4)
    result = central(values, criterion="chi_square", clusters=3)
    tables = (contingency.crosstab(labels_of(result), column).count for column in values.T)
    assert sum(chi2_contingency(each, correction=False).statistic for each in tables) == (
        pytest.approx(every.max())
    )
    assert result.summary.bound > result.summary.criterion == pytest.approx(every.max())


@pytest.mark.parametrize("noise", [0, 0.15])
def test_chi_square_chooses_its_clusters(noise):
    values, truth = votes(np.random.default_rng(2), 120, noise=noise)
    result = central(values, criterion="chi_square", clusters=[2, 3, 4, 5, 6])
    assert same_partition(labels_of(result), truth)
    assert result.summary.exact == (noise == 0)


@pytest.mark.parametrize("noise", [0.1, 0.25, 0.4])
def test_100_objects_with_real_clusters_are_proved(noise):
    values = votes(np.random.default_rng(4), 100, noise=noise)[0]
    result, unproved = central(values), central(values, budget=0).summary
    assert result.summary.exact
    assert result.summary.criterion == margins(values)[together(labels_of(result))].sum()
    assert unproved.criterion <= result.summary.criterion <= unproved.bound


def test_noise_gets_the_best_found_and_a_bound():
    summary = central(np.random.default_rng(0).integers(2, size=(60, 9)), budget=500).summary
    assert not summary.exact
    assert summary.criterion < summary.bound


@pytest.mark.parametrize("params", [CRITERIA[0], CRITERIA[2]])
def test_bounds_hold_without_a_look_at_pairs(monkeypatch, params):
    values = votes(np.random.default_rng(5), 50, columns=5)[0]
    best = central(values, **params).summary
    monkeypatch.setattr(search, "LARGEST_PAIRED", 0)
    assert best.exact
    assert central(values, **params).summary.bound > best.criterion


def test_rows_that_find_no_room_stay_alone(monkeypatch):
    values = votes(np.random.default_rng(5), 80, noise=0.7)[0]
    monkeypatch.setattr(search, "LARGEST_PAIRED", 0)
    monkeypatch.setattr(search, "slots", lambda *_: 5)
    result = central(values)
    assert [notice.code for notice in result.warnings] == ["lone_rows"]
    assert result.summary.criterion == margins(values)[together(labels_of(result))].sum()


@pytest.mark.parametrize("params", CRITERIA)
def test_frequencies_are_repeated_rows(params):
    values, counts = votes(np.random.default_rng(6), 30)[0], 1 + np.arange(30) % 3
    counted = central(values, counts, weight_kind="frequency", **params).summary
    repeated = central(np.repeat(values, counts, axis=0), **params).summary
    assert [counted.criterion, counted.disagreements] == pytest.approx(
        [repeated.criterion, repeated.disagreements]
    )


@pytest.mark.parametrize(("unit", "offset"), [(1e-150, 0), (1e140, 0), (1, 1e9)])
def test_the_scalar_product_ignores_units(unit, offset):
    points = blobs(np.random.default_rng(7), 40)[0]
    plain, moved = (central(each, **CRITERIA[2]) for each in (points, points * unit + offset))
    assert moved.summary.exact
    assert moved.summary.criterion / unit**2 == pytest.approx(plain.summary.criterion)


def test_1000_items_without_a_complete_row():
    rng = np.random.default_rng(8)
    values, truth = votes(rng, 30, columns=1000)
    result = central(np.where(rng.random(values.shape) < 0.2, np.nan, values), starts=1)
    assert result.summary.exact
    assert same_partition(labels_of(result), truth)


def test_constants_identifiers_and_measurements_have_no_vote():
    values = votes(np.random.default_rng(9), 30, columns=4)[0]
    extra = {"id": np.arange(30), "flat": ["é"] * 30, "size": np.linspace(0, 1, 30)}
    result = run("central_partition", named(values) | extra)
    assert result.summary == central(values).summary
    assert [(notice.code, notice.detail.split()[-1]) for notice in result.warnings] == [
        ("constant_column", "'flat'."),
        ("identifier_column", "'id'."),
        ("not_categorical", "'size'."),
    ]


@pytest.mark.parametrize("params", CRITERIA)
def test_predictions_keep_the_numbers(api, params):
    values = votes(np.random.default_rng(10), 40)[0].astype(float)
    values[3, 0] = np.nan
    job = api.run("central_partition", named(values), **params)
    predicted = {line["row"]: line["cluster"] for line in job.predict(named(values))}
    assert [predicted[line["row"]] for line in job.table("assignments")] == clusters_of(job)
    assert job.predict(named(values[3:4]))[0]["cluster"] == predicted[4]


def test_new_rows_may_be_noise_but_not_unseen(api):
    job = api.run("central_partition", {name: list("aabbcc") for name in "xyz"})
    assert job.predict({"x": ["a"], "y": ["b"], "z": ["c"]})[0]["cluster"] == 0
    problem = job.submit_prediction({"x": ["a"], "y": ["ø"], "z": ["c"]}).json()
    assert problem["code"] == "unseen_category"
    assert "'ø'" in problem["detail"]


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ({"criterion": "chi_square"}, "needs 'clusters'"),
        ({"clusters": 3}, "finds the number of clusters"),
        ({"criterion": "chi_square", "clusters": 4}, "Only 3 rows differ"),
        ({"columns": ["Sepal_Length"]}, "needs categories"),
        ({"criterion": "scalar_product", "columns": ["Species"]}, "needs numbers"),
    ],
)
def test_refusals(api, params, words):
    assert words in api.refusal("central_partition", "example:iris", **params)["detail"]


@pytest.mark.parametrize("params", CRITERIA)
def test_shards_change_nothing(params):
    values = votes(np.random.default_rng(11), 30, noise=0.4)[0]
    assert_shards_change_nothing("central_partition", named(values), starts=3, **params)
