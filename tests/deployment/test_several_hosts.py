"""Two APIs and two workers that share PostgreSQL, Redis and S3, and no directory."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from sqlalchemy import text

from tests.support.api import Api, body
from tests.support.cluster import PROBED, Probe
from tests.support.infrastructure import Redis, postgres, s3
from tests.support.schema import differences_from_the_schema
from tests.support.servers import answers, free_port, partita, serve, wait_until
from workers.database import Database
from workers.settings import WorkerSettings

SAMPLE = {"x": [float(i**3 % 101) / 7 for i in range(200)]}


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    directory = tmp_path_factory.mktemp("hosts")
    with ExitStack() as stack:
        database, redis = stack.enter_context(postgres()), stack.enter_context(Redis(directory))
        settings = {"database_url": database.url, "broker_url": redis.url, **PROBED}
        settings |= stack.enter_context(s3(directory))
        # All four start together on an empty database.
        workers = [partita("worker", directory / name, "--workers", 1, **settings) for name in "ab"]
        apis = []
        for name in "cd":
            port = free_port()
            server = stack.enter_context(
                partita("serve", directory / name, "--port", port, **settings)
            )
            apis.append(stack.enter_context(Api(f"http://127.0.0.1:{port}", server)))
        for worker in workers:
            stack.enter_context(worker)
        for api in apis:
            api.process.wait_for(lambda api=api: answers(api))
        workers[0].wait_for(lambda: body(apis[0].get("/readyz"))["workers"] == 2)
        yield SimpleNamespace(directory=directory, apis=apis, postgres=database, settings=settings)


def test_concurrent_starts_migrate_once(hosts, tmp_path):
    hosts.postgres.client("createdb", "empty")
    url = hosts.postgres.url_of("empty")
    databases = [
        Database(WorkerSettings(data_dir=tmp_path / name, database_url=url)) for name in "abcd"
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(Database.migrate, databases))
    assert len(databases[0].read(text("SELECT * FROM alembic_version"))) == 1
    assert differences_from_the_schema(databases[0]) == []


def test_any_api_serves_what_another_accepted_with_the_one_machine_result(hosts, api):
    first, second = hosts.apis
    params = {"modes": 2, "replicates": 99_999}
    job = first.finish(second.submit("silverman_test", first.upload(SAMPLE), **params))
    alone = api.run("silverman_test", SAMPLE, **params)
    assert (job.summary, job.table("density")) == (alone.summary, alone.table("density"))


def test_workers_share_a_job_and_fetch_its_data_once_each(hosts):
    api = hosts.apis[0]
    for attempt in range(2):
        probe = Probe(api, hosts.directory / f"shared{attempt}", {"blocks": 8, "seconds": 0.2})
        probe.assert_undisturbed()
        assert len(probe.processes()) == 2
    digest = probe.end()["result"]["provenance"]["data_hash"]
    requests = (hosts.directory / "moto.log").read_text()
    assert requests.count(f"GET /partita/blobs/{digest}") <= 4  # once by each process at most
    assert all((hosts.directory / name / "cache" / digest).exists() for name in "ab")


def test_jobs_outlive_a_crash_of_postgresql(hosts):
    api = hosts.apis[0]
    probe = Probe(api, hosts.directory / "crash", {"blocks": 12, "seconds": 0.2})
    probe.wait_for_starts(4)
    hosts.postgres.stop()
    try:
        refusal = api.submit("probe", "example:stamps")
        assert (body(refusal, 503)["code"], refusal.headers["retry-after"]) == (
            "storage_unavailable",
            "5",
        )
        assert (answers(api, "/healthz"), answers(api, "/readyz")) == (True, False)
    finally:
        hosts.postgres.start()
    wait_until(lambda: answers(api))
    probe.assert_undisturbed()
    assert probe.repeats() <= 2


def test_a_dump_restores_into_a_service_with_the_same_results(hosts, tmp_path):
    job = hosts.apis[0].run("silverman_test", SAMPLE, replicates=99)
    hosts.postgres.client("pg_dump", "--format=custom", "--file", tmp_path / "dump", "partita")
    hosts.postgres.client("createdb", "restored")
    hosts.postgres.client("pg_restore", "--dbname=restored", tmp_path / "dump")
    settings = {**hosts.settings, "database_url": hosts.postgres.url_of("restored")}
    with serve(tmp_path / "data", until="/healthz", **settings) as restored:
        assert restored.finish(restored.get(job.url)).table("density") == job.table("density")
