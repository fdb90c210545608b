"""The back end that needs only Python: child processes of the API, woken by a semaphore."""

import logging
import multiprocessing
import os
import signal
from multiprocessing.process import BaseProcess
from multiprocessing.synchronize import Semaphore
from threading import Event, Lock, Thread

from workers.logs import configure_logging
from workers.periodic import Periodic
from workers.settings import WorkerSettings

_DRAIN_SECONDS = 20

log = logging.getLogger(__name__)


class LocalPool:
    def __init__(self, settings: WorkerSettings, size: int) -> None:
        self._context = multiprocessing.get_context("forkserver")  # see `start_fork_server`
        self._settings, self._size = settings, size
        # Unlike a queue's lock, a semaphore survives the death of a process that waits on it.
        self._bell = self._context.Semaphore(0)
        self._children: list[BaseProcess] = []
        self._closed, self._lock = False, Lock()
        self._supervisor = Periodic(self._replace_dead, 0.1)

    def wake(self, workers: int) -> None:
        _ring(self._bell, min(workers, self._size))

    def wake_again(self, workers: int) -> None:
        for _ in range(self._size):
            self._bell.acquire(block=False)
        self.wake(workers)

    def is_reachable(self) -> bool:
        return True

    def close(self) -> None:
        """Let the running shards finish. One that takes too long is left to its lease."""
        with self._lock:
            self._closed = True
        self._supervisor.stop()
        for child in self._children:
            child.terminate()
        _ring(self._bell, self._size)  # or idle workers would notice only after their time-out
        for child in self._children:
            child.join(_DRAIN_SECONDS / len(self._children))
        for child in self._children:
            child.kill()

    def _replace_dead(self) -> None:
        with self._lock:
            for child in [child for child in self._children if not child.is_alive()]:
                log.warning("a worker ended", extra={"status": child.exitcode})
                self._children.remove(child)
            while len(self._children) < self._size and not self._closed:
                child = self._context.Process(
                    target=_serve, args=(self._settings, self._bell, self._size), daemon=True
                )
                child.start()
                self._children.append(child)


def _ring(bell: Semaphore, times: int) -> None:
    for _ in range(times):
        bell.release()


def _serve(settings: WorkerSettings, bell: Semaphore, size: int) -> None:
    from workers.worker import Worker

    configure_logging(settings.log_level)
    draining = Event()
    signal.signal(signal.SIGTERM, lambda *_: draining.set())
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the API, which drains the pool
    Thread(target=_end_with_parent, daemon=True).start()
    worker = Worker(settings, lambda workers: _ring(bell, min(workers, size - 1)), draining.is_set)
    worker.work()
    while not draining.is_set():
        if bell.acquire(timeout=0.2):
            worker.work()
    worker.leave()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
