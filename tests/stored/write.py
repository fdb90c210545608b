"""`python -m tests.stored.write`: keep this version's data directory, for later ones to open."""

import json
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import engine
from tests.support.api import body
from tests.support.servers import partita, serve

FILE = "id;größe;kind\n" + "".join(f"r{i};{i**3 % 101},5;{'ab'[i % 2]}\n" for i in range(40))
ROWS = {"limit": 3}


def fill(api):
    """Some of everything that can be stored. Returns what to ask for, and the answers."""
    uploaded = api.upload(FILE.encode("cp1252"))
    where = {"where": [{"column": "kind", "value": "a"}]}
    derived = body(api.post(f"/v1/datasets/{uploaded}/derive", json=where), 201)["id"]
    jobs = [api.run("silverman_test", uploaded, each={"group": "kind"}, replicates=99)]
    fits = []
    for method in body(api.get("/v1/methods"))["items"]:
        example = body(api.get(f"/v1/methods/{method['name']}"))["example"]
        if method["predicts"] and "dataset" in example:
            jobs.append(api.finish(api.post("/v1/jobs", json=example)))
            fits.append((jobs[-1], example["dataset"]))
    scores = api.run("pca", "example:iris").reference("scores")
    jobs.append(api.run("kmeans", scores, clusters=3))
    fits.append((jobs[-1], "example:iris"))

    paths = [f"/v1/datasets/{id}{part}" for id in (uploaded, derived) for part in ("", "/rows")]
    paths += [job.url for job in jobs]
    paths += [link for job in jobs for link in job.result["tables"].values()]
    answers = {path: body(api.get(path, params=ROWS)) for path in paths}
    predictions = [
        {"job": job.url, "dataset": dataset, "first_rows": job.predict(dataset)[:3]}
        for job, dataset in fits
        if job.submit_prediction(dataset).is_success
    ]
    for job in body(api.get("/v1/jobs", params={"method": "predict", "limit": 1000}))["items"][1:]:
        api.delete(f"/v1/jobs/{job['id']}")
    running = api.submit("silverman_test", derived, replicates=499_999, variant="silverman")
    return {
        "answers": answers,
        "predictions": predictions,
        "derived": derived,
        "unfinished": running.headers["location"],
    }


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        data, copy = Path(name) / "data", Path(name) / "copy"
        with serve(data) as api:
            expected = fill(api)
        with partita("backup", data, copy) as backup:
            backup.popen.wait()
        (copy / "expected.json").write_text(json.dumps(expected))
        with tarfile.open(Path(__file__).with_name(f"{engine.__version__}.tar.xz"), "x:xz") as tar:
            tar.add(copy, "data")
