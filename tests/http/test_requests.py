"""The HTTP contract, where it is the same for every method."""

import csv
import io

import pytest

from tests.support.api import body

STAMPS = "example:stamps"
TEST = {"method": "silverman_test", "dataset": STAMPS}


def test_a_file_goes_up_as_the_body_or_as_a_form_field(api):
    content = b"x,kind\n1.5,a\n,b\n0.30000000000000004,a\n"
    raw = body(api.post("/v1/datasets", content=content), 201)
    form = api.post("/v1/datasets", files={"file": ("mine.csv", content)})
    described = body(api.get(form.headers["location"]))
    assert (described["name"], described["columns"]) == ("mine.csv", raw["columns"])
    assert [(c["name"], c["type"], c["missing"]) for c in raw["columns"]] == [
        ("x", "number", 1),
        ("kind", "category", 0),
    ]
    page = body(api.get(f"/v1/datasets/{raw['id']}/rows", params={"offset": 1}))
    assert page["rows"] == [{"x": None, "kind": "b"}, {"x": 0.1 + 0.2, "kind": "a"}]
    assert page["total"] == 3


def test_inline_data_gives_the_result_of_an_upload(api):
    columns = {"x": [float(i**3 % 101) / 7 for i in range(60)]}
    inline = api.finish(api.post("/v1/jobs", json={"method": "silverman_test", "data": columns}))
    assert inline.summary == api.run("silverman_test", columns).summary
    assert inline.job["dataset"] is None


def test_provenance_repeats_a_job(api):
    first = api.run("silverman_test", STAMPS, modes=2, replicates=199, seed=5)
    step = first.result["provenance"]
    assert step["params"]["column"] == "thickness"
    again = api.run(step["method"], step["dataset"], seed=step["seed"], **step["params"])
    assert again.summary == first.summary
    assert again.result["provenance"]["data_hash"] == step["data_hash"]


