"""A resource is renamed, and everything that uses its old name goes on working."""

import pytest

from headrace.base.columns import Renamable
from headrace.web.shared.renamable import KINDS
from tests.support.agents import Agent
from tests.support.api import ok, refused
from tests.support.calls import call, respond
from tests.support.connections import connect, variable
from tests.support.facts import Facts
from tests.support.files import Store
from tests.support.pages import page_client

OLD = {
    "variables/region": "area",
    "variables/key": "token",
    "connections/crm": "sales",
    "bots/chat": "talk",
    "integrations/shop": "store",
    "file-stores/files": "papers",
    "fact-bases/shop/queries/one": "uno",
    "fact-bases/shop": "ledger",
    "notification-groups/ops": "duty",
}


def rename(api, path, name):
    return api.post(f"{api.s}/{path}/rename", json={"new_slug": name})


@pytest.fixture
def steps(api, receiver):
    """They use one resource of every kind, and a file in the payload."""
    variable(api, "region", "north"), variable(api, "key", "a-test-secret", secret=True)
    connect(api, receiver.url, {"type": "bearer", "token": "a-test-token"})
    receiver.script((200, {"id": "1"}))
    bot = {"kind": "discord", "webhook_url": f"{receiver.url}/api/webhooks/1/a-test-token"}
    ok(api.put(f"{api.s}/bots/chat", json=bot))
    described = {"openapi": "3.0.0", "paths": {"/orders": {"get": {}}}}
    ok(api.put(f"{api.s}/integrations/shop", json=described))
    ok(Facts(api).save("one", "SELECT 1 AS n", "reader"))
    ok(api.put(f"{api.s}/notification-groups/ops", json={"recipients": ["ops@example.com"]}))
    configs = {
        "integration": {"action": "shop.GET /orders", "connection": "crm"},
        "send_channel_message": {"bot": "chat", "text": "Hello"},
        "run_query": {"fact_base": "shop", "query": "one"},
        "list_files": {"store": "files"},
        "read_file": {"file": "{{ $.trigger }}"},
        "notify": {"to": ["ops"], "message": "Hello"},
    }
    made = {kind: {"type": kind, "config": config} for kind, config in configs.items()}
    made["call"] = call("/orders", connection="crm", headers={"x-key": "SECRET::key::"})
    made["say"] = respond(
        "{{ $.vars.region }} {{ $.vars['reg' + 'ion'] }} {{ $.read_file.content }}"
    )
    for name, following in zip(made, list(made)[1:], strict=False):
        made[name]["next"] = following
    return made


def test_every_kind_that_can_be_renamed_has_its_routes():
    assert {kind.table for kind in KINDS} == set(Renamable.models())


def test_versions_open_runs_and_drafts_outlive_a_rename_of_all_that_they_use(api, receiver, steps):
    file = Store(api).put("note.txt", b"hello")
    flow, draft = api.publish(steps), api.draft(steps)
    held = api.publish(steps)
    assert flow.run(file)["output"] == "north north hello"
    ok(api.post(f"{held.path}/pause"))
    queued = held.start(file)

    for path, name in OLD.items():
        old = path.rpartition("/")[2]
        assert ok(rename(api, path, name)) == {"slug": name, "former_slugs": [old]}
        item = ok(api.get(f"{api.s}/{path}"))
        assert (item["slug"], item["former_slugs"]) == (name, [old])
        refused(api.delete(f"{api.s}/{path}/former-slugs/{old}"), 409, "in_use")
        refused(api.delete(f"{api.s}/{path.removesuffix(old)}{name}"), 409, "in_use")

    ok(api.post(f"{held.path}/resume"))
    problems = ok(api.post(f"{draft.path}/publish"), 201)["problems"]
    assert {each["code"] for each in problems} == {"renamed"}
    for run in (api.ended(queued), flow.run(file), draft.run(file)):
        assert (run["status"], run["output"]) == ("success", "north north hello"), run["error"]
    assert receiver.requests[-1].headers["x-key"] == "a-test-secret"
    for names in ("shop/queries/uno", "ledger/queries/one", "ledger/queries/uno"):
        assert ok(api.post(f"{api.s}/fact-bases/{names}/run"))["rows"] == [{"n": 1}]
    assert api.run({"say": respond("{{ $.vars.area }}")})["output"] == "north"


