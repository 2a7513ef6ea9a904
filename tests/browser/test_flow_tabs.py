import json
import shlex

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.pages import confirm
from tests.support.waiting import until

ECHO = {"a": {"type": "respond", "config": {"body": "{{ $.trigger.order.id }}"}}}


def send(curl):
    """Does what the command line says."""
    _, url, *options = shlex.split(curl.replace("\\\n", ""))
    pairs = list(zip(options[::2], options[1::2], strict=True))
    headers = [value.split(": ") for flag, value in pairs if flag == "-H"]
    return httpx.post(url, headers=headers, content=dict(pairs)["--data-raw"], verify=False)


def test_the_curl_line_starts_a_run_until_the_secret_is_rotated(page, api, axe):
    flow = api.draft(ECHO, "webhook")
    ok(api.post(f"{flow.path}/publish"))
    secret = ok(api.post(f"{flow.path}/webhook/reveal"))["secret"]
    page.goto(f"flows/{flow.slug}")
    page.get_by_role("switch", name="Enabled").click()
    expect(page.get_by_role("switch", name="Enabled")).to_be_checked()
    assert secret not in page.content()

    page.get_by_role("button", name="Reveal").click()
    expect(page.locator("#secret")).to_have_text(secret)
    axe(page)
    page.get_by_label("Try it with this body").fill('{"order":\n{"id": "it\'s  $größe"}}')
    expect(page.locator("#curl")).to_contain_text("größe")
    curl = page.locator("#curl").inner_text()
    answer = send(curl)
    assert ok(answer) == "it's  $größe"

    page.get_by_role("button", name="Rotate").click()
    confirm(page, "Rotate")
    expect(page.locator("#secret")).not_to_have_text(secret)
    assert send(curl).status_code == 401
    assert send(page.locator("#curl").inner_text()).status_code == 200
    expect(page.locator(f"a[href$='{answer.headers['x-run-id']}']").first).to_be_visible()


def test_the_ready_call_sends_the_last_tests_payload_and_never_a_real_one(page, api):
    flow = api.publish(ECHO, "webhook")

    def offered():
        page.goto(f"flows/{flow.slug}")
        page.get_by_role("button", name="Reveal").click()
        return ok(send(page.locator("#curl").inner_text()))

    flow.run({"order": {"id": "real"}})
    assert offered() is None
    ok(api.post(f"{flow.path}/test?wait=30", json={"payload": {"order": {"id": "tried"}}}))
    assert offered() == "tried"


def test_the_run_button_keeps_every_digit_and_names_bad_json(page, api, axe):
    flow = api.publish(ECHO)
    page.goto(f"flows/{flow.slug}")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_label("Payload").fill("{order")
    page.get_by_role("button", name="Start run").click()
    expect(page.get_by_role("alert")).to_contain_text("The payload is not valid JSON")
    axe(page)
    page.get_by_label("Payload").fill('{"order": {"id": 9007199254740993}}')
    page.keyboard.press("Control+Enter")
    page.wait_for_url("runs/*")
    assert [api.ended(run["id"])["output"] for run in flow.runs()] == [9007199254740993]


def test_a_paused_flow_holds_its_runs_until_it_is_resumed(page, api):
    flow = api.publish("a: {type: respond}")
    page.goto(f"flows/{flow.slug}")
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_text("This flow is paused.")).to_be_visible()
    run = flow.start()
    assert ok(api.get(f"/runs/{run}?wait=0.3"))["status"] == "queued"
    page.get_by_role("button", name="Resume").click()
    assert api.ended(run)["status"] == "success"


def test_resume_counts_the_scheduled_runs_and_a_disabled_schedule_lists_no_times(page, api, axe):
    flow = api.publish("a: {type: respond}", {"type": "schedule", "config": {"every": "1s"}})
    ok(api.post(f"{flow.path}/pause"))
    page.goto(f"flows/{flow.slug}")
    expect(page.locator(".preview-lines li")).to_have_count(5)
    until(lambda: ok(api.get(f"{flow.path}/trigger"))["held"]["scheduled"] > 1)
    page.get_by_role("switch", name="Enabled").click()
    expect(page.get_by_text("Off until enabled")).to_be_visible()
    expect(page.get_by_text("Every 1 s.")).to_be_visible()
    expect(page.locator(".preview-lines")).to_have_count(0)

    latest, *earlier = held = flow.runs(status="queued")
    page.get_by_role("button", name="Resume").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(f"holds {len(held)} scheduled runs")
    expect(dialog.get_by_label("Only the latest")).to_be_checked()
    axe(page)
    dialog.get_by_role("button", name="Resume").dblclick()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    assert api.ended(latest["id"])["status"] == "success"
    assert {api.ended(run["id"])["status"] for run in earlier} == {"cancelled"}


