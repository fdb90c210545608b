"""Tables as Parquet blobs."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from engine.core.dataset import Dataset
from engine.core.profile import Profile
from workers.blobs import Blobs, digest_of, digest_while_writing
from workers.records import StoredTable

_CELLS_PER_GROUP = 2_000_000  # what a page of rows has to decode
_UNLIKE_ROWS = 2000  # if so many all differ, a dictionary would only slow the writer


def write_parquet(table: pa.Table, sink: object) -> None:
    """Dictionary-encoded text is read back as plain text, and bytes as 64-bit integers."""
    rows = max(_CELLS_PER_GROUP // max(table.num_columns, 1), 2000)
    given, fields = table.schema, list(table.schema)
    for at, field in enumerate(fields):
        if field.type == pa.int8():
            fields[at] = field.with_type(pa.int64())
        elif pa.types.is_dictionary(field.type) and len(table[at].chunk(0).dictionary) > rows:
            fields[at] = field.with_type(pa.string())  # each group would get all the levels
    stored = pa.schema(fields, given.metadata)
    with pq.ParquetWriter(
        sink,
        stored,
        # Other numbers gain little from either, and are written several times faster without.
        compression="none",
        use_dictionary=[field.name for field in given if _repeats(table[field.name])],
        column_encoding={
            each.name: "DELTA_BINARY_PACKED" for each in given if each.type == pa.int8()
        },
        write_statistics=False,
        store_schema=not any(map(pa.types.is_dictionary, stored.types)),
    ) as writer:
        for start in range(0, max(len(table), 1), rows):
            group = table[start : start + rows]
            writer.write_table(group if stored == given else group.cast(stored), rows)


def _repeats(values: pa.ChunkedArray) -> bool:
    if values.type == pa.string():
        return len(pc.unique(values[:_UNLIKE_ROWS])) < _UNLIKE_ROWS
    return pa.types.is_dictionary(values.type)


def parquet_bytes(table: pa.Table) -> bytes:
    write_parquet(table, sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


def store_table(blobs: Blobs, table: pa.Table, describe: Callable[[], Profile]) -> StoredTable:
    """The table is described while it is written."""
    with blobs.files.scratch_file() as path, ThreadPoolExecutor(1) as beside:
        profile = beside.submit(describe)
        parquet = digest_while_writing(path, lambda: write_parquet(table, path))
        described = profile.result().model_dump_json().encode()
        blobs.put_digested({parquet: path, (stored_profile := digest_of(described)): described})
    return StoredTable(parquet=parquet, profile=stored_profile)


@lru_cache(maxsize=32)
def load_profile(blobs: Blobs, table: StoredTable) -> Profile:
    return Profile.model_validate_json(blobs.read(table.profile))


def load_dataset(blobs: Blobs, table: StoredTable, columns: Sequence[str]) -> Dataset:
    with pq.ParquetFile(blobs.path(table.parquet)) as file:
        # By position: Parquet would take a dot in a name for a path.
        schema = file.schema_arrow
        positions = [schema.get_field_index(name) for name in columns]
        content = file.reader.read_all(column_indices=positions, use_threads=False)
    return Dataset.of(content, load_profile(blobs, table))
