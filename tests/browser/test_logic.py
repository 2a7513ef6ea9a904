"""The decision table, the code editors and the State page."""

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.builder import Builder


def test_a_decision_table_is_built_in_its_editor_and_runs(page, api, axe):
    flow = api.draft(
        """
        it:
          type: rules
          config:
            inputs: {amount: "{{ $.trigger.amount }}", land: "{{ $.trigger.land }}"}
            rows: [{when: {amount: {">=": 9007199254740993}}, then: board}]
        """
    )
    builder = Builder(page, flow, "?step=it")
    builder.button("Edit table").click()
    cell = page.get_by_role("dialog").get_by_label
    builder.button("Add row").click()
    cell("Test of amount in row 2").select_option("between")
    cell("Value for amount in row 2").fill("100, 499.99")
    cell("Test of land in row 2").select_option("is one of")
    cell("Value for land in row 2").fill('DE, "7", "a, b"')
    cell("Outcome of row 2", exact=True).fill("manager")
    builder.button("Add outcome column").click()
    cell("Name of outcome 2").fill("days")
    page.keyboard.press("Enter")
    cell("days of row 2", exact=True).fill("3")
    builder.button("Move row 2 up").click()
    expect(cell("Value for land in row 1")).to_have_value('DE, "7", "a, b"')
    axe(page)
    builder.button("Done").click()
    expect(builder.panel).to_contain_text("amount between 100, 499.99 and land is one of")
    assert builder.saved()["steps"]["it"]["config"]["rows"] == [
        {
            "when": {"amount": {"between": [100, 499.99]}, "land": {"in": ["DE", "7", "a, b"]}},
            "then": {"result": "manager", "days": 3},
        },
        {"when": {"amount": {">=": 9007199254740993}}, "then": {"result": "board", "days": ""}},
    ]
    ok(api.post(f"{flow.path}/publish"), 201)
    run = flow.run({"amount": 200, "land": "7"})
    assert api.steps(run)["it"]["output"] == {"result": "manager", "days": 3}


def test_code_and_a_schema_are_typed_in_editors_and_what_was_printed_is_shown(page, api, axe):
    flow = api.draft(
        """
        it: {type: function, config: {code: "n = 2"}, next: fits}
        fits: {type: validate, config: {value: "{{ $.it }}", schema: {type: integer}}}
        """
    )
    builder = Builder(page, flow, "?step=it")
    builder.panel.locator(".CodeMirror").click()
    page.keyboard.type("\nprint(f'{{n}} is {n}')\nn +")
    expect(builder.panel).to_contain_text("Line 3: invalid syntax")
    axe(page)
    builder.button("Enlarge Code").click()
    page.keyboard.type(" 1")
    page.keyboard.press("Escape")
    expect(builder.panel.locator(".CodeMirror")).to_contain_text("n + 1")
    builder.select("fits")
    builder.panel.locator(".CodeMirror", has_text="integer").click()
    page.keyboard.press("Control+a")
    page.keyboard.type('{"maximum": 9007199254740993')
    expect(builder.panel).to_contain_text("not valid JSON yet")
    page.keyboard.type("}")
    assert builder.saved()["steps"]["fits"]["config"]["schema"] == {"maximum": 2**53 + 1}
    ok(api.post(f"{flow.path}/publish"), 201)
    page.goto(f"runs/{flow.run()['id']}?step=it")
    expect(page.locator(".snippet pre", has_text="{n} is 2")).to_be_visible()


def test_state_is_seen_edited_added_and_deleted(page, api, axe):
    flow = api.publish("it: {type: state, config: {action: increment, key: 'a/b & <c>'}}")
    flow.run()
    page.goto("state")
    page.get_by_role("button", name="Edit a/b & <c>").click()
    dialog = page.get_by_role("dialog")
    for typed in ("many", "9007199254740993"):
        dialog.get_by_label("Value").fill(typed)
        dialog.get_by_role("button", name="Save").click()
        expect(
            page.get_by_text("not valid JSON" if typed == "many" else typed).first
        ).to_be_visible()
    assert api.steps(flow.run())["it"]["output"]["value"] == 2**53 + 2
    page.get_by_role("button", name="New value").click()
    dialog.get_by_label("Key").fill("cursor")
    dialog.get_by_label("Value").fill('{"page": 2}')
    dialog.get_by_role("button", name="Create").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    axe(page)
    page.get_by_role("button", name="Delete a/b & <c>").click()
    page.locator("#confirm [value=yes]").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    assert [each["value"] for each in api.every(f"{api.s}/state", flow=flow.slug)] == [{"page": 2}]
