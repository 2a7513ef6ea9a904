"""Export and deletion."""

import io
import zipfile
from decimal import Decimal

from headrace.base import data
from headrace.base.columns import tables
from headrace.features.retention.ownership import owned_by
from tests.support.api import Api, ok, refused
from tests.support.calls import call, respond
from tests.support.facts import Facts
from tests.support.leftovers import rows_naming
from tests.support.pages import page_client
from tests.support.receiver import DROP
from tests.support.resources import connection_settings
from tests.support.waiting import until

SECRET = "s3cret-value-92"
_IDS = """
WITH s AS (SELECT s.* FROM solutions s JOIN tenants t ON t.id = tenant_id
           WHERE t.slug = $1 AND s.slug LIKE $2)
SELECT id FROM s
UNION SELECT id FROM flows WHERE solution_id IN (SELECT id FROM s)
UNION SELECT id FROM runs WHERE solution_id IN (SELECT id FROM s)
"""
_ON_SERVER = """SELECT datname FROM pg_database WHERE datname = $1
UNION ALL SELECT rolname FROM pg_roles WHERE starts_with(rolname, $1)"""


def fill(api, receiver):
    """A bit of everything. Gives a flow with a webhook, and its run."""
    ok(api.put(f"{api.s}/variables/key", json={"value": SECRET, "secret": True}))
    ok(api.put(f"{api.s}/variables/rate", json={"value": 7}))
    ok(api.put(f"{api.s}/connections/crm", json=connection_settings("http", receiver.url, SECRET)))
    ok(api.put(f"{api.s}/bots/crm", json={"kind": "slack", "token": SECRET, "url": receiver.url}))
    ok(api.put(f"{api.s}/state", json={"key": "cursor", "value": [1]}))
    ok(api.put(f"{api.s}/file-stores/docs", json={}))
    ok(api.put(f"{api.s}/file-stores/docs/files/in/prix é.csv", content=b"id\n1\n"))
    Facts(api).write(
        'CREATE TABLE "a/b" (price numeric, whole text, doc json);'
        """INSERT INTO "a/b" VALUES (19.990, E'a\\\\b\\n"c"', E'{\\n"n": 1}')"""
    )
    once = {"type": "dedupe", "config": {"key": "k"}, "next": {"done": "say"}}
    flow = api.publish({"once": once, "say": respond("{{ $.trigger }}")}, "webhook", slug="echo")
    ok(flow.deliver({"text": "x" * 20_000}, {"idempotency-key": "one"}, wait=60))
    return flow, flow.runs()[0]


def keep_busy(api, receiver):
    """A run in doubt, one that is held and one whose call is under way."""
    receiver.script(DROP, (200, {}))
    flow = api.publish({"a": call(receiver.url, then="b"), "b": call(f"{receiver.url}/second")})
    flow.run()
    receiver.hold()
    flow.start()
    receiver.has(2)
    ok(api.post(f"{flow.path}/pause"))
    flow.start()


def holdings(site, api, solution="%"):
    ids = [row[0] for row in site.sql(_IDS, api.tenant, solution)]
    ((database,),) = site.sql("SELECT database FROM fact_bases WHERE solution_id = ANY($1)", ids)
    ((tenant_id,),) = site.sql("SELECT id FROM tenants WHERE slug = $1", api.tenant)
    return [*ids, database], database, tenant_id


def test_a_table_that_names_an_owner_is_reached_from_its_tenant():
    anyone = "00000000-0000-0000-0000-000000000000"
    unreached = {
        t.name: t for t in tables().sorted_tables if owned_by(t, "tenants", anyone) is None
    }
    loose = [
        str(column)
        for each in unreached.values()
        for column in each.c
        if column.name.endswith("_id") and not column.foreign_keys
    ]
    assert ("users" in unreached, loose) == (True, [])


def test_an_export_holds_all_of_one_tenant_and_no_secret(site, api, receiver):
    flow, run = fill(api, receiver)
    api.draft({"say": respond(2)}, "webhook", slug="echo")
    site.sql(
        "INSERT INTO state_values SELECT solution_id, test, owner_id, 'k' || n, flow_id, value,"
        " updated_at FROM state_values, generate_series(1, 250) n WHERE solution_id = ANY($1)",
        [row[0] for row in site.sql(_IDS, api.tenant, "%")],
    )
    neighbour = site.tenant("Neighbour")
    neighbour.run({"say": respond("of-the-neighbour")})
    with page_client(api):
        refused(api.as_role("admin").get("/tenant/export"), 403)
        refused(api.as_role("owner", "main").get("/tenant/export"), 403)
    archive = zipfile.ZipFile(io.BytesIO(api.get("/tenant/export").content))

    def lines(name):
        return [data.decode(line) for line in archive.read(f"{name}.jsonl").splitlines()]

    main = "solutions/main"
    assert [(each["email"], each["role"]) for each in lines("members")] == [(api.owner, "owner")]
    assert list(data.decode(archive.read(f"{main}/flows/echo/draft.json"))["steps"]) == ["say"]
    version = data.decode(archive.read(f"{main}/flows/echo/version-1.json"))
    assert list(version["steps"]) == ["once", "say"]
    assert [(r["id"], r["payload"]) for r in lines(f"{main}/runs")] == [(run["id"], run["output"])]
    assert lines(f"{main}/steps") == [
        {"run": run["id"]} | item
        for item in data.decode(api.get(f"/runs/{run['id']}/steps").content)["items"]
    ]
    assert archive.read(f"{main}/files/docs/in/prix é.csv") == b"id\n1\n"
    row = {"price": Decimal("19.990"), "whole": 'a\\b\n"c"', "doc": {"n": 1}}
    assert lines(f"{main}/fact-bases/shop/a%2Fb") == [row]
    assert {v["slug"]: v["value"] for v in lines("tables/variables")} == {"key": None, "rate": 7}
    for name, kind in (("connections", "http"), ("bots", "slack")):
        (saved,) = lines(f"tables/{name}")
        assert (saved["slug"], saved["type"], saved["settings"]["url"]) == (
            "crm",
            kind,
            receiver.url,
        )
    assert len({each["key"] for each in lines("tables/state_values")}) == 251
    assert lines("tables/audit_entries")[-1]["action"] == "export_tenant"
    whole = b"".join(map(archive.read, archive.namelist())).decode()
    address = flow.hook["url"].rpartition("/")[2]
    hidden = (SECRET, flow.hook["secret"], address, "gAAAA", "argon2", "neighbour")
    assert [each for each in hidden if each in whole] == []


