"""Request bodies, read within their limits."""

from collections.abc import AsyncGenerator
from typing import Any

from anyio import to_thread
from fastapi import Request
from pydantic import BaseModel, ByteSize

from service.errors import ApiError, validating

_SMALL_BODY = 2**16

# What `json_body` has promised to the OpenAPI document, which has to define them.
DESCRIBED_BODIES: list[type[BaseModel]] = []


async def limited_stream(request: Request, limit: ByteSize, remedy: str) -> AsyncGenerator[bytes]:
    refusal = ApiError(
        413, "too_large", f"The body is larger than {limit.human_readable()}. {remedy}"
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    size = 0
    async for chunk in request.stream():
        size += len(chunk)
        if size > limit:
            raise refusal
        yield chunk


async def read_json[Body: BaseModel](request: Request, model: type[Body]) -> Body:
    """Parse the body whatever its content type says, as plain `curl -d` needs."""
    limit = request.state.service.settings.max_request_size
    chunks = limited_stream(request, limit, "Upload large data to /v1/datasets.")
    content = b"".join([chunk async for chunk in chunks])

    def parse() -> Body:
        with validating("", model.model_fields):
            return model.model_validate_json(content)

    return await to_thread.run_sync(parse) if len(content) > _SMALL_BODY else parse()


def json_body(model: type[BaseModel]) -> dict[str, Any]:
    """The `openapi_extra` of a route that uses `read_json`."""
    DESCRIBED_BODIES.append(model)
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
