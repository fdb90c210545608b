"""A worker process, the same under both back ends.

A message says only that there may be work, so losing or repeating one does no harm: `Worker.work`
asks the database for shards until there are none.
"""

import logging
import os
import resource
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Lock, Thread

import pyarrow as pa

from engine.core.errors import InputError
from engine.core.replay import DivergedError
from engine.core.runner import Stopped
from workers.database import STORAGE_ERRORS
from workers.execution import Executor
from workers.jobs import PLANNER
from workers.lease_keeper import keeping, time_limit_problem
from workers.logs import log_context
from workers.periodic import Periodic
from workers.problems import Problem, input_problem, internal_problem, storage_problem
from workers.records import new_id
from workers.settings import WorkerSettings
from workers.shards import Lease, LeaseLostError
from workers.storage import Storage

_LONG_SHARD_SECONDS = 1.0
_SMALL_JOB_SECONDS = 2.0
_IDLE_SECONDS = 10.0
_HEAVY_SECONDS = 0.2

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self, settings: WorkerSettings, wake: Callable[[int], None], draining: Callable[[], bool]
    ) -> None:
        self._id = new_id("worker")
        self._storage = Storage(settings)
        self._draining = draining
        self._executor = Executor(self._storage, wake)
        self._side_executor = Executor(self._storage, wake)
        self._side_lane = Lock()
        self._lease: Lease | None = None
        self._side_lease: Lease | None = None
        self._last_active = time.monotonic()

        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        if ceiling == resource.RLIM_INFINITY or settings.worker_memory < ceiling:
            resource.setrlimit(resource.RLIMIT_DATA, (settings.worker_memory, ceiling))
        self._heartbeat = Periodic(self._report_alive, settings.lease_seconds / 3)
        Periodic(self._storage.blobs.files.tidy, 60)
        Thread(target=self._run_side_lane, daemon=True).start()

    def work(self) -> None:
        try:
            while not self._draining() and (lease := self._storage.shards.claim()):
                self._lease = lease
                self._run(lease, self._executor, when_stuck=self._end_process)
        except STORAGE_ERRORS:
            log.exception("cannot claim a shard")  # the reaper will call again
        finally:
            self._lease, self._last_active = None, time.monotonic()

    def leave(self) -> None:
        self._heartbeat.stop()
        with self._side_lane, suppress(*STORAGE_ERRORS):
            self._storage.report_gone(self._id)

    def _report_alive(self) -> None:
        self._storage.report_alive(self._id)
        (self._storage.settings.data_dir / "alive").touch()  # for a container's health check
        if self._lease is None and time.monotonic() - self._last_active > _IDLE_SECONDS:
            self._executor.forget()
            self._side_executor.forget()

    def _run_side_lane(self) -> None:
        """Small jobs must not wait for a step that cannot be split, so they run beside it."""
        while not self._draining():
            time.sleep(0.25)
            with self._side_lane, suppress(*STORAGE_ERRORS):
                while (
                    (long := self._lease)
                    and long.seconds > _LONG_SHARD_SECONDS
                    and not self._draining()
                    and (lease := self._storage.shards.claim(_SMALL_JOB_SECONDS))
                ):
                    self._side_lease = lease
                    # Being small, it will end soon; ending the process would cost the long step.
                    self._run(lease, self._side_executor, when_stuck=lambda: None)

    def _end_process(self) -> None:
        """Compiled code cannot be interrupted. The pool replaces this process."""
        log.warning("ending a process that did not stop")
        with suppress(LeaseLostError, *STORAGE_ERRORS):
            self._storage.report_gone(self._id)
            if self._side_lease:
                self._storage.shards.hand_back(self._side_lease)
        os._exit(1)

    def _run(self, lease: Lease, executor: Executor, when_stuck: Callable[[], None]) -> None:
        shard = {"round": lease.round, "shard": lease.number, "attempt": lease.attempt}
        with log_context(job_id=lease.job_id, **shard):
            try:
                with keeping(lease, self._storage, when_stuck):
                    self._settle(lease, executor)
            except LeaseLostError, Stopped:
                executor.forget()
                log.info("shard abandoned")
        if lease.number == PLANNER and lease.seconds > _HEAVY_SECONDS:
            pa.default_memory_pool().release_unused()  # or the process grows from job to job

    def _settle(self, lease: Lease, executor: Executor) -> None:
        shards, settings = self._storage.shards, self._storage.settings
        if lease.used_seconds > settings.job_time_limit_seconds:
            shards.fail(lease, time_limit_problem(settings.job_time_limit_seconds))
            return
        try:
            executor.execute(lease)
        except LeaseLostError:
            raise
        except DivergedError:
            log.exception("starting the job again")
            shards.start_again(lease)
        except STORAGE_ERRORS as error:
            log.exception("shard postponed")
            shards.postpone(lease, storage_problem(error))
        except Exception as error:
            log.exception("job failed")
            executor.forget()
            shards.fail(lease, self._problem(error))
        else:
            log.info("shard done", extra={"seconds": round(lease.seconds, 4)})

    def _problem(self, error: Exception) -> Problem:
        if isinstance(error, InputError):
            return input_problem(error)
        if isinstance(error, MemoryError):
            cap = self._storage.settings.worker_memory.human_readable()
            detail = (
                f"The job needed more than a worker's {cap} of memory. Use fewer rows or columns."
            )
            return Problem.of(422, "out_of_memory", detail)
        return internal_problem(error)
