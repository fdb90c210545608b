import datetime

import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.special import ndtri

from engine.core.errors import InputError
from engine.core.method import analyse
from engine.groups import lags
from engine.groups.autocorrelation import autocorrelation_factors
from engine.groups.control import control_limit
from engine.groups.methods.autocorrelation_factors import AutocorrelationFactors
from tests.support.data import dataset
from tests.support.factors import assert_same_axes, column, dimensions, named
from tests.support.groups import autoregressions, mean_run_length

PERSISTENCE = [0.95, 0.7, -0.4]
MIXING = np.array([[1, 2, 0.5], [1, -1, 1], [0.3, 1, 3]])
SOURCES = autoregressions(np.random.default_rng(0), PERSISTENCE, 4000)
VALUES = SOURCES[:300] @ MIXING


def factors(values, more=None, **params):
    return analyse(AutocorrelationFactors(**params), dataset(named(values) | (more or {})))


def switzer(values, steps):
    """Autocorrelations and coefficients, from the differences between paired rows."""
    roughness, vectors = eigh(steps.T @ steps / (2 * len(steps)), np.cov(values.T, bias=True))
    return 1 - roughness, vectors


def test_one_lag_solves_switzers_eigenproblem():
    result = factors(VALUES, lags=2)
    expected, vectors = switzer(VALUES, VALUES[2:] - VALUES[:-2])
    assert result.summary.autocorrelations == pytest.approx(expected)
    assert_same_axes(dimensions(result.tables["coefficients"].to_pylist()), vectors)
    rescaled = factors(VALUES * [1e-150, 1, 1e150] + [0, 1e9, 0], lags=2)
    assert rescaled.summary.autocorrelations == pytest.approx(expected, rel=1e-5)


def test_several_lags_recover_the_sources_and_predict_alarms(api):
    data = api.upload(named(SOURCES @ MIXING))
    job = api.run("autocorrelation_factors", data, lags=[1, 2, 3], run_length=100)
    scores = dimensions(job.table("scores"))
    assert np.cov(scores.T, bias=True) == pytest.approx(np.eye(3))
    assert (np.abs(np.corrcoef(scores.T, SOURCES.T)[:3, 3:].diagonal()) > 0.995).all()
    crossed = {"factors": [], "principal components": []}
    for line in job.table("correlograms"):
        crossed[line["basis"]] += (
            [abs(line["correlation"]) < line["bound"]] if line["bound"] else []
        )
    assert np.mean(crossed["factors"]) > 0.9 > np.mean(crossed["principal components"])
    assert [line["alarm"] for line in job.predict(data)] == column(job, "scores", "alarm").tolist()
    fresh = autoregressions(np.random.default_rng(1), PERSISTENCE, 300, (1000,)) @ MIXING
    fresh = (fresh - (SOURCES @ MIXING).mean(axis=0)) @ dimensions(job.table("coefficients"))
    alarms = (np.abs(fresh) > job.summary["limit"]).any(axis=2)
    assert mean_run_length(alarms) == pytest.approx(100, rel=0.2)


@pytest.mark.parametrize("persistence", [[0.95], [0.99, 0.9, -0.8]])
def test_limits_reach_the_run_length_that_the_usual_ones_miss(persistence):
    series = autoregressions(np.random.default_rng(2), persistence, 500, (2000,))
    largest = np.abs(series).max(axis=2)
    limit, usual = (
        control_limit(np.array(each), 100) for each in (persistence, [0] * len(persistence))
    )
    assert mean_run_length(largest > limit) == pytest.approx(100, rel=0.07)
    assert mean_run_length(largest > usual) > 200


def test_limits_of_independent_rows_and_at_the_extremes():
    assert control_limit(np.zeros(1), 370) == pytest.approx(-ndtri(1 / 740))
    limits = [control_limit(np.array([r]), n) for r, n in [(1, 2), (1, 1e8), (0.5, 1e8)]]
    assert 0 < limits[0] < limits[1] < limits[2] <= -ndtri(0.5e-8) + 1e-9


