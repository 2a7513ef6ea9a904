"""Real Chromium. A test fails on any console error, and on any request to another host."""

import re
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.pages import chromium, join

_REFUSED = re.compile(r"Failed to load resource: the server responded with a status of 4")
expect.set_options(timeout=15_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield chromium(playwright)


@pytest.fixture
def faults():
    """What went wrong in the browser. A test that expects one takes it out."""
    found = []
    yield found
    assert not found


@pytest.fixture
def new_page(browser, faults):
    """Makes a page in a browser profile of its own. Takes Playwright's options for a context."""
    contexts = []

    def on_console(message):
        """Chromium logs every 4xx, but a refusal is an answer unless a static file is missing."""
        refused = _REFUSED.match(message.text) and "/static/" not in message.location["url"]
        if message.type == "error" and not refused:
            faults.append(f"{message.text} ({message.location['url']})")

    def on_request(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1"):
            faults.append(f"A request to {request.url}")

    def make(**options):
        defaults = {
            "viewport": {"width": 1440, "height": 900},
            "permissions": ["clipboard-read", "clipboard-write"],
        }
        contexts.append(context := browser.new_context(**defaults | options))
        context.on("console", on_console)
        context.on("weberror", lambda error: faults.append(error.error.stack or str(error.error)))
        context.on("request", on_request)
        return context.new_page()

    yield make
    for context in contexts:
        context.close()


@pytest.fixture
def page(new_page, api):
    """Signed in as the owner of `api`'s tenant. `page.goto("flows")` is within its Solution."""
    return join(new_page(base_url=f"{api.url}/t/{api.tenant}/s/{api.solution}/"), api.invite_url)


@pytest.fixture(scope="session")
def axe():
    """`axe(page)` fails on a serious or critical accessibility fault."""
    engine = Axe()

    def check(page):
        serious = [
            (rule["id"], node["html"][:200], node["failureSummary"])
            for rule in engine.run(page).response["violations"]
            for node in rule["nodes"]
            if rule["impact"] in ("serious", "critical")
        ]
        assert not serious, page.url

    return check
