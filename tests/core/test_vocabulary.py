"""One name means one thing in every method."""

from collections import defaultdict

import pytest

from engine.catalog import methods
from engine.core.vocabulary import MEANINGS


def summary_fields(name):
    return methods()[name].summary_type().model_json_schema()["properties"]


@pytest.mark.parametrize("name", methods())
def test_every_summary_field_is_described(name):
    assert not [key for key, field in summary_fields(name).items() if "description" not in field]


def test_a_common_field_has_one_type():
    types = defaultdict(set)
    for name in methods():
        for key, field in summary_fields(name).items():
            types[key] |= {option.get("type") for option in field.get("anyOf", [field])} - {"null"}
    assert not {key: types[key] for key in MEANINGS if len(types[key]) != 1}
