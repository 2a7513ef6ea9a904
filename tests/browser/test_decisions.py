"""Answering for writes in a browser: Needs attention, the run's page and the Retry dialog."""

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.calls import call, respond
from tests.support.pages import confirm
from tests.support.receiver import DROP


def paying(api, receiver):
    pay = call(receiver.url, then="tell", body="{{ $.trigger }}")
    return api.publish({"pay": pay, "tell": respond("{{ upper($.pay.body.id) }}")})


def test_needs_attention_asks_for_what_is_read_and_moves_no_row(page, api, receiver, axe):
    receiver.script(DROP, DROP, DROP, (200, {"id": "again"}))
    flow = paying(api, receiver)
    lost, happened = flow.run({"cents": 2}), flow.run({"cents": 9007199254740993})
    page.goto("attention")
    card, below = (page.locator(f"#run-{run['id']}") for run in (happened, lost))
    expect(card).to_contain_text("9007199254740993")
    axe(page)
    top = "card => card.offsetTop"
    place = below.evaluate(top)
    flow.run({"cents": 3})
    expect(page.locator("#attention-now")).to_have_text("3 runs waiting now")
    card.get_by_label("body.id").fill("ch_1")
    card.get_by_role("button", name="It happened").dblclick()
    expect(card.get_by_role("status")).to_have_text("Recorded as done. The run goes on.")
    expect(page.locator("#attention-count")).to_have_text("2")
    assert below.evaluate(top) == place
    height = below.evaluate("card => card.offsetHeight")
    below.get_by_role("button", name="It happened").click()
    expect(page.locator("#toasts")).to_contain_text("$.pay.body.id")
    assert below.evaluate("card => card.offsetHeight") == height
    below.get_by_role("button", name="Send again").click()
    confirm(page, "Send again")
    expect(below.get_by_role("status")).to_contain_text("To be sent again")
    assert [api.ended(run["id"])["output"] for run in (happened, lost)] == ["CH_1", "AGAIN"]
    assert [each.json["cents"] for each in receiver.requests] == [2, 9007199254740993, 3, 2]


def test_answers_on_a_runs_page_name_their_send_and_can_be_changed(page, api, receiver, axe):
    receiver.script(DROP, DROP, DROP)
    run = paying(api, receiver).run()
    page.goto(f"runs/{run['id']}")
    expect(page.get_by_role("button", name="Send again")).to_be_visible()
    ok(api.post(f"/runs/{run['id']}/resolve?wait=30", json={"resolution": "resend"}))
    page.get_by_role("button", name="Send again").click()
    confirm(page, "Send again")
    expect(page.locator("#toasts")).to_contain_text("sent again since")
    page.reload()
    page.get_by_role("button", name="Don't send").click()
    confirm(page, "Don't send")
    expect(page.locator("#outcome")).to_contain_text("chose not to send it")
    expect(page.get_by_role("button", name="Send after all")).to_be_visible()
    page.get_by_role("button", name="Send after all").click()
    confirm(page, "Send after all")
    page.locator("#unresolved").get_by_label("body.id").fill("[1]")
    page.get_by_role("button", name="It happened").click()
    expect(page.locator("#outcome")).to_contain_text("choose “Correct its output” below")
    page.get_by_text("Correct its output", exact=True).click()
    page.locator("#decisions").get_by_label("body.id").fill("ch_1")
    axe(page)
    page.get_by_role("button", name="Save output").click()
    expect(page.locator("#run-status")).to_have_text("Success")
    assert (api.ended(run["id"])["output"], len(receiver.requests)) == ("CH_1", 3)


def test_retry_on_the_current_version_says_which_edits_count(page, api, receiver):
    def steps(value):
        return {
            "sent": {"type": "map", "config": {"value": value}, "next": "pay"},
            "pay": call(receiver.url, then="told", body="{{ $.sent }}"),
            "told": {"type": "map", "config": {"value": value}, "next": "tell"},
            "tell": respond("{{ $.told.id }}"),
        }

    flow = api.publish(steps({}), name="Mended")
    run = flow.run()
    api.publish(steps({"id": 1}), slug=flow.slug, name="Mended")
    page.goto(f"runs/{run['id']}")
    page.get_by_role("button", name="Retry on version 2").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("told was edited, so it runs again.")
    expect(dialog).to_contain_text("sent was edited, but keeps its old result: pay has already")
    dialog.get_by_role("button", name="Retry").click()
    expect(page.locator("#run-status")).to_have_text("Success")


def test_send_after_all_is_not_offered_once_the_error_path_has_written(page, api, receiver):
    receiver.script(DROP, (200, {}))
    run = api.run({"pay": call(receiver.url, then={"error": "sorry"}), "sorry": call(receiver.url)})
    ok(api.post(f"/runs/{run['id']}/resolve?wait=30", json={"resolution": "dropped"}))
    page.goto(f"runs/{run['id']}")
    expect(page.locator("#decisions")).to_contain_text("'sorry' has written")
    expect(page.get_by_role("button", name="Send after all")).to_have_count(0)


def test_bulk_dialogs_say_which_runs_they_leave_out(page, api, receiver):
    receiver.script((500, {}), DROP)
    child = api.publish({"pay": call(receiver.url)})
    parent = api.publish({"order": {"type": "subflow", "config": {"flow": child.slug}}})
    parent.run(), child.run()
    page.goto("runs")
    page.locator("[data-select-page]").check()
    dialog = page.locator("#confirm")
    page.locator("[data-action=retry]").click()
    expect(dialog).to_contain_text("1 run will be left out: a write needs attention first.")
    dialog.get_by_role("button", name="Cancel").click()
    page.locator("[data-action=rerun]").click()
    expect(dialog).to_contain_text("Rerun 1 run?")
    expect(dialog).to_contain_text("1 run will be left out: the parent is selected too")
    expect(dialog).to_contain_text("1 run will be left out: a write is unresolved")
