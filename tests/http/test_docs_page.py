from playwright.sync_api import expect, sync_playwright

from tests.support.infrastructure import program


def test_the_api_page_draws_itself_from_this_host_alone(api):
    address, elsewhere = str(api.base_url), []

    def gate(route):
        if route.request.url.startswith(address):
            route.continue_()
        else:
            elsewhere.append(route.request.url)
            route.abort()

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.route("**/*", gate)
        page.goto(f"{address}/docs")
        expect(page.get_by_text("Submit Job")).to_be_visible(timeout=60_000)
    assert elsewhere == []
