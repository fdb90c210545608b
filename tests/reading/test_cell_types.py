from datetime import date, datetime
from math import inf

import pyarrow as pa
import pytest

from engine.core.profile import Stray
from tests.support.reading import cells, column, read, refusal, roles, values


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["+1", " 2 ", "1e3", ".5", "5."], [1, 2, 1000, 0.5, 5]),
        (["1,234", "12,345.5", "1,23,456"], [1234, 12345.5, 123456]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1 234,5", "2\u00a0000", "3'000"], [1234.5, 2000, 3000]),
        (["\u22121.5", "(2.5)", "3-", "\uff11\uff12"], [-1.5, -2.5, -3, 12]),
        (["7%", "12.3 %", "0"], [0.07, 0.123, 0]),
        (["$1,200.50", "-$3", "($4)"], [1200.5, -3, -4]),
        (["1", "NA", "n/a", "#N/A", "NaN", "-", ".", "null", "None", ""], [1] + [None] * 9),
        (["1", "nan"], [1, None]),
        (["1.5", "Inf", "-inf"], [1.5, inf, -inf]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["None", "NA", "a", ""], ["None", "NA", "a", None]),
        (["007", "12", "0"], ["007", "12", "0"]),
        (["12345678901234567890", "12345678901234567891"], None),
        (["0x10", "0x1F"], None),
        (["1.2.10", "1.3.11"], None),
        (["TRUE", "FALSE"], None),
    ],
)
def test_spellings(texts, expected):
    reading = column(*texts)
    assert reading.table["x"].to_pylist() == (expected or texts)
    assert reading.profile.column("x").stray is None


def test_stored_types():
    table = read("a,b,c,d\n1,1.0,1.5,x\n2,2e3,NaN,y\n").table
    assert table.schema.types == [pa.int64(), pa.int64(), pa.float64(), pa.string()]


def test_a_late_fraction_or_word_is_not_lost():
    content = "a,b\n" + "1000,2000\n" * 150_000 + "1.5,oops\n"
    reading = read(content)
    assert reading.table["a"][-1].as_py() == 1.5
    assert reading.profile.column("b").stray == Stray(row=150_001, text="oops")


@pytest.mark.parametrize(
    ("texts", "row"),
    [
        (["abc", "1", "2"], 1),
        (["1", "NA", "#DIV/0!"], 3),
        (["1.5", "2.5", "3,5"], 3),
        (["5%", "6%", "15"], 3),
        (["$5", "$6", "€7"], 3),
        (["1", "2", "10²"], 3),
        (["<LOD"] * 200 + ["0.5", "0.7"] + ["<LOD"] * 200, 1),
    ],
)
def test_a_stray_word_leaves_the_column_a_number_and_is_named(texts, row):
    profile = column(*texts).profile.column("x")
    assert (profile.type, profile.stray) == ("number", Stray(row=row, text=texts[row - 1]))


def test_a_few_numbers_among_words_are_categories():
    reading = column("red", "blue", "green", "pink", "7")
    assert reading.profile.column("x").type == "category"
    assert "mixed with much other text" in reading.notes[0]


def test_categories_that_look_alike_are_pointed_out():
    assert "'yes' and 'Yes' look alike" in column("yes", "Yes", "no", "no").notes[0]


def test_an_ambiguous_number_is_asked_about():
    error = refusal(column, "12", "1,234")
    assert (error.code, error.column, error.row) == ("ambiguous_number", "x", 2)
    assert "'1,234' in line 3" in error.detail
    assert refusal(read, "a;b\nx;1.234\ny;12\n").code == "ambiguous_number"
    assert refusal(read, "a\tb\nx\t1.190\ny\t68\n").code == "ambiguous_number"
    assert cells("a\tb\nx\t1.190\ny\t6.800\n")["b"] == [1.19, 6.8]
    assert values("12", "1,234", decimal="point") == [12, 1234]
    assert values("12", "1,234", decimal="comma") == [12, 1.234]


