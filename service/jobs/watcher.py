"""Tells waiting requests that their job has changed, with one query for them all."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, field

from anyio import to_thread

from workers.database import STORAGE_ERRORS
from workers.jobs import Jobs
from workers.records import JobRecord, Status

State = tuple[Status, float]

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.002, 0.1


@dataclass(eq=False)
class _Watch:
    job_id: str
    state: State | None  # None once the job is deleted or the service is closing
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class Watcher:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._watches: set[_Watch] = set()
        self._arrived = asyncio.Event()
        self._newest = 0.0
        self._poller = asyncio.create_task(self._poll())

    async def changes(self, job: JobRecord) -> AsyncGenerator[Status]:
        """Yields whenever the job's status or progress changes, until it ends or is deleted."""
        watch = _Watch(job.id, (job.status, job.progress))
        self._watches.add(watch)
        self._newest = time.monotonic()
        self._arrived.set()
        status = job.status
        try:
            while not (status.is_final or self._poller.done()):
                await watch.changed.wait()
                watch.changed.clear()
                if watch.state is None:
                    return
                yield (status := watch.state[0])
        finally:
            self._watches.discard(watch)

    def close(self) -> None:
        """Release everyone, so that shutting down waits for no long poll or event stream."""
        self._poller.cancel()
        self._update(list(self._watches), {})

    async def _poll(self) -> None:
        while True:
            # Small jobs end within milliseconds; the longer the wait, the less a delay matters.
            pause = min(
                max((time.monotonic() - self._newest) / 20, _SHORTEST_PAUSE), _LONGEST_PAUSE
            )
            self._arrived.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._arrived.wait(), pause if self._watches else None)
                await asyncio.sleep(_SHORTEST_PAUSE)
            if watches := list(self._watches):
                ids = {watch.job_id for watch in watches}
                with suppress(*STORAGE_ERRORS):
                    self._update(watches, await to_thread.run_sync(self._jobs.states, ids))

    def _update(self, watches: list[_Watch], states: dict[str, State]) -> None:
        for watch in watches:
            if (state := states.get(watch.job_id)) != watch.state:
                watch.state = state
                watch.changed.set()
