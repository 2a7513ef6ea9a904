"""Autosave, and two people at one draft."""

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.builder import Builder
from tests.support.pages import confirm
from tests.support.waiting import until

STEPS = "a: {type: eval, config: {expression: '1'}}"
EXACT = (
    b'{"10":9007199254740993,"2":0.10000000000000000001,"b":1.50,"a":"007","__proto__":"\\u0000"}'
)


@pytest.fixture
def both(page, new_page, api):
    """Two browsers on one flow. The second has saved; the first has edited since, unknowing."""
    flow = api.draft(STEPS)
    home = f"{api.url}/t/{api.tenant}/s/{api.solution}/"
    other = new_page(base_url=home, storage_state=page.context.storage_state())
    mine, theirs = Builder(page, flow, "?step=a"), Builder(other, flow, "?step=a")
    for builder, number in ((theirs, "2"), (mine, "3")):
        builder.field("Expression").fill(number)
        builder.button("Add step").click()
        builder.choose("eval")
        builder.page.keyboard.type(f"$.a + {number}")
        if builder is theirs:
            saved = theirs.saved()
    expect(page.get_by_role("alert")).to_contain_text("saved this flow while you were editing")
    assert ok(api.get(flow.path)) == saved
    return mine, saved


def expressions(draft):
    return {name: step["config"]["expression"] for name, step in draft["steps"].items()}


def test_two_peoples_edits_are_merged_and_a_clash_is_theirs_to_settle(both, page, axe):
    mine, _ = both
    axe(page)
    page.get_by_role("group", name="a.config.expression").get_by_label("Theirs").check()
    mine.button("Merge both").click()
    expect(mine.step("eval_2")).to_be_visible()
    draft = mine.saved()
    assert expressions(draft) == {"a": "2", "eval": "$.a + 2", "eval_2": "$.a + 3"}
    assert draft["steps"]["a"]["next"] == ["eval", "eval_2"]


def test_after_loading_theirs_undo_brings_mine_back_beside_it(both):
    mine, saved = both
    mine.button("Load theirs").click()
    assert mine.saved() == saved
    mine.button("Undo").click()
    assert expressions(mine.saved()) == {"a": "3", "eval": "$.a + 2", "eval_2": "$.a + 3"}


def test_a_save_whose_answer_is_lost_is_no_clash_and_leaving_saves_first(page, api, faults):
    builder = Builder(page, api.draft(STEPS), "?step=a")
    page.route(f"**{builder.flow.path}", lambda route: (route.fetch(), route.abort()), times=1)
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
    builder.save()
    draft = api.get(flow.path).content
    assert EXACT[:-1] + b',"1":123456789012345678901234567890}' in draft
    assert draft.endswith(b'"description":"Exact"}')
