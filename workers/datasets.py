"""Dataset records."""

import time
from contextlib import suppress

from sqlalchemy import delete, insert, select
from sqlalchemy.exc import IntegrityError

from workers.blobs import hold, let_go
from workers.database import Database
from workers.paging import Cursor, page
from workers.records import DatasetContent, DatasetRecord, new_id
from workers.schema import datasets

_EVERYONE = ""  # owns the bundled datasets; no key can have this name
_RECORDS = select(datasets.c.id, datasets.c.created_at, datasets.c.content)


class Datasets:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, owner: str, content: DatasetContent) -> DatasetRecord:
        record = DatasetRecord(id=new_id("data"), created_at=time.time(), content=content)
        self._insert(owner, record)
        return record

    def add_shared(self, id: str, content: DatasetContent) -> None:
        """A dataset that everyone sees, after their own."""
        with suppress(IntegrityError):  # another process was first
            self._insert(_EVERYONE, DatasetRecord(id=id, created_at=0, content=content))

    def shared_ids(self) -> set[str]:
        query = select(datasets.c.id).where(datasets.c.owner == _EVERYONE)
        return {id for (id,) in self._database.read(query)}

    def get(self, owner: str, id: str) -> DatasetRecord | None:
        visible = datasets.c.owner.in_([owner, _EVERYONE])
        rows = self._database.read(_RECORDS.where(datasets.c.id == id, visible))
        return DatasetRecord(**rows[0]._asdict()) if rows else None

    def page(self, owner: str | None, after: Cursor | None, limit: int) -> list[DatasetRecord]:
        """With no `owner`, only the shared ones."""
        visible = _RECORDS.where(datasets.c.owner.in_([owner or _EVERYONE, _EVERYONE]))
        rows = self._database.read(page(visible, datasets, after, limit))
        return [DatasetRecord(**row._asdict()) for row in rows]

    def delete(self, id: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(delete(datasets).where(datasets.c.id == id))
            let_go(connection, id)

    def expire(self, before: float) -> None:
        old = (datasets.c.created_at < before) & (datasets.c.owner != _EVERYONE)
        for (id,) in self._database.read(select(datasets.c.id).where(old)):
            self.delete(id)

    def _insert(self, owner: str, record: DatasetRecord) -> None:
        with self._database.transaction() as connection:
            connection.execute(insert(datasets), {"owner": owner, **vars(record)})
            hold(connection, record.id, record.content.blobs)