def test_settings_offer_the_labels_in_use(page, api, axe):
    api.draft(ECHO, labels=["finance", "<b>ops</b>", "sales"])
    flow = api.draft(ECHO, labels="sales")
    page.goto(f"flows/{flow.slug}/settings")
    offered = page.get_by_role("group", name="Labels in use").get_by_role("button")
    expect(offered).to_have_text(["<b>ops</b>", "finance"])
    offered.last.click()
    expect(offered).to_have_text(["<b>ops</b>"])
    axe(page)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved to the draft.")).to_be_visible()
    assert ok(api.get(flow.path))["labels"] == ["sales", "finance"]


def test_settings_are_checked_and_saved_beside_another_persons_steps(page, api, axe):
    flow = api.publish(ECHO, name="Before", variables={"big": 2**70})
    page.goto(f"flows/{flow.slug}/settings")
    axe(page)
    theirs = ok(api.get(flow.path)) | {"steps": {"a": {"type": "parallel"}}}
    ok(api.put(flow.path, json=theirs))
    page.get_by_label("Priority").select_option("High")
    page.get_by_role("textbox", name="Name", exact=True).first.fill("x" * 201)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("A name is one line")).to_be_visible()
    expect(page.get_by_role("textbox", name="Name", exact=True).first).to_be_focused()
    assert ok(api.get(flow.path)) == theirs

    page.get_by_role("textbox", name="Name", exact=True).first.fill("After")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("The draft differs from version 1")).to_be_visible()
    assert ok(api.get(flow.path)) == theirs | {"name": "After", "settings": {"priority": "high"}}


def test_settings_never_overwrite_another_persons(page, api):
    flow = api.draft(ECHO)
    page.goto(f"flows/{flow.slug}/settings")
    ok(api.put(flow.path, json=ok(api.get(flow.path)) | {"description": "Theirs"}))
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("was changed after you loaded it")
    assert ok(api.get(flow.path))["description"] == "Theirs"


def test_versions_are_compared_on_the_graph_deployed_and_duplicated(page, api, axe):
    first = "{a: {type: respond, config: {body: one}, next: old}, old: {type: parallel}}"
    second = "{a: {type: respond, config: {body: two}, next: new}, new: {type: parallel}}"
    api.publish(first, slug="x", name="X")
    flow = api.publish(second, slug="x", name="X")
    page.goto("flows/x/versions")
    expect(page.get_by_role("row", name="Version 2")).to_contain_text(
        "Added Parallel (new); changed Respond; removed Parallel (old)"
    )
    axe(page)
    page.get_by_role("link", name="Version 2").click()
    for step, mark in [("a", "Changed"), ("old", "Removed"), ("new", "Added")]:
        expect(page.locator(f"flow-graph [data-step={step}]")).to_contain_text(mark)
    expect(page.locator("[data-change=a] :is(del, ins)")).to_have_text(
        ["one", "two", "Parallel (old)", "Parallel (new)"]
    )
    axe(page)
    page.get_by_label("Compare with").select_option("Nothing")
    expect(page.locator("flow-graph [data-step]")).to_have_count(3)
    expect(page.get_by_role("region", name="Details")).to_contain_text("body: two")

    page.goto("flows/x/versions/1")
    page.get_by_role("button", name="Deploy").click()
    confirm(page, "Deploy")
    expect(page.get_by_role("row", name="Version 1")).to_contain_text("Deployed")
    assert flow.run()["output"] == "one"

    page.get_by_role("button", name="Actions for version 1").click()
    page.get_by_role("button", name="Duplicate as a new flow").click()
    page.wait_for_url("flows/x-copy")
    assert list(ok(api.get(f"{api.s}/flows/x-copy"))["steps"]) == ["a", "old"]


def test_only_the_draft_that_was_reviewed_is_published(page, api):
    flow = api.publish(ECHO, slug="x")
    api.draft("b: {type: respond}", slug="x")
    page.goto("flows/x")
    page.get_by_role("link", name="Review and publish").click()
    page.wait_for_url("flows/x/draft")
    api.draft("c: {type: respond}", slug="x")
    page.get_by_role("button", name="Publish as version 2").click()
    expect(page.locator("#toasts")).to_contain_text("The draft has changed")
    page.reload()
    page.get_by_role("button", name="Publish as version 2").click()
    expect(page.locator("#toasts")).to_have_text("Published version 2.")
    assert list(ok(api.get(f"{flow.path}/versions/2"))["steps"]) == ["c"]


@pytest.mark.parametrize("trigger", ["manual", {"type": "event", "config": {"name": "paid"}}])
def test_a_tested_payload_stays_text_in_a_ready_call(page, api, trigger):
    flow, payload = api.publish(ECHO, trigger), {"order": {"id": "it's <b>$HOME</b> &amp;"}}
    ok(api.post(f"{flow.path}/test?wait=30", json={"payload": payload}))
    page.goto(f"flows/{flow.slug}")
    command = page.get_by_text("--data-raw").inner_text()
    assert json.loads(shlex.split(command)[-1]) == payload
