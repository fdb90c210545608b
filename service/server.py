"""The application under uvicorn."""

import gc
import socket
import sys

import uvicorn

from service.app import create_app
from service.settings import Settings


def run_server(settings: Settings, host: str, port: int, local_workers: int) -> None:
    app = create_app(settings, local_workers)

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            gc.freeze()  # a full collection of everything imported would stall requests
            if self.started and sys.stderr.isatty():
                print(f"Partita is at http://{host}:{port}/docs", file=sys.stderr)

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            app.state.watcher.close()
            await super().shutdown(sockets)

    config = uvicorn.Config(
        app,
        host=host,
        port=port,
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    server = Server(config)
    server.run()
    if not server.started:
        raise SystemExit(1)
