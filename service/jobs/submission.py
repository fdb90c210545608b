"""Checking a request, and storing it as a job."""

import hashlib
import json
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from engine.catalog import methods
from engine.core.batch import Batch
from engine.core.errors import InputError, suggestion
from engine.core.method import Analysis, Method
from engine.core.prediction import Prediction
from engine.core.units import Units, total_cost
from service.context import Service
from service.errors import ApiError, validating
from service.jobs.limits import check_cost
from service.jobs.requests import JobRequest, PredictRequest
from service.jobs.sources import Source, fit_of, inline_source, named_source
from service.jobs.views import step_of
from service.jobs.webhooks import check_webhook
from workers.execution import prediction_of
from workers.records import JobRecord, JobSpec, StoredResult

_CELLS_CHECKED_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Submission:
    service: Service
    owner: str
    idempotency_key: str | None

    def analyse(self, request: JobRequest) -> JobRecord:
        fingerprint = self._fingerprint(request)
        if first := self._earlier(fingerprint):
            return first
        analysis = _analysis(request)
        source = self._source(request, not isinstance(analysis, Method) or analysis.needs_dataset())
        analysis = analysis.resolved(source.profile)
        spec: dict[str, Any] = {"method": request.method, "seed": request.seed, "fits": source.fits}
        if isinstance(analysis, Batch):
            spec |= {"params": analysis.params(), "each": analysis.each}
        else:
            spec["params"] = analysis.model_dump(mode="json")
        return self._accept(request, analysis, source, fingerprint, spec)

    def predict(self, request: PredictRequest, job: JobRecord, result: StoredResult) -> JobRecord:
        fingerprint = self._fingerprint(request, job.id)
        if first := self._earlier(fingerprint):
            return first
        if (fit := fit_of(job, result)).model is None:
            detail = (
                "This job has no fit to apply to new rows. /v1/methods says which methods have."
            )
            raise InputError("no_model", detail)
        source = self._source(request, required=True)
        # Rows that come from a job's table may have passed some of the fits already.
        passed = {each.job for each in source.fits}
        through = list(takewhile(lambda each: each.job not in passed, job.spec.fits[::-1]))[::-1]
        analysis = prediction_of(fit, through, self.service.storage.blobs).resolved(source.profile)
        source = replace(
            source, upstream=[*job.spec.upstream, step_of(job, result), *source.upstream]
        )
        spec = {
            "method": Prediction.name,
            "params": {"job": job.id},
            "fits": job.spec.fits,
            "applies": fit,
            "through": through,
        }
        return self._accept(request, analysis, source, fingerprint, spec)

    def _accept(
        self,
        request: PredictRequest,
        analysis: Analysis,
        source: Source,
        fingerprint: str | None,
        spec: dict[str, Any],
    ) -> JobRecord:
        storage, settings = self.service.storage, self.service.settings
        if request.webhook is not None:
            check_webhook(request.webhook, settings)
        if storage.jobs.unfinished(self.owner) >= settings.max_unfinished_jobs:
            detail = (
                f"You have {settings.max_unfinished_jobs:,} unfinished jobs. Wait, or cancel some."
            )
            raise ApiError(429, "queue_full", detail, headers={"Retry-After": "10"})
        linked = {id: named_source(storage, self.owner, id) for id in analysis.links()}
        cost = analysis.cost(source.profile)
        check_cost(cost, settings)
        if isinstance(inputs := _check_data(analysis, source, linked), Units):
            check_cost(cost := total_cost(inputs.costs), settings)
        steps = {step.job: step for each in (source, *linked.values()) for step in each.upstream}
        whole = JobSpec(
            table=source.store(),
            linked={id: table for id, each in linked.items() if (table := each.store())},
            upstream=list(steps.values()),
            **request.model_dump(include={"dataset", "label", "webhook"}),
            **spec,
        )
        job = storage.jobs.add(self.owner, whole, cost.seconds, self.idempotency_key, fingerprint)
        self.service.backend.wake(1)
        return _same_request(job, fingerprint)

    def _source(self, request: PredictRequest, required: bool) -> Source:
        if request.data is not None:
            return inline_source(self.service.storage, request.data, self.service.settings)
        if request.dataset is None and required:
            detail = "Give a 'dataset', or the columns themselves as 'data'."
            raise InputError("missing_parameter", detail, parameter="/dataset")
        return named_source(self.service.storage, self.owner, request.dataset)

    def _fingerprint(self, request: PredictRequest, job_id: str | None = None) -> str | None:
        if self.idempotency_key is None:
            return None
        # The order of keys means nothing, except for the columns of inline data.
        content = [job_id, list(request.data or ()), request.model_dump(exclude_defaults=True)]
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


def _check_data(analysis: Analysis, source: Source, linked: dict[str, Source]) -> object:
    """Larger data is left to the worker, where the same check fails the job."""
    columns = analysis.reads(source.profile)
    cells = source.profile.rows * len(columns)
    cells += sum(each.profile.rows * len(each.profile.columns) for each in linked.values())
    if cells > _CELLS_CHECKED_AT_ONCE:
        return None
    others = {id: each.load(each.profile.names) for id, each in linked.items()}
    return analysis.check(replace(source.load(columns), linked=others))
