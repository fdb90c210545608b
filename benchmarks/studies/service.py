"""What the service adds to the engine, and how fair it is.

python -m benchmarks.studies.service
"""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.harness import peak_memory, print_table, timed
from engine.catalog import methods
from engine.core.arrays import Matrix
from engine.core.method import analyse
from engine.core.runner import INLINE
from tests.support.api import Api, body
from tests.support.cluster import Cluster, cluster
from tests.support.data import dataset, example
from tests.support.servers import wait_until

STAMPS = "example:stamps"
SMALL = {"replicates": 199}
LONG = {"modes": 3, "replicates": 1_199_999}
Figures = Iterator[tuple[str, str, str]]


def milliseconds(action: Callable[[], Any], times: int, pause: float = 0) -> list[float]:
    lengths = []
    for _ in range(times):
        time.sleep(pause)
        lengths.append(1000 * timed(action, 1)[0])
    return lengths


def speed_up(api: Api) -> tuple[float, float]:
    """The bare engine's seconds, and those over the service's. In turns, as machines drift."""
    test, stamps = methods()["silverman_test"](**LONG), example("stamps")
    runs = partial(analyse, test, stamps), partial(api.run, "silverman_test", STAMPS, **LONG)
    bare, served = np.transpose([[timed(run, 1)[0] for run in runs] for _ in range(5)])
    return np.median(bare), np.median(bare / served)


def overhead(api: Api) -> Figures:
    small = milliseconds(lambda: api.run("silverman_test", STAMPS, **SMALL), 200)
    yield "a small job by `Prefer: wait`, median", f"{np.median(small):.0f} ms", "25 ms"
    seconds, ratio = speed_up(api)
    yield f"a job of {seconds:.0f} s, over the bare engine", f"{1 / ratio - 1:+.0%}", "10%"


def restart(service: Cluster) -> float:
    service.host.stop()
    start = time.perf_counter()
    service.host.start()
    service.wait_until_ready(1)
    return time.perf_counter() - start


def fairness(service: Cluster) -> Figures:
    api = service.api
    rng = np.random.default_rng(0)
    wide = {name: rng.normal(size=200) for name in ["y", *(f"x{i}" for i in range(40))]}
    long = body(api.submit("model_search", wide, response="y", strategy="gray_code"), 202)
    url = f"/v1/jobs/{long['id']}"
    wait_until(lambda: body(api.get(url))["progress"] > 0.002)
    small = milliseconds(lambda: api.run("silverman_test", STAMPS, **SMALL), 20, pause=0.37)
    yield "a small job while a long one fills both, slowest", f"{max(small):.0f} ms", "2 s"
    polls = milliseconds(lambda: api.get(url), 1000)
    yield "`GET /v1/jobs/{id}` meanwhile, p99", f"{np.percentile(polls, 99):.1f} ms", "50 ms"
    api.post(f"{url}/cancel")

    def cpu_seconds() -> float:
        return sum(sum(child.cpu_times()[:2]) for child in service.host.descendants())

    def are_idle() -> bool:
        before = cpu_seconds()
        time.sleep(0.1)
        return cpu_seconds() - before < 0.02

    yield (
        "from cancelling it to idle workers",
        f"{timed(lambda: wait_until(are_idle), 1)[0]:.1f} s",
        "2 s",
    )


def memory(service: Cluster) -> Figures:
    rng = np.random.default_rng(0)
    tall = {name: rng.normal(size=1_000_000).round(5) for name in ["y", *"abcdefghijklmnopqrst"]}
    service.api.run("model_search", tall, response="y")
    peak = max(peak_memory(child.pid) for child in service.host.descendants()) / 1e6
    yield "a worker's peak memory on 168 MB of data", f"{peak:.0f} MB", f"{3 * 168 + 400} MB"


def bare_tests(samples: Matrix) -> float:
    data = dataset({f"x{index}": sample for index, sample in enumerate(samples)})
    tests = [
        methods()["silverman_test"](column=name, replicates=999) for name in data.profile.names
    ]
    return timed(lambda: [test.run(test.check(data), 0, INLINE).summary() for test in tests], 1)[0]


def batch(api: Api) -> Figures:
    samples = np.random.default_rng(0).normal(size=(5000, 500)).round(5)
    columns = {f"x{index}": sample for index, sample in enumerate(samples)}
    groups = {"group": np.repeat(list(columns), 500), "x": samples.ravel()}
    with ProcessPoolExecutor(2) as pool:
        bare = max(pool.map(bare_tests, np.split(samples, 2)))
    for name, table, each in (("columns", columns, "*"), ("group", groups, "group")):
        id = api.upload(table)
        run = partial(api.run, "silverman_test", id, each={name: each}, replicates=999)
        seconds, _ = timed(run, 1)
        figure = f"{seconds:.0f} s, {seconds / bare - 1:+.0%}"
        yield (
            f"a batch of 5,000 tests by `{name}`, over the bare engine on two cores",
            figure,
            "about 0",
        )


def measure(backend: str) -> Figures:
    start = time.perf_counter()
    with TemporaryDirectory() as directory, cluster(backend, Path(directory), 1) as service:
        yield "from a first start to ready", f"{time.perf_counter() - start:.1f} s", "none"
        yield from overhead(service.api)
        seconds = np.median([restart(service) for _ in range(5)])
        yield "from a restart to ready, median", f"{seconds:.1f} s", "3 s"
        (first,) = milliseconds(lambda: service.api.run("silverman_test", STAMPS, **SMALL), 1)
        yield "the first small job after it", f"{first:.0f} ms", "no compiling"
    with TemporaryDirectory() as directory, cluster(backend, Path(directory), 2) as service:
        yield "the long job on two workers, speed-up", f"{speed_up(service.api)[1]:.2f}x", "1.8x"
        yield from fairness(service)
        yield from memory(service)
        yield from batch(service.api)


if __name__ == "__main__":
    analyse(methods()["silverman_test"](**SMALL), example("stamps"))
    local, celery = (list(measure(backend)) for backend in ("local", "celery"))
    print_table(
        ["measure", "local pool", "Celery", "target"],
        (
            [work, ours, other[1], target]
            for (work, ours, target), other in zip(local, celery, strict=True)
        ),
    )
