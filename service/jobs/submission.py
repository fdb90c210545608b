"""Checking a request, and storing it as a job."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import ByteSize

from engine.catalog import methods
from engine.core.batch import Batch
from engine.core.dataset import Dataset
from engine.core.errors import InputError, suggestion
from engine.core.method import Analysis, Cost, Method
from engine.core.prediction import Prediction
from engine.core.profile import Profile
from service.context import Service
from service.errors import ApiError, found, validating
from service.jobs.requests import JobRequest, PredictRequest
from service.jobs.views import step_of
from service.jobs.webhooks import check_webhook
from service.reading import read_columns
from service.settings import Settings
from workers.execution import prediction_of
from workers.records import Fit, JobRecord, JobSpec, StoredResult, StoredTable
from workers.tables import load_dataset, load_profile, store_table

_CELLS_CHECKED_AT_ONCE = 1_000_000
_IDLE_WORKER_BYTES = 400 * 2**20


@dataclass(frozen=True)
class _Source:
    profile: Profile
    load: Callable[[list[str]], Dataset]
    store: Callable[[], StoredTable]


@dataclass(frozen=True)
class Submission:
    service: Service
    owner: str
    idempotency_key: str | None

    def analyse(self, request: JobRequest) -> JobRecord:
        fingerprint = self._fingerprint(request)
        if first := self._earlier(fingerprint):
            return first
        source = self._source(request)
        analysis = _analysis(request).resolved(source.profile)
        params = (
            analysis.params() if isinstance(analysis, Batch) else analysis.model_dump(mode="json")
        )
        each = analysis.each if isinstance(analysis, Batch) else None
        spec = {"method": request.method, "params": params, "seed": request.seed, "each": each}
        return self._accept(request, analysis, source, fingerprint, spec)

    def predict(self, request: PredictRequest, job: JobRecord, result: StoredResult) -> JobRecord:
        fingerprint = self._fingerprint(request, job.id)
        if first := self._earlier(fingerprint):
            return first
        if result.model is None:
            detail = (
                "This job has no fit to apply to new rows. /v1/methods says which methods have."
            )
            raise InputError("no_model", detail)
        fit = Fit(method=job.spec.method, model=result.model)
        source = self._source(request)
        analysis = prediction_of(fit, self.service.storage.blobs).resolved(source.profile)
        upstream = [*job.spec.upstream, step_of(job, result)]
        spec = {
            "method": Prediction.name,
            "params": {"job": job.id},
            "fit": fit,
            "upstream": upstream,
        }
        return self._accept(request, analysis, source, fingerprint, spec)

    def _accept(
        self,
        request: PredictRequest,
        analysis: Analysis,
        source: _Source,
        fingerprint: str | None,
        spec: dict[str, Any],
    ) -> JobRecord:
        jobs, settings = self.service.storage.jobs, self.service.settings
        if request.webhook is not None:
            check_webhook(request.webhook, settings)
        if jobs.unfinished(self.owner) >= settings.max_unfinished_jobs:
            detail = (
                f"You have {settings.max_unfinished_jobs:,} unfinished jobs. Wait, or cancel some."
            )
            raise ApiError(429, "queue_full", detail, headers={"Retry-After": "10"})
        cost = analysis.cost(source.profile)
        _check_cost(cost, settings)
        columns = analysis.reads(source.profile)
        if source.profile.rows * len(columns) <= _CELLS_CHECKED_AT_ONCE:
            analysis.check(source.load(columns))
        given = request.model_dump(include={"dataset", "label", "webhook"})
        whole = JobSpec(table=source.store(), **given, **spec)
        job = jobs.add(self.owner, whole, cost.seconds, self.idempotency_key, fingerprint)
        self.service.backend.wake(1)
        return _same_request(job, fingerprint)

    def _source(self, request: PredictRequest) -> _Source:
        storage = self.service.storage
        if request.dataset is None:
            reading = read_columns(request.data or {})
            return _Source(
                reading.profile,
                lambda columns: Dataset.of(reading.table.select(columns), reading.profile),
                lambda: store_table(storage.blobs, reading.table, reading.profile),
            )
        record = found(
            storage.datasets.get(self.owner, request.dataset), "dataset", request.dataset
        )
        table = record.content.table
        return _Source(
            load_profile(storage.blobs, table),
            lambda columns: load_dataset(storage.blobs, table, columns),
            lambda: table,
        )

    def _fingerprint(self, request: PredictRequest, job_id: str | None = None) -> str | None:
        if self.idempotency_key is None:
            return None
        content = [job_id, request.model_dump(exclude_defaults=True)]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    def _earlier(self, fingerprint: str | None) -> JobRecord | None:
        if self.idempotency_key is None:
            return None
        job = self.service.storage.jobs.with_key(self.owner, self.idempotency_key)
        return job and _same_request(job, fingerprint)


def _analysis(request: JobRequest) -> Method | Batch:
    if (method := methods().get(request.method)) is None:
        detail = f"There is no method '{request.method}'. {suggestion(request.method, methods())}"
        raise InputError("unknown_method", detail, parameter="/method")
    with validating("/params", method.model_fields):
        if request.each:
            return Batch.of(method, request.params, request.each)
        return method.model_validate(request.params)


def _same_request(job: JobRecord, fingerprint: str | None) -> JobRecord:
    if job.fingerprint != fingerprint:
        detail = f"This Idempotency-Key began {job.id} with another request. Use a new key."
        raise ApiError(422, "idempotency_key_reused", detail)
    return job


def _check_cost(cost: Cost, settings: Settings) -> None:
    if cost.seconds > settings.max_estimated_seconds:
        raise InputError(
            "too_expensive",
            f"This job could take {_duration(cost.seconds)} of one core's time, and the limit is "
            f"{_duration(settings.max_estimated_seconds)}. {cost.remedy}",
            parameter="/params",
        )
    if (memory := cost.memory + _IDLE_WORKER_BYTES) > settings.worker_memory:
        raise InputError(
            "too_much_memory",
            f"This job would need about {ByteSize(min(memory, 2**63)).human_readable()} of memory, "
            f"and a worker has {settings.worker_memory.human_readable()}. {cost.remedy}",
            parameter="/params",
        )


def _duration(seconds: float) -> str:
    if seconds > 3e13:
        return "over a million years"
    for unit, length in (("years", 365.25 * 86400), ("days", 86400), ("hours", 3600)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:,.4g} seconds"
