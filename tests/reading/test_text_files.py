import gzip
from datetime import date

import pytest

from engine.examples import CREDITS, example_path
from tests.support.reading import cells, read, refusal, roles

CLEAN = "city,size,rate\nSão Paulo,12,1.5\nMálaga,7,-2.25\nZürich,30,0.125\n"
TABLE = {
    "city": ["São Paulo", "Málaga", "Zürich"],
    "size": [12, 7, 30],
    "rate": [1.5, -2.25, 0.125],
}
HEADER, ROWS = CLEAN.split("\n", 1)

SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bom and a title": ("Cities\r\n\r\n" + CLEAN).encode("utf-8-sig"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-le"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "no-break space": CLEAN.replace(" ", "\u00a0"),
    "nul padding": CLEAN.replace("Málaga", "Málaga\0"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "pipes": CLEAN.replace(",", "|"),
    "spaces round cells": CLEAN.replace(",", " , "),
    "aligned": ' city   size  rate\n"São Paulo"  12   1.5\n Málaga\t 7 -2.25 \nZürich 30 0.125\n',
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Cities of note\n" + CLEAN,
    "padded title": "Cities,,\n,,\n" + CLEAN,
    "title with commas": "Cities, towns, villages\n\n" + CLEAN,
    "details above": "Exported,2020-01-05\nRows,3\n\n" + CLEAN,
    "comments": f"# Source: a, b\n# Year: 2020\n{HEADER}\n# checked\n{ROWS}",
    "group names above": "Place,Values,\n" + CLEAN,
    "units": f"{HEADER}\n,km2,%\n{ROWS}",
    "dashes for units": f"{HEADER}\n,-,-\n{ROWS}",
    "gap below the header": f"{HEADER}\n\n{ROWS}",
    "empty rows": CLEAN.replace("\nZ", "\n\n  \n,,\nZ") + ",,\n\n",
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "separator after each row": HEADER + "\n" + ROWS.replace("\n", ",\n"),
    "separator after one row": CLEAN.replace("1.5", "1.5,,"),
    "separator after the header": f"{HEADER},\n{ROWS}",
    "footer": CLEAN + "\nCounted in May, by hand\n",
    "padded footer": CLEAN + "Source: the census,,\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "totals": CLEAN + "Total,49,-0.625\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_alike_however_it_was_saved(way):
    assert cells(SAVED[way]) == TABLE


def test_notes_say_what_was_inferred():
    assert read(CLEAN).notes == [
        "Column 'city': taken as row labels, and not analysed unless named."
    ]
    notes = " ".join(
        read(("Cities\n" + SAVED["semicolons and decimal commas"]).encode("cp1252")).notes
    )
    for inference in ("1252", "semicolon", "line 1 above", "decimal mark"):
        assert inference in notes


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("cp1251", "Москва"), ("cp1252", "Größe"), ("gbk", "北京 上海")],
)
def test_code_pages_are_found_by_a_word_late_in_the_file(encoding, word):
    content = "city,size\n" + "Rome,1\n" * 20_000 + f"{word},2\n"
    assert cells(content.encode(encoding))["city"][-1] == word


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Genève", "Peña"]),
        ("cp1252", ["£ or €", "°C"]),
        ("cp1252", ["µg/l", "ppm"]),
        ("cp1251", ["ИВАНОВ", "ПЕТРОВ", "СИДОРОВ", "КУЗНЕЦОВ"]),
        ("cp1250", ["Středočeský", "Jihočeský", "Přerov", "Třebíč", "Kroměříž"]),
        ("cp1254", ["Ağrı", "Eskişehir", "Muş", "Kırşehir", "Şanlıurfa"]),  # noqa: RUF001
        ("cp932", ["とうきょう", "おおさか"]),
    ],
)
def test_a_short_file_s_code_page_is_found_and_noted(encoding, words):
    reading = read(("k,n\n" + "".join(f"{word},1\n" for word in words)).encode(encoding))
    assert reading.table["k"].to_pylist() == words
    assert encoding in reading.notes[0]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("name", ["city", "город"])
def test_utf_16_is_found_without_a_mark(encoding, name):
    assert cells(f"{name},n\n1,2\n3,4\n".encode(encoding)) == {name: [1, 3], "n": [2, 4]}


def test_a_control_character_does_not_make_a_code_page_binary():
    content = "n,name\n" + "1,Zürich\n" * 200 + "2,Café\x02 Nord\n"
    assert cells(content.encode("cp1252"))["name"][0] == "Zürich"