@pytest.mark.parametrize(
    ("request_body", "status", "code", "pointer", "words"),
    [
        ({**TEST, "method": "silverman"}, 422, "unknown_method", "/method", "'silverman_test'"),
        ({**TEST, "params": {"mode": 2}}, 422, "unknown_parameter", "/params/mode", "'modes'"),
        ({**TEST, "parms": {}}, 422, "unknown_parameter", "/parms", "'params'"),
        ({**TEST, "params": {"modes": 0}}, 422, "invalid_parameter", "/params/modes", "1"),
        (
            {**TEST, "params": {"column": "thick"}},
            422,
            "unknown_column",
            "/params/column",
            "thickness",
        ),
        (
            {**TEST, "dataset": "example:iris", "params": {"column": "species"}},
            *(422, "wrong_column_type", "/params/column", "'Species' holds text"),
        ),
        (
            {**TEST, "dataset": "example:iris"},
            422,
            "column_required",
            "/params/column",
            "Sepal_Width",
        ),
        (
            {"method": "model_search", "dataset": "example:iris", "params": {"response": ""}},
            *(422, "column_required", "/params/response", "is empty"),
        ),
        ({"method": "silverman_test"}, 422, "missing_parameter", "/dataset", "'data'"),
        ({**TEST, "data": {"x": [1]}}, 422, "invalid_parameter", "", "not both"),
        (
            {**TEST, "webhook": "http://127.0.0.1/"},
            422,
            "webhook_not_allowed",
            "/webhook",
            "listed",
        ),
        ({**TEST, "dataset": "nothing"}, 404, "unknown_dataset", None, "'nothing'"),
    ],
)
def test_a_bad_request_names_its_cause(api, request_body, status, code, pointer, words):
    response = api.post("/v1/jobs", json=request_body)
    problem = body(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert (problem["code"], problem["status"]) == (code, status)
    assert words in problem["detail"]
    assert [cause["pointer"] for cause in problem["errors"]] == [pointer] * (pointer is not None)


def test_errors_outside_the_routes_are_problems_too(api):
    assert body(api.get("/v1/nothing"), 404)["code"] == "not_found"
    assert body(api.put("/v1/jobs"), 405)["code"] == "method_not_allowed"
    assert body(api.post("/v1/jobs", content=b'{"method":'), 422)["code"] == "malformed_json"
    assert body(api.get("/v1/jobs", params={"limit": 0}), 422)["code"] == "invalid_parameter"


def test_a_column_of_the_wrong_shape_is_reported_once(api):
    request = {"method": "silverman_test", "data": {"x": [[1]] * 50_000, "y": [[1]]}}
    causes = body(api.post("/v1/jobs", json=request), 422)["errors"]
    assert all(cause["pointer"].startswith("/data/x/0") for cause in causes)


def test_a_fit_on_columns_that_new_rows_cannot_get_does_not_predict(api):
    map_job = api.run("robust_mds", "example:iris", input="observations", exclude=0)
    scores = map_job.reference("coordinates")
    fit = api.run("model_search", scores, response="Petal_Width", predictors=["dim1", "dim2"])
    unrelated = {"dim1": [1.5], "dim2": [2.5]}
    assert body(fit.submit_prediction(unrelated), 422)["code"] == "not_predictable"
    assert [line["row"] for line in fit.predict(scores)] == list(range(1, 151))


def test_data_too_large_to_check_at_once_fails_the_job_with_the_same_problem(api):
    refused = api.refusal("silverman_test", {"x": [1] * 100})
    job = api.wait(body(api.submit("silverman_test", {"x": [1] * 1_000_001}), 202))
    assert (job["status"], job["error"]["code"]) == ("failed", refused["code"])
    assert body(api.get(f"/v1/jobs/{job['id']}/result"), 409)["code"] == "job_failed"


def test_jobs_are_filtered_and_paged_by_cursor(api):
    request = {**TEST, "params": {"replicates": 99}, "label": "paged"}
    ids = [body(api.post("/v1/jobs", json=request), 202)["id"] for _ in range(5)]
    seen, query = [], {"label": "paged", "limit": 2}
    for _ in range(3):
        page = body(api.get("/v1/jobs", params=query))
        seen += [job["id"] for job in page["items"]]
        query["cursor"] = page["next_cursor"]
    assert (seen, page["next_cursor"]) == (ids[::-1], None)


def test_a_table_is_the_same_in_every_format(api):
    job = api.run("silverman_test", STAMPS, replicates=99)
    link, whole = job.result["tables"]["density"], job.table("density")
    page = body(api.get(link, params={"offset": 3, "limit": 4}))
    assert (page["rows"], page["total"]) == (whole[3:7], len(whole))
    lines = csv.DictReader(io.StringIO(api.get(link, params={"format": "csv"}).text))
    assert [{name: float(cell) for name, cell in line.items()} for line in lines] == whole
    assert "'density'" in body(api.get(f"{job.url}/tables/densty"), 404)["detail"]


def test_a_job_without_a_fit_cannot_predict(api):
    job = api.run("silverman_test", STAMPS, replicates=99)
    assert body(job.submit_prediction(STAMPS), 422)["code"] == "no_model"


def test_methods_are_offered_by_what_suits_the_data(api):
    def objections(dataset):
        listed = body(api.get("/v1/methods", params={"dataset": dataset}))["items"]
        return {method["name"]: method["objection"] for method in listed}

    iris, eurodist = objections("example:iris"), objections("example:eurodist")
    assert {iris[name] for name in ("pca", "association", "discriminant_analysis")} == {None}
    assert "square matrix" in iris["robust_mds"]
    assert eurodist["robust_mds"] is None


def test_bundled_data_is_listed_with_its_credit_and_cannot_be_deleted(api):
    listed = {item["id"]: item for item in body(api.get("/v1/datasets?bundled=true"))["items"]}
    assert all(id.startswith("example:") for id in listed)
    assert "Izenman" in listed[STAMPS]["notes"][0]
    assert body(api.delete(f"/v1/datasets/{STAMPS}"), 403)["code"] == "bundled_dataset"
