import logging
from collections.abc import Callable
from threading import Event, Thread

log = logging.getLogger(__name__)


class Periodic:
    """Does a chore now and then at intervals, in a thread that outlasts the chore's failures."""

    def __init__(self, chore: Callable[[], None], seconds: float) -> None:
        self._stopped = Event()
        self._thread = Thread(target=self._repeat, args=(chore, seconds), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(timeout=1)

    def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        while True:
            try:
                chore()
            except Exception:
                log.exception("chore failed", extra={"chore": chore.__qualname__})
            if self._stopped.wait(seconds):
                return
