"""Keys, other sites, signed links, webhooks and limits."""

import base64
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from standardwebhooks import Webhook

from service.access import signed
from tests.support.api import Api, body
from tests.support.cluster import PROBED
from tests.support.servers import free_port, partita, serve, wait_until

STAMPS, ORIGIN = "example:stamps", "https://app.example"
SECRET = "whsec_" + base64.b64encode(b"a secret for these tests only").decode()


@pytest.fixture(scope="module")
def receiver():
    """Answers /flaky with a redirect, and then with success."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            content = self.rfile.read(int(self.headers["content-length"]))
            calls.append((self.path, dict(self.headers), content))
            self.send_response(307 if len(calls) == 1 else 204)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}", calls
        server.shutdown()


@pytest.fixture(scope="module")
def anonymous(tmp_path_factory, receiver):
    with serve(
        tmp_path_factory.mktemp("keys") / "data",
        api_keys="first:key-1,first:key-1b,key-2",
        cors_origins=ORIGIN,
        webhook_hosts=receiver[0],
        webhook_secret=SECRET,
        max_unfinished_jobs=2,
        max_estimated_seconds=2000,
        core_slowness=2,
        max_request_size="10KB",
        job_time_limit_seconds=2,
        **PROBED,
    ) as api:
        yield api


@pytest.fixture
def clients(anonymous):
    def client(key):
        return Api(anonymous.base_url, headers={"Authorization": f"Bearer {key}"})

    with client("key-1") as first, client("key-1b") as rotated, client("key-2") as second:
        yield first, rotated, second


def test_everything_but_health_needs_a_key(anonymous):
    for path, operations in body(anonymous.get("/openapi.json"))["paths"].items():
        for verb in operations:
            for headers in ({}, {"Authorization": "Bearer key-3"}):
                response = anonymous.request(verb, path, headers=headers)
                assert response.status_code == (200 if path in ("/healthz", "/readyz") else 401)


def test_each_owner_sees_only_their_own(clients):
    first, rotated, second = clients
    dataset, key = first.upload({"x": [1, 2, 3]}), {"Idempotency-Key": "shared"}
    job = first.finish(first.submit("probe", dataset, headers=key))
    assert body(rotated.get(job.url))["id"] == job.job["id"]

    for path in (
        f"/v1/datasets/{dataset}",
        job.url,
        f"{job.url}/events",
        *job.result["tables"].values(),
    ):
        assert second.get(path).status_code == 404
    for path in (f"/v1/datasets/{dataset}", job.url):
        assert second.delete(path).status_code == 404
    for reference in (dataset, job.reference("draws")):
        assert second.submit("probe", reference).status_code == 404
    assert dataset not in second.get("/v1/datasets").text
    assert job.job["id"] not in second.get("/v1/jobs").text
    assert second.finish(second.submit("probe", STAMPS, headers=key)).url != job.url


def test_a_signed_link_allows_one_get_until_it_expires(anonymous, clients):
    first, _, second = clients
    job = first.run("probe", STAMPS)
    table = f"{job.url}/tables/draws?format=csv"

    def link(client, path):
        return body(client.post("/v1/links", json={"path": path}), 201)["url"]

    url = link(first, table)
    assert anonymous.get(url).text == first.get(table).text
    assert "succeeded" in anonymous.get(link(first, f"{job.url}/events")).text
    assert anonymous.get(link(first, f"/v1/datasets/{STAMPS}")).status_code == 200
    assert anonymous.get(url.replace("csv", "json")).status_code == 401
    assert anonymous.get(url.replace("tables/draws", "result")).status_code == 401
    assert anonymous.delete(link(first, job.url)).status_code == 401
    assert anonymous.get(signed(table, "key-1", int(time.time()) - 1)).status_code == 401
    assert anonymous.get(link(second, table)).status_code == 404
    assert url.rpartition(".")[2] not in anonymous.process.log.read_text()


def test_only_a_listed_origin_may_read_answers_errors_included(anonymous):
    asked = {
        "Access-Control-Request-Method": "DELETE",
        "Access-Control-Request-Headers": "authorization,prefer,idempotency-key,content-type",
    }
    allowed = anonymous.options("/v1/jobs/x", headers={"Origin": ORIGIN, **asked}).headers
    assert allowed["access-control-allow-headers"] == asked["Access-Control-Request-Headers"]
    refusal = anonymous.get("/v1/jobs", headers={"Origin": ORIGIN}).headers
    assert refusal["access-control-allow-origin"] == ORIGIN
    assert "Location, Retry-After" in refusal["access-control-expose-headers"]
    other = anonymous.get("/v1/jobs", headers={"Origin": "https://other.example"})
    assert "access-control-allow-origin" not in other.headers


def test_without_keys_other_sites_and_host_names_are_refused(api):
    for origin in ("https://other.example", "null", "http://127.0.0.1:1"):
        response = api.post("/v1/datasets", content=b"x\n1\n", headers={"Origin": origin})
        assert body(response, 403)["code"] == "forbidden_origin"
    for host in ("rebound.example", "localhost.rebound.example:8000"):
        assert body(api.get("/v1/jobs", headers={"Host": host}), 403)["code"] == "forbidden_host"
    for host in ("localhost:8000", "[::1]:8000"):
        assert api.get("/v1/jobs", headers={"Host": host, "Origin": f"http://{host}"}).is_success


def test_without_keys_the_service_stays_on_loopback(tmp_path):
    with partita("serve", tmp_path / "data", "--host", "0.0.0.0", "--port", free_port()) as server:
        assert server.popen.wait(60) == 2
    assert "PARTITA_API_KEYS" in server.log.read_text()


def test_a_webhook_is_signed_retried_and_never_redirected(clients, receiver):
    (address, calls), client = receiver, clients[0]
    request = {"method": "probe", "dataset": STAMPS}
    job = client.finish(
        client.post("/v1/jobs", json={**request, "webhook": f"http://{address}/flaky"})
    )
    wait_until(lambda: len(calls) == 2)
    for path, headers, content in calls:
        event = Webhook(SECRET).verify(content, headers)
        assert (path, headers["webhook-id"]) == ("/flaky", job.job["id"])
        assert (event["type"], event["data"]["id"]) == ("job.succeeded", job.job["id"])

    unlisted = f"127.0.0.1:{client.base_url.port}"
    for url in (
        f"http://{unlisted}/",
        f"http://{address}@{unlisted}/",
        f"ftp://{address}/",
        "http://[",
    ):
        assert body(client.post("/v1/jobs", json={**request, "webhook": url}), 422)["code"] == (
            "webhook_not_allowed"
        )


def test_limits_refuse_early_and_say_what_to_do(clients):
    client = clients[2]
    problem = client.refusal("probe", STAMPS, blocks=10**6, seconds=1)
    assert problem["code"] == "too_expensive"
    assert "23 days" in problem["detail"]
    assert "Probe less." in problem["detail"]
    inline = {"method": "probe", "data": {"x": list(range(5000))}}
    assert "/v1/datasets" in body(client.post("/v1/jobs", json=inline), 413)["detail"]


def test_a_full_queue_answers_429_and_overlong_jobs_end(clients):
    client = clients[2]
    jobs = [
        body(client.submit("probe", STAMPS, blocks=blocks, seconds=600 / blocks), 202)
        for blocks in (1, 3000)
    ]
    full = client.submit("probe", STAMPS)
    assert (body(full, 429)["code"], full.headers["retry-after"]) == ("queue_full", "10")
    assert clients[0].submit("probe", STAMPS).status_code == 202
    assert [client.wait(job)["error"]["code"] for job in jobs] == ["time_limit"] * 2


def test_metrics_count_jobs_and_requests(clients):
    clients[0].run("probe", STAMPS)
    lines = dict(line.rsplit(" ", 1) for line in clients[0].get("/metrics").text.splitlines())
    assert float(lines['partita_jobs{status="succeeded"}']) >= 1
    assert float(lines['partita_request_seconds_count{route="submit_job",status="200"}']) >= 1
