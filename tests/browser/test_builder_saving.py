"""Autosave, and two people at one draft."""

from contextlib import closing

import pytest
from playwright.sync_api import Error, expect

from tests.support.api import ok
from tests.support.builder import Builder
from tests.support.members import new_member
from tests.support.pages import confirm
from tests.support.replaying import save
from tests.support.waiting import until

STEPS = "a: {type: eval, config: {expression: '1'}}"
EXPRESSION = "steps.a.config.expression"
EXACT = (
    b'{"10":9007199254740993,"2":0.10000000000000000001,"b":1.50,"a":"007","__proto__":"\\u0000"}'
)
KEPT = "Object.keys(localStorage).filter((key) => key.includes('unsaved')).length"


def expressions(draft):
    return {name: step["config"]["expression"] for name, step in draft["steps"].items()}


def test_edits_are_merged_a_choice_sticks_and_undo_leaves_the_others_work(page, api, axe):
    flow = api.draft(STEPS)
    page.route("**/presence", lambda route: route.fulfill(status=409, json={}))
    builder = Builder(page, flow, "?step=a")
    added = {"type": "eval", "config": {"expression": "$.a + 2"}}
    save(flow, {EXPRESSION: "2", "steps.a.next": "eval", "steps.eval": added})
    builder.field("Expression").fill("3")
    theirs = page.get_by_role("group", name="Expression").get_by_label("Theirs")
    theirs.check()
    axe(page)
    builder.button("Add step").click()
    builder.choose("eval")
    with page.expect_response(
        lambda answer: "$.a + 3" in (answer.request.post_data or "") and answer.status == 409
    ):
        page.keyboard.type("$.a + 3")
    expect(theirs).to_be_checked()
    builder.button("Save with these choices").click()
    expect(builder.step("eval_2")).to_be_visible()
    expect(builder.field("Expression")).to_have_value("$.a + 3")
    assert expressions(builder.saved()) == {"a": "2", "eval": "$.a + 2", "eval_2": "$.a + 3"}

    builder.button("Undo").click()
    expect(builder.step("a")).to_contain_text("3")
    builder.button("Undo").click()
    builder.button("Undo").click()
    expect(builder.step("eval_2")).to_have_count(0)
    assert expressions(builder.saved()) == {"a": "3", "eval": "$.a + 2"}


def test_a_clash_can_be_read_and_settled_on_a_phone(page, api):
    page.set_viewport_size({"width": 390, "height": 760})
    flow, start = api.draft(STEPS), "$.trigger.a_long_name + " * 3
    page.route("**/presence", lambda route: route.fulfill(status=409, json={}))
    builder = Builder(page, flow, "?step=a")
    save(flow, {EXPRESSION: start + "2"})
    builder.field("Expression").fill(start + "3")
    theirs = page.get_by_role("alert").get_by_text(start + "2")
    assert theirs.evaluate("(text) => text.scrollWidth <= text.clientWidth")
    theirs.click()
    builder.button("Save with these choices").click()
    expect(builder.field("Expression")).to_have_value(start + "2")


def test_work_outlasts_a_cut_network_and_a_reload_and_only_its_author_sees_it(
    page, api, mailbox, faults
):
    flow, context = api.draft(STEPS), page.context
    builder, state = Builder(page, flow, "?step=a&view=yaml"), page.locator("#save-state")
    editor, address = page.locator(".yaml-view .CodeMirror"), page.url
    expect(editor).to_contain_text("expression")
    builder.button("Canvas").click()
    context.set_offline(True)
    try:
        builder.field("Expression").fill("41 + 1")
        expect(page.get_by_role("alert")).to_contain_text("kept in this browser")
        builder.button("YAML").click()
        expect(editor).to_contain_text("41 + 1")
        builder.press("Control+Home", "End")
        page.keyboard.insert_text('"description": "Typed offline", "labels": ')
        expect(state).to_have_text("Not saved")
        save(flow, {"steps.a.title": "From a colleague"})
        author = context.cookies()
        with closing(new_member(api, mailbox, "builder")) as other:
            context.add_cookies(
                [{"name": k, "value": v, "url": api.url} for k, v in other.cookies.items()]
            )
        with page.expect_event("load"), pytest.raises(Error, match="ERR_INTERNET_DISCONNECTED"):
            page.reload()
    finally:
        context.set_offline(False)
    faults[:] = [each for each in faults if "ERR_INTERNET_DISCONNECTED" not in each]

    page.goto(address)
    expect(state).to_have_text("Saved")
    assert expressions(ok(api.get(flow.path))) == {"a": "1"}

    context.add_cookies(author)
    Builder(page, flow)
    expect(page.get_by_role("alert")).to_contain_text("Not saved. Line")
    expect(state).to_have_text("Not saved")
    expect(page.locator("#others")).to_contain_text(other.email)
    builder.press("Control+Home", "End")
    page.keyboard.insert_text("[],")
    draft = builder.saved()
    assert (draft["description"], draft["steps"]["a"]["title"]) == (
        "Typed offline",
        "From a colleague",
    )
    assert expressions(draft) == {"a": "41 + 1"}
    expect(editor).to_contain_text("From a colleague")
    assert not page.evaluate(KEPT)


