"""The gateway for end users and LaunchPads, and a LaunchPad's page."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import ok, refused
from tests.support.identities import CALLER, Directory, expose, launchpad, tagging
from tests.support.members import PROMPTLY
from tests.support.servers import free_port
from tests.support.waiting import until

ASK = {"ask": {"type": "form", "config": {"title": "Sure?"}, "next": "it"}} | CALLER


@pytest.fixture
def staff(api, mailbox):
    return Directory(api, mailbox)


def calling(flow):
    return {"call": {"type": "subflow", "config": {"flow": flow.slug}}}


def test_an_endpoint_needs_all_its_tags_and_a_removal_holds_at_once(api, staff, mailbox):
    pay = expose(api, "pay", identity="staff", tags=["finance", "eu"])
    slow = expose(api, "slow", ASK, identity="staff", tags=["eu"])
    ann, post = staff.add(tags=["eu", "finance"]), staff.outside.post
    sign_in = staff.sign_in(ann["email"])
    about = {"identity": "staff", "member": ann["id"], "email": ann["email"], "name": ""}
    assert ok(post(pay, headers=sign_in)) == about | {"tags": ["eu", "finance"]}
    refused(post(expose(api, "closed"), headers=sign_in), 404)

    ok(api.put("/solutions/next-door"))
    for others in (
        Directory(api, mailbox, "others"),
        Directory(api.as_role("owner", "next-door"), mailbox),
    ):
        email = others.add(tags=["eu", "finance"])["email"]
        refused(post(pay, headers=others.sign_in(email)), 404)

    poll = ok(post(f"{slow}?wait=0", headers=sign_in), 202)["poll"]
    ok(staff.outside.get(poll, headers=sign_in), 202)
    colleague = staff.sign_in(staff.add(tags=["eu"])["email"])
    refused(staff.outside.get(poll, headers=colleague), 404)

    staff.add(ann["email"], tags=["finance"])
    assert "tag eu" in refused(post(pay, headers=sign_in), 403, "missing_tags")
    refused(staff.outside.get(poll, headers=sign_in), 403, "missing_tags")
    ok(api.delete(f"{staff.path}/members/{ann['id']}"))
    refused(post(pay, headers=sign_in), 401)
    assert "pay" in refused(api.delete(staff.path), 409, "in_use")


@pytest.mark.parametrize(("loss", "status"), [("tag", 403), ("membership", 401), ("key", 401)])
def test_an_outsider_who_loses_access_while_waiting_is_refused(api, staff, loss, status):
    url = expose(api, "ask", ASK, identity="staff", tags=["finance"])
    key, member = launchpad(api, endpoints=["ask"])["key"], staff.add(tags=["finance"])
    headers, outside = staff.sign_in(member["email"]) | {"x-api-key": key}, staff.outside
    poll = outside.post(f"{url}?wait=0", headers=headers).headers["location"]
    with ThreadPoolExecutor(2) as pool:
        waits = [
            pool.submit(outside.request, method, f"{address}?wait=60", headers=headers)
            for method, address in (("GET", poll), ("POST", url))
        ]
        until(lambda: len(api.every(f"{api.s}/runs")) == 2)
        if loss == "tag":
            staff.add(member["email"], tags=[])
        elif loss == "membership":
            ok(api.delete(f"{staff.path}/members/{member['id']}"))
        else:
            ok(api.post(f"{api.s}/launchpads/desk/rotate"))
        assert [wait.result(PROMPTLY).status_code for wait in waits] == [status] * 2
    assert len(api.every(f"{api.s}/runs")) == 2


def test_a_key_opens_its_endpoints_but_brings_no_tags(api, staff):
    child = api.publish(CALLER)
    seen = {"it": {"type": "respond", "config": {"body": "{{ $.run.caller }} {{ $.request }}"}}}
    plain, nested = expose(api, "plain", seen), expose(api, "nested", calling(child))
    pay, post = expose(api, "pay", identity="staff", tags=["finance"]), staff.outside.post
    key = launchpad(api, endpoints=["plain", "nested", "pay"])["key"]
    assert "key" not in launchpad(api, endpoints=["plain", "nested", "pay"])
    assert key not in api.get(f"{api.s}/launchpads").text

    keyed, bearer = {"x-api-key": key}, {"authorization": f"Bearer {key}"}
    told = ok(post(plain, headers=keyed))
    assert '"launchpad"' in told and key not in told
    refused(post(expose(api, "closed"), headers=bearer), 404)
    refused(api.get("/solutions", headers=bearer), 401)
    refused(post(pay, headers=keyed), 403, "missing_tags")
    sign_in = staff.sign_in(staff.add(tags=["finance"])["email"])
    assert ok(post(pay, headers=keyed | sign_in))["launchpad"] == "desk"

    ok(post(nested, headers=bearer))
    child.run()

    def counted(**only):
        return ok(api.get(f"{api.s}/usage", params=only))["total"]["runs"]

    until(lambda: counted() == 5)
    assert counted(launchpad="desk") == 4

    paths = ok(api.get(f"{api.s}/gateway/openapi.json"))["paths"]
    assert {path: each["post"]["security"][1:] for path, each in paths.items()} == {
        "/closed": [],
        "/nested": [{"launchpad": []}],
        "/plain": [{"launchpad": []}],
        "/pay": [{"sign_in": ["finance"]}, {"sign_in": ["finance"], "launchpad": []}],
    }

    fresh = {"x-api-key": ok(api.post(f"{api.s}/launchpads/desk/rotate"))["key"]}
    refused(post(plain, headers=keyed), 401)
    ok(post(plain, headers=fresh))
    launchpad(api, endpoints=["pay"])
    refused(post(plain, headers=fresh), 404)
    for wrong in ({"endpoints": ["none"]}, {"identity": "none"}):
        assert "none" in refused(api.put(f"{api.s}/launchpads/desk", json=wrong), 422)


def test_a_flow_that_sets_tags_never_stands_behind_an_endpoint(site, api):
    tagger, leaf = api.publish({"tag": tagging(["boss"])}), api.publish(CALLER)
    for flow in (tagger, api.draft(calling(api.publish(calling(tagger))))):
        answer = api.put(f"{api.s}/endpoints/bad", json={"flow": flow.slug})
        assert "Set access tags" in refused(answer, 422, "unfit_for_gateway")

    middle = api.publish(calling(leaf))
    url = expose(api, "pay", calling(middle))
    for steps in ({"tag": tagging(["boss"])}, calling(tagger)):
        api.draft(steps, slug=leaf.slug)
        assert "pay" in refused(api.post(f"{leaf.path}/publish"), 422, "unfit_for_gateway")

    site.sql(
        "UPDATE flows f SET deployed_id = t.deployed_id FROM flows t "
        "WHERE f.slug = $1 AND t.slug = $2",
        leaf.slug,
        tagger.slug,
    )
    assert leaf.slug in refused(api.post(url), 409, "unfit_for_gateway")
    assert middle.runs() == []


def test_the_page_keeps_each_members_runs_and_forms_to_them(api, staff):
    asking = api.publish(ASK)
    expose(api, "ask", calling(asking), path="/{order}", identity="staff", tags=["eu"])
    expose(api, "closed", identity="staff")
    page = launchpad(api, identity="staff", endpoints=["ask"])["page_url"]
    emails = [staff.add(tags=["eu"])["email"] for _ in range(2)]
    ann, bob = map(staff.visit, emails)
    assert ann.post(f"{page}/start/closed").status_code == 404
    assert ann.post(f"{page}/start/ask").status_code == 422

    sent = {"order": "7", "$visit": "one"}
    (run,) = {ann.post(f"{page}/start/ask", data=sent).url for _ in range(2)}
    form = page + until(lambda: re.search(r"/forms/[\w-]+", ann.get(run).text))[0]
    assert len(asking.runs()) == 1 and "Sure?" not in bob.get(page).text
    assert [bob.get(run).status_code, bob.post(form).status_code] == [404, 404]
    assert ann.post(form).status_code == 200
    assert api.ended(asking.runs()[0]["id"])["output"]["email"] == emails[0]

    staff.add(emails[0], tags=[])
    assert [ann.get(run).status_code, ann.post(f"{page}/start/ask").status_code] == [404, 403]
    launchpad(api, endpoints=["ask"])
    assert bob.get(page).status_code == 404


def test_every_process_refuses_the_very_next_call(new_site, mailbox):
    site, port = new_site(smtp_url=mailbox.url), free_port()
    site.serve()
    site.serve(port=port)
    staff = Directory(api := site.tenant(), mailbox)
    url, ann = expose(api, "pay", identity="staff"), staff.add()
    keyed = {"x-api-key": launchpad(api, identity="staff", endpoints=["pay"])["key"]}
    hers, his = staff.sign_in(ann["email"]), staff.sign_in(staff.add()["email"])

    def answers(headers):
        both = url, url.replace(site.url, f"http://127.0.0.1:{port}")
        return {staff.outside.post(each, headers=headers).status_code for each in both}

    assert answers(hers) == answers(his) == answers(keyed) == {200}
    ok(api.delete(f"{staff.path}/members/{ann['id']}"))
    assert answers(hers) == {401}
    fresh = {"x-api-key": ok(api.post(f"{api.s}/launchpads/desk/rotate"))["key"]}
    assert (answers(keyed), answers(fresh)) == ({401}, {200})
    ok(api.delete(f"{api.s}/launchpads/desk"))
    assert answers(fresh) == {401}

    flow = {"flow": ok(api.get(f"{api.s}/endpoints/pay"))["flow"]}
    for change, status in (({"identity": "staff", "tags": ["eu"]}, 403), ({}, 404)):
        ok(api.put(f"{api.s}/endpoints/pay", json=flow | {"identity": "staff"}))
        assert answers(his) == {200}
        ok(api.put(f"{api.s}/endpoints/pay", json=flow | change))
        assert answers(his) == {status}
