"""The `partita` command. Each subcommand imports what it needs, so that `--help` is quick."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

if TYPE_CHECKING:
    from service.settings import Settings

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

DataDir = Annotated[
    Path | None, typer.Option(help="Where data is kept.", show_default="partita-data")
]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Worker processes.", show_default="one per core")
]


@app.callback()
def main() -> None:
    """Classification and data-analysis jobs over HTTP."""
    # These are read when NumPy and pyarrow are first imported. Parallelism comes from shards;
    # BLAS threads on top of them made two workers twenty times slower.
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # Arrow's own allocator reserves a gigabyte up front, which would count against the memory cap.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs API keys.")] = "127.0.0.1",
    port: int = 8000,
    data_dir: DataDir = None,
    workers: Workers = None,
) -> None:
    """Run the API and, unless PARTITA_BROKER_URL is set, a pool of workers."""
    from service.access import is_loopback
    from service.server import run_server

    settings = _settings(data_dir)
    if not settings.api_keys and not is_loopback(host):
        _refuse(f"Listening on {host} would let anyone in. Set PARTITA_API_KEYS first.")
    run_server(settings, host, port, workers or _cores())


@app.command()
def worker(data_dir: DataDir = None, workers: Workers = None) -> None:
    """Run a Celery worker for the API that shares its PARTITA_BROKER_URL."""
    from workers.celery_worker import run_celery_worker

    settings = _settings(data_dir)
    if not settings.broker_url:
        _refuse("Set PARTITA_BROKER_URL. Without a broker, `partita serve` runs its own workers.")
    run_celery_worker(settings, settings.broker_url, workers or _cores())


@app.command("compile")
def compile_kernels() -> None:
    """Compile the engine's kernels now, so that workers start at once."""
    from concurrent.futures import ProcessPoolExecutor

    from engine.catalog import load_package, packages

    with ProcessPoolExecutor(_cores()) as pool:
        list(pool.map(load_package, packages()))


@app.command()
def backup(destination: Path, data_dir: DataDir = None) -> None:
    """Copy a data directory, in use or not, to a new one that `serve` opens as it is."""
    from workers.backup import back_up
    from workers.storage import Storage

    settings = _settings(data_dir)
    if settings.database_url or not (settings.data_dir / "partita.db").exists():
        _refuse(f"No SQLite database is in use in {settings.data_dir}. For PostgreSQL use pg_dump.")
    if destination.exists():
        _refuse(f"{destination} exists; name a new directory.")
    back_up(Storage(settings), destination)


def _settings(data_dir: Path | None) -> "Settings":
    from pydantic import ValidationError

    from service.settings import Settings
    from workers.logs import configure_logging

    configure_logging()
    # Before and after the server's own handler, a signal should still end the process cleanly.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        return Settings(data_dir=data_dir) if data_dir else Settings()
    except ValidationError as error:
        # Not the error's own text, which quotes values that may be secret.
        first = error.errors()[0]
        name = f"PARTITA_{first['loc'][0]}: ".upper() if first["loc"] else ""
        _refuse(f"{name}{first['msg'].removeprefix('Value error, ')}")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _refuse(reason: str) -> NoReturn:
    typer.echo(reason, err=True)
    raise typer.Exit(2)
