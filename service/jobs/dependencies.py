"""What the job routes take from a request."""

import re
from typing import Annotated

from fastapi import Depends, Header, Request

from service.access import Owner
from service.context import PRINTABLE, Context, Id
from service.errors import found
from service.jobs.sources import result_of
from service.jobs.submission import Submission
from workers.records import JobRecord, StoredResult

_LONGEST_WAIT = 60.0


def _job(job_id: Id, request: Request, service: Context, owner: Owner) -> JobRecord:
    job = found(service.storage.jobs.get(owner, job_id), "job", job_id)
    request.state.job_id = job.id  # for the log
    return job


StoredJob = Annotated[JobRecord, Depends(_job)]


async def _result(job: StoredJob) -> StoredResult:
    return result_of(job)


Success = Annotated[StoredResult, Depends(_result)]


async def _wait(
    prefer: Annotated[
        str, Header(description="`wait=N` holds the answer until the job ends, for up to 60 s.")
    ] = "",
) -> float:
    match = re.search(r'(?:^|[,;])\s*wait\s*=\s*"?([0-9]+(?:\.[0-9]+)?)', prefer, re.IGNORECASE)
    return min(float(match[1]), _LONGEST_WAIT) if match else 0.0


Wait = Annotated[float, Depends(_wait)]


async def _submission(
    service: Context,
    owner: Owner,
    idempotency_key: Annotated[
        str | None,
        Header(max_length=255, pattern=PRINTABLE, description="A repeat returns the first job."),
    ] = None,
) -> Submission:
    return Submission(service, owner, idempotency_key or None)


Submitting = Annotated[Submission, Depends(_submission)]
