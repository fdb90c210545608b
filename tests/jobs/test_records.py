"""The records by themselves, for the cases that processes reach only by chance."""

import time

import pytest

from engine.core.replay import advance
from tests.support.schema import differences_from_the_schema
from workers.jobs import PLANNER
from workers.problems import Problem
from workers.records import DatasetContent, JobSpec, Status, StoredTable
from workers.settings import WorkerSettings
from workers.shards import MOST_ATTEMPTS, LeaseLostError
from workers.storage import Storage

SPEC = JobSpec(method="any", dataset=None, table=None, params={})


def open_storage(directory, **settings):
    storage = Storage(WorkerSettings(data_dir=directory, **settings))
    storage.database.migrate()
    return storage


@pytest.fixture
def later(monkeypatch):
    """Moves the clock on."""

    def move(seconds):
        now = time.time() + seconds
        monkeypatch.setattr(time, "time", lambda: now)

    return move


def planned_job(storage):
    job = storage.jobs.add("owner", SPEC, 2)
    round = advance(lambda runner: runner.map(abs, [1, 2], seconds=1))
    storage.shards.plan(storage.shards.claim(), round)
    return job


def test_migrations_build_the_declared_schema(tmp_path):
    assert differences_from_the_schema(open_storage(tmp_path).database) == []


def test_only_the_latest_lease_counts_and_results_combine_in_order(tmp_path, later):
    storage = open_storage(tmp_path)
    planned_job(storage)
    shards = storage.shards
    stale, second = shards.claim(), shards.claim()
    assert shards.claim() is None
    shards.finish(second, b"second")
    later(60)
    fresh = shards.claim()
    with pytest.raises(LeaseLostError):
        shards.finish(stale, b"stale")
    shards.finish(fresh, b"first")
    with pytest.raises(LeaseLostError):
        shards.finish(fresh, b"again")
    assert shards.history(shards.claim())[1] == [b"first", b"second"]


def test_a_job_starts_again_once_its_engine_has_no_workers(tmp_path, monkeypatch):
    storage = open_storage(tmp_path)
    planned_job(storage)
    old = storage.shards.claim()
    storage.report_alive("old")
    monkeypatch.setattr("workers.shards.engine_digest", lambda: "another")
    assert storage.shards.claim() is None
    storage.report_gone("old")
    new = storage.shards.claim()
    assert (new.number, storage.shards.history(new)) == (PLANNER, (None, None))
    assert not storage.shards.stands(old)


def test_a_lasting_fault_becomes_the_jobs_error(tmp_path, later):
    storage, fault = open_storage(tmp_path), Problem.of(507, "storage_full", "No room.")
    job = storage.jobs.add("owner", SPEC, 2)
    for _ in range(MOST_ATTEMPTS):
        storage.shards.postpone(storage.shards.claim(), fault)
        assert storage.shards.claim() is None
        later(3600)
    assert storage.shards.claim() is None
    assert storage.jobs.get("owner", job.id).error == fault


@pytest.mark.parametrize(("days", "kept"), [(None, True), (30, False)])
def test_only_a_retention_period_expires_anything(tmp_path, later, days, kept):
    storage = open_storage(tmp_path, retention_days=days)
    (blob,) = storage.blobs.put(b"content")
    table = StoredTable(parquet=blob, profile=blob)
    dataset = storage.datasets.add(
        "owner", DatasetContent(name=None, original=blob, table=table, notes=[])
    )
    ended, waiting = (storage.jobs.add("owner", SPEC, 2) for _ in range(2))
    storage.jobs.cancel(ended.id)
    for _ in range(2):
        later(31 * 86400)
        storage.clean()
    assert bool(storage.datasets.get("owner", dataset.id)) == kept
    assert bool(storage.jobs.get("owner", ended.id)) == kept
    assert storage.blobs.path(blob).exists() == kept
    assert storage.jobs.get("owner", waiting.id).status == Status.QUEUED


def test_storing_old_garbage_again_saves_it_from_collection(tmp_path, later):
    storage = open_storage(tmp_path)
    storage.blobs.put(b"content")
    later(86400)
    (blob,) = storage.blobs.put(b"content")
    storage.clean()
    assert storage.blobs.read(blob) == b"content"
