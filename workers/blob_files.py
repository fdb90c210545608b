"""Where blobs' bytes are kept: in a directory, or in S3 with a directory as its cache."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workers.settings import WorkerSettings

Content = bytes | Path


class DirectoryFiles:
    def __init__(self, directory: Path, settings: WorkerSettings) -> None:
        self.directory = directory
        self._settings = settings
        # On the same file system, so that a finished file can be linked into place.
        self._scratch = directory / "scratch"
        self._scratch.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def scratch_file(self) -> Iterator[Path]:
        path = self._scratch / secrets.token_hex(12)
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def path(self, digest: str) -> Path:
        return self.directory / digest

    def write(self, contents: dict[str, Content]) -> None:
        """Store durably. A `Path` must be a scratch file."""
        for digest, content in contents.items():
            if not (self.directory / digest).exists():
                self._place(digest, content)
        sync(self.directory)

    def delete(self, digest: str) -> None:
        (self.directory / digest).unlink(missing_ok=True)

    def tidy(self) -> None:
        """Remove what killed processes left half written."""
        for path, status in _oldest_first(self._scratch):
            if status.st_mtime < time.time() - self._settings.blob_grace_seconds:
                path.unlink(missing_ok=True)

    def _place(self, digest: str, content: Content) -> None:
        with self.scratch_file() as source:
            if isinstance(content, Path):
                source.hardlink_to(content)
            else:
                source.write_bytes(content)
            sync(source)
            source.replace(self.directory / digest)


class S3Files(DirectoryFiles):
    def __init__(self, url: str, settings: WorkerSettings) -> None:
        from pyarrow.fs import FileSystem

        super().__init__(settings.data_dir / "cache", settings)
        self._bucket, self._prefix = FileSystem.from_uri(url)

    def path(self, digest: str) -> Path:
        path = self.directory / digest
        try:
            os.utime(path)
        except FileNotFoundError:
            with (
                self.scratch_file() as download,
                self._bucket.open_input_stream(f"{self._prefix}/{digest}") as source,
            ):
                with download.open("wb") as sink:
                    shutil.copyfileobj(source, sink, 2**24)
                self._place(digest, download)
        return path

    def write(self, contents: dict[str, Content]) -> None:
        super().write(contents)
        for digest in contents:
            key = f"{self._prefix}/{digest}"
            # Uploading again could put a truncated object in place of a whole one.
            if self._bucket.get_file_info(key).size == self.path(digest).stat().st_size:
                continue
            with (
                self.path(digest).open("rb") as source,
                self._bucket.open_output_stream(key) as sink,
            ):
                shutil.copyfileobj(source, sink, 2**24)

    def delete(self, digest: str) -> None:
        super().delete(digest)
        with suppress(FileNotFoundError):
            self._bucket.delete_file(f"{self._prefix}/{digest}")

    def tidy(self) -> None:
        """Also trim the cache, by size and by age: it must not outlive deleted data for long."""
        super().tidy()
        cached = _oldest_first(self.directory)
        size = sum(status.st_size for _, status in cached)
        for path, status in cached:
            idle = time.time() - status.st_mtime
            too_full = size > self._settings.blob_cache_size and idle > 60
            if too_full or idle > self._settings.blob_grace_seconds:
                path.unlink(missing_ok=True)
                size -= status.st_size


def open_files(settings: WorkerSettings) -> DirectoryFiles:
    url = settings.blob_url
    if url and url.startswith("s3://"):
        return S3Files(url, settings)
    if url and "://" in (url := url.removeprefix("file://")):
        raise ValueError("PARTITA_BLOB_URL must be a directory, a file:// URL or an s3:// URL.")
    return DirectoryFiles(Path(url) if url else settings.data_dir / "blobs", settings)


def _oldest_first(directory: Path) -> list[tuple[Path, os.stat_result]]:
    files = []
    for path in directory.iterdir():
        with suppress(FileNotFoundError):  # another process is tidying too
            if path.is_file():
                files.append((path, path.stat()))
    return sorted(files, key=lambda file: file[1].st_mtime)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
