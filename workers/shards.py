"""The queue of shards, and their leases.

The database alone decides who runs what. Every change locks the job's row first, and counts only
if the caller's lease still stands, so a late or repeated worker changes nothing.
"""

import math
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, insert, select, update

from engine.core.replay import Round
from engine.core.sources import engine_digest
from workers.blobs import hold
from workers.database import AnyRow, Database
from workers.jobs import PLANNER, add_planner, clear_round, end_job
from workers.problems import Problem
from workers.records import JobSpec, Status, StoredResult
from workers.schema import jobs, journals, shards, workers

MOST_ATTEMPTS = 5
_NEARLY_DONE = 0.99

_AVAILABLE = shards.c.available_at <= bindparam("now")
# During an upgrade, a job stays with the engine that began it for as long as that has workers.
_HAS_WORKERS_OF_ITS_OWN = exists().where(
    workers.c.engine == jobs.c.engine,
    workers.c.engine != bindparam("mine"),
    workers.c.alive_until > bindparam("now"),
)
_NEXT_JOB = (
    select(jobs)
    .where(jobs.c.finished_at.is_(None), exists().where(shards.c.job_id == jobs.c.id, _AVAILABLE))
    .where(jobs.c.estimated_seconds <= bindparam("longest"), ~_HAS_WORKERS_OF_ITS_OWN)
    .order_by(jobs.c.priority, jobs.c.created_at)
    .limit(1)
    .with_for_update(of=jobs)
)
_NEXT_SHARD = (
    select(shards)
    .where(shards.c.job_id == bindparam("job"), _AVAILABLE)
    .order_by(shards.c.available_at, shards.c.number)
    .limit(1)
)
_LOCK_JOB = (
    select(jobs.c.progress, jobs.c.used_seconds, jobs.c.round, jobs.c.divergences)
    .where(jobs.c.id == bindparam("job"))
    .with_for_update()
)
_THIS_SHARD = (shards.c.job_id == bindparam("job")) & (shards.c.number == bindparam("shard"))
_LEASED = _THIS_SHARD & (shards.c.lease == bindparam("token"))
_FIND_LEASED = select(shards.c.progress).where(_LEASED)
_UPDATE_LEASED = update(shards).where(_LEASED)
_UPDATE_SHARD = update(shards).where(_THIS_SHARD)
_UPDATE_JOB = update(jobs).where(jobs.c.id == bindparam("job"))


class LeaseLostError(Exception):
    """The job was cancelled, or its shard has gone to another worker."""


@dataclass(frozen=True, kw_only=True)
class Lease:
    job_id: str
    spec: JobSpec
    round: int
    number: int
    blocks: range
    attempt: int
    used_seconds: float  # by the job, before this shard
    token: str = field(default_factory=lambda: secrets.token_hex(12))
    since: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.since

    @property
    def key(self) -> dict[str, Any]:
        return {"job": self.job_id, "shard": self.number, "token": self.token}


