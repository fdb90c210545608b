import gzip
import io
import json
from datetime import date, datetime
from decimal import Decimal
from math import nan

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from service.errors import ApiError
from service.reading import USUAL_LIMITS, read_columns
from tests.support.reading import cells, ods, read, refusal, roles, xlsx

ROWS = [["code", "x"], ["007", 1.234], ["012", 20]]
TABLE = {"code": ["007", "012"], "x": [1.234, 20]}
RECORDS = [{"code": "007", "x": 1.234}, {"x": 20, "code": "012"}]


def parquet(table):
    pq.write_table(pa.table(table), sink := io.BytesIO())
    return sink.getvalue()


SAVED = {
    "xlsx": lambda: xlsx({"empty": [], "data": [["Title"], [], *([None, *row] for row in ROWS)]}),
    "ods": lambda: ods(ROWS),
    "parquet": lambda: parquet(TABLE),
    "records": lambda: json.dumps(RECORDS, indent=1).encode("utf-8-sig"),
    "records in an envelope": lambda: json.dumps({"count": 2, "items": RECORDS}),
    "columns": lambda: json.dumps(TABLE).encode("utf-16"),
    "lines in a fence": lambda: "\n".join(["```json", "// x", *map(json.dumps, RECORDS), "```"]),
    "rows": lambda: json.dumps(ROWS),
    "split": lambda: json.dumps({"columns": ROWS[0], "data": ROWS[1:]}),
    "gzipped lines": lambda: gzip.compress("\n".join(map(json.dumps, RECORDS)).encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_format_gives_the_same_table(way):
    assert cells(SAVED[way]()) == TABLE


def test_choosing_a_sheet():
    content = xlsx({"First": ROWS, "Second": [["y"], [1], [2]]})
    assert "Read sheet 'First'" in read(content).notes[0]
    assert cells(content, sheet="second") == cells(content, sheet="2") == {"y": [1, 2]}
    assert "'First', 'Second'" in refusal(read, content, sheet="Third").detail


def test_a_sheet_s_dates_errors_and_merged_labels():
    rows = [["g", "day", "x"], ["a", date(2020, 4, 3), 1], [None, date(2020, 4, 4), "#DIV/0!"]]
    reading = read(xlsx({"data": rows}, merged="A2:A3"))
    assert reading.table["g"].to_pylist() == ["a", "a"]
    assert reading.table["day"].to_pylist() == [date(2020, 4, 3), date(2020, 4, 4)]
    assert reading.profile.column("x").stray.text == "#DIV/0!"


def test_a_sheet_s_own_numbers_do_not_depend_on_the_decimal_mark():
    content = xlsx({"data": [["x"], [1.234], ["2,5"], ["3,5"]]})
    assert read(content).profile.column("x").stray.row == 1
    assert cells(content, decimal="comma") == {"x": [1.234, 2.5, 3.5]}


def test_text_in_a_sheet_with_a_point_for_thousands_is_asked_about():
    assert refusal(read, xlsx({"data": [["n"], [68], ["1.234"]]})).code == "ambiguous_number"


def test_json_of_pandas_and_nested_records():
    expected = {"label": [0, 1], "a": [5, 6]}
    assert cells('{"a": {"0": 5, "1": 6}}') == cells('{"0": {"a": 5}, "1": {"a": 6}}') == expected
    assert cells('[{"a": {"b": 1}}, {"c": true}]') == {"a.b": [1, None], "c": [None, "true"]}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"a": 1}\n{"a": 2,}\n', "line 2"),
        ('{"a": [1, 2], "b": [1]}', "'b' has 1 values"),
        ('[{"a": 1, "a": 2}]', "'a' twice"),
        ('[{"a": 1}, 2]', "not a table"),
        ('[{"a": "12"}, {"a": "1,234"}]', "record 2"),
        ("[]", "no rows"),
        (b"PK\x03\x04 and no more", "workbook"),
        (b"PAR1\x15 and no more", "Parquet"),
    ],
)
def test_refusals(content, words):
    assert words in refusal(read, content).detail


def test_inline_columns_are_typed_as_a_json_file_is():
    columns = {
        "whole": [1.0, 2, None],
        "real": [1.234, nan, 1e-300],
        "text": ["NA", " b", ""],
        "stray": [1, "oops", 2.5],
        "flag": [True, False, None],
        "day": ["2020-04-03", None, "2020-04-05"],
        "vast": [10**20, 1, 2],
        "empty": [None] * 3,
    }
    inline, file = read_columns(columns, USUAL_LIMITS), read(json.dumps(columns))
    assert inline.table.equals(file.table)
    assert inline.profile == file.profile


