"""Invitations, roles by Solution, and what ends when a member goes."""

from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from headrace.features.administration import member_schemas
from headrace.features.mail import account_mail
from tests.support.api import Api, at_once, document, ok, refused
from tests.support.files import Store
from tests.support.members import PROMPTLY, Person, address, invite, link_in, new_member, owner_of
from tests.support.pages import PASSWORD
from tests.support.servers import free_port
from tests.support.waiting import until

STEPS = "answer: {type: respond}"
RESTING = "rest: {type: wait, config: {key: job, timeout: 1h}}"


def token_of(person, **fields):
    made = ok(person.post("/api/v1/tokens", json={"name": "Own", "role": "admin"} | fields))
    return Api(person.api.url, made["token"], person.api.tenant)


def set_role(api, person, role, **solutions):
    return api.put(f"/members/{person.id}", json={"role": role, "solutions": solutions})


def test_an_invitation_is_mailed_resent_revoked_and_used_once(api, mailbox, site):
    email, visitor = address(), Person(api)
    made = ok(api.post("/invitations", json={"email": f" {email.upper()}", "role": "builder"}), 201)
    assert (made["email"], made["url"], made["not_sent"]) == (email, None, None)
    first = link_in(mailbox.wait_for(email))
    ok(api.post(f"/invitations/{made['id']}/resend"))
    second = link_in(mailbox.wait_for(email, 2))
    assert [visitor.get(link).status_code for link in (first, second)] == [404, 200]
    ok(api.delete(f"/invitations/{made['id']}"))
    assert visitor.get(second).status_code == 404

    link = invite(api, mailbox, "operator", email=email)[1]
    assert visitor.accept(link).get(link).status_code == 404
    assert [(m["email"], m["role"]) for m in api.every("/members")] == [(email, "operator")]
    assert [each["email"] for each in api.every("/invitations")] == [api.owner]
    refused(api.post("/invitations", json={"email": email, "role": "admin"}), 409, "already_member")
    for wrong in ("nobody", "a@example.com, b@example.com"):
        refused(api.post("/invitations", json={"email": wrong, "role": "admin"}), 422)
    entries = site.sql("SELECT action FROM audit_entries WHERE target = $1 ORDER BY id", email)
    told = "invite_member resend_invitation revoke_invitation invite_member join_tenant sign_in"
    assert [row[0] for row in entries] == told.split()


def test_an_invitation_that_cannot_be_mailed_gives_its_link_and_the_cause(api, mailbox):
    mailbox.refuse[email := address()] = "550 No such user"
    made = ok(api.post("/invitations", json={"email": email, "role": "viewer"}))
    assert "No such user" in made["not_sent"]
    assert Person(api).accept(made["url"]).status() == 200


def test_nobody_gives_or_takes_more_than_they_hold(api, mailbox):
    owner, admin = owner_of(api), new_member(api, mailbox, "admin")
    to_an_owner = ok(api.post("/invitations", json={"email": address(), "role": "owner"}))
    token = token_of(admin)
    for answer in (
        token.post("/invitations", json={"email": address(), "role": "owner"}),
        token.post("/invitations", json={"email": to_an_owner["email"], "role": "viewer"}),
        token.post(f"/invitations/{to_an_owner['id']}/resend"),
        token.delete(f"/members/{owner.id}"),
        set_role(token, owner, "viewer"),
        set_role(token, admin, "owner"),
    ):
        refused(answer, 403)
    assert "only be lower" in refused(set_role(api, admin, "viewer", main="admin"), 422)
    assert "'main'" in refused(set_role(api, admin, "viewer", mian="none"), 422)
    refused(set_role(api, owner, "owner", main="none"), 422)


def test_the_last_owner_stays_even_when_two_go_at_once(api, mailbox):
    owner = owner_of(api)
    for answer in (set_role(api, owner, "admin"), owner.post("/api/v1/leave")):
        refused(answer, 409, "last_owner")
    owners = [owner, new_member(api, mailbox, "owner")]
    answers = at_once(2, lambda n: owners[n].post("/api/v1/leave").status_code)
    assert sorted(answers) == [204, 409]
    refused(api.delete(f"/members/{api.every('/members')[0]['id']}"), 409, "last_owner")


