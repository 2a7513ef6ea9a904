"""What an end user may start, see and answer follows from what is stored now."""

import random
import re

import httpx
import pytest

from headrace.base.yaml.reader import read_yaml
from tests.support.api import ok
from tests.support.identities import Directory, expose, launchpad
from tests.support.members import link_in, new_member
from tests.support.paths import ROOT
from tests.support.waiting import until

CONFIRM = {"ask": {"type": "form", "config": {"title": "Pay the invoice?"}}}


def form_link(mailbox, email):
    def links():
        return [link for link in map(link_in, mailbox.to(email)) if "/forms/" in link]

    return until(links)[0]


def status_of(link, method="GET"):
    return httpx.request(method, link, verify=False).status_code


@pytest.mark.parametrize("seed", range(2))
def test_a_form_is_open_exactly_while_its_starter_could_start_the_flow(api, mailbox, seed):
    staff, chance = Directory(api, mailbox), random.Random(seed)
    member = staff.add(tags=["finance"])
    expose(api, "pay", CONFIRM, identity="staff", tags=["finance"])
    flow = ok(api.get(f"{api.s}/endpoints/pay"))["flow"]
    page = launchpad(api, identity="staff", endpoints=["pay"])["page_url"]
    browser = staff.visit(member["email"])
    browser.post(f"{page}/start/pay")
    link = form_link(mailbox, member["email"])
    on_page = api.url + re.search(r'/go/[^"]+/forms/[\w-]+', browser.get(page).text)[0]

    held, needed, listed = ["finance"], ["finance"], ["pay"]
    for _ in range(12):
        tags = chance.sample(["finance", "audit"], chance.randint(0, 2))
        match chance.choice(["member", "member", "endpoint", "launchpad"]):
            case "member":
                staff.add(member["email"], tags=(held := tags))
            case "endpoint":
                definition = {"flow": flow, "identity": "staff", "tags": (needed := tags)}
                ok(api.put(f"{api.s}/endpoints/pay", json=definition))
            case "launchpad":
                launchpad(api, identity="staff", endpoints=(listed := ["pay"] if tags else []))
        allowed = bool(listed) and set(needed) <= set(held)
        assert {
            "start": browser.get(f"{page}/start/pay").is_success,
            "listed": "Pay the invoice?" in browser.get(page).text,
            "app": browser.get(staff.url).url == page,
            "page": browser.get(on_page).is_success,
            "link": status_of(link) == 200,
        } == dict.fromkeys(["start", "listed", "app", "page", "link"], allowed)
        if not allowed:
            assert (browser.post(on_page).status_code, status_of(link, "POST")) == (403, 403)

    launchpad(api, identity="staff", endpoints=["pay"])
    staff.add(member["email"], tags=["finance", "audit"])
    assert status_of(link) == 200
    ok(api.delete(f"{staff.path}/members/{member['id']}"))
    assert status_of(link, "POST") == 403
    assert [run["status"] for run in api.every(f"{api.s}/runs")] == ["waiting"]


def test_another_addressee_needs_no_tag_and_loses_the_form_when_removed(api, mailbox):
    staff = Directory(api, mailbox)
    starter, approver = staff.add(tags=["finance"]), staff.add()
    asking = {"ask": {"type": "form", "config": {"title": "Pay?", "to": [approver["email"]]}}}
    url = expose(api, "pay", asking, identity="staff", tags=["finance"])
    staff.outside.post(f"{url}?wait=0", headers=staff.sign_in(starter["email"]))
    link = form_link(mailbox, approver["email"])
    assert status_of(link) == 200
    ok(api.delete(f"{staff.path}/members/{approver['id']}"))
    assert status_of(link, "POST") == 403


def test_a_tenants_member_loses_the_form_of_their_run_with_their_access(api, mailbox):
    member, flow = new_member(api, mailbox, "operator"), api.publish(CONFIRM)
    ok(member.post(f"/api/v1{flow.path}/runs", json={}))
    link, path = form_link(mailbox, member.email), f"/members/{member.id}"
    for limits, status in (({"main": "none"}, 403), ({}, 200)):
        ok(api.put(path, json={"role": "viewer", "solutions": limits}))
        assert status_of(link) == status
    ok(api.delete(path))
    assert status_of(link, "POST") == 403


def test_the_manuals_sign_in_flow_takes_the_providers_groups_and_keeps_tags_for_a_link(harness):
    manual = (ROOT / "docs/identities.md").read_text()
    flow = read_yaml(re.search(r"```yaml\n(name: Tags from groups.*?)```", manual, re.S)[1])
    tags = flow["steps"]["tag"]["config"]["tags"]
    for method, claims, expected in (
        ("email", {}, ["finance"]),
        ("oidc", {"groups": ["audit"]}, ["audit"]),
        ("oidc", {"sub": "in no group"}, []),
    ):
        payload = {"method": method, "claims": claims, "tags": ["finance"]}
        assert harness.output("respond", {"body": tags}, payload) == expected
