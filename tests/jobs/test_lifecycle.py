"""A job's ordinary life, on both back ends."""

import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from engine.catalog import methods
from engine.core.method import analyse
from tests.support.api import body
from tests.support.data import example_job
from tests.support.servers import is_alive, wait_until

STAMPS = "example:stamps"


@pytest.mark.parametrize("name", methods())
def test_each_example_gives_the_bare_engines_result(service, name):
    request = body(service.api.get(f"/v1/methods/{name}"))["example"]
    job = service.api.finish(service.api.post("/v1/jobs", json={**request, "seed": 7}))
    expected = analyse(*example_job(methods()[name]), seed=7)
    assert job.summary == expected.summary.model_dump(mode="json")
    assert {name: job.table(name) for name in job.result["tables"]} == {
        name: table.to_pylist() for name, table in expected.tables.items()
    }


def test_rounds_are_shared_between_workers_and_reported_as_events(service):
    probe = service.probe(rounds=2, blocks=8, seconds=0.1)
    with service.api.stream("GET", f"{probe.url}/events") as stream:
        events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    progress = [event["progress"] for event in events]
    assert progress == sorted(progress)
    assert any(0 < share < 1 for share in progress)
    assert (events[-1]["status"], progress[-1]) == ("succeeded", 1)
    assert "result" not in events[-1]
    assert len(probe.processes()) == 2
    assert probe.repeats() == 0
    probe.assert_undisturbed()


def test_waiting_gives_200_with_the_job_or_else_the_usual_answer(service):
    api = service.api
    done = api.submit("probe", STAMPS, headers={"Prefer": "wait=60"})
    assert body(done, 200)["result"] == body(api.get(f"{done.headers['location']}/result"))

    slow = api.submit("probe", STAMPS, blocks=600, seconds=0.1, headers={"Prefer": "wait=0.1"})
    assert body(slow, 202)["result"] is None
    url = slow.headers["location"]
    assert body(api.get(f"{url}/result"), 409)["code"] == "job_not_finished"
    assert body(api.post(f"{url}/cancel"))["status"] == "cancelled"
    assert body(api.get(f"{url}/result"), 409)["code"] == "job_cancelled"
    assert body(api.post(f"{done.headers['location']}/cancel"))["status"] == "succeeded"


def test_one_idempotency_key_makes_one_job_even_in_a_race(service):
    def submit(seed):
        return service.api.submit("probe", STAMPS, seed=seed, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(8) as pool:
        assert len({body(answer, 202)["id"] for answer in pool.map(submit, [1] * 8)}) == 1
    assert body(submit(2), 422)["code"] == "idempotency_key_reused"


def test_a_small_job_overtakes_a_long_one(service):
    long = service.probe(blocks=3000, seconds=0.2)
    long.wait_for_starts(12)
    service.api.run("probe", STAMPS)
    assert body(service.api.post(f"{long.url}/cancel"))["status"] == "cancelled"


def test_steps_that_cannot_be_split_block_no_small_job_and_end_when_cancelled(service):
    stuck = service.probe(blocks=2, seconds=600)
    stuck.wait_for_starts(2)
    processes = [psutil.Process(pid) for pid in stuck.processes()]
    service.api.run("probe", STAMPS)
    service.api.post(f"{stuck.url}/cancel")
    wait_until(lambda: not any(map(is_alive, processes)))
    service.probe(blocks=4, seconds=0.1).assert_undisturbed()


def test_cancelling_a_small_job_spares_the_long_step_beside_it(service):
    long = service.probe(blocks=2, seconds=4)
    long.wait_for_starts(2)
    small = service.probe(seconds=1.9)
    small.wait_for_starts(1)
    service.api.post(f"{small.url}/cancel")
    long.assert_undisturbed()
    assert long.repeats() == 0


def test_deleting_a_running_job_ends_its_event_stream(service):
    probe = service.probe(blocks=600, seconds=0.1)
    with service.api.stream("GET", f"{probe.url}/events") as stream:
        assert service.api.delete(probe.url).status_code == 204
        assert "succeeded" not in stream.read().decode()
    assert body(service.api.get(probe.url), 404)["code"] == "unknown_job"


def test_a_bug_fails_its_job_and_logs_no_data(service):
    job = service.probe(fault="raise").end()
    assert (job["status"], job["error"]["code"]) == ("failed", "internal_error")
    lines = [line for line in service.log() if line.get("job_id") == job["id"]]
    assert any(line.get("error") == "KeyError" for line in lines)
    assert any("request_id" in line for line in lines)
    assert "secret" not in json.dumps([service.log(), job])