def test_parquet_types_are_made_ours():
    moment = datetime.fromisoformat("2020-04-03 12:00")
    table = pa.table(
        {
            "small": pa.array([1, 2], pa.uint8()),
            "real": pa.array([0.5, nan], pa.float32()),
            "money": [Decimal("0.10"), None],
            "factor": pa.array(["a", "a"]).dictionary_encode(),
            "large": pa.array(["b", None], pa.large_string()),
            "flag": [True, False],
            "when": pa.array([moment, None], pa.timestamp("ns", "UTC")),
            "list": [[1], []],
            "key": [7, 9],
        }
    ).replace_schema_metadata({"pandas": json.dumps({"index_columns": ["key"]})})
    reading = read(parquet(table))
    assert reading.table.to_pydict() == {
        "key": [7, 9],
        "small": [1, 2],
        "real": [0.5, None],
        "money": [0.1, None],
        "factor": ["a", "a"],
        "large": ["b", None],
        "flag": ["true", "false"],
        "when": [moment, None],
    }
    assert roles(reading)["key"] == "label"
    assert "'list'" in reading.notes[0]


SIZE = {"max_upload_size": 50_000}
PAST_A_LIMIT = {
    "gzip": (lambda: gzip.compress(b"1\n" * 30_000), SIZE),
    "xlsx": (lambda: xlsx({"data": [["x" * 30_000], ["y" * 30_000]]}), SIZE),
    "parquet numbers": (lambda: parquet({"x": [1] * 30_000}), SIZE),
    "parquet text": (lambda: parquet({"x": ["long" * 100] * 1000}), SIZE),
    "a cell far from the table": (
        lambda: xlsx({"data": [["x"], *[[]] * 5000, {16_000: 1}]}),
        {"max_conversion_memory": 2**28},
    ),
    "columns": (lambda: "a,b,c\n1,2,3\n", {"max_columns": 2}),
    "cells": (lambda: "a,b\n1,2\n3,4\n", {"max_cells": 3}),
    "cell length": (lambda: "a,b\n1,short\n2,much too long\n", {"max_cell_length": 9}),
}


@pytest.mark.parametrize("what", PAST_A_LIMIT)
def test_limits(what):
    content, limits = PAST_A_LIMIT[what]
    with pytest.raises(ApiError) as caught:
        read(content(), limits)
    assert caught.value.problem.status == 413


@pytest.mark.parametrize("y", [["a", "b", "c"], [2.5, 4.5, 6.5]])
def test_the_types_of_nested_json_objects_tell_rows_from_columns(y):
    by_row = {"Ann": {"x": 1, "y": y[0]}, "Bob": {"x": 3, "y": y[1]}, "Cy": {"x": 5, "y": y[2]}}
    by_column = {"x": {"Ann": 1, "Bob": 3, "Cy": 5}, "y": dict(zip(by_row, y, strict=True))}
    expected = {"label": ["Ann", "Bob", "Cy"], "x": [1, 3, 5], "y": y}
    assert cells(json.dumps(by_row)) == cells(json.dumps(by_column)) == expected


@pytest.mark.parametrize(
    ("outer", "inner"), [(["2019", "2020"], "abc"), ("abc", ["2019", "2020"]), ("ab", "cdefghij")]
)
def test_neither_years_nor_many_keys_show_which_side_names_the_rows(outer, inner):
    content = json.dumps({key: dict.fromkeys(inner, 1) for key in outer})
    assert refusal(read, content).parameter == "/query/orient"


def test_a_row_of_two_whole_numbers_is_not_taken_for_a_column():
    content = '{"h": {"Ann": 1.5, "Bob": 2, "Cy": 1.7}, "w": {"Ann": 60.5, "Bob": 70, "Cy": 80.2}}'
    assert refusal(read, content).parameter == "/query/orient"


def test_the_inferred_orientation_is_noted():
    assert "name columns" in read('{"x": {"0": 1, "1": 2}, "y": {"0": 3, "1": 4}}').notes[0]


def test_nested_json_objects_of_one_type_are_asked_about_unless_symmetric():
    content = '{"Ann": {"x": 1, "y": 2}, "Bob": {"x": 3, "y": 4}}'
    assert refusal(read, content).parameter == "/query/orient"
    assert cells(content, orient="index")["x"] == [1, 3]
    assert cells(content, orient="columns")["Ann"] == [1, 2]
    assert cells('{"a": {"a": 0, "b": 2}, "b": {"a": 2, "b": 0}}')["b"] == [2, 0]
