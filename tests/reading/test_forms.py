"""Uploads as multipart forms."""

import numpy as np
import pytest

from service.datasets.forms import FormFile
from tests.support.api import body

TYPE = "multipart/form-data; boundary=edge"
TABLE = b"x,y\r\n1,--edg\r\n2,b\r\n"
END = b"--edge--\r\n"


def field(disposition, content=TABLE):
    return b"--edge\r\ncontent-disposition: form-data; %s\r\n\r\n%s\r\n" % (disposition, content)


FILE = field('name="file"; filename="données.csv"'.encode())
REMARK = field(b'name="remark"', b"not a row")


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
def test_it_does_not_matter_where_blocks_end(size):
    whole, form = REMARK + FILE + REMARK + END, FormFile(TYPE)
    blocks = (whole[at : at + size] for at in range(0, len(whole), size))
    assert b"".join(bytes(part) for block in blocks for part in form.content_in(block)) == TABLE
    form.check_whole()
    assert form.name == "données.csv"


@pytest.mark.parametrize(
    ("content_type", "content"),
    [
        pytest.param(TYPE, FILE, id="cut short"),
        pytest.param(TYPE, FILE + FILE + END, id="two files"),
        pytest.param(TYPE, field(b'name="data"; filename="a.csv"') + END, id="another field"),
        pytest.param(TYPE, REMARK + END, id="no file"),
        pytest.param(TYPE, REMARK * 1000 + FILE + END, id="too many fields"),
        pytest.param(TYPE, TABLE, id="no form"),
        pytest.param("multipart/form-data", FILE + END, id="no boundary"),
    ],
)
def test_a_form_without_one_whole_file_is_refused(api, content_type, content):
    response = api.post("/v1/datasets", content=content, headers={"Content-Type": content_type})
    assert body(response, 422)["code"] == "no_file"


def test_the_type_may_be_in_any_case_and_the_name_is_made_fit_to_show(api):
    content = field(b'name="file"; filename="a\x1b\0%s"' % (b"b" * 300)) + END
    headers = {"Content-Type": "Multipart/Form-Data; boundary=edge"}
    dataset = body(api.post("/v1/datasets", content=content, headers=headers), 201)
    assert (dataset["name"], dataset["rows"]) == ("a" + "b" * 199, 2)


def test_an_option_in_the_form_is_not_passed_over(api):
    response = api.post("/v1/datasets", files={"file": TABLE}, data={"missing": "2"})
    assert "?missing=" in body(response, 422)["detail"]


def test_a_large_file_arrives_whole_and_in_order(api):
    x = np.random.default_rng(0).permutation(700_000)
    files = {"file": ("x.csv", "\n".join(map(str, ["x", *x])).encode())}
    dataset = body(api.post("/v1/datasets?name=mine", files=files), 201)
    assert dataset["name"] == "mine"
    rows = api.get(f"/v1/datasets/{dataset['id']}/rows", params={"format": "csv"})
    assert np.array_equal(np.array(rows.text.split()[1:], int), x)
