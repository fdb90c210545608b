"""From a file to the blobs of a dataset."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq

from engine.core.arrays import BoolVector
from service.datasets.receiving import Upload
from service.reading import INFERRED, USUAL_LIMITS, read_file
from service.reading.options import ReadOptions
from service.settings import TableLimits
from workers.blob_files import sync
from workers.blobs import Blobs
from workers.records import DatasetContent
from workers.tables import parquet_bytes, store_table


def ingest(
    blobs: Blobs,
    upload: Upload,
    options: ReadOptions = INFERRED,
    limits: TableLimits = USUAL_LIMITS,
) -> DatasetContent:
    """Nothing is stored unless the whole file can be read."""
    with ThreadPoolExecutor(1) as beside:
        syncing = beside.submit(sync, upload.scratch_file)
        reading = read_file(upload.scratch_file, options, limits)
        syncing.result()
    table = store_table(blobs, reading.compact, lambda: reading.profile)
    blobs.put_digested({upload.digest: upload.scratch_file})
    return DatasetContent(
        name=upload.name,
        original=upload.digest,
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