def test_two_tabs_keep_their_own_work_and_a_closed_ones_comes_back(page, api):
    flow, closing_tab = api.draft(STEPS), page.context.new_page()
    closing_tab.route("**/edits", lambda route: route.fulfill(status=429, json={}))
    Builder(closing_tab, flow, "?step=a").field("Expression").fill("2")
    expect(closing_tab.locator("#save-state")).to_have_text("Not saved")

    builder = Builder(page, flow, "?step=a")
    page.locator(".panel-title").fill("Mine")
    assert expressions(builder.saved()) == {"a": "1"}
    closing_tab.close()
    page.reload()
    expect(builder.field("Expression")).to_have_value("2")
    assert expressions(builder.saved()) == {"a": "2"}

    builder.field("Expression").press("End")
    save(flow, {"steps.a.title": "Theirs"})
    expect(page.locator(".panel-title")).to_have_value("Theirs")
    page.keyboard.type("0")
    assert expressions(builder.saved()) == {"a": "20"}


def test_kept_work_goes_with_its_flow_and_when_its_member_signs_out(page, api):
    def with_unsaved_work(name):
        flow, tab = api.draft(STEPS, name=name), page.context.new_page()
        tab.route("**/edits", lambda route: route.fulfill(status=429, json={}))
        Builder(tab, flow, "?step=a").field("Expression").fill("2")
        expect(tab.get_by_role("alert")).to_contain_text("kept in this browser")
        return flow, tab

    flow, tab = with_unsaved_work("Closed")
    tab.close()
    ok(api.delete(flow.path))
    page.goto("flows")
    until(lambda: not page.evaluate(KEPT))

    flow, tab = with_unsaved_work("Open")
    tab.unroute("**/edits")
    ok(api.delete(flow.path))
    expect(tab.get_by_role("alert")).to_contain_text("This flow has been deleted. To keep")
    tab.close()
    assert not page.evaluate(KEPT)

    flow, tab = with_unsaved_work("Orders")
    page.goto("/account")
    page.locator("header").get_by_role("button", name="Sign out").click()
    expect(page.locator("#confirm").get_by_role("listitem")).to_have_text("Orders")
    confirm(page, "Sign out")
    page.wait_for_url("**/sign-in")
    expect(tab.get_by_role("alert")).to_contain_text("only while this tab is open")
    assert not page.evaluate(KEPT)


def test_an_idle_builder_follows_a_colleague_publishes_and_discards(page, api):
    flow = api.publish(STEPS)
    builder, dialog = Builder(page, flow), page.get_by_role("dialog")
    save(flow, {"steps.a.title": "Count"})
    builder.button("Publish").click()
    expect(dialog.locator("[data-change=a] summary")).to_contain_text("Count")
    save(flow, {"steps.a.title": "Count again"})
    dialog.get_by_role("button", name="Publish").click()
    expect(dialog).to_contain_text("the draft changed while you were reading")
    dialog.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Published version 2.")).to_be_visible()

    save(flow, {"steps.a.title": "Idle"})
    expect(builder.step("a")).to_contain_text("Idle")
    builder.button("Discard draft").click()
    expect(builder.step("a")).to_contain_text("Count again")
    builder.button("Undo this").click()
    expect(builder.step("a")).to_contain_text("Idle")


def test_a_save_whose_answer_is_lost_is_no_clash_and_leaving_saves_first(page, api, faults):
    builder = Builder(page, api.draft(STEPS), "?step=a")
    page.route("**/edits", lambda route: (route.fetch(), route.abort()), times=1)
    builder.field("Expression").fill("2")
    expect(page.locator("#save-state")).to_have_text("Not saved")
    assert "ERR_FAILED" in faults.pop()
    builder.field("Expression").fill("3")
    with page.expect_navigation():
        page.get_by_role("navigation", name="Flow").get_by_role("link", name="Versions").click()
    assert expressions(ok(api.get(builder.flow.path))) == {"a": "3"}


def test_digits_and_key_order_survive_the_form_and_the_yaml_view(page, api, axe):
    flow = api.draft(STEPS)
    steps = b'"steps":{"a":{"type":"map","config":{"value":%s}}}' % EXACT
    ok(api.put(flow.path, content=b'{"name":"N","trigger":{"type":"manual"},%s}' % steps))
    builder = Builder(page, flow, "?step=a")
    builder.button("Add field to Value").click()
    builder.press("1", "Tab")
    page.keyboard.type("123456789012345678901234567890")
    builder.button("YAML").click()
    expect(page.locator(".CodeMirror-focused")).to_contain_text("9007199254740993")
    builder.press("Control+End")
    page.keyboard.insert_text("description: Exact\n")
    until(lambda: b"Exact" in api.get(flow.path).content)
    page.keyboard.insert_text("labels: [")
    expect(page.get_by_role("alert")).to_contain_text("Not saved. Line")
    axe(page)
    builder.button("Canvas").click()
    confirm(page, "Leave")
    builder.button("Undo").click()
    expect(page.locator(".CodeMirror-focused")).to_contain_text("labels: [")
    builder.button("Canvas").click()
    confirm(page, "Leave")
    builder.save()
    draft = api.get(flow.path).content
    assert EXACT[:-1] + b',"1":123456789012345678901234567890}' in draft
    assert draft.endswith(b'"description":"Exact"}')
