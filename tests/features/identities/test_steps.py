"""Provision identity, List members and Verify domain."""

import pytest

from tests.support.api import ok, refused
from tests.support.identities import Directory, address, tagging


@pytest.fixture
def staff(api, mailbox):
    return Directory(api, mailbox)


def step(api, kind, **config):
    """A flow of this one step, as a function from a payload to the step's item in the trail."""
    flow = api.publish({"it": {"type": kind, "config": {"identity": "staff"} | config}})
    return lambda **payload: api.steps(flow.run(payload))["it"]


def test_provisioning_invites_once_and_keeps_what_is_left_out(api, staff, mailbox):
    given = {key: f"{{{{ $.trigger.{key} ?? null }}}}" for key in ("email", "name", "tags")}
    provision, email = step(api, "provision_identity", **given), address()
    made = provision(email=email.upper(), name="Ann", tags="gold")["output"]
    assert (made["created"], made["invited"], made["member"]["email"]) == (True, True, email)
    assert staff.url in mailbox.wait_for(email).body("plain")

    again = provision(email=email, tags=["silver", 7])["output"]
    assert (again["created"], again["invited"]) == (False, False)
    assert again["member"] == made["member"] | {"tags": ["7", "silver"]}
    assert "email" in provision(email="ann")["error"]["message"]
    assert "comma" in provision(email=email, tags="a,b")["error"]["message"]
    assert staff.members() == [again["member"]] and len(mailbox.to(email)) == 1
    refused(api.delete(staff.path), 409, "in_use")


def test_members_are_listed_by_tag_and_in_pages(api, staff):
    for name, tags in (("c", ["x", "y"]), ("b", ["x"]), ("a", ["y", "x"])):
        staff.add(f"{name}@example.com", tags=tags)
    listing = step(
        api, "list_members", tags="{{ $.trigger.tags }}", limit=2, after="{{ $.trigger.after }}"
    )

    def page(tags, after=None):
        found = listing(tags=tags, after=after)["output"]
        return "".join(member["email"][0] for member in found["members"]), found["next"]

    assert page(["x", "y"]) == ("ac", None)
    assert page("x") == ("ab", "b@example.com") and page("x", "b@example.com") == ("c", None)
    assert listing(tags=None, after=None)["error"]["code"] == "no_tags"
    assert len(staff.members(tag=["x", "y"])) == 2 and len(staff.members(q="B@")) == 1


def test_a_domain_admits_its_people_while_its_record_is_in_dns(api, staff, dns, mailbox):
    verify = step(api, "verify_domain", domain="{{ $.trigger.domain }}")
    first = verify(domain="Straße.Example.")["output"]
    name, value = first["record"]["name"], first["record"]["value"]
    assert (first["verified"], name) == (False, "_headrace.xn--strae-oqa.example")
    dns.texts[name] = ['"v=spf1 -all"', f'"{value}x"']
    assert verify(domain="straße.example")["output"] == first
    dns.texts[name].append(f'"{value[:9]}" "{value[9:]}"')
    assert verify(domain="straße.example")["output"] == first | {"verified": True}
    assert "not a domain" in verify(domain="https://example.com")["error"]["message"]

    ann, bob = address(first["domain"]), address(first["domain"])
    strangers = [address("strasse.example"), address(f"sub.{first['domain']}"), ann]
    assert staff.tags(staff.sign_in(ann)) == []
    ok(api.delete(f"{staff.path}/members/{staff.members()[0]['id']}"))
    for email in strangers:
        staff.ask(email)
    link = staff.link(bob)
    assert [len(mailbox.to(email)) for email in strangers] == [0, 0, 1]

    dns.texts[name] = None
    assert verify(domain=first["domain"])["error"]["code"] == "dns_failed"
    assert api.every(f"{staff.path}/domains")[0]["verified"]
    del dns.texts[name]
    assert ok(api.post(f"{staff.path}/domains/{first['domain']}/verify")) == first
    assert staff.outside.post(link).status_code == 403


def test_a_test_of_a_sign_in_flow_shows_the_tags(api):
    flow = api.draft({"it": tagging(["b", "a"])})
    run = ok(api.post(f"{flow.path}/test?wait=30", json={}))
    assert api.steps(run)["it"]["output"] == {"tags": ["a", "b"]}
