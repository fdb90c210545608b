from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.infrastructure import program

expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@contextmanager
def watched_page(browser, api, **options):
    """A page that fails its test on a console error or a request to another host."""
    address, faults = str(api.base_url), []

    def gate(route):
        faults.append(route.request.url)
        route.abort()

    def note(message):
        # The browser logs every refusal by the API, which tests provoke on purpose.
        refused = message.location["url"].startswith(f"{address}/v1/") and " 4" in message.text
        if message.type == "error" and not refused:
            faults.append(message.text)

    with browser.new_context(base_url=address, **options) as context:
        context.route(lambda url: not url.startswith((address, "file:")), gate)
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", faults.append)
        yield page
    assert faults == []
