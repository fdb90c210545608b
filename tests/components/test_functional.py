import numpy as np
import pytest

from tests.support.data import PEERS
from tests.support.factors import (
    assert_same_axes,
    column,
    columns_of,
    correspondence,
    dimensions,
    eigenvalues,
    indicators,
    named,
)

LONG = {"subject": "who", "time": "when", "value": "what"}


def as_long(cells, times):
    subjects = np.repeat([f"s{at}" for at in range(len(cells))], len(times))
    return {"who": subjects, "when": np.tile(times, len(cells)), "what": np.ravel(cells)}


def test_uneven_times_recover_a_known_expansion(api):
    rng = np.random.default_rng(0)
    raw = rng.normal(size=(40, 2))
    scores = np.linalg.qr(raw - raw.mean(axis=0))[0] * np.sqrt(40) * [3, 1]
    times = np.sort(rng.random((40, 150)) ** 2, axis=1)
    times[:, 0], times[:, -1] = 0, 1
    waves = np.sqrt(2) * np.array([np.cos(np.pi * times), np.cos(2 * np.pi * times)])
    curves = 5 + np.einsum("ik,kit->it", scores, waves)
    data = as_long(curves, times[0]) | {
        "when": 1e9 + 7 * times.ravel() + np.arange(6000) % 150 * 1e-6
    }
    job = api.run("functional_components", data, **LONG)
    assert eigenvalues(job)[:2] == pytest.approx([9, 1], rel=0.01)
    found = dimensions(job.table("scores"))
    assert_same_axes(found[:, :2], scores, tolerance=0.01)
    grid = np.linspace(0, 1, 100)
    expected = np.sqrt(2) * np.column_stack([3 * np.cos(np.pi * grid), np.cos(2 * np.pi * grid)])
    assert_same_axes(dimensions(job.table("functions"))[:, :2], expected, tolerance=0.01)
    assert dimensions(job.predict(data))[::150] == pytest.approx(found)


def test_columns_and_records_agree_and_gaps_are_interpolated(api):
    times, cells = [0, 1, 4, 10], np.random.default_rng(1).normal(size=(12, 4))
    cells[:, 0], cells[3, 2] = 0, np.nan
    wide = {f"week {time}": values for time, values in zip(times, cells.T, strict=True)}
    jobs = [
        api.run("functional_components", wide, standardize=True),
        api.run("functional_components", as_long(cells, times), standardize=True, **LONG),
    ]
    cells[3, 2] = np.interp(4, [1, 10], cells[3, [1, 3]])
    roots = np.sqrt([0.2, 0.45, 0.3])
    expected = np.linalg.eigvalsh(np.corrcoef(cells[:, 1:].T) * np.outer(roots, roots))[::-1]
    for job in jobs:
        assert eigenvalues(job) == pytest.approx(expected)
        criterion = column(job, "associations", "dim1") @ roots**2
        assert criterion == pytest.approx(expected[0])


def test_states_give_the_correspondence_analysis_of_time_spent(api):
    answers = np.array([columns_of("wg93")[name][:100] for name in PEERS["mca-wg93"]["columns"]]).T
    times, durations = [0, 1, 3, 8], [0.5, 1.5, 3.5, 2.5]
    spent = np.hstack([d * indicators(each) for d, each in zip(durations, answers.T, strict=True)])
    values, rows, _ = correspondence(spent)
    wide = api.run("functional_components", named(answers), times=times, kind="states")
    changes = np.diff(answers, prepend=0).ravel() != 0
    events = {name: each[changes] for name, each in as_long(answers, times).items()}
    long = api.run("functional_components", events, kind="states", **LONG)
    for job in (wide, long):
        assert eigenvalues(job) == pytest.approx(values)
        assert_same_axes(dimensions(job.table("scores")), rows)
    assert dimensions(wide.predict(named(answers))) == pytest.approx(
        dimensions(wide.table("scores"))
    )


@pytest.mark.parametrize(
    ("data", "params", "code"),
    [
        (as_long([[1, 2, 5], [3, 4, 9]], [1, 1, 2]), LONG, "repeated_time"),
        (as_long([[1], [3]], [1]), LONG, "constant_column"),
        (as_long([[1, 3]], [1, 2]), LONG, "too_few_rows"),
        (named(np.eye(3)), {"times": [1, 2]}, "times_differ"),
        ({"x": [1, 4, 2]}, {}, "too_few_columns"),
    ],
)
def test_refusals(api, data, params, code):
    assert api.refusal("functional_components", data, **params)["code"] == code


@pytest.mark.parametrize(
    ("names", "times"),
    [
        (["day -7", "day 0", "day 14"], [-7, 0, 14]),
        (["day-1", "day-2", "day-9"], [1, 2, 9]),
        (["1 year", "2 years", "5 years"], [1, 2, 5]),
        (["2 weeks", "6 months", "1 year"], [1, 2, 3]),
        (["1970-01-02", "1970-01-09", "1970-02-01"], [1, 8, 31]),
        (["2018-19", "2019-20", "2020-21"], [1, 2, 3]),
    ],
)
def test_times_are_read_from_names_that_share_a_unit(api, names, times):
    job = api.run("functional_components", dict(zip(names, np.eye(3) / 2, strict=True)))
    assert job.job["params"]["times"] == times


def test_a_curve_cannot_have_a_categorical_time(api):
    columns = ["Attack_intensity", "Aroma_intensity", "Aroma_persistency"]
    problem = api.refusal(
        "functional_components", "example:loire_wine", columns=columns, categorical=columns[:1]
    )
    assert problem["errors"][0]["pointer"] == "/params/categorical"
