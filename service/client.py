"""A Python client for the HTTP API.

>>> with Client("http://127.0.0.1:8000") as partita:
...     job = partita.run("silverman_test", "example:stamps", {"modes": 2})
...     job.summary["p_value"], job.table("modes")
"""

import io
import json
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import httpx

if TYPE_CHECKING:
    import pyarrow as pa

Json = dict[str, Any]
Data = str | Path | Mapping[str, Any] | Any  # an id, a file, columns, or a data frame
Progress = Callable[[float], object]

_FINAL = ("succeeded", "failed", "cancelled")
_WORTH_RETRYING = (429, 502, 503, 504)


class PartitaError(Exception):
    """A refused request or a failed job. `problem` is the service's RFC 9457 object."""

    def __init__(self, problem: Json) -> None:
        super().__init__(problem["detail"])
        self.problem = problem
        self.code: str = problem["code"]


@dataclass(frozen=True)
class Job:
    client: Client
    state: Json

    @property
    def id(self) -> str:
        return self.state["id"]

    @property
    def result(self) -> Json:
        return self.state.get("result") or self._get("result").json()

    @property
    def summary(self) -> Json:
        return self.result["summary"]

    def wait(self, progress: Progress | None = None) -> Job:
        """The job once it has succeeded; raises `PartitaError` if it ends otherwise."""
        state = self.state
        while state["status"] not in _FINAL:
            if progress:
                self._follow(progress)
            state = self._get("", headers={"Prefer": "wait=5"}).json()
        if state["status"] != "succeeded":
            raise PartitaError(state["error"] or {"code": "job_cancelled", "detail": "Cancelled."})
        return Job(self.client, state)

    def cancel(self) -> None:
        self.client.request("POST", f"/v1/jobs/{self.id}/cancel")

    def table(self, name: str) -> pa.Table:
        import pyarrow.parquet as pq

        content = self._get(f"tables/{name}", params={"format": "parquet"}).content
        return pq.ParquetFile(io.BytesIO(content)).read()

    def chart(self, name: str) -> Json:
        return self._get(f"charts/{name}").json()

    def reference(self, table: str) -> str:
        """A table of this job, as the data of another."""
        return f"job:{self.id}/{table}"

    def predict(self, data: Data, progress: Progress | None = None) -> Job:
        request = {"dataset": self.client.dataset_id(data)}
        return self.client.start(f"/v1/jobs/{self.id}/predict", request).wait(progress)

    def _get(self, part: str, **options: Any) -> httpx.Response:
        return self.client.request("GET", f"/v1/jobs/{self.id}/{part}".rstrip("/"), **options)

    def _follow(self, progress: Progress) -> None:
        url = f"/v1/jobs/{self.id}/events"
        # A broken stream loses nothing: `wait` asks for the job itself next.
        with suppress(httpx.TransportError), self.client.http.stream("GET", url) as events:
            for line in events.iter_lines():
                if line.startswith("data:"):
                    progress(json.loads(line.removeprefix("data:"))["progress"])


class Client:
    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        api_key: str | None = None,
        *,
        patience: float = 60,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        """`patience` is for how many seconds a request is repeated while the service is away."""
        self._patience = patience
        self.http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            timeout=httpx.Timeout(600, connect=5),
            transport=transport,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def upload(self, data: Data, **options: Any) -> Json:
        """Store a file, a dict of columns or a data frame. `options` say how to read a file.

        Repeating an upload whose answer was lost can at worst store a second copy.
        """
        send = partial(self.http.post, "/v1/datasets")
        if not isinstance(data, str | Path):
            content = _as_parquet(data)
            return self._persist(lambda: send(content=content, params=options)).json()
        options = {"name": Path(data).name[:200], **options}

        def send_file() -> httpx.Response:
            with Path(data).open("rb") as file:
                return send(content=file, params=options)

        return self._persist(send_file).json()

    def dataset_id(self, data: Data) -> str:
        """Text is an id unless it names a file; anything else is uploaded."""
        if isinstance(data, str) and not Path(data).is_file():
            return data
        return self.upload(data)["id"]

    def submit(
        self, method: str, data: Data = None, params: Json | None = None, **options: Any
    ) -> Job:
        """`options` are the request's other fields: `seed`, `each`, `label` and `webhook`."""
        dataset = None if data is None else self.dataset_id(data)
        request = {"method": method, "dataset": dataset, "params": params or {}, **options}
        return self.start("/v1/jobs", request)

    def run(
        self,
        method: str,
        data: Data = None,
        params: Json | None = None,
        *,
        progress: Progress | None = None,
        **options: Any,
    ) -> Job:
        """Submit and wait. `progress` is called with the share done, from 0 to 1."""
        return self.submit(method, data, params, **options).wait(progress)

    def job(self, id: str) -> Job:
        return Job(self, self.request("GET", f"/v1/jobs/{id}").json())

    def start(self, url: str, request: Json) -> Job:
        # One key for all the tries, so that however many arrive there is one job.
        headers = {"Idempotency-Key": str(uuid.uuid4()), "Prefer": "wait=0.2"}
        content = json.dumps(request, default=lambda array: array.tolist())
        return Job(self, self.request("POST", url, content=content, headers=headers).json())

    def request(self, verb: str, url: str, **options: Any) -> httpx.Response:
        return self._persist(partial(self.http.request, verb, url, **options))

    def _persist(self, send: Callable[[], httpx.Response]) -> httpx.Response:
        deadline, pause = time.monotonic() + self._patience, 0.1
        while True:
            try:
                response = send()
            except httpx.TransportError:
                if time.monotonic() + pause > deadline:
                    raise
            else:
                if (after := response.headers.get("Retry-After", "")).isdigit():
                    pause = float(after)
                if (
                    response.status_code not in _WORTH_RETRYING
                    or time.monotonic() + pause > deadline
                ):
                    return _checked(response)
            time.sleep(pause)
            pause = min(2 * pause, 5)


def _checked(response: httpx.Response) -> httpx.Response:
    if response.headers.get("Content-Type") == "application/problem+json":
        raise PartitaError(response.json())
    return response.raise_for_status()


def _as_parquet(frame: Any) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(frame), sink := io.BytesIO())
    return sink.getvalue()
