"""The Compose file's own commands and environment, run as processes: no Docker engine is needed."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile

import yaml

from tests.support.api import Api
from tests.support.infrastructure import Redis, postgres, program
from tests.support.servers import ROOT, Process, answers, environment, free_port

SECRETS = {"PARTITA_API_KEYS": "owner:a-key-for-this-test", "POSTGRES_PASSWORD": "a p@ss/word"}


def configuration(**secrets):
    inherited = {name: value for name, value in environment().items() if name not in SECRETS}
    with NamedTemporaryFile() as empty:  # in place of a developer's own .env
        command = [program("docker-compose"), "--env-file", empty.name, "config"]
        env = inherited | secrets
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


def test_there_is_no_default_secret():
    for missing in SECRETS:
        refused = configuration(**{name: SECRETS[name] for name in SECRETS if name != missing})
        assert refused.returncode != 0
        assert "choose" in refused.stderr


def test_only_the_api_is_published_and_everything_is_watched():
    services = yaml.safe_load(configuration(**SECRETS).stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["api"]
    for service in services.values():
        assert (service["restart"], "healthcheck" in service) == ("unless-stopped", True)
        assert "container_name" not in service  # which would stop `--scale`


def test_its_commands_serve_a_job_and_pass_their_health_checks(tmp_path):
    services = yaml.safe_load(configuration(**SECRETS).stdout)["services"]
    with ExitStack() as stack:
        database = stack.enter_context(postgres())
        redis = stack.enter_context(Redis(tmp_path, services["redis"]["command"][1:]))
        port = free_port()

        def as_a_process(service, name):
            """Only addresses and directories change."""
            written = json.dumps(services[service])
            for theirs, ours in {
                "/data": f"{tmp_path}/{name}",
                "/blobs": f"{tmp_path}/blobs",
                "redis:6379": f"127.0.0.1:{redis.port}",
                "postgres:5432": f"127.0.0.1:{database.port}",
                '8000"': f'{port}"',
                "8000/": f"{port}/",
            }.items():
                written = written.replace(theirs, ours)
            local = json.loads(written)
            path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
            env = environment(PATH=path, **local["environment"])
            process = stack.enter_context(
                Process(local["command"], tmp_path / f"{name}.log", env=env)
            )
            kind, *check = local["healthcheck"]["test"]
            shell = ["sh", "-c"] * (kind == "CMD-SHELL")
            return (
                process,
                lambda: not subprocess.run(shell + check, env=env, capture_output=True).returncode,
            )

        started = [as_a_process("worker", "worker"), as_a_process("api", "api")]
        api = stack.enter_context(Api(f"http://127.0.0.1:{port}"))
        started[0][0].wait_for(lambda: answers(api))
        for process, is_healthy in started:
            process.wait_for(is_healthy, 30)
        assert api.get("/v1/jobs").status_code == 401
        api.headers["Authorization"] = "Bearer a-key-for-this-test"
        assert api.run("silverman_test", "example:stamps").summary["p_value"] < 0.05
