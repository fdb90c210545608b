"""What only large files meet: the ends of blocks, threads, and wide tables parsed as one column."""

import csv
import io
import time
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from engine.core.errors import InputError
from engine.core.text import count_distinct
from service.reading import blocks, compact
from tests.support.api import body
from tests.support.reading import column, read, refusal, roles
from workers.blobs import digest_of, digest_while_writing

ROWS = "name,x,note\n" + "".join(f"r{n},{n}.5,plain\n" for n in range(120))
ENDINGS = {
    "a footer after a gap": "\nMade by the office\n",
    "a gap of separators": ",,\nMade by the office",
    "remarks between rows": "# checked\nlast,1.5,a\n\n# twice\nmore,oops,b\n",
    "rows within a cell": 'last,1.5,"a\nb,2.5,c\n\nd,3.5,e"\nmore,2.5,b\nTotal,9,c\n',
    "a trailing separator": "last,1.5,a,\nmore,2.5,b\n",
    "a row after a footer": "\nMade by the office\n\nlast,1.5,a\n",
    "a short row": "last,1.5\nmore,2.5,b\n",
    "an open quote": 'last,1.5,"a\nmore,2.5,b\n',
}


def outcome(content):
    try:
        reading = read(content)
    except InputError as error:
        return error.detail
    return reading.table, reading.profile, reading.notes


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("size", [1, 20, 45, 300])
def test_it_does_not_matter_where_blocks_end(monkeypatch, ending, size):
    whole = outcome(ROWS + ENDINGS[ending])
    monkeypatch.setattr(blocks, "_BLOCK", size)
    monkeypatch.setattr(blocks, "_PER_COLUMN", 0)
    assert outcome(ROWS + ENDINGS[ending]) == whole


def test_only_blocks_with_remarks_are_read_in_python(monkeypatch):
    starts, even_rows = [], blocks.even_rows
    monkeypatch.setattr(blocks, "even_rows", lambda *a: starts.append(a[3]) or even_rows(*a))
    reading = read("x,y\n# a\n" + "1.25,2\n# b\n" + "1.25,2\n" * 500_000 + "\nSource: us\n")
    assert reading.table.num_rows == 500_001
    assert len(starts) == 2
    assert starts[1] > 440_000
    assert "Left out the remarks in lines 2, 4, 500006." in reading.notes


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le"])
def test_the_only_accent_may_come_late(encoding):
    content = "city,x\n" + "Paris,1.25\n" * 20_000 + "Genève,2.25\n"
    assert read(content.encode(encoding)).table["city"][-1].as_py() == "Genève"


def test_a_file_cut_short_within_quotes_is_refused():
    assert refusal(read, ROWS + 'last,1.5,"and so').code == "unclosed_quote"


def test_of_two_doubtful_long_columns_the_first_is_reported_with_its_line():
    error = refusal(read, "a\tb\n5\t6\n# a remark\n" + "1,234\t2,345\n" * 30_000)
    assert "line 4, column 'a'" in error.detail


@pytest.mark.parametrize("label", ["plain", "a, b", "two\nlines", 'a "b",', "é"])
def test_a_wide_table_keeps_every_cell_in_its_place(label):
    values = np.random.default_rng(0).integers(1, 1000, (20, 300)).astype(object)
    values[::3, 0] = values[::4, -1] = values[5, 100:103] = None
    values[:, 7] = [label, "other"] * 10
    names = [f"x{position}" for position in range(300)]
    csv.writer(text := io.StringIO()).writerows([names, *values])
    assert read(text.getvalue()).table.to_pydict() == dict(
        zip(names, values.T.tolist(), strict=True)
    )


def test_a_wide_table_is_dealt_out_in_several_runs(monkeypatch):
    values = np.random.default_rng(0).integers(1, 1000, (40, 300))
    content = "\n".join(",".join(map(str, row)) for row in [[f"x{n}" for n in range(300)], *values])
    monkeypatch.setattr(blocks, "_BLOCK", 3000)
    monkeypatch.setattr(blocks, "_JOINED", 9000)
    assert list(read(content).table.to_pydict().values()) == values.T.tolist()


@pytest.mark.parametrize("late", ["7", "", "NA", "1.5", "oops"])
def test_a_wide_table_of_digits_is_read_as_a_small_one(monkeypatch, late):
    cells = np.random.default_rng(0).choice(["0", "1", "2", "9", ""], (60, 300)).astype(object)
    cells[:, 0], cells[:, 50], cells[:, 51] = [f"s{n}" for n in range(60)], "", "1"
    cells[55, 200] = late
    content = "\n".join(map(",".join, [[f"x{n}" for n in range(300)], *cells]))
    small = outcome(content)
    monkeypatch.setattr(blocks, "_BLOCK", 3000)
    monkeypatch.setattr(blocks, "_JOINED", 9000)
    assert outcome(content) == small


def test_in_a_wide_table_a_long_row_does_not_make_up_for_a_short_one():
    lines = [[f"x{n}" for n in range(300)], *[["1.5"] * n for n in [300] * 20 + [299, 301, 300]]]
    assert "Line 22 has 299 cells" in refusal(read, "\n".join(map(",".join, lines))).detail


