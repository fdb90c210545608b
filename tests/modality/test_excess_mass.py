from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.optimize import linprog

from engine.core.method import analyse
from engine.core.simulation import stream
from engine.modality.excess_mass import excess_mass_test, excesses, observed_excess
from engine.modality.methods.excess_mass_test import ExcessMassTest
from engine.modality.sample import tally
from tests.support.data import dataset, example
from tests.support.modality import two_groups
from tests.support.sharding import run_sharded


def statistic(observations, modes):
    return observed_excess(tally(observations), modes)[0] / len(observations)


def shortest_lengths(sample, intervals):
    """For each number of observations, the least length of so many intervals that hold them."""
    bars, shortest = len(sample.values), {0: 0.0}
    runs = [(first, last) for first in range(bars) for last in range(first, bars)]
    for chosen in (each for size in range(1, intervals + 1) for each in combinations(runs, size)):
        if all(left[1] < right[0] for left, right in pairwise(chosen)):
            held = sum(sample.counts[first : last + 1].sum() for first, last in chosen)
            length = sum(sample.values[b] - sample.values[a] + sample.step for a, b in chosen)
            shortest[held] = min(length, shortest.get(held, np.inf))
    return np.array(list(shortest.items())).T


def brute_force(sample, modes):
    fewer, more = shortest_lengths(sample, modes), shortest_lengths(sample, modes + 1)
    levels = [(a[0] - b[0]) / (a[1] - b[1]) for a, b in combinations(fewer.T, 2) if a[1] != b[1]]
    return max(
        (more[0] - level * more[1]).max() - (fewer[0] - level * fewer[1]).max()
        for level in levels
        if level > 0
    )


def dip(ordered):
    """The distance from the empirical distribution to the nearest unimodal one."""
    size, distances = len(ordered), []
    slopes = np.diff(np.eye(size), axis=0) / np.diff(ordered)[:, None]
    near = np.hstack([np.vstack([np.eye(size), -np.eye(size)]), -np.ones((2 * size, 1))])
    steps = np.concatenate([np.arange(size), -np.arange(1, size + 1)]) / size
    for steepest in range(size - 1):
        bends = np.diff(slopes, axis=0) * np.where(np.arange(size - 2) < steepest, -1, 1)[:, None]
        shape = np.pad(np.vstack([bends, -slopes]), [(0, 0), (0, 1)])
        limits = np.concatenate([steps, np.zeros(len(shape))])
        distances.append(linprog(np.eye(size + 1)[-1], np.vstack([near, shape]), limits).fun)
    return min(distances)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("modes", [1, 2])
@pytest.mark.parametrize("tied", [False, True])
def test_the_statistic_agrees_with_brute_force(seed, modes, tied):
    rng = np.random.default_rng(seed)
    sample = tally(rng.choice([0.0, 1, 2, 3, 5, 6, 7, 11], 60) if tied else rng.standard_t(2, 9))
    assert observed_excess(sample, modes)[0] == pytest.approx(brute_force(sample, modes))


@pytest.mark.parametrize("seed", range(5))
def test_for_one_mode_it_is_twice_the_dip(seed):
    observations = np.sort(two_groups(seed, size=25, apart=seed))
    assert statistic(observations, 1) == pytest.approx(2 * dip(observations))


@pytest.mark.parametrize(
    ("modes", "multimode"), [(1, 0.080143602087), (2, 0.041505589463), (3, 0.027402506943)]
)
def test_it_agrees_with_multimode(api, modes, multimode):
    untied = example("faithful").vector("waiting")[:120] + np.sin(np.arange(120)) / 2
    job = api.run("excess_mass_test", {"x": untied}, modes=modes, replicates=199)
    assert job.summary["statistic"] == pytest.approx(multimode, rel=1e-9)
    assert (job.summary["p_value"] <= 0.05) == (modes == 1)


