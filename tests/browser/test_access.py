import re

import pyotp
from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.members import address, link_in, owner_of
from tests.support.pages import PASSWORD, confirm, join, sign_in


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_member_is_invited_narrowed_and_removed(page, new_page, api, mailbox, axe):
    ok(api.put("/solutions/payroll", json={"name": "Payroll"}))
    page.goto("settings/members")
    mailbox.refuse[email := address()] = "450 Try later"
    press(page, "Invite")
    page.get_by_label("Email").fill(email)
    page.get_by_label("Role", exact=True).select_option("builder")
    page.get_by_label("Access").select_option("Limit by Solution")
    page.get_by_role("combobox", name="Main").select_option("builder")
    press(page, "Send invitation")
    expect(page.get_by_role("alert")).to_contain_text("Pass this link")
    axe(page)
    mailbox.refuse.clear()
    press(page, "Send again")
    expect(page.get_by_role("status")).to_contain_text("The invitation is sent")

    member = join(new_page(), link_in(mailbox.wait_for(email)))
    member.get_by_title("Switch Solution or tenant").click()
    expect(member.locator("#switcher").get_by_role("link")).to_have_text(["Main"])
    page.reload()
    page.get_by_role("link", name=email).click()
    page.get_by_label("Payroll").select_option("viewer")
    press(page, "Save")
    expect(page.get_by_role("row", name=email)).to_contain_text("Payroll: viewer")
    page.get_by_role("link", name=email).click()
    press(page, "Remove")
    confirm(page, "Remove")
    expect(page.get_by_role("status")).to_have_text("The member is removed.")
    member.reload()
    expect(member.get_by_role("heading")).to_have_text("Sign in")


def test_a_member_signs_in_through_a_provider(page, new_page, api, oidc, axe):
    page.goto("settings/single-sign-on")
    page.get_by_label("Issuer").fill(oidc.issuer + "/wrong")
    page.get_by_label("Client id").fill("headrace")
    page.get_by_label("Client secret").fill("hush")
    page.get_by_label("Domains that need no invitation").fill("example.org, example.com")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("status 404")
    page.get_by_label("Issuer").fill(oidc.issuer)
    press(page, "Save")
    expect(page.get_by_text("Where members sign in")).to_be_visible()
    axe(page)

    member, wanted = new_page(), f"{api.url}/t/{api.tenant}/s/main/runs?q=a+b"
    member.goto(wanted)
    member.get_by_role("link", name="Single sign-on for Acme").click()
    oidc.sign_in(member, subject := oidc.person(address(), name="New colleague"))
    expect(member).to_have_url(wanted)
    expect(member.get_by_title("Your account")).to_contain_text("New colleague")

    member.goto(f"{api.url}/account")
    press(member, "Sign out")
    member.get_by_role("link", name="Single sign-on").click()
    member.get_by_label("Tenant").fill(api.tenant)
    press(member, "Continue")
    oidc.sign_in(member, subject)
    expect(member).to_have_url(re.compile(f"/t/{api.tenant}/s/main/flows"))


def test_two_step_sign_in_is_turned_on_used_and_turned_off(page, api, axe):
    page.goto("flows")
    page.get_by_title("Your account").click()
    page.get_by_role("link", name="Account settings").click()
    page.get_by_role("link", name="Turn on").click()
    page.get_by_label("Code", exact=True).fill(pyotp.TOTP(page.locator("#key").inner_text()).now())
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Turn on")
    codes = page.locator("#codes").inner_text().split()
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("Two-step sign-in is on.")
    press(page, "Sign out")
    sign_in(page, api.owner)
    page.get_by_label("Code").fill(codes[0])
    page.get_by_role("button", name="Continue").dblclick(delay=40)
    page.wait_for_url("flows")

    page.goto("/account")
    expect(page.get_by_text("Recovery codes left: 9")).to_be_visible()
    axe(page)
    press(page, "Turn off")
    page.locator("#off-password").fill(PASSWORD)
    page.locator("#off-code").fill(codes[1])
    press(page, "Turn it off")
    expect(page.get_by_role("status")).to_have_text("Two-step sign-in is off.")


def test_a_forgotten_password_is_reset_and_opens_both_tenants(new_page, api, site, mailbox):
    owner_of(api), owner_of(second := site.tenant("Second", owner=api.owner))
    (page := new_page()).goto(api.url)
    page.get_by_role("link", name="Forgot your password?").click()
    page.get_by_label("Email").fill(api.owner)
    press(page, "Send the link")
    expect(page.get_by_role("heading")).to_have_text("Check your email")
    page.goto(link_in(mailbox.wait_for(api.owner)))
    page.get_by_label("New password").fill("another long password")
    page.get_by_role("button", name="Set password").dblclick(delay=40)
    page.wait_for_url(f"**/t/{api.tenant}/s/main/flows")
    page.get_by_title("Switch Solution or tenant").click()
    page.locator("#switcher").get_by_role("link", name="Second").click()
    page.wait_for_url(f"**/t/{second.tenant}/s/main/flows")
