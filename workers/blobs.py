"""Content-addressed blobs, and who holds them.

A blob is collected once nothing holds it and it has not been touched for the grace period. Its row
is touched before its bytes are written, and stays locked while they are deleted, so storing the
same content again can never race with collecting it.
"""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from blake3 import blake3
from sqlalchemy import Connection, delete, exists, insert, select, update

from workers.blob_files import Content, open_files, sync
from workers.database import Database
from workers.schema import blob_holders, blobs
from workers.settings import WorkerSettings

_SYNCED_AT_ONCE = 2**23
new_digest = blake3  # SHA-256 would take a seventh of a large upload's work


class Blobs:
    def __init__(self, database: Database, settings: WorkerSettings) -> None:
        self.files = open_files(settings)
        self._database = database
        self._grace_seconds = settings.blob_grace_seconds

    def put(self, *contents: Content) -> list[str]:
        """Store bytes or scratch files, and return their digests."""
        digests = [digest_of(content) for content in contents]
        self.put_digested(dict(zip(digests, contents, strict=True)))
        return digests

    def put_digested(self, contents: dict[str, Content]) -> None:
        if contents:
            rows = [{"digest": digest, "touched_at": time.time()} for digest in sorted(contents)]
            self._database.upsert(blobs, rows)
            self.files.write(contents)

    def path(self, digest: str) -> Path:
        return self.files.path(digest)

    def read(self, digest: str) -> bytes:
        return self.path(digest).read_bytes()

    def collect(self) -> None:
        is_garbage = (blobs.c.touched_at < time.time() - self._grace_seconds) & ~exists().where(
            blob_holders.c.digest == blobs.c.digest
        )
        for (digest,) in self._database.read(select(blobs.c.digest).where(is_garbage)):
            with self._database.transaction() as connection:
                if connection.execute(
                    delete(blobs).where(blobs.c.digest == digest, is_garbage)
                ).rowcount:
                    self.files.delete(digest)


def hold(connection: Connection, holder: str, digests: Iterable[str]) -> None:
    if rows := [{"holder": holder, "digest": digest} for digest in sorted({*digests})]:
        connection.execute(insert(blob_holders), rows)


def let_go(connection: Connection, holder: str) -> None:
    """Start the grace period anew, for requests and backups that read the record just before."""
    held = select(blob_holders.c.digest).where(blob_holders.c.holder == holder)
    # In order, as `put` locks them, or the two could deadlock.
    for digest in sorted(connection.scalars(held)):
        connection.execute(
            update(blobs).where(blobs.c.digest == digest).values(touched_at=time.time())
        )
    connection.execute(delete(blob_holders).where(blob_holders.c.holder == holder))


def digest_of(content: Content) -> str:
    if isinstance(content, bytes):
        return new_digest(content).hexdigest()
    return new_digest().update_mmap(content).hexdigest()


def digest_while_writing(path: Path, write: Callable[[], None]) -> str:
    """`write` fills the new file from start to end, on another thread, and this one follows it."""
    digest, finished, synced = new_digest(), False, 0
    with path.open("x+b") as file, ThreadPoolExecutor(1) as beside:
        writing = beside.submit(write)
        while not finished:
            finished = bool(wait([writing], timeout=0.005).done)
            if file.tell() - synced > _SYNCED_AT_ONCE:  # so that little is left to wait for
                synced = file.tell()
                sync(path)
            while block := file.read(2**18):
                digest.update(block)
    writing.result()
    return digest.hexdigest()
