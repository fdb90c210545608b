"""From a file to the blobs of a dataset."""

from pathlib import Path

from service.reading import read_file
from workers.blobs import Blobs
from workers.records import DatasetContent
from workers.tables import store_table


def ingest(blobs: Blobs, scratch_file: Path, name: str | None) -> DatasetContent:
    """Nothing is stored unless the whole file can be read."""
    reading = read_file(scratch_file)
    table = store_table(blobs, reading.table, reading.profile)
    (original,) = blobs.put(scratch_file)
    return DatasetContent(name=name, original=original, table=table, notes=reading.notes)
