"""The exact searches against brute force."""

import numpy as np
import pytest

from engine.core.runner import INLINE
from engine.search.regression import branch_and_bound, walk
from engine.search.regression.plan import Settings
from engine.search.regression.problem import Regression
from engine.search.regression.selection import select_model
from tests.support.regression import (
    correlated,
    criterion_of,
    every_model,
    named,
    rows_of,
    search,
    term_columns,
)
from tests.support.sharding import run_sharded

EXACT = ["branch_and_bound", "gray_code"]
CRITERIA = ["bic", "ebic", "aic", "adjusted_r2", "gcv", "cp"]


def awkward(seed):
    rng = np.random.default_rng(seed)
    kind = ["plain", "sum", "near", "strong", "categories", "quadratic", "wide"][seed % 7]
    rows = 8 if kind == "wide" else 60
    count = {"quadratic": 2 + seed % 2, "categories": 6}.get(kind, 9)
    design = correlated(rng, rows, count, rng.choice([0, 0.6, 0.95]))
    response = design @ (rng.normal(size=count) * (rng.random(count) < 0.5))
    if kind == "sum":
        design[:, 4] = design[:, 0] - design[:, 2]
        design[:, 8] = design[:, 4:7].sum(axis=1)
    if kind == "near":
        hidden = rng.normal(size=rows)
        design[:, 7], response = design[:, 2] + 1e-6 * hidden, response + hidden
    columns = named(design, response + rng.normal(size=rows) * (1e-6 if kind == "strong" else 1))
    for index in range({"categories": 3, "quadratic": 1}.get(kind, 0)):
        codes = rng.permutation(rows) % (3 + index)
        columns[f"g{index}"] = np.array(list("abcde"))[codes]
        columns["y"] += (codes == 1) * rng.normal() * (design[:, 0] if kind == "quadratic" else 1)
    params = {"terms": "quadratic" if kind == "quadratic" else "linear"}
    if rng.random() < 0.4:
        columns["w"], params["weights"] = rng.lognormal(size=rows), "w"
    if rng.random() < 0.4:
        params["always_include"] = ["x1"]
    if kind == "wide" or rng.random() < 0.3:
        params["max_size"] = int(rng.integers(2, 7))
    limited = "max_size" in params or kind == "sum"
    return columns, params | {"criterion": CRITERIA[rng.integers(5 if limited else 6)]}


@pytest.mark.parametrize("seed", range(56))
def test_exact_searches_agree_with_brute_force(seed):
    columns, params = awkward(seed)
    forced, criterion = params.get("always_include", ()), params["criterion"]
    terms = term_columns(columns, params["terms"] == "quadratic")
    if criterion == "ebic":
        params.setdefault("max_size", len(terms))
    models = every_model(columns, terms, forced, params.get("max_size"))
    values = {m: criterion_of(criterion, models, m, columns, forced, len(terms)) for m in models}
    expected = sorted(values.values(), reverse=criterion == "adjusted_r2")[:7]
    least = {}
    for model, (rss, _) in models.items():
        least[len(model)] = min(rss, least.get(len(model), np.inf))
    least.pop(0, None)

    for strategy in EXACT:
        result = search(columns, strategy=strategy, top=7, **params)
        top, by_size = rows_of(result, "top_models"), rows_of(result, "best_by_size")
        assert result.summary.exact
        assert result.summary.sizes_exact
        assert not top[0]["degenerate"]
        assert [row["criterion"] for row in top] == pytest.approx(expected, rel=1e-7)
        assert [values[frozenset(row["terms"])] for row in top] == pytest.approx(expected, rel=1e-7)
        assert {row["size"]: row["rss"] for row in by_size} == pytest.approx(least, rel=1e-7, abs=0)

    weighing = "ebic" if criterion == "ebic" else "bic"
    bics = np.array(
        [criterion_of(weighing, models, m, columns, forced, len(terms)) for m in models]
    )
    weights = np.exp((bics.min() - bics) / 2)
    shares = {name: weights @ [name in m for m in models] / weights.sum() for name in terms}
    found = {row["term"]: row["probability"] for row in rows_of(result, "inclusion")}
    assert found == pytest.approx(shares, abs=1e-6)
    assert result.summary.models_evaluated == len(models)


