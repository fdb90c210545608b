"""The tables. Times are seconds since the epoch. Every change here needs a migration."""

from typing import Any

from pydantic import BaseModel
from sqlalchemy import (
    Column,
    Dialect,
    Double,
    Enum,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

from workers.problems import Problem
from workers.records import DatasetContent, JobSpec, Status, StoredResult


class Json(TypeDecorator[BaseModel]):
    """A pydantic model as text, which unlike JSONB keeps the order of keys and every float."""

    impl = Text
    cache_ok = True

    def __init__(self, model: type[BaseModel]) -> None:
        super().__init__()
        self.model = model

    def process_bind_param(self, value: BaseModel | None, dialect: Dialect) -> str | None:
        return None if value is None else value.model_dump_json()

    def process_result_value(self, value: Any, dialect: Dialect) -> BaseModel | None:
        return None if value is None else self.model.model_validate_json(value)


metadata = MetaData()
_UNFINISHED = text("finished_at IS NULL")

datasets = Table(
    "datasets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("content", Json(DatasetContent), nullable=False),
    Index("datasets_by_owner", "owner", "created_at"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("owner", Text, nullable=False),
    Column("method", Text, nullable=False),
    Column("dataset", Text),
    Column("label", Text),
    Column("idempotency_key", Text),
    Column("fingerprint", Text),
    Column("status", Enum(Status, native_enum=False, length=16), nullable=False),
    Column("progress", Double, nullable=False, default=0),
    Column("estimated_seconds", Double, nullable=False),
    Column("used_seconds", Double, nullable=False, default=0),
    Column("priority", Integer, nullable=False, default=0),  # 0 goes first
    Column("round", Integer, nullable=False, default=0),
    Column("engine", Text),  # the digest of the source that began the job
    Column("divergences", Integer, nullable=False, default=0),
    Column("webhook_due_at", Double),
    Column("webhook_attempts", Integer),  # null without a webhook
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    Column("spec", Json(JobSpec), nullable=False),
    Column("error", Json(Problem)),
    Column("result", Json(StoredResult)),
    Index("jobs_by_owner", "owner", "created_at"),
    Index("jobs_by_key", "owner", "idempotency_key", unique=True),
    Index("jobs_by_end", "finished_at", "owner"),
    Index("jobs_by_webhook", "webhook_due_at"),
    Index(
        "jobs_in_turn",
        "priority",
        "created_at",
        sqlite_where=_UNFINISHED,
        postgresql_where=_UNFINISHED,
    ),
)

# The current round of each unfinished job.
shards = Table(
    "shards",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("first_block", Integer, nullable=False, default=0),
    Column("end_block", Integer, nullable=False, default=0),
    Column("progress", Double, nullable=False, default=0),
    Column("available_at", Double),  # the end of its lease, if it has one; null once it is done
    Column("lease", Text),
    Column("attempts", Integer, nullable=False, default=0),
    Column("fault", Json(Problem)),
    Column("partial", LargeBinary),
    Index("shards_available", "job_id", "available_at", "number"),
)

journals = Table(
    "journals",
    metadata,
    Column("job_id", ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

blobs = Table(
    "blobs",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("touched_at", Double, nullable=False),
)

blob_holders = Table(
    "blob_holders",
    metadata,
    Column("holder", Text, primary_key=True),  # a dataset's or a job's id
    Column("digest", ForeignKey("blobs.digest"), primary_key=True),
    Index("holders_by_digest", "digest"),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("engine", Text, nullable=False),
    Column("alive_until", Double, nullable=False),
)
