"""Real Chromium. A test fails on any console error, and on any request to another host."""

import re
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.pages import PASSWORD, chromium

_REFUSED = re.compile(r"Failed to load resource: the server responded with a status of 4")
_LESS_CPU = [
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2,CDPScreenshotNewSurface",
    # A page is gone before its optimized code has paid for itself.
    "--js-flags=--no-maglev --no-turbofan --single-threaded-gc --min-semi-space-size=16",
]
# A rule's faults all have the rule's impact, so the lesser rules need not run.
_FIND_SERIOUS_FAULTS = """async () => {
  const lesser = axe._audit.rules.filter((rule) => ["minor", "moderate"].includes(rule.impact));
  const rules = Object.fromEntries(lesser.map((rule) => [rule.id, { enabled: false }]));
  const { violations } = await axe.run({ rules, resultTypes: ["violations"] });
  return violations.flatMap((rule) =>
    rule.nodes
      .filter((node) => ["serious", "critical"].includes(node.impact))
      .map((node) => [rule.id, node.html.slice(0, 200), node.failureSummary]));
}"""
expect.set_options(timeout=15_000)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield chromium(playwright, args=_LESS_CPU)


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
    page = new_page(base_url=f"{api.url}/t/{api.tenant}/s/{api.solution}/")
    joined = page.request.post(api.invite_url, form={"password": PASSWORD}, max_redirects=0)
    assert joined.status == 303, joined.text()
    page.goto("flows")
    return page


@pytest.fixture(scope="session")
def axe():
    """`axe(page)` fails on a serious or critical accessibility fault."""
    script = Axe().axe_script

    def check(page):
        if not page.evaluate("'axe' in window"):
            page.evaluate(script)
        serious = page.evaluate(_FIND_SERIOUS_FAULTS)
        assert not serious, page.url

    return check
