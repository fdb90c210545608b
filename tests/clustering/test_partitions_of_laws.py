"""Principal points and optimal classes, against closed forms and brute force."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy import optimize, stats

from engine.clustering.methods.optimal_discretization import OptimalDiscretization
from engine.clustering.methods.principal_points import PrincipalPointsMethod
from engine.clustering.partitions.distributions import SHAPES
from engine.core.method import analyse
from tests.support.data import dataset

DIVERGENCES = {
    "hellinger": lambda p, q: (p**0.5 - q**0.5) ** 2,
    "chi_square": lambda p, q: (q - p) ** 2 / p,
    "kullback_leibler": stats.entropy,
    "reverse_kl": lambda p, q: stats.entropy(q, p),
    "variation": lambda p, q: abs(p - q),
}


def law(name, **params):
    return {"name": name, "params": params}


def points_of(distribution, points, **params):
    method = PrincipalPointsMethod(distribution=distribution, points=points, **params)
    return analyse(method, dataset({})).summary


def classes_of(columns=None, **params):
    if columns:
        params |= {"column": "x", "group": "g"}
    return analyse(OptimalDiscretization(**params), dataset(columns or {}))


@np.errstate(all="ignore")
def divergence_of(name, labels, sides):
    p, q = (np.bincount(labels, sides == side) / np.sum(sides == side) for side in (0, 1))
    value = np.sum(DIVERGENCES[name](p, q))
    return value if np.isfinite(value) else -1


@np.errstate(over="ignore")
@pytest.mark.parametrize("name", SHAPES)
def test_every_listed_distribution_has_self_consistent_points(name):
    shapes = {shape: min(4.5, bounds.highest / 4) for shape, bounds in SHAPES[name].items()}
    if name == "cauchy":
        with pytest.raises(ValueError, match="no finite variance"):
            points_of(name, 2)
        return
    frozen, summary = getattr(stats, name)(**shapes), points_of(law(name, **shapes), 2)
    low, high = summary.points
    share = frozen.cdf((low + high) / 2)
    below = frozen.expect(ub=(low + high) / 2)
    assert low == pytest.approx(below / share, rel=1e-6)
    assert share * low + (1 - share) * high == pytest.approx(frozen.mean(), abs=1e-6)
    kept = share * (1 - share) * (high - low) ** 2
    assert summary.mean_squared_distance == pytest.approx(frozen.var() - kept, rel=1e-6)


@pytest.mark.parametrize(("loc", "scale"), [(0, 1e-150), (0, 1e150), (1e9, 1)])
def test_uniform_points_are_evenly_spaced_in_any_units(loc, scale):
    summary = points_of(law("uniform", loc=loc, scale=scale), 50)
    assert (np.array(summary.points) - loc) / scale == pytest.approx(
        np.arange(0.01, 1, 0.02), abs=1e-6
    )
    assert summary.mean_squared_distance / scale**2 == pytest.approx(1 / 12 / 50**2)


def test_a_tail_that_barely_has_a_variance_keeps_it():
    assert points_of(law("t", df=2.01), 1).mean_squared_distance == pytest.approx(201)


def test_points_of_a_bivariate_normal_lie_on_its_axis_or_form_a_triangle():
    long = points_of({"mean": [1, 2], "covariance": [[5, 4], [4, 5]]}, 2)
    assert np.array(long.points) == pytest.approx([1, 2] + 3 / np.pi**0.5 * np.array([[-1], [1]]))
    assert long.exact
    # Three wedges, whose means lie 3 sqrt(6 / pi) / 4 from the centre.
    round_ = points_of({"mean": [0, 0], "covariance": [[1, 0], [0, 1]]}, 3, starts=3)
    assert round_.mean_squared_distance == pytest.approx(2 - 27 / 8 / np.pi, abs=1e-3)


@pytest.mark.parametrize("name", DIVERGENCES)
def test_cuts_between_shifted_normals_are_optimal(name):
    def loss(cuts):
        edges = np.r_[-np.inf, np.sort(cuts), np.inf]
        p, q = np.diff(stats.norm.cdf([edges, edges - 1]))
        return -np.sum(DIVERGENCES[name](p, q))

    summary = classes_of(
        first="norm", second=law("norm", loc=1), classes=3, divergence=name
    ).summary
    best = optimize.minimize(loss, [0, 1], method="Nelder-Mead", tol=1e-7)
    assert summary.divergence == pytest.approx(-best.fun, rel=1e-9)
    assert summary.divergence == pytest.approx(-loss(summary.cuts), rel=1e-9)


def test_flat_and_infinite_likelihood_ratios():
    shifted = {"first": "uniform", "second": law("uniform", loc=0.25), "classes": 6}
    summary = classes_of(**shifted).summary
    assert (summary.classes, summary.divergence) == (3, pytest.approx(0.5))
    assert summary.cuts == pytest.approx([0.25, 1])
    assert classes_of(first="norm", second="norm").summary.classes == 1
    for pair in (shifted, {"first": "norm", "second": law("norm", scale=2)}):
        result = classes_of(**pair, divergence="chi_square")
        assert result.summary.divergence is None
        assert result.warnings[0].code == "unbounded_divergence"


@pytest.mark.parametrize("name", DIVERGENCES)
def test_data_is_cut_or_merged_as_by_brute_force(name):
    rng = np.random.default_rng(0)
    sides = rng.integers(2, size=80)
    x = np.unique(rng.binomial(12, 0.35 + 0.2 * sides), return_inverse=True)[1]
    best = max(
        divergence_of(name, np.searchsorted(cuts, x), sides)
        for cuts in combinations(range(x.max()), 2)
    )
    result = classes_of({"x": x, "g": sides}, classes=3, divergence=name)
    labels = result.tables["assignments"]["class"].to_numpy() - 1
    assert result.summary.divergence == pytest.approx(best)
    assert divergence_of(name, labels, sides) == pytest.approx(best)
    best = max(
        divergence_of(name, np.array(each)[x % 5], sides) for each in product(range(3), repeat=5)
    )
    result = classes_of(
        {"x": np.array(list("abcde"))[x % 5], "g": sides}, classes=3, divergence=name
    )
    assert result.summary.divergence == pytest.approx(best)


def test_a_cut_among_too_many_values_to_try_is_still_placed_exactly():
    x = np.arange(9000) / 7
    summary = classes_of({"x": x, "g": 1 * (x > 500.1)}, classes=2).summary
    assert summary.cuts == pytest.approx([3500.5 / 7])
    assert not summary.exact
