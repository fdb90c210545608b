"""`partita worker`: a Celery worker whose one task is `Worker.work`."""

from ctypes import c_bool
from functools import cache
from multiprocessing.sharedctypes import RawValue

import billiard.pool
from celery import signals

from workers.celery_backend import TASK, CeleryBackend, celery_app
from workers.database import Database
from workers.logs import configure_logging
from workers.settings import WorkerSettings
from workers.worker import Worker


def run_celery_worker(settings: WorkerSettings, broker_url: str, processes: int) -> None:
    configure_logging(settings.log_level)
    database = Database(settings)
    database.migrate()
    database.engine.dispose()  # a connection must not cross a fork
    import workers.warm  # noqa: F401

    draining = RawValue(c_bool, False)

    @cache
    def worker() -> Worker:
        """Made in each child, after the fork."""
        return Worker(settings, CeleryBackend(broker_url).wake, lambda: draining.value)

    def work() -> None:
        worker().work()

    def drain(**_: object) -> None:
        draining.value = True

    # A receiver here keeps Celery from replacing our logging.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    signals.worker_process_init.connect(lambda **_: worker(), weak=False)
    signals.worker_process_shutdown.connect(lambda **_: worker().leave(), weak=False)
    signals.worker_shutting_down.connect(drain, weak=False)

    # A parent that is stopping may never count a child's last result, for which the child would
    # wait 30 s. Our tasks' results are in SQL, so ten tries of 0.1 s will do.
    billiard.pool.GUARANTEE_MESSAGE_CONSUMPTION_RETRY_LIMIT = 10

    app = celery_app(broker_url)
    app.task(name=TASK)(work)
    parent = app.Worker(
        concurrency=processes,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    parent.start()
    raise SystemExit(parent.exitcode)
