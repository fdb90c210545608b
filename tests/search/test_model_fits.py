"""Coefficients, bases and awkward columns."""

import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import CubicSpline

from engine.search.regression.terms import natural_spline
from tests.support.regression import correlated, named, rows_of, search


def sample(rows=80):
    rng = np.random.default_rng(0)
    design = correlated(rng, rows, 4) + 3
    return named(design, design[:, 0] - 2 * design[:, 2] + rng.normal(size=rows))


def column(result, table, name):
    return [row[name] for row in rows_of(result, table)]


def test_weighted_coefficients_and_their_bounds():
    columns = sample() | {"w": np.linspace(0, 5, 80)}
    result = search(columns, weights="w")
    assert (result.summary.best_terms, result.summary.rows_dropped) == (["x0", "x2"], 1)

    def fit(names):
        roots = np.sqrt(columns["w"])
        design = np.column_stack([roots, *(columns[name] * roots for name in names)])
        coefficients, (rss,), *_ = np.linalg.lstsq(design, columns["y"] * roots)
        spread = np.sqrt(np.diag(np.linalg.inv(design.T @ design)))
        return coefficients, spread, np.sqrt(rss / (79 - len(coefficients)))

    coefficients, spread, deviation = fit(["x0", "x2"])
    reach = spread * fit(["x0", "x1", "x2", "x3"])[2] * np.sqrt(5 * stats.f.ppf(0.95, 5, 74))
    for name, expected in {
        "estimate": coefficients,
        "naive_standard_error": spread * deviation,
        "simultaneous_upper": coefficients + reach,
    }.items():
        assert column(result, "coefficients", name) == pytest.approx(expected)


def test_quadratic_coefficients_are_in_the_original_units():
    columns = sample() | {"g": np.array(["a", "b"] * 40)}
    a, b, second = columns["x0"], columns["x1"], columns["g"] == "b"
    columns["y"] = 1 + 2 * a + 3 * a * a - 4 * a * b + 5 * b * second
    rows = rows_of(search(columns, terms="quadratic"), "coefficients")
    expected = {"(intercept)": 1, "x0": 2, "x1": 0, "g[b]": 0, "x0^2": 3, "x0:x1": -4, "x1:g[b]": 5}
    assert {row["term"]: row["estimate"] for row in rows} == pytest.approx(expected, abs=1e-9)


def test_mars_recovers_a_hinge():
    x = np.arange(160.0)
    columns = {"y": 1 + 3 * np.maximum(x - 60, 0), "x": x, "z": np.cos(x)}
    rows = rows_of(search(columns, fit="mars"), "coefficients")
    found = {row["term"]: row["estimate"] for row in rows}
    assert found == pytest.approx({"(intercept)": 1, "h(x - 60)": 3})


def test_the_spline_is_natural_and_straight_past_its_ends():
    knots, inside = np.array([-1, 0, 0.3, 2, 5]), np.linspace(-1, 5, 40)
    expected = CubicSpline(knots, np.eye(5), bc_type="natural")
    assert natural_spline(inside, knots) == pytest.approx(expected(inside))
    tangents = [expected(-1) - 3 * expected(-1, 1), expected(5) + 4 * expected(5, 1)]
    assert natural_spline(np.array([-4.0, 9]), knots) == pytest.approx(np.array(tangents))


@pytest.mark.parametrize("fit", ["linear", "additive", "mars"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (1e150, 0), (1, 1e9)])
def test_units_and_offsets_change_nothing(fit, scale, offset):
    columns = sample()
    plain = search(columns, fit=fit)
    moved = search({name: values * scale + offset for name, values in columns.items()}, fit=fit)
    assert moved.summary.best_terms == plain.summary.best_terms
    assert moved.summary.rss / scale**2 == pytest.approx(plain.summary.rss, rel=1e-6)


@pytest.mark.parametrize("params", [{}, {"fit": "mars"}, {"strategy": "branch_and_bound"}], ids=str)
def test_constant_and_copied_columns_are_left_out(params):
    columns = sample()
    spoiled = columns | {"flat": [0.1] * 80, "one": ["a"] * 80, "copy": 5 - 3 * columns["x0"]}
    result = search(spoiled, **params)
    assert result.summary.best_terms == search(columns, **params).summary.best_terms
    assert "'flat', 'one', 'copy'" in result.warnings[0].detail
    assert search(spoiled, predictors=["flat", "one"], **params).summary.best_terms == []


def test_an_aliased_forced_column_has_no_coefficient():
    columns = sample()
    result = search(columns | {"twin": 2 * columns["x0"]}, always_include=["x0", "twin"])
    assert result.summary.best_terms == ["x0", "x2", "twin"]
    expected = [*column(search(columns), "coefficients", "estimate"), None]
    assert column(result, "coefficients", "estimate") == pytest.approx(expected)


@pytest.mark.parametrize("fit", ["linear", "additive", "mars"])
def test_three_rows_are_enough(fit):
    summary = search(sample(3), fit=fit, permutations=5).summary
    assert summary.size <= 1
    assert np.isfinite(summary.criterion_value)
