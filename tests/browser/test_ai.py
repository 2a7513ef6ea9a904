"""From no AI Connection to a published Agent and its usage."""

from playwright.sync_api import expect

from tests.support.calls import respond
from tests.support.models import KEY, Say
from tests.support.waiting import until


def test_an_agent_is_made_tried_published_and_accounted_for(page, api, models, axe):
    api.publish(
        {"say": respond({"order": "{{ $.trigger.id }}", "state": "shipped"})},
        slug="order",
        name="Order",
    )
    page.goto("usage")
    expect(page.get_by_text("no AI Connection")).to_be_visible()
    page.goto("agents")
    page.get_by_role("link", name="Add an AI Connection").click()
    page.get_by_label("Name", exact=True).fill("models")
    for label, text in {
        "URL": f"{models.url}/v1",
        "API key": KEY,
        "Default model": "small",
    }.items():
        page.get_by_label(label, exact=True).fill(text)
    page.locator('[data-key="prices"]').get_by_role("button", name="Add").click()
    for label, text in {"Model": "small", "Input": "2.5", "Output": "10"}.items():
        page.get_by_label(label, exact=True).fill(text)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Test").click()
    expect(page.locator("#tested")).to_contain_text("offers small, large")

    page.goto("agents")
    page.get_by_role("button", name="New Agent").click()
    page.get_by_label("Name", exact=True).fill("Support desk")
    page.get_by_role("button", name="Create").click()
    page.get_by_label("Instructions").fill("Help with orders.")
    page.locator('[data-key="flows"]').get_by_role("button", name="Add").click()
    page.get_by_label("Flow", exact=True).select_option("order")
    models.says(Say("Let me look.", [("order", {"id": 7})]), "Order 7 has <b>shipped</b>.")
    page.get_by_label("Task").fill("Where is order 7?")
    page.get_by_role("button", name="Save and try").click()
    tried = page.locator("#tried")
    expect(tried).to_contain_text("2 turns · 240 tokens · $0.0009")
    expect(tried).to_contain_text('"state":"shipped"')
    expect(tried).to_contain_text("has <b>shipped</b>.")
    assert models.asked[0].system == "Help with orders."
    axe(page)

    page.get_by_role("button", name="Publish").click()
    expect(page.locator("#agent-state")).to_contain_text("Version 1")
    page.get_by_role("link", name="Versions").click()
    expect(page.get_by_text("Help with orders.")).to_be_visible()
    page.get_by_label("Agent", exact=True).get_by_role("link", name="Runs").click()
    page.get_by_role("link", name="Where is order 7?").click()
    expect(page.locator("#conversation")).to_contain_text("Let me look.")

    api.post(f"{api.s}/agents/support-desk/runs?wait=60", json={"input": "Again"})
    until(lambda: api.get(f"{api.s}/usage").json()["total"]["runs"])
    page.goto("agents")
    page.goto("usage")
    expect(page.get_by_role("row", name="Support desk")).to_contain_text("$0.00135")
    expect(page.locator(".chart canvas")).to_have_count(4)
    axe(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert "agent:support-desk,1,3,3,300,60,0,0.00135," in download.value.path().read_text()
