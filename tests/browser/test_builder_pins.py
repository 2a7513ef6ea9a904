"""Failures, pins and removed cases in the builder."""

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.builder import Builder

DIVIDING = """
each: {type: loop, config: {over: [4, 2, 0]}, next: {each: share}}
share: {type: eval, config: {expression: "8 / $.each.item"}, next: {error: say}}
say: {type: respond, config: {body: "{{ $.share.error.message }}"}}
"""


def test_a_failed_item_is_shown_and_pinned_and_the_pin_goes_with_its_flow(page, api):
    flow = api.draft(DIVIDING)
    builder = Builder(page, flow, "?step=share")
    builder.test()
    expect(page.locator("#test-result")).to_contain_text("Test: Success")
    builder.button("Output").click()
    expect(builder.panel).to_contain_text("item 3")
    builder.button("Pin").click()
    expect(builder.panel).to_contain_text("Tests fail here with this error")
    draft = ok(api.get(flow.path))
    assert api.delete(flow.path).is_success
    assert api.put(flow.path, json=draft).is_success
    builder = Builder(page, flow, "?step=share")
    builder.button("Output").click()
    expect(builder.panel).to_contain_text("No output yet")


def test_a_pin_from_the_first_release_still_holds(page, api):
    flow = api.draft(DIVIDING)
    key = f"headrace:samples:/t/{api.tenant}/s/main/flows/{flow.slug}/builder"
    page.goto("/livez")
    page.evaluate("(key) => localStorage.setItem(key, JSON.stringify({pins: {share: 7}}))", key)
    for _ in range(2):
        builder = Builder(page, flow, "?step=share")
        builder.button("Output").click()
        expect(builder.panel).to_contain_text("Tests use this output")
        assert page.evaluate("(key) => localStorage.getItem(key)", key) is None


def test_a_removed_case_takes_its_connection_along_and_a_copy_its_variables(page, api):
    steps = """
    s: {type: switch, config: {value: "{{ $.vars.n }}", cases: {one: 1, two: 2}},
        next: {one: a, two: a}}
    a: {type: parallel}
    """
    builder = Builder(page, api.draft(steps, variables={"n": 1, "other": 2}), "?step=s")
    builder.button("Remove Cases 1").click()
    builder.button("Add case to Cases").click()
    page.keyboard.type("three")
    expect(builder.outlet("s", "three")).to_be_attached()
    assert builder.saved()["steps"]["s"]["next"] == {"two": "a"}
    builder.step("s").locator(".step-card").focus()
    builder.press("Control+c")
    builder = Builder(page, api.draft("a: {type: parallel}"))
    builder.step("a").locator(".step-card").focus()
    builder.press("Control+v")
    expect(builder.step("s")).to_be_attached()
    assert builder.saved()["variables"] == {"n": 1}