def test_whole_numbers_beside_it_show_that_a_mark_groups_thousands():
    assert values("68", "1,190") == [68, 1190]
    assert values("68", "119", "1,234") == [68, 119, 1234]
    assert cells('a,b\n"2,345","1,190"\n"3,456",68\n')["a"] == [2345, 3456]
    assert cells("a;b\nx;1.190\ny;68\n")["b"] == cells("a;b\nx;1,190\ny;68\n")["b"] == [1190, 68]
    assert cells('a,b\n"0,5","1,190"\n2,68\n')["b"] == [1.19, 68]
    for decimals in (
        "a;b/x;1,190/y;-99",
        "a;b/x;1,190/y;99",
        "a;b/x;50/y;25/z;33.333",
        "a\tb/x\t50/y\t25/z\t33,333",
    ):
        assert refusal(read, decimals.replace("/", "\n")).code == "ambiguous_number"
    assert cells("a;b\nx;1.015\ny;968\nz;712\n")["b"] == [1015, 968, 712]
    assert values("1,319", "2,405", "2,491", "266") == [1319, 2405, 2491, 266]
    assert refusal(column, "1,319", "2,405", "2,491", "100").code == "ambiguous_number"
    assert refusal(column, "6800", "68", "1,190").code == "ambiguous_number"
    assert refusal(read, "a;b\nx;1,234\ny;68\nz;12\n").code == "ambiguous_number"


@pytest.mark.parametrize(
    ("texts", "numbers"), [(["1E1", "2E3", "7E2"], [10, 2000, 700]), (["(1)", "(2)"], [-1, -2])]
)
def test_what_may_be_codes_or_numbers_is_asked_about(texts, numbers):
    error = refusal(column, "NA", *texts)
    assert (error.code, error.parameter, error.row) == ("ambiguous_number", "/query/types", 2)
    assert values(*texts, types=["x:category"]) == texts
    assert values(*texts, types=["x:number"]) == values(*texts, "5")[:-1] == numbers


def test_one_slip_does_not_make_thousands_of_a_column():
    reading = column("1.234", "2.345", "2,5", "3.456", "4.567")
    assert reading.table["x"].to_pylist() == [1.234, 2.345, None, 3.456, 4.567]
    assert reading.profile.column("x").stray.text == "2,5"
    assert values("1.234", "2.345", "1.002,5", "3.456", "4.567")[0] == 1234


def test_another_column_settles_an_ambiguous_number():
    assert cells("a;b\n1.234;0,5\n12;2\n")["a"] == [1234, 12]
    assert cells("a;b\n1.234;0.5\n12;2\n")["a"] == [1.234, 12]
    assert cells('a,b\n"1,234",0.5\n12,2\n')["a"] == [1234, 12]
    assert refusal(read, 'a,b\n1.234,"1,2"\n12,3\n').code == "ambiguous_number"


@pytest.mark.parametrize(
    "texts",
    [
        ("2020-04-03", "2020-12-31"),
        ("2020/4/3", "2020/12/31"),
        ("03/04/2020", "31/12/2020"),
        ("4/3/20", "12/31/20"),
        ("03.04.2020", "31.12.2020"),
        ("3 Apr 2020", "31-Dec-20"),
        ("April 3, 2020", "Dec 31st 2020"),
        ("Friday, April 3, 2020", "Thu, 31 Dec 2020"),
        ("2020-04-03 00:00:00", "2020-12-31T00:00"),
    ],
)
def test_dates(texts):
    assert values(*texts, "NA") == [date(2020, 4, 3), date(2020, 12, 31), None]


def test_times_of_day():
    moments = values("4/30/2020 1:05 PM", "2020-04-30T15:05:00+02:00", "30 Apr 2020 13:05:00.0")
    assert moments == [datetime.fromisoformat("2020-04-30 13:05")] * 3


def test_an_ambiguous_date_is_asked_about():
    error = refusal(column, "01/01/2020", "03/04/2020")
    assert (error.code, error.row) == ("ambiguous_date", 2)
    assert values("03/04/2020", date_order="mdy") == [date(2020, 3, 4)]
    assert cells("a,b\n03/04/2020,13/04/2020\n")["a"] == [date(2020, 4, 3)]


