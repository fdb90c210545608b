"""Newest-first pages of records."""

from typing import Any, NamedTuple

from sqlalchemy import Select, Table, tuple_

AnySelect = Select[*tuple[Any, ...]]


class Cursor(NamedTuple):
    """The last record of the page before."""

    created_at: float
    id: str


def page(query: AnySelect, table: Table, after: Cursor | None, limit: int) -> AnySelect:
    if after:
        query = query.where(tuple_(table.c.created_at, table.c.id) < tuple(after))
    return query.order_by(table.c.created_at.desc(), table.c.id.desc()).limit(limit)