def test_prices_in_pounds_stay_western():
    content = "item,price\n" + "".join(f"tea,£{price}\n" for price in range(400))
    assert cells(content.encode("cp1252"))["price"] == list(range(400))


@pytest.mark.parametrize("word", ["Málaga", "Ã©", "é\x1b[0m"])
def test_utf_8_is_never_taken_for_a_code_page(word):
    assert cells("city,size\n" + "Rome,1\n" * 20_000 + f"{word},2\n")["city"][-1] == word


def test_bytes_of_another_encoding_are_refused_with_their_line():
    error = refusal(read, b"a,b\n1,2\ncaf\xe9,3\n", encoding="utf-8")
    assert (error.code, error.detail[:6]) == ("wrong_encoding", "Line 3")
    assert refusal(read, b"\xef\xbb\xbfa,b\n1,2\ncaf\xe9,3\n").detail[:6] == "Line 3"
    assert refusal(read, "a,b\n1,2\n", encoding="utf-16").code == "wrong_encoding"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1.5\n2\n-3\n", {"column1": [1.5, 2, -3]}),
        ("0\n5.1\n0\n", {"column1": [0, 5.1, 0]}),
        ("3 May 2020\n4 May 2020\n", {"column1": [date(2020, 5, 3), date(2020, 5, 4)]}),
        (
            "Sales, 2020\n\nk,2019,2020\nA,5,3\nB,7,8\n",
            {"k": ["A", "B"], "2019": [5, 7], "2020": [3, 8]},
        ),
        ("7\n", {"column1": [7]}),
        ("x\n1\n\n3\n\n", {"x": [1, None, 3]}),
        ("x\nNA\n1\n3\n", {"x": [None, 1, 3]}),
        ("x\n1,5\n2,25\n3,5\n", {"x": [1.5, 2.25, 3.5]}),
        ("mass in kg\n70,5\n82,0\n", {"mass in kg": [70.5, 82]}),
        ("Test results (%)\n71,5\n82,5\n", {"Test results (%)": [71.5, 82.5]}),
        ("unit price\n12,99\n4,50\n", {"unit price": [12.99, 4.5]}),
        ("Preis in Euro\n12,99\n4,50\n", {"Preis in Euro": [12.99, 4.5]}),
        ("mean unit price\n12,50\n3,05\n", {"mean unit price": [12.5, 3.05]}),
        ("city\nNew York\nSan Diego\n", {"city": ["New York", "San Diego"]}),
        (
            'home town\nRome\n"Bath, UK"\nNew York\n',
            {"home town": ["Rome", "Bath, UK", "New York"]},
        ),
        ("mass\n71.5 kg\n80 kg\n", {"mass": [71.5, 80]}),
        ("arm\nGroup 1\nGroup 2\n", {"arm": ["Group 1", "Group 2"]}),
        ("start date\n3 May 2020\n", {"start date": [date(2020, 5, 3)]}),
        ("a b c\nx y z\nu v w\n", {"a": ["x", "u"], "b": ["y", "v"], "c": ["z", "w"]}),
        ('"eye" "hair"\n"blue" "red"\n', {"eye": ["blue"], "hair": ["red"]}),
        ("Sales, 2020\nland,sum\nA,5\nB,7\n", {"land": ["A", "B"], "sum": [5, 7]}),
        ("land,2020\nA,1500\nB,2700\n", {"land": ["A", "B"], "2020": [1500, 2700]}),
        ("body mass, kg\n1.5\n2\n", {"body mass, kg": [1.5, 2]}),
        ("# of visits,age\n1,20\n2,30\n", {"# of visits": [1, 2], "age": [20, 30]}),
        ("#1 hit,5\n#2 hit,6\n", {"column1": ["#1 hit", "#2 hit"], "column2": [5, 6]}),
        ("a,b\nx,1\n* y,\nz,\n", {"a": ["x", "* y", "z"], "b": [1, None, None]}),
        ("Stamps of Mexico\n\nmm\n1\n2\n3\n", {"mm": [1, 2, 3]}),
        ("1,2\n3,-4\n", {"column1": [1, 3], "column2": [2, -4]}),
        ("1,5\n2,05\n", {"column1": [1.5, 2.05]}),
        (
            "cm,kg\n170,65\n182,80\n165,58\n\nSource: us\n",
            {"cm": [170, 182, 165], "kg": [65, 80, 58]},
        ),
        ("x\n1,5\n2,5\n3,25\n\nSource: us, them\n", {"x": [1.5, 2.5, 3.25]}),
        ("a b\n1 5\n2 6\n3 7\n\nMade in the office\n", {"a": [1, 2, 3], "b": [5, 6, 7]}),
        ("Stamps of Mexico\nmm\n1\n2\n3\n", {"mm": [1, 2, 3]}),
        ("land,2020\nA,5\nB,7\n", {"land": ["A", "B"], "2020": [5, 7]}),
        ("400,410,420\n0.5,0.1,0.2\n", {"400": [0.5], "410": [0.1], "420": [0.2]}),
        ("a,b\n,NA\nx,1\ny,2\n", {"a": [None, "x", "y"], "b": [None, 1, 2]}),
        ("| a | b |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |\n", {"a": [1, 3], "b": [2, 4]}),
        ("5.1,setosa\n4.9,setosa\n", {"column1": [5.1, 4.9], "column2": ["setosa", "setosa"]}),
        ("0,1\n1.5,0.25\n0.5,2\n", {"0": [1.5, 0.5], "1": [0.25, 2]}),
        ("k,2020,2018,2019\nA,1,2,3\n", {"k": ["A"], "2020": [1], "2018": [2], "2019": [3]}),
        ("k,2019.0,2020.0\nA,1,2\n", {"k": ["A"], "2019.0": [1], "2020.0": [2]}),
        ("land,2019,2020\nA,5,3\nB,7,8\n", {"land": ["A", "B"], "2019": [5, 7], "2020": [3, 8]}),
        ("# x y\n1 2\n3 4\n", {"x": [1, 3], "y": [2, 4]}),
        ("#,x\n1,5\n2,6\n", {"#": [1, 2], "x": [5, 6]}),
        ("tint,x\n#ff0,5\n#1 red,6\n", {"tint": ["#ff0", "#1 red"], "x": [5, 6]}),
        ("a,b\nx,y\nu,v\n", {"a": ["x", "u"], "b": ["y", "v"]}),
        ("a,,c\nx,y,z\nu,v,w\n", {"a": ["x", "u"], "column2": ["y", "v"], "c": ["z", "w"]}),
        ("a,b\nx,\ny,1\nz,2\n", {"a": ["x", "y", "z"], "b": [None, 1, 2]}),
        ("a,\n1,2\n4,5\n", {"a": [1, 4], "column2": [2, 5]}),
        ("a,\nx,y\nu,v\nx,v\n", {"a": ["x", "u", "x"], "column2": ["y", "v", "v"]}),
        ("a,,c\nx,y,NA\nu,v,1\n", {"a": ["x", "u"], "column2": ["y", "v"], "c": [None, 1]}),
        ("k,,2020\nA,1,2\nB,3,4\n", {"k": ["A", "B"], "column2": [1, 3], "2020": [2, 4]}),
        ("k,x,y\n(1),(2),(3)\nA,1,2\nB,3,4\n", {"k": ["A", "B"], "x": [1, 3], "y": [2, 4]}),
        ("a,b\n1,\n2,\n", {"a": [1, 2], "b": [None, None]}),
        ("How,how,how\n1,2,3\n", {"How": [1], "how": [2], "how_2": [3]}),
        ('a, b\n1, "x, y"\n2, z\n', {"a": [1, 2], "b": ["x, y", "z"]}),
        ('"a\nb",c\n1,"x\ny"\n2,5" disk\n', {"a b": [1, 2], "c": ["x\ny", '5" disk']}),
        ("a,b\n't Hooft,1\nJones',2\n", {"a": ["'t Hooft", "Jones'"], "b": [1, 2]}),
    ],
)
def test_headers_and_single_columns(content, expected):
    assert cells(content) == expected


