"""Routes for the operator."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily
from pydantic import BaseModel

from service.access import Owner
from service.context import Context
from service.errors import ApiError
from workers.storage import Storage

router = APIRouter(tags=["operation"])


class Health(BaseModel):
    status: Literal["ok"]


class Readiness(Health):
    workers: int


@router.get("/healthz")
async def health() -> Health:
    """The process is alive."""
    return Health(status="ok")


@router.get("/readyz")
def readiness(service: Context) -> Readiness:
    """A job submitted now would finish: the database, the broker and a worker all answer."""
    workers = service.storage.live_workers()
    if not service.backend.is_reachable():
        raise ApiError(503, "broker_unavailable", "The broker does not answer. Jobs will wait.")
    if not workers:
        raise ApiError(503, "no_workers", "No worker is running yet. Jobs will wait for one.")
    return Readiness(status="ok", workers=workers)


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(service: Context, _: Owner) -> bytes:
    """Prometheus metrics: this process's requests, and the whole service's jobs and workers."""
    return generate_latest(REGISTRY) + generate_latest(_QueueMetrics(service.storage))


@dataclass(frozen=True)
class _QueueMetrics:
    storage: Storage

    def collect(self) -> Iterator[GaugeMetricFamily]:
        jobs = GaugeMetricFamily("partita_jobs", "Stored jobs.", labels=["status"])
        for status, count in self.storage.jobs.count_by_status().items():
            jobs.add_metric([status], count)
        yield jobs
        waiting = self.storage.shards.available()
        yield GaugeMetricFamily("partita_waiting_shards", "Shards without a worker.", waiting)
        workers = self.storage.live_workers()
        yield GaugeMetricFamily("partita_workers", "Live worker processes.", workers)
