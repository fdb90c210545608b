"""The back end for deployment: messages to Celery workers through Redis."""

import logging
from queue import SimpleQueue
from threading import Thread

from celery import Celery
from redis import Redis, RedisError

from workers.backend import MOST_WAKES

QUEUE, TASK = "partita", "partita.work"
# Without these, publishing to a frozen Redis blocks for most of a minute.
_TIMEOUTS = {"socket_timeout": 2, "socket_connect_timeout": 2}

log = logging.getLogger(__name__)


def celery_app(broker_url: str) -> Celery:
    app = Celery("partita", broker=broker_url)
    app.conf.update(
        task_default_queue=QUEUE,
        # Leases drive retries. Late acknowledgement would add slow, repeated ones of its own.
        task_acks_late=False,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_transport_options={**_TIMEOUTS, "max_retries": 0},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_proc_alive_timeout=60,
    )
    return app


class CeleryBackend:
    def __init__(self, broker_url: str) -> None:
        self._app = celery_app(broker_url)
        self._redis = Redis.from_url(broker_url, retry=None, **_TIMEOUTS)
        self._requests: SimpleQueue[int] = SimpleQueue()
        Thread(target=self._publish, daemon=True).start()

    def wake(self, workers: int) -> None:
        self._requests.put(workers)

    def wake_again(self, workers: int) -> None:
        try:
            if not self._redis.llen(QUEUE):
                self.wake(workers)
        except RedisError:
            log.warning("the broker is unreachable")

    def is_reachable(self) -> bool:
        try:
            return bool(self._redis.ping())
        except RedisError:
            return False

    def close(self) -> None:
        self._redis.close()

    def _publish(self) -> None:
        while True:
            workers = self._requests.get()
            while not self._requests.empty():
                workers += self._requests.get()
            try:
                for _ in range(min(workers, MOST_WAKES)):
                    self._app.send_task(TASK)
            except Exception:
                log.warning("a message was not sent; the reaper will send it")
