import subprocess
import sys

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from jsonschema import Draft202012Validator
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from engine.catalog import methods
from tests.support.api import body
from tests.support.servers import ROOT, serve

CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]


def test_every_example_and_its_job_fit_the_document(api):
    components = body(api.get("/openapi.json"))["components"]

    def validate(name, instance):
        schema = {"$ref": f"#/components/schemas/{name}", "components": components}
        Draft202012Validator(schema).validate(instance)

    assert [item["name"] for item in body(api.get("/v1/methods"))["items"]] == list(methods())
    for name in methods():
        described = body(api.get(f"/v1/methods/{name}"))
        validate("JobRequest", described["example"])
        job = api.finish(api.post("/v1/jobs", json=described["example"]))
        validate("Job", job.job)
        assert job.result["charts"], name
        assert all(
            described[kind][each] for kind in ("tables", "charts") for each in job.result[kind]
        )
        assert all(
            "description" in each for each in described["params_schema"]["properties"].values()
        )


def test_generated_requests_get_no_500_and_no_answer_outside_the_document(tmp_path):
    with serve(tmp_path / "data", max_estimated_seconds=2, core_slowness=1) as api:
        job = api.run("silverman_test", "example:stamps", replicates=99)
        real = {"job_id": job.job["id"], "dataset_id": "example:iris", "name": "density"}
        schema = schemathesis.openapi.from_dict(body(api.get("/openapi.json")))
        operations = [result.ok() for result in schema.get_all_operations()]
        for operation in sorted(operations, key=lambda each: each.method == "delete"):
            for mode in schemathesis.GenerationMode:
                exercise(api, operation, mode, real)


def exercise(api, operation, mode, real):
    if mode.is_negative and not (operation.query or operation.body):
        return

    @given(operation.as_strategy(generation_mode=mode))
    @settings(max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    def call(case):
        case.call_and_validate(base_url=str(api.base_url), checks=CHECKS)
        # Generated ids name nothing, so try the same request on things that exist.
        case.path_parameters = {name: real[name] for name in case.path_parameters or ()}
        if isinstance(case.body, dict) and "method" in case.body:
            case.body = {**case.body, "dataset": "example:iris", "data": None, "webhook": None}
        case.call_and_validate(base_url=str(api.base_url), checks=CHECKS)

    call()


def test_the_api_starts_without_the_mathematics():
    code = "import sys, service.server, engine.catalog as c; dict(c.methods()); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"numba", "scipy", "sklearn"} & set(loaded)
