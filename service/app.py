"""The application: its routes, and what runs beside them."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from functools import partial

import anyio
import pyarrow as pa
from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

import engine
from service import links, methods, operations
from service.access import require_owner
from service.context import Service
from service.datasets import routes as datasets
from service.datasets.examples import install_examples
from service.errors import problem_response
from service.jobs import routes as jobs
from service.jobs.watcher import Watcher
from service.jobs.webhooks import deliver_webhooks
from service.middleware import guarded, recorded
from service.openapi import describe
from service.settings import Settings
from service.workbench.pages import add_workbench
from workers.backend import open_backend, start_reaper
from workers.periodic import Periodic
from workers.storage import Storage


def create_app(settings: Settings, local_workers: int, examples: bool = True) -> FastAPI:
    app = FastAPIOffline(
        title="Partita",
        version=engine.__version__,
        description="Upload a table, ask for an analysis, and fetch the result by job id.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        generate_unique_id_function=lambda route: route.name,
        lifespan=partial(_running, settings, local_workers, examples),
    )
    api = APIRouter(prefix="/v1", dependencies=[require_owner])
    for module in (jobs, datasets, methods, links):
        api.include_router(module.router)
    app.include_router(api)
    app.include_router(operations.router)
    add_workbench(app)
    app.openapi = partial(describe, app)  # type: ignore[method-assign]

    # These two have handlers of their own to replace; `guarded` answers for all the rest.
    app.add_exception_handler(HTTPException, problem_response)
    app.add_exception_handler(RequestValidationError, problem_response)
    app.add_middleware(guarded)
    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=["Location", "Retry-After", "Content-Disposition", "X-Request-Id"],
        )
    app.add_middleware(recorded)
    return app


@asynccontextmanager
async def _running(
    settings: Settings, local_workers: int, examples: bool, app: FastAPI
) -> AsyncIterator[dict[str, Service]]:
    storage = Storage(settings)
    storage.database.migrate()
    with ExitStack() as closing:
        closing.callback(storage.database.engine.dispose)
        backend = open_backend(storage, local_workers)
        closing.callback(backend.close)
        if examples:
            install_examples(storage)
        closing.callback(start_reaper(storage, backend).stop)
        closing.callback(Periodic(storage.clean, min(settings.blob_grace_seconds, 60)).stop)
        closing.callback(Periodic(_return_memory, 5).stop)
        app.state.watcher = watcher = Watcher(storage.jobs)
        closing.callback(watcher.close)
        service = Service(
            settings=settings,
            storage=storage,
            backend=backend,
            watcher=watcher,
            parsers=anyio.CapacityLimiter(2),
        )
        async with anyio.create_task_group() as background:
            if settings.webhook_hosts:
                background.start_soon(deliver_webhooks, storage.jobs, settings)
            yield {"service": service}
            background.cancel_scope.cancel()


def _return_memory() -> None:
    """Or the process would stay as large as its largest upload."""
    pa.allocate_buffer(1)  # mimalloc ignores a thread that has never asked it for any
    pa.default_memory_pool().release_unused()
