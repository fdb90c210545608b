"""Real processes on free loopback ports, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.api import Api

ROOT = Path(__file__).parents[2]
# A first start compiles every kernel.
STARTUP_SECONDS = 400


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s."
        time.sleep(0.02)
    return outcome


@contextmanager
def process(command, **options):
    child = subprocess.Popen([str(word) for word in command], **options)
    try:
        yield child
    finally:
        child.terminate()
        try:
            child.wait(20)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def partita(*arguments, module="service", log=None, **settings):
    """The `partita` command, under these settings and none from the caller's environment."""
    environment = {name: value for name, value in os.environ.items() if "PARTITA_" not in name}
    environment |= {f"PARTITA_{name.upper()}": str(value) for name, value in settings.items()}
    command = [sys.executable, "-m", module, *arguments]
    return process(command, env=environment, cwd=ROOT, stderr=log)


def answers(server, url):
    assert server.poll() is None, f"The server ended with status {server.returncode}."
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


@contextmanager
def serve(data_dir, workers=1, **settings):
    """`partita serve`, ready for jobs. It logs to `service.log` in `data_dir`."""
    port = free_port()
    options = ["--port", port, "--data-dir", data_dir, "--workers", workers]
    with (
        (Path(data_dir) / "service.log").open("a") as log,
        partita("serve", *options, log=log, **settings) as server,
    ):
        url = f"http://127.0.0.1:{port}"
        wait_until(lambda: answers(server, f"{url}/readyz"), STARTUP_SECONDS)
        with Api(url, server) as api:
            yield api
