"""Processes are killed, frozen and stopped while they work."""

import signal
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from headrace.deploy.embedded import find_program
from headrace.engine.runs.store import LEASE_SECONDS
from tests.support.api import ok
from tests.support.calls import call, failure, loop, parallel, paths, respond
from tests.support.connections import connect
from tests.support.servers import is_healthy, query
from tests.support.waiting import until

SUCCESS = ("success", None, 0)


@pytest.fixture
def site(new_site):
    return new_site()


def two_writes(url):
    """Each run writes to /first/<its id>, and then to /second/<its id>."""
    return {
        "first": call(url + "/first/{{ $.run.id }}", then="second"),
        "second": call(url + "/second/{{ $.run.id }}"),
    }


def outlive_leases(site):
    site.move_clock(LEASE_SECONDS + 1)


def test_a_server_killed_amid_many_runs_finishes_them_all_and_repeats_no_write(site, api, receiver):
    """Each kill finds some writes unanswered, some answered and some not yet sent."""
    server = site.serve()
    post = call(
        receiver.url + "/{{ $.run.id }}/{{ $.outer.index }}/{{ $.inner.index }}",
        then={"unknown": "note"},
    )
    flow = api.publish(
        {
            "gate": call(f"{receiver.url}/gate", "GET", "outer"),
            "outer": loop([0, 1, 2, 3], "inner", "say"),
            "inner": loop([0, 1, 2, 3, 4], "post", concurrency=2),
            "post": post,
            "note": {"type": "eval", "config": {"expression": "1"}},
            "say": respond("finished"),
        }
    )
    answered = 0
    receiver.hold(lambda sent: len(receiver.requests) >= answered)
    started = [flow.start() for _ in range(30)]
    for answered in (150, 400):
        receiver.released.set()
        receiver.released.clear()
        receiver.has(answered)
        server.kill()
        site.move_clock(60)
        server = site.serve()
    receiver.released.set()
    until(lambda: site.move_clock(1) or not site.sql("SELECT FROM open_runs WHERE lease IS NULL"))
    recorded = {}
    for run in map(api.ended, started):
        assert (failure(run), run["output"]) == (SUCCESS, "finished")
        items = [item for item in api.trail(run) if item["step"] == "post"]
        assert len(items) == 20
        recorded |= {"/{}/{}/{}".format(run["id"], *i["iteration"]): i["outlet"] for i in items}
    sent = Counter(path for path in paths(receiver) if path != "/gate")
    assert set(sent.values()) == {1}
    assert {path for path, outlet in recorded.items() if outlet == "done"} <= set(sent)
    assert set(recorded.values()) == {"done", "unknown"}


def test_after_a_kill_only_reads_and_idempotent_writes_are_sent_again(site, api, receiver):
    server = site.serve()
    receiver.hold(lambda sent: sent.path != "/before")
    middles = {
        "read": call(f"{receiver.url}/read", "GET"),
        "safe": call(f"{receiver.url}/safe", policy={"idempotent": True}),
        "write": call(f"{receiver.url}/write", policy={"attempts": 3}),
    }
    before = call(f"{receiver.url}/before", then="middle")
    runs = {k: api.publish({"before": before, "middle": v}).start() for k, v in middles.items()}
    two = {"both": parallel("a", "b"), "a": middles["write"], "b": middles["write"]}
    runs["two"] = api.publish(two).start()
    receiver.has(8)
    until(lambda: api.steps({"id": runs["read"]}).get("before", {}).get("status") == "success")
    server.kill()
    receiver.released.set()
    outlive_leases(site)
    site.serve()
    assert {name: failure(api.ended(run_id)) for name, run_id in runs.items()} == {
        "read": SUCCESS,
        "safe": SUCCESS,
        "write": ("error", "outcome_unknown", 1),
        "two": ("error", "outcome_unknown", 2),
    }
    assert Counter(paths(receiver)) == {"/before": 3, "/read": 2, "/safe": 2, "/write": 3}
    first, again = (sent for sent in receiver.requests if sent.path == "/safe")
    assert first == again


def test_a_restart_during_a_delay_resumes_once_and_runs_nothing_earlier_again(site, api, receiver):
    server = site.serve()
    run_id = api.publish(
        {
            "before": call(f"{receiver.url}/before", "GET", "wait"),
            "wait": {"type": "delay", "config": {"duration": "2m"}, "next": "after"},
            "after": call(f"{receiver.url}/after", body="{{ $.before.body }}"),
        }
    ).start()
    api.reaches(run_id, "waiting")
    server.kill()
    site.move_clock(60)
    site.serve()
    assert ok(api.get(f"/runs/{run_id}"))["status"] == "waiting"
    site.move_clock(60)
    run = api.ended(run_id)
    assert failure(run) == SUCCESS
    assert [item["step"] for item in api.trail(run)] == ["before", "wait", "after"]
    assert paths(receiver) == ["/before", "/after"]
    assert receiver.requests[1].json == {"ok": True}


