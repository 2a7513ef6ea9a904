"""Getting in through the pages."""

PASSWORD = "a long enough password"


def join(page, invite_url):
    page.goto(invite_url)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Join").click()
    page.wait_for_url("**/t/*/s/**")
    return page


def sign_in(page, email, password=PASSWORD):
    """On the sign-in page."""
    page.get_by_label("Email").fill(email)
    page.get_by_label("Password").fill(password)
    with page.expect_navigation():
        page.get_by_role("button", name="Sign in").click()


def confirm(page, answer):
    page.locator("#confirm").get_by_role("button", name=answer).click()