def test_an_export_masks_the_credentials_in_the_headers_of_runs(api, receiver):
    key, token, caller, cookie = "k3y-value", "t0ken-value", "c4ller-value", "c00kie-value"
    ok(api.put(f"{api.s}/variables/key", json={"value": key, "secret": True}))
    ok(api.put(f"{api.s}/connections/crm", json=connection_settings("http", receiver.url, token)))
    receiver.script((200, {}, {"x-echo": f"{key} {token}", "set-cookie": f"id={cookie}"}))
    headers = {"x-key": "SECRET::key::", "x-api-key": "typed-value"}
    ask = call("/", then="say", connection="crm", headers=headers)
    flow = api.publish({"ask": ask, "say": respond("{{ $.request.headers }}")}, "webhook")
    sent = {"authorization": f"Bearer {caller}", "cookie": f"id={cookie}", "x-shop": "north"}
    ok(flow.deliver({}, sent, wait=60))
    (received,) = receiver.requests
    assert (received.headers["x-key"], received.headers["authorization"]) == (
        key,
        f"Bearer {token}",
    )

    archive = zipfile.ZipFile(io.BytesIO(api.get("/tenant/export").content))
    steps = map(data.decode, archive.read("solutions/main/steps.jsonl").splitlines())
    (asked,) = (each for each in steps if each["step"] == "ask")
    assert asked["input"]["headers"] == {"x-key": "SECRET::key::", "x-api-key": "[secret]"}
    assert asked["output"]["headers"]["x-echo"] == "[secret] [secret]"
    assert data.decode(archive.read("solutions/main/runs.jsonl"))["output"]["x-shop"] == "north"
    whole = b"".join(map(archive.read, archive.namelist())).decode()
    assert [each for each in (key, token, caller, cookie) if each in whole] == []


def test_a_deleted_tenant_leaves_nothing_and_its_runs_stop(site, api, receiver):
    flow, _ = fill(api, receiver)
    keep_busy(api, receiver)
    neighbour = site.tenant("Neighbour")
    theirs = neighbour.run({"say": respond(1)})
    names, database, tenant_id = holdings(site, api)
    names += [tenant_id, api.owner]
    with page_client(api):
        assert rows_naming(site, names) >= {"users", "trail", "open_runs", "dedupe_keys"}
    refused(api.as_role("admin").delete("/tenant", params={"confirm": api.tenant}), 403)
    refused(api.delete("/tenant", params={"confirm": "yes"}), 422, "not_confirmed")

    ok(api.delete("/tenant", params={"confirm": api.tenant}))
    receiver.released.set()
    refused(api.get("/solutions"), 401)
    refused(flow.deliver(), 404)
    until(lambda: rows_naming(site, names) == {"erasures"})
    assert not site.sql(_ON_SERVER, database)
    assert not (site.folder / "files" / str(tenant_id)).exists()
    assert len(receiver.requests) == 2
    assert len(neighbour.trail(theirs)) == 1

    site.sql("UPDATE erasures SET created_at = created_at - interval '2h', due_at = created_at")
    until(lambda: not rows_naming(site, names))


def test_a_deleted_solution_leaves_nothing_and_spares_the_others(site, api, receiver):
    assert "only Solution" in refused(api.delete(f"{api.s}?confirm=main"), 409)
    ok(api.put("/solutions/old", json={}))
    old = Api(api.url, api.token, api.tenant, "old")
    fill(old, receiver)
    keep_busy(old, receiver)
    ok(api.put(f"{api.s}/file-stores/docs", json={}))
    ok(api.put(f"{api.s}/file-stores/docs/files/mine", content=b"1"))
    spared, limited = api.run({"say": respond(1)}), api.as_role("admin", "old")
    names, database, tenant_id = holdings(site, api, "old")
    refused(limited.delete(f"{old.s}?confirm=old"), 403)

    ok(api.delete(f"{old.s}?confirm=old"))
    refused(api.get(old.s), 404)
    refused(limited.get("/solutions"), 401)
    until(lambda: rows_naming(site, names) == {"erasures", "audit_entries"})
    assert not site.sql(_ON_SERVER, database)
    files = (site.folder / "files" / str(tenant_id)).rglob("*")
    assert [file.name for file in files if file.is_file()] == ["mine"]
    assert len(api.trail(spared)) == 1
    assert api.every("/audit", action="delete_solution")[0]["solution"] == "old"
