"""Calls to clients when their jobs end, in the Standard Webhooks form."""

import base64
import hmac
import logging
import time
from contextlib import suppress

import anyio
import httpx
from anyio import to_thread
from pydantic_core import to_json

from engine.core.errors import InputError
from service.jobs.views import job_state
from service.settings import Settings
from workers.database import STORAGE_ERRORS
from workers.jobs import Jobs
from workers.records import JobRecord

_TIMEOUT_SECONDS = 10
_RETRY_DELAYS = [5.0, 30.0, 300.0, 1800.0, 7200.0, 18000.0, 36000.0]
_MOST_AT_ONCE = 32

log = logging.getLogger(__name__)


def check_webhook(address: str, settings: Settings) -> httpx.URL:
    """The very object that is checked is the one called, so that no two parsers can disagree."""
    listed = {host.lower() for host in settings.webhook_hosts}
    with suppress(httpx.InvalidURL, ValueError):
        url = httpx.URL(address)
        port = url.port or {"http": 80, "https": 443}.get(url.scheme)
        if url.scheme in ("http", "https") and listed & {url.host, f"{url.host}:{port}"}:
            return url
    detail = "A webhook must be an HTTP(S) URL on a host that is listed in PARTITA_WEBHOOK_HOSTS."
    raise InputError("webhook_not_allowed", detail, parameter="/webhook")


async def deliver_webhooks(jobs: Jobs, settings: Settings) -> None:
    slots = anyio.Semaphore(_MOST_AT_ONCE)

    async def deliver(job: JobRecord) -> None:
        try:
            with anyio.fail_after(_TIMEOUT_SECONDS):
                status = await _call(client, job, settings)
            log.info("webhook called", extra={"job_id": job.id, "status": status})
            if httpx.codes.is_success(status) or status == httpx.codes.GONE:
                await to_thread.run_sync(jobs.settle_webhook, job.id)
        except Exception:
            log.warning("webhook failed", exc_info=True, extra={"job_id": job.id})
        finally:
            slots.release()

    client = httpx.AsyncClient(follow_redirects=False, timeout=None)
    async with client, anyio.create_task_group() as calls:
        while True:
            await slots.acquire()
            job = None
            with suppress(*STORAGE_ERRORS):
                job = await to_thread.run_sync(jobs.claim_webhook, _RETRY_DELAYS)
            if job:
                calls.start_soon(deliver, job)
            else:
                slots.release()
                await anyio.sleep(0.25)


async def _call(client: httpx.AsyncClient, job: JobRecord, settings: Settings) -> int:
    url = check_webhook(job.spec.webhook or "", settings)  # the list may have changed since
    state = job_state(job)
    body = to_json({"type": f"job.{job.status}", "timestamp": state.finished_at, "data": state})
    sent_at = str(int(time.time()))
    signature = hmac.digest(
        settings.webhook_secret, f"{job.id}.{sent_at}.".encode() + body, "sha256"
    )
    headers = {
        "content-type": "application/json",
        "webhook-id": job.id,
        "webhook-timestamp": sent_at,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    # A request of its own carries no cookie from another's answer, whose body is never read.
    response = await client.send(
        httpx.Request("POST", url, content=body, headers=headers), stream=True
    )
    await response.aclose()
    return response.status_code
