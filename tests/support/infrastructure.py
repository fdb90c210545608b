"""Redis, PostgreSQL and S3 of the tests' own. A test that needs a missing one skips."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest

from tests.support.servers import Process, free_port


def program(name, *more_directories):
    path = os.pathsep.join([*map(str, more_directories), os.environ["PATH"]])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not installed")


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Redis(Process):
    def __init__(self, directory, options=("--save", "")):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        command = [program("redis-server"), *options, "--bind", "127.0.0.1", "--port", self.port]
        super().__init__(command, directory / "redis.log", cwd=directory)

    def start(self):
        super().start().wait_for(lambda: listens(self.port))
        return self


class Postgres(Process):
    def __init__(self, directory):
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._bin = Path(program("initdb", *versions)).parent
        self.port = free_port()
        self.url = self.url_of("partita")
        # PostgreSQL refuses to run as root.
        options = {"user": "nobody" if os.geteuid() == 0 else None, "cwd": directory}
        shutil.chown(directory, options["user"] or os.geteuid())
        initdb = [self._bin / "initdb", "-D", "data", "-U", "partita", "-A", "trust", "-E", "UTF8"]
        subprocess.run([*initdb, "--no-sync"], check=True, capture_output=True, **options)
        command = [
            self._bin / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            self.port,
            "-k",
            "",
        ]
        super().__init__(command, Path(directory) / "postgres.log", **options)

    def url_of(self, database):
        return f"postgresql://partita@127.0.0.1:{self.port}/{database}"

    def client(self, name, *arguments, check=True):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-U", "partita"]
        return subprocess.run(
            [self._bin / name, *address, *arguments], check=check, capture_output=True
        )

    def start(self):
        super().start().wait_for(lambda: self.client("pg_isready", check=False).returncode == 0)
        return self

    def stop(self):
        self.popen.send_signal(signal.SIGQUIT)  # at once, as in a crash
        return self.popen.wait(30)


@contextmanager
def postgres():
    with TemporaryDirectory() as directory, Postgres(directory) as server:
        server.client("createdb", "partita")
        yield server


@contextmanager
def s3(directory):
    """Yields the settings for a bucket in moto. With them, the client calls no other address."""
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    with Process(command, directory / "moto.log") as server:
        server.wait_for(lambda: listens(port))
        httpx.put(
            f"http://127.0.0.1:{port}/partita", timeout=60, trust_env=False
        ).raise_for_status()
        query = f"endpoint_override=127.0.0.1:{port}&scheme=http&region=us-east-1"
        yield {
            "blob_url": f"s3://partita/blobs?{query}",
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
