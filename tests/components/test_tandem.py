"""Scores feed a clustering and its description by job reference, and new answers are scored."""

import numpy as np
import pytest

from tests.support.factors import column, columns_of, dimensions

QUESTIONS = ["A", "B", "C", "D"]


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("pca", {"columns": QUESTIONS}),
        ("mca", {"columns": QUESTIONS}),
        ("famd", {"columns": [*QUESTIONS, "edu"], "categorical": ["A", "B"]}),
    ],
)
def test_a_weighted_survey_from_answers_to_new_respondents(api, method, params):
    survey = {name: np.array(values[:300], float) for name, values in columns_of("wg93").items()}
    survey["weight"] = survey["age"] / 7
    survey["A"][3], survey["weight"][5] = np.nan, 0
    weighted = {"weights": "weight"}
    factors = api.run(method, survey, dimensions=3, **weighted, **params)
    ward = api.run(
        "ward_clustering", factors.reference("scores"), clusters=4, consolidate=True, **weighted
    )
    assert ward.job["params"]["columns"] == ["dim1", "dim2", "dim3"]
    rows, cluster = (column(ward, "assignments", name) for name in ("row", "cluster"))
    assert set(range(1, 301)).difference(rows) == ({4, 6} if method == "pca" else {6})

    scores = dimensions(factors.table("scores"))
    flat = {f"x{at}": scores[:, at] for at in range(3)} | {"weight": survey["weight"][rows - 1]}
    direct = api.run("ward_clustering", flat, clusters=4, consolidate=True, **weighted)
    assert (cluster == column(direct, "assignments", "cluster")).all()

    described = api.run(
        "describe_clusters", ward.reference("assignments"), columns=["age", "B"], **weighted
    )
    flat = {name: values[rows - 1] for name, values in survey.items()} | {"cluster": cluster}
    direct = api.run("describe_clusters", flat, group="cluster", columns=["age", "B"], **weighted)
    expected = column(direct, "test_values", "test_value")
    assert column(described, "test_values", "test_value") == pytest.approx(expected)

    answers = {name: survey[name] for name in reversed(params["columns"])}
    predicted = np.array([line["cluster"] for line in ward.predict(answers)])
    assert (predicted[rows - 1] == cluster).all()
    assert (predicted[3] is None) == (method == "pca")
    (alone,) = ward.predict({name: values[:1] for name, values in answers.items()})
    assert alone["cluster"] == cluster[0]


def test_new_answers_are_checked_against_the_first_fit_of_the_chain(api):
    factors = api.run("mca", "example:wg93", columns=QUESTIONS)
    ward = api.run("ward_clustering", factors.reference("scores"), clusters=3)
    answers = {name: [1, None] for name in QUESTIONS} | {"other": [1, 2]}
    assert [line["cluster"] is None for line in ward.predict(answers)] == [False, True]
    assert ward.submit_prediction(answers | {"A": [1, 9]}).json()["code"] == "unseen_category"
    del answers["D"]
    assert ward.submit_prediction(answers).json()["code"] == "unknown_column"


def test_a_tables_scores_and_masses_give_its_ward_tree(api):
    factors = api.run("correspondence_analysis", "example:author", dimensions=11)
    ward = api.run("ward_clustering", factors.reference("scores"), weights="mass", clusters=3)
    direct = api.run("table_clustering", "example:author", clusters=3)
    assert column(ward, "merges", "index") == pytest.approx(column(direct, "merges", "index"))
    predicted = [line["cluster"] for line in ward.predict("example:author")]
    assert predicted == column(direct, "assignments", "cluster").tolist()
