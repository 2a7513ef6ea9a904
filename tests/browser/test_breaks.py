"""A page shows what a change would break, and keeps what was typed."""

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.calls import respond
from tests.support.connections import variable
from tests.support.pages import confirm


def test_a_save_and_a_delete_ask_before_they_break_a_flow(page, api, axe):
    variable(api, "rate", 5)
    api.publish({"say": respond("{{ $.vars[$.trigger.key] }}")}, name="<b>Prices</b>")
    page.goto(f"{api.url}/t/{api.tenant}/s/main/variables/rate")
    page.get_by_label("Value").fill("")
    page.get_by_label("Description").fill("Typed with care")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#confirm li")).to_contain_text("<b>Prices</b>")
    axe(page)
    confirm(page, "Cancel")
    expect(page.get_by_role("alert").filter(has_text="Nothing was changed")).to_be_visible()
    expect(page.get_by_label("Description")).to_have_value("Typed with care")
    assert ok(api.get(f"{api.s}/variables/rate"))["value"] == 5

    page.get_by_role("button", name="Save").click()
    confirm(page, "Go ahead anyway")
    page.wait_for_url("**/variables")
    assert ok(api.get(f"{api.s}/variables/rate"))["description"] == "Typed with care"

    page.get_by_role("button", name="Delete rate").click()
    confirm(page, "Delete")
    confirm(page, "Go ahead anyway")
    expect(page.get_by_text("Deleted.")).to_be_visible()


def test_a_variable_is_renamed_and_its_former_name_released(page, api, axe):
    variable(api, "rate", 5), variable(api, "taken", 1)
    flow = api.publish({"say": respond("{{ $.vars.rate }}")})
    page.goto(f"{api.url}/t/{api.tenant}/s/main/variables/rate")
    page.get_by_role("link", name="Rename rate").click()
    for name, said in (("taken", "already one called 'taken'"), ("größe", "Renamed.")):
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_role("button", name="Rename").click()
        expect(page.get_by_text(said)).to_be_visible()
    axe(page)
    page.get_by_role("button", name="Release rate").click()
    confirm(page, "Release")
    expect(page.locator("#confirm li")).to_contain_text("The name 'rate' would no longer work")
    confirm(page, "Cancel")
    assert flow.run()["output"] == 5
