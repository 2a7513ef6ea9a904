import re

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.pages import confirm

STEPS = "a: {type: respond}"


def names(page):
    return page.locator("tbody .row-link")


def choose(page, flow, action):
    page.get_by_role("button", name=f"Actions for {flow}", exact=True).click()
    page.locator(".menu:popover-open").get_by_text(action).click()


def test_a_template_is_published_and_run_without_the_builder(page, api, axe):
    page.goto("flows")
    axe(page)
    page.get_by_role("button", name="Order total").click()
    page.get_by_role("button", name="Publish").click()
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_label("Payload")).to_have_value('{\n  "lines": null\n}')
    page.get_by_label("Payload").fill('{"lines": [{"price": 0.1}, {"price": 0.2}]}')
    page.get_by_role("button", name="Start run").click()
    page.wait_for_url("runs/*")
    assert api.ended(page.url.rpartition("/")[2])["output"]["total"] == 0.3


def test_search_and_labels_narrow_the_list_and_stay_in_the_address(page, api, axe):
    api.publish(STEPS, name="Approve refund", labels=["finance"]).run()
    api.draft(STEPS, name="Ship order", description="Also handles a refund.", labels="ops")
    api.draft(STEPS, name="Welcome")
    page.goto("flows")
    expect(page.get_by_role("row", name="Approve refund")).to_contain_text("Success")
    axe(page)
    page.keyboard.type("/REFUND")
    expect(names(page)).to_have_text(["Approve refund", "Ship order"])
    page.get_by_label("Label").select_option("ops")
    expect(names(page)).to_have_text(["Ship order"])
    page.reload()
    expect(names(page)).to_have_text(["Ship order"])
    page.get_by_label("Search flows").fill("nothing")
    page.get_by_role("link", name="Show all flows").click()
    expect(names(page)).to_have_count(3)


def test_a_new_flow_needs_a_free_name_and_opens_in_the_builder(page, api, axe):
    api.draft(STEPS, name="Taken")
    page.goto("flows")
    page.keyboard.press("n")
    page.keyboard.type(" taken")
    page.get_by_role("radio", name=re.compile("^Webhook")).check()
    page.get_by_role("button", name="Create flow").click()
    expect(page.get_by_role("alert")).to_contain_text("Another flow in this Solution is named")
    axe(page)
    page.get_by_role("textbox", name="Name", exact=True).fill("Größe prüfen")
    page.keyboard.press("Enter")
    expect(page).to_have_url("flows/groe-prufen/builder?step=trigger")
    assert ok(api.get(f"{api.s}/flows/groe-prufen"))["trigger"]["type"] == "webhook"


def test_a_flow_is_exported_imported_duplicated_and_deleted(page, api):
    flow = api.publish({"a": {"type": "respond", "config": {"body": 2**70}}}, name="Original")
    page.goto("flows")
    with page.expect_download() as download:
        choose(page, "Original", "Export as YAML")

    page.get_by_role("button", name="Import").click()
    page.get_by_label("Or paste it").fill("name: [")
    page.get_by_role("button", name="Import flow").click()
    expect(page.get_by_role("alert")).to_contain_text("Line 1")
    page.get_by_label("Or paste it").clear()
    page.get_by_label("A YAML or JSON file").set_input_files(download.value.path())
    page.get_by_role("button", name="Import flow").click()
    page.wait_for_url("flows/original-2")
    original = ok(api.get(flow.path))
    assert ok(api.get(f"{api.s}/flows/original-2")) == original | {"name": "Original 2"}

    choose(page, "Original 2", "Duplicate")
    page.wait_for_url("flows/original-2-copy")
    page.goto("flows")
    choose(page, "Original", "Delete")
    confirm(page, "Cancel")
    choose(page, "Original 2", "Delete")
    confirm(page, "Delete")
    expect(names(page)).to_have_text(["Original", "Original 2 (copy)"])


def test_a_refused_delete_says_why(page, api):
    api.publish("a: {type: delay, config: {duration: 1h}}", name="Busy").start()
    page.goto("flows")
    choose(page, "Busy", "Delete")
    confirm(page, "Delete")
    expect(page.locator("#toasts")).to_contain_text("1 open run")


def test_html_in_names_is_shown_as_text(page, api):
    html = "\"'></title><img src=x>{{ 7*7 }}"
    ok(api.put(api.s, json={"name": html}))
    ok(api.post("/tokens", json={"name": html}))
    steps = {"a": {"type": "respond", "title": html, "config": {"body": "<img src=x>"}}}
    about = {"name": html, "description": html, "labels": [html], "variables": {"v": html}}
    api.publish(STEPS, slug="x")
    api.publish(steps, slug="x", **about)
    for path in ["", "/x", "/x/versions", "/x/versions/2", "/x/settings", "/../settings/tokens"]:
        page.goto(f"flows{path}")
        page.keyboard.press("Control+k")
        expect(page.get_by_role("dialog").get_by_role("option", name=html)).to_be_visible()
        expect(page.locator("main").get_by_text(html).filter(visible=True).first).to_be_visible()
        expect(page.locator("img")).to_have_count(0)


def test_every_page_of_a_flow_bears_a_broken_draft(page, api):
    api.publish(STEPS, slug="x")
    broken = {"name": [], "labels": {"a": 1}, "settings": 5, "trigger": [], "steps": {"a": 1}}
    ok(api.put(f"{api.s}/flows/x", json=broken))
    ok(api.put(f"{api.s}/flows/y", json=broken))
    for path in ["", "/x", "/x/draft", "/x/versions", "/y", "/y/draft", "/y/settings"]:
        assert page.goto(f"flows{path}").status == 200, path
