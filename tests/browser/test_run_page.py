"""The page of one run."""

import json
import re

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.pages import confirm, join

HTML = "<img src=x onerror=alert(1)><b>bold</b>"


def post(url, body, **more):
    return {"type": "http_request", "config": {"method": "POST", "url": url, "body": body}} | more


def orders(url):
    cases = {"value": "{{ $.trigger.kind }}", "cases": {"sale": ["new"]}}
    each = {"over": "{{ $.trigger.lines }}"}
    return {
        "kind": {"type": "switch", "config": cases, "next": {"sale": "lines", "default": "stop"}},
        "lines": {"type": "loop", "config": each, "next": {"each": "ship"}},
        "ship": post(url, "{{ $.lines.item }}"),
        "stop": {"type": "terminate", "config": {"status": "business_issue"}},
    }


def row(page, step):
    return page.locator(f"#step-{step}")


def opened(page, step):
    row(page, step).locator("summary").first.click()
    return row(page, step)


def drawn(page, step):
    return page.locator(f"flow-graph [data-step={step}]")


def test_a_signed_delivery_shows_its_trail(page, api, receiver, axe):
    receiver.answer = lambda received: (200, {"label": f"L-{received.json['sku']}"})
    flow = api.publish(orders(receiver.url), "webhook")
    api.ended(flow.deliver({"kind": "new", "lines": [{"sku": "A"}, {"sku": "B"}]}).json()["run_id"])
    page.goto(f"flows/{flow.slug}/runs")
    page.get_by_role("link", name=re.compile("^Run [0-9a-f]")).click()
    expect(page.locator("#run-status")).to_have_text("Success")
    for step, state in {"kind": "success", "ship": "success", "stop": "skipped"}.items():
        expect(row(page, step)).to_have_attribute("data-state", state)
        expect(drawn(page, step)).to_have_attribute("data-state", state)
    drawn(page, "ship").get_by_role("button").first.click()
    row(page, "ship").get_by_text("Pass 1").click()
    expect(row(page, "ship")).to_contain_text("L-B")
    row(page, "ship").get_by_role("button", name="Copy $.ship.body.label").click()
    assert page.evaluate("navigator.clipboard.readText()") == "$.ship.body.label"
    axe(page)
    page.get_by_role("link", name="See the whole pass").click()
    page.get_by_role("link", name="Previous pass").click()
    expect(opened(page, "ship")).to_contain_text("L-A")
    page.locator("#item-lines summary").click()
    expect(page.locator("#item-lines")).to_contain_text("sku A")
    page.get_by_role("link", name="Open in builder with this data").click()
    expect(page).to_have_url(re.compile(rf"/builder\?run={flow.runs()[0]['id']}"))
    expect(drawn(page, "ship")).to_be_visible()


def test_a_payload_is_shown_exactly_and_as_text(page, api):
    flow = api.publish("echo: {type: respond, config: {body: '{{ $.trigger }}'}}", "webhook")
    body = json.dumps({HTML: HTML, "id": 9007199254740993, "nul": "a\0b", "rows": [{"x": HTML}]})
    body = body[:-1] + ', "exact": 0.10000000000000000001}'
    run = api.ended(flow.deliver(body.encode()).json()["run_id"])
    page.goto(f"runs/{run['id']}?step=trigger")
    payload = row(page, "trigger").locator(".value").first
    for view in ("JSON", "Tree"):
        payload.get_by_role("button", name=view, exact=True).click()
        expect(payload.get_by_role("button", name=view, pressed=True)).to_be_visible()
        for text in (HTML, "9007199254740993", r"a\u0000b", "0.10000000000000000001"):
            expect(payload).to_contain_text(text)
    payload.get_by_role("button", name="Table").click()
    expect(payload.get_by_role("cell")).to_have_text(HTML)
    expect(page.locator("#run :is(img, b)")).to_have_count(0)


def test_a_large_output_loads_on_demand_a_page_at_a_time(page, api):
    run = api.run("many: {type: eval, config: {expression: 'range(70000, 75000)'}}")
    page.goto(f"runs/{run['id']}?step=many")
    page.get_by_role("button", name="Load this large value").click()
    expect(row(page, "many")).to_contain_text("70049")
    expect(row(page, "many")).not_to_contain_text("70050")
    page.get_by_role("button", name="Show more of 5,000").click()
    expect(row(page, "many")).to_contain_text("70099")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as JSON").last.click()
    assert json.loads(download.value.path().read_text()) == list(range(70000, 75000))