def test_a_role_is_narrowed_by_solution_and_the_members_tokens_follow(api, mailbox):
    ok(api.put("/solutions/hr"))
    member = new_member(api, mailbox, "admin")
    token = token_of(member)
    grandchild, only_hr = token.as_role("admin"), token.as_role("builder", "hr")
    invited = invite(token, mailbox, "admin")[1]

    def saving(solution):
        path, body = f"/solutions/{solution}/flows/one", document(STEPS)
        callers = ((member, "/api/v1"), (token, ""), (grandchild, ""))
        (status,) = {who.put(start + path, json=body).status_code for who, start in callers}
        return status

    ok(set_role(api, member, "admin", main="viewer", hr="none"))
    ok(api.put("/solutions/later"))
    assert [saving(each) for each in ("main", "hr", "later")] == [403, 404, 200]
    assert [each["slug"] for each in token.every("/solutions")] == ["main", "later"]
    assert only_hr.every("/solutions") == []
    assert member.get(invited).status_code == 404
    refused(set_role(token, member, "admin"), 403)
    later = f"/t/{api.tenant}/s/later/settings"
    assert member.get(f"{later}/members").status_code == 403
    assert "API tokens" not in member.get(later).text

    shown = ok(set_role(api, member, "builder", **{"hr": "builder", "*": "none"}))
    assert shown["solutions"] == {"hr": "builder", "*": "none"}
    assert [saving(each) for each in ("main", "hr", "later")] == [404, 200, 404]
    ok(set_role(api, member, "operator"))
    assert [saving(each) for each in ("main", "hr")] == [403, 403]


def test_deleting_the_one_closed_solution_leaves_an_admin_limited(api, mailbox):
    ok(api.put("/solutions/hr"))
    member = new_member(api, mailbox, "admin", {"hr": "none"})
    ok(api.delete("/solutions/hr?confirm=hr"))
    (shown,) = api.every("/members")
    ok(set_role(api, member, shown["role"], **shown["solutions"]))
    refused(member.get("/api/v1/audit"), 403)
    ok(set_role(api, member, "admin"))
    ok(member.get("/api/v1/audit"))


def test_a_limit_that_names_only_what_is_allowed_grants_nothing_else(api):
    ok(api.put("/solutions/hr"))
    asked = {"email": address(), "role": "builder"}
    unclear = api.post("/invitations", json=asked | {"solutions": {"hr": "builder"}})
    assert "limits nothing" in refused(unclear, 422)
    form = asked | {"reach": "limited", "in:hr": "builder", "in:main": "", "in:*": ""}
    owner_of(api).post(f"/t/{api.tenant}/s/main/settings/invitations", data=form)
    assert api.every("/invitations")[0]["solutions"] == {"hr": "builder", "*": "none"}
    details = api.every("/audit", action="invite_member")[0]["details"]
    assert details == {"role": "builder", "solutions": {"hr": "builder", "*": "none"}}


def test_an_invitation_gives_its_link_when_the_mail_server_hangs(harness, mailbox, monkeypatch):
    monkeypatch.setattr(account_mail, "_SEND_SECONDS", 0.05)
    mailbox.replying.clear()
    fields = member_schemas.InvitationFields(email=address(), role="viewer")
    sent = harness.call(member_schemas.invite(harness.scope, fields))
    mailbox.replying.set()
    assert "did not answer" in sent["not_sent"] and "/invite/" in sent["url"]


def test_a_demoted_admins_token_is_listed_with_what_it_can_do(api, mailbox):
    token_of(member := new_member(api, mailbox, "admin"))
    ok(set_role(api, member, "viewer"))
    assert [(t["role"], t["current_role"]) for t in api.every("/tokens")] == [
        ("owner", "owner"),
        ("admin", "viewer"),
    ]


