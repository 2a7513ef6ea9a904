"""Getting in through the pages."""

import shutil
from contextlib import contextmanager

import httpx
from playwright.sync_api import expect

PASSWORD = "a long enough password"


def chromium(playwright, **options):
    """The headless shell opens a profile with a third of the whole browser's CPU."""
    for name in ("chromium-headless-shell", "chromium", "chromium-browser"):
        if found := shutil.which(name):
            return playwright.chromium.launch(executable_path=found, **options)
    return playwright.chromium.launch(channel="chrome", **options)


def join(page, invite_url):
    page.goto(invite_url)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Join").click()
    page.wait_for_url("**/t/*/s/**")
    return page


@contextmanager
def page_client(api):
    """The owner, signed in with no browser. Addresses are within the Solution."""
    home = f"{api.url}/t/{api.tenant}/s/{api.solution}/"
    with httpx.Client(base_url=home, timeout=api.timeout) as person:
        assert person.post(api.invite_url, data={"password": PASSWORD}).status_code == 303
        yield person


def sign_in(page, email, password=PASSWORD):
    """On the sign-in page."""
    page.get_by_label("Email").fill(email)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("form[aria-busy]")).to_have_count(0)


def confirm(page, answer):
    page.locator("#confirm").get_by_role("button", name=answer).click()
