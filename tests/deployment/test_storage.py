"""What is kept, what is freed, and a disk with no room."""

import subprocess
from pathlib import Path

import pytest

from tests.support.api import body
from tests.support.cluster import PROBED, Probe
from tests.support.infrastructure import program
from tests.support.servers import partita, serve, wait_until

SAMPLE = {"x": [float(i**3 % 101) / 7 for i in range(200)]}


def stored_files(data_dir):
    return {path for path in (data_dir / "blobs").rglob("*") if path.is_file()}


def test_blobs_stay_while_anything_holds_them_and_are_then_collected(tmp_path):
    data_dir = tmp_path / "data"
    with serve(data_dir, blob_grace_seconds=1, **PROBED) as api:
        bundled = stored_files(data_dir)
        busy = Probe(api, tmp_path / "trace", {"seconds": 600})
        busy.wait_for_starts(1)
        dataset = api.upload(SAMPLE)
        uploaded = stored_files(data_dir) - bundled
        # Too large to run beside the stuck job, so it waits while its dataset goes.
        waiting = api.submit("probe", dataset, blocks=21, seconds=0.1)
        assert api.delete(f"/v1/datasets/{dataset}").status_code == 204
        wait_until(lambda: len(stored_files(data_dir) & uploaded) == 2)  # not the original bytes
        api.delete(busy.url)
        job = api.finish(waiting)

        with partita("backup", data_dir, tmp_path / "copy") as backup:
            assert backup.popen.wait(60) == 0
        draws = job.table("draws")
        api.delete(job.url)
        wait_until(lambda: stored_files(data_dir) == bundled)

    with serve(tmp_path / "copy", until="/healthz", **PROBED) as restored:
        assert restored.finish(restored.get(job.url)).table("draws") == draws


def test_a_full_disk_refuses_new_work_and_keeps_what_was_accepted(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"'
    on_a_small_disk = [program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, disk]
    if subprocess.run([*on_a_small_disk, "true"], capture_output=True).returncode:
        pytest.skip("unshare cannot mount a small disk here")

    with serve(disk, prefix=on_a_small_disk, **PROBED) as api:
        filler = Path(f"/proc/{api.process.pid}/root{disk}/filler")
        probe = Probe(api, tmp_path / "trace", {"blocks": 6, "seconds": 0.2})
        probe.wait_for_starts(2)
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(2**24))
        assert body(api.post("/v1/datasets", content=b"x\n1\n2\n"), 507)["code"] == "storage_full"
        wait_until(
            lambda: '"level": "error", "logger": "workers.worker"' in api.process.log.read_text()
        )
        filler.unlink()
        probe.assert_undisturbed()
