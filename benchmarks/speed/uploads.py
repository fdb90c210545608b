"""CSV sent by HTTP, read and stored, beside pyarrow's own typed read on one thread."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.harness import Comparison, peak_memory, timed
from tests.support.api import Api
from tests.support.servers import serve

_REPEATS, _IDLE_SECONDS = 5, 4
_FIRST_READ = """
import sys, time, pyarrow.csv as csv
start = time.perf_counter()
csv.read_csv(sys.argv[1], csv.ReadOptions(use_threads=False))
print(time.perf_counter() - start)
"""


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
    ours, peers = [], []
    one_thread = pyarrow.csv.ReadOptions(use_threads=False)
    for table in tables:  # each once, since the service does not store the same bytes twice
        pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
        os.sync()
        seconds, expected = timed(lambda: pyarrow.csv.read_csv(path, one_thread), 2)
        peers.append(seconds)
        np.ones(2**27)  # a virtual machine is slow to touch memory that its host has taken back
        seconds, dataset = timed(partial(_upload, api, path), 1)
        ours.append(seconds)
    stored = api.get(f"/v1/datasets/{dataset}/rows", params={"format": "parquet"}).content
    agrees = pq.read_table(pa.BufferReader(stored)).equals(expected)
    beside = partial(Comparison, peer="pyarrow", target=0.5, agrees=agrees)
    yield beside(work=work, seconds=min(ours), peer_seconds=min(peers))
    ours, peers, added = zip(*(_first_time(path) for _ in range(3)), strict=True)
    work = f"the same in a new process ({max(added) / path.stat().st_size:.1f}x in memory)"
    yield beside(work=work, seconds=median(ours), peer_seconds=median(peers))


def _upload(api: Api, path: Path) -> str:
    """By `sendfile`, since the client shares the server's cores."""
    connection = HTTPConnection(api.base_url.host, api.base_url.port)
    with closing(connection), path.open("rb") as file:
        size = str(path.stat().st_size)
        connection.request("POST", "/v1/datasets", headers={"Content-Length": size})
        connection.sock.sendfile(file)
        return json.load(connection.getresponse())["id"]


def _first_time(path: Path) -> tuple[float, float, int]:
    """Our seconds and pyarrow's on an idle machine, and the bytes that the server adds."""
    with TemporaryDirectory() as directory, serve(f"{directory}/data") as api:
        time.sleep(_IDLE_SECONDS)
        before = peak_memory(api.process.pid)
        seconds, _ = timed(partial(_upload, api, path), 1)
        time.sleep(_IDLE_SECONDS)
        peer = subprocess.check_output([sys.executable, "-c", _FIRST_READ, path])
        return seconds, float(peer), peak_memory(api.process.pid) - before