def test_months_are_steps_and_gaps_join_no_pair():
    months = np.delete(np.arange(301), 100)
    dates = [datetime.date(2000 + month // 12, 1 + month % 12, 1) for month in months]
    order = np.random.default_rng(3).permutation(300)
    result = factors(VALUES[order], {"month": [dates[at] for at in order]}, time="month")
    expected, _ = switzer(VALUES, np.delete(np.diff(VALUES, axis=0), 99, axis=0))
    assert result.summary.autocorrelations == pytest.approx(expected)


@pytest.mark.parametrize("spacing", [None, 1 / 24])
def test_dates_count_in_days(spacing):
    minutes = np.cumsum(np.tile([60, 60, 90], 100))
    start = datetime.datetime.fromisoformat("2024-01-01")
    dates = [start + datetime.timedelta(minutes=each) for each in minutes.tolist()]
    found = factors(VALUES, {"at": dates}, time="at", spacing=spacing).summary
    expected = factors(VALUES, {"at": minutes}, time="at").summary
    assert found.spacing == pytest.approx(1 / 24)
    assert found.autocorrelations == pytest.approx(expected.autocorrelations)


def test_places_are_paired_by_distance(monkeypatch):
    rng = np.random.default_rng(4)
    places = rng.uniform(0, 100, (300, 2))
    values = np.column_stack([np.sin(places[:, 0] / 15), rng.normal(size=(300, 2))]) @ MIXING
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    spacing = np.sort(np.sort(distances)[:, 1])[149]
    first, second = np.nonzero(np.rint(distances / spacing) == 2)
    expected, _ = switzer(values, values[first] - values[second])
    request = {"more": named(places, "s"), "coordinates": ["s0", "s1"], "lags": 2}
    summary = factors(values, **request).summary
    assert (summary.spacing, summary.limit) == (pytest.approx(spacing), None)
    assert summary.autocorrelations == pytest.approx(expected)
    monkeypatch.setattr(lags, "_MOST_PAIRS", 3000)
    monkeypatch.setattr(lags, "_PROBED_PAIRS", 10_000)
    thinned = factors(values, **request, spacing=spacing).summary.autocorrelations
    assert thinned[0] == pytest.approx(expected[0], abs=0.02)
    assert thinned != summary.autocorrelations


def test_limits_allow_for_the_error_of_a_short_record():
    rng, lengths = np.random.default_rng(5), []
    fresh = rng.normal(size=(20_000, 12))
    for record in rng.normal(size=(15, 200, 12)):
        centre = record.mean(axis=0)
        fit = autocorrelation_factors(record - centre, lags.Timeline.of(np.arange(200.0)), [1])
        largest = np.abs((fresh - centre) @ fit.coefficients).max(axis=1)
        limits = control_limit(fit.persistence, 100, 200), control_limit(np.zeros(12), 100)
        lengths.append([1 / np.mean(largest > limit) for limit in limits])
    widened, plain = np.median(lengths, axis=0)
    assert widened == pytest.approx(100, rel=0.15)
    assert plain < 75


def test_a_spacing_that_skips_rows_is_refused():
    series = named(autoregressions(np.random.default_rng(0), [0.8, 0.2], 50))
    with pytest.raises(InputError, match="raise 'lags'"):
        analyse(AutocorrelationFactors(time="day", spacing=7), dataset(series | {"day": range(50)}))


def test_a_batchs_series_may_be_interleaved():
    values = autoregressions(np.random.default_rng(0), [0.8, 0.2], 120)
    part = dataset(named(values)).take(np.arange(0, 120, 3))
    alone = analyse(AutocorrelationFactors(), dataset(named(values[::3])))
    assert analyse(AutocorrelationFactors(), part).summary == alone.summary
