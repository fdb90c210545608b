"""Real processes on free loopback ports, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.support.api import Api

ROOT = Path(__file__).parents[2]
# A first start compiles every kernel.
STARTUP_SECONDS = 240


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s."
        time.sleep(0.03)
    return outcome


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Process:
    """A command that can be started, killed and started again."""

    def __init__(self, command, log, **options):
        self.command, self.log, self._options = [str(word) for word in command], Path(log), options
        self.popen = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log.open("a") as log:
            self.popen = subprocess.Popen(self.command, stdout=log, stderr=log, **self._options)
        return self

    @property
    def pid(self):
        return self.popen.pid

    def descendants(self):
        return psutil.Process(self.pid).children(recursive=True)

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def stop(self):
        self.popen.terminate()
        try:
            return self.popen.wait(30)
        except subprocess.TimeoutExpired:
            self.kill()
            raise

    def wait_for(self, condition, seconds=STARTUP_SECONDS):
        def met():
            assert self.popen.poll() is None, self.log.read_text()[-3000:]
            return condition()

        return wait_until(met, seconds)


def environment(**settings):
    """These settings, and none of the caller's. Names in lower case stand for `PARTITA_*`."""
    inherited = {name: value for name, value in os.environ.items() if "PARTITA_" not in name}
    return inherited | {
        name if name.isupper() else f"PARTITA_{name.upper()}": str(value)
        for name, value in settings.items()
    }


def partita(subcommand, data_dir, *arguments, module="service", prefix=(), **settings):
    """The `partita` command. It logs beside `data_dir`."""
    command = [
        *prefix,
        sys.executable,
        "-m",
        module,
        subcommand,
        "--data-dir",
        data_dir,
        *arguments,
    ]
    return Process(command, f"{data_dir}.log", env=environment(**settings), cwd=ROOT)


def answers(api, path="/readyz"):
    with suppress(httpx.TransportError):
        return api.get(path).is_success
    return False


@contextmanager
def serve(data_dir, workers=1, until="/readyz", **settings):
    """`partita serve`, ready for jobs."""
    port = free_port()
    with (
        partita("serve", data_dir, "--port", port, "--workers", workers, **settings) as server,
        Api(f"http://127.0.0.1:{port}", server) as api,
    ):
        server.wait_for(lambda: answers(api, until))
        yield api
