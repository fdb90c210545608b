import csv
import io
import json
from contextlib import suppress
from datetime import date

from hypothesis import given, settings
from hypothesis import strategies as st

from engine.core.errors import InputError
from service.reading import USUAL_LIMITS, read_columns
from tests.support.reading import cells, read, values

FLOATS = st.floats(allow_nan=False, allow_infinity=False)
WORDS = st.text("abcé北,;'\" \n|", max_size=6).map("x{}z".format)
KINDS = [FLOATS, st.integers(-(2**63), 2**63 - 1), WORDS, st.dates(date(1000, 1, 1))]


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 8))
    table = {"name": [f"row{row}" for row in range(rows)], "size": [0.5] * rows}
    for position, kind in enumerate(draw(st.lists(st.sampled_from(KINDS), max_size=4))):
        table[f"v{position}"] = draw(st.lists(st.none() | kind, min_size=rows, max_size=rows))
    return table


@settings(max_examples=150)
@given(
    tables(),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "A title\n\n"]),
    st.sampled_from(".,"),
)
def test_a_table_survives_any_dialect(table, separator, line_end, quoting, encoding, title, mark):
    def spelled(cell):
        return repr(cell).replace(".", mark) if isinstance(cell, float) else cell

    rows = [map(spelled, row) for row in zip(*table.values(), strict=True)]
    writer = csv.writer(
        text := io.StringIO(), delimiter=separator, lineterminator=line_end, quoting=quoting
    )
    writer.writerows([table, *rows])
    assert cells((title + text.getvalue()).encode(encoding)) == table


@given(tables())
def test_a_table_survives_a_request(table):
    columns = json.loads(json.dumps(table, default=str))
    assert read_columns(columns, USUAL_LIMITS).table.to_pydict() == table


@given(st.lists(FLOATS, min_size=1), st.sampled_from(["{!r}", "{:.17e}", "{:.17g}"]))
def test_floats_come_back_to_the_bit(numbers, spelling):
    found = values(*map(spelling.format, numbers))
    assert [float(each).hex() for each in found] == [each.hex() for each in numbers]


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_grouped_amounts(cents, marks):
    texts = [f"{each / 100:,.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    assert values(*texts) == [each / 100 for each in cents]


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*'1,,;\n\n\n" \t#a-.%\0é', "2.5", "Total", "1/2/2020", "NA"])))
def test_any_text_is_read_or_refused(pieces):
    with suppress(InputError):
        reading = read("".join(pieces))
        assert reading.profile.rows == reading.table.num_rows > 0
        assert len(set(reading.profile.names)) == reading.table.num_columns
