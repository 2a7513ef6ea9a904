"""The API's reference page."""

from playwright.sync_api import expect


def test_a_stranger_can_read_a_call_and_follow_it_to_its_shape(new_page, site):
    page = new_page()
    page.goto(f"{site.url}/api/v1/docs")
    call = page.locator("section", has_text="/solutions/{solution}/flows/{flow}/publish")
    expect(call).to_contain_text("builder")
    call.get_by_role("link", name="Published").click()
    expect(page.locator("section:target")).to_contain_text("list of Problem")
