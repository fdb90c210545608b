"""What the default search keeps when the rows are few, and what it repeats when they are many."""

from functools import partial

import numpy as np
import pytest

from engine.core.charts import null_chart
from engine.search.methods.model_search import ModelSearch
from engine.search.regression.criteria import Yardstick
from engine.search.regression.terms import Terms
from tests.support.data import dataset
from tests.support.regression import named, search
from tests.support.sharding import run_sharded


def planted(rows, predictors, real, seed=0):
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(rows, predictors))
    return named(design, design[:, :real].sum(axis=1) + rng.normal(size=rows))


def codes(result):
    return [warning.code for warning in result.warnings]


def test_the_extended_bic_never_charges_less_for_more_terms():
    yardstick = Yardstick(rows=50, terms=30, base_df=1, full_df=30, variance=1, rank=31, floor=0)
    assert (np.diff(yardstick.penalty("ebic").size_scale) >= 0).all()


def test_many_real_terms_do_not_bring_in_the_rest():
    terms = search(planted(100, 30, 22), criterion="ebic").summary.best_terms
    assert terms[:22] == [f"x{index}" for index in range(22)]
    assert len(terms) <= 24


def test_noise_does_not_fill_the_cap_among_far_more_predictors_than_rows():
    found = [search(planted(80, 500, 5, seed), budget=50_000) for seed in range(6)]
    assert all(each.summary.best_terms[:5] == ["x0", "x1", "x2", "x3", "x4"] for each in found)
    assert sum(each.summary.size - 5 for each in found) <= 3


def test_splines_of_noise_cannot_use_up_the_rows():
    assert search(planted(48, 12, 2), fit="additive").summary.best_terms == ["x0", "x1"]


def test_a_category_with_a_level_for_nearly_every_row_needs_max_size():
    columns = planted(60, 3, 1) | {"g": np.array([f"g{row % 58}" for row in range(60)])}
    run = partial(search, columns, predictors=["x0", "x1", "x2", "g"])
    assert run().summary.best_terms == run(predictors=["x0", "x1", "x2"]).summary.best_terms
    assert "size_capped" in codes(run())
    assert "g" in run(max_size=4).summary.best_terms


def test_a_level_for_each_pair_of_rows_is_allowed():
    columns, pairs = planted(40, 3, 1), np.arange(40) // 2
    columns |= {"y": columns["y"] + 3 * pairs, "g": pairs.astype(str)}
    result = search(columns, predictors=["x0", "x1", "x2", "g"])
    assert {"x0", "g"} <= {*result.summary.best_terms}
    assert "size_capped" not in codes(result)


@pytest.mark.parametrize("fit", ["linear", "mars"])
def test_replays_share_one_design_matrix(fit, monkeypatch):
    built, build = [], Terms.matrix
    monkeypatch.setattr(Terms, "matrix", lambda *given: built.append(1) or build(*given))
    data = dataset(planted(60, 4, 2))
    method = ModelSearch(response="y", fit=fit).resolved(data.profile)
    _, rounds = run_sharded(partial(method.run, method.check(data), 0))
    assert rounds >= len(built) == 1


def test_gains_that_differ_only_by_rounding_can_be_drawn():
    chart = null_chart(np.array([-3.0, np.nextafter(-3.0, 0)]), 1.0, "Gain")
    assert sum(row["replicates"] for row in chart["layer"][0]["data"]["values"]) == 2
