"""The bundled datasets, stored like uploads."""

import shutil

from engine.examples import CREDITS, example_path
from service.datasets.ingest import ingest
from service.datasets.receiving import Upload
from workers.blobs import digest_of
from workers.storage import Storage

EXAMPLE_PREFIX = "example:"


def example_id(name: str) -> str:
    return EXAMPLE_PREFIX + name


def install_examples(storage: Storage) -> None:
    installed = storage.datasets.shared_ids()
    for name, credit in CREDITS.items():
        if example_id(name) not in installed:
            with storage.blobs.files.scratch_file() as path:
                shutil.copyfile(example_path(name), path)
                content = ingest(storage.blobs, Upload(path, digest_of(path), name))
            credited = content.model_copy(update={"notes": [credit, *content.notes]})
            storage.datasets.add_shared(example_id(name), credited)
