from functools import partial
from itertools import combinations
from math import comb

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata

from engine.core.matrices import read_dissimilarities
from engine.orders.revolving_door import unrank
from engine.search.scaling.problem import pose
from engine.search.scaling.robust import robust_scaling, screened
from engine.search.scaling.walk import subsets_at
from tests.support.data import HEADLINE, example
from tests.support.scaling import (
    brute_force,
    least_stress,
    planted,
    stress_of,
    with_gaps,
    without_cases,
    without_pairs,
)
from tests.support.sharding import run_sharded


def dropped_pairs(scaling):
    problem, dropped = scaling.problem, scaling.best.dropped
    return sorted(
        zip(problem.first[dropped].tolist(), problem.second[dropped].tolist(), strict=True)
    )


def test_the_compiled_walk_follows_the_revolving_door_from_any_rank():
    for elements in range(1, 10):
        for size in range(1, elements + 1):
            ranks = range(comb(elements, size) // 3, comb(elements, size))
            expected = [list(unrank(rank, elements, size)) for rank in ranks]
            assert subsets_at(ranks, elements, size).tolist() == expected


@pytest.mark.parametrize(
    ("matrix", "size", "dimensions"),
    [
        (planted(9, bad=2, seed=1), 2, 2),
        (planted(8, noise=0.3, seed=2), 3, 2),
        (planted(9, dimensions=5, seed=3), 2, 2),
        (planted(9, dimensions=6, seed=4), 1, 3),
        (planted(10, dimensions=8, seed=5), 1, 4),
        (planted(8, bad=1, dimensions=1, seed=6), 2, 1),
        (with_gaps(planted(10, noise=0.2, seed=7), 0.15), 1, 2),
        (squareform(np.random.default_rng(8).uniform(0.2, 1, 28)), 2, 2),
    ],
)
def test_dropping_cases_agrees_with_brute_force(matrix, size, dimensions):
    stress, subset = brute_force(matrix, size, dimensions)
    scaling = robust_scaling(pose(matrix, dimensions), size)
    assert scaling.exact
    assert scaling.evaluated == comb(len(matrix), size)
    assert scaling.best.dropped.tolist() == subset
    assert scaling.best.stress == pytest.approx(stress, rel=1e-3)


@pytest.mark.parametrize(("cases", "size"), [(9, 1), (5, 2)])
def test_dropping_pairs_agrees_with_brute_force(cases, size):
    matrix = planted(cases, noise=0.3, seed=cases)
    stress, pairs = min(
        (least_stress(without_pairs(matrix, pairs)), list(pairs))
        for pairs in combinations(combinations(range(cases), 2), size)
        if np.bincount(np.ravel(pairs)).max() <= cases - 4
    )
    scaling = robust_scaling(pose(matrix, by_pairs=True), size)
    assert dropped_pairs(scaling) == pairs
    assert scaling.best.stress == pytest.approx(stress, rel=1e-3)


@pytest.mark.parametrize("size", [5, 10, 14])
def test_dropping_pairs_leaves_every_case_enough_distances(size):
    scaling = robust_scaling(pose(planted(8, bad=1), by_pairs=True), size, budget=200)
    assert len(dropped_pairs(scaling)) == size
    assert 7 - np.bincount(np.ravel(dropped_pairs(scaling))).max() >= 3


def test_the_walk_abandons_no_subset_that_belongs_among_the_leaders():
    matrix = planted(18, noise=0.1)
    leaders = robust_scaling(pose(matrix), 2).leaders[:5]
    alone = {
        subset: robust_scaling(pose(without_cases(matrix, subset)), 0).best.stress
        for subset in combinations(range(18), 2)
    }
    assert [tuple(fit.dropped) for fit in leaders] == sorted(alone, key=alone.get)[:5]


@pytest.mark.parametrize("seed", range(3))
def test_a_small_budget_finds_the_best_of_eurodist(seed):
    problem = pose(read_dissimilarities(example("eurodist")).values)
    scaling = robust_scaling(problem, 3, budget=100, seed=seed)
    expected = HEADLINE["robust_mds"]["datasets"][0]["cases"][3]["stress"]
    assert (scaling.exact, scaling.evaluated) == (False, 100)
    assert scaling.best.stress == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("exclude", [60, None])
def test_a_large_problem_loses_exactly_its_bad_cases(exclude):
    scaling = robust_scaling(pose(planted(400, bad=60)), exclude, budget=60)
    assert scaling.best.dropped.tolist() == list(range(60))


@pytest.mark.parametrize("step", [1e-9, 0.2])
def test_an_ordinal_fit_is_a_minimum_of_kruskals_stress(step):
    matrix = with_gaps(np.round(planted(14, bad=1, noise=0.2) / step), 0.1)
    best = robust_scaling(pose(matrix, ordinal=True), 1).best
    rest, points = without_cases(matrix, best.dropped), np.delete(best.points.T, best.dropped, 0)
    assert stress_of(points, rest, ordinal=True) == pytest.approx(best.stress, rel=1e-6)
    lower = minimize(lambda flat: stress_of(flat.reshape(-1, 2), rest, True), points.ravel())
    assert lower.fun == pytest.approx(best.stress, rel=1e-4)


def test_ordinal_scaling_sees_only_the_order():
    matrix = planted(20, bad=2)
    plain, bent = (robust_scaling(pose(each, ordinal=True), 2) for each in (matrix, matrix**4))
    assert plain.best.dropped.tolist() == bent.best.dropped.tolist() == [0, 1]
    assert plain.best.stress == pytest.approx(bent.best.stress, rel=1e-3)


def test_ordinal_scaling_does_not_choose_a_collapsed_map():
    matrix = planted(15)
    matrix[0, 1:] = matrix[1:, 0] = 9 + np.random.default_rng(0).random(14)
    scaling = robust_scaling(pose(matrix, ordinal=True), 1)
    assert (scaling.full.flaw, scaling.best.flaw) == ("degenerate", "")
    assert scaling.best.dropped.tolist() == [0]


def test_missing_distances_are_recovered_from_exact_ones():
    matrix = planted(40, noise=0)
    scaling = robust_scaling(pose(with_gaps(matrix, 0.6)), 0)
    distances = pdist(scaling.best.points.T) * scaling.problem.unit
    np.testing.assert_allclose(distances, squareform(matrix), atol=1e-7)


@pytest.mark.parametrize("ordinal", [False, True])
@pytest.mark.parametrize("bad", [0, 1, 6])
def test_auto_drops_the_planted_cases_and_no_others(bad, ordinal):
    problem = pose(planted(40, bad, seed=bad), ordinal=ordinal)
    assert robust_scaling(problem, budget=50).best.dropped.tolist() == list(range(bad))


def test_auto_leaves_clean_data_of_other_kinds_alone():
    rng = np.random.default_rng(0)
    matrices = [squareform(pdist(rng.normal(size=(30, 2 + seed % 5)))) for seed in range(30)]
    assert sum(len(robust_scaling(pose(matrix)).best.dropped) > 0 for matrix in matrices) <= 1


def with_remote_case(cases):
    rng = np.random.default_rng(cases)
    points = np.vstack([rng.random((cases - 1, 2)), [8, 0]])
    return points, pdist(points) * rng.lognormal(0, 0.05, comb(cases, 2))


@pytest.mark.parametrize("by_pairs", [False, True])
@pytest.mark.parametrize("distort", [np.array, np.square, np.log1p, np.exp, rankdata])
def test_a_sound_remote_case_stays_in_an_ordinal_map_that_keeps_its_spread(distort, by_pairs):
    points, condensed = with_remote_case(30)
    matrix = squareform(distort(condensed))
    best = robust_scaling(pose(matrix, ordinal=True, by_pairs=by_pairs)).best
    lengths = pdist(best.points.T[:-1])
    assert best.dropped.tolist() == []
    assert np.corrcoef(lengths, pdist(points[:-1]))[0, 1] > 0.98
    assert 0.05 < lengths.max() / pdist(best.points.T).max() < 0.7
    assert best.stress == pytest.approx(stress_of(best.points.T, matrix, ordinal=True))


@pytest.mark.parametrize("spoil", [lambda d: d + 0.5, lambda d: d + 3, lambda d: 2 * d])
def test_auto_tells_a_shifted_or_stretched_case_from_a_remote_one(spoil):
    points, condensed = with_remote_case(60)
    matrix, central = squareform(condensed), np.abs(points - 0.5).sum(axis=1).argmin()
    matrix[central] = matrix[:, central] = spoil(matrix[central])
    for problem in (pose(matrix), pose(matrix[:-1, :-1] ** 2, ordinal=True)):
        assert robust_scaling(problem).best.dropped.tolist() == [central]


@pytest.mark.parametrize("distort", [np.array, np.square, np.exp])
def test_ordinal_auto_finds_wild_pairs(distort):
    matrix, wild = planted(40, noise=0.1), [(case, 39 - case) for case in range(12)]
    for i, j in wild:
        matrix[i, j] = matrix[j, i] = 3 + i / 4
    assert dropped_pairs(robust_scaling(pose(distort(matrix), ordinal=True, by_pairs=True))) == wild


def test_auto_walks_no_more_subsets_than_are_nearly_free():
    scaling = robust_scaling(pose(planted(141, bad=3)))
    assert (scaling.best.dropped.tolist(), scaling.evaluated) == ([0, 1, 2], 200)


def test_auto_keeps_a_whole_cluster_that_needs_another_dimension():
    points = np.repeat(np.eye(4), 8, axis=0) + np.random.default_rng(0).normal(0, 0.02, (32, 4))
    problem = pose(squareform(pdist(points)))
    assert robust_scaling(problem, 8, budget=200).best.stress < 0.03
    assert robust_scaling(problem).best.dropped.tolist() == []


def test_auto_keeps_the_ends_of_an_axis_that_a_larger_map_lacks():
    def dropped(points):
        return screened(pose(squareform(pdist(points)), 6))[1].dropped.tolist()

    samples = np.random.default_rng(0).normal(size=(20, 25, 7))
    assert sum(bool(dropped(points)) for points in samples) <= 1
    flat = samples[0] * ([1] * 6 + [0.1])
    flat[0, -1] = 3
    assert dropped(flat) == [0]


@pytest.mark.parametrize("factor", [5, 1e3, 1e12])
def test_one_wild_distance_costs_one_case_or_one_pair(factor):
    matrix = planted(30)
    matrix[3, 8] = matrix[8, 3] = factor
    by_cases = robust_scaling(pose(matrix))
    by_pairs = robust_scaling(pose(matrix, by_pairs=True))
    assert by_cases.best.dropped.tolist() in ([3], [8])
    assert dropped_pairs(by_pairs) == [(3, 8)]
    assert max(by_cases.best.stress, by_pairs.best.stress) < 0.035


@pytest.mark.parametrize(
    ("options", "exclude", "budget"),
    [
        ({}, 3, None),
        ({}, 4, 2500),
        ({}, None, None),
        ({"ordinal": True}, 1, None),
        ({"by_pairs": True}, 3, 300),
    ],
)
def test_shards_give_the_inline_result(options, exclude, budget):
    problem = pose(planted(24, bad=2), **options)
    scale = partial(robust_scaling, problem, exclude, budget=budget, seed=5)
    inline, (sharded, rounds) = scale(), run_sharded(lambda runner: scale(runner=runner))
    assert rounds > 3
    assert [fit.merit for fit in sharded.leaders] == [fit.merit for fit in inline.leaders]
    assert np.array_equal(sharded.best.points, inline.best.points)
    assert np.array_equal(sharded.full.points, inline.full.points)
