import csv
import json
import subprocess
import sys

import pytest

from engine.examples import example_path
from service.terminal.arguments import parameters
from tests.support.api import body
from tests.support.servers import ROOT, environment, free_port


def partita(*words, **settings):
    command = [sys.executable, "-m", "service", *map(str, words)]
    return subprocess.run(
        command, cwd=ROOT, env=environment(**settings), capture_output=True, text=True
    )


def test_a_run_in_process_gives_the_services_result_and_writes_its_files(api, tmp_path):
    words = ["silverman_test", example_path("faithful"), "column=waiting", "modes=2", "--seed", 3]
    # A deployment's settings must not draw a local run into its storage.
    elsewhere = {"database_url": f"sqlite:///{tmp_path}/shared.db", "api_keys": "key"}
    done = partita("run", *words, "--json", "--out", tmp_path / "out", **elsewhere)
    job = api.run("silverman_test", "example:faithful", column="waiting", modes=2, seed=3)
    assert json.loads(done.stdout)["summary"] == job.summary
    with (tmp_path / "out" / "modes.csv").open() as file:
        assert len(list(csv.DictReader(file))) == len(job.table("modes"))
    assert "<h1>" in (tmp_path / "out" / "report.html").read_text()
    assert not (tmp_path / "shared.db").exists()


def test_a_run_against_a_url_prints_the_headline_first_and_no_control_codes(api, tmp_path):
    name = "[bold]\x1b[2Jx"
    (tmp_path / "data.csv").write_text("\n".join([name, *(str(i**3 % 101) for i in range(60))]))
    done = partita(
        "run",
        "silverman_test",
        tmp_path / "data.csv",
        "--each-column",
        "*",
        "--url",
        api.base_url,
        COLUMNS=200,
    )
    assert done.stdout.startswith("Analysed 1 column")
    assert "[bold]" in done.stdout
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["silverman", "example:stamps"], "Did you mean 'silverman_test'?"),
        (["silverman_test", "example:stamps", "mode=2"], "Did you mean 'modes'?"),
        (["silverman_test", "example:stamps", "2"], "Expected name=value"),
        (["silverman_test", "absent.csv"], "absent.csv"),
    ],
)
def test_an_error_is_one_message_and_a_failing_status(api, words, cause):
    done = partita("run", *words, "--url", api.base_url)
    assert (done.returncode, done.stdout) == (1, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr


def test_an_absent_service_is_named_as_the_cause():
    done = partita("methods", "--url", f"http://127.0.0.1:{free_port()}")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "No Partita service answered" in done.stderr


def test_methods_are_listed_and_explained_with_an_example_that_runs(api):
    assert "robust_mds" in partita("methods", "--url", api.base_url).stdout
    explained = partita("methods", "robust_mds", "--url", api.base_url).stdout
    assert "cases, pairs" in explained
    assert (
        "Geneva" in partita(*explained.splitlines()[-1].split()[1:], "--url", api.base_url).stdout
    )


def test_values_are_read_by_the_methods_schema(api):
    schema = body(api.get("/v1/methods/model_search"))["params_schema"]
    words = ["response=2020", "predictors=a", 'always_include=["b,c"]', "top=3", "criterion=bic"]
    assert parameters(words, schema, str) == {
        "response": "2020",
        "predictors": ["a"],
        "always_include": ["b,c"],
        "top": 3,
        "criterion": "bic",
    }
