"""Saving a tab's edits, who has a draft open, and restoring a version."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.api import ok
from tests.support.members import new_member, owner_of
from tests.support.replaying import edited, save

STEPS = "a: {type: eval, config: {expression: '1'}}"
EXPRESSION = "steps.a.config.expression"


@pytest.fixture
def owner(api):
    with closing(owner_of(api)) as person:
        yield person


def tab_of(site, person, flow):
    ((flow_id,),) = site.sql("SELECT id::text FROM flows WHERE slug = $1", flow.slug)
    return {"member": person.id, "flow_id": flow_id, "tab": "t"}


def sender(site, person, flow):
    """Sends edits to the draft as it is now."""
    base, tab = ok(flow.api.get(flow.path)), tab_of(site, person, flow)

    def send(edits, status=200, **fields):
        edit = tab | {"number": 1, "base": base}
        edit |= {"document": edited(base, edits)} | fields
        return ok(person.post(f"/api/v1{flow.path}/edits", json=edit), status)

    return send


def test_a_clash_saves_nothing_until_it_is_chosen_and_the_other_choice_is_handed_back(
    site, api, owner
):
    flow = api.draft(STEPS)
    send, mine = sender(site, owner, flow), {EXPRESSION: "3", "description": "Mine"}
    save(flow, {EXPRESSION: "2"})
    theirs = ok(api.get(flow.path))
    (clash,) = send(mine, 409)["clashes"]
    assert (clash["mine"], clash["theirs"], ok(api.get(flow.path))) == (["3"], ["2"], theirs)
    saved = send(mine, choices={clash["id"]: "theirs"})
    assert saved["document"] == ok(api.get(flow.path)) == theirs | {"description": "Mine"}
    assert saved["with_mine"] == edited(theirs, mine)


def test_an_edit_that_is_sent_again_is_saved_once(site, api, owner):
    flow = api.draft(STEPS)
    send, mine = sender(site, owner, flow), {"steps.b": {"type": "parallel"}}
    save(flow, {"steps.b": {"type": "eval"}})
    first, again = send(mine), send(mine)
    assert first["renamed"] == again["renamed"] == {"b": "b_2"}
    assert first["revision"] == again["revision"]
    assert list(again["document"]["steps"]) == ["a", "b", "b_2"]


def test_edits_that_arrive_together_are_all_kept(site, api, owner):
    flow = api.draft(STEPS)
    send, names = sender(site, owner, flow), list("uvwxyz")
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: send({f"variables.{name}": 1}, tab=name), names))
    assert sorted(ok(api.get(flow.path))["variables"]) == names


def test_members_see_each_other_and_a_page_never_saves_as_the_next_to_sign_in(
    site, api, owner, mailbox
):
    flow = api.draft(STEPS)

    def others(person):
        tab = tab_of(site, person, flow)
        return ok(person.post(f"/api/v1{flow.path}/presence", json=tab))["others"]

    with closing(new_member(api, mailbox, "builder")) as colleague:
        assert (others(owner), others(colleague)) == ([], [owner.email])
        refused = sender(site, colleague, flow)({EXPRESSION: "2"}, 401, member=owner.id)
    assert "Someone else is signed in" in refused["detail"]


def test_a_version_is_restored_only_over_the_draft_that_was_seen(api, owner):
    flow = api.publish(STEPS)
    published = ok(api.get(flow.path))
    save(flow, {"description": "Second thoughts"})
    restore = f"/t/{api.tenant}/s/{api.solution}/flows/{flow.slug}/versions/1/restore?revision="
    revision = ok(api.get(f"{flow.path}/status"))["revision"]
    assert owner.post(f"{restore}{revision - 1}").status_code == 409
    builder = owner.post(f"{restore}{revision}", follow_redirects=True)
    assert ok(api.get(flow.path)) == published
    assert "Second thoughts" in builder.text.partition('id="builder-replaced"')[2]


def test_an_edit_never_reaches_a_later_flow_with_the_same_slug(site, api, owner):
    flow = api.draft(STEPS)
    send, document = sender(site, owner, flow), ok(api.get(flow.path))
    ok(api.delete(flow.path))
    ok(api.put(flow.path, json=document))
    assert send({EXPRESSION: "2"}, 404)["detail"] == "This flow has been deleted."
    assert ok(api.get(flow.path)) == document
