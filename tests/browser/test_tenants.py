from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.calls import call
from tests.support.pages import PASSWORD
from tests.support.platform import promote
from tests.support.receiver import DROP


def test_looking_after_tenants(site, api, page, receiver, axe):
    promote(site, api)
    receiver.script(DROP)
    api.run({"send": call(receiver.url)}, slug="refunds", name="Refunds")
    other = site.tenant("Globex", api.owner)
    other.run({"send": call(receiver.url)}, name="Invoices")
    site.tenant("Strangers").run({"send": call(receiver.url)}, name="Not yours")
    page.request.post(other.invite_url, form={"password": PASSWORD})

    page.goto("attention")
    page.get_by_role("link", name="In all your Solutions").click()
    expect(page.locator("tbody tr")).to_contain_text(["Globex / Main", "Acme / Main"])
    expect(page.locator("tbody tr")).to_have_count(2)

    page.get_by_role("link", name="Tenants", exact=True).click()
    page.get_by_role("button", name="New tenant").click()
    page.get_by_label("Name").fill("Initech")
    page.get_by_label("Owner's email").fill("boss@example.com")
    page.get_by_role("button", name="Create tenant").click()
    expect(page.locator("#invitation")).to_contain_text("/invite/")
    axe(page)
    page.goto(f"/platform/tenants/{api.tenant}")
    page.get_by_label("Runs executing").fill("4")
    page.get_by_label("Storage in MB").fill("500")
    page.get_by_label("AI spend a month").fill("12.5")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".facts")).to_contain_text("$0.00 of $12.50")

    page.goto("settings")
    page.get_by_label("Days to keep runs").fill("90")
    with page.expect_navigation():
        page.get_by_role("button", name="Set retention").click()
    assert ok(api.get(f"{api.s}/retention")) == {"days": 90}
    page.get_by_role("link", name="Audit log").click()
    expect(page.locator("tbody tr").first).to_contain_text("days: 90")
    page.get_by_label("Action").select_option("Publish flow")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("tbody tr")).to_contain_text(["refunds"])
    axe(page)
    with page.expect_download() as log:
        page.get_by_role("link", name="CSV").click()
    assert len(log.value.path().read_text().splitlines()) == 2

    page.get_by_role("link", name="Tenant", exact=True).click()
    with page.expect_download() as archive:
        page.get_by_role("link", name="Download").click()
    assert archive.value.path().read_bytes().startswith(b"PK")
    page.get_by_role("button", name="Delete…").click()
    page.get_by_label("to confirm").fill(api.tenant)
    page.get_by_role("button", name="Delete for good").click()
    page.wait_for_url(f"**/t/{other.tenant}/**")
    assert api.get("/solutions").status_code == 401
