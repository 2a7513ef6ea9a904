import secrets
from decimal import Decimal

import pytest

from headrace.base import data
from tests.support.api import at_once, ok, refused
from tests.support.calls import call, failure, parallel, respond
from tests.support.facts import Facts
from tests.support.platform import platform_admin, set_quotas
from tests.support.waiting import until


@pytest.fixture(scope="module")
def admin(site):
    with platform_admin(site) as person:
        yield person


def test_only_a_platform_admin_creates_tenants_and_sets_their_quotas(admin, api):
    name = f"Zeta {secrets.token_hex(4)}"
    made = ok(admin.post("/platform/tenants", json={"name": name, "owner": "z@example.com"}), 201)
    assert admin.get(made["invite_url"]).status_code == 200
    (listed,) = ok(admin.get("/platform/tenants", params={"q": name.upper()}))["items"]
    assert (listed["slug"], set(listed["quotas"].values())) == (made["slug"], {None})
    refused(admin.post("/platform/tenants", json={"name": name, "owner": "nobody"}), 422)

    path = f"/platform/tenants/{api.tenant}/quotas"
    refused(api.put(path, json={}), 403)
    assert "runs_queued" in refused(admin.put(path, json={"runs_queued": 0}), 422)
    set_quotas(admin, api, ai_spend=12.5, runs_queued=7)
    quotas = data.decode(api.get("/tenant").content)["quotas"]
    assert (quotas["ai_spend"], quotas["runs_queued"]) == (Decimal("12.5"), 7)
    assert api.every("/audit", action="set_quotas")[0]["details"]["runs_queued"] == 7

    ok(admin.delete(f"/platform/tenants/{made['slug']}", params={"confirm": made["slug"]}))
    assert ok(admin.get("/platform/tenants", params={"q": name}))["items"] == []


def test_runs_past_the_quota_wait_on_every_worker_and_other_tenants_go_on(new_site, receiver):
    site = new_site()
    site.serve()
    api, other = site.tenant(), site.tenant("Other")
    with platform_admin(site) as admin:
        set_quotas(admin, api, runs_executing=3)
    site.worker()
    flows = [api.publish({"get": call(receiver.url, "GET")}) for _ in range(2)]
    at_a_time = []

    def count(received):
        at_a_time.append(site.sql("SELECT count(*) FROM open_runs WHERE state = 'running'")[0][0])
        return 200, {}

    receiver.answer = count
    receiver.hold()
    ids = at_once(24, lambda number: flows[number % 2].start())
    receiver.has(3)
    assert other.run({"say": respond(1)})["status"] == "success"
    use = ok(api.get("/tenant"))
    assert (use["runs_executing"], use["runs_queued"], len(receiver.requests)) == (3, 21, 3)
    assert "quota" in api.every(f"{api.s}/runs", status="queued")[0]["message"]
    receiver.released.set()
    assert {api.ended(run_id)["status"] for run_id in ids} == {"success"}
    assert (len(at_a_time), max(at_a_time)) == (24, 3)


def test_a_run_that_waits_for_its_subflow_leaves_its_place_to_it(admin, api):
    set_quotas(admin, api, runs_executing=1, runs_queued=1)
    child = api.publish({"say": respond(1)})
    ask = {"type": "subflow", "config": {"flow": child.slug}}
    assert api.run({"both": parallel("a", "b"), "a": ask, "b": dict(ask)})["status"] == "success"


def test_a_full_queue_refuses_new_runs_and_loses_none(admin, api):
    flow = api.publish({"say": respond(1)}, "webhook")
    ok(api.post(f"{flow.path}/pause"))
    set_quotas(admin, api, runs_queued=5)
    first = ok(flow.deliver(headers={"idempotency-key": "one"}), 202)
    answers = at_once(12, lambda _: flow.deliver())
    accepted = 1 + sum(each.status_code == 202 for each in answers)
    assert accepted <= 5
    for _ in range(5 - accepted):
        until(lambda: flow.deliver().status_code == 202)

    full = flow.deliver()
    assert "5 queued runs" in refused(full, 429, "queue_quota")
    assert full.headers["retry-after"] == "5"
    refused(api.post(f"{api.s}/events/ping"), 429, "queue_quota")
    assert ok(flow.deliver(headers={"idempotency-key": "one"}))["run_id"] == first["run_id"]
    ok(api.post(f"{flow.path}/resume"))
    until(lambda: [run["status"] for run in flow.runs()] == ["success"] * 5)
    until(lambda: flow.deliver().status_code == 202)


