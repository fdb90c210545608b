import numpy as np
import pytest

from engine.core.dataset import Dataset
from engine.core.matrices import read_dissimilarities, read_matrix
from tests.support.reading import cells, read, refusal, roles

DISTANCES = [[0, 3, 4, 6], [3, 0, 5, 7], [4, 5, 0, 8], [6, 7, 8, 0]]
SAVED = {
    "empty corner": ",A,B,C,D/A,0,3,4,6/B,3,0,5,7/C,4,5,0,8/D,6,7,8,0",
    "no corner": "A B C D/A 0 3 4 6/B 3 0 5 7/C 4 5 0 8/D 6 7 8 0",
    "numbers for labels": ",1,2,3,4/1,0,3,4,6/2,3,0,5,7/3,4,5,0,8/4,6,7,8,0",
    "codes for labels": ",50,7,12,9/50,0,3,4,6/7,3,0,5,7/12,4,5,0,8/9,6,7,8,0",
    "some numbers for labels": "x,1,2,3,D/1,0,3,4,6/2,3,0,5,7/3,4,5,0,8/D,6,7,8,0",
    "no labels": "0 3 4 6/3 0 5 7/4 5 0 8/6 7 8 0",
    "row labels only": "A,0,3,4,6/B,3,0,5,7/C,4,5,0,8/D,6,7,8,0",
    "dashes": ",A,B,C,D/A,-,3,4,6/B,3,-,5,7/C,4,5,-,8/D,6,7,8,-",
    "dashes, no labels": "-,3,4,6/3,-,5,7/4,5,-,8/6,7,8,-",
    "lower, padded": ",A,B,C,D/A,,,,/B,3,,,/C,4,5,,/D,6,7,8,",
    "lower, padded, no corner": "A,B,C,D/A,,,,/B,3,,,/C,4,5,,/D,6,7,8,",
    "lower, padded, with a gap": ",A,B,C,D//A,,,,/B,3,,,/C,4,5,,/D,6,7,8,",
    "lower, padded, column labels": "A,B,C,D/,,,/3,,,/4,5,,/6,7,8,",
    "lower, ragged": "x,A,B,C,D/A,0/B,3,0/C,4,5,0/D,6,7,8,0",
    "lower, ragged, no diagonal": ",A,B,C,D/A/B,3/C,4,5/D,6,7,8",
    "lower, ragged, no corner": "A B C D/A/B 3/C 4 5/D 6 7 8",
    "lower, ragged, no labels": "0/3 0/4 5 0/6 7 8 0",
    "lower, ragged, title and footer": "Distances/A,0/B,3,0/C,4,5,0/D,6,7,8,0//Source: a map",
    "lower, ragged, as PHYLIP": "4/A 0/B 3 0/C 4 5 0/D 6 7 8 0",
    "lower, no diagonal, no labels": "3/4 5/6 7 8",
    "lower, no diagonal, as PHYLIP": "4/A/B 3/C 4 5/D 6 7 8",
    "lower, padded, no diagonal, row labels": "A,,,/B,3,,/C,4,5,/D,6,7,8",
    "upper, no diagonal, no labels": "3,4,6/,5,7/,,8",
    "upper, no diagonal, row labels": "A,3,4,6/B,5,7/C,8/D",
    "more text": "k,id,land,A,B,C,D/A,1,x,0,3,4,6/B,2,x,3,0,5,7/C,3,y,4,5,0,8/D,4,y,6,7,8,0",
    "lower, as R prints it": "  A B C/B 3    /C 4 5  /D 6 7 8",
    "upper, padded": ",A,B,C,D/A,-,3,4,6/B,,-,5,7/C,,,-,8/D,,,,-",
    "upper, padded, no diagonal": ",A,B,C,D/A,,3,4,6/B,,,5,7/C,,,,8/D,,,,",
    "upper, ragged": "  A B C D/A 0 3 4 6/B   0 5 7/C     0 8/D       0",
    "upper, ragged, no diagonal": ",A,B,C,D/A,3,4,6/B,5,7/C,8/D",
    "upper, ragged, commas": ',A,B,C,D/A,0,3,4,6/B,"0,0","5,0",7/C,0,"8,0"/D,0',
    "upper, ragged, numbered": "x,1,2,3,4/1,0,3,4,6/2,0,5,7/3,0,8/4,0",
    "upper, ragged, no labels": "0 3 4 6/0 5 7/0 8/0",
    "totals": ",A,B,C,D,Sum/A,0,3,4,6,13/B,3,0,5,7,15/C,4,5,0,8,17/D,6,7,8,0,21/Sum,13,15,17,21,66",
}
COUNTS = "hair,brown,blue\nblack,68,20\nred,26,17\nblond,7,94\n"
WITH_TOTALS = "hair,brown,blue,{0}\nblack,68,20,88\nred,26,17,43\nblond,7,94,101\n{0},101,131,232\n"


def dataset(content):
    reading = read(content)
    return Dataset.of(reading.table, reading.profile)


@pytest.mark.parametrize("way", SAVED)
def test_dissimilarities_read_alike_however_they_were_saved(way):
    matrix = read_dissimilarities(dataset(SAVED[way].replace("/", "\n")))
    assert matrix.values.tolist() == DISTANCES