@pytest.mark.parametrize(
    "content",
    [
        ",x,y\n0,5,1\n1,7,1\n",
        "Unnamed: 0,x,y\n0,5,1\n1,7,1\n",
        '"","x","y"\n"1",5,1\n"2",7,1\n',
        '"x" "y"\n"1" 5 1\n"2" 7 1\n',
        "x\ty\nAnn\t5\t1\nBob\t7\t1\n",
    ],
)
def test_an_index_or_row_names_are_labels(content):
    reading = read(content)
    assert roles(reading) == {"label": "label", "x": "data", "y": "data"}
    assert reading.table["x"].to_pylist() == [5, 7]


@pytest.mark.parametrize(
    ("content", "name", "word"),
    [
        ("name,age,build\n,old,tall\nBob,3,4\nCy,5,6\nDi,6,7\n", "age", "old"),
        ("size,n\nL,\n38,2\n40,3\n42,4\n", "size", "L"),
        ("body mass\nND\n1\n2\n3\n", "body mass", "ND"),
        ("x,y\n\n<1,<1\n1,2\n3,4\n5,6\n", "x", "<1"),
        ("k,age,\na,old,p\nb,3,q\nc,old,r\nd,4,s\ne,5,t\nf,6,u\n", "age", "old"),
    ],
)
def test_words_in_the_first_row_of_data_are_neither_names_nor_units(content, name, word):
    assert read(content).profile.column(name).stray.text == word


