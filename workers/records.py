"""What the database holds. The pydantic models are stored as JSON, and so are a stored format."""

import secrets
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from pydantic import BaseModel

from engine.core.batch import Each
from engine.core.report import Notice
from workers.problems import Problem


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"

    @property
    def is_final(self) -> bool:
        return self not in (Status.QUEUED, Status.RUNNING)


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"


class StoredTable(BaseModel, frozen=True):
    """The digests of a table's two blobs."""

    parquet: str
    profile: str
    source: StoredTable | None = None  # for a job's table, the data that its rows point into

    @property
    def blobs(self) -> list[str]:
        return [self.parquet, self.profile, *(self.source.blobs if self.source else [])]


class DatasetContent(BaseModel, frozen=True):
    name: str | None
    original: str
    table: StoredTable
    notes: list[str]
    # With `original`, these are enough to make the table again.
    options: dict[str, Any] = {}  # of the upload
    types: dict[str, str] = {}  # from here on by column, and from derivations
    missing: dict[str, list[str]] = {}
    kept_rows: str | None = None  # a table that marks the file's rows that are kept, unless all are
    derived_from: str | None = None

    @property
    def blobs(self) -> list[str]:
        table = self.table
        return [self.original, table.parquet, table.profile, *filter(None, [self.kept_rows])]


class Step(BaseModel, frozen=True):
    """Everything that decided one job's result."""

    job: str
    method: str
    version: str
    dataset: str | None
    data_hash: str | None
    linked_hashes: dict[str, str]
    params: dict[str, Any]
    each: Each | None
    seed: int


class Fit(BaseModel, frozen=True):
    job: str
    method: str
    model: str | None  # None if the method cannot be applied to new rows
    provides: list[str] = []  # the columns of its job's table that was passed on


class JobSpec(BaseModel, frozen=True):
    """An accepted request. It holds its own blobs, so nothing deleted later can break it."""

    method: str
    dataset: str | None
    table: StoredTable | None
    params: dict[str, Any]
    seed: int = 0
    each: Each | None = None
    linked: dict[str, StoredTable] = {}
    upstream: list[Step] = []
    fits: list[Fit] = []  # that lead from raw rows to this job's data, earliest first
    applies: Fit | None = None  # for a prediction, the fit to apply
    through: list[Fit] = []  # and those of its `fits` that the rows have yet to pass
    label: str | None = None
    webhook: str | None = None

    @property
    def blobs(self) -> list[str]:
        tables = filter(None, [self.table, *self.linked.values()])
        fits = filter(None, [*self.fits, *self.through, self.applies])
        models = [fit.model for fit in fits if fit.model]
        return [blob for table in tables for blob in table.blobs] + models


class StoredResult(BaseModel, frozen=True):
    version: str
    headline: str
    summary: dict[str, Any]
    warnings: list[Notice]
    tables: dict[str, str]
    charts: dict[str, str]
    model: str | None

    @property
    def blobs(self) -> list[str]:
        return [*self.tables.values(), *self.charts.values(), *filter(None, [self.model])]


@dataclass(frozen=True, kw_only=True)
class DatasetRecord:
    id: str
    created_at: float
    content: DatasetContent


@dataclass(frozen=True, kw_only=True)
class JobRecord:
    id: str
    spec: JobSpec
    fingerprint: str | None
    status: Status
    progress: float
    error: Problem | None
    result: StoredResult | None
    created_at: float
    started_at: float | None
    finished_at: float | None
