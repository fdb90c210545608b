"""The service as a client sees it."""

import io

import httpx
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

FINISHED = ("succeeded", "failed", "cancelled")


class Api(httpx.Client):
    """Wherever a `dataset` is asked for, give its id or a dict of columns to upload."""

    def __init__(self, url, process=None, **options):
        super().__init__(base_url=url, timeout=120, trust_env=False, **options)
        self.process = process

    def upload(self, content, **options):
        """Upload a file's bytes, or a dict of columns as CSV. Returns the dataset's id."""
        if isinstance(content, dict):
            columns = {name: pa.array(cells, from_pandas=True) for name, cells in content.items()}
            pyarrow.csv.write_csv(pa.table(columns), sink := io.BytesIO())
            content = sink.getvalue()
        return body(self.post("/v1/datasets", content=content, params=options), 201)["id"]

    def submit(self, method, dataset, /, *, seed=0, each=None, headers=None, **params):
        request = {"method": method, "dataset": self.id_of(dataset), "params": params, "seed": seed}
        return self.post("/v1/jobs", json={**request, "each": each}, headers=headers)

    def run(self, method, dataset, /, **params):
        """A job that has to succeed."""
        return self.finish(self.submit(method, dataset, headers={"Prefer": "wait=60"}, **params))

    def refusal(self, method, dataset, /, **params):
        """The problem object of a request that has to be refused."""
        return body(self.submit(method, dataset, **params), 422)

    def wait(self, job):
        while job["status"] not in FINISHED:
            job = body(self.get(f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=60"}))
        return job

    def finish(self, response):
        job = self.wait(body(response, 200, 202))
        assert job["status"] == "succeeded", job["error"]
        return Finished(self, job)

    def id_of(self, dataset):
        return self.upload(dataset) if isinstance(dataset, dict) else dataset


class Finished:
    def __init__(self, api, job):
        self.api, self.job, self.result = api, job, job["result"]
        self.url = f"/v1/jobs/{job['id']}"
        self.summary, self.headline = self.result["summary"], self.result["headline"]
        self.warnings = [warning["code"] for warning in self.result["warnings"]]

    def table(self, name):
        """All of a table, as a dict per row."""
        response = self.api.get(self.result["tables"][name], params={"format": "parquet"})
        return pyarrow.parquet.read_table(io.BytesIO(response.content)).to_pylist()

    def reference(self, table):
        """The table as another job's dataset."""
        return f"job:{self.job['id']}/{table}"

    def chart(self, name):
        return body(self.api.get(self.result["charts"][name]))

    def submit_prediction(self, dataset):
        return self.api.post(f"{self.url}/predict", json={"dataset": self.api.id_of(dataset)})

    def predict(self, dataset):
        return self.api.finish(self.submit_prediction(dataset)).table("predictions")


def body(response, *statuses):
    assert response.status_code in (statuses or (200,)), (response.status_code, response.text)
    return response.json()