def test_with_ties_the_raw_statistic_is_twice_the_dip_of_diptest(api):
    summary = api.run("excess_mass_test", "example:faithful", column="eruptions").summary
    assert summary["statistic"] < summary["raw_statistic"] == pytest.approx(0.184762053)


@pytest.mark.parametrize("modes", [1, 2, 5])
@pytest.mark.parametrize("decimals", [1, 12])
def test_the_intervals_account_for_the_statistic(modes, decimals):
    sample = tally(two_groups(7).round(decimals))
    test = excess_mass_test(sample, modes, replicates=1)
    fewer, more = (excesses(sample, each, test.level) for each in (modes, modes + 1))
    assert more.masses.sum() - fewer.masses.sum() == pytest.approx(test.statistic)
    assert (more.highs[:-1] < more.lows[1:]).all()


@pytest.mark.parametrize("decimals", [1, 12])
@pytest.mark.parametrize("scale", [1e-150, 2.54, 1e150])
def test_units_change_nothing(scale, decimals):
    observations = two_groups(4, apart=2.5).round(decimals)
    plain, scaled = (
        excess_mass_test(tally(observations * each), replicates=199) for each in (1, scale)
    )
    assert scaled.statistic == pytest.approx(plain.statistic)
    assert scaled.p_value == pytest.approx(plain.p_value, abs=0.011)


@pytest.mark.parametrize("wild", [-1e9, 1e200])
def test_one_wild_value_leaves_the_p_value(wild):
    observations = two_groups(4, apart=2.5)
    clean, spoiled = (
        excess_mass_test(tally(each)) for each in (observations, np.append(observations, wild))
    )
    assert spoiled.statistic * 301 == pytest.approx(clean.statistic * 300)
    assert spoiled.p_value == pytest.approx(clean.p_value, abs=0.05)


@pytest.mark.parametrize(
    ("draw", "lowest", "highest"),
    [
        (lambda rng: rng.normal(size=200), 0.01, 0.09),
        (lambda rng: rng.standard_t(3, 200), 0.01, 0.09),
        (lambda rng: rng.normal(0, 4, 200).round(), 0.01, 0.09),
        (lambda rng: rng.normal(size=200).round(), 0, 0.09),
        (lambda rng: rng.uniform(size=200), 0, 0.09),
        (lambda rng: rng.normal(size=200) + 4 * rng.integers(2, size=200), 0.95, 1),
    ],
    ids=["normal", "student", "finely rounded", "rounded", "flat", "two groups"],
)
def test_it_holds_its_level_and_has_power(draw, lowest, highest):
    samples = (tally(draw(stream(2, seed))) for seed in range(300))
    tests = [excess_mass_test(each, replicates=39, seed=seed) for seed, each in enumerate(samples)]
    assert lowest <= np.mean([test.p_value <= 0.05 for test in tests]) <= highest


def test_sharding_changes_nothing():
    sample = tally(two_groups(6))
    sharded = run_sharded(lambda runner: excess_mass_test(sample, 2, seed=3, runner=runner))
    assert sharded == (excess_mass_test(sample, 2, seed=3), 1)


def test_the_stamps_have_four_modes(api):
    three, four = (api.run("excess_mass_test", "example:stamps", modes=each) for each in (3, 4))
    assert three.summary["p_value"] < 0.01 < 0.1 < four.summary["p_value"]
    assert len(three.table("intervals")) == 4
    assert three.chart("excess_mass")["layer"]


def test_a_constant_column_is_refused(api):
    assert api.refusal("excess_mass_test", {"x": [1.5] * 9})["code"] == "constant_column"


def test_two_values_are_put_down_to_rounding_with_a_warning():
    def warnings(values):
        result = analyse(ExcessMassTest(column="x", replicates=19), dataset({"x": values}))
        return [warning.code for warning in result.warnings]

    assert warnings(np.repeat([0.0, 10.0], [30, 40])) == ["explained_by_rounding"]
    assert warnings(np.repeat([0.0, 1.0, 10.0], 30)) == []
