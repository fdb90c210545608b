"""A whole service, on either back end, for tests to break."""

import json
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tests.support.api import Api, body
from tests.support.infrastructure import Redis
from tests.support.servers import Process, answers, partita, serve, wait_until

PROBED = {"module": "tests.support.probe", "lease_seconds": 2}
_traces = count()


@dataclass
class Cluster:
    directory: Path
    api: Api
    host: Process  # the process whose children do the work
    redis: Redis | None

    def wait_until_ready(self, workers=2):
        def ready():
            return answers(self.api) and self.api.get("/readyz").json().get("workers") == workers

        self.host.wait_for(ready)

    def probe(self, **params):
        return Probe(self.api, self.directory / f"trace{next(_traces)}", params)

    def log(self):
        lines = [
            line
            for log in {self.api.process.log, self.host.log}
            for line in log.read_text().splitlines()
        ]
        return [json.loads(line) for line in lines if line.startswith("{")]


class Probe:
    """A submitted job of the `probe` method, and the blocks that it has started."""

    def __init__(self, api, trace, params):
        self.api, self._trace, self.params = api, trace, params
        trace.touch()
        self.job = body(api.submit("probe", "example:stamps", trace=str(trace), **params), 202)
        self.url = f"/v1/jobs/{self.job['id']}"

    def _starts(self):
        return [tuple(map(int, line.split())) for line in self._trace.read_text().splitlines()]

    def wait_for_starts(self, starts):
        """Returns the process that started the last of them."""
        wait_until(lambda: len(self._starts()) >= starts)
        return self._starts()[starts - 1][2]

    def processes(self):
        return {process for _, _, process in self._starts()}

    def repeats(self):
        return sum(times - 1 for times in Counter(start[:2] for start in self._starts()).values())

    def end(self):
        return self.api.wait(self.job)

    def assert_undisturbed(self):
        """It succeeds, with the result of the same job run as a single task."""
        job = self.end()
        assert job["status"] == "succeeded", job["error"]
        calm = self.api.run("probe", "example:stamps", **{**self.params, "seconds": 0})
        assert job["result"]["summary"] == calm.summary


@contextmanager
def cluster(backend, directory, workers=2, **settings):
    with ExitStack() as stack:
        redis = host = None
        if backend == "celery":
            redis = stack.enter_context(Redis(directory))
            settings = {**settings, "broker_url": redis.url}
            host = partita("worker", directory / "data", "--workers", workers, **settings)
            host.log = directory / "worker.log"
            stack.enter_context(host)
        api = stack.enter_context(serve(directory / "data", workers, until="/healthz", **settings))
        running = Cluster(directory, api, host or api.process, redis)
        running.wait_until_ready(workers)
        yield running
