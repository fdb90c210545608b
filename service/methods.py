"""The catalogue of methods, derived from their declarations."""

from inspect import getdoc
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from engine.catalog import family_of, methods
from engine.core.method import Method
from engine.core.prediction import has_model
from engine.core.report import descriptions
from engine.core.suitability import objection, sample_of
from service.access import Owner
from service.context import Context
from service.datasets.examples import example_id
from service.errors import found
from service.jobs.requests import ShortText
from service.jobs.sources import named_source

router = APIRouter(prefix="/methods", tags=["methods"])


class MethodOutline(BaseModel):
    name: str
    title: str
    family: str
    question: str
    predicts: bool = Field(description="Whether a finished job can be applied to new rows.")


class ListedMethod(MethodOutline):
    objection: str | None = Field(description="Why it seems not to suit the `dataset` asked about.")


class MethodList(BaseModel):
    items: list[ListedMethod]


class MethodDetails(MethodOutline):
    description: str
    params_schema: dict[str, Any]
    summary_schema: dict[str, Any]
    tables: dict[str, str]
    charts: dict[str, str]
    sources: list[str]
    example: dict[str, Any] = Field(description="A complete request for `POST /v1/jobs`.")


@router.get("")
def list_methods(
    service: Context, owner: Owner, dataset: Annotated[ShortText | None, Query()] = None
) -> MethodList:
    objections = {}
    if dataset:
        source = named_source(service.storage, owner, dataset)
        sample = sample_of(source.profile, source.load)
        objections = {
            name: objection(each, source.profile, sample) for name, each in methods().items()
        }
    return MethodList(
        items=[
            ListedMethod(**dict(_outline(method)), objection=objections.get(name))
            for name, method in methods().items()
        ]
    )


@router.get("/{name}")
async def get_method(name: str) -> MethodDetails:
    return details_of(found(methods().get(name), "method", name, methods()))


def details_of(method: type[Method]) -> MethodDetails:
    return MethodDetails(
        **_outline(method).model_dump(),
        description=getdoc(method) or "",
        params_schema=method.model_json_schema(),
        summary_schema=method.summary_type().model_json_schema(mode="serialization"),
        tables=descriptions(method.report_type(), "table"),
        charts=descriptions(method.report_type(), "chart"),
        sources=method.about.sources,
        example=example_request(method),
    )


def example_request(method: type[Method]) -> dict[str, Any]:
    about = method.about
    data = {"dataset": example_id(about.example.dataset)} if about.example.dataset else {}
    return {"method": about.name, **data, "params": about.example.params}


def _outline(method: type[Method]) -> MethodOutline:
    return MethodOutline(
        name=method.about.name,
        title=method.about.title,
        family=family_of(method),
        question=method.about.question,
        predicts=has_model(method),
    )
