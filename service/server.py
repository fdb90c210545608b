"""The application under uvicorn."""

import gc
import socket
from typing import Any

import pyarrow as pa
import uvicorn

from service.app import create_app
from service.settings import Settings
from workers.logs import configure_logging


def make_server(
    settings: Settings, local_workers: int, examples: bool = True, **address: Any
) -> uvicorn.Server:
    configure_logging(settings.log_level)
    # Unlike a worker, this process has no cap on its memory. With the system's allocator, a large
    # upload takes longer and peaks higher.
    pa.set_memory_pool(pa.mimalloc_memory_pool())
    app = create_app(settings, local_workers, examples)

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            gc.freeze()  # a full collection of everything imported would stall requests
            gc.enable()
            if self.started and not self.config.uds:
                print(f"Partita is at http://{self.config.host}:{self.config.port}", flush=True)

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.watcher.close()
            await super().shutdown(sockets)

    return Server(
        uvicorn.Config(
            app,
            lifespan="on",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=5,
            **address,
        )
    )
