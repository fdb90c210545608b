from itertools import permutations

import numpy as np
import pytest
from scipy.stats import kendalltau, spearmanr

from engine.core.method import analyse
from engine.core.runner import INLINE
from engine.ranking.consensus.kemeny import kemeny_order
from engine.ranking.consensus.results import pairs_of, spearman_unit
from engine.ranking.consensus.rules import aggregate_ranks
from engine.ranking.consensus.squares import squared_order
from engine.ranking.consensus.tally import tally
from engine.ranking.methods.rank_aggregation import RankAggregation
from tests.support.data import PAPERS, PEERS, dataset
from tests.support.rankings import as_columns, disagreements, noisy_ranks
from tests.support.sharding import run_sharded

RULES = ("kemeny", "borda", "squared_spearman", "squared_kendall")


def criteria(ranks, rule, orders):
    """By Daniels's definition, pair by pair."""
    signs = np.nan_to_num(np.sign(ranks[None] - ranks[:, None]))
    places = np.argsort(orders, axis=1)
    if rule in ("kemeny", "squared_kendall"):
        ahead = places[:, :, None] < places[:, None]
        each = np.tensordot(ahead, signs) / pairs_of(len(ranks))
    else:
        each = (len(ranks) - 1 - 2 * places) @ signs.sum(axis=1) / spearman_unit(len(ranks))
    return (each**2 if "squared" in rule else each).sum(axis=1)


def with_ties_and_gaps(rng, items, judges):
    ranks = rng.integers(0, items, (items, judges)).astype(float)
    ranks[:, 1:][rng.random((items, judges - 1)) < 0.2] = np.nan
    ranks[:, 0] = np.arange(items)
    return ranks


def test_the_kemeny_optimum_of_the_rock_groups(api):
    expected = PEERS["kemeny-rankrock"]["expected"]
    job = api.run("rank_aggregation", "example:rankrock")
    summary = job.summary
    assert (
        summary["disagreements"] == summary["fewest_disagreements"] == expected["kendall_distance"]
    )
    assert summary["unavoidable_disagreements"] == expected["pairwise_lower_bound"]
    assert summary["exact"]
    assert summary["bound"] == summary["criterion"] == pytest.approx(51 - 2 * 671 / 45)
    assert sum(pair["votes_against"] for pair in job.table("pairs")) == 671
    assert [row["label"] for row in job.table("ranking")] == summary["order"]
    borda = api.run("rank_aggregation", "example:rankrock", rule="borda")
    assert borda.summary["disagreements"] == expected["borda_distance"]


def test_the_first_component_is_not_the_best_squared_order(api):
    case = PAPERS["saporta"]["p11_counterexample"]
    ranks = np.array(case["rankings"], float).T
    job = api.run("rank_aggregation", as_columns(ranks), rule="squared_spearman")
    assert job.summary["criterion"] == pytest.approx(case["value"]["optimum"], abs=1e-6)
    assert job.summary["criterion"] > case["value"]["first_component_order"] + 1e-3
    assert job.summary["exact"]
    assert "opposed_judges" in job.warnings
    places = [job.summary["order"].index(name) + 1 for name in as_columns(ranks)]
    assert case["value"]["optimal_ranks"] in (places, [7 - place for place in places])
    for row, judge in zip(job.table("judges"), ranks.T, strict=True):
        assert row["spearman"] == pytest.approx(spearmanr(judge, places).statistic)
        assert row["kendall"] == pytest.approx(kendalltau(judge, places).statistic)


@pytest.mark.parametrize("rule", RULES)
def test_every_rule_matches_enumeration(rule):
    rng = np.random.default_rng(1)
    for items, judges in [(2, 1), (3, 2), (4, 9), (5, 3), (6, 40), (7, 4), (7, 30)] * 3:
        ranks = with_ties_and_gaps(rng, items, judges)
        found, _ = aggregate_ranks(ranks, rule)
        best = criteria(ranks, rule, np.array(list(permutations(range(items))))).max()
        assert found.exact
        assert found.criterion == found.bound == pytest.approx(best)
        assert criteria(ranks, rule, found.order[None])[0] == pytest.approx(best)


@pytest.mark.parametrize("signs", [False, True])
def test_the_search_meets_enumeration_and_its_bound_holds(signs):
    rng = np.random.default_rng(2)
    for judges in (2, 5, 12, 60):
        ranks = with_ties_and_gaps(rng, 9, judges)
        problem = (tally(ranks).leads, ranks if signs else None)
        searched, proved = squared_order(*problem, largest_exact=0), squared_order(*problem)
        assert searched.criterion == pytest.approx(proved.criterion)
        assert proved.criterion <= searched.bound < judges


@pytest.mark.parametrize("rule", RULES[2:])
def test_judges_who_agree_up_to_reversal_prove_a_large_order(rule):
    ranks = np.arange(40.0)[:, None] * [1, 1, -1]
    found, _ = aggregate_ranks(ranks, rule, starts=2)
    assert (found.order.tolist(), found.exact) == (list(range(40)), True)
    assert found.criterion == pytest.approx(3)


