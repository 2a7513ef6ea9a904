"""Lists of runs, the overview and analytics."""

import re
from collections import Counter

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.history import add_history, counted
from tests.support.pages import confirm

DIVIDE = "divide: {type: eval, config: {expression: '1 / $.trigger.n'}}"


def send_twice(route):
    route.fetch()
    route.continue_()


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


def test_a_payload_search_goes_on_by_itself_and_the_list_has_a_total_and_an_export(
    page, api, site, axe
):
    flow = api.publish(DIVIDE)
    add_history(site, flow.run({"n": 1}), 20_000, days=30)
    page.goto(f"flows/{flow.slug}/runs")
    expect(page.locator("#total")).to_have_text("20,001 runs")
    held = []
    page.route("**/runs?*cursor=*", lambda route: held.append(route), times=1)
    with page.expect_request("**/runs?*cursor=*"):
        page.get_by_label("Search payloads").fill("9999-")
    expect(page.get_by_role("progressbar")).to_be_visible()
    axe(page)
    held[0].continue_()
    expect(page.locator("#total")).to_have_text("2 runs", timeout=60_000)
    expect(page.locator("#runs .row-link")).to_have_count(2)
    expect(page.get_by_role("progressbar")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 3


def test_a_bulk_action_counts_what_it_will_do_and_a_double_click_acts_once(page, api):
    flow = api.publish(DIVIDE)
    for n in (0, 1, 1):
        flow.run({"n": n})
    ok(api.post(f"{flow.path}/test?wait=20", json={"payload": {"n": 0}}))
    page.goto(f"flows/{flow.slug}/runs")
    page.get_by_label("Select the runs on this page").check()
    page.get_by_role("button", name="Retry", exact=True).click()
    expect(page.get_by_role("dialog", name="Retry 1 run?")).to_contain_text("3 runs will be left")
    confirm(page, "Cancel")
    page.route("**/bulk", send_twice)
    page.get_by_role("button", name="Rerun").evaluate("button => [button.click(), button.click()]")
    confirm(page, "Rerun")
    expect(page.get_by_text("Reran 3 runs.")).to_be_visible()
    expect(page.locator("#total")).to_have_text("7 runs")


def test_run_rerun_and_retry_act_once_when_their_request_arrives_twice(page, api):
    flow = api.publish(DIVIDE)
    page.route(re.compile("/(start|rerun|retry)$"), send_twice)
    page.goto(f"flows/{flow.slug}")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_label("Payload").fill('{"n": 0}')
    page.get_by_role("button", name="Start run").click()
    page.wait_for_url("**/runs/*")
    page.get_by_role("button", name="Rerun").click()
    confirm(page, "Rerun")
    expect(page.get_by_text("This is the new run.")).to_be_visible()
    page.get_by_role("button", name="Retry", exact=True).click()
    expect(page.get_by_text("Retrying.")).to_be_visible()
    assert [api.ended(run["id"])["attempt"] for run in flow.runs()] == [2, 1]


def test_every_count_that_links_to_a_list_is_that_list_s_total(page, api, site):
    flow = api.publish(DIVIDE)
    retried, *_ = (flow.run({"n": n}) for n in (0, 0, 0, 1))
    ok(api.post(f"{flow.path}/test?wait=20", json={"payload": {"n": 0}}))
    counted(site)
    ok(api.post(f"{flow.path}/pause"))
    ok(api.post(f"/runs/{retried['id']}/retry"))
    counted(site)
    overview, analytics = f"{api.url}/t/{api.tenant}/s/main", f"flows/{flow.slug}/analytics"
    for address, link, total in [
        (overview, "Failed in 24 h 2", "2 runs"),
        (overview, "Ended in 24 h 3", "3 runs"),
        (overview, "Queued 1", "1 run"),
        (overview, "2", "2 runs"),
        (analytics, "Runs 3", "3 runs"),
        (analytics, "Failed 2", "2 runs"),
    ]:
        page.goto(address)
        page.get_by_role("link", name=link, exact=True).click()
        expect(page.locator("#total")).to_have_text(total)
    page.goto(analytics)
    chart = page.locator(".u-over").first
    chart.click(position={"x": chart.bounding_box()["width"] - 3, "y": 50})
    expect(page).to_have_url(re.compile(r"runs\?status=ended&test=false&since="))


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
