"""These tests use the release files in dist/ and the built Node example. .ci/check-hosts makes both."""

import pytest
from hosts import DIST, STANDALONE, Embedded, Stock, Viewer, installed
from playwright.sync_api import sync_playwright
from wasmtime import Engine
from wasmtime.component import Component


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    return Stock.compile(tmp_path_factory.mktemp("stock"))


@pytest.fixture(scope="session")
def compiled():
    engine = Engine()
    return engine, Component.from_file(engine, str(STANDALONE))


@pytest.fixture
def embedded(compiled):
    return Embedded(*compiled)


# Not for the session: while it runs, its thread can start no other event loop.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed("chromium"))


@pytest.fixture
def viewer(browser):
    """Offline, in a time zone and locale of its own. It fails the test on any request or refusal by its policy."""
    options = {"offline": True, "timezone_id": "Pacific/Chatham", "locale": "tr-TR"}
    with browser.new_context(**options, viewport={"width": 1440, "height": 900}) as context:
        page, address, seen = context.new_page(), (DIST / "fortitape.html").as_uri(), []
        page.on("request", lambda request: seen.append(request.url))
        page.on("console", lambda message: seen.append(message.text) if message.type == "error" else None)
        page.goto(address)
        page.locator(".result").wait_for()
        yield Viewer(page)
        assert seen == [address]
