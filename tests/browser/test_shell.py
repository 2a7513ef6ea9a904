import re

from playwright.sync_api import expect

from tests.support.api import Api, ok
from tests.support.connections import connect
from tests.support.pages import confirm, join

STEPS = "a: {type: respond}"


def test_a_new_solution_is_empty_and_is_where_the_start_page_leads(page, api, axe):
    api.draft(STEPS, name="Only in main")
    page.goto("flows")
    page.get_by_title("Switch Solution or tenant").click()
    page.get_by_role("button", name="New Solution").click()
    page.get_by_label("Solution name").fill("Main")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("/s/main-2/flows"))
    expect(page.get_by_text("Build your first flow")).to_be_visible()

    page.get_by_role("link", name="Settings").click()
    axe(page)
    page.get_by_role("textbox", name="Name", exact=True).fill("Billing")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_title("Switch Solution or tenant")).to_contain_text("Billing")
    page.goto(api.url)
    expect(page).to_have_url(re.compile("/s/main-2"))


def test_ctrl_k_jumps_to_a_flow_or_a_run(page, api, axe):
    api.draft(STEPS, name="Refund audit")
    flow = api.publish(STEPS, name="Approve refund")
    run = flow.run()
    page.goto("flows")
    page.keyboard.press("Control+k")
    page.keyboard.type("refund")
    expect(page.get_by_role("option")).to_have_text([re.compile("Refund"), re.compile("Approve")])
    axe(page)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.wait_for_url(f"flows/{flow.slug}")

    page.keyboard.press("Control+k")
    page.keyboard.insert_text(run["id"])
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"runs/{run['id']}")


def test_ctrl_k_jumps_to_a_resource(page, api):
    connect(api, "http://127.0.0.1:1", slug="ledger")
    page.goto("flows")
    page.keyboard.press("Control+k")
    page.keyboard.type("ledger")
    expect(page.get_by_role("option")).to_have_text(["ledger Connections"])
    page.keyboard.press("Enter")
    expect(page).to_have_url("connections/ledger")


def test_a_token_is_shown_once_and_works_until_it_is_revoked(page, api, axe):
    page.goto("settings/tokens")
    page.get_by_role("button", name="New token").click()
    page.get_by_role("textbox", name="Name", exact=True).fill("Nightly job")
    page.get_by_role("button", name="Create token").click()
    page.get_by_role("button", name="Copy the token").click()
    axe(page)
    token = page.evaluate("navigator.clipboard.readText()")
    client = Api(api.url, token)
    ok(client.get(f"{api.s}/flows"))
    assert client.put(f"{api.s}/flows/x", json={}).status_code == 403

    page.reload()
    assert token not in page.content()
    page.get_by_role("row", name="Nightly job").get_by_role("button", name="Revoke").click()
    confirm(page, "Revoke")
    expect(page.get_by_role("status")).to_have_text("The token is revoked.")
    assert client.get(f"{api.s}/flows").status_code == 401


def test_the_theme_follows_the_system_until_one_is_chosen(page, api, axe):
    api.publish(STEPS, "webhook", slug="hook").deliver()
    page.emulate_media(color_scheme="dark")
    page.goto("flows/hook")
    expect(page.locator("body")).to_have_css("background-color", "rgb(13, 14, 16)")
    axe(page)
    page.get_by_title("Your account").click()
    page.get_by_role("button", name="Light").click()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 246, 247)")


def test_every_entry_of_the_sidebar_is_in_view_on_a_laptop(page):
    page.set_viewport_size({"width": 1366, "height": 768})
    page.goto("flows")
    for entry in page.locator(".nav-groups a").all():
        expect(entry).to_be_in_viewport(ratio=1)
    page.set_viewport_size({"width": 1366, "height": 500})
    page.goto("usage")
    expect(page.locator(".nav-groups [aria-current]")).to_be_in_viewport(ratio=1)


def test_on_a_phone_the_sidebar_is_a_menu_and_times_are_local(new_page, api, site):
    flow = api.draft(STEPS, name="Old")
    site.sql("UPDATE flows SET edited_at = '2020-01-01T20:00Z' WHERE slug = $1", flow.slug)
    phone = {"viewport": {"width": 375, "height": 700}, "timezone_id": "Asia/Tokyo"}
    page = join(new_page(locale="en-GB", **phone), api.invite_url)
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("navigation", name="Main").get_by_role("link", name="Flows").click()
    page.get_by_role("link", name="Old").click()
    expect(page.locator("time")).to_have_text("2 Jan 2020")
    assert page.locator("#content").evaluate("it => it.scrollWidth") <= 375


def test_a_viewer_is_offered_no_change_and_sees_no_webhook_address(page, api, site):
    flow = api.publish(STEPS, "webhook")
    address = ok(api.post(f"{flow.path}/webhook/reveal"))["url"]
    site.sql(
        "UPDATE members SET role = 'viewer' FROM users u WHERE u.id = user_id AND email = $1",
        api.owner,
    )
    page.goto(f"flows/{flow.slug}")
    assert address not in page.content()
    expect(page.get_by_role("switch", name="Enabled")).to_be_disabled()
    expect(page.get_by_role("button", name="Run", exact=True)).to_have_count(0)
    assert page.request.post(f"flows/{flow.slug}/webhook/reveal").status == 403
    page.goto("settings")
    expect(page.get_by_role("link", name="API tokens")).to_have_count(0)
    assert page.goto("settings/tokens").status == 403
