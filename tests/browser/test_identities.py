"""Identities and LaunchPads, as their admin and their end users see them."""

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.identities import CALLER, Directory, address, expose, launchpad, link_in, tagging
from tests.support.pages import confirm

PHONE = {"viewport": {"width": 375, "height": 740}, "is_mobile": True}
CALL = """async url => {
    const token = new URLSearchParams(location.hash.slice(1)).get("token");
    const answer = await fetch(url, {method: "POST", headers: {authorization: `Bearer ${token}`}});
    return [answer.status, await answer.json()];
}"""


def click(page, name, role="button"):
    page.get_by_role(role, name=name).filter(visible=True).last.click()


def test_tags_from_the_sign_in_flow_open_one_endpoint_and_not_another(
    api, mailbox, oidc, receiver, new_page, axe
):
    flow = api.publish({"tag": tagging("{{ $.trigger.claims.groups }}")})
    receiver.script(
        (200, b"<link rel=icon href=data:,><h1>Ours</h1>", {"content-type": "text/html"})
    )
    app = f"{receiver.url}/signed-in"
    staff = Directory(api, mailbox, sign_in_flow=flow.slug, oidc=oidc.settings, return_urls=[app])
    guarded = {"identity": "staff", "cors_origins": [receiver.url]}
    pay = expose(api, "pay", name="Pay a bill", tags=["finance"], **guarded)
    hire = expose(api, "hire", name="Hire someone", tags=["hr"], **guarded)
    desk = launchpad(api, identity="staff", endpoints=["pay", "hire"])["page_url"]
    email = staff.add(tags=["hr"])["email"]
    ann, page = oidc.person(email, name="Ann", groups=["finance"]), new_page()

    page.goto(desk)
    axe(page)
    click(page, "single sign-on", "link")
    oidc.sign_in(page, ann)
    expect(page.get_by_role("listitem")).to_have_text(["Pay a bill"])
    click(page, "Pay a bill", "link")
    click(page, "Start")
    expect(page.get_by_text("finance", exact=True)).to_be_visible()
    axe(page)
    assert page.goto(f"{desk}/start/hire").status == 403
    expect(page.get_by_role("alert")).to_contain_text("access tag hr")

    page.goto(f"{staff.url}?return_to={app}")
    click(page, "single sign-on", "link")
    oidc.sign_in(page, ann)
    expect(page.get_by_role("heading")).to_have_text("Ours")
    status, caller = page.evaluate(CALL, pay)
    assert (status, caller["email"], caller["tags"]) == (200, email, ["finance"])
    status, problem = page.evaluate(CALL, hire)
    assert (status, problem["code"], problem["tags"]) == (403, "missing_tags", ["hr"])


def test_an_admin_sets_up_a_launchpad_that_a_member_uses_by_phone(
    page, api, dns, mailbox, new_page, axe
):
    question = {"title": "Are you sure?", "buttons": ["yes"]}
    ask = {"ask": {"type": "form", "config": question, "next": {"yes": "it"}}}
    asks = {"type": "manual", "config": {"inputs": [{"name": "days", "type": "number"}]}}
    api.publish(ask | CALLER, asks, name="Ask for leave")
    page.goto("identities")
    click(page, "New Identity")
    page.get_by_label("Slug").fill("staff")
    click(page, "Create Identity")
    click(page, "Add member")
    adding, email = page.locator("#new-member"), address()
    adding.get_by_label("Email").fill(email)
    adding.get_by_label("Name").fill("<b>Ann</b>")
    adding.get_by_label("Access tags").fill("staff, eu")
    click(adding, "Add")
    expect(page.get_by_role("row").last).to_contain_text("<b>Ann</b>")
    axe(page)

    click(page, "Domains", "link")
    click(page, "Add domain")
    page.get_by_label("Domain", exact=True).fill(f"{api.tenant}.example")
    click(page.locator("#new-domain"), "Add")
    click(page, "Verify")
    expect(page.get_by_text("DNS does not have the record")).to_be_visible()
    record = api.every(f"{api.s}/identities/staff/domains")[0]["record"]
    expect(page.get_by_role("main")).to_contain_text(record["value"])
    dns.texts[record["name"]] = [record["value"]]
    click(page, "Verify")
    expect(page.get_by_text("Verified", exact=True)).to_be_visible()
    axe(page)

    click(page, "Sign-in", "link")
    page.get_by_label("Name", exact=True).fill("Acme staff")
    page.get_by_label("Return addresses").fill("http://app.example.com")
    click(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("https://")
    axe(page)
    page.get_by_label("Return addresses").fill("")
    click(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()

    page.goto("endpoints")
    click(page, "New endpoint")
    page.get_by_label("Slug", exact=True).fill("leave")
    page.get_by_label("End users who may").select_option("staff")
    page.get_by_label("Access tags").fill("eu")
    click(page, "Create endpoint")
    expect(page.get_by_role("main")).to_contain_text("if they are tagged eu")

    click(page, "LaunchPads", "link")
    click(page, "New LaunchPad")
    page.get_by_label("Slug").fill("help-desk")
    page.get_by_label("Who uses its page").select_option("staff")
    page.get_by_label("leave").check()
    click(page, "Create LaunchPad")
    expect(page.locator("#issued")).to_contain_text("hrl_")
    key = page.locator("#issued").inner_text()
    axe(page)
    click(page, "Rotate")
    confirm(page, "Rotate")
    expect(page.locator("#issued")).not_to_contain_text(key)
    page.reload()
    assert "hrl_" not in page.content()

    phone = new_page(**PHONE)
    phone.set_content(mailbox.wait_for(email).body("html"))
    click(phone, "Go to the sign-in page", "link")
    expect(phone.get_by_role("heading")).to_have_text("Sign in to Acme staff")
    phone.get_by_label("Email").fill(email)
    click(phone, "Email me a link")
    expect(phone.get_by_role("heading")).to_have_text("Check your email")
    phone.goto(link_in(mailbox.wait_for(email, 2)))
    assert phone.get_by_role("button").evaluate("button => (button.click(), button.form.ariaBusy)")
    click(phone, "Ask for leave", "link")
    phone.get_by_label("Days").fill("3")
    click(phone, "Start")
    expect(phone.get_by_role("link", name="Are you sure?")).to_be_visible()
    click(phone, "Back to Help desk", "link")
    expect(phone.get_by_text("Your latest")).to_be_visible()
    axe(phone)
    click(phone, "In progress", "link")
    click(phone, "Are you sure?", "link")
    click(phone, "Yes")
    expect(phone.get_by_role("definition").filter(has_text="<b>Ann</b>")).to_be_visible()

    click(page.get_by_role("main"), "Usage", "link")
    expect(page.get_by_label("LaunchPad", exact=True)).to_have_value("help-desk")
    page.goto("launchpads")
    expect(page.get_by_role("row").last).to_contain_text("Help desk")
    click(page, "Identities", "link")
    expect(page.get_by_role("row").last).to_contain_text("Acme staff")
    page.goto("identities/staff")
    click(page, f"Remove {email}")
    confirm(page, "Remove")
    expect(page.get_by_text("No members")).to_be_visible()
    phone.reload()
    expect(phone.get_by_role("heading")).to_have_text("Sign in to Acme staff")
    assert ok(api.get(f"{api.s}/identities/staff"))["trouble"] is None