def larger(kind, predictors):
    rng = np.random.default_rng(predictors)
    design = correlated(rng, 200, predictors, 0.9 if kind == "correlated" else 0.3)
    noise = rng.normal(size=200)
    if kind == "ties":
        design = np.linalg.qr(design - design.mean(axis=0))[0]
        return Regression.of(design, design.sum(axis=1) + noise - design @ (noise @ design))
    if kind == "sums":
        design[:, -3:] = design[:, :3] + design[:, 3:6]
    return Regression.of(design, noise + design[:, ::3].sum(axis=1) * (kind != "noise") / 4)


@pytest.mark.parametrize("kind", ["correlated", "noise", "ties", "sums"])
def test_the_two_exact_searches_agree_on_four_million_models(kind):
    bounded, walked = (select_model(larger(kind, 22), Settings(strategy=s, top=30)) for s in EXACT)
    assert walked.models_evaluated == 2**22
    assert bounded.sizes_exact
    assert bounded.by_size.rss == pytest.approx(walked.by_size.rss, rel=1e-9)
    assert bounded.top.values == pytest.approx(walked.top.values, rel=1e-9)


@pytest.mark.parametrize("strategy", EXACT)
def test_shards_change_nothing(strategy, monkeypatch):
    regression, settings = larger("correlated", 22), Settings(strategy=strategy)
    whole = select_model(regression, settings)
    monkeypatch.setattr(branch_and_bound, "_FIRST_SECONDS", 1e-4)
    monkeypatch.setattr(branch_and_bound, "_BLOCK_SECONDS", 1e-3)
    monkeypatch.setattr(walk, "_BLOCK_SECONDS", 1e-9)
    monkeypatch.setattr(walk, "inner_terms", lambda widths: 12)
    inline = select_model(regression, settings, 0, INLINE)
    sharded, rounds = run_sharded(lambda runner: select_model(regression, settings, 0, runner))
    assert rounds >= (3 if strategy == "branch_and_bound" else 1)
    assert sharded.models_evaluated == inline.models_evaluated
    assert sharded.inclusion.tolist() == inline.inclusion.tolist()
    assert sharded.inclusion == pytest.approx(whole.inclusion)
    for cut, expected in [(sharded.top, whole.top), (sharded.by_size, whole.by_size)]:
        assert cut.models.tolist() == expected.models.tolist()


@pytest.mark.parametrize("strategy", EXACT)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_perfect_fit_takes_no_spare_term(strategy, criterion):
    design = correlated(np.random.default_rng(1), 50, 14)
    columns = named(design, 3 + design[:, [2, 9, 13]] @ [1, -2, 1e-4])
    result = search(columns, strategy=strategy, criterion=criterion)
    assert result.summary.best_terms == ["x2", "x9", "x13"]
    assert (result.summary.rss, result.summary.r_squared) == (0, 1)
    assert [warning.code for warning in result.warnings] == ["perfect_fit"]


def test_a_spent_budget_is_not_called_exact():
    regression = larger("noise", 40)
    found = select_model(regression, Settings(strategy="branch_and_bound", budget=900))
    assert not found.exact
    assert found.models_evaluated <= 900


def test_small_models_of_many_terms_are_proved():
    design = np.random.default_rng(2).normal(size=(20, 40))
    columns = named(design, design[:, 3] - design[:, 30] + design[:, 7] * design[:, 8])
    models = every_model(columns, term_columns(columns), max_size=2)
    result = search(columns, max_size=2, criterion="bic")
    assert result.summary.exact
    assert set(result.summary.best_terms) == min(models, key=models.get)
