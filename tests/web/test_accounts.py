"""Passwords, two-step sign-in, sign-up and single sign-on."""

import re
import subprocess
import time

import httpx
import pyotp
import pytest
from pydantic import ValidationError

from headrace.deploy.settings import Settings
from headrace.tenants.accounts import hash_password
from tests.support.api import ok, refused
from tests.support.members import Person, address, invite, link_in, new_member, owner_of
from tests.support.pages import PASSWORD
from tests.support.platform import platform_admin
from tests.support.servers import HEADRACE, block_on
from tests.support.waiting import until

NEW = "another long password"
ACCOUNT = "/api/v1/account"


def turn_on_two_step(person):
    """Gives the authenticator app and the recovery codes."""
    app = pyotp.TOTP(secret := ok(person.post(f"{ACCOUNT}/two-step/offer"))["secret"])
    fields = {"password": PASSWORD, "secret": secret, "code": app.now()}
    for wrong in ({"code": "12345"}, {"password": NEW}, {"secret": "!"}):
        refused(person.post(f"{ACCOUNT}/two-step", json=fields | wrong), 422)
    return app, ok(person.post(f"{ACCOUNT}/two-step", json=fields))["recovery_codes"]


def give_code(person, first_step, code):
    ticket = re.search(r'name="ticket" value="([^"]+)"', first_step.text)[1]
    return person.post("/sign-in/code", data={"ticket": ticket, "code": code}).status_code


def entered(api):
    return [each["action"] for each in api.every("/audit", q=api.owner)][::-1]


def test_guessing_is_throttled_and_entered_once_and_a_reset_lifts_it(api, mailbox):
    owner_of(api)
    visitor = Person(api, api.owner)
    tried = [visitor.sign_in(each).status_code for each in [NEW] * 11 + [PASSWORD]]
    assert tried == [401] * 10 + [429] * 2
    visitor.post("/reset", data={"email": api.owner})
    visitor.accept(link_in(mailbox.wait_for(api.owner)))
    told = "join_tenant sign_in throttle_sign_in reset_password sign_in"
    assert (entered(api), visitor.sign_in().status_code) == (told.split(), 303)


def test_a_password_is_reset_once_by_a_mailed_link(api, mailbox):
    before, visitor, nobody = owner_of(api), Person(api, api.owner), address()
    answers = [visitor.post("/reset", data={"email": each}) for each in (nobody, api.owner)]
    assert answers[0].text.replace(nobody, api.owner) == answers[1].text
    visitor.post("/reset", data={"email": api.owner})
    older, link = (link_in(mailbox.wait_for(api.owner, n)) for n in (1, 2))
    assert mailbox.to(nobody) == []
    assert visitor.post(link, data={"password": "short"}).status_code == 422
    assert visitor.post(link, data={"password": NEW}).status_code == 303
    assert (before.status(), visitor.status()) == (401, 200)
    assert [visitor.get(each).status_code for each in (older, link)] == [404, 404]
    assert [visitor.sign_in(each).status_code for each in (PASSWORD, NEW)] == [401, 303]
    asked = [visitor.post("/reset", data={"email": api.owner}).status_code for _ in range(2)]
    assert asked == [200, 429]


def test_a_person_changes_their_password_and_ends_sign_ins(api):
    person, phone, laptop = owner_of(api), Person(api, api.owner), Person(api, api.owner)
    phone.sign_in(), laptop.sign_in()
    listed = ok(person.get(f"{ACCOUNT}/sign-ins"))["items"]
    assert [each["current"] for each in listed] == [False, False, True]
    ok(person.delete(f"{ACCOUNT}/sign-ins/{listed[0]['id']}"))
    assert (laptop.status(), phone.status()) == (401, 200)
    change = {"password": PASSWORD, "new_password": NEW}
    refused(person.post(f"{ACCOUNT}/password", json=change | {"password": NEW}), 422)
    ok(person.post(f"{ACCOUNT}/password", json=change))
    assert (person.status(), phone.status(), phone.sign_in(NEW).status_code) == (200, 401, 303)
    refused(api.get("/account"), 403)
    refused(person.post(f"{ACCOUNT}/tenants", json={"name": "Mine"}), 403)
    assert person.get("/sign-up").status_code == 404


