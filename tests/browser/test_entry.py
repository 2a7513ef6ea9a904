import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.pages import PASSWORD, join, sign_in
from tests.support.waiting import until


@pytest.fixture
def visitor(api):
    """A client without a browser, signed in as the owner."""
    with httpx.Client(base_url=api.url, verify=False) as client:
        assert client.post(api.invite_url, data={"password": PASSWORD}).status_code == 303
        yield client


def test_the_first_run_link_makes_the_admin_and_works_once(new_site, new_page, axe):
    server = new_site().serve()
    link = until(lambda: re.search(r"http\S+/setup/\S+", server.output))[0]
    page = new_page()
    page.goto(link)
    axe(page)
    page.get_by_label("Organisation").fill("Größe & Co")
    page.get_by_label("Email").fill("Admin@Example.com")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    expect(page.get_by_text("Build your first flow")).to_be_visible()
    expect(page.get_by_role("navigation", name="Main")).to_contain_text("Größe & Co")

    assert page.goto(link).status == 404
    expect(page.get_by_role("alert")).to_contain_text("This link has been used")


def test_a_long_address_fits_a_phone(new_page, site):
    page = new_page(viewport={"width": 320, "height": 640})
    page.goto(f"{site.url}/reset")
    page.get_by_label("Email").fill(f"{'long' * 15}@example.com")
    page.get_by_role("button", name="Send the link").click()
    expect(page.get_by_role("heading")).to_have_text("Check your email")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_signing_in_returns_to_the_page_that_was_asked_for(page, api, axe):
    page.goto("flows")
    (stolen,) = [c for c in page.context.cookies() if c["name"] == "headrace_sign_in"]
    assert stolen["httpOnly"]
    page.get_by_title("Your account").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("status")).to_have_text("You are signed out.")

    page.context.add_cookies([stolen])
    page.goto("flows?q=a+b%26c")
    sign_in(page, api.owner, "not the password")
    expect(page.get_by_role("alert")).to_contain_text("the password is wrong")
    expect(page.get_by_label("Email")).to_have_value(api.owner)
    axe(page)
    sign_in(page, api.owner)
    expect(page).to_have_url("flows?q=a+b%26c")


def test_a_form_sent_after_the_sign_in_ended_leads_to_sign_in_and_back(page, api):
    page.goto("settings")
    page.context.clear_cookies()
    page.get_by_role("button", name="Save").click()
    sign_in(page, api.owner)
    expect(page).to_have_url("settings")


def test_guessing_passwords_is_throttled(visitor, api):
    def attempt(password):
        return visitor.post("/sign-in", data={"email": api.owner, "password": password})

    assert {attempt("a wrong guess").status_code for _ in range(10)} == {401}
    refused = attempt(PASSWORD)
    assert (refused.status_code, refused.cookies) == (429, {})
    assert "Too many wrong passwords" in refused.text


def test_sign_in_never_leads_to_another_site(visitor, api):
    for target in ["//example.com", "/\\example.com", "/\t/example.com", "https://example.com"]:
        fields = {"email": api.owner, "password": PASSWORD}
        answer = visitor.post("/sign-in", params={"next": target}, data=fields)
        assert answer.headers["location"] == "/"


def test_a_form_on_another_site_is_refused(page, api, receiver):
    flow = api.draft("a: {type: parallel}")
    action = f"{api.url}/t/{api.tenant}/s/main/flows/{flow.slug}/delete"
    form = f'<form method="post" action="{action}"><button>Go</button></form>'
    receiver.answer = lambda received: (200, form.encode(), {"content-type": "text/html"})
    page.goto(receiver.url)
    page.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_have_text("The request came from another site.")
    assert api.get(flow.path).status_code == 200


def test_an_invitation_does_not_set_an_existing_accounts_password(site, api, page, new_page, axe):
    second = site.tenant("Second", owner=api.owner)
    other = new_page()
    other.goto(second.invite_url)
    axe(other)
    other.get_by_label("Password").fill("a password of my own")
    other.get_by_role("button", name="Join").click()
    expect(other.get_by_role("alert")).to_contain_text("the password is wrong")

    join(page, second.invite_url)
    page.get_by_title("Switch Solution or tenant").click()
    page.get_by_role("link", name="Acme").click()
    expect(page).to_have_url(re.compile(f"/t/{api.tenant}/s/main"))


def test_pages_fail_as_pages_and_programs_get_problem_documents(visitor, site):
    html = {"accept": "text/html"}
    for path in ["/nowhere", f"/t/{site.tenant('Other').tenant}/s/main/flows"]:
        answer = visitor.get(path, headers=html)
        assert (answer.status_code, "<h1>Not found</h1>" in answer.text) == (404, True)
    for method, path in [("GET", "/api/v1/nowhere"), ("POST", "/hooks/nothing")]:
        answer = visitor.request(method, path, headers=html)
        assert answer.headers["content-type"] == "application/problem+json"


def test_pages_forbid_inline_script_and_static_files_are_cached(visitor):
    answer = visitor.get("/", follow_redirects=True)
    policy = answer.headers["content-security-policy"]
    assert "default-src 'self'" in policy and "unsafe" not in policy
    script = visitor.get(re.search(r'/static/[^"]+htmx.min.js', answer.text)[0])
    assert script.headers["content-encoding"] == "gzip"
    assert "immutable" in script.headers["cache-control"]