def test_numbers_round_an_empty_diagonal_may_or_may_not_be_labels():
    assert refusal(read, ",3,9,6\n3,,5,7\n9,5,,8\n6,7,8,\n").code == "ambiguous_header"


@pytest.mark.parametrize("upper", [False, True])
def test_a_triangle_longer_than_the_lines_that_are_judged(upper):
    distances = np.abs(np.subtract.outer(*[np.arange(150) ** 2] * 2))
    rows = [row[at:] if upper else row[: at + 1] for at, row in enumerate(distances.tolist())]
    content = "\n".join(" ".join(map(str, row)) for row in rows)
    assert np.array_equal(read_dissimilarities(dataset(content)).values, distances)


@pytest.mark.parametrize("name", ["Total", "All", "Gesamt", "Everyone", ""])
def test_totals_are_noted_and_not_analysed(name):
    content = WITH_TOTALS.format(name)
    assert read_matrix(dataset(content)).values.tolist() == [[68, 20], [26, 17], [7, 94]]
    assert "totals in line 5" in read(content).notes[0]


def test_an_unnamed_total_is_found_beside_an_empty_column():
    assert cells("k,a,b\n,68,20\n,26,17\n,7,94\n,101,131\n")["a"] == [68, 26, 7]


def test_columns_of_totals_may_stand_among_others():
    content = "k,a,b,Subtotal,c,Total,rate\nx,1,2,3,4,7,0.5\ny,5,3,8,1,9,0.25\nz,2,9,11,2,13,0.5\n"
    totals = [name for name, role in roles(read(content)).items() if role == "total"]
    assert totals == ["Subtotal", "Total"]


def test_totals_can_be_kept():
    reading = read(WITH_TOTALS.format("Total"), totals="keep")
    assert (reading.profile.rows, roles(reading)["Total"]) == (4, "data")


def test_totals_first_and_subtotals():
    assert cells(COUNTS.replace("black", "Total,101,131\nblack")) == cells(COUNTS)
    content = "k,n\na,1\nb,2\nSubtotal,3\nc,4\nd,5\nSubtotal,9\nGrand total,12\n"
    assert cells(content)["n"] == [1, 2, 4, 5]


def test_a_total_below_numbered_rows_leaves_no_stray():
    reading = read("year,n\n2019,5\n2020,7\nTotal,12\n")
    assert reading.table.to_pydict() == {"year": [2019, 2020], "n": [5, 7]}
    assert not reading.profile.column("year").stray
    assert cells(",n\n0,5\n1,7\nTotal,12\n")["n"] == [5, 7]


@pytest.mark.parametrize("rows", ["Milk,50/Bread,52/All bran,101", "Shell,5/BP,7/Total,12/Eni,3"])
def test_a_row_that_may_add_up_by_chance_is_asked_about(rows):
    content = "k,n\n" + rows.replace("/", "\n")
    assert refusal(read, content).code == "ambiguous_total"
    assert read(content, totals="keep").profile.rows == rows.count("/") + 1


@pytest.mark.parametrize("rows", ["Mean,33.7,43.7", "Total,101,131/Average,34,44/SD,31.2,43.6"])
def test_a_mean_below_the_table_is_left_out(rows):
    assert cells(COUNTS + rows.replace("/", "\n")) == cells(COUNTS)


@pytest.mark.parametrize("rows", ["1/0.5 1/0.2 0.3 1", "4/3 9/1 2 5", "r/A 1/B 0.5 1/C 0.2 0.3 1"])
def test_correlations_and_covariances_are_no_triangle_without_its_diagonal(rows):
    content = rows.replace("/", "\n")
    assert refusal(read_dissimilarities, dataset(content)).code == "nonzero_diagonal"


def test_the_objects_numbers_are_not_distances_to_one_more():
    assert (
        refusal(read_dissimilarities, dataset("1\n2 3\n3 4 5\n4 6 7 8\n")).code
        == "nonzero_diagonal"
    )


@pytest.mark.parametrize("first", ["20 30 40", "5 4 3 2 1", "1 2 3 5", "0 0.5 1 2"])
def test_a_first_column_in_order_may_label_a_table_of_counts(first):
    data = dataset("g,yes,no\n" + "".join(f"{each},7,9\n" for each in first.split()))
    assert refusal(read_matrix, data).parameter == "first_column"
    assert read_matrix(data, labelled=True).column_labels == ["yes", "no"]


def test_a_total_that_does_not_add_up_is_asked_about():
    content = COUNTS + "Total,40,50\n"
    assert refusal(read, content).code == "ambiguous_total"
    assert cells(content, totals="drop") == cells(COUNTS)


@pytest.mark.parametrize(
    "content",
    [
        "firm,sales\nShell,5\nTotal,9\nBP,7\n",
        "rating,n\nGood,5\nPoor,9\nAverage,20\n",
        "a,b,c\n1,0,0\n0,1,1\n1,1,1\n",
        "k,a,b,c\nx,10,20,30\ny,20,40,60\nz,30,60,90\n",
        "x1,x2,y\n1,2,3\n4,1,5\n2,7,9\n",
        "a,b,total\n1,2,30\n4,1,50\n2,7,10\n",
    ],
)
def test_what_only_resembles_a_total_is_data(content):
    reading = read(content)
    assert reading.profile.rows == 3
    assert "total" not in roles(reading).values()
