"""The pages of Variables and Connections."""

from playwright.sync_api import expect

from tests.support.calls import call
from tests.support.connections import connect
from tests.support.pages import confirm
from tests.support.waiting import until


def test_variables_and_secrets_are_added_changed_and_deleted(page, api, axe):
    def add(kind, **typed):
        page.get_by_role("button", name=f"New {kind}", exact=True).click()
        dialog = page.locator("dialog[open]")
        for label, text in typed.items():
            field = dialog.get_by_label(label, exact=True)
            (field.select_option if label == "Type" else field.fill)(text)
        axe(page)
        dialog.get_by_role("button", name="Save").click()

    page.goto("variables")
    add("Variable", Name="limit", Type="number", Value="ten")
    expect(page.get_by_role("alert")).to_contain_text("must be a number, not text")
    page.locator("dialog[open]").get_by_label("Value").fill("9007199254740993")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("row", name="limit")).to_contain_text("9007199254740993")
    add("secret", Name="key", Value="the hidden one", Hosts="api.example.com")
    expect(page.get_by_role("row", name="key")).to_contain_text("goes to api.example.com")
    add("personal secret", Name="MINE", Value="the hidden one", Hosts="api.example.com")
    expect(page.get_by_text("SECRET::user.MINE::")).to_be_visible()
    axe(page)

    page.get_by_role("link", name="key", exact=True).click()
    page.get_by_label("Description").fill("For payments")
    assert "the hidden one" not in page.content()
    axe(page)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Delete limit").click()
    confirm(page, "Delete")
    expect(page.get_by_role("row", name="limit")).to_have_count(0)
    (left,) = api.every(f"{api.s}/variables")
    assert (left["description"], left["has_value"]) == ("For payments", True)


def test_a_connection_is_made_from_its_declared_form_and_tested(page, api, receiver, axe):
    page.goto("connections")
    page.get_by_role("button", name="New Connection").click()
    page.get_by_role("link", name="HTTP").click()
    page.get_by_label("Name", exact=True).fill("crm")
    page.get_by_label("URL", exact=True).fill(receiver.url)
    page.get_by_label("Authentication").select_option("bearer")
    page.get_by_label("Token", exact=True).fill("the hidden one")
    axe(page)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Test").click()
    expect(page.locator("#tested")).to_contain_text("status 200")
    assert receiver.requests[0].headers["authorization"] == "Bearer the hidden one"
    assert "the hidden one" not in page.content()

    page.get_by_label("URL", exact=True).fill(f"{receiver.url}/v2")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("[data-key=token]")).to_contain_text("Enter this again")
    axe(page)
    flow = api.publish({"call": call("/", connection="crm")})
    page.goto("connections")
    expect(page.get_by_role("link", name=flow.slug)).to_be_visible()
    expect(page.get_by_role("button", name="Delete crm")).to_be_disabled()
    axe(page)


def test_the_builder_offers_only_the_connections_that_fit(page, api, receiver):
    connect(api, receiver.url)
    connect(api, "smtp://mail.example.com", slug="mail", kind="smtp", sender="a@example.com")
    flow = api.draft({"call": call(receiver.url)})
    page.goto(f"flows/{flow.slug}/builder?step=call")
    chooser = page.get_by_role("combobox", name="Connection")
    expect(chooser.get_by_role("option")).to_have_text(["None", "crm"])
    chooser.select_option("crm")
    until(lambda: '"connection":"crm"' in api.get(flow.path).text)
