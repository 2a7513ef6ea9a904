"""Real Chromium. A test fails on any console error, and on any request to another host."""

import re
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Error, expect, sync_playwright

from tests.support.pages import PASSWORD, chromium
from tests.support.waiting import until

_REFUSED = re.compile(r"Failed to load resource: the server responded with a status of 4")
_TENANT, _VIEWPORT = "acme", {"width": 1440, "height": 900}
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


@pytest.fixture(scope="session")
def fault_log():
    return []


@pytest.fixture
def faults(fault_log):
    """What went wrong in the browser. A test that expects one takes it out."""
    fault_log.clear()
    yield fault_log
    assert not fault_log


def _new_profile(browser, faults, **options):
    def on_console(message):
        """Chromium logs every 4xx, but a refusal is an answer unless a static file is missing."""
        refused = _REFUSED.match(message.text) and "/static/" not in message.location["url"]
        if message.type == "error" and not refused:
            faults.append(f"{message.text} ({message.location['url']})")

    def on_request(request):
        if urlsplit(request.url).hostname not in (None, "127.0.0.1"):
            faults.append(f"A request to {request.url}")

    defaults = {"viewport": _VIEWPORT, "permissions": ["clipboard-read", "clipboard-write"]}
    context = browser.new_context(**defaults | options)
    context.on("console", on_console)
    context.on("weberror", lambda error: faults.append(error.error.stack or str(error.error)))
    context.on("request", on_request)
    return context


@pytest.fixture
def new_page(browser, faults):
    """Makes a page in a browser profile of its own. Takes Playwright's options for a context."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(
            _new_profile(browser, faults, **options)
        ).new_page()


@pytest.fixture
def api(site):
    """Takes over the slug of the previous test's tenant, since a profile's base URL is fixed."""
    site.sql("UPDATE tenants SET slug = id::text WHERE slug = $1", _TENANT)
    with site.tenant(_TENANT.title()) as client:
        assert client.tenant == _TENANT
        yield client


@pytest.fixture(scope="session")
def shared_tab(browser, site, fault_log):
    """A new profile and renderer, with cold caches, would cost as much CPU as a short test."""
    base_url = f"{site.url}/t/{_TENANT}/s/main/"
    with _new_profile(browser, fault_log, base_url=base_url) as context:
        yield context.new_page()


def _leave(page):
    """It can fail once, if the answer to the test's last form starts a navigation of its own."""
    with suppress(Error):
        return page.goto("/livez", timeout=5000)


def _reset(page):
    """Undoes what a test can leave behind, but for the cache of static files."""
    page.unroute_all(behavior="ignoreErrors")
    for other in page.context.pages[1:]:
        other.close()
    until(lambda: _leave(page), 60)
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.context.clear_cookies()
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(_VIEWPORT)
    page.mouse.move(0, 0)


@pytest.fixture
def page(shared_tab, api, faults):
    """Blank, and signed in as `api`'s owner. `page.goto("flows")` is within its Solution."""
    joined = shared_tab.request.post(api.invite_url, form={"password": PASSWORD}, max_redirects=0)
    assert joined.status == 303, joined.text()
    yield shared_tab
    _reset(shared_tab)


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
