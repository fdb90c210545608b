"""Everything that is stored, behind one handle."""

import time

from sqlalchemy import delete, func, select

from engine.core.sources import engine_digest
from workers.blobs import Blobs
from workers.database import Database
from workers.datasets import Datasets
from workers.jobs import Jobs
from workers.schema import workers
from workers.settings import WorkerSettings
from workers.shards import Shards


class Storage:
    def __init__(self, settings: WorkerSettings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.blobs = Blobs(self.database, settings)
        self.datasets = Datasets(self.database)
        self.jobs = Jobs(self.database)
        self.shards = Shards(self.database, settings.lease_seconds)

    def report_alive(self, worker: str) -> None:
        until = time.time() + self.settings.lease_seconds
        self.database.upsert(
            workers, [{"id": worker, "engine": engine_digest(), "alive_until": until}]
        )

    def report_gone(self, worker: str) -> None:
        with self.database.transaction() as connection:
            connection.execute(delete(workers).where(workers.c.id == worker))

    def live_workers(self) -> int:
        query = select(func.count()).where(workers.c.alive_until > time.time())
        return self.database.read(query)[0][0]

    def clean(self) -> None:
        """Apply the retention period, if there is one, and free what nothing refers to."""
        if self.settings.retention_days:
            before = time.time() - self.settings.retention_days * 86400
            self.jobs.expire(before)
            self.datasets.expire(before)
        with self.database.transaction() as connection:
            connection.execute(delete(workers).where(workers.c.alive_until < time.time()))
        self.blobs.collect()
        self.blobs.files.tidy()
