from collections.abc import AsyncIterable
from contextlib import aclosing
from typing import Annotated, Any

import anyio
from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.sse import EventSourceResponse

from engine.core.profile import Profile
from service.access import Owner
from service.bodies import json_body, read_json
from service.context import PRINTABLE, Context, Service
from service.errors import found
from service.jobs.dependencies import StoredJob, Submitting, Success, Wait
from service.jobs.requests import JobRequest, PredictRequest
from service.jobs.sources import named_source
from service.jobs.views import (
    Job,
    JobList,
    JobState,
    Result,
    job_state,
    job_url,
    job_view,
    result_view,
)
from service.paging import After, Limit, next_cursor
from service.table_output import TABLE_FORMATS, TablePage, TableQuery, table_response
from service.workbench.report import render_report
from workers.database import STORAGE_ERRORS
from workers.records import JobRecord, Status

router = APIRouter(prefix="/jobs", tags=["jobs"])

_FINISHED_IN_TIME: dict[int | str, dict[str, Any]] = {
    200: {"model": Job, "description": "The job ended within `Prefer: wait`."}
}
Filter = Annotated[str | None, Query(pattern=PRINTABLE)]


@router.post("", status_code=202, responses=_FINISHED_IN_TIME, openapi_extra=json_body(JobRequest))
async def submit_job(
    request: Request, response: Response, submission: Submitting, wait: Wait
) -> Job:
    """Check a request against its data and the limits, store it, and queue it."""
    job = await to_thread.run_sync(submission.analyse, await read_json(request, JobRequest))
    return await _acknowledge(job, request, response, submission, wait)


@router.get("")
def list_jobs(
    service: Context,
    owner: Owner,
    after: After,
    limit: Limit = 100,
    status: Status | None = None,
    method: Filter = None,
    dataset: Filter = None,
    label: Filter = None,
) -> JobList:
    """Your jobs, newest first, without their results."""
    wanted = {"status": status, "method": method, "dataset": dataset, "label": label}
    filters = {name: value for name, value in wanted.items() if value is not None}
    jobs = service.storage.jobs.page(owner, filters, after, limit + 1)
    return JobList(items=list(map(job_state, jobs[:limit])), next_cursor=next_cursor(jobs, limit))


@router.get("/{job_id}")
async def get_job(job: StoredJob, service: Context, owner: Owner, wait: Wait) -> Job:
    return job_view(await _after_waiting(job, service, owner, wait))


@router.get("/{job_id}/events", response_class=EventSourceResponse)
async def watch_job(job: StoredJob, service: Context, owner: Owner) -> AsyncIterable[JobState]:
    """Server-sent events: the job's present state, then each change, to the end."""
    yield job_state(job)
    async with aclosing(service.watcher.changes(job)) as changes:
        async for _ in changes:
            if not (latest := await to_thread.run_sync(service.storage.jobs.get, owner, job.id)):
                return
            yield job_state(latest)
            if latest.status.is_final:
                return


@router.post("/{job_id}/cancel")
def cancel_job(job: StoredJob, service: Context, owner: Owner) -> Job:
    """Stop the job. One that has already ended stays as it is."""
    service.storage.jobs.cancel(job.id)
    return job_view(_latest(job, service, owner))


@router.delete("/{job_id}", status_code=204)
def delete_job(job: StoredJob, service: Context) -> None:
    """Stop the job if it is running, and forget it with its result."""
    service.storage.jobs.delete(job.id)


@router.get("/{job_id}/result")
async def get_result(job: StoredJob, result: Success) -> Result:
    return result_view(job, result)


@router.get("/{job_id}/tables/{name}", response_model=TablePage, responses=TABLE_FORMATS)
def get_table(name: str, result: Success, service: Context, options: TableQuery) -> Response:
    digest = found(result.tables.get(name), "table", name, result.tables)
    return table_response(service.storage.blobs.path(digest), name, options)


@router.get("/{job_id}/tables/{name}/profile")
def get_table_profile(name: str, job: StoredJob, service: Context, owner: Owner) -> Profile:
    """The columns that a job can name when its dataset is `job:{job_id}/{name}`."""
    return named_source(service.storage, owner, f"job:{job.id}/{name}").profile


@router.get("/{job_id}/report", response_class=HTMLResponse)
def get_report(job: StoredJob, result: Success, service: Context) -> str:
    """The result as one page that needs no other file."""
    return render_report(result_view(job, result), result, service.storage.blobs)


@router.get("/{job_id}/charts/{name}", response_model=dict[str, Any])
def get_chart(name: str, result: Success, service: Context) -> Response:
    """A self-contained Vega-Lite specification."""
    digest = found(result.charts.get(name), "chart", name, result.charts)
    return Response(service.storage.blobs.read(digest), media_type="application/json")


@router.post(
    "/{job_id}/predict",
    status_code=202,
    responses=_FINISHED_IN_TIME,
    openapi_extra=json_body(PredictRequest),
)
async def predict(
    request: Request,
    response: Response,
    fitted: StoredJob,
    result: Success,
    submission: Submitting,
    wait: Wait,
) -> Job:
    """Apply this job's fit to new rows, as a new job with the table `predictions`."""
    rows = await read_json(request, PredictRequest)
    job = await to_thread.run_sync(submission.predict, rows, fitted, result)
    return await _acknowledge(job, request, response, submission, wait)


async def _acknowledge(
    job: JobRecord, request: Request, response: Response, submission: Submitting, wait: float
) -> Job:
    request.state.job_id = job.id
    response.headers["Location"] = job_url(job)
    job = await _after_waiting(job, submission.service, submission.owner, wait)
    if wait and job.status.is_final:
        response.status_code = 200
    return job_view(job)


async def _after_waiting(job: JobRecord, service: Service, owner: str, wait: float) -> JobRecord:
    if not wait or job.status.is_final:
        return job
    with anyio.move_on_after(wait):
        async with aclosing(service.watcher.changes(job)) as changes:
            async for _ in changes:
                pass
    try:
        return await to_thread.run_sync(_latest, job, service, owner)
    except STORAGE_ERRORS:
        return job  # it is stored, and the client has to learn its id


def _latest(job: JobRecord, service: Service, owner: str) -> JobRecord:
    return found(service.storage.jobs.get(owner, job.id), "job", job.id)
