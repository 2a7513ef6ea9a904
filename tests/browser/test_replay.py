"""Replay in the Publish dialog, and saving a run as a test case."""

from playwright.sync_api import expect

from headrace.features.replay.recording import read_case
from tests.support.api import ok
from tests.support.builder import Builder
from tests.support.pages import confirm
from tests.support.replaying import orders, save


def test_publish_shows_what_the_draft_would_have_done(page, api, receiver, axe):
    receiver.answer = lambda received: (200, {"price": 10})
    flow = api.publish(orders(receiver.url))
    runs = [flow.run({"count": count}) for count in (1, 2, 8, 15, 30)]
    edits = {"steps.large.config.test": "$.trigger.count > 5"}
    save(flow, edits | {"steps.order.config.body.note": "<b>{{ $.trigger.count }}</b>"})
    receiver.requests.clear()
    builder = Builder(page, flow)
    builder.button("Publish").click()
    replay = page.get_by_role("region", name="Replay")
    expect(replay).to_contain_text("Of the last 5 runs, 3 would differ, 2 would go the same way.")
    sent, diverted = replay.locator("details").all()
    expect(sent.locator("ins")).to_have_text("<b>30</b>")
    expect(sent.get_by_role("link")).to_have_text([run["id"][-8:] for run in runs[:2:-1]])
    diverted.locator("summary").click()
    expect(
        diverted.get_by_text("The recording has no answer for “HTTP request (order)”")
    ).to_be_visible()
    axe(page)
    assert not receiver.requests

    flow.run({"count": 1})
    replay.get_by_label("Runs to replay").select_option("20")
    expect(replay).to_contain_text("Of the last 6 runs")
    page.get_by_role("dialog").get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Published version 2.")).to_be_visible()


def test_the_review_page_replays_says_what_it_cannot_judge_and_discards(page, api, axe):
    flow = api.publish("a: {type: parallel}")
    flow.run({})
    save(flow, {"settings.max_concurrent": 2, "settings.use_queued_time": False})
    page.goto(f"flows/{flow.slug}")
    page.get_by_role("link", name="Review and publish").click()
    said = "1 would go the same way. A replay cannot judge the change to: max concurrent."
    expect(page.get_by_role("region", name="Replay")).to_contain_text(said)
    axe(page)
    page.get_by_role("button", name="Discard draft").click()
    confirm(page, "Discard draft")
    builder = Builder(page, flow, None)
    expect(builder.button("Undo")).to_be_enabled()
    assert "settings" not in ok(api.get(flow.path))
    builder.button("Undo").click()
    assert builder.saved()["settings"]["max_concurrent"] == 2


def test_a_run_is_saved_as_a_case_or_the_page_says_why_not(page, api, receiver):
    receiver.answer = lambda received: (200, {"price": 10})
    flow = api.publish(orders(receiver.url), slug="orders")
    run_id = flow.run({"count": 15})["id"]
    page.goto(f"runs/{run_id}")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as test case").click()
    assert download.value.suggested_filename == f"orders.{run_id[-8:]}.case.yaml"
    assert read_case(download.value.path().read_bytes()).response.body == {"total": 150}

    save(flow, {"settings.log.http": False})
    ok(api.post(f"{flow.path}/publish"))
    page.goto(f"runs/{flow.run({'count': 15})['id']}")
    page.get_by_role("button", name="Save as test case").click()
    expect(page.get_by_text("This run cannot be a test case.")).to_be_visible()
