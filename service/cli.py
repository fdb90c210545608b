"""The `partita` command. Each subcommand imports what it needs, so that `--help` is quick."""

import gc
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
Url = Annotated[
    str | None, typer.Option(help="A running service to use. Its key is PARTITA_API_KEY.")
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
    # Before and after a server's own handler, the signal should still end the process cleanly.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())


@app.command()
def run(
    method: str,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="FILE NAME=VALUE...", help="FILE may be an id like example:stamps."),
    ] = None,
    url: Url = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result object.")] = False,
    out: Annotated[
        Path | None, typer.Option(help="A directory for the tables and the report.")
    ] = None,
    seed: int = 0,
    read: Annotated[list[str] | None, typer.Option(help="How to read FILE, as in sheet=2.")] = None,
    each_column: Annotated[str | None, typer.Option(help="Once for each of a,b,c or *.")] = None,
    each_group: Annotated[str | None, typer.Option(help="Once for each value of a column.")] = None,
    workers: Workers = None,
) -> None:
    """Run one analysis."""
    from service.terminal.commands import present, reporting_errors, run_analysis
    from service.terminal.connection import connect

    columns = each_column if each_column in (None, "*") else str(each_column).split(",")
    each = {"columns": columns, "group": each_group} if each_column or each_group else None
    examples = any("example:" in word for word in words or [])
    with reporting_errors(), connect(url, workers or _cores(), examples) as client:
        if out:
            out.mkdir(parents=True, exist_ok=True)
        job = run_analysis(client, method, words or [], read or [], {"seed": seed, "each": each})
        present(job, as_json, out)


@app.command()
def methods(name: Annotated[str | None, typer.Argument()] = None, url: Url = None) -> None:
    """List the methods, or explain one."""
    from service.terminal.commands import list_methods, reporting_errors
    from service.terminal.connection import connect

    with reporting_errors(), connect(url, workers=0, examples=False) as client:
        list_methods(client, name)


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs API keys.")] = "127.0.0.1",
    port: int = 8000,
    data_dir: DataDir = None,
    workers: Workers = None,
) -> None:
    """Run the API and, unless PARTITA_BROKER_URL is set, a pool of workers."""
    gc.disable()  # importing leaves little to collect; the server turns it on again
    from service.settings import is_loopback
    from workers.fork_server import start_fork_server

    settings = _settings(data_dir)
    if not settings.api_keys and not is_loopback(host):
        _refuse(f"Listening on {host} would let anyone in. Set PARTITA_API_KEYS first.")
    if not settings.broker_url:
        start_fork_server(warm=True)
    from engine import catalog
    from service.server import make_server

    dict(catalog.methods())  # loads them now, or a method's first job would wait
    server = make_server(settings, workers or _cores(), host=host, port=port)
    server.run()
    if not server.started:
        raise typer.Exit(1)


@app.command()
def worker(data_dir: DataDir = None, workers: Workers = None) -> None:
    """Run a Celery worker for the API that shares its PARTITA_BROKER_URL."""
    gc.disable()  # until the engine is loaded
    from workers.celery_worker import run_celery_worker

    settings = _settings(data_dir)
    if not settings.broker_url:
        _refuse("Set PARTITA_BROKER_URL. Without a broker, `partita serve` runs its own workers.")
    run_celery_worker(settings, settings.broker_url, workers or _cores())


@app.command("compile")
def compile_kernels() -> None:
    """Compile the kernels and the source now, so that workers start at once."""
    from compileall import compile_dir
    from concurrent.futures import ProcessPoolExecutor

    from engine.catalog import load_package, packages

    for package in ("engine", "workers", "service"):
        compile_dir(Path(__file__).parents[1] / package, quiet=2)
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


def _settings(data_dir: Path | None) -> Settings:
    from pydantic import ValidationError

    from service.settings import Settings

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
