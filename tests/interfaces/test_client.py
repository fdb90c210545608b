import httpx
import numpy as np
import pyarrow as pa
import pytest

from engine.examples import example_path
from service.client import Client, PartitaError
from tests.support.api import body


@pytest.fixture
def client(api):
    with Client(str(api.base_url)) as client:
        yield client


def test_a_path_an_id_columns_and_a_frame_are_the_same_data(client):
    thickness = np.loadtxt(example_path("stamps"), skiprows=1)
    sources = [
        example_path("stamps"),
        "example:stamps",
        {"x": thickness},
        pa.table({"x": thickness}),
    ]
    tables = [
        client.run("silverman_test", data, {"replicates": 99}).table("tests") for data in sources
    ]
    assert all(table.equals(tables[0]) for table in tables)


def test_progress_is_reported_to_the_end(client):
    shares = []
    client.run("silverman_test", "example:stamps", {"replicates": 999_999}, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1


def test_refusals_and_cancelled_jobs_raise_their_problem(client):
    with pytest.raises(PartitaError, match="Did you mean 'thickness'") as refusal:
        client.run("silverman_test", "example:stamps", {"column": "thick"})
    assert refusal.value.code == "unknown_column"
    job = client.submit("silverman_test", "example:stamps", {"replicates": 9_999_999})
    job.cancel()
    with pytest.raises(PartitaError, match="Cancelled"):
        job.wait()


def test_a_lost_answer_makes_no_second_job(api):
    class Forgetful(httpx.HTTPTransport):
        to_lose = 2

        def handle_request(self, request):
            response = super().handle_request(request)
            if self.to_lose:
                self.to_lose -= 1
                response.close()
                raise httpx.ReadError("lost")
            return response

    with Client(str(api.base_url), transport=Forgetful()) as client:
        job = client.run("silverman_test", "example:stamps", label="retried")
    assert [each["id"] for each in body(api.get("/v1/jobs?label=retried"))["items"]] == [job.id]
