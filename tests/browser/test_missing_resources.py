"""From a problem about a missing resource to the form that makes it."""

from playwright.sync_api import expect

from tests.support.apps import add_bot
from tests.support.builder import Builder

LACKING = """
ask:
  type: http_request
  config: {url: "http://127.0.0.1:1/", headers: {key: "SECRET::api_key::"}}
  next: rows
rows: {type: run_query, config: {fact_base: crm, sql: SELECT 1}, next: files}
files: {type: list_files, config: {store: drop}, next: tell}
tell: {type: notify, config: {to: finance, message: Done}}
"""


def follow(page, name):
    with page.context.expect_page() as opened:
        page.get_by_role("link", name=f"Create {name}").click()
    return opened.value


def test_a_template_lists_what_it_lacks_and_the_builder_sees_it_made(page, receiver):
    page.goto("templates")
    page.get_by_role("button", name="Supplier orders").click()
    expect(page.locator("#draft-state")).to_contain_text("has no connection 'purchasing'")
    expect(page.get_by_role("button", name="Publish")).to_have_count(0)

    page.get_by_role("link", name="Open in builder").click()
    builder = Builder(page, None, None)
    builder.select("post")
    form = follow(page, "purchasing")
    expect(form.get_by_label("Name", exact=True)).to_have_value("purchasing")
    form.get_by_label("URL", exact=True).fill(receiver.url)
    form.get_by_role("button", name="Save").click()
    form.wait_for_url("**/connections/purchasing")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#problem-count")).to_have_text("No problems")


def test_each_kind_opens_its_dialog_with_the_name_filled_in(page, api):
    page.goto(f"flows/{api.draft(LACKING).slug}")
    links = page.locator("#draft-state").get_by_role("link", name="Create")
    found = {link.inner_text().split()[1]: link.get_attribute("href") for link in links.all()}
    assert found.keys() == {"api_key", "crm", "drop", "finance"}
    for name, address in found.items():
        page.goto(address)
        expect(page.get_by_role("dialog").get_by_label("Name", exact=True)).to_have_value(name)


def test_an_empty_picker_links_to_a_new_one_and_then_offers_it(page, api, receiver):
    flow = api.draft("tell: {type: send_channel_message, config: {text: Done}}")
    builder = Builder(page, flow, "?step=tell")
    expect(builder.field("Bot")).to_contain_text("no such bot yet")
    expect(follow(page, "one").get_by_role("dialog", name="New Bot")).to_be_visible()
    add_bot(api, "slack", receiver.url)
    page.evaluate("dispatchEvent(new Event('focus'))")
    builder.field("Bot").select_option("slack")
    expect(page.locator("#problem-count")).to_have_text("No problems")
