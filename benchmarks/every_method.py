"""Every method's example at a usual size and at ten times that, through each interface."""

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.csv

from benchmarks.enlarged import enlarged
from benchmarks.harness import peak_memory, timed
from engine.catalog import methods
from engine.core.dataset import Dataset
from engine.core.method import analyse
from service.jobs.limits import measured_slowness
from service.reading import read_file
from tests.support.api import Api
from tests.support.data import example_job
from tests.support.servers import serve

SIZES = (2_000, 20_000)
HEADER = [
    *("method", "data", "engine, s", "HTTP, s", "command with `--url`, s", "without, s"),
    *("estimate over engine", "added memory, MB"),
]
_LONGEST_SECONDS = 2  # a job that takes longer is timed once


def measure(api: Api, name: str, size: int, path: Path) -> list[str]:
    method, data = example_job(methods()[name])
    params, files, dataset = dict(method.about.example.params), [], None
    typed = params.copy()  # on the command line, another dataset is a file
    if len(data):
        reads = method.resolved(data.profile).reads(data.profile)
        for parameter, link in list(params.items()):
            if link in method.links():
                other = path.with_name("other.csv")
                pyarrow.csv.write_csv(enlarged(data.linked[link], reads, size, 1), other)
                params[parameter], typed[parameter] = api.upload(other.read_bytes()), str(other)
                data = replace(data, linked={params[parameter]: _read(other)})
        pyarrow.csv.write_csv(enlarged(data, reads, size, 0), path)
        files, dataset = [str(path)], api.upload(path.read_bytes())
        method, data = type(method)(**params), replace(_read(path), linked=data.linked)
    shape = f"{len(data):,} x {data.table.num_columns}" if len(data) else "none"

    worker = api.process.descendants()[-1]
    Path(f"/proc/{worker.pid}/clear_refs").write_text("5")  # forgets the peak
    before = worker.memory_info().rss
    answer = api.submit(name, dataset, **params, headers={"Prefer": "wait=60"})
    api.finish(answer)
    peak = peak_memory(worker.pid)
    repeats = 3 if answer.elapsed.total_seconds() < _LONGEST_SECONDS else 1
    engine, _ = timed(lambda: analyse(method, data), repeats)
    http, _ = timed(lambda: api.run(name, dataset, **params), repeats)
    words = [
        f"{key}={value if isinstance(value, str) else json.dumps(value)}"
        for key, value in typed.items()
    ]
    command = [sys.executable, "-m", "service", "run", name, *files, *words]

    def in_terminal(*options: str) -> float:
        run = partial(subprocess.run, [*command, *options], check=True, capture_output=True)
        return timed(run, 1)[0]

    terminal = in_terminal("--url", str(api.base_url))
    estimate = method.resolved(data.profile).cost(data.profile).seconds * measured_slowness()
    times = (f"{seconds:.2g}" for seconds in (engine, http, terminal, in_terminal()))
    return [shape, *times, f"{estimate / engine:.1f}", f"{max(peak - before, 0) / 1e6:.0f}"]


def _read(path: Path) -> Dataset:
    reading = read_file(path)
    return Dataset.of(reading.table, reading.profile)


def rows(names: list[str]) -> Iterator[list[str]]:
    with TemporaryDirectory() as directory, serve(f"{directory}/data") as api:
        for name in names:
            sizes = SIZES if methods()[name].about.example.dataset else SIZES[:1]
            measured = [measure(api, name, size, Path(directory) / "data.csv") for size in sizes]
            yield [f"`{name}`", *map(" / ".join, zip(*measured, strict=True))]