class Shards:
    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database = database
        self._lease_seconds = lease_seconds

    def available(self) -> int:
        """Shards that nobody has claimed, or whose lease has run out."""
        query = select(func.count()).where(shards.c.available_at <= time.time())
        return self._database.read(query)[0][0]

    def claim(self, longest_job: float = math.inf) -> Lease | None:
        """The next shard of the job that has had the least, so that small jobs overtake."""
        while True:
            with self._database.transaction() as connection:
                now = time.time()
                wanted = {"now": now, "longest": longest_job, "mine": engine_digest()}
                job = connection.execute(_NEXT_JOB, wanted).first()
                if job is None:
                    return None
                if lease := self._lease(connection, job, now):
                    return lease

    def stands(self, lease: Lease) -> bool:
        return bool(self._database.read(_FIND_LEASED, **lease.key))

    def renew(self, lease: Lease) -> None:
        with self._database.transaction() as connection:
            until = time.time() + self._lease_seconds
            connection.execute(_UPDATE_LEASED, {**lease.key, "available_at": until})

    def history(self, lease: Lease) -> tuple[bytes | None, list[bytes] | None]:
        """The round's journal and, for its planner, the other shards' results."""
        journal = select(journals.c.content).where(journals.c.job_id == lease.job_id)
        done = select(shards.c.partial).where(
            shards.c.job_id == lease.job_id, shards.c.number != PLANNER
        )
        with self._database.engine.connect() as connection:
            content = connection.scalar(journal)
            partials = None
            if content and lease.number == PLANNER:
                partials = list(connection.scalars(done.order_by(shards.c.number)))
        if not self.stands(lease):  # or they might belong to a later round
            raise LeaseLostError
        return content, partials

    def finish(self, lease: Lease, partial: bytes) -> None:
        with self._settling(lease) as (connection, job, shard):
            done = {"partial": partial, "available_at": None, "lease": None}
            connection.execute(_UPDATE_LEASED, {**lease.key, **done})
            _charge(
                connection, lease, job, progress=min(job.progress + shard.progress, _NEARLY_DONE)
            )
            pending = (shards.c.job_id == lease.job_id) & shards.c.available_at.is_not(None)
            if not connection.scalar(select(exists().where(pending))):
                add_planner(connection, lease.job_id)

    def plan(self, lease: Lease, round: Round) -> None:
        rows = [
            {
                "job_id": lease.job_id,
                "number": number,
                "first_block": shard.blocks.start,
                "end_block": shard.blocks.stop,
                "progress": shard.progress,
                "available_at": 0,
            }
            for number, shard in enumerate(round.shards)
        ]
        with self._settling(lease) as (connection, job, _):
            clear_round(connection, lease.job_id)
            connection.execute(insert(shards), rows)
            connection.execute(insert(journals), {"job_id": lease.job_id, "content": round.journal})
            progress = max(job.progress, min(round.progress, _NEARLY_DONE))
            _charge(connection, lease, job, progress=progress, round=job.round + 1)

    def succeed(self, lease: Lease, result: StoredResult) -> None:
        with self._settling(lease) as (connection, _, _):
            end_job(connection, lease.job_id, Status.SUCCEEDED, result=result, progress=1)
            hold(connection, lease.job_id, {*result.blobs} - {*lease.spec.blobs})

    def fail(self, lease: Lease, problem: Problem) -> None:
        with self._settling(lease) as (connection, _, _):
            end_job(connection, lease.job_id, Status.FAILED, error=problem)

    def postpone(self, lease: Lease, fault: Problem) -> None:
        """Try again later; `fault` becomes the job's error if the tries run out."""
        later = time.time() + self._lease_seconds * 2 ** (lease.attempt - 3)
        with self._settling(lease) as (connection, _, _):
            values = {"available_at": later, "lease": None, "fault": fault}
            connection.execute(_UPDATE_LEASED, {**lease.key, **values})

    def hand_back(self, lease: Lease) -> None:
        """Through no fault of the shard's, so the try does not count."""
        with self._settling(lease) as (connection, _, _):
            values = {"available_at": 0, "lease": None, "attempts": lease.attempt - 1}
            connection.execute(_UPDATE_LEASED, {**lease.key, **values})

    def start_again(self, lease: Lease) -> None:
        """For a job whose replay left its journal."""
        with self._settling(lease) as (connection, job, _):
            if job.divergences + 1 < MOST_ATTEMPTS:
                _restart(connection, lease.job_id, job, divergences=job.divergences + 1)
                return
            detail = (
                f"Workers disagreed on this job's plan {MOST_ATTEMPTS} times. Run it on workers "
                "with one type of CPU and the same libraries."
            )
            error = Problem.of(500, "workers_disagree", detail)
            end_job(connection, lease.job_id, Status.FAILED, error=error)

    def _lease(self, connection: Connection, job: AnyRow, now: float) -> Lease | None:
        if job.engine not in (None, engine_digest()):
            _restart(connection, job.id, job, engine=None)
            return None
        shard = connection.execute(_NEXT_SHARD, {"job": job.id, "now": now}).first()
        if shard is None:  # taken while we waited for the job's lock
            return None
        if shard.attempts >= MOST_ATTEMPTS:
            detail = (
                f"The worker died on the same step of this job {MOST_ATTEMPTS} times. The "
                "operator's log shows how; if the system ended it for memory, use less data."
            )
            error = shard.fault or Problem.of(500, "worker_lost", detail)
            end_job(connection, job.id, Status.FAILED, error=error)
            return None
        lease = Lease(
            job_id=job.id,
            spec=job.spec,
            round=job.round,
            number=shard.number,
            blocks=range(shard.first_block, shard.end_block),
            attempt=shard.attempts + 1,
            used_seconds=job.used_seconds,
        )
        taken = {"lease": lease.token, "attempts": lease.attempt, "fault": None}
        until = now + self._lease_seconds
        connection.execute(
            _UPDATE_SHARD, {"job": job.id, "shard": shard.number, "available_at": until, **taken}
        )
        if job.engine is None:
            begun = {"engine": engine_digest(), "started_at": job.started_at or now}
            connection.execute(_UPDATE_JOB, {"job": job.id, "status": Status.RUNNING, **begun})
        return lease

    @contextmanager
    def _settling(self, lease: Lease) -> Iterator[tuple[Connection, AnyRow, AnyRow]]:
        with self._database.transaction() as connection:
            job = connection.execute(_LOCK_JOB, {"job": lease.job_id}).first()
            shard = connection.execute(_FIND_LEASED, lease.key).first()
            if job is None or shard is None:
                raise LeaseLostError
            yield connection, job, shard


def _charge(connection: Connection, lease: Lease, job: AnyRow, **changes: Any) -> None:
    used = job.used_seconds + lease.seconds
    # Steps of four: within one, jobs go in order of arrival and keep their workers' caches warm.
    priority = math.ceil(math.log(max(used, 1), 4))
    connection.execute(
        _UPDATE_JOB, {"job": lease.job_id, "used_seconds": used, "priority": priority, **changes}
    )


def _restart(connection: Connection, job_id: str, job: AnyRow, **changes: Any) -> None:
    clear_round(connection, job_id)
    add_planner(connection, job_id)
    connection.execute(
        _UPDATE_JOB, {"job": job_id, "round": job.round + 1, "progress": 0, **changes}
    )
