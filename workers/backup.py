"""A consistent copy of a live data directory."""

import shutil
from pathlib import Path

from sqlalchemy import select

from workers.database import Database
from workers.schema import blob_holders
from workers.storage import Storage


def back_up(storage: Storage, destination: Path) -> None:
    """Write a data directory that `partita serve` opens as it is.

    The database goes first: the grace period keeps every blob that its copy refers to.
    """
    (destination / "blobs").mkdir(parents=True)
    destination.chmod(0o700)
    storage.database.copy_to(destination / "partita.db")
    settings = storage.settings.model_copy(update={"data_dir": destination, "database_url": None})
    copy = Database(settings)
    for (digest,) in copy.read(select(blob_holders.c.digest).distinct()):
        shutil.copyfile(storage.blobs.path(digest), destination / "blobs" / digest)
    copy.engine.dispose()
