"""Lists of runs, the overview and analytics."""

import re
from collections import Counter

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.history import add_history, counted

DIVIDE = "divide: {type: eval, config: {expression: '1 / $.trigger.n'}}"


def test_a_list_is_live_and_each_filter_has_its_address(page, api, axe):
    flow = api.publish(DIVIDE, settings={"run_title": "{{ $.trigger.who }}"})
    page.goto(f"flows/{flow.slug}/runs")
    expect(page.get_by_text("No runs yet")).to_be_visible()
    flow.run({"n": 1, "who": "<i>first</i>"})
    flow.run({"n": 0, "who": "second"})
    ok(api.post(f"{flow.path}/test?wait=20", json={"payload": {"n": 1, "who": "third"}}))
    titles = page.locator("#runs .row-link")
    expect(titles).to_have_text(["third", "second", "<i>first</i>"])
    expect(page.get_by_role("row", name="third").locator(".badge")).to_have_text("Test")
    axe(page)
    page.get_by_label("Status").select_option("success")
    expect(titles).to_have_text(["third", "<i>first</i>"])
    page.get_by_label("Search payloads").fill("FIRST")
    expect(titles).to_have_text(["<i>first</i>"])
    expect(page).to_have_url(re.compile(r"runs\?q=FIRST&status=success$"))
    page.go_back()
    expect(titles).to_have_text(["third", "<i>first</i>"])
    expect(page.get_by_label("Search payloads")).to_have_value("")
    page.get_by_label("Time").select_option("custom")
    page.get_by_label("Until").fill("2020-01-01T00:00")
    expect(page.get_by_text("No run matches")).to_be_visible()


def test_a_search_goes_on_into_older_runs_until_it_finds_one(page, api, site):
    flow = api.publish(DIVIDE)
    add_history(site, flow.run({"n": 1}), 30_000, days=30)
    page.goto(f"flows/{flow.slug}/runs?q=order-29999-")
    expect(page.get_by_text("Searched back to")).to_be_visible()
    page.get_by_role("link", name="Search older").click()
    expect(page.locator("#runs .row-link")).to_have_count(1, timeout=60_000)


def test_an_outage_alerts_and_a_bulk_retry_repeats_no_write(page, api, receiver, mailbox, axe):
    def post(path):
        url = f"{receiver.url}/{path}/{{{{ $.trigger.n }}}}"
        return {"type": "http_request", "config": {"method": "POST", "url": url}}

    page.goto("settings/alerts")
    page.get_by_label("Addresses").fill("on-call@example.com")
    axe(page)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved.")).to_be_visible()
    receiver.answer = lambda received: (503 if "ship" in received.path else 200, {})
    flow = api.publish({"charge": post("charge") | {"next": "ship"}, "ship": post("ship")})
    runs = [flow.run({"n": n}) for n in range(55)]
    (alert,) = mailbox.alerts_to("on-call@example.com")
    page.goto(re.search(r"http://\S+", alert.body("plain"))[0])
    expect(page.locator("#outcome")).to_contain_text("status 503")
    receiver.script((200, {}))
    page.goto("runs?status=error")
    page.get_by_label("Select the runs on this page").check()
    expect(page.get_by_text("50 selected")).to_be_visible()
    axe(page)
    page.get_by_role("button", name="Select all that match").click()
    page.get_by_role("button", name="Retry", exact=True).click()
    page.get_by_role("dialog", name="Retry 55 runs?").get_by_role("button", name="Retry").click()
    expect(page.get_by_text("Retried 55 runs.")).to_be_visible()
    assert {api.ended(run["id"])["status"] for run in runs} == {"success"}
    sent = Counter(each.path for each in receiver.requests)
    assert sent == {
        f"/{to}/{n}": 1 + (to == "ship") for to in ("charge", "ship") for n in range(55)
    }


def test_the_overview_says_why_runs_are_queued(page, api, axe):
    page.goto(f"{api.url}/t/{api.tenant}/s/main")
    expect(page.get_by_text("Nothing has run yet")).to_be_visible()
    flow = api.publish(DIVIDE)
    flow.run({"n": 0})
    ok(api.post(f"{flow.path}/pause"))
    flow.start({"n": 1})
    expect(page.locator("#activity")).to_contain_text("1 queued. The flow is paused.")
    expect(page.get_by_role("link", name="Failed in 24 h 1")).to_be_visible()
    axe(page)
    page.get_by_role("link", name="Queued 1").click()
    page.locator("#runs .row-link").click()
    expect(page.locator("#why-queued")).to_contain_text("The flow is paused.")
    ok(api.post(f"{flow.path}/resume"))
    expect(page.locator("#run-status")).to_have_text("Success")


def test_analytics_draw_charts_and_mark_the_failing_step(page, api, site, axe):
    flow = api.publish(DIVIDE)
    page.goto(f"flows/{flow.slug}/analytics")
    expect(page.get_by_text("No runs in the last 24 hours")).to_be_visible()
    add_history(site, flow.run({"n": 1}), 98, days=3)
    failed = flow.run({"n": 0})
    counted(site)
    page.get_by_role("link", name="7d").click()
    expect(page.get_by_role("link", name="Runs 100")).to_be_visible()
    expect(page.locator(".figures")).to_contain_text(re.compile(r"Succeeded\s*98%"))
    expect(page.locator(".chart canvas")).to_have_count(3)
    expect(page.locator("flow-graph [data-step=divide]")).to_contain_text("1% fail")
    axe(page)
    page.get_by_role("link", name=failed["error"]["message"]).click()
    expect(page).to_have_url(re.compile(failed["id"]))
