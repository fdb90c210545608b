"""Job records, as clients see and change them."""

import time
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, bindparam, case, delete, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from workers.blobs import hold, let_go
from workers.database import Database
from workers.paging import Cursor, page
from workers.records import JobRecord, JobSpec, Status, new_id
from workers.schema import jobs, journals, shards

# The number of the shard that begins a job, or combines a round and plans the next.
PLANNER = -1

_RECORD_COLUMNS = [jobs.c[field.name] for field in fields(JobRecord)]
_RECORDS = select(*_RECORD_COLUMNS)

# Built once, since it is asked every few milliseconds while a request waits.
_STATES = select(jobs.c.id, jobs.c.status, jobs.c.progress).where(jobs.c.id.in_(bindparam("ids")))


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        owner: str,
        spec: JobSpec,
        estimated_seconds: float,
        key: str | None = None,
        fingerprint: str | None = None,
    ) -> JobRecord:
        """Store a job, or return the one that another request has just stored under `key`."""
        row = {
            "id": new_id("job"),
            "owner": owner,
            "method": spec.method,
            "dataset": spec.dataset,
            "label": spec.label,
            "idempotency_key": key,
            "fingerprint": fingerprint,
            "status": Status.QUEUED,
            "estimated_seconds": estimated_seconds,
            "webhook_attempts": 0 if spec.webhook else None,
            "created_at": time.time(),
            "spec": spec,
        }
        try:
            with self._database.transaction() as connection:
                stored = connection.execute(insert(jobs).returning(*_RECORD_COLUMNS), row).one()
                add_planner(connection, stored.id)
                hold(connection, stored.id, spec.blobs)
        except IntegrityError:
            if key and (first := self.with_key(owner, key)):
                return first
            raise
        return JobRecord(**stored._asdict())

    def get(self, owner: str, id: str) -> JobRecord | None:
        return self._one(jobs.c.id == id, jobs.c.owner == owner)

    def with_key(self, owner: str, key: str) -> JobRecord | None:
        return self._one(jobs.c.owner == owner, jobs.c.idempotency_key == key)

    def page(
        self, owner: str, filters: dict[str, Any], after: Cursor | None, limit: int
    ) -> list[JobRecord]:
        query = page(_RECORDS.filter_by(owner=owner, **filters), jobs, after, limit)
        return [JobRecord(**row._asdict()) for row in self._database.read(query)]

    def states(self, ids: Collection[str]) -> dict[str, tuple[Status, float]]:
        rows = self._database.read(_STATES, ids=list(ids))
        return {id: (status, progress) for id, status, progress in rows}

    def unfinished(self, owner: str) -> int:
        query = select(func.count()).where(jobs.c.finished_at.is_(None), jobs.c.owner == owner)
        return self._database.read(query)[0][0]

    def count_by_status(self) -> dict[Status, int]:
        query = select(jobs.c.status, func.count()).group_by(jobs.c.status)
        return dict.fromkeys(Status, 0) | {row[0]: row[1] for row in self._database.read(query)}

    def cancel(self, id: str) -> None:
        with self._database.transaction() as connection:
            end_job(connection, id, Status.CANCELLED)

    def delete(self, id: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(jobs).where(jobs.c.id == id))
            let_go(connection, id)

    def expire(self, before: float) -> None:
        old = (jobs.c.finished_at < before) & jobs.c.webhook_due_at.is_(None)
        for (id,) in self._database.read(select(jobs.c.id).where(old)):
            self.delete(id)

    def claim_webhook(self, delays: list[float]) -> JobRecord | None:
        """A job whose webhook is due. The next try is set now, in case this one never reports."""
        now = time.time()
        due = select(jobs.c.id, jobs.c.webhook_attempts).where(jobs.c.webhook_due_at <= now)
        for id, attempts in self._database.read(due.order_by(jobs.c.webhook_due_at).limit(16)):
            next_try = now + delays[attempts] if attempts < len(delays) else None
            claim = (
                update(jobs)
                .where(jobs.c.id == id, jobs.c.webhook_attempts == attempts)
                .values(webhook_attempts=attempts + 1, webhook_due_at=next_try)
            )
            with self._database.transaction() as connection:
                if row := connection.execute(claim.returning(*_RECORD_COLUMNS)).first():
                    return JobRecord(**row._asdict())
        return None

    def settle_webhook(self, id: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(update(jobs).where(jobs.c.id == id).values(webhook_due_at=None))

    def _one(self, *conditions: Any) -> JobRecord | None:
        rows = self._database.read(_RECORDS.where(*conditions))
        return JobRecord(**rows[0]._asdict()) if rows else None


def add_planner(connection: Connection, job_id: str) -> None:
    connection.execute(insert(shards), {"job_id": job_id, "number": PLANNER, "available_at": 0})


def clear_round(connection: Connection, job_id: str) -> None:
    """Every lease on the job goes with its shards, which is how their workers learn to stop."""
    connection.execute(delete(shards).where(shards.c.job_id == job_id))
    connection.execute(delete(journals).where(journals.c.job_id == job_id))


def end_job(connection: Connection, id: str, status: Status, **outcome: Any) -> None:
    """The only way that a job ends; one that has ended stays as it is."""
    now = time.time()
    webhook_due_at = case((jobs.c.webhook_attempts.is_not(None), now))
    connection.execute(
        update(jobs)
        .where(jobs.c.id == id, jobs.c.finished_at.is_(None))
        .values(status=status, finished_at=now, webhook_due_at=webhook_due_at, **outcome)
    )
    clear_round(connection, id)
