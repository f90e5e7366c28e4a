import pytest
from playwright.sync_api import expect

expect.set_options(timeout=20_000)


@pytest.fixture
def open_page(browser, client):
    """A page factory. The test fails on a script error, a dialog or a cross-site request."""
    errors, contexts = [], []

    def open_page(url=client.url, prepare=lambda page: None, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: errors.append(dialog.message))
        page.on("console", lambda log: "Security Policy" in log.text and errors.append(log.text))
        page.on(
            "request", lambda request: "//127.0.0.1:" in request.url or errors.append(request.url)
        )
        prepare(page)
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
