import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import httpx
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from service.client import Client, Job, Json, PartitaError
from service.terminal.arguments import UsageError, pairs, parameters
from service.terminal.display import errors, plain, show_method, show_methods, show_result

_ID_PREFIXES = ("example:", "job:", "data_")


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except (PartitaError, UsageError, OSError) as error:
        errors.print(plain(str(error), "red"), soft_wrap=True)
        raise SystemExit(1) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        errors.print(plain(f"No Partita service answered: {error}", "red"), soft_wrap=True)
        raise SystemExit(1) from None


def list_methods(client: Client, name: str | None) -> None:
    if name:
        show_method(_describe(client, name))
    else:
        show_methods(client.request("GET", "/v1/methods").json()["items"])


def run_analysis(
    client: Client, method: str, words: list[str], read_options: list[str], options: Json
) -> Job:
    def dataset_id(source: str, read_options: Json | None = None) -> str:
        if source.startswith(_ID_PREFIXES) and not Path(source).exists():
            return source
        dataset = client.upload(Path(source), **read_options or {})
        for note in dataset["notes"]:
            errors.print(plain(note, "dim"))
        return dataset["id"]

    schema = _describe(client, method)["params_schema"]
    has_file = words and ("=" not in words[0] or Path(words[0]).exists())
    params = parameters(words[1:] if has_file else words, schema, dataset_id)
    reading: Json = {}
    for name, text in pairs(read_options):
        reading.setdefault(name, []).append(text)
    dataset = dataset_id(words[0], reading) if has_file else None
    job = client.start(
        "/v1/jobs", {"method": method, "dataset": dataset, "params": params, **options}
    )

    columns = (method, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    try:
        with Progress(
            *columns, console=errors, transient=True, disable=not errors.is_terminal
        ) as bar:
            task = bar.add_task(method, total=1)
            return job.wait(lambda share: bar.update(task, completed=share))
    except KeyboardInterrupt:
        job.cancel()
        raise


def present(job: Job, as_json: bool, out: Path | None) -> None:
    if as_json:
        print(json.dumps(job.result, indent=2))
    else:
        show_result(job)
    if out:
        files = {
            f"{Path(name).name}.csv": f"{link}?format=csv"
            for name, link in job.result["tables"].items()
        }
        files |= {
            "result.json": f"/v1/jobs/{job.id}/result",
            "report.html": f"/v1/jobs/{job.id}/report",
        }
        for name, link in files.items():
            (out / name).write_bytes(job.client.request("GET", link).content)
        errors.print(plain(f"\nWrote {', '.join(files)} to {out}", "dim"))


def _describe(client: Client, method: str) -> Json:
    return client.request("GET", f"/v1/methods/{quote(method, safe='')}").json()