def test_a_frozen_worker_that_wakes_after_its_lease_commits_and_sends_nothing(site, api, receiver):
    frozen = site.start("worker")
    site.serve("--web-only")
    receiver.hold(lambda sent: sent.path.startswith("/first"))
    steps = two_writes(receiver.url)
    steps["first"]["next"] = {"done": "second", "unknown": "wait"}
    steps["wait"] = {"type": "delay", "config": {"duration": "1h"}}
    run_id = api.publish(steps).start()
    receiver.has(1)
    frozen.popen.send_signal(signal.SIGSTOP)
    try:
        receiver.released.set()
        outlive_leases(site)
        site.worker()
        run = api.reaches(run_id, "waiting")
        trail = api.trail(run)
    finally:
        frozen.popen.send_signal(signal.SIGCONT)
    other = api.publish({"say": respond(1)}).run()
    assert (other["status"], frozen.stop()) == ("success", 0)
    assert (ok(api.get(f"/runs/{run_id}")), api.trail(run)) == (run, trail)
    assert trail[0]["outlet"] == "unknown"
    assert paths(receiver) == [f"/first/{run_id}"]


def test_sigterm_waits_for_writes_in_flight_so_that_no_outcome_is_unknown(site, api, receiver):
    server = site.serve()
    receiver.hold()
    flow = api.publish(two_writes(receiver.url))
    started = [flow.start() for _ in range(10)]
    with ThreadPoolExecutor(2) as pool:
        waiting = pool.submit(api.post, f"{flow.path}/runs?wait=60", json={})
        receiver.has(11)
        stopped = pool.submit(server.stop)
        started.append(ok(waiting.result(), 202)["id"])
        until(lambda: not is_healthy(site.url))
        assert not stopped.done()
        receiver.released.set()
    assert not site.sql("SELECT FROM open_runs WHERE state = 'running'")
    site.serve()
    assert {failure(api.ended(run_id)) for run_id in started} == {SUCCESS}
    expected = [f"/{step}/{run_id}" for step in ("first", "second") for run_id in started]
    assert sorted(paths(receiver)) == sorted(expected)


def test_runs_start_end_and_are_cancelled_after_redis_is_lost(new_site, receiver, tmp_path_factory):
    address = tmp_path_factory.mktemp("r") / "r"
    command = [find_program("redis-server", "valkey-server"), "--port", "0", "--save", ""]
    command += ["--unixsocket", address]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as redis:
        try:
            until(address.exists)
            site = new_site(redis_url=f"unix://{address}")
            site.start("worker")
            site.serve("--web-only")
            with site.tenant() as api:
                flow = api.publish(two_writes(receiver.url))
                assert failure(flow.run()) == SUCCESS
                redis.kill()
                assert failure(flow.run()) == SUCCESS
                receiver.hold()
                run_id = flow.start()
                receiver.has(5)
                ok(api.post(f"/runs/{run_id}/cancel"))
                assert api.ended(run_id)["status"] == "cancelled"
                receiver.released.set()
        finally:
            redis.kill()
    assert len(set(paths(receiver))) == len(receiver.requests) == 5


def test_a_writes_answer_and_a_read_outlast_a_database_outage(servers, site, api, receiver):
    server = site.serve()
    receiver.hold()
    run_id = api.publish(two_writes(receiver.url)).start()
    receiver.has(1)
    connect(api, receiver.url)
    reads = f"""
    first: {{type: http_request, config: {{url: "{receiver.url}/read"}}, next: second}}
    second: {{type: http_request, config: {{connection: crm, url: /lent}}}}
    """
    reading = api.publish(reads).start()
    receiver.has(2)
    name = site.sql("SELECT current_database()")[0][0]
    query(servers["postgres"], f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    drop = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1"
    query(servers["postgres"], drop, name)
    receiver.released.set()
    until(lambda: "The database is not answering" in server.output)
    until(lambda: "met a database outage" in server.output)
    refused = api.get(f"/runs/{run_id}")
    assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
    query(servers["postgres"], f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert failure(api.ended(run_id)) == failure(api.ended(reading)) == SUCCESS
    assert sorted(paths(receiver)) == [f"/first/{run_id}", "/lent", "/read", f"/second/{run_id}"]
