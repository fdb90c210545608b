"""From a file to the blobs of a dataset."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from engine.core.arrays import BoolVector
from service.reading import INFERRED, USUAL_LIMITS, read_file
from service.reading.options import ReadOptions
from service.settings import TableLimits
from workers.blob_files import sync
from workers.blobs import Blobs, digest_of
from workers.records import DatasetContent
from workers.tables import parquet_bytes, store_table


def ingest(
    blobs: Blobs,
    scratch_file: Path,
    name: str | None,
    options: ReadOptions = INFERRED,
    limits: TableLimits = USUAL_LIMITS,
) -> DatasetContent:
    """Nothing is stored unless the whole file can be read."""

    def digest_and_sync() -> str:
        sync(scratch_file)
        return digest_of(scratch_file)

    with ThreadPoolExecutor(1) as beside:  # these take half as long as the parsing
        original = beside.submit(digest_and_sync)
        reading = read_file(scratch_file, options, limits)
        table = store_table(blobs, reading.compact, reading.profile)
    blobs.put_digested({original.result(): scratch_file})
    return DatasetContent(
        name=name,
        original=original.result(),
        table=table,
        notes=reading.notes,
        options=options.model_dump(include=set(ReadOptions.model_fields), exclude_defaults=True),
        kept_rows=store_kept_rows(blobs, reading.kept_rows),
    )


def store_kept_rows(blobs: Blobs, kept: BoolVector | None) -> str | None:
    return None if kept is None else blobs.put(parquet_bytes(pa.table({"kept": kept})))[0]


def load_kept_rows(blobs: Blobs, digest: str) -> BoolVector:
    with pq.ParquetFile(blobs.path(digest)) as file:
        return file.read(use_threads=False)["kept"].to_numpy()
