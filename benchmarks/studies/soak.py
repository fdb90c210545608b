"""Mixed jobs under random kills, against an undisturbed run.

python -m benchmarks.studies.soak [JOBS] [BACKEND ...]
"""

import random
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread
from typing import Any

import httpx
import psutil

from benchmarks.harness import print_table
from tests.support.api import FINISHED, Api
from tests.support.cluster import Cluster, cluster
from tests.support.servers import answers, is_alive

_LONGEST_SECONDS = 900
_KINDS = [
    (60, "silverman_test", "example:stamps", {"modes": 2, "replicates": 999}),
    (3, "silverman_test", "example:stamps", {"modes": 3, "replicates": 199_999}),
    (20, "model_search", "example:uscrime", {"response": "y"}),
    (3, "model_search", "example:uscrime", {"response": "y", "permutations": 999}),
    (10, "robust_mds", "example:eurodist", {"exclude": 2}),
    (3, "robust_mds", "example:eurodist", {"exclude": 6}),
]


def requests(count: int) -> list[dict[str, Any]]:
    rng = random.Random(0)
    kinds = rng.choices(_KINDS, [kind[0] for kind in _KINDS], k=count)
    return [
        {"method": method, "dataset": dataset, "params": params, "seed": rng.randrange(3)}
        for _, method, dataset, params in kinds
    ]


def ask(api: Api, deadline: float, verb: str, url: str, **options: Any) -> dict[str, Any]:
    """As a careful client does: again and again while the service is away."""
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if (response := api.request(verb, url, **options)).status_code < 500:
                return response.json()
        time.sleep(0.2)
    return {"status": "stuck"}


def kill_at_random(service: Cluster, done: Event, kills: Counter[str]) -> None:
    rng = random.Random(1)
    servers = {"API": service.api.process}
    if service.redis:
        servers |= {"worker": service.host, "Redis": service.redis}
    while not done.wait(rng.uniform(0.5, 3)):
        victim = rng.choice(["child"] * len(servers) * 2 + list(servers))
        kills[victim] += 1
        if victim in servers:
            servers[victim].kill()
            servers[victim].start()
            service.host.wait_for(lambda: answers(service.api))
        elif children := {line["pid"] for line in service.log() if "shard" in line}:
            family = [p for p in service.host.descendants() if p.pid in children and is_alive(p)]
            with suppress(psutil.NoSuchProcess, IndexError):
                rng.choice(family).kill()


def soak(backend: str, directory: Path, count: int) -> list[object]:
    def outcome(job: dict[str, Any]) -> object:
        result = job["result"]
        return result["summary"], [api.get(link).text for link in result["tables"].values()]

    wanted, done, kills = requests(count), Event(), Counter[str]()
    with cluster(backend, directory) as service:
        api = service.api
        distinct = {str(request): request for request in wanted}
        calm = {
            key: outcome(api.finish(api.post("/v1/jobs", json=request)).job)
            for key, request in distinct.items()
        }
        killer = Thread(target=kill_at_random, args=(service, done, kills))
        killer.start()
        start = time.monotonic()
        deadline = start + _LONGEST_SECONDS
        jobs = []
        for number, request in enumerate(wanted):
            headers = {"Idempotency-Key": str(number)}
            jobs.append(ask(api, deadline, "POST", "/v1/jobs", json=request, headers=headers))
            time.sleep(0.1)
        for job in jobs:
            while job["status"] not in (*FINISHED, "stuck", 404):
                url = f"/v1/jobs/{job['id']}"
                job |= ask(api, deadline, "GET", url, headers={"Prefer": "wait=5"})
        seconds = time.monotonic() - start
        done.set()
        killer.join()
        ends = Counter(job["status"] for job in jobs)
        different = sum(
            job["status"] == "succeeded" and outcome(job) != calm[str(request)]
            for job, request in zip(jobs, wanted, strict=True)
        )
        metrics = api.get("/metrics").text.splitlines()
        stored = sum(float(line.split()[-1]) for line in metrics if line.startswith("partita_jobs"))
    killed = ", ".join(f"{victim} {times}" for victim, times in sorted(kills.items()))
    doubled = int(stored) - len(calm) - count
    faults = [ends[404], ends["stuck"], ends["failed"], different, doubled]
    return [backend, f"{seconds:.0f}", killed, ends["succeeded"], *faults]


def main(count: str = "1000", *backends: str) -> None:
    def rows() -> Any:
        for backend in backends or ("local", "celery"):
            with TemporaryDirectory() as directory:
                yield soak(backend, Path(directory), int(count))

    faults = ["lost", "stuck", "failed", "different", "doubled"]
    print_table(["back end", "seconds", "kills", "succeeded", *faults], rows())


if __name__ == "__main__":
    main(*sys.argv[1:])