def test_no_way_in_skips_the_second_step_and_no_code_works_twice(api, mailbox, site):
    app, codes = turn_on_two_step(owner := owner_of(api))
    visitor = Person(api, api.owner)
    first_step, code = visitor.sign_in(), app.at(time.time() + 30)
    assert visitor.status() == 401
    tried = (code, code, codes[0].upper(), codes[0])
    assert [give_code(visitor, first_step, each) for each in tried] == [303, 422, 303, 422]
    assert ok(owner.get(ACCOUNT))["recovery_codes_left"] == 9

    visitor.cookies.clear()
    visitor.post(site.tenant(owner=api.owner).invite_url, data={"password": PASSWORD})
    visitor.post("/reset", data={"email": api.owner})
    after_reset = visitor.post(link_in(mailbox.wait_for(api.owner)), data={"password": NEW})
    assert (visitor.status(), give_code(visitor, first_step, codes[1])) == (401, 401)
    assert give_code(visitor, after_reset, codes[1]) == 303

    proof = {"password": NEW, "code": codes[2]}
    fresh = ok(visitor.post(f"{ACCOUNT}/two-step/codes", json=proof))["recovery_codes"]
    tried = [give_code(visitor, after_reset, each) for each in (*codes[3:8], fresh[0])]
    assert tried == [422] * 5 + [429]
    assert {"enable_two_step", "renew_recovery_codes", "throttle_sign_in"} <= set(entered(api))


def test_the_servers_admin_gives_a_way_back_in(api, site):
    turn_on_two_step(owner_of(api))
    command = [HEADRACE, "admin", "reset-password", api.owner, "--remove-two-step"]
    link = subprocess.check_output(command, env=site.environment(), text=True).strip()
    assert Person(api).accept(link).status() == 200


def test_open_sign_up_proves_the_address_first(new_site, mailbox):
    with pytest.raises(ValidationError, match="HEADRACE_SMTP_URL"):
        Settings(open_sign_up=True, smtp_url="")
    site = new_site(smtp_url=mailbox.url, open_sign_up=True)
    server = site.serve()
    visitor, email = Person(site.tenant()), address()
    assert "/sign-up" in visitor.get("/sign-in").text
    visitor.post("/sign-up", data={"email": email})
    link, fields = link_in(mailbox.wait_for(email)), {"tenant": "Bakery", "password": PASSWORD}
    assert visitor.post(link, data=fields).headers["location"] == "/t/bakery"
    assert visitor.post(link, data=fields).status_code == 404
    ok(visitor.post(f"{ACCOUNT}/tenants", json={"name": "Mill"}), 201)
    assert [t["slug"] for t in ok(visitor.get(f"{ACCOUNT}/tenants"))["items"]] == ["bakery", "mill"]
    trusted = site.sql("SELECT slug FROM tenants JOIN quotas ON tenant_id = id WHERE server_hosts")
    assert [row[0] for row in trusted] == [visitor.api.tenant]

    visitor.post("/sign-up", data={"email": email})
    assert "/reset/" in (link := link_in(mailbox.wait_for(email, 2)))
    site.sql("UPDATE account_links SET expires_at = expires_at - interval '61 minutes'")
    assert visitor.get(link).status_code == 404

    inviter = made_by_its_inviter(visitor.api, mailbox)
    refused(inviter.post(f"{ACCOUNT}/tenants", json={"name": "Forge"}), 422, "address_unproved")
    set_up = until(lambda: re.search(r"http\S+/setup/\S+", server.output))[0]
    assert "prove that" in inviter.post(set_up, data=fields | {"email": inviter.email}).text


def made_by_its_inviter(api, mailbox):
    """Signed in to an account for an address that no mail reached."""
    mailbox.refuse[email := address()] = "451 Try later"
    link = ok(api.post("/invitations", json={"email": email, "role": "viewer"}))["url"]
    del mailbox.refuse[email]
    return Person(api, email).accept(link)


def test_an_account_made_with_a_passed_on_link_gains_nothing_elsewhere(api, mailbox, oidc, site):
    inviter, other = made_by_its_inviter(api, mailbox), site.tenant("Other")
    email, rightful = inviter.email, Person(other, inviter.email)
    ok(other.put("/single-sign-on", json=oidc.settings | {"domains": ["example.com"]}))
    rightful.single_sign_on(oidc, oidc.person(email))
    assert (rightful.status(), len(ok(inviter.get(f"{ACCOUNT}/sign-ins"))["items"])) == (200, 1)
    assert [each["address_unproved"] for each in api.every("/members")] == [True]

    ok(inviter.post(f"{ACCOUNT}/password", json={"password": PASSWORD, "new_password": PASSWORD}))
    link = invite(other, mailbox, "owner", email=email)[1]
    assert "Choose a new password" in rightful.post(link, data={"password": PASSWORD}).text
    assert inviter.get(f"/t/{other.tenant}").headers["location"].startswith("/sign-in")

    rightful.post("/reset", data={"email": email})
    for each in (link_in(mailbox.wait_for(email, 2)), link):
        assert rightful.post(each, data={"password": NEW}).status_code == 303
    assert (rightful.status(), inviter.status(), inviter.sign_in().status_code) == (200, 401, 401)
    assert [each["address_unproved"] for each in api.every("/members")] == [False]


