"""What the routes share."""

from dataclasses import dataclass
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Path, Request

from service.jobs.watcher import Watcher
from service.settings import Settings
from workers.backend import Backend
from workers.storage import Storage

# PostgreSQL cannot even compare text that holds a NUL.
PRINTABLE = r"^[^\x00-\x1f]*$"


@dataclass(frozen=True, kw_only=True)
class Service:
    settings: Settings
    storage: Storage
    backend: Backend
    watcher: Watcher
    parsers: CapacityLimiter  # of threads that read uploads, which must not crowd out the others


async def _service(request: Request) -> Service:
    return request.state.service


Context = Annotated[Service, Depends(_service)]
Id = Annotated[str, Path(pattern=PRINTABLE)]
