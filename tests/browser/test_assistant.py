"""The Builder in the canvas."""

import threading

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.builder import Builder
from tests.support.calls import respond
from tests.support.models import Say, call, failure
from tests.support.waiting import until

FIRST = """
trigger: {next: large}
steps:
  large:
    type: condition
    title: Over the limit?
    config: {test: "{{ $.trigger.total > 100 }}"}
    next: {then: refuse, else: say}
  refuse: {type: terminate, title: Refuse it, config: {status: refused}}
"""
MENDED = "steps: {refuse: {config: {status: business_issue}}}"
SECOND = "steps: {say: {config: {body: {rate: 0.10, note: <b>Thanks</b>}}}}"


def say(page, message):
    page.get_by_label("Message to the Builder").fill(message)
    page.keyboard.press("Enter")


def test_a_change_is_proposed_refined_accepted_undone_and_published(page, api, models, axe):
    flow = api.draft({"say": respond("Hello")}, name="Check an order")
    before, builder = ok(api.get(flow.path)), Builder(page, flow)
    panel = page.get_by_role("region", name="The Builder")
    builder.button("Ask AI").click()
    expect(panel).to_contain_text("no AI Connection")
    expect(panel.get_by_role("link", name="Add one")).to_be_visible()

    models.connect(api)
    edits = [call("edit_draft", yaml=text) for text in (FIRST, MENDED)]
    models.says(call("describe_types", names="condition"), *edits, "Orders <i>over</i> 100 stop.")
    page.reload()
    builder.button("Ask AI").click()
    say(page, "Refuse orders over 100")
    proposal = panel.get_by_role("group", name="Proposed change")
    expect(proposal.locator("[data-change]")).to_have_count(3)
    expect(panel).to_contain_text("Edit the draft: 1 error")
    expect(panel).to_contain_text("Orders <i>over</i> 100 stop.")
    expect(page.locator(".proposed .step[data-step=refuse]")).to_contain_text("Added")
    axe(page)
    builder.button("Publish").click()
    expect(page.get_by_text("Accept or discard the Builder's change first.")).to_be_visible()

    models.says(call("edit_draft", yaml=SECOND), "It gives the rate.")
    say(page, "And answer with the rate")
    expect(proposal.locator("[data-change]")).to_have_count(4)
    assert models.asked[-1].said[0] == ("user", "Refuse orders over 100")
    assert ok(api.get(flow.path)) == before

    builder.button("Accept").click()
    assert list(builder.saved()["steps"]) == ["say", "large", "refuse"]
    assert '"rate":0.10' in api.get(flow.path).text
    assert ok(api.get(f"{flow.path}/status"))["version"] is None
    axe(page)
    panel.get_by_role("button", name="Undo").click()
    assert builder.saved() == before
    builder.button("Redo").click()
    builder.button("Publish").click()
    page.get_by_role("dialog").get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Published version 1.")).to_be_visible()
    assert flow.run({"total": 101})["status"] == "business_issue"


def test_it_tests_publishes_and_runs_a_flow_as_each_is_confirmed(page, api, models, axe, faults):
    flow = api.draft({"say": respond("Hello")}, name="Thank <b>them</b>")
    models.connect(api)
    builder, card = Builder(page, flow), page.get_by_role("group", name="Confirmation")
    test = ("test_draft", {"flow": flow.slug, "payload": {"total": 150}})
    publish, run = (call(tool, flow=flow.slug) for tool in ("publish_flow", "start_run"))
    models.says(Say(calls=[("edit_draft", {"yaml": SECOND}), test]), publish, run, run, "Done.")
    builder.button("Ask AI").click()
    say(page, "Thank them, then test, publish and run it")

    expect(card).to_contain_text("Test “Thank <b>them</b>”?")
    expect(card).to_contain_text("total: 150")
    card.get_by_role("button", name="Test").click()
    expect(page.get_by_text("Accept or discard the Builder's change first.")).to_be_visible()
    assert flow.runs() == []
    builder.button("Accept").click()
    axe(page)
    card.get_by_role("button", name="Test").dblclick()

    card.get_by_role("button", name="Publish").dblclick()
    assert "Thanks" in models.asked[1].said[-1][1]
    card.get_by_role("button", name="Not now").click()
    expect(page.locator("#flow-state")).to_contain_text("1")
    assert len(flow.runs()) == 1

    say(page, "Run it after all")
    page.route("**/actions", lambda route: (route.fetch(), route.abort()), times=1)
    card.get_by_role("button", name="Run").click()
    expect(card).to_contain_text("The server cannot be reached.")
    card.get_by_role("button", name="Run").click()
    expect(page.get_by_text("Done.", exact=True)).to_be_visible()
    assert [each["version"] for each in flow.runs()] == [1, None]
    assert "ERR_FAILED" in faults.pop()


def test_nothing_is_lost_to_a_failure_a_stop_or_an_edit_made_meanwhile(page, api, models):
    flow, released = api.draft({"say": respond("Hello")}), threading.Event()
    models.connect(api)
    page.set_viewport_size({"width": 1280, "height": 720})
    builder, message = Builder(page, flow), page.get_by_label("Message to the Builder")
    builder.press("Control+i")
    models.says(failure(400, "No such model"))
    say(page, "Thank them")
    expect(page.get_by_role("log")).to_contain_text("No such model")
    expect(message).to_have_value("Thank them")

    def slowly(asked):
        released.wait(30)
        return "Thanked." if asked.results else call("edit_draft", yaml=SECOND)

    models.think = slowly
    builder.press("Enter")
    until(lambda: len(models.asked) == 2)
    builder.button("Stop").click()
    expect(page.get_by_text("Stopped.")).to_be_visible()

    builder.press("Enter")
    until(lambda: len(models.asked) == 3)
    builder.select("say")
    expect(message).to_be_hidden()
    page.locator(".panel-title").fill("My own title")
    released.set()
    builder.button("Accept").click()
    step = builder.saved()["steps"]["say"]
    assert (step["title"], step["config"]["body"]["note"]) == ("My own title", "<b>Thanks</b>")

    models.says(call("edit_draft", yaml="steps: {say: null}"), "Removed.")
    say(page, "Remove it")
    expect(page.get_by_role("group", name="Proposed change")).to_contain_text("no step 'say'")
    builder.button("Discard").click()
    expect(builder.step("say")).to_be_visible()
    assert builder.saved()["steps"]["say"] == step
