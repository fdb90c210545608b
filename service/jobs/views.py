"""Jobs and results as clients see them."""

from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field

from engine.core.batch import Batch, Each
from engine.core.report import Notice
from workers.problems import Problem
from workers.records import JobRecord, Status, Step, StoredResult


class Provenance(Step, frozen=True):
    upstream: list[Step] = Field(description="The jobs that this one builds on, earliest first.")


class Result(BaseModel):
    method: str
    headline: str = Field(description="The answer in one plain sentence.")
    summary: dict[str, Any]
    tables: dict[str, str] = Field(description="A link for each table.")
    charts: dict[str, str] = Field(description="A link for each chart.")
    warnings: list[Notice]
    provenance: Provenance


class JobState(BaseModel):
    id: str
    method: str
    status: Status
    progress: float = Field(ge=0, le=1)
    dataset: str | None = Field(description="Null for data sent with the request.")
    params: dict[str, Any] = Field(description="With the defaults filled in.")
    seed: int
    each: Each | None
    label: str | None
    error: Problem | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class Job(JobState):
    result: Result | None


class JobList(BaseModel):
    items: list[JobState]
    next_cursor: str | None


def job_url(job: JobRecord) -> str:
    return f"/v1/jobs/{job.id}"


def job_state(job: JobRecord) -> JobState:
    return JobState(
        id=job.id,
        method=job.spec.method,
        status=job.status,
        progress=job.progress,
        dataset=job.spec.dataset,
        params=job.spec.params,
        seed=job.spec.seed,
        each=job.spec.each,
        label=job.spec.label,
        error=job.error,
        created_at=datetime.fromtimestamp(job.created_at, UTC),
        started_at=_moment(job.started_at),
        finished_at=_moment(job.finished_at),
    )


def job_view(job: JobRecord) -> Job:
    return Job(**dict(job_state(job)), result=result_view(job, job.result) if job.result else None)


def result_view(job: JobRecord, result: StoredResult) -> Result:
    return Result(
        method=Batch.name if job.spec.each else job.spec.method,
        headline=result.headline,
        summary=result.summary,
        tables={name: f"{job_url(job)}/tables/{name}" for name in result.tables},
        charts={name: f"{job_url(job)}/charts/{name}" for name in result.charts},
        warnings=result.warnings,
        provenance=Provenance(**dict(step_of(job, result)), upstream=job.spec.upstream),
    )


def step_of(job: JobRecord, result: StoredResult) -> Step:
    return Step(
        job=job.id,
        method=job.spec.method,
        version=result.version,
        dataset=job.spec.dataset,
        data_hash=job.spec.table.parquet if job.spec.table else None,
        linked_hashes={id: table.parquet for id, table in job.spec.linked.items()},
        params=job.spec.params,
        each=job.spec.each,
        seed=job.spec.seed,
    )


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
