"""A job's data: a dataset, or another job's table with that job's data behind it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import pyarrow as pa
import pyarrow.parquet as pq

from engine.core.chaining import chained_profile, join, source_name
from engine.core.dataset import Dataset
from engine.core.profile import Profile
from engine.core.report import ROW
from workers.blobs import Blobs
from workers.records import StoredTable
from workers.tables import load_dataset, load_profile


def chain(blobs: Blobs, parquet: str, source: StoredTable | None) -> tuple[StoredTable, list[str]]:
    """A result's table as data, and the names of its own columns. Only a profile is written."""
    names = pq.read_schema(blobs.path(parquet)).names
    source = source if ROW in names else None
    (profile,) = blobs.put(_profile_json(blobs, parquet, source))
    return StoredTable(parquet=parquet, profile=profile, source=source), names


@lru_cache(maxsize=32)
def _profile_json(blobs: Blobs, parquet: str, source: StoredTable | None) -> bytes:
    with pq.ParquetFile(blobs.path(parquet)) as file:
        inherited = load_profile(blobs, source) if source else None
        return chained_profile(file.read(), inherited).model_dump_json().encode()


def profile_of(blobs: Blobs, table: StoredTable | None) -> Profile:
    return load_profile(blobs, table) if table else Profile(rows=0, columns=[])


def load_columns(blobs: Blobs, table: StoredTable | None, columns: Sequence[str]) -> Dataset:
    if table is None:
        return Dataset.of(pa.table({}))
    if table.source is None:
        return load_dataset(blobs, table, columns)
    own = set(pq.read_schema(blobs.path(table.parquet)).names)
    inherited = [name for name in columns if name not in own]
    names = [source_name(name, own) for name in inherited]
    source = load_columns(blobs, table.source, names) if names else None
    selected = dict.fromkeys([ROW, *(name for name in columns if name in own)])
    data = join(load_dataset(blobs, table, list(selected)), source, inherited)
    return replace(data, table=data.table.select(columns))


def load_linked(blobs: Blobs, tables: dict[str, StoredTable]) -> dict[str, Dataset]:
    return {
        reference: load_columns(blobs, table, load_profile(blobs, table).names)
        for reference, table in tables.items()
    }
