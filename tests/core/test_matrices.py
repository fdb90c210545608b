import io

import numpy as np
import pyarrow.csv
import pytest

from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.matrices import read_dissimilarities, read_matrix, read_square

TRIANGLE = [[0, 3, 4], [3, 0, 5], [4, 5, 0]]


def csv(text):
    return Dataset.of(pyarrow.csv.read_csv(io.BytesIO(text.replace("/", "\n").encode())))


@pytest.mark.parametrize(
    ("text", "labelled", "labels"),
    [
        ("place,a,b/Łódź,7,2/Oslo,1,/Rome,5,6", None, ["Łódź", "Oslo", "Rome"]),
        ("wave,a,b/2001,7,2/2002,1,/2003,5,6", None, ["2001", "2002", "2003"]),
        ("ID,a,b/40,7,2/17,1,/23,5,6", None, ["40", "17", "23"]),
        ("dose,a,b/0.5,7,2/2,1,/8,5,6", True, ["0.5", "2", "8"]),
        ("a,b/7,2/1,/5,6", None, ["1", "2", "3"]),
    ],
)
def test_row_labels_are_told_from_cells(text, labelled, labels):
    matrix = read_matrix(csv(text), labelled)
    assert (matrix.row_labels, matrix.column_labels) == (labels, ["a", "b"])
    np.testing.assert_array_equal(matrix.values, [[7, 2], [1, np.nan], [5, 6]])


@pytest.mark.parametrize(
    "text",
    ["x,1,2/1,5,7/2,6,1/3,9,9", "x,a,b,c/1,5,7,1/2,6,1,1/3,9,9,1", "x,a/1,5/2,6/3,9/4,1/5,2"],
)
def test_numbered_rows_are_labels_with_a_notice_where_chance_is_no_explanation(text):
    matrix = read_matrix(csv(text))
    assert (matrix.values[0, 0], matrix.notices[0].code) == (5, "numbered_rows")


def test_columns_that_describe_the_rows_are_left_out_unless_the_rows_are_records():
    matrix = read_matrix(csv("k,land,a,b/p,x,1,2/q,x,3,4/r,y,5,6"))
    assert (matrix.column_labels, matrix.notices[0].code) == (["a", "b"], "text_column")
    with pytest.raises(InputError, match="column 'land' has 'x'"):
        read_matrix(csv("k,land,a,b/p,x,1,2/p,y,3,4/r,y,5,6"))


def test_a_short_first_column_that_counts_up_is_asked_about():
    with pytest.raises(InputError, match="first_column"):
        read_matrix(csv("a,b/1,2/2,4/3,6"))
    assert read_matrix(csv("a,b/1,2/2,4/3,6"), labelled=False).column_labels == ["a", "b"]


def test_a_square_matrix_need_not_be_symmetric():
    matrix = read_square(csv("from,B,A/a,1,2/b,3,4"))
    assert matrix.values.tolist() == [[2, 1], [4, 3]]


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("x,a,b,c/a,0,3,4/b,3,0,5/c,4,5,0", "abc"),
        ("a,b,c/0,3,4/3,0,5/4,5,0", "abc"),
        ("x,a,b,c/,0,3,4/,3,0,5/,4,5,0", "abc"),
        ("code,x,a,b,c/p,b,3,0,5/q,a,0,3,4/r,c,4,5,0", "abc"),
        ("x,7,5,9/9,4,5,0/7,0,3,4/5,3,0,5", "759"),
        ("x,a,b,c/a,,,/b,3,,/c,4,5,", "abc"),
        ("x,a,b,c/a,0,3,4/b,,0,5/c,,,0", "abc"),
        ("x,a,b,c/a,0,0,0/b,3,0,0/c,4,5,0", "abc"),
        ("x,a,b,c/a,,3,/b,,,5/c,4,5,", "abc"),
        ("x,a,b/b,3,/c,4,5", "abc"),
        ("x,b,c/a,3,4/b,,5", "abc"),
        ("x,C,A,B/a,4,0,3/b,5,3,0/c,0,4,5", "abc"),
        ("x,b.2,a.1,c.3/a 1,3,0,4/b 2,0,3,5/c 3,5,4,0", ["a 1", "b 2", "c 3"]),
        ("x,V1,V2,V3/a,0,3,4/b,3,0,5/c,4,5,0", "abc"),
        ("x,a,b,c/a,1e-9,3.0000001,4/b,3,-1e-16,5/c,4,5,0", "abc"),
    ],
)
def test_layouts_of_one_dissimilarity_matrix(text, labels):
    matrix = read_dissimilarities(csv(text))
    order = [matrix.row_labels.index(label) for label in labels]
    np.testing.assert_allclose(matrix.values[np.ix_(order, order)], TRIANGLE)
    assert np.array_equal(matrix.values, matrix.values.T)


def test_a_pair_given_nowhere_stays_missing_and_a_zero_stays_zero():
    values = read_dissimilarities(csv("a,b,c/0,,/0,0,/,5,0")).values
    np.testing.assert_array_equal(values, [[0, 0, np.nan], [0, 0, 5], [np.nan, 5, 0]])


@pytest.mark.parametrize(
    ("text", "code", "named", "cell"),
    [
        ("x,a,b,c/a,0,3,4/b,3,0,5/c,4,5.1,0", "asymmetric_matrix", "'b' holds 5.1", (2, "c")),
        ("a,b/0,1e-150/2e-150,0", "asymmetric_matrix", "holds 2e-150", (1, "b")),
        ("x,a,b/a,0,/b,-3,0", "negative_dissimilarity", "row 'b', column 'a'", (2, "a")),
        ("x,a,b/a,1,0.2/b,0.2,1", "nonzero_diagonal", "similarities", (1, "a")),
        ("x,a,b/a,0,3/b,3,nil", "stray_value", "'nil'", (2, "b")),
        ("x,a,b/a,0,inf/b,3,0", "infinite_value", "row 1", (1, "b")),
        ("x,a,b/a,0,3/b,3,0/c,4,5", "not_square", "3 rows and 2 columns", (None, None)),
        ("x,b,a,d/a,3,0,4/b,0,3,5/c,5,4,0", "labels_differ", "'c'", (None, None)),
    ],
)
def test_faults_are_named(text, code, named, cell):
    with pytest.raises(InputError, match=named) as raised:
        read_dissimilarities(csv(text))
    assert (raised.value.code, (raised.value.row, raised.value.column)) == (code, cell)


def test_labels_alone_are_no_matrix():
    with pytest.raises(InputError, match="one column of numbers"):
        read_matrix(csv("x/a/b"))
