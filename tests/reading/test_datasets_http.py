import csv
import io
from types import SimpleNamespace

import pytest

from engine.core.errors import InputError
from service.datasets import derivation
from service.datasets.ingest import ingest
from service.datasets.receiving import Upload
from service.settings import TableLimits
from tests.support.api import body
from workers.blobs import digest_of
from workers.settings import WorkerSettings
from workers.storage import Storage

PEOPLE = (
    b"code;age;pay;group;born\n"
    b"007;31;1,234;a;2001-01-05\n"
    b"012;99;2,5;b;1990-06-01\n"
    b"013;45;refused;a;1985-02-11\n"
    b"020;52;4,75;c;1979-09-30\n"
    b"021;28;3;NA;2003-03-03\n"
)


@pytest.fixture(scope="module")
def people(api):
    return api.upload(PEOPLE)


def derive(api, dataset, status=201, **changes):
    return body(api.post(f"/v1/datasets/{dataset}/derive", json=changes), status)


def column(api, dataset, name):
    return [row[name] for row in body(api.get(f"/v1/datasets/{dataset['id']}/rows"))["rows"]]


def test_an_upload_is_described(api):
    dataset = body(api.post("/v1/datasets", files={"file": ("people.csv", PEOPLE)}), 201)
    assert (dataset["name"], dataset["rows"]) == ("people.csv", 5)
    types = [each["type"] for each in dataset["columns"]]
    assert types == ["category", "number", "number", "category", "date"]
    assert body(api.get(f"/v1/datasets/{dataset['id']}")) == dataset


@pytest.mark.parametrize(
    ("query", "code", "words"),
    [
        ("seperator=tab", "unknown_parameter", "Did you mean 'separator'?"),
        ("encoding=klingon", "invalid_parameter", "No encoding"),
        ("types=age", "invalid_parameter", "types"),
        ("types=agee:number", "unknown_column", "Did you mean 'age'?"),
    ],
)
def test_bad_options_are_refused(api, query, code, words):
    problem = body(api.post(f"/v1/datasets?{query}", content=PEOPLE), 422)
    assert problem["code"] == code
    assert words in problem["detail"]
    assert problem["errors"][0]["pointer"].startswith("/query/")


def test_a_failed_upload_leaves_nothing(tmp_path):
    storage = Storage(WorkerSettings(data_dir=tmp_path))
    with storage.blobs.files.scratch_file() as path:
        path.write_text("a,b\n1,2\n3,4\n5\n")
        with pytest.raises(InputError):
            ingest(storage.blobs, Upload(path, digest_of(path), None))
    assert not [path for path in (tmp_path / "blobs").rglob("*") if path.is_file()]


def test_too_many_columns_give_413(api):
    assert body(api.post("/v1/datasets", content=b"1," * 60_000), 413)["code"] == "too_large"


def test_a_job_is_refused_until_the_stray_word_is_declared_missing(api, people):
    problem = api.refusal("silverman_test", people, column="PAY")
    assert (problem["code"], problem["errors"][0]["row"]) == ("stray_value", 3)
    assert "'refused'" in problem["detail"]
    derived = derive(api, people, missing={"pay": ["refused"]})
    assert column(api, derived, "pay") == [1.234, 2.5, None, 4.75, 3]
    assert not any(each["stray"] for each in derived["columns"])


@pytest.mark.parametrize(
    "data", [{"x": [1, 2], "y": [1]}, {"x": []}, {}, {"x": ["1,234", "12"]}], ids=str
)
def test_errors_in_inline_data_point_at_it(api, data):
    problem = body(api.post("/v1/jobs", json={"method": "silverman_test", "data": data}), 422)
    assert problem["errors"][0]["pointer"] == "/data"


def test_a_retype_starts_from_the_original_text(api, people):
    numbers = derive(api, people, types={"code": "number", "Pay": "category"})
    assert column(api, numbers, "code") == [7, 12, 13, 20, 21]
    assert column(api, numbers, "pay")[0] == "1,234"
    assert column(api, derive(api, numbers["id"], types={"code": "label"}), "code")[0] == "007"


