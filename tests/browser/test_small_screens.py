"""Nothing that people need is cut off on a phone, with large text, or on paper."""

import pytest

from tests.support.agents import Agent
from tests.support.api import ok
from tests.support.waiting import until

PHONE = {"width": 375, "height": 740}
LONG = "Quarterly reconciliation of supplier invoices"
_CUT_OFF = """(selector) => [...document.querySelectorAll(selector)]
  .filter((each) => each.checkVisibility())
  .filter((each) => each.scrollWidth > each.clientWidth + 1 && each.clientWidth
    || each.getBoundingClientRect().right > innerWidth
    || getComputedStyle(each).fontSize === "0px")
  .map((each) => each.textContent)"""
_OVERFLOWING_ENTRIES = """() => [...document.querySelectorAll(".nav-link")]
  .filter((each) => each.scrollHeight > each.clientHeight + 1).map((each) => each.textContent)"""


def enlarge_text(page, percent):
    sizes = {"fontSizes": {"standard": 16 * percent // 100}}
    session = page.context.new_cdp_session(page)
    session.send("Page.setFontSizes", sizes)
    return session


@pytest.mark.parametrize("percent", [100, 200])
def test_names_figures_tabs_and_statuses_are_whole_on_a_phone(page, api, percent):
    api.run({"stop": {"type": "fail", "title": "Give up"}})
    ok(api.post("/tokens", json={"name": LONG, "role": "viewer"}))
    Agent(api, name=LONG)
    until(lambda: ok(api.get(f"{api.s}/usage"))["total"]["runs"])
    page.set_viewport_size(PHONE)
    enlarge_text(page, percent)
    try:
        for path, selector in {
            "settings/members": ".tabs a, td.fill a",
            "settings/tokens": ".token-name",
            "usage": ".figures :is(span, strong)",
            "agents/helper": "h1",
            "runs": ".state .status",
        }.items():
            page.goto(path)
            assert page.locator(selector).count(), path
            assert page.evaluate(_CUT_OFF, selector) == [], path
        page.get_by_role("button", name="Menu").click()
        assert page.evaluate(_OVERFLOWING_ENTRIES) == []
    finally:
        enlarge_text(page, 100)


def test_a_wide_table_shows_every_column_on_a_wide_screen_and_on_paper(page, api):
    rows = [{f"column_{n}": "Amsterdam" for n in range(12)}] * 3
    config = {"title": "Orders", "content": "{{ table($.trigger.rows) }}"}
    run = api.run({"show": {"type": "viewport", "config": config}}, {"rows": rows})
    page.set_viewport_size({"width": 1600, "height": 900})
    page.goto(api.steps(run)["show"]["output"]["url"])
    assert page.evaluate(_CUT_OFF, ".written, th") == []
    page.set_viewport_size({"width": 700, "height": 900})
    page.emulate_media(media="print")
    cut_off = page.evaluate(_CUT_OFF, ".written, th")
    page.emulate_media(media="screen")
    assert cut_off == []
