"""What each release stored opens whole."""

import json
import tarfile
from pathlib import Path

import pytest

from tests.stored.write import ROWS
from tests.support.api import body
from tests.support.servers import serve


def within(old, new):
    """Later versions may add fields, and nothing else."""
    if isinstance(old, dict):
        return all(key in new and within(item, new[key]) for key, item in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new, strict=True))
    return old == new


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_releases_data_directory_opens(release, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"{release}.tar.xz")) as tar:
        tar.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "data" / "expected.json").read_text())
    with serve(tmp_path / "data") as api:
        for path, answer in expected["answers"].items():
            assert within(answer, body(api.get(path, params=ROWS))), path
        for fit in expected["predictions"]:
            job = api.finish(api.get(fit["job"]))
            assert all(job.chart(name)["$schema"] for name in job.result["charts"])
            for old, new in zip(fit["first_rows"], job.predict(fit["dataset"]), strict=False):
                assert {name: new[name] for name in old} == pytest.approx(old), job.job["method"]
        again = api.post(f"/v1/datasets/{expected['derived']}/derive", json={})
        assert body(again, 201)["rows"] == 20
        assert api.finish(api.get(expected["unfinished"])).summary["replicates"] == 499_999