def test_a_run_is_coloured_live_and_can_be_cancelled(page, api, receiver):
    receiver.hold()
    pause = {"type": "delay", "config": {"duration": "1h"}}
    flow = api.publish({"call": post(receiver.url, {}, next="pause"), "pause": pause})
    page.goto(f"runs/{flow.start({'who': 'kept open'})}?step=trigger")
    expect(drawn(page, "call")).to_have_attribute("data-state", "running")
    receiver.released.set()
    expect(drawn(page, "call")).to_have_attribute("data-state", "success")
    expect(row(page, "pause")).to_have_attribute("data-state", "waiting")
    expect(page.get_by_text("kept open")).to_be_visible()
    page.set_viewport_size({"width": 320, "height": 640})
    expect(page.get_by_role("button", name="Cancel run")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Cancel run").click()
    confirm(page, "Cancel run")
    expect(page.locator("#run-status")).to_have_text("Cancelled")


def test_a_step_that_parked_shows_how_long_it_took_and_worked(page, api):
    pause = {"type": "delay", "config": {"duration": "200ms"}, "next": "answer"}
    flow = api.publish({"pause": pause, "answer": {"type": "respond"}})
    page.goto(f"runs/{flow.run()['id']}")
    expect(row(page, "pause").locator(".took")).to_have_text(
        re.compile(r"^([2-9]\d\d ms|[\d.]+ s)$")
    )
    expect(opened(page, "pause")).to_contain_text(re.compile("took .+, of which .+ working"))


def test_a_long_flow_shows_the_step_that_failed_or_changed(page, api):
    steps = {f"s{n}": {"type": "parallel", "next": f"s{n + 1}"} for n in range(20)}
    api.publish(steps | {"s20": {"type": "respond"}}, slug="long")
    flow = api.publish(steps | {"s20": {"type": "fail", "config": {"message": "No"}}}, slug="long")
    page.goto(f"runs/{flow.run()['id']}")
    expect(drawn(page, "s20")).to_be_in_viewport(ratio=1)
    opened(page, "s0")
    expect(drawn(page, "s0")).to_be_in_viewport(ratio=1)
    page.goto("flows/long/versions/2")
    expect(drawn(page, "s20")).to_be_in_viewport(ratio=1)


def test_the_page_catches_up_after_a_dropped_connection(new_site, new_page, faults):
    site = new_site()
    server = site.serve()
    with site.tenant() as api:
        page = join(new_page(), api.invite_url)
        run_id = api.publish("pause: {type: delay, config: {duration: 1h}}").start()
        api.reaches(run_id, "waiting")
        with page.expect_response("**/events*"):
            page.goto(f"{site.url}/t/{api.tenant}/s/main/runs/{run_id}")
        server.kill()
        expect(page.get_by_text("Reconnecting")).to_be_visible()
        site.move_clock(3601)
        site.serve()
        expect(drawn(page, "pause")).to_have_attribute("data-state", "success")
        expect(page.locator("#run-status")).to_have_text("Success")
        expect(page.get_by_text("Reconnecting")).to_be_hidden()
    faults[:] = [fault for fault in faults if "net::ERR_" not in fault]


def test_failed_passes_come_first_and_their_payloads_run_again(page, api, receiver, axe):
    receiver.answer = lambda received: (500 if received.json["n"] in (24, 27) else 200, {})
    flow = api.publish(orders(receiver.url), settings={"remove_failed_payloads": True})
    receiver.hold(lambda received: received.json["n"] == 26)
    page.goto(f"runs/{flow.start({'kind': 'new', 'lines': [{'n': n} for n in range(30)]})}")
    expect(page.locator("#set-aside code")).to_have_text(['{"n":24}'])
    expect(page.locator("#run-status")).to_have_text("Running")
    receiver.released.set()
    expect(page.locator("#run-status")).to_have_text("Partial success")
    expect(page.locator("#set-aside code")).to_have_text(['{"n":24}', '{"n":27}'])
    opened(page, "ship")
    page.get_by_role("button", name="Show more passes").click()
    order = [24, 27, *(n for n in range(30) if n not in (24, 27))]
    expect(page.locator(".pass > summary .status")).to_have_text([f"Pass {n}" for n in order])
    axe(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download", exact=True).click()
    failed = json.loads(download.value.path().read_text())
    assert [each["item"] for each in failed] == [{"n": 24}, {"n": 27}]
    receiver.script((200, {}))
    page.get_by_role("button", name="Run these again").click()
    expect(page.locator("#run-status")).to_have_text("Success")
    assert [each.json["n"] for each in receiver.requests] == [*range(30), 24, 27]


def test_a_failure_says_what_to_do_and_is_retried_on_the_fix(page, api, axe):
    flow = api.publish("total: {type: eval, config: {expression: '$.trigger.amont'}}")
    run = flow.run({"amount": 5})
    api.draft("total: {type: eval, config: {expression: '$.trigger.amount'}}", slug=flow.slug)
    ok(api.post(f"{flow.path}/publish"))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"runs/{run['id']}")
    expect(page.locator("#outcome")).to_contain_text(re.compile("amont.*Correct the path", re.S))
    expect(page.get_by_role("button", name="Retry", exact=True)).to_be_in_viewport(ratio=1)
    axe(page)
    page.get_by_role("button", name="Retry on version 2").click()
    page.get_by_role("dialog").get_by_role("button", name="Retry").click()
    expect(page.locator("#run-status")).to_have_text("Success")
    page.get_by_role("button", name="Rerun").click()
    confirm(page, "Rerun")
    expect(page).not_to_have_url(re.compile(run["id"]))
    assert len(flow.runs()) == 2


def test_a_phone_shows_each_status_as_a_word_and_the_failed_step_by_title(page, api):
    run = api.run({"stop": {"type": "fail", "title": HTML}})
    page.set_viewport_size({"width": 375, "height": 740})
    page.goto(f"runs/{run['id']}")
    expect(page.locator("#outcome")).to_contain_text(f"Failed at {HTML}")
    status = row(page, "stop").locator(".status").first
    expect(status).to_have_text("Error")
    expect(status).not_to_have_css("font-size", "0px")
