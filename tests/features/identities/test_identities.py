"""End users' sign-ins, and the flow that runs at each."""

import httpx
import pytest

from tests.support.api import ok, refused
from tests.support.identities import APP, Directory, address, expose, handed, launchpad, tagging
from tests.support.waiting import until


@pytest.fixture
def staff(api, mailbox):
    return Directory(api, mailbox)


def test_a_link_outlasts_a_mail_scanner_and_works_once(site, staff):
    ann = staff.add(name="Ann", tags=["b", "a", "b"])
    link = staff.link(ann["email"], return_to=APP, state="a b&c")
    for method in ("HEAD", "GET", "GET"):
        scanned = staff.outside.request(method, link)
        assert scanned.status_code == 200 and not scanned.cookies
    given = handed(staff.outside.post(link))
    assert given["state"] == "a b&c" and staff.outside.post(link).status_code == 410

    me, sign_in = f"{staff.url}/me", {"authorization": f"Bearer {given['token']}"}
    about = {"identity": "staff", "member": ann["id"], "email": ann["email"], "name": "Ann"}
    assert ok(staff.outside.get(me, headers=sign_in)) == about | {"tags": ["a", "b"]}
    ok(staff.outside.delete(me, headers=sign_in))
    refused(staff.outside.get(me, headers=sign_in), 401)

    link, sign_in = staff.link(ann["email"]), staff.sign_in(ann["email"])
    site.sql("UPDATE identity_links SET expires_at = clock_now() WHERE email = $1", ann["email"])
    site.sql(
        "UPDATE identity_sign_ins SET expires_at = clock_now() WHERE member_id = $1", ann["id"]
    )
    assert staff.outside.post(link).status_code == 410
    refused(staff.outside.get(me, headers=sign_in), 401)


def test_asking_for_a_link_tells_nobody_who_is_a_member(staff, mailbox):
    stranger, member = address(), staff.add()["email"]
    pages = {staff.ask(email).text.replace(email, "") for email in (stranger, member)}
    mailbox.wait_for(member)
    assert len(pages) == 1 and not mailbox.to(stranger)
    assert [staff.ask(stranger).status_code for _ in range(5)] == [200] * 4 + [429]
    assert staff.ask("no address").status_code == 422
    assert staff.ask(member, return_to="https://other.example.com/").status_code == 422


def test_a_link_that_cannot_be_sent_is_reported_and_never_kept(api, staff, mailbox):
    email = staff.add()["email"]
    mailbox.refuse[email] = "451 Try later"
    staff.ask(email)
    trouble = until(lambda: ok(api.get(staff.path))["trouble"])
    assert email in trouble["message"] and "451" in trouble["message"]
    assert api.every(f"{api.s}/outbox") == []


def test_odd_text_breaks_nothing(api, staff):
    odd, raw, email = "a%00'%ff", "a\0'", staff.add()["email"]
    expose(api, "pay")
    desk = launchpad(api, identity="staff", endpoints=["pay"])["page_url"]
    browser, query = staff.visit(email), f"?app={odd}&run={odd}&state={odd}&code={odd}"
    urls = [f"{desk}/{part}/{odd}" for part in ("start", "runs", "forms")]
    urls += [f"{staff.url}/{part}" for part in (f"link/{odd}", "callback", "provider", "me")]
    answers = [browser.get(url + query) for url in urls]
    answers += [staff.ask(f"{raw}@example.com"), staff.ask(email, return_to=raw)]
    for fields in ({"tags": [raw]}, {"email": f"{raw}@example.com"}):
        answers.append(api.post(f"{staff.path}/members", json={"email": email} | fields))
    for fields in ({"sign_in_flow": raw}, {"return_urls": ["https://["]}):
        answers.append(api.put(staff.path, json=fields))
    for fields in ({"identity": raw}, {"endpoints": [raw]}):
        answers.append(api.put(f"{api.s}/launchpads/desk", json=fields))
    answers += [api.put(f"{staff.path}/domains/{odd}"), api.get(f"{staff.path}/members/{odd}")]
    assert [(each.url, each.status_code) for each in answers if not each.is_client_error] == []

    assert "\0" not in staff.add(email, name=raw)["name"]
    for name in ("q", "tag", "cursor"):
        assert api.get(f"{staff.path}/members?{name}={odd}").status_code < 500, name
    assert handed(browser.post(staff.link(email, return_to=APP, state=raw)))["state"] == raw