def test_derivations_build_on_each_other_and_outlive_their_source(api):
    source = api.upload(b"n,x\n3,1.000\n99,2.000\n5,3.000\n7,4.000\nTotal,10.000\n", decimal=",")
    first = derive(api, source, where=[{"column": "n", "op": ">", "value": 4}])
    api.delete(f"/v1/datasets/{source}")
    second = derive(api, first["id"], missing=[99])
    assert column(api, second, "n") == [None, 5, 7]
    third = derive(api, second["id"], types={"n": "category"})
    assert column(api, third, "n") == [None, "5", "7"]
    assert column(api, third, "x") == [2000, 3000, 4000]
    assert third["derived_from"] == second["id"]


@pytest.mark.parametrize(
    ("condition", "ages"),
    [
        ({"column": "group", "value": "a"}, [31, 45]),
        ({"column": "group", "op": "in", "value": ["b", "c"]}, [99, 52]),
        ({"column": "group", "op": "!=", "value": "a"}, [99, 52]),
        ({"column": "group", "op": "missing"}, [28]),
        ({"column": "age", "op": "<=", "value": 31.5}, [31, 28]),
        ({"column": "born", "op": ">=", "value": "2001-01-05"}, [31, 28]),
    ],
)
def test_where(api, people, condition, ages):
    derived = derive(api, people, missing={"group": ["NA"]}, where=[condition])
    assert column(api, derived, "age") == ages


def test_fewer_rows_do_not_turn_a_variable_into_labels(api, people):
    derived = derive(api, people, where=[{"column": "age", "op": "!=", "value": 45}])
    assert derived["columns"][3]["role"] == "data"
    assert derived["columns"][2]["stray"] is None


@pytest.mark.parametrize(
    ("where", "code"),
    [
        ("age > 3", "invalid_parameter"),
        ([{"column": "age", "op": ">"}], "invalid_parameter"),
        ([{"column": "agee", "value": 1}], "unknown_column"),
        ([{"column": "age", "value": "old"}], "wrong_value_type"),
        ([{"column": "group", "op": "!=", "value": "A"}], "unknown_value"),
        ([{"column": "group", "op": "<", "value": "b"}], "wrong_column_type"),
        ([{"column": "pay", "op": ">", "value": 1}], "stray_value"),
        ([{"column": "age", "op": ">", "value": 200}], "no_rows"),
    ],
)
def test_bad_conditions_are_refused(api, people, where, code):
    problem = derive(api, people, 422, where=where)
    assert problem["code"] == code
    assert problem["errors"][0]["pointer"].startswith("/where")


def test_a_retype_does_not_silently_change_a_column_that_it_had_settled(api):
    source = api.upload(b"a\tb\n0,5\t1.234\n1,5\t2.345\n")
    assert column(api, {"id": source}, "b") == [1234, 2345]
    problem = derive(api, source, 422, types={"a": "category"})
    assert (problem["code"], problem["errors"][0]["column"]) == ("source_differs", "b")


@pytest.mark.parametrize("missing", [{}, [0]])
@pytest.mark.parametrize("read_now", ["a,c\n1,2\n", "a,b\n1,2\n3,4\n", "a,b\n1,2000\n"])
def test_a_file_that_is_no_longer_read_as_it_was_is_not_derived_from(tmp_path, read_now, missing):
    storage = Storage(WorkerSettings(data_dir=tmp_path))
    storage.database.migrate()
    blobs = storage.blobs
    with blobs.files.scratch_file() as path:
        path.write_text("a,b\n1,2\n")
        content = ingest(blobs, Upload(path, digest_of(path), None))
    content = content.model_copy(update={"original": blobs.put(read_now.encode())[0]})
    source, changes = (
        SimpleNamespace(id="ds", content=content),
        derivation.Derivation(missing=missing),
    )
    with pytest.raises(InputError) as caught:
        derivation.derive(blobs, source, changes, TableLimits())
    assert caught.value.code == "source_differs"


def test_pages_and_downloads(api):
    table = {"=name": ["=1+1", "@x", "-y", "plain"], "x": [0.1 + 0.2, -1e-300, None, 5e300]}
    url = f"/v1/datasets/{api.upload(table)}/rows"
    page = body(api.get(url, params={"offset": 1, "limit": 2}))
    assert (page["total"], [row["x"] for row in page["rows"]]) == (4, [-1e-300, None])
    download = api.get(url, params={"format": "csv"})
    firsts = [row[0] for row in csv.reader(io.StringIO(download.text))]
    assert firsts == ["'=name", "'=1+1", "'@x", "'-y", "plain"]
    for kind in ("csv", "parquet"):
        again = api.upload(api.get(url, params={"format": kind}).content)
        assert column(api, {"id": again}, "x") == table["x"]
