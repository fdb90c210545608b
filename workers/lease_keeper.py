"""The thread that keeps a running shard's lease, and stops the shard when it is gone."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from engine.core.runner import stopping_on
from workers.database import STORAGE_ERRORS
from workers.problems import Problem
from workers.shards import Lease, LeaseLostError
from workers.storage import Storage

_CHECK_SECONDS = 0.25
_GRACE_SECONDS = 1.0

log = logging.getLogger(__name__)


@contextmanager
def keeping(lease: Lease, storage: Storage, when_stuck: Callable[[], None]) -> Iterator[None]:
    """`when_stuck` is called, from another thread, if the shard does not stop when told to."""
    finished, stop = Event(), Event()
    Thread(target=_keep, args=(lease, storage, finished, stop, when_stuck), daemon=True).start()
    try:
        with stopping_on(stop):
            yield
    finally:
        finished.set()


def _keep(
    lease: Lease, storage: Storage, finished: Event, stop: Event, when_stuck: Callable[[], None]
) -> None:
    settings, renewed = storage.settings, lease.since
    while not finished.wait(_CHECK_SECONDS):
        try:
            if lease.used_seconds + lease.seconds > settings.job_time_limit_seconds:
                with suppress(LeaseLostError):
                    storage.shards.fail(lease, time_limit_problem(settings.job_time_limit_seconds))
            if not storage.shards.stands(lease):
                break
            if time.monotonic() - renewed > settings.lease_seconds / 5:
                storage.shards.renew(lease)
                renewed = time.monotonic()
        except STORAGE_ERRORS:
            log.warning("cannot renew a lease", extra={"job_id": lease.job_id})
    stop.set()
    if not finished.wait(_GRACE_SECONDS):
        when_stuck()


def time_limit_problem(limit: float) -> Problem:
    detail = f"The job used its limit of {limit:,.0f} s of workers' time. Ask for less work."
    return Problem.of(422, "time_limit", detail)
