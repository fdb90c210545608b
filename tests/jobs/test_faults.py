"""Real processes, killed and frozen, on both back ends."""

import os
import signal
from contextlib import contextmanager

import pytest

from tests.support.api import body
from tests.support.servers import answers, is_alive, wait_until
from workers.celery_backend import TASK, celery_app

# A block to a shard, so that a lost shard repeats exactly one block.
WORK = {"blocks": 8, "seconds": 0.2}
celery_only = pytest.mark.parametrize("shared_cluster", ["celery"], indirect=True)


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def restart(service, process):
    process.start()
    service.wait_until_ready()


def test_a_killed_child_loses_only_its_shard(service):
    probe = service.probe(**WORK)
    os.kill(probe.wait_for_starts(4), signal.SIGKILL)
    probe.assert_undisturbed()
    assert probe.repeats() <= 1


def test_a_killed_worker_leaves_no_orphan_and_its_job_resumes(service):
    probe = service.probe(**WORK)
    probe.wait_for_starts(4)
    family = service.host.descendants()
    service.host.kill()
    wait_until(lambda: not any(map(is_alive, family)))
    restart(service, service.host)
    probe.assert_undisturbed()
    assert probe.repeats() <= 2


def test_a_job_survives_an_api_killed_just_after_acknowledging_it(service):
    probe = service.probe(**WORK)
    service.api.process.kill()
    restart(service, service.api.process)
    probe.assert_undisturbed()


def test_sigterm_finishes_the_running_shards_and_no_more(service):
    probe = service.probe(blocks=20, seconds=0.2)
    probe.wait_for_starts(2)
    family = service.host.descendants()
    assert service.host.stop() == 0
    wait_until(lambda: not any(map(is_alive, family)))
    before = probe.processes()
    restart(service, service.host)
    probe.assert_undisturbed()
    assert probe.repeats() == 0
    assert probe.processes() > before


def test_a_worker_that_wakes_after_its_lease_changes_nothing(service):
    probe = service.probe(blocks=2, seconds=1)
    with frozen(probe.wait_for_starts(1)):
        finished = probe.end()
    wait_until(
        lambda: any(
            line.get("job_id") == finished["id"] and line["message"] == "shard abandoned"
            for line in service.log()
        )
    )
    assert body(service.api.get(probe.url)) == finished
    probe.assert_undisturbed()


def test_a_shard_that_always_kills_its_worker_fails_its_job_alone(service):
    doomed, other = service.probe(fault="die"), service.probe(**WORK)
    assert doomed.end()["error"]["code"] == "worker_lost"
    assert doomed.repeats() == 4
    other.assert_undisturbed()


def test_a_shard_past_the_memory_cap_fails_its_job_alone(service):
    doomed, other = service.probe(fault="exhaust_memory"), service.probe(**WORK)
    assert doomed.end()["error"]["code"] == "out_of_memory"
    other.assert_undisturbed()


@celery_only
def test_a_job_accepted_while_redis_is_lost_runs_when_it_is_back(service):
    service.redis.kill()
    probe = service.probe(**WORK)
    assert body(service.api.get("/readyz"), 503)["code"] == "broker_unavailable"
    restart(service, service.redis)
    probe.assert_undisturbed()
    assert probe.repeats() == 0


@celery_only
def test_a_frozen_redis_stops_neither_submissions_nor_running_jobs(service):
    running = service.probe(**WORK)
    running.wait_for_starts(1)
    with frozen(service.redis.pid):
        assert running.end()["status"] == "succeeded"
        accepted = service.probe(**WORK)
        assert not answers(service.api)
    accepted.assert_undisturbed()
    running.assert_undisturbed()


@celery_only
def test_tasks_delivered_again_repeat_no_work(service):
    probe = service.probe(**WORK)
    with celery_app(service.redis.url) as app:
        for _ in range(20):
            app.send_task(TASK)
    probe.assert_undisturbed()
    assert probe.repeats() == 0
