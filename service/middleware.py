"""What surrounds every request: a record of it outside, a guard inside."""

import logging
import time

from fastapi import Request
from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.access import refuse_other_sites
from service.errors import problem_response
from workers.logs import log_context
from workers.records import new_id

REQUEST_SECONDS = Histogram(
    "partita_request_seconds",
    "Time to answer a request, waits and event streams included.",
    ["route", "status"],
    buckets=(0.005, 0.025, 0.1, 0.5, 2, 10, 60),
)

log = logging.getLogger(__name__)


def recorded(app: ASGIApp) -> ASGIApp:
    async def record(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        request_id, start, status = new_id("req"), time.perf_counter(), 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        with log_context(request_id=request_id):
            try:
                return await app(scope, receive, send_with_id)
            finally:
                # The route's name, not the URL, which may hold a signed token or users' text.
                route = getattr(scope.get("route"), "name", "none")
                seconds = round(time.perf_counter() - start, 5)
                REQUEST_SECONDS.labels(route, status).observe(seconds)
                fields = {"route": route, "status": status, "seconds": seconds}
                if job_id := scope["state"].get("job_id"):
                    fields["job_id"] = job_id
                log.info("request", extra=fields)

    return record


def guarded(app: ASGIApp) -> ASGIApp:
    """Sits inside CORS, so that a listed origin can read even an unexpected error."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        request, answering = Request(scope), False

        async def send_and_note(message: Message) -> None:
            nonlocal answering
            answering = True
            await send(message)

        try:
            refuse_other_sites(request, request.state.service.settings)
            return await app(scope, receive, send_and_note)
        except Exception as error:
            if answering:
                raise
            return await (await problem_response(request, error))(scope, receive, send)

    return guard
