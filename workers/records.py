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


class DatasetContent(BaseModel, frozen=True):
    name: str | None
    original: str
    table: StoredTable
    notes: list[str]

    @property
    def blobs(self) -> list[str]:
        return [self.original, self.table.parquet, self.table.profile]


class Step(BaseModel, frozen=True):
    """Everything that decided one job's result."""

    job: str
    method: str
    version: str
    dataset: str | None
    data_hash: str
    params: dict[str, Any]
    each: Each | None
    seed: int


class Fit(BaseModel, frozen=True):
    method: str
    model: str


class JobSpec(BaseModel, frozen=True):
    """An accepted request. It holds its own blobs, so nothing deleted later can break it."""

    method: str
    dataset: str | None
    table: StoredTable
    params: dict[str, Any]
    seed: int = 0
    each: Each | None = None
    fit: Fit | None = None
    upstream: list[Step] = []
    label: str | None = None
    webhook: str | None = None

    @property
    def blobs(self) -> list[str]:
        return [self.table.parquet, self.table.profile, *([self.fit.model] if self.fit else [])]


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