COLUMNS = {
    "categories": ["a", " a", "b", "", "None", "é", "e\u0301"],
    "numbers with gaps": ["1.5", "NA", "2", "", "NaN", "-3.25"],
    "whole numbers": ["9007199254740993", "NaN", "0", "12"],
    "answers": ["1", "5", "", "-128", "127"],
    "decimal commas": ["1,5", "NA", "-2", "0,25"],
    "codes": ["007", "NA", "12"],
    "hexadecimal": ["10", "11", "12", "13", "14", "0x1F"],
    "prices": ["$1,200.50", "$3", "n/a"],
    "days": ["2020-04-03", "NA", "1999-12-31"],
    "zones": ["2020-04-03T10:00:00+02:00", "2020-04-03T10:00:00Z"],
    "times": [
        "13/04/2020 2:05 pm",
        "03/04/2020",
        "1/2/2021 0:00:01",
        "1/2/2021",
        "1/2/2021 114:00",
    ],
    "nothing": ["NA", "", "-"],
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_long_column_is_typed_as_a_short_one(kind):
    short, long = column(*COLUMNS[kind] * 2), column(*COLUMNS[kind] * 12_000)
    assert long.table["x"].type == short.table["x"].type
    assert long.table["x"].to_pylist() == short.table["x"].to_pylist() * 6000
    assert long.notes == short.notes
    described = [each.profile.columns[1].model_dump(exclude={"missing"}) for each in (short, long)]
    assert described[0] == described[1]


STRETCHES = [*COLUMNS.values(), list("1259"), ["0", "1", ""], [""], ["2E3"], ["1,234"], ["<LOD"]]


@settings(max_examples=150)
@given(
    st.lists(st.tuples(st.sampled_from(STRETCHES), st.integers(1, 40)), min_size=1, max_size=3),
    st.sampled_from(["", "\nSource: us\n", ",\nMade by us,\n"]),
)
@example([([""], 40)], "")
@example([(["2E3"], 40), ([""], 40)], "")
def test_a_column_packed_in_runs_is_read_as_a_plain_one(stretches, footer):
    cells = [cell for some, times in stretches for cell in some * times]
    content = "x,k\n" + "".join(f'"{cell}",7\n' for cell in cells) + footer
    plain = outcome(content)
    with (
        patch.multiple(blocks, _BLOCK=50, _PER_COLUMN=0, _JOINED=100, _FEWEST_PACKED=0),
        patch.object(blocks, "repeats", return_value=True),
        patch.object(compact, "_MOST_NEW", 1),
    ):
        assert outcome(content) == plain


def test_a_column_that_stops_repeating_is_read_whole(monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK", 10_000)
    monkeypatch.setattr(blocks, "_PER_COLUMN", 0)
    monkeypatch.setattr(blocks, "_JOINED", 20_000)
    cells = ["same"] * 5000 + [f"other{n}" for n in range(20_000)]
    assert column(*cells).table["x"].to_pylist() == cells


@pytest.mark.parametrize("spelling", ["p{}", "{} g"])
def test_long_identifiers_are_labels(spelling):
    reading = read("x,id\n" + "".join(f"1.5,{spelling.format(n)}\n" for n in range(20_000)))
    assert roles(reading) == {"x": "data", "id": "label"}


def test_compact_columns_are_stored_and_derived_as_any_other(api):
    table = pa.table({"size": ["small", "large", None] * 8000, "answer": [1, None, 5] * 8000})
    dataset = api.upload(table.append_column("x", [np.arange(24_000) + 0.5]).to_pydict())
    where = [{"column": "size", "value": "large"}]
    derived = body(api.post(f"/v1/datasets/{dataset}/derive", json={"where": where}), 201)
    assert derived["rows"] == 8000
    stored = api.get(f"/v1/datasets/{dataset}/rows", params={"format": "parquet"}).content
    assert pq.read_table(io.BytesIO(stored)).select(table.column_names).equals(table)


def test_long_text_that_differs_only_at_its_end_is_counted_exactly():
    cells = [f"{'x' * 200}{n}" for n in range(25_000)] + ["a", "a\0", "a"]
    assert count_distinct(pa.chunked_array([cells])) == 25_002


def test_text_that_seldom_repeats_is_counted_exactly():
    cells = [f"é{n}" for n in np.random.default_rng(0).integers(0, 200_000, 150_000)]
    cells[::50] = [None, ""] * 1500
    text = pa.array(cells)
    chunks = [text[:70_001], text[:0], pa.array([""]), pa.nulls(2, pa.string()), text[70_001:]]
    assert count_distinct(pa.chunked_array(chunks)) == len(set(cells) - {None})


def test_a_file_is_digested_whole_however_slowly_it_is_written(tmp_path):
    path, parts = tmp_path / "blob", [bytes([n]) * 300_000 for n in range(4)]

    def write():
        with path.open("wb", buffering=0) as file:
            for part in parts:
                time.sleep(0.01)
                file.write(part)

    assert digest_while_writing(path, write) == digest_of(b"".join(parts))
    with pytest.raises(ZeroDivisionError):
        digest_while_writing(tmp_path / "failed", lambda: 1 / 0)


def test_a_long_page_has_all_its_rows_in_order(api):
    x = np.random.default_rng(0).permutation(30_000) + 0.25
    dataset = api.upload({"x": x, "twice": 2 * x})
    page = body(api.get(f"/v1/datasets/{dataset}/rows", params={"limit": 2500, "sort": "x"}))
    assert page["rows"] == [{"x": n + 0.25, "twice": 2 * n + 0.5} for n in range(2500)]
    assert page["total"] == 30_000