@pytest.mark.parametrize("header", [",,x", ",Unnamed: 0,x", "Unnamed: 0.1,Unnamed: 0,x"])
def test_an_index_of_two_levels_or_saved_twice_is_all_labels(header):
    reading = read(f"{header}\n0,0,5.5\n1,1,7.5\n")
    assert roles(reading) == {"label": "label", "column2": "label", "x": "data"}


def test_years_head_values_of_which_only_some_look_like_years():
    content = "land,1990,2000\nA,1850,1900\nB,2500,2700\nC,900,1100\n"
    assert cells(content)["1990"] == [1850, 2500, 900]


def test_unusual_headers_are_noted():
    assert "header=0" in read("eye,0,1\nA,7,3\nB,5,4\n").notes[0]
    assert "one name short" in read("a,b\nx,1,5\ny,2,5\n").notes[0]


def test_r_quotes_text_so_its_bare_na_is_missing():
    content = '"land" "x"\n"NA" 1\nNA 2\n"a \\"b\\"" NA\n'
    assert cells(content) == {"land": ["NA", None, 'a "b"'], "x": [1, 2, None]}


def test_a_backslash_first_escapes_a_quote_late_in_the_file():
    content = '"k","p"\n' + '"a","b"\n' * 1000 + '"c","say \\"hi\\""\n"d","e"\n'
    assert "line 1002" in (detail := refusal(read, content).detail)
    assert "quote=backslash" in detail
    assert cells(content, quote="backslash")["p"][-2:] == ['say "hi"', "e"]


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "ragged_line", "Line 3 has 2 cells"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", "ragged_line", "Line 4 has 2 cells"),
        ('Title\n\na,b\n1,"x\ny"\n2,z\n3,1,5\n4,w\n', "ragged_line", "Line 7 has 3 cells"),
        ("a,b\n" + "1,2\n" * 500 + "1,2,3\n1,2\n", "ragged_line", "Line 502"),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "unclosed_quote", "line 3"),
        ('a,b,c\n1,2,3\n4,5,6\n7,"x\n', "unclosed_quote", "line 4"),
        ('k,p,x\na,foo,1\nb,",2\nc,",3\nd,bar,4\n', "unclosed_quote", "line 3"),
        ('k,p\na,"big\nb,mid\nc,12"\nd,z\n', "unclosed_quote", "line 2"),
        ("0\n3 0\n4 5 0\n6 7 8 0\n1 2 3 4 0\n5 6 7 8 0\n", "ragged_line", "Line 6 has 5"),
        ("Ann,2000\nBob,3500\nCy,2700\n", "ambiguous_header", "header=0"),
        ("Ann,0,1\nBob,1,1\nCy,0,0\n", "ambiguous_header", "header=0"),
        ("0,1\n0.5,1.6\n1.0,2.7\n", "ambiguous_header", "header=0"),
        ("y,n,y\nn,n,y\ny,y,n\n", "ambiguous_header", "header=0"),
        ("Ann,71 kg\nBob,80 kg\nCy,60 kg\n", "ambiguous_header", "header=0"),
        ("dose,10,20,50\nA,7,3,9\nB,5,4,1\n", "ambiguous_header", "header=1"),
        ("dose,10,5,1\nA,7,3,9\nB,5,4,6\n", "ambiguous_header", "header=1"),
        ("land,1990,2000\nA,1850,1900\nB,2010,2050\n", "ambiguous_header", "header=1"),
        ("Ann,ND,4\nBob,3,4\nCy,5,6\n", "ambiguous_header", "header=0"),
        ("1,2,a\n5,3,b\n7,1,c\n", "ambiguous_header", "header=0"),
        ("10,20,30\n1.5,2,3\n4.5,5,6\n", "ambiguous_header", "header=0"),
        ("a,b,\nx,y,\nu,v,w\n", "ambiguous_header", "header=1"),
        ("# name,city\nAnn,Rome\nBob,Oslo\n", "ambiguous_header", "header=1"),
        ("name\nSmith, John\nDoe, Jane\nRoe, Al\n", "ambiguous_header", "separator=none"),
        ("1,5\n2,25\n", "ambiguous_separator", "'1,5'"),
        ("full name\nJohn Smith\nJane Doe\n", "ambiguous_separator", "'Jane Doe'"),
        ("Ann,1950,2010\nBob,1948,\nCy,1961,\n", "ambiguous_header", "header=0"),
        ("Ann,1950,2010\nBob,2300,1700\nCy,900,2650\n", "ambiguous_header", "header=0"),
        ("A,1,2\nB,5,7\nC,3,9\n", "ambiguous_header", "header=0"),
        ("land,0\nPeru,5\nChad,7\n", "ambiguous_header", "header=1"),
        ("170,65\n182,80\n\nSource: us\n", "ambiguous_separator", "'170,65'"),
        ("Body data\n170,65\n182,80\n165,58\n", "ambiguous_separator", "'170,65'"),
        ("Survey 2020\n1,5\n2,3\n", "ambiguous_separator", "'1,5'"),
        ("Heights and weights\n170,65\n182,80\n", "ambiguous_separator", "'170,65'"),
        (
            "Data\n" + "".join(f"170,{n}\n" for n in range(50, 90)),
            "ambiguous_separator",
            "'170,50'",
        ),
        ("1990;2015\n1200;1350\n800;950\n", "ambiguous_header", "header=1"),
        ("0,1,2\n15,22,31\n12,40,7\n", "ambiguous_header", "header=1"),
        ("0\n5.1\n4.9\n5.0\n", "ambiguous_header", "header=1"),
        ("", "no_rows", "no rows"),
        ("a,b\n", "no_rows", "no rows"),
        ("\n,,\n", "no_rows", "no rows"),
        ("%PDF-1.4\n", "unsupported_format", "PDF"),
        (bytes(range(32)) * 9, "unsupported_format", "not text"),
        (gzip.compress(CLEAN.encode())[:-9], "unreadable_file", "cut short"),
    ],
    ids=lambda value: value[:16] if isinstance(value, str) else "bytes",
)
def test_refusals_name_the_line_and_the_cause(content, code, words):
    error = refusal(read, content)
    assert error.code == code
    assert words in error.detail


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a b c\n1,25\n2,50\n", {"header": 1}, {"a b c": [1.25, 2.5]}),
        ("a b c\n1,25\n2,50\n", {"decimal": "comma"}, {"a b c": [1.25, 2.5]}),
        ("a:b\n1:2\n", {"separator": ":"}, {"a": [1], "b": [2]}),
        ("1,5\n2,5\n", {"separator": "none"}, {"column1": [1.5, 2.5]}),
        ("5,3\n1,2\n", {"header": 1}, {"5": [1], "3": [2]}),
        ("a,b\nc,d\n", {"header": 0}, {"column1": ["a", "c"], "column2": ["b", "d"]}),
        ("p,q\na,b\nx,y\n1,2\n", {"header": 2, "first_line": 4}, {"a": [1], "b": [2]}),
        ("a,b\n1\n2,3\n", {"short_rows": "pad"}, {"a": [1, 2], "b": [None, 3]}),
        ('a,b\n"x,1\ny,2\n', {"quote": "none"}, {"a": ['"x', "y"], "b": [1, 2]}),
        ('a,b\n1,"x\ny,z"\n', {"quote": '"'}, {"a": [1], "b": ["x\ny,z"]}),
        ("a,b\nx,1\n* y,\n", {"footer": "keep"}, {"a": ["x", "* y"], "b": [1, None]}),
        ("é\n1\n".encode("mac-roman"), {"encoding": "mac-roman"}, {"é": [1]}),
    ],
)
def test_options_override_what_would_be_inferred(content, options, expected):
    assert cells(content, **options) == expected


@pytest.mark.parametrize("name", CREDITS)
def test_bundled_data_loses_no_row_or_column(name):
    lines = example_path(name).read_text().splitlines()
    reading = read("\n".join(lines))
    assert reading.profile.rows == len(lines) - 1
    assert not any(each.stray or each.role == "total" for each in reading.profile.columns)