def test_a_former_name_is_kept_for_its_resource_until_it_is_released(api):
    variable(api, "old", 1), variable(api, "other", 2)
    path = f"{api.s}/variables"
    etag = api.get(f"{path}/old").headers["etag"]
    ok(rename(api, "variables/old", "new"))
    assert (
        ok(api.put(f"{path}/old", json={"value": 3}, headers={"if-match": etag}))["slug"] == "new"
    )
    assert "former name of 'new'" in refused(rename(api, "variables/other", "old"), 409)
    refused(rename(api, "variables/other", "new"), 409, "slug_taken")
    refused(rename(api, "variables/other", "a/b"), 422)
    refused(rename(api, "variables/none", "any"), 404)
    assert ok(rename(api, "variables/new", "old"))["former_slugs"] == ["new"]

    refused(api.delete(f"{path}/old/former-slugs/old"), 404)
    ok(api.delete(f"{path}/new/former-slugs/new"))
    variable(api, "new", 4)
    assert {each["slug"]: each["value"] for each in api.every(path)} == {
        "new": 4,
        "old": 3,
        "other": 2,
    }

    variable(api, "key", "a-test-secret", secret=True)
    refused(rename(api.as_role("builder"), "variables/key", "mine"), 403)


def test_what_names_a_connection_follows_it(api, receiver):
    keys = {"access_key_id": "a-test-key", "secret_access_key": "a-test-secret"}
    connect(api, receiver.url, slug="bucket", kind="s3", bucket="files", **keys)
    connect(api, receiver.url, slug="models", kind="ai", model="small")
    store = Store(api, connection="bucket")
    Agent(api).publish()
    ok(rename(api, "connections/bucket", "s3")), ok(rename(api, "connections/models", "ai"))
    assert ok(api.get(store.path))["connection"] == "s3"
    assert ok(api.put(store.path, json={"connection": "bucket"}))["connection"] == "s3"
    assert Agent(api).problems == []
    ok(api.put(f"{api.s}/connections/models", json=ok(api.get(f"{api.s}/connections/ai"))))


def test_a_flow_that_compares_a_files_store_holds_up_its_rename(api):
    Store(api), Store(api, "other")
    api.publish({"say": respond("{{ $.trigger.store_id }} other, at shop.store")})
    ok(rename(api, "file-stores/other", "another"))
    api.publish({"say": respond("{{ $.trigger.store == 'files' }}")})
    assert "would be 'papers'" in refused(rename(api, "file-stores/files", "papers"), 409, "in_use")


def test_every_kind_is_renamed_on_its_page(api, steps):
    Store(api)
    with page_client(api) as person:
        for path, name in OLD.items():
            above, _, old = path.rpartition("/")
            linked_from = above if "groups" in path else path
            assert f'{path}/rename"' in person.get(linked_from).text, path
            done = person.post(f"{path}/rename", data={"new_slug": name}, follow_redirects=True)
            assert f"Release {old}" in done.text, path
            assert f"formerly {old}" in person.get(above).text
            if above in ("variables", "file-stores", "fact-bases", "notification-groups"):
                again = {"slug": old, "name": old, "type": "any"}
                answer = person.post(above, data=again, headers={"hx-request": "true"})
                assert f"former name of '{name}'" in refused(answer, 409), path
            assert person.post(f"{above}/{name}/former-slugs/{old}/delete").status_code == 303
            assert person.get(f"{path}/rename").status_code == 404
