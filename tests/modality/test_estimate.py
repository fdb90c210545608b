import numpy as np
import pytest
from scipy import stats

from engine.modality.estimate import critical_bandwidth, modes_at
from engine.modality.flatness import flat_p_value
from engine.modality.portrait import portray
from engine.modality.rule import EVERY_MODE, Rule
from engine.modality.sample import tally
from tests.support.data import example
from tests.support.modality import exact_count, exact_modes, two_groups


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("modes", [1, 2, 4])
def test_the_exact_slope_gains_a_mode_at_the_critical_bandwidth(seed, modes):
    observations = np.random.default_rng(seed).standard_t(5, 40)
    bandwidth = critical_bandwidth(tally(observations), modes)
    assert exact_count(observations, bandwidth * 1.0001, points=10001) <= modes
    assert exact_count(observations, bandwidth / 1.0001, points=10001) > modes


@pytest.mark.parametrize("seed", range(8))
def test_no_larger_bandwidth_has_two_basins_of_five(seed):
    observations = np.random.default_rng(seed).standard_t(3, 80)
    bandwidth = critical_bandwidth(tally(observations), 1, Rule(least=5.0))
    assert exact_count(observations, bandwidth / 1.002, least=5) > 1
    for factor in (1.002, 1.15, 1.3, 2):
        assert exact_count(observations, bandwidth * factor, least=5) <= 1


def test_pooling_a_large_sample_keeps_its_critical_bandwidth(monkeypatch):
    observations = two_groups(0, size=50000, apart=1.5)
    pooled = critical_bandwidth(tally(observations), 2)
    assert len(tally(observations).seen_at(pooled)[0]) < 20000
    monkeypatch.setattr("engine.modality.sample._POOLS_A_BANDWIDTH", np.inf)
    assert pooled == pytest.approx(critical_bandwidth(tally(observations), 2), rel=1e-4)


def test_two_points_merge_at_half_their_distance():
    assert critical_bandwidth(tally(np.array([3.0, 3.0, 10.0, 10.0])), 1) == pytest.approx(
        3.5, 1e-4
    )


def test_modes_and_density_agree_with_direct_sums():
    observations = two_groups(1)
    sample, (locations, basins) = tally(observations), exact_modes(observations, 0.2)
    portrait = portray(sample, 0.2, EVERY_MODE)
    assert portrait.locations + sample.centre == pytest.approx(locations, abs=2e-3)
    assert portrait.basins.tolist() == basins.tolist()
    direct = stats.norm.pdf(portrait.positions[:, None] + sample.centre, observations, 0.2)
    assert portrait.density == pytest.approx(direct.mean(axis=1), abs=2e-5)


def test_a_far_value_is_a_mode_of_its_own_and_moves_no_other():
    observations = two_groups(2)
    near, far = tally(observations), tally(np.append(observations, 1e12))
    expected = np.append(modes_at(near, 0.3, EVERY_MODE).locations + near.centre, 1e12)
    assert modes_at(far, 0.3, EVERY_MODE).locations + far.centre == pytest.approx(expected)


def test_evenly_spaced_values_have_no_modes_made_of_round_off():
    assert len(modes_at(tally(np.arange(2000.0)), 7.3, EVERY_MODE).locations) == 1


WHOLE = np.random.default_rng(0).normal(size=1000).round()
CONTINUOUS = np.random.default_rng(0).normal(size=1000)


@pytest.mark.parametrize(
    ("observations", "step"),
    [
        (WHOLE, 1),
        (WHOLE * 2.54 + 1e9, 2.54),
        (WHOLE * 1e-150, 1e-150),
        (np.append(WHOLE, [0.31, -0.77, 0.5, 1e9]), 1),
        ((WHOLE + CONTINUOUS) * 0.1 - CONTINUOUS * 0.1, 0.1),
        (np.append(WHOLE, WHOLE + 40), 1),
        (CONTINUOUS[:40].round(2), 0.01),
        (np.repeat([0.0, 10.0, 11.0], [300, 300, 20]), 1),
        (CONTINUOUS, 0),
        (np.append(CONTINUOUS, CONTINUOUS + 1e9), 0),
    ],
)
def test_the_recording_step_is_found(observations, step):
    assert tally(observations).step == pytest.approx(step, rel=1e-6, abs=0)


def test_the_step_survives_a_second_rounding():
    eruptions = example("faithful").vector("eruptions")
    assert tally(eruptions).step == pytest.approx(1 / 60, rel=0.05)


def test_heaps_at_the_limits_of_a_scale_are_not_rounding():
    assert tally((10 * CONTINUOUS).clip(-1, 1)).step < 0.05


@pytest.mark.parametrize("size", [20, 400])
def test_the_test_of_flatness_holds_its_level(size):
    samples = np.random.default_rng(size).uniform(size=(3000, size))
    assert 0.035 < np.mean([flat_p_value(tally(each)) <= 0.05 for each in samples]) < 0.06
