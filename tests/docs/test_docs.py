"""The docs' examples run, their links lead somewhere, and what is generated is current."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from engine.catalog import family_of, methods
from service.reference import generated_files
from tests.support.infrastructure import program
from tests.support.servers import ROOT, environment

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
TEXTS = sorted(ROOT.glob("engine/*/methods/[!_]*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language, pages=PAGES):
    return pytest.mark.parametrize(
        "page", [page for page in pages if blocks(page, language)], ids=lambda page: page.name
    )


def run(command, code, api):
    address = str(api.base_url)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = environment(PATH=path, PARTITA=address, PYTHONPATH=ROOT) | {"no_proxy": "127.0.0.1"}
    code = re.sub(r"(http://)?(127\.0\.0\.1|localhost):8000", address, code)
    done = subprocess.run([*command, code], cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-1000:] + done.stderr
    return done.stdout


def test_generated_files_are_current():
    stale = [
        path.name
        for path, content in generated_files(ROOT).items()
        if not path.exists() or path.read_text() != content
    ]
    assert not stale, "Run `make generated`."


def test_each_method_has_its_text_and_no_text_is_left_over():
    declared = {(family_of(method), name) for name, method in methods().items()}
    assert {(text.parts[-3], text.stem) for text in TEXTS} == declared


@pages_with("json", TEXTS)
def test_requests_in_the_methods_texts_run(page, api):
    for request in map(json.loads, blocks(page, "json")):
        api.finish(api.post("/v1/jobs", json=request))


@pages_with("sh")
def test_shell_examples_run(page, api):
    program("jq")
    strict = f'set -euo pipefail\ncurl() {{ {program("curl")} --fail-with-body "$@"; }}\n'
    printed = run(["bash", "-c"], strict + "".join(blocks(page, "sh")), api)
    assert not re.search(r'^null$|"status": ?"failed"', printed, re.MULTILINE)


@pages_with("python")
def test_python_examples_run(page, api):
    assert "Traceback" not in run([sys.executable, "-c"], "".join(blocks(page, "python")), api)


def test_links_lead_to_files_and_headings():
    for page in PAGES:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            path = (page.parent / target).resolve() if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                titles = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in slugs, (page.name, target, anchor)
