"""The pages, in a real browser."""

import json
import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from engine.catalog import methods
from tests.support.api import body
from tests.support.browser import chromium, watched_page
from tests.support.cluster import PROBED
from tests.support.servers import ROOT, serve

MARKUP = "<img src=x onerror=throw(1)>'\"</script>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, api):
    with watched_page(browser, api) as page:
        yield page


def choose_file(page, text):
    file = {"name": "mine.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("input[type=file]").set_input_files(file)


def run(page):
    page.get_by_role("button", name="Run", exact=True).click()


def shown_job(page, api):
    expect(page.locator(".facts")).to_be_visible()
    return body(api.get(f"/v1/jobs/{page.url.rpartition('/')[2]}"))


def test_every_example_runs_from_its_form_and_draws_its_charts(page, api):
    for name in methods():
        example = body(api.get(f"/v1/methods/{name}"))["example"]
        data = example.get("dataset", "none")
        page.goto(f"/#/data/{data}/{name}")
        run(page)
        result = shown_job(page, api)["result"]
        expect(page.get_by_role("heading", level=1)).to_have_text(result["headline"])
        expect(page.locator(".chart > svg")).to_have_count(len(result["charts"]))
        assert result["summary"] == api.finish(api.post("/v1/jobs", json=example)).summary, name


def test_from_a_file_to_a_sorted_download_and_on_to_another_method(page, api):
    page.goto("/")
    rows = (f"{i % 7};{i * 37 % 101},5;{i % 7 + i % 3}" for i in range(60))
    choose_file(page, "\n".join(["code;weight;score", *rows]))
    expect(page.locator(".notes")).to_contain_text("semicolon")
    page.get_by_label("Type of code").select_option("category")
    expect(page.get_by_label("Type of code")).to_have_value("category")

    expect(page.get_by_role("link", name="What map fits")).to_be_hidden()  # it is no matrix
    page.get_by_role("link", name="more than one peak").first.click()
    run(page)
    column = page.get_by_label("Column", exact=True)
    expect(column).to_be_focused()
    expect(column).to_have_accessible_description(re.compile("one of 'weight', 'score'"))
    column.select_option("weight")
    run(page)
    job = api.finish(api.get(f"/v1/jobs/{shown_job(page, api)['id']}"))

    page.get_by_role("button", name="Density", exact=True).click()
    for order in ("ascending", "descending"):
        page.get_by_role("button", name=re.compile("^density")).click()
        expect(page.locator("th[aria-sort]")).to_have_attribute("aria-sort", order)
    top = page.locator("tbody tr").first.locator("td").last.inner_text()
    assert float(top) == pytest.approx(max(row["density"] for row in job.table("density")), 1e-4)
    for button, start in (("CSV", b'"'), ("PNG", b"\x89PNG"), ("SVG", b"<svg")):
        with page.expect_download() as download:
            page.get_by_role("button", name=button).first.click()
        assert download.value.path().read_bytes().startswith(start)

    page.get_by_role("link", name="Analyse this table").click()
    page.get_by_role("link", name="more than one peak").first.click()
    page.get_by_label("Column", exact=True).select_option("density")
    run(page)
    assert shown_job(page, api)["dataset"] == job.reference("density")
    page.get_by_role("link", name="Jobs").click()
    expect(page.locator(f"a[href$='{job.job['id']}']")).to_be_visible()


def test_an_ambiguous_file_can_be_explained(page):
    page.goto("/")
    choose_file(page, "day,x\n03/04/2020,1\n05/06/2020,2\n")
    expect(page.get_by_role("alert").first).to_contain_text("03/04/2020")
    page.get_by_text("Say how to read the file").click()
    page.get_by_label("Date order").select_option("dmy")
    page.get_by_role("button", name="Read it again").click()
    expect(page.locator("tbody")).to_contain_text("2020-04-03")


def test_users_text_stays_text_in_pages_reports_and_copied_code(page, api, tmp_path):
    job = api.run("silverman_test", {MARKUP: [i**3 % 101 for i in range(60)]}, replicates=99)
    page.goto(f"/#/data/{job.job['dataset']}")
    expect(page.get_by_role("button", name=MARKUP)).to_be_visible()
    page.goto(f"/#{job.url.removeprefix('/v1')}")
    expect(page.locator(".chart").first).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0

    curl, python = page.locator("pre").all_text_contents()
    options = {"text": True, "cwd": ROOT, "env": {**os.environ, "no_proxy": "127.0.0.1"}}
    again = json.loads(subprocess.check_output(["sh", "-c", f"{curl} -s"], **options))
    assert again["result"]["summary"] == job.summary
    assert (
        subprocess.check_output([sys.executable, "-c", python], **options).strip() == job.headline
    )

    with page.expect_download() as download:
        page.get_by_role("button", name="Download report").click()
    download.value.save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".chart > svg")).to_have_count(len(job.result["charts"]))
    expect(page.locator(".facts").last).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0


def test_with_a_key_by_keyboard_on_a_narrow_dark_screen(browser, tmp_path):
    screen = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
    with (
        serve(tmp_path / "data", api_keys="a-key", **PROBED) as api,
        watched_page(browser, api, **screen) as page,
    ):

        def press_on(target):
            expect(target).to_be_visible()
            for _ in range(40):
                if target.evaluate("element => element === document.activeElement"):
                    return page.keyboard.press("Enter")
                page.keyboard.press("Tab")
            return pytest.fail("The keyboard does not reach it.")

        page.goto("/#/data/example:stamps/probe")
        for key in ("wrong", "a-key"):
            expect(page.get_by_label("API key")).to_be_focused()
            page.keyboard.type(f"{key}\n")
            expect(
                page.get_by_text("not accepted" if key == "wrong" else "Sources")
            ).to_be_visible()
        page.get_by_label("Blocks").fill("600")
        page.get_by_label("Seconds").fill("0.1")
        page.keyboard.press("Enter")
        expect(page.get_by_text(re.compile(r"[1-9]\d*% done"))).to_be_visible()
        press_on(page.get_by_role("button", name="Cancel"))
        expect(page.get_by_role("heading", level=1)).to_have_text("The job was cancelled")

        page.goto("/#/data/example:stamps/silverman_test")
        press_on(page.get_by_role("button", name="Run", exact=True))
        with page.expect_download() as download:
            press_on(page.get_by_role("button", name="CSV"))
        assert download.value.suggested_filename.endswith(".csv")
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_api_page_draws_itself_from_this_host_alone(page):
    page.goto("/docs")
    expect(page.get_by_text("Submit Job")).to_be_visible()
