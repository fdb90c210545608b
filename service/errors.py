"""Every way that a request fails, turned into one kind of response."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from engine.core.errors import InputError, suggestion
from workers.database import STORAGE_ERRORS
from workers.problems import Cause, Problem, input_problem, internal_problem, storage_problem

PROBLEM_TYPE = "application/problem+json"
_MOST_CAUSES, _MOST_ERRORS = 20, 10_000

log = logging.getLogger(__name__)


class ApiError(Exception):
    def __init__(
        self,
        status: int,
        code: str,
        detail: str,
        *,
        causes: Collection[Cause] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(detail)
        self.problem = Problem.of(status, code, detail, list(causes))
        self.headers = headers


def found[Found](record: Found | None, kind: str, name: str, known: Collection[str] = ()) -> Found:
    if record is None:
        hint = suggestion(name, known) if known else ""
        raise ApiError(404, f"unknown_{kind}", f"There is no {kind} '{name}'. {hint}".strip())
    return record


@contextmanager
def validating(pointer: str, fields: Collection[str]) -> Iterator[None]:
    """Report pydantic's errors about the part of the request at `pointer`."""
    try:
        yield
    except ValidationError as error:
        if error.error_count() > _MOST_ERRORS:  # merely listing them could exhaust memory
            detail = "Thousands of values are of the wrong kind. Compare the request with /docs."
            causes = [Cause(detail=detail, pointer=pointer)]
            raise ApiError(422, "invalid_parameter", detail, causes=causes) from None
        raise _invalid(error.errors(include_url=False), pointer, fields) from None


def _invalid(errors: Collection[Any], pointer: str, fields: Collection[str] = ()) -> ApiError:
    # An unknown name comes first: it is often why another is missing.
    errors = sorted(errors, key=lambda error: error["type"] != "extra_forbidden")[:_MOST_CAUSES]
    causes = [_cause(error, pointer, fields) for error in errors]
    codes = {
        "extra_forbidden": "unknown_parameter",
        "missing": "missing_parameter",
        "json_invalid": "malformed_json",
    }
    code = codes.get(errors[0]["type"], "invalid_parameter")
    return ApiError(422, code, " ".join(cause.detail for cause in causes[:3]), causes=causes)


def _cause(error: Any, pointer: str, fields: Collection[str]) -> Cause:
    path = [str(step) for step in error["loc"]]
    name = ".".join(path)
    message = error["msg"].removeprefix("Value error, ").rstrip(".") + "."
    if error["type"] == "extra_forbidden":
        hint = suggestion(name, fields) if fields and len(path) == 1 else ""
        detail = f"'{name}' is not a parameter here. {hint}".strip()
    elif error["type"] == "missing":
        detail = f"'{name}' is required."
    else:
        detail = f"'{name}': {message}" if name else message
    steps = (step.replace("~", "~0").replace("/", "~1") for step in path)
    return Cause(detail=detail, pointer="/".join([pointer, *steps]))


async def problem_response(request: Request, error: Exception) -> Response:
    headers: Mapping[str, str] | None = None
    if isinstance(error, RequestValidationError):
        error = _invalid(error.errors(), "")
    if isinstance(error, ApiError):
        problem, headers = error.problem, error.headers
    elif isinstance(error, InputError):
        problem = input_problem(error)
    elif isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).phrase.lower().replace(" ", "_")
        detail = f"{error.detail.rstrip('.')}. The API is described at /docs."
        problem, headers = Problem.of(error.status_code, code, detail), error.headers
    elif isinstance(error, ClientDisconnect):
        problem = Problem.of(400, "incomplete_request", "The request ended early; send it again.")
    else:
        log.error("request failed", exc_info=error)
        if isinstance(error, STORAGE_ERRORS):
            problem, headers = storage_problem(error), {"Retry-After": "5"}
        else:
            problem = internal_problem(error)
    return Response(problem.model_dump_json(), problem.status, headers, PROBLEM_TYPE)
