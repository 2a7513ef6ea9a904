"""Someone whose sign-in does not fit is told what does, and the platform admin can help."""

import io
import json
import zipfile

from tests.support.api import ok, refused
from tests.support.members import Person, address, invite, new_member
from tests.support.pages import PASSWORD
from tests.support.platform import platform_admin


def with_provider(api, oidc, **settings):
    ok(api.put("/single-sign-on", json=oidc.settings | {"domains": ["example.com"]} | settings))
    return api


def by_provider(api, oidc, email):
    (person := Person(api, email)).single_sign_on(oidc, oidc.person(email))
    return person


def passed_on(api, mailbox, email):
    mailbox.refuse[email] = "550 No such user"
    return ok(api.post("/invitations", json={"email": email, "role": "viewer"}))["url"]


def test_a_right_password_is_told_that_the_tenant_requires_its_provider(api, mailbox, oidc):
    member = new_member(api, mailbox, "viewer")
    with_provider(api, oidc, required=True)
    page = member.get(member.sign_in().headers["location"], follow_redirects=True).text
    assert "requires its own single sign-on" in page and f"/sso/{api.tenant}" in page


def test_one_tenants_sign_on_leads_to_anothers_and_tells_nothing_of_membership(site, api, oidc):
    other, email = with_provider(site.tenant("Other"), oidc, required=True), address()
    by_provider(other, oidc, email)
    with_provider(api, oidc, required=True)
    for person in (by_provider(api, oidc, email), by_provider(api, oidc, address())):
        page = person.get(f"/t/{other.tenant}", follow_redirects=True).text
        assert "Single sign-on for Other" in page and "no tenant" not in page


def test_an_account_with_no_password_chooses_one_but_no_admin_chooses_it(api, mailbox, oidc):
    person = by_provider(with_provider(api, oidc, join_role="builder"), oidc, email := address())
    assert "Choose a password" in person.get("/account").text
    seen = passed_on(api, mailbox, email)
    assert Person(api).post(seen, data={"password": PASSWORD}).status_code == 422
    mailbox.refuse.clear()
    link = invite(api, mailbox, "viewer", email=email)[1]
    assert "Choose a password" in person.get(link).text
    assert Person(api).accept(link).status() == 200
    assert [member["role"] for member in api.every("/members")] == ["viewer"]


def test_without_mail_a_second_tenant_is_joined_with_a_new_password(site, api, mailbox):
    other, email = site.tenant("Other"), address()
    first = Person(api, email).accept(passed_on(api, mailbox, email))
    link, second = passed_on(other, mailbox, email), Person(other, email)
    for given in ({}, {"new_password": PASSWORD}):
        assert second.post(link, data={"password": PASSWORD} | given).status_code == 422
    second.post(link, data={"password": PASSWORD, "new_password": "known only to me"})
    assert (first.status(), second.status()) == (401, 200)
    assert first.sign_in().status_code == 401
    first.sign_in("known only to me")
    assert first.status() == 200


def test_signing_out_everywhere_ends_what_that_sign_in_may_end(api, mailbox, oidc):
    one = new_member(with_provider(api, oidc), mailbox, "viewer")
    (two := Person(api, one.email)).sign_in()
    vouched = by_provider(api, oidc, one.email)
    vouched.post("/account/sign-ins/end")
    assert [each.status() for each in (one, two, vouched)] == [200, 200, 401]
    ok(one.delete("/api/v1/account/sign-ins"))
    assert [each.status() for each in (one, two)] == [401, 401]
    assert len(api.every("/audit", action="sign_out_everywhere")) == 2


def test_the_platform_admin_reinvites_exports_and_deletes(site, api, mailbox):
    path, other = f"/platform/tenants/{api.tenant}", site.tenant("Other")
    with platform_admin(site) as admin:
        made = ok(admin.post(f"{path}/invitation", json={"owner": address()}))
        assert Person(api).get(api.invite_url).status_code == 404
        Person(api).accept(made["invite_url"])
        refused(admin.post(f"{path}/invitation", json={"owner": address()}), 409, "has_owner")

        gone, barred = (new_member(api, mailbox, "viewer", {"main": "none"}) for _ in range(2))
        archive = zipfile.ZipFile(io.BytesIO(admin.get(f"{path}/export").content))
        exported = {m["email"]: m for m in map(json.loads, archive.open("members.jsonl"))}
        assert exported[gone.email]["solutions"] == {"main": "none"}
        (entry,) = api.every("/audit", action="export_tenant")

        ok(other.delete(f"/members/{new_member(other, mailbox, 'viewer', email=barred.email).id}"))
        ok(api.delete(f"/members/{gone.id}"))
        ok(admin.delete(f"{path}?confirm={api.tenant}"))
        record = ok(admin.get("/platform/deleted-tenants"))["items"][0]
        assert (record["slug"], record["deleted_by"]) == (api.tenant, entry["actor"])
        assert api.tenant in admin.get(f"{site.url}/platform/deleted-tenants").text
    left = site.sql("SELECT email FROM users WHERE email = ANY($1)", [gone.email, barred.email])
    assert [row[0] for row in left] == [barred.email]
