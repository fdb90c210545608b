"""Lists of records, a page at a time."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import Depends, Query

from workers.paging import Cursor
from workers.records import DatasetRecord, JobRecord

Limit = Annotated[int, Query(ge=1, le=1000)]


async def _after(
    cursor: Annotated[
        str | None,
        Query(pattern=r"^[0-9]{1,12}\.[0-9]+~[a-z0-9_:]+$", description="A page's `next_cursor`."),
    ] = None,
) -> Cursor | None:
    if cursor is None:
        return None
    created_at, id = cursor.split("~")
    return Cursor(float(created_at), id)


After = Annotated[Cursor | None, Depends(_after)]


def next_cursor(records: Sequence[DatasetRecord | JobRecord], limit: int) -> str | None:
    """Of a page that was fetched with one record to spare."""
    if len(records) <= limit:
        return None
    return f"{records[limit - 1].created_at!r}~{records[limit - 1].id}"
