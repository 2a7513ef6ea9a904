import hmac
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.pages import confirm

ECHO = {"echo": {"type": "respond", "config": {"body": "{{ $.trigger }}"}}}
INPUTS = [
    {"name": "amount", "type": "number", "required": True},
    {"name": "note", "required": True},
    {"name": "currency", "type": "select", "options": ["EUR", "GBP"], "default": "GBP"},
]
TYPED = {"type": "manual", "config": {"inputs": INPUTS}}


def test_the_run_button_shows_the_inputs_as_fields(page, api, axe):
    page.goto(f"flows/{api.publish(ECHO, TYPED).slug}")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_label("Amount").fill("19.99")
    page.get_by_label("Note").fill(" ")
    page.get_by_role("button", name="Start run").click()
    expect(page.get_by_label("Note")).to_have_accessible_description("Fill this in.")
    axe(page)
    page.get_by_label("Note").fill("Lunch")
    page.get_by_role("button", name="Start run").click()
    page.wait_for_url("**/runs/*")
    run = api.ended(urlsplit(page.url).path.rpartition("/")[2])
    assert run["output"] == {"amount": 19.99, "note": "Lunch", "currency": "GBP"}


def test_the_overview_says_when_a_schedule_runs(page, api):
    config = {"cron": "0 9 * * MON", "timezone": "europe/london"}
    page.goto(f"flows/{api.publish(ECHO, {'type': 'schedule', 'config': config}).slug}")
    expect(page.get_by_text("At 09:00 on Monday, Europe/London time")).to_be_visible()
    expect(page.get_by_role("listitem").filter(has_text="at 09:00 ")).to_have_count(5)


def test_a_senders_secret_is_set_on_the_page_which_counts_what_is_filtered(page, api, axe):
    config = {"scheme": "github", "when": "$.trigger.action == 'opened'"}
    flow, body = api.publish(ECHO, {"type": "webhook", "config": config}), b'{"action":"closed"}'
    page.goto(f"flows/{flow.slug}")
    page.get_by_label("Secret from GitHub").fill("the sender's secret")
    page.get_by_role("button", name="Use this secret").click()
    expect(page.get_by_text("secret is in use")).to_be_visible()
    signature = hmac.digest(b"the sender's secret", body, "sha256").hex()
    assert ok(flow.deliver(body, {"x-hub-signature-256": f"sha256={signature}"}))["filtered"]
    page.reload()
    expect(page.get_by_text("1 time, last")).to_be_visible()
    page.get_by_role("button", name="Reveal the secret").click()
    page.get_by_label("Try it with this body").fill(body.decode())
    expect(page.locator("#curl")).to_contain_text(f"X-Hub-Signature-256: sha256={signature}")
    axe(page)


def test_an_endpoint_is_made_changed_and_deleted(page, api, axe):
    api.publish(ECHO, TYPED, name="Pay a refund")
    page.goto("endpoints")
    page.get_by_role("button", name="New endpoint").first.click()
    page.get_by_label("Slug", exact=True).fill("refunds")
    page.get_by_text("Rate limit, browsers").click()
    page.get_by_label("Sites that may").fill("app.example.com")
    page.get_by_role("button", name="Create endpoint").click()
    expect(page.get_by_role("alert")).to_contain_text("Write an origin as")
    axe(page)
    page.get_by_label("Sites that may").fill("https://app.example.com")
    page.get_by_role("button", name="Create endpoint").click()
    url = page.locator("#url").inner_text()
    assert ok(api.post(url, json={"amount": 1, "note": "a"}))["currency"] == "GBP"

    page.get_by_label("Method").select_option("PUT")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#curl")).to_contain_text("-X PUT")
    axe(page)
    page.get_by_role("button", name="Delete").click()
    confirm(page, "Delete")
    expect(page.get_by_text("No endpoints yet")).to_be_visible()
    assert api.put(url).status_code == 404


def test_an_address_that_needs_no_signature_can_be_changed(page, api):
    for trigger, config in ("form", {"title": "Quote"}), ("webhook", {"scheme": "none"}):
        page.goto(f"flows/{api.publish(ECHO, {'type': trigger, 'config': config}).slug}")
        address = page.get_by_text(api.url).first
        old = address.inner_text()
        page.get_by_role("button", name="Change the address").click()
        confirm(page, "Change the address")
        expect(address).not_to_have_text(old)
        assert [api.post(url).is_success for url in (old, address.inner_text())] == [False, True]
