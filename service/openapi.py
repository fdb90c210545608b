"""The OpenAPI document.

Routes take and give one loose shape for all methods. Here those become unions discriminated by
`method`, so that generated clients are typed.
"""

from typing import Any, Literal

from fastapi import FastAPI
from pydantic import BaseModel, create_model
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from engine.catalog import methods
from engine.core.batch import Batch
from engine.core.batch_report import BatchSummary
from engine.core.method import Method
from engine.core.prediction import Prediction
from engine.core.report import RowCounts, Summary
from service.bodies import DESCRIBED_BODIES
from service.errors import PROBLEM_TYPE
from service.jobs.requests import JobRequest
from service.jobs.views import Result
from service.methods import example_request

_REFERENCE = "#/components/schemas/{model}"
_PROBLEM = {
    "description": "What went wrong, and the remedy.",
    "content": {PROBLEM_TYPE: {"schema": {"$ref": _REFERENCE.format(model="Problem")}}},
}


def describe(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema:
        return app.openapi_schema
    document = FastAPI.openapi(app)
    summaries = {name: method.summary_type() for name, method in methods().items()}
    summaries |= {Batch.name: BatchSummary, Prediction.name: RowCounts}
    requests = {name: _request(method) for name, method in methods().items()}
    results = {name: _result(name, summary) for name, summary in summaries.items()}

    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [
        (model, "validation")
        for model in [*DESCRIBED_BODIES, *requests.values(), *results.values()]
    ]
    schemas = models_json_schema(models, ref_template=_REFERENCE)[1]["$defs"]
    schemas |= document["components"]["schemas"]
    schemas |= {"JobRequest": _union(requests), "Result": _union(results)}
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    document["components"]["schemas"] = dict(sorted(schemas.items()))

    for operations in document["paths"].values():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"] |= {"4XX": _PROBLEM, "5XX": _PROBLEM}
            if "security" in operation:
                operation["security"].append({})  # a service without keys asks for none
    submission = document["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]
    submission["examples"] = {
        name: {"value": example_request(method)} for name, method in methods().items()
    }
    return document


def _request(method: type[Method]) -> type[BaseModel]:
    required = any(field.is_required() for field in method.model_fields.values())
    fields: dict[str, Any] = {"params": (method, ... if required else {})}
    return _variant(JobRequest, method.about.name, "Request", fields)


def _result(name: str, summary: type[Summary]) -> type[BaseModel]:
    return _variant(Result, name, "Result", {"summary": (summary, ...)})


def _variant(base: type[BaseModel], name: str, suffix: str, fields: dict[str, Any]) -> Any:
    title = name.title().replace("_", "") + suffix
    fields = {"method": (Literal[name], ...), **fields}
    return create_model(title, __base__=base, **fields)


def _union(variants: dict[str, type[BaseModel]]) -> dict[str, Any]:
    mapping = {name: _REFERENCE.format(model=model.__name__) for name, model in variants.items()}
    return {
        "oneOf": [{"$ref": reference} for reference in mapping.values()],
        "discriminator": {"propertyName": "method", "mapping": mapping},
    }