def test_the_link_that_a_platform_admin_gets_proves_no_address(api, mailbox, site):
    with platform_admin(site) as admin:
        fields = {"name": "Mill", "owner": (email := address())}
        Person(api).accept(ok(admin.post("/platform/tenants", json=fields))["invite_url"])
    link = invite(api, mailbox, "viewer", email=email)[1]
    assert "Choose a new password" in Person(api).post(link, data={"password": PASSWORD}).text


def test_one_client_cannot_try_a_password_on_every_address(api):
    from_afar = httpx.Client(transport=httpx.HTTPTransport(local_address="127.0.0.9", verify=False))
    tried = [from_afar.post(f"{api.url}/sign-in", data={"email": "x"}) for _ in range(301)]
    assert [each.status_code for each in tried[-2:]] == [422, 429]
    assert Person(api, address()).sign_in().status_code == 401


def test_a_provider_opens_only_its_tenant_and_changes_no_account(api, oidc, site):
    home = site.tenant("Home")
    victim = owner_of(home)
    site.sql("UPDATE users SET platform_admin = true WHERE email = $1", home.owner)
    saved = ok(api.put("/single-sign-on", json=oidc.settings | {"domains": ["@Example.com"]}))
    assert oidc.settings["client_secret"] not in str(saved)
    account = site.sql("SELECT * FROM users WHERE email = $1", home.owner)

    vouched = Person(api, home.owner)
    answer = vouched.single_sign_on(oidc, oidc.person(home.owner, name="Someone else"))
    assert (answer.headers["location"], vouched.status()) == (f"/t/{api.tenant}", 200)
    assert site.sql("SELECT * FROM users WHERE email = $1", home.owner) == account
    assert vouched.get(f"/t/{home.tenant}").headers["location"].startswith("/sign-in")
    assert home.tenant not in vouched.get("/account").text + vouched.get(f"{ACCOUNT}/tenants").text
    for answer in (
        vouched.get("/api/v1/platform/failures"),
        vouched.get(f"{ACCOUNT}/sign-ins"),
        vouched.put(ACCOUNT, json={"name": "Changed"}),
        vouched.post(f"{ACCOUNT}/two-step/offer"),
        vouched.post(f"{ACCOUNT}/password", json={"password": PASSWORD, "new_password": NEW}),
    ):
        refused(answer, 403)
    assert victim.get(f"/t/{api.tenant}").headers["location"].startswith("/sign-in")
    ok(api.delete("/single-sign-on"))
    assert (vouched.status(), victim.status()) == (401, 200)


def test_who_a_provider_lets_in(api, oidc, mailbox):
    def status(subject):
        return Person(api).single_sign_on(oidc, subject).status_code

    ok(api.put("/single-sign-on", json=oidc.settings))
    email = address()
    subject = oidc.person(email)
    assert status(subject) == 403
    invite(api, mailbox, "builder", email=email)
    assert status(oidc.person(email, email_verified=False)) == 403
    assert (status(subject), status(oidc.person(email))) == (303, 403)
    (member,) = api.every("/members")
    assert (member["role"], member["single_sign_on_only"]) == ("builder", True)

    without_secret = oidc.settings | {"client_secret": None, "domains": ["example.com"]}
    refused(api.put("/single-sign-on", json=without_secret | {"client_id": "other"}), 422)
    ok(api.put("/single-sign-on", json=without_secret))
    ok(api.delete(f"/members/{member['id']}"))
    others = [oidc.person(each) for each in (address(), "a@example.com.example.org")]
    assert [status(each) for each in (subject, *others)] == [403, 303, 403]


def test_a_required_provider_leaves_passwords_to_owners(api, oidc, mailbox):
    owner, member = owner_of(api), new_member(api, mailbox, "admin")
    ok(api.put("/single-sign-on", json=oidc.settings | {"required": True}))
    assert (owner.status(), member.status()) == (200, 401)
    assert f"/sso/{api.tenant}" in member.get("/", follow_redirects=True).text
    member.single_sign_on(oidc, oidc.person(member.email))
    assert member.status() == 200


def test_a_password_is_hashed_at_the_cost_that_owasp_recommends():
    assert block_on(hash_password(PASSWORD)).startswith("$argon2id$v=19$m=19456,t=2,p=1$")
