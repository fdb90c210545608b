"""Signed links, for browsers' requests that cannot carry a key."""

import time
from datetime import UTC, datetime

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from service.access import Credentials, signed
from service.bodies import json_body, read_json

router = APIRouter(tags=["links"])


class LinkRequest(BaseModel, extra="forbid"):
    path: str = Field(
        pattern=r"^/v1/[A-Za-z0-9_:/.-]+(\?[!$-~]*)?$",
        max_length=2000,
        description="A path of this API, with its query.",
    )
    expires_in: int = Field(default=3600, ge=1, le=7 * 86400, description="Seconds.")


class Link(BaseModel):
    url: str = Field(description="Relative to the service's address.")
    expires_at: datetime


@router.post("/links", status_code=201, openapi_extra=json_body(LinkRequest))
async def create_link(request: Request, credentials: Credentials) -> Link:
    """A URL that allows one GET without a key until it expires: for `EventSource` and downloads."""
    wanted = await read_json(request, LinkRequest)
    expires = int(time.time()) + wanted.expires_in
    url = signed(wanted.path, credentials.credentials if credentials else "", expires)
    return Link(url=url, expires_at=datetime.fromtimestamp(expires, UTC))
