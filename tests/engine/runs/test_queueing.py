"""Priorities, limits, keys and Pause."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from headrace.base.database import open_database
from headrace.base.names import new_id
from headrace.engine.runs.queue import claims
from tests.support.api import ok
from tests.support.backlog import copy_run
from tests.support.servers import block_on
from tests.support.waiting import until

ORDERED = {"run_type": {"mode": "ordered", "key": "{{ $.trigger.key }}"}}


def post(receiver, **more):
    config = {"method": "POST", "url": receiver.url, "body": "{{ $.trigger }}"}
    return {"send": {"type": "http_request", "config": config} | more}


def status(api, run_id):
    return ok(api.get(f"/runs/{run_id}"))


def test_a_limit_holds_runs_back_and_says_why(api, receiver):
    receiver.hold()
    flow = api.publish(post(receiver), settings={"max_concurrent": 2})
    runs = [flow.start({"n": n}) for n in range(6)]
    receiver.has(2)
    assert [status(api, run)["status"] for run in runs] == ["running"] * 2 + ["queued"] * 4
    assert "limit" in status(api, runs[2])["message"]
    receiver.released.set()
    assert {api.ended(run)["status"] for run in runs} == {"success"}


def test_a_limit_is_never_passed_across_processes(new_site, receiver):
    site, lock, counts = new_site(), threading.Lock(), {"now": 0, "most": 0}
    site.serve(), site.worker()

    def count(received):
        with lock:
            counts["now"] += 1 if received.path == "/in" else -1
            counts["most"] = max(counts.values())
        return 200, {}

    receiver.answer = count
    api = site.tenant()
    steps = {
        "enter": {"type": "http_request", "config": {"url": f"{receiver.url}/in"}, "next": "leave"},
        "leave": {"type": "http_request", "config": {"url": f"{receiver.url}/out"}},
    }
    flow = api.publish(steps, settings={"max_concurrent": 2})
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(flow.start, [{}] * 60))
    assert {api.ended(run)["status"] for run in runs} == {"success"}
    assert counts["most"] <= 2


def test_a_limit_below_one_is_refused_unless_the_flow_was_published_with_one(api, site):
    steps = "a: {type: respond}"
    for limit in (0, -3):
        flow = api.draft(steps, settings={"max_concurrent": limit})
        (problem,) = flow.problems
        assert (problem["severity"], problem["field"]) == ("error", "settings.max_concurrent")
        assert "at least 1" in ok(api.post(f"{flow.path}/publish"), 422)["detail"]

    stored = api.get(flow.path).content
    api.publish(steps, slug=flow.slug)
    site.sql(
        "UPDATE flow_versions SET document = $1 FROM flows f WHERE f.id = flow_id AND slug = $2",
        stored,
        flow.slug,
    )
    api.publish(steps, slug=flow.slug)
    ok(api.post(f"{flow.path}/versions/1/deploy"))
    assert flow.run()["status"] == "success"
    (problem,) = ok(api.put(flow.path, content=stored))["problems"]
    assert (problem["severity"], problem["code"]) == ("warning", "limit_below_one")


def test_a_parked_run_holds_no_slot(api):
    steps = 'pause: {type: delay, config: {duration: "{{ $.trigger.wait }}"}}'
    flow = api.publish(steps, settings={"max_concurrent": 1})
    api.reaches(flow.start({"wait": "1h"}), "waiting")
    assert flow.run({"wait": "300ms"})["status"] == "success"


def test_a_limit_published_later_counts_the_open_runs(api, receiver):
    receiver.hold()
    flow = api.publish(post(receiver), name="Limited")
    first = flow.start()
    receiver.has(1)
    api.publish(post(receiver), slug=flow.slug, name="Limited", settings={"max_concurrent": 1})
    second = flow.start()
    assert api.run("one: {type: eval, config: {expression: '1'}}", settings={"max_concurrent": 1})
    assert status(api, second)["status"] == "queued"
    receiver.released.set()
    assert [api.ended(run)["status"] for run in (first, second)] == ["success"] * 2


def test_ordered_runs_keep_their_order_within_each_key(api, receiver):
    flow = api.publish(post(receiver), "webhook", settings=ORDERED)
    answers = [flow.deliver({"key": n % 4, "n": n}, wait=30) for n in range(40)]
    assert {answer.status_code for answer in answers} == {202}
    assert "same key" in answers[0].json()["message"]
    receiver.has(40)
    for key in range(4):
        seen = [r.json["n"] for r in receiver.requests if r.json["key"] == key]
        assert seen == list(range(key, 40, 4))


def test_a_parked_run_holds_its_key_until_it_ends(api):
    steps = 'pause: {type: delay, config: {duration: "{{ $.trigger.wait }}"}}'
    flow = api.publish(steps, settings=ORDERED)
    holder, dropped, behind = (
        flow.start({"key": key, "wait": wait}) for key, wait in (("a", "1h"), ("a", 0), ("a ", 0))
    )
    assert api.ended(flow.start({"key": "b", "wait": 0}))["status"] == "success"
    assert ok(api.post(f"/runs/{dropped}/cancel"))["status"] == "cancelled"
    assert api.ended(flow.start({"key": "c", "wait": 0}))["status"] == "success"
    assert status(api, behind)["status"] == "queued"
    ok(api.post(f"/runs/{holder}/cancel"))
    assert api.ended(behind)["status"] == "success"


def test_a_payload_without_its_key_is_refused(api, receiver):
    flow = api.publish(post(receiver), "webhook", settings=ORDERED)
    for payload in ({"kye": 1}, {"key": None}):
        refused = flow.deliver(payload)
        assert (refused.status_code, refused.json()["code"]) == (422, "missing_key")
    assert flow.runs() == []


def test_a_debounce_makes_one_run_with_the_last_payload(new_site, receiver):
    site = new_site()
    site.serve()
    api = site.tenant()
    rule = {"mode": "debounce", "key": "$.trigger.key", "wait": "10m", "max_wait": "15m"}
    flow = api.publish(post(receiver), settings={"run_type": rule})
    with ThreadPoolExecutor(4) as pool:
        (run_id,) = set(pool.map(flow.start, [{"key": "a", "n": 0}] * 8))
    site.move_clock(540)
    until(lambda: api.run("a: {type: parallel}")["queued_at"] > later(api, run_id, 500))
    assert flow.start({"key": "a", "n": 1}) == run_id
    other = flow.start({"key": "b", "n": 2})
    site.move_clock(370)
    assert api.ended(run_id)["status"] == "success"
    assert status(api, other)["status"] == "queued"
    assert [r.json for r in receiver.requests] == [{"key": "a", "n": 1}]
    assert flow.start({"key": "a", "n": 3}) != run_id


def later(api, run_id, seconds):
    queued = datetime.fromisoformat(status(api, run_id)["queued_at"])
    return (queued + timedelta(seconds=seconds)).isoformat()


def test_pause_holds_new_runs_and_lets_begun_ones_finish(api):
    flow = api.publish("pause: {type: delay, config: {duration: 600ms}}", "webhook")
    begun = flow.deliver().json()["run_id"]
    assert ok(api.post(f"{flow.path}/pause"))["paused"] is True
    held = flow.deliver().json()
    assert "paused" in held["message"]
    assert api.ended(begun)["status"] == "success"
    assert status(api, held["run_id"])["status"] == "queued"
    ok(api.post(f"{flow.path}/resume"))
    assert api.ended(held["run_id"])["status"] == "success"


def test_priorities_are_served_in_order_and_tenants_in_turn(new_site, receiver):
    site = new_site()
    site.serve("--web-only")
    busy, quiet = site.tenant("Busy"), site.tenant("Quiet")
    order = ["highest", "high", "regular", "low", "lowest"]
    for priority in reversed(order):
        flow = busy.publish(post(receiver), settings={"priority": priority})
        flow.start({"who": priority, "n": 0}), flow.start({"who": priority, "n": 1})
    quiet.publish(post(receiver), settings={"priority": "lowest"}).start({"who": "quiet"})
    site.worker(slots=1)
    receiver.has(11)
    seen = [request.json for request in receiver.requests]
    assert {"who": "quiet"} in seen[:2]
    seen.remove({"who": "quiet"})
    assert seen == [{"who": priority, "n": n} for priority in order for n in (0, 1)]


def test_a_run_is_named_by_its_title(api):
    flow = api.publish("a: {type: parallel}", settings={"run_title": "Order {{ $.trigger.id }}"})
    assert flow.run({"id": 7})["title"] == "Order 7"
    assert flow.run({})["title"] is None
    assert [run["title"] for run in flow.runs()] == [None, "Order 7"]
    bare = api.run("a: {type: parallel}", {"id": 7}, settings={"run_title": "$.trigger.id"})
    assert bare["title"] == "7"


def test_bad_settings_are_flagged_under_their_field(api):
    settings = {"run_type": {"mode": "ordered"}, "run_title": "{{ $.a.b }}"}
    problems = api.draft("a: {type: parallel}", settings=settings).problems
    assert [problem["field"] for problem in problems] == ["settings.run_type", "settings.run_title"]


def test_a_claim_reads_as_little_of_a_long_queue_after_analyze(new_site):
    site = new_site()
    front = site.serve(slots=0)
    copy_run(site, site.tenant().publish({"a": {"type": "respond"}}).start(), 1, 10_000)
    front.stop()
    site.sql("ANALYZE")

    async def rows_read():
        async with open_database(site.settings.database_url, 1) as db, db.transaction() as tx:
            claimed = await claims.claim(tx, 32, [], new_id())
            await claims.renew(tx, {row["id"]: row["lease"] for row in claimed})
            counts = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables"
            return len(claimed), (await tx.fetch(counts))[0][0]

    claimed, read = block_on(rows_read())
    assert claimed == 32 and read < 500


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"max_concurrent": 1}, "limit"),
        (ORDERED, "same key"),
        ({"max_concurrent": 1, "run_type": {"mode": "ordered", "key": "$.trigger.new"}}, "limit"),
    ],
)
def test_a_retry_obeys_a_limit_or_key_published_since(api, receiver, settings, reason):
    receiver.script((400, {}), (400, {}), (200, {}))
    flow = api.publish(post(receiver), name="Limited")
    first, second = (flow.run({"key": "a"})["id"] for _ in range(2))
    api.publish(post(receiver), slug=flow.slug, name="Limited", settings=settings)
    receiver.hold()
    ok(api.post(f"/runs/{first}/retry"))
    receiver.has(3)
    assert reason in ok(api.post(f"/runs/{second}/retry"))["message"]
    receiver.released.set()
    ended = [api.ended(run) for run in (first, second)]
    assert [(run["status"], run["version"]) for run in ended] == [("success", 1)] * 2


def test_a_delivery_is_not_lost_in_a_debounced_run_that_is_being_cancelled(api, site, receiver):
    rule = {"mode": "debounce", "key": "$.trigger.key", "wait": "1h"}
    flow = api.publish(post(receiver), settings={"run_type": rule})
    first = flow.start({"key": "a"})
    site.sql("UPDATE open_runs SET cancel = true WHERE id = $1", first)
    assert flow.start({"key": "a"}) != first
