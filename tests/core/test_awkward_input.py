"""Every method's example, bent out of shape: a right answer, or a refusal before the job runs."""

import json
import math
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from engine.catalog import methods
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import analyse
from engine.core.profile import profile_table
from engine.core.report import build_result
from engine.core.runner import INLINE
from tests.support.data import example_job

WITH_DATA = [name for name, method in methods().items() if method.about.example.dataset]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def changing(which, change):
    def bend(table, used):
        for name in used[which]:
            values = change(table[name].to_numpy().astype(float))
            column = pa.array(values, pa.float64(), from_pandas=True)
            table = table.set_column(table.schema.get_field_index(name), name, column)
        return table

    return bend


def shuffled(count):
    return np.random.default_rng(0).permutation(count).tolist()


LAST, ALL = slice(-1, None), slice(None)
# Each takes the table and the number columns that the example uses.
BENDS = {
    "one row": lambda table, _: table.slice(0, 1),
    "three rows": lambda table, _: table.take([0, len(table) // 2, len(table) - 1]),
    "one column": lambda table, used: table.select(used[:1] or [0]),
    "a constant column": changing(LAST, np.ones_like),
    "all constant": changing(ALL, np.ones_like),
    "all zero": changing(ALL, np.zeros_like),
    "an empty column": changing(LAST, lambda values: values * np.nan),
    "a missing cell": changing(LAST, lambda values: np.r_[np.nan, values[1:]]),
    "an infinity": changing(LAST, lambda values: np.r_[values[:-1], np.inf]),
    "tiny": changing(ALL, lambda values: values * 1e-150),
    "huge": changing(ALL, lambda values: values * 1e150),
    "a column twice": lambda table, used: table.append_column("twin", table[(used or [0])[-1]]),
    "every row twice": lambda table, _: pa.concat_tables([table, table]),
    "one row many times": lambda table, _: table.take([0] * len(table)),
    "shuffled rows": lambda table, _: table.take(shuffled(len(table))),
    "shuffled columns": lambda table, _: table.select(shuffled(table.num_columns)),
}
# The bends that must not change the answer, with what they multiply the data by.
SCALES = {"shuffled rows": 1, "shuffled columns": 1, "tiny": 1e-150, "huge": 1e150}
ORDER_MATTERS = {("autocorrelation_factors", "shuffled rows")}
OF_THE_RANDOM_DRAWS = ("reaching_best", "monte_carlo_error")
POWERS = (-1, 0, 1, 2)  # of the data's unit, one of which is a figure's unit
NOT_A_POWER = ("log_likelihood", "log_determinant", "bic", "criterion_value")
# A fourth power is beyond a float, and rescaled cells are no longer counts.
NULL_IF_RESCALED = {
    ("common_components", "least_squares_criterion"),
    ("correspondence_analysis", "p_value"),
}


def with_table(data, table):
    """The columns keep their roles, as they would through a correction of the upload."""
    roles = {column.name: column.role for column in data.profile.columns}
    profile = profile_table(table)
    columns = [
        each.model_copy(update={"role": roles.get(each.name, "data")}) for each in profile.columns
    ]
    bent = Dataset.of(table, type(profile)(rows=profile.rows, columns=columns))
    return replace(bent, linked=data.linked)


def numbers_in(value):
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [number for item in items for number in numbers_in(item)]
    return [value] if isinstance(value, int | float) else []


def bent_example(name, bend):
    method, data = example_job(methods()[name])
    read = method.resolved(data.profile).reads(data.profile)
    used = [column for column in read if data.profile.column(column).type == "number"]
    return method, with_table(data, BENDS[bend](data.table, used))


@pytest.mark.parametrize("bend", BENDS)
@pytest.mark.parametrize("name", WITH_DATA)
def test_a_right_answer_or_a_named_cause(name, bend):
    method, data = bent_example(name, bend)
    try:
        method = method.resolved(data.profile)
        assert 0 <= method.cost(data.profile).seconds < 600
        inputs = method.check(replace(data, table=data.table.select(method.reads(data.profile))))
    except InputError as error:
        refusal = error
    else:
        result = build_result(method.run(inputs, 0, INLINE))
        assert_sound(result)
        if bend in SCALES and (name, bend) not in ORDER_MATTERS:
            assert_same_answer(name, result.summary.model_dump(), SCALES[bend])
        return
    assert re.fullmatch("[a-z_]+", refusal.code)
    assert len(refusal.detail.split()) > 5
    assert not bend.startswith("shuffled")


@cache
def plain_summary(name):
    return analyse(*example_job(methods()[name])).summary.model_dump()


def assert_same_answer(name, bent, scale):
    plain = plain_summary(name)
    errors = plain.get("monte_carlo_error") or 0, bent.get("monte_carlo_error") or 0
    for field, before in plain.items():
        after = bent[field]
        if field.endswith(OF_THE_RANDOM_DRAWS) or (scale != 1 and field.endswith(NOT_A_POWER)):
            continue
        if scale != 1 and (name, field) in NULL_IF_RESCALED:
            assert after is None
        elif field == "p_value" and any(errors):
            assert after == pytest.approx(before, abs=4 * math.hypot(*errors))
        elif numbers := sorted(map(float, numbers_in(before))):
            rescaled = ([each / scale**power for each in numbers_in(after)] for power in POWERS)
            assert pytest.approx(numbers, rel=1e-6, abs=1e-12) in map(sorted, rescaled), field
        else:
            assert sorted(after) == sorted(before) if isinstance(before, list) else after == before


def assert_sound(result):
    assert all(map(math.isfinite, numbers_in(result.summary.model_dump())))
    assert not re.search(r"\b(nan|inf)\b", result.headline)
    json.dumps(result.charts, allow_nan=False)
    for name, table in result.tables.items():
        for field, column in zip(table.schema, table.columns, strict=True):
            if pa.types.is_floating(field.type):
                assert not pc.any(pc.is_inf(column)).as_py(), (name, field.name)


@pytest.mark.parametrize("name", WITH_DATA)
def test_names_in_any_script_change_no_number(name):
    method, data = example_job(methods()[name])
    names = {column: f"{column} 名é" for column in data.table.column_names}

    def renamed(value):
        if isinstance(value, dict):
            return {key: renamed(item) for key, item in value.items()}
        return list(map(renamed, value)) if isinstance(value, list) else names.get(value, value)

    def translated(data):
        # A square matrix has its columns' names as labels too.
        columns = {
            names.get(key, key): renamed(cells) for key, cells in data.table.to_pydict().items()
        }
        profiles = [
            each.model_copy(update={"name": renamed(each.name)}) for each in data.profile.columns
        ]
        profile = type(data.profile)(rows=len(data), columns=profiles)
        linked = {id: translated(other) for id, other in data.linked.items()}
        return replace(data, table=pa.table(columns), profile=profile, linked=linked)

    foreign = type(method)(**renamed(method.about.example.params))
    summaries = (
        analyse(*job).summary.model_dump() for job in ((method, data), (foreign, translated(data)))
    )
    plain, other = map(numbers_in, summaries)
    assert other == pytest.approx(plain)