def test_a_year_of_two_digits_may_come_first():
    texts = "20/01/05", "20/02/11"
    assert "ymd" in refusal(column, *texts).detail
    assert values(*texts, date_order="ymd") == [date(2020, 1, 5), date(2020, 2, 11)]
    assert values("99/01/05", "01/02/11") == [date(1999, 1, 5), date(2001, 2, 11)]
    assert values("20/01/05", "21/01/05") == [date(2005, 1, 20), date(2005, 1, 21)]


def test_an_impossible_date_is_stray():
    assert column("2021-01-05", "2021-02-30").profile.column("x").stray.text == "2021-02-30"


def test_declared_types_and_codes():
    assert values("007", "12", types=["X:number"]) == [7, 12]
    assert values("1.50", "1,234", types=["x:category"]) == ["1.50", "1,234"]
    assert values("43924", "20200403", types=["x:date"]) == [date(2020, 4, 3)] * 2
    assert values("1", "99.0", "n.d.", missing=["99", "n.d."]) == [1, None, None]
    assert refusal(column, "1", types=["y:number"]).code == "unknown_column"


def test_identifiers_are_labels_unless_they_repeat_or_are_declared():
    content = "id,site_id,paid,name\n11,1,5,Ann\n12,1,6,Bob\n14,2,7,Cy\n"
    assert list(roles(read(content)).values()) == ["label", "data", "data", "label"]
    declared = read(content, types=["id:number", "paid:label", "name:category"])
    assert list(roles(declared).values()) == ["data", "data", "label", "data"]


@pytest.mark.parametrize(
    ("content", "role"),
    [
        ("x,Index\n5,100\n6,104\n", "data"),
        ("Index,x\n100,5\n104,6\n", "data"),
        ("x,Index\n5,2\n6,1\n", "label"),
        ("index,x\n100,5\n104,6\n", "label"),
    ],
)
def test_an_index_is_labels_only_if_it_numbers_the_rows_or_is_that_of_pandas(content, role):
    assert read(content).profile.column("index").role == role


def test_an_identifier_stays_labels_with_a_word_among_its_numbers():
    assert roles(read("id,x,y\n11,1,2\n12,3,4\nTotal,4,6\n"))["id"] == "label"


def test_whole_numbers_are_days_under_the_name_of_a_date():
    reading = read("visit_date,EndDate,paid_to_date,date\n43924,20200403,43924,7\n")
    assert list(reading.table.to_pylist()[0].values()) == [*[date(2020, 4, 3)] * 2, 43924, 7]
    assert "read as dates" in reading.notes[0]


@pytest.mark.parametrize(
    "name", ["Salary at hire date", "day", "date_id", "julian_date", "YearToDate"]
)
def test_a_name_that_only_mentions_a_date_leaves_numbers_alone(name):
    assert cells(f"k,{name}\na,45000\nb,45000\n")[name] == [45000, 45000]


def test_dates_without_marks_are_not_a_spreadsheet_s_days():
    assert cells("k,date\na,31520\nb,40120\nc,50221\n")["date"] == [31520, 40120, 50221]


def test_a_number_without_the_unit_of_the_others_is_stray():
    reading = column("5 m", "12 m", "0", "1.5 m", "7 m", "800,000")
    assert reading.table["x"].to_pylist() == [5, 12, 0, 1.5, 7, None]
    assert reading.profile.column("x").stray.text == "800,000"
    assert values("45.5°S", "12.1°S") == ["45.5°S", "12.1°S"]


def test_measurements_lose_their_unit_but_doses_and_labels_keep_it():
    assert values("71.5 kg", "NA", "-2 kg", "80kg") == [71.5, None, -2, 80]
    mixed = column("1 kg", "2 kg", "500 g", "3 kg", "4 kg")
    assert mixed.profile.column("x").stray.text == "500 g"
    doses = ["5 mg", "10 mg"] * 2
    assert values(*doses) == doses
    assert values(*doses, types=["x:number"]) == [5, 10] * 2
    assert cells("dose,n\n5 mg,1\n10 mg,2\n")["dose"] == doses[:2]