def fewest_by_subsets(ranks):
    wins = (ranks[:, None] < ranks[None]).sum(axis=2)
    members = np.arange(2 ** len(ranks))[:, None] >> np.arange(len(ranks)) & 1
    overruled, least = members @ wins.T, [0]
    for subset in range(1, len(members)):
        inside = np.flatnonzero(members[subset])
        least.append(min(least[subset ^ 1 << last] + overruled[subset, last] for last in inside))
    return least[-1]


def test_kemeny_and_its_cycle_bound_against_dynamic_programming():
    rng, unproved = np.random.default_rng(3), 0
    for _ in range(12):
        ranks = noisy_ranks(rng, 12, 7, noise=9)
        (found, _), (quick, _) = aggregate_ranks(ranks), aggregate_ranks(ranks, iterations=0)
        assert found.exact
        assert disagreements(ranks, found.order) == fewest_by_subsets(ranks)
        assert quick.criterion <= found.criterion <= quick.bound
        unproved += not quick.exact
    assert 0 < unproved < 12


def test_the_programme_repairs_a_poor_search(monkeypatch):
    ranks = noisy_ranks(np.random.default_rng(4), 12, 7, noise=1)
    monkeypatch.setattr("engine.ranking.consensus.kemeny.descend", lambda *_: 0)
    monkeypatch.setattr("engine.ranking.consensus.kemeny.shake", lambda *_: None)
    found, _ = aggregate_ranks(ranks)
    assert (found.exact, found.starts_reaching_best) == (True, 0)
    assert disagreements(ranks, found.order) == fewest_by_subsets(ranks)


def test_the_default_budget_proves_seventy_items_of_unrelated_judges():
    places = np.linspace(0, 1, 70) + 99 * np.random.default_rng([70, 5, 0]).normal(size=(5, 70))
    assert kemeny_order((places[:, :, None] < places[:, None]).sum(axis=0)).exact


@pytest.mark.parametrize(("items", "budget", "exact"), [(60, 100_000, True), (300, 0, False)])
def test_sixty_items_are_proved_and_hundreds_are_bounded(api, items, budget, exact):
    ranks = noisy_ranks(np.random.default_rng(5), items, 15, noise=0.3)
    job = api.run("rank_aggregation", as_columns(ranks), budget=budget)
    summary, order = job.summary, [int(name[4:]) for name in job.summary["order"]]
    assert summary["exact"] == exact == ("not_proved" not in job.warnings)
    assert summary["disagreements"] == disagreements(ranks, order)
    assert 0.997 * summary["disagreements"] < summary["fewest_disagreements"]
    assert (summary["fewest_disagreements"] < summary["disagreements"]) != exact


@pytest.mark.parametrize(
    ("rule", "items", "iterations"),
    [
        ("kemeny", 30, 5000),
        ("kemeny", 30, 0),
        ("squared_kendall", 7, 0),
        ("squared_spearman", 20, 0),
    ],
)
def test_sharding_changes_nothing(rule, items, iterations):
    ranks = noisy_ranks(np.random.default_rng(6), items, 15, noise=9)

    def outcome(runner):
        found, _ = aggregate_ranks(ranks, rule, 6, iterations, 3, runner)
        return vars(found) | {"order": found.order.tolist()}

    sharded, rounds = run_sharded(outcome)
    assert rounds
    assert sharded == outcome(INLINE)


def test_gaps_are_unknown_or_last(api):
    lists = {"a": [2, 1, 1, None, 1], "b": [None, 2, 2, None, 1], "c": [1, None, None, 1, None]}
    unknown = api.run("rank_aggregation", lists).summary
    assert (unknown["order"], unknown["rows_dropped"]) == (["c", "a", "b"], 2)
    assert api.run("rank_aggregation", lists, gaps="last").summary["order"] == ["a", "b", "c"]
    assert api.run("rank_aggregation", {"a": [1, 2], "b": [2, 1]}).warnings == ["tied_items"]


@pytest.mark.parametrize(
    ("columns", "code"),
    [
        ({"a": [1, 2]}, "too_few_columns"),
        ({"a": [1, 2], "b": [1, 2]}, "too_few_rows"),
        ({"a": [1, None], "b": [2, None], "c": [None, 1], "d": [None, 2]}, "unranked_item"),
    ],
)
def test_refusals(api, columns, code):
    assert api.refusal("rank_aggregation", columns)["code"] == code


def test_the_judges_number_is_no_item_but_ranks_that_never_repeat_are():
    items = as_columns(noisy_ranks(np.random.default_rng(0), 4, 12, 0.3))
    found = analyse(RankAggregation(), dataset({"judge": np.arange(1, 13), **items}))
    assert sorted(found.summary.order) == list(items)
    assert found.warnings[0].code == "identifier_column"
    rotated = as_columns(np.add.outer(np.arange(12), np.arange(10)) % 12 + 1)
    assert len(analyse(RankAggregation(rule="borda"), dataset(rotated)).summary.order) == 12
