from playwright.sync_api import expect

from tests.support.pages import sign_in


def test_signing_in_returns_to_the_page_that_was_asked_for(page, api, axe):
    page.goto("flows")
    axe(page)
    page.get_by_title("Your account").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("status")).to_have_text("You are signed out.")
    page.goto("flows?q=a+b%26c")
    axe(page)
    sign_in(page, api.owner)
    expect(page).to_have_url("flows?q=a+b%26c")
