"""A client for a running service, or for one that lives as long as the command."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import httpx

from service.client import Client
from workers.fork_server import start_fork_server


@contextmanager
def connect(url: str | None, workers: int, examples: bool) -> Iterator[Client]:
    if url:
        with Client(url, os.environ.get("PARTITA_API_KEY"), patience=5) as client:
            yield client
        return

    if workers:
        start_fork_server(warm=False)
    from service.server import make_server
    from service.settings import Settings

    with TemporaryDirectory() as directory:
        # The limits may come from the environment, but nothing that points to shared storage.
        settings = Settings(
            data_dir=Path(directory),
            database_url=None,
            blob_url=None,
            broker_url=None,
            api_keys={},
            log_level="critical",
        )
        # A socket in a private directory, which no other user can reach.
        socket = f"{directory}/socket"
        server = make_server(settings, workers, examples, uds=socket)
        thread = Thread(target=server.run, daemon=True)
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.005)
            with Client(
                "http://localhost", patience=0, transport=httpx.HTTPTransport(uds=socket)
            ) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()
