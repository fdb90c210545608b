"""Reading CSV, alone and through HTTP, beside pyarrow's own typed read on one thread."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Comparison, peak_memory, timed
from service.reading import read_file
from tests.support.api import Api
from tests.support.servers import serve

_REPEATS = 5


def observations(seed: int, rows: int = 1_160_000) -> pa.Table:
    random = np.random.default_rng(seed)
    columns = {f"x{at}": random.normal(size=rows).round(6) for at in range(6)}
    return pa.table(
        {
            **columns,
            "gappy": pa.array(random.normal(size=rows).round(6), mask=random.random(rows) < 0.05),
            "count": random.integers(0, 1000, rows),
            "group": pa.array(["alpha", "beta", "gamma"]).take(random.integers(0, 3, rows)),
            "day": pa.array(random.integers(0, 20_000, rows, dtype=np.int32)).cast(pa.date32()),
        }
    )


def matrix(seed: int, rows: int, columns: int) -> pa.Table:
    values = np.random.default_rng(seed).random((columns, rows)).round(6)
    return pa.table({f"x{at}": column for at, column in enumerate(values)})


def survey(seed: int, rows: int = 1_100_000) -> pa.Table:
    random = np.random.default_rng(seed)
    words = pa.array([random.bytes(7).hex() + "s" for _ in range(5000)])
    answers = {f"q{n}": words.take(random.integers(0, n, rows)) for n in (3, 10, 50, 500, 5000)}
    return pa.table({"id": [f"person{number}" for number in range(rows)], **answers})


def gaps(seed: int, rows: int = 1_200_000) -> pa.Table:
    random = np.random.default_rng(seed)
    values = random.normal(50, 9, (8, rows)).round(6)
    texts = (pa.array(each, mask=random.random(rows) < 0.03).cast(pa.string()) for each in values)
    return pa.table({f"x{at}": each.fill_null("NA") for at, each in enumerate(texts)})


def digits(seed: int, rows: int = 1_000_000) -> pa.Table:
    answers = np.random.default_rng(seed).integers(1, 6, (50, rows), dtype=np.int8)
    return pa.table({f"q{at}": each for at, each in enumerate(answers)})


def measure(api: Api) -> Iterator[Comparison]:
    shapes: dict[str, Callable[[int], pa.Table]] = {
        "100 MB of observations": observations,
        "100 MB of numbers with `NA`": gaps,
        "100 MB of text": survey,
        "100 MB of single digits": digits,
        "100 MB in 5,000 columns": partial(matrix, rows=2250, columns=5000),
        "a 2,000 x 2,000 matrix": partial(matrix, rows=2000, columns=2000),
        "100 rows of 20,000 columns": partial(matrix, rows=100, columns=20_000),
    }
    with TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        for work, make in shapes.items():
            yield from _compare(api, work, map(make, range(_REPEATS)), path)


def _compare(api: Api, work: str, tables: Iterable[pa.Table], path: Path) -> Iterator[Comparison]:
    uploads = []
    for table in tables:  # each once, since the service does not store the same bytes twice
        pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
        uploads.append(timed(partial(_upload, api, path), 1))
    one_thread = pyarrow.csv.ReadOptions(use_threads=False)
    peer_seconds, expected = timed(lambda: pyarrow.csv.read_csv(path, one_thread), _REPEATS)
    seconds, reading = timed(lambda: read_file(path), _REPEATS)
    beside = partial(Comparison, peer="pyarrow", peer_seconds=peer_seconds, target=0.5)
    yield beside(work=f"{work}, the reader", seconds=seconds, agrees=reading.table.equals(expected))
    memory = _added_memory(path) / path.stat().st_size
    yield beside(
        work=f"{work}, sent by HTTP and stored ({memory:.1f}x in memory)",
        seconds=min(each for each, _ in uploads),
        agrees=uploads[-1][1]["columns"] == reading.profile.model_dump()["columns"],
    )


def _upload(api: Api, path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        blocks = iter(partial(file.read, 2**20), b"")
        return api.post("/v1/datasets", content=blocks).raise_for_status().json()


def _added_memory(path: Path) -> int:
    """What the upload adds to a new server. Linux only."""
    with TemporaryDirectory() as directory, serve(f"{directory}/data") as api:
        before = peak_memory(api.process.pid)
        _upload(api, path)
        return peak_memory(api.process.pid) - before
