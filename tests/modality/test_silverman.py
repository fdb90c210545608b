import numpy as np
import pytest

from engine.core.simulation import stream
from engine.modality.bootstrap import count_exceeding, fit_null
from engine.modality.rule import WHOLE_LINE, Rule
from engine.modality.sample import tally
from engine.modality.silverman import hall_york_factor, silverman_tests
from tests.support.modality import exact_count, smoothed_resample, two_groups
from tests.support.sharding import run_sharded


def one_test(observations, modes=1, replicates=999, **options):
    return silverman_tests(tally(observations), [modes], replicates=replicates, **options)[0]


def within_error(share, replicates):
    return pytest.approx(share, abs=3.5 * np.sqrt(share * (1 - share) / replicates))


@pytest.mark.parametrize(
    ("variant", "modes", "interval"),
    [
        ("silverman", 1, WHOLE_LINE),
        ("silverman", 2, (-1.0, 3.0)),
        ("hall_york", 1, (-1.0, 3.5)),
        ("robust", 1, WHOLE_LINE),
    ],
)
def test_p_values_agree_with_a_plain_bootstrap(variant, modes, interval):
    observations, rng = two_groups(3, size=40, apart=2.5), np.random.default_rng(0)
    test = one_test(observations, modes, 49999, variant=variant, interval=interval)
    bandwidth, mean = test.critical_bandwidth, observations.mean()
    replicates = np.array([smoothed_resample(observations, bandwidth, rng) for _ in range(3000)])
    if variant == "silverman":
        replicates = mean + (replicates - mean) / np.hypot(1, bandwidth / observations.std(ddof=1))
    else:  # the p-value is the level whose own factor makes it so
        bandwidth *= hall_york_factor(test.bootstrap_p_value)
    least = 5 if variant == "robust" else 1
    counts = np.array([exact_count(each, bandwidth, least, interval, 300) for each in replicates])
    assert test.bootstrap_p_value == within_error(np.mean(counts > modes), len(counts))


def test_a_large_replicate_drawn_by_cells_is_like_one_drawn_by_observations(monkeypatch):
    sample = tally(two_groups(0, size=6000, apart=1.5))
    null = fit_null(sample, 1, Rule(least=5.0), 0.22, np.array([1.0]))
    shares = []
    for per_cell in (0, 10**6):
        monkeypatch.setattr("engine.modality.bootstrap._OBSERVATIONS_PER_CELL", per_cell)
        shares.append(count_exceeding(null, 8000, stream(0))[0] / 8000)
    assert 0.05 < shares[0] < 0.95
    assert shares[0] == within_error(shares[1], 4000)


@pytest.mark.parametrize("variant", ["robust", "silverman", "hall_york"])
@pytest.mark.parametrize("scale", [1e-150, 1e-3, 1e150])
def test_units_change_nothing(variant, scale):
    observations = two_groups(4, apart=2.5).round(1)
    plain, scaled = (one_test(observations * each, variant=variant) for each in (1, scale))
    assert scaled.critical_bandwidth / scale == pytest.approx(plain.critical_bandwidth, rel=1e-4)
    assert scaled.p_value == pytest.approx(plain.p_value, abs=0.005)


def test_an_offset_changes_nothing():
    observations = two_groups(4, apart=2.5)
    plain, moved = one_test(observations), one_test(observations + 1e9)
    assert moved.critical_bandwidth == pytest.approx(plain.critical_bandwidth, rel=1e-4)
    assert moved.p_value == pytest.approx(plain.p_value, abs=0.005)


@pytest.mark.parametrize("wild", [40.0, -1e9, 1e200])
@pytest.mark.parametrize(("apart", "modes"), [(0, 1), (4, 1), (4, 2)])
def test_one_wild_value_leaves_the_p_value(wild, apart, modes):
    observations = two_groups(5, apart=apart)
    clean, spoiled = (
        one_test(each, modes, 9999) for each in (observations, np.append(observations, wild))
    )
    assert spoiled.critical_bandwidth == pytest.approx(clean.critical_bandwidth, rel=1e-3)
    assert spoiled.p_value == pytest.approx(clean.p_value, abs=0.03)


@pytest.mark.parametrize(
    ("draw", "lowest", "highest"),
    [
        (lambda rng: rng.normal(size=1000), 0.01, 0.09),
        (lambda rng: rng.standard_t(3, 1000), 0, 0.09),
        (lambda rng: rng.lognormal(size=1000), 0, 0.09),
        (lambda rng: rng.normal(size=1000).round(), 0, 0.09),
        (lambda rng: rng.uniform(size=1000), 0, 0.09),
        (lambda rng: rng.normal(size=1000) + 2.8 * rng.integers(2, size=1000), 0.88, 1),
        (lambda rng: rng.normal(size=1000) + 5 * (rng.random(1000) < 0.05), 0.88, 1),
    ],
    ids=["normal", "student", "lognormal", "rounded", "flat", "two equal", "small far group"],
)
def test_the_default_holds_its_level_and_keeps_its_power(draw, lowest, highest):
    tests = [one_test(draw(stream(1, seed)), replicates=99, seed=seed) for seed in range(300)]
    assert lowest <= np.mean([test.p_value <= 0.05 for test in tests]) <= highest


@pytest.mark.parametrize(
    ("shape", "centres", "lowest", "highest"),
    [
        ("lognormal", [0, 5], 0, 0.09),
        ("uniform", [0, 2], 0, 0.09),
        ("normal", [0, 4, 8], 0.95, 1),
    ],
)
def test_the_default_is_right_about_two_modes(shape, centres, lowest, highest):
    rng = np.random.default_rng(0)
    samples = getattr(rng, shape)(size=(150, 1000)) + rng.choice(centres, (150, 1000))
    rejected = [one_test(each, 2, replicates=59).p_value <= 0.05 for each in samples]
    assert lowest <= np.mean(rejected) <= highest


def test_sharding_and_company_change_nothing():
    sample = tally(two_groups(6))

    def tests(runner):
        return silverman_tests(sample, [1, 2, 3], replicates=6000, seed=9, runner=runner)

    alone = [silverman_tests(sample, [modes], replicates=6000, seed=9)[0] for modes in (1, 2, 3)]
    assert run_sharded(tests) == (alone, 2)
