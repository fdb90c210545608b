"""What the API needs of a back end, and the reaper that makes up for lost messages."""

from typing import Protocol

from workers.periodic import Periodic
from workers.storage import Storage

# A woken worker carries on until the queue is empty, so more messages than workers add nothing.
MOST_WAKES = 128


class Backend(Protocol):
    def wake(self, workers: int) -> None:
        """Tell idle workers that there is work. Never blocks and never fails."""

    def wake_again(self, workers: int) -> None:
        """Likewise, unless earlier messages still wait to be taken."""

    def is_reachable(self) -> bool: ...

    def close(self) -> None: ...


def open_backend(storage: Storage, local_workers: int) -> Backend:
    if storage.settings.broker_url:
        from workers.celery_backend import CeleryBackend

        return CeleryBackend(storage.settings.broker_url)
    from workers.local_pool import LocalPool

    return LocalPool(storage.settings, local_workers)


def start_reaper(storage: Storage, backend: Backend) -> Periodic:
    """Call workers to the shards that nobody claimed, and to those whose lease ran out."""

    def reap() -> None:
        if available := storage.shards.available():
            backend.wake_again(available)

    return Periodic(reap, 1.0)
