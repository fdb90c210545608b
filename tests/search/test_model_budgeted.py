"""The searches for what cannot be enumerated, and the test that accounts for a search."""

from itertools import combinations

import numpy as np
import pytest

from engine.core.method import analyse
from engine.search.methods.model_search import ModelSearch
from engine.search.regression.screening import Panel, analyse_panel, factorial_design, gray_design
from tests.support.data import dataset
from tests.support.regression import correlated, friedman, named, rows_of, search
from tests.support.sharding import run_sharded

FIVE = ["x0", "x1", "x2", "x3", "x4"]


def planted(rows, predictors, seed=0):
    rng = np.random.default_rng(seed)
    design = rng.permutation(correlated(rng, rows, predictors), axis=1)
    return named(design, design[:, :5] @ [2, -2, 2, -2, 2] + rng.normal(size=rows))


@pytest.mark.parametrize("strategy", ["auto", "factorial"])
@pytest.mark.parametrize(("rows", "predictors"), [(400, 200), (80, 500)])
def test_planted_terms_are_found_among_hundreds(rows, predictors, strategy):
    result = search(planted(rows, predictors), strategy=strategy)
    assert result.summary.best_terms == FIVE
    assert (result.summary.criterion, result.summary.exact) == ("ebic", False)
    assert "not_proved" in [warning.code for warning in result.warnings]
    assert not rows_of(result, "inclusion")[0]["exact"]


def test_noise_in_more_predictors_than_rows_is_left_out():
    rng = np.random.default_rng(0)
    result = search(named(rng.normal(size=(30, 200)), rng.normal(size=30)))
    assert result.summary.best_terms == []
    assert result.summary.max_size < 15


@pytest.mark.parametrize("strategy", ["gray_code", "factorial"])
@pytest.mark.parametrize(("predictors", "budget"), [(40, 100), (30, 600)])
def test_a_budget_is_kept_and_the_effects_show_the_real_terms(strategy, predictors, budget):
    result = search(planted(500, predictors), strategy=strategy, budget=budget)
    assert result.summary.models_evaluated <= budget
    assert result.summary.best_terms == FIVE
    assert sorted(row["term"] for row in rows_of(result, "effects")[:5]) == FIVE


@pytest.mark.parametrize("strategy", ["gray_code", "factorial", "branch_and_bound"])
@pytest.mark.parametrize("budget", [1, 2, 100])
def test_a_tiny_budget_still_gives_an_answer(strategy, budget):
    summary = search(planted(100, 12), strategy=strategy, budget=budget).summary
    assert summary.models_evaluated <= budget
    assert not summary.sizes_exact


@pytest.mark.parametrize(
    ("factors", "runs", "resolution"), [(30, 32, 3), (32, 64, 4), (7, 16, 4), (8, 64, 5)]
)
def test_factorial_resolution(factors, runs, resolution):
    signs = 2 * factorial_design(factors, runs, np.random.default_rng(0)) - 1
    assert signs.shape == (runs, factors)
    for length in range(1, resolution):
        words = np.array(list(combinations(range(factors), length)))
        assert not signs[:, words].prod(axis=2).sum(axis=0).any()


def test_the_gray_design_ties_no_terms_together():
    runs = gray_design(100, 128, np.random.default_rng(0))
    assert np.abs(np.corrcoef(runs.T) - np.eye(100)).max() < 0.4
    assert np.abs(runs.mean(axis=0) - 0.5).max() < 0.2


def test_the_analysis_of_variance_splits_the_total():
    runs = factorial_design(4, 16, np.random.default_rng(0))
    a, b, c, d = (2 * runs - 1).T
    effects = analyse_panel(Panel(np.arange(4), runs), 3 * a - b * c + a * b * c * d / 2)
    assert effects.effects == pytest.approx([6, 0, 0, 0, 0, 0, 0, -2, 0, 0], abs=1e-12)
    assert effects.ratios[[0, 7]] == pytest.approx(np.array([144, 16]) / (4 / 5))


@pytest.mark.parametrize(("fit", "predictors"), [("additive", 100), ("mars", 12)])
def test_friedmans_five_are_found(fit, predictors):
    columns = friedman(np.random.default_rng(0), 1000 if fit == "additive" else 400, predictors)
    summary = search(columns, fit=fit, budget=150 if fit == "mars" else None).summary
    assert summary.best_terms == FIVE
    assert summary.r_squared > (0.93 if fit == "mars" else 0.85)


def test_an_interaction_with_no_main_effects_brings_its_parents():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(300, 20))
    columns = named(design, design[:, 2] * design[:, 11] + rng.normal(size=300) / 2)
    assert search(columns, terms="quadratic").summary.best_terms == ["x2", "x11", "x2:x11"]


def test_permutations_allow_for_the_search():
    def p_value(seed, signal):
        rng = np.random.default_rng(seed)
        design = rng.normal(size=(40, 8))
        columns = named(design, 9 * design[:, 0] + signal * design[:, 1] + rng.normal(size=40))
        return search(columns, seed, always_include=["x0"], permutations=19).summary.p_value

    assert p_value(0, 2) == 1 / 20
    null = np.array([p_value(seed, 0) for seed in range(30)])
    assert 0.35 < null.mean() < 0.7
    assert np.count_nonzero(null <= 0.05) <= 5


@pytest.mark.parametrize(
    "params",
    [
        {"strategy": "gray_code", "budget": 3000},
        {"strategy": "factorial", "budget": 400, "permutations": 20},
        {"fit": "mars", "predictors": FIVE[:3], "permutations": 2},
    ],
    ids=str,
)
def test_shards_change_nothing(params):
    method, data = ModelSearch(response="y", **params), dataset(planted(100, 20))
    inline = analyse(method, data, 3)
    sharded, rounds = run_sharded(lambda runner: analyse(method, data, 3, runner))
    assert rounds
    assert (sharded.summary, sharded.charts) == (inline.summary, inline.charts)