def test_a_gateway_caller_who_loses_access_while_waiting_is_refused(api, mailbox):
    member = new_member(api, mailbox, "admin")
    token, flow = token_of(member), api.publish(RESTING)
    url = ok(api.put(f"{api.s}/endpoints/door", json={"flow": flow.slug}))["url"]
    poll = token.post(f"{url}?wait=0").headers["location"]
    with ThreadPoolExecutor(2) as pool:
        waits = [
            pool.submit(token.get, f"{poll}?wait=60"),
            pool.submit(token.post, f"{url}?wait=60"),
        ]
        until(lambda: len(flow.runs()) == 2)
        ok(set_role(api, member, "admin", main="none"))
        assert [wait.result(PROMPTLY).status_code for wait in waits] == [404, 404]
    refused(token.get(poll), 404)
    assert len(flow.runs()) == 2


def test_an_admin_hears_nothing_of_a_solution_that_is_closed_to_them(api, mailbox):
    owner_of(api)
    shut_out = new_member(api, mailbox, "admin", {"main": "none"})
    api.run("tell: {type: notify, config: {message: Hello}}")
    mailbox.wait_for(api.owner)
    ok(set_role(api, shut_out, "admin"))
    assert ok(shut_out.get(f"/api/v1{api.s}/inbox/notices"))["items"] == []
    assert len(mailbox.to(shut_out.email)) == 1


def test_removal_ends_a_members_tokens_and_leaves_their_other_tenants(api, mailbox, site):
    member = new_member(api, mailbox, "admin")
    other = site.tenant("Other", owner=member.email)
    elsewhere, token = owner_of(other), token_of(member)
    assert api.every("/tokens")[-1]["made_by"] == member.email
    invited = invite(token, mailbox, "admin")[1]
    ok(api.delete(f"/members/{member.id}"))
    assert (member.status(), elsewhere.status()) == (404, 200)
    assert member.post(invited, data={"password": PASSWORD}).status_code == 404
    new_member(api, mailbox, "admin", email=member.email)
    refused(token.get("/solutions"), 401)


def test_every_process_refuses_at_once_and_ends_what_is_open(new_site, mailbox, error_log):
    error_log.expect("returned without completing response")  # The download, on purpose.
    site = new_site(smtp_url=mailbox.url)
    ports = [int(site.url.rpartition(":")[2]), free_port()]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda port: site.serve(port=port), ports))
    api, second = site.tenant(), f"http://127.0.0.1:{ports[1]}"
    member, token = new_member(api, mailbox, "viewer"), api.as_role("operator")
    member.base_url, token.base_url = second, f"{second}/api/v1"
    flow = api.publish(RESTING)
    run_id = flow.start()
    (store := Store(api)).put("large", bytes(40 << 20))
    events, page = f"/runs/{run_id}/events", f"/t/{api.tenant}/s/main"

    with (
        ThreadPoolExecutor(2) as pool,
        token.stream("GET", events) as of_token,
        member.stream("GET", page + events) as of_member,
        token.stream("GET", store.at("large")) as download,
        api.stream("GET", events) as kept,
    ):
        assert {each.status_code for each in (of_token, of_member, download)} == {200}
        waits = [
            pool.submit(token.get, f"/runs/{run_id}?wait=60"),
            pool.submit(token.post, f"{flow.path}/runs?wait=60"),
        ]
        until(lambda: len(flow.runs()) == 2)
        ok(api.delete(f"/members/{member.id}"))
        ok(api.delete(f"/tokens/{api.every('/tokens')[-1]['id']}"))
        assert (member.status(), token.get("/solutions").status_code) == (401, 401)

        assert all(b"event: end" not in each.read() for each in (of_token, of_member))
        assert [wait.result(PROMPTLY).status_code for wait in waits] == [401, 401]
        with pytest.raises(httpx.RemoteProtocolError):
            download.read()
        ok(api.post(f"/runs/{run_id}/cancel"))
        assert b"event: end" in kept.read()