def test_a_sign_in_opens_only_its_own_identity(api, staff, mailbox):
    other = Directory(api, mailbox, "suppliers")
    for directory in (staff, other):
        directory.add(api.owner)
    sign_in = staff.sign_in(api.owner)
    refused(api.get("/solutions", headers=sign_in), 401)
    refused(staff.outside.get(f"{other.url}/me", headers=sign_in), 401)
    elsewhere = staff.link(api.owner).replace("/id/staff/", "/id/suppliers/")
    assert staff.outside.post(elsewhere).status_code == 410
    browser = staff.visit(api.owner)
    assert "Signed in as" in browser.get(staff.url).text
    assert "Signed in as" not in browser.get(other.url).text
    assert browser.get(f"{api.url}/t/{api.tenant}").url.path == "/sign-in"


def test_the_sign_in_flow_sets_tags_only_if_it_succeeds(api, staff):
    child = api.publish({"tag": tagging("{{ $.trigger.tags }}")})
    given = {"tags": ["{{ $.trigger.method }}", "{{ $.trigger.name }}"]}
    steps = {
        "ask": {"type": "subflow", "config": {"flow": child.slug, "input": given}, "next": "sum"},
        "sum": {"type": "respond", "config": {"body": "{{ 1 / number($.trigger.name) }}"}},
    }
    flow = api.draft(steps)
    refused(api.put(staff.path, json={"sign_in_flow": flow.slug}), 422, "not_enabled")
    api.publish(steps, slug=flow.slug)
    staff.save(sign_in_flow=flow.slug)
    refused(api.delete(flow.path), 409, "in_use")

    email = staff.add(name="1", tags=["old"])["email"]
    good = staff.sign_in(email)
    assert staff.tags(good) == staff.members()[0]["tags"] == ["1", "email"]

    staff.add(email, name="0")
    assert staff.tags(staff.sign_in(email)) == []
    assert staff.tags(good) == ["1", "email"]
    failed = api.ended(ok(api.get(staff.path))["trouble"]["run_id"])
    assert (failed["trigger"], failed["status"]) == ("sign_in", "error")

    ok(api.post(f"/runs/{failed['id']}/rerun"))
    ok(api.post(f"{flow.path}/disable"))
    assert staff.tags(staff.sign_in(email)) == []
    assert "not enabled" in ok(api.get(staff.path))["trouble"]["message"]
    assert child.run({"tags": ["boss"]})["error"]["code"] == "not_a_sign_in"
    assert staff.tags(good) == ["1", "email"]


def test_a_provider_signs_in_a_member_by_verified_address_and_then_by_subject(api, staff, oidc):
    refused(api.put(staff.path, json={"oidc": oidc.settings | {"client_secret": None}}), 422)
    assert "hush" not in str(staff.save(oidc=oidc.settings))
    staff.save(oidc={"issuer": oidc.issuer, "client_id": "headrace"})

    def arrive(subject, browser=None):
        with httpx.Client(verify=False) as own:
            there = own.get(f"{staff.url}/provider", params={"return_to": APP}).headers["location"]
            return (browser or own).get(oidc.authorize(there, subject))

    email = staff.add()["email"]
    assert arrive(oidc.person(email, email_verified=False)).status_code == 403
    assert arrive(oidc.person(address())).status_code == 403
    ann = oidc.person(email.upper(), name="Ann")
    assert arrive(ann, staff.outside).status_code == 422
    assert handed(arrive(ann))["token"] and staff.members()[0]["name"] == "Ann"
    assert "another account" in arrive(oidc.person(email)).text
    assert handed(arrive(ann))["token"] and len(staff.members()) == 1

    def still_open(*sign_ins):
        return [staff.outside.get(f"{staff.url}/me", headers=each).is_success for each in sign_ins]

    by_link = staff.sign_in(email)
    by_provider = {"authorization": f"Bearer {handed(arrive(ann))['token']}"}
    staff.save(oidc=oidc.settings, name="Renamed")
    assert still_open(by_link, by_provider) == [True, True]
    staff.save(oidc=oidc.settings | {"client_id": "another"})
    assert still_open(by_link, by_provider) == [True, False]
    staff.save(oidc=oidc.settings, email_links=False)
    renamed = {"authorization": f"Bearer {handed(arrive(oidc.person(email)))['token']}"}
    assert still_open(by_link, by_provider, renamed) == [False, False, True]
    staff.save()
    assert still_open(renamed) == [False]