def test_a_flow_with_large_outputs_is_stopped_by_its_tenants_storage(site, admin, api, receiver):
    receiver.answer = lambda received: (200, {"text": secrets.token_urlsafe(300_000)})
    flow = api.publish({"get": call(receiver.url, "GET")})
    listener = api.publish({"say": respond(1)}, {"type": "event", "config": {"name": "went_on"}})
    waiting = api.publish({"tell": {"type": "emit_event", "config": {"name": "went_on"}}})
    ok(api.post(f"{waiting.path}/pause"))
    acknowledged = waiting.start()
    set_quotas(admin, api, storage_mb=1)
    for _ in range(3):
        flow.run()
    until(lambda: api.post(f"{listener.path}/runs").status_code == 429)

    assert "quota of 1 MB" in refused(api.post(f"{flow.path}/runs"), 429, "storage_quota")
    assert site.tenant("Other").run({"say": respond(1)})["status"] == "success"
    ok(api.post(f"{waiting.path}/resume"))
    assert api.ended(acknowledged)["status"] == "success"
    (kept,) = until(lambda: listener.runs(status="error"))
    assert kept["error"]["code"] == "storage_quota"
    set_quotas(admin, api)
    assert ok(api.post(f"/runs/{kept['id']}/rerun?wait=60"))["status"] == "success"


def test_files_and_fact_bases_count_as_storage(admin, api):
    store = f"{api.s}/file-stores/docs"
    ok(api.put(store, json={}))
    set_quotas(admin, api, storage_mb=1)
    ok(api.put(f"{store}/files/a", content=bytes(600_000)))
    for content in (bytes(500_000), iter([bytes(500_000)])):
        refusal = api.put(f"{store}/files/b", content=content)
        assert "500,000 more bytes" in refused(refusal, 429, "storage_quota")
    refused(api.get(f"{store}/files/b"), 404)

    set_quotas(admin, api)
    (facts := Facts(api)).write("CREATE TABLE t (n int)")
    stored = set_quotas(admin, api, storage_mb=1)["storage"]
    assert (stored["files"], stored["fact_bases"] > 1_000_000) == (600_000, True)
    refused(facts.ask("INSERT INTO t VALUES (1)", "writer"), 429, "storage_quota")
    refused(facts.load("t", b"n\n1\n", format="csv"), 429, "storage_quota")
    assert facts.rows("TABLE t") == []
    facts.write("-- Make room\nDROP TABLE t")
    set_quotas(admin, api)


def test_a_run_that_was_accepted_adds_nothing_to_a_full_fact_base(admin, api):
    (facts := Facts(api)).write("CREATE TABLE t (n int PRIMARY KEY)")
    ok(facts.save("add", "INSERT INTO t VALUES (1)", "writer"))
    ok(facts.save("clear", "TRUNCATE t", "writer"))
    upsert = facts.step("upsert_rows", table="t", key="n", rows=[{"n": 2}])
    flows = [api.publish(s) for s in (upsert, facts.step(query="add"), facts.step(query="clear"))]
    for flow in flows:
        ok(api.post(f"{flow.path}/pause"))
    ids = [flow.start() for flow in flows]
    set_quotas(admin, api, storage_mb=1)
    for flow in flows:
        ok(api.post(f"{flow.path}/resume"))
    full = ("error", "storage_quota", 0)
    assert [failure(api.ended(each)) for each in ids] == [full, full, ("success", None, 0)]
    set_quotas(admin, api)
