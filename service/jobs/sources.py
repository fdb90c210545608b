"""The data that a request names: a dataset, a job's table, or columns of its own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from engine.core.dataset import Dataset
from engine.core.profile import Profile
from service.errors import ApiError, found
from service.jobs.views import step_of
from service.reading import Cell, read_columns
from service.settings import TableLimits
from workers.chains import chain, load_columns, profile_of
from workers.records import Fit, JobRecord, Step, StoredResult, StoredTable
from workers.storage import Storage
from workers.tables import store_table

_JOB_PREFIX = "job:"


@dataclass(frozen=True, kw_only=True)
class Source:
    profile: Profile
    load: Callable[[list[str]], Dataset]
    store: Callable[[], StoredTable | None]  # called only once the request has been accepted
    upstream: list[Step] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)


def inline_source(storage: Storage, columns: dict[str, list[Cell]], limits: TableLimits) -> Source:
    reading = read_columns(columns, limits)
    return Source(
        profile=reading.profile,
        load=lambda names: Dataset.of(reading.table.select(names), reading.profile),
        store=partial(store_table, storage.blobs, reading.table, lambda: reading.profile),
    )


def named_source(storage: Storage, owner: str, reference: str | None) -> Source:
    table, upstream, fits = None, [], []
    if reference and reference.startswith(_JOB_PREFIX):
        job_id, _, name = reference.removeprefix(_JOB_PREFIX).partition("/")
        job = found(storage.jobs.get(owner, job_id), "job", job_id)
        result = result_of(job)
        parquet = found(result.tables.get(name), "table", name, result.tables)
        table, provides = chain(storage.blobs, parquet, job.spec.table)
        upstream = [*job.spec.upstream, step_of(job, result)]
        if table.source:  # a line per row of the job's data, which its fit can extend to new rows
            fits = [*job.spec.fits, fit_of(job, result).model_copy(update={"provides": provides})]
    elif reference is not None:
        table = found(storage.datasets.get(owner, reference), "dataset", reference).content.table
    return Source(
        profile=profile_of(storage.blobs, table),
        load=partial(load_columns, storage.blobs, table),
        store=lambda: table,
        upstream=upstream,
        fits=fits,
    )


def result_of(job: JobRecord) -> StoredResult:
    if job.result:
        return job.result
    if not job.status.is_final:
        raise ApiError(409, "job_not_finished", f"{job.id} is {job.status}; ask again later.")
    cause = job.error.detail if job.error else "Submit it again."
    raise ApiError(409, f"job_{job.status}", f"{job.id} ended as {job.status}. {cause}")


def fit_of(job: JobRecord, result: StoredResult) -> Fit:
    """The job's own fit or, for a prediction, the one that it applied."""
    return job.spec.applies or Fit(job=job.id, method=job.spec.method, model=result.model)
