"""Tables as Parquet blobs."""

from collections.abc import Sequence
from functools import lru_cache

import pyarrow as pa
import pyarrow.parquet as pq

from engine.core.dataset import Dataset
from engine.core.profile import Profile
from workers.blobs import Blobs, digest_of, digest_while_writing
from workers.records import StoredTable

_CELLS_PER_GROUP = 2_000_000  # what a page of rows has to decode
_TEXT = pa.string(), pa.dictionary(pa.int32(), pa.string())


def write_parquet(table: pa.Table, sink: object) -> None:
    """Dictionary-encoded text is written faster, and is read back as plain text."""
    rows = max(_CELLS_PER_GROUP // max(table.num_columns, 1), 2000)
    encoded = [at for at, field in enumerate(table.schema) if pa.types.is_dictionary(field.type)]
    for at in encoded:
        if len(table[at].chunk(0).dictionary) > rows:  # each group would get all of it
            table = table.set_column(at, table.field(at).name, table[at].cast(pa.string()))
    pq.write_table(
        table,
        sink,
        row_group_size=rows,
        # Numbers gain little from either, and are written several times faster without.
        compression="none",
        use_dictionary=[field.name for field in table.schema if field.type in _TEXT],
        write_statistics=False,
        store_schema=not encoded,
    )


def parquet_bytes(table: pa.Table) -> bytes:
    write_parquet(table, sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


def store_table(blobs: Blobs, table: pa.Table, profile: Profile) -> StoredTable:
    described = profile.model_dump_json().encode()
    with blobs.files.scratch_file() as path:
        parquet = digest_while_writing(path, lambda: write_parquet(table, path))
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
