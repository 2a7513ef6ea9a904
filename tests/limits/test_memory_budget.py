"""Work that is many times the memory budget waits its turn, and all of it is done."""

import gc
import json

import pytest

from headrace.base.memory import MB, Account, MemoryBudget
from headrace.engine.controls.run_actions import cancel
from tests.support.api import ok
from tests.support.budget import fill
from tests.support.calls import call, loop, respond
from tests.support.waiting import until

ROWS = [{"id": number, "name": f"item {number}"} for number in range(4000)]
"""130 KB, and over 1 MB once decoded."""


@pytest.fixture
def runs(harness, monkeypatch):
    """The runs' pool of a small budget. `peak` is the most that was ever reserved of it."""
    monkeypatch.setattr(harness.engine.platform, "memory", budget := MemoryBudget(12 * MB))
    pool, change = budget.runs, Account.change
    pool.peak = 0

    def noting_the_peak(account, amount):
        change(account, amount)
        pool.peak = max(pool.peak, pool.used)

    monkeypatch.setattr(Account, "change", noting_the_peak)
    yield pool
    until(lambda: (pool.used, pool.waiting) == (0, 0))
    assert MB < pool.peak < 2.5 * pool.capacity


def test_passes_that_each_need_two_large_answers_all_finish(harness, receiver, runs):
    receiver.script((200, ROWS))
    steps = {
        "all": loop("{{ range(20) }}", "get", concurrency=20),
        "get": call(receiver.url, "GET", then="post"),
        "post": call(receiver.url, body="{{ $.get.body }}"),
    }
    assert harness.run(steps)["status"] == "success"
    assert [each.json for each in receiver.requests if each.method == "POST"] == [ROWS] * 20


def test_a_writes_answer_outwaits_its_time_limit_and_is_not_lost(harness, receiver, runs):
    receiver.script((200, ROWS))
    harness.run({"load_the_client": call(receiver.url, "GET")})
    free = fill(harness, runs)
    run_id = harness.publish({"post": call(receiver.url, policy={"timeout_ms": 1000})}).start()
    until(lambda: runs.waiting)
    assert harness.run({"pause": {"type": "delay", "config": {"duration": 1.1}}})["error"] is None
    free()
    assert harness.steps(harness.ended(run_id))["post"]["output"]["body"] == ROWS
    assert len(receiver.requests) == 2


def test_runs_with_large_payloads_are_accepted_and_wait_unloaded(harness, receiver, runs):
    receiver.script((200, ROWS))
    flow = harness.publish(
        {"get": call(receiver.url, "GET", then="say"), "say": respond("{{ $.trigger[1].id }}")}
    )
    free = fill(harness, runs)
    started = [flow.start(ROWS) for _ in range(15)]
    until(lambda: runs.waiting == 15)
    assert harness.run({"say": respond(1)})["output"] == 1
    assert harness.call(cancel(harness.engine, harness.scope, cancelled := started.pop()))
    assert harness.ended(cancelled)["status"] == "cancelled" and not receiver.requests
    free()
    assert [harness.ended(each)["output"] for each in started] == [1] * 14


def test_parents_and_children_with_large_values_do_not_wait_for_each_other(harness, runs):
    child = harness.publish({"say": respond("{{ $.trigger }}")})
    config = {"flow": child.slug, "input": "{{ $.trigger }}"}
    ask = {"type": "subflow", "config": config, "next": "say"}
    parent = harness.publish({"ask": ask, "say": respond("{{ $.ask.output[1].id }}")})
    started = [parent.start(ROWS) for _ in range(8)]
    assert [harness.ended(each)["output"] for each in started] == [1] * 8


def test_large_values_reach_a_client_whole_and_masked(api, receiver):
    token = "Bearer abcdefghijkl0123456789"
    receiver.script((200, [*ROWS, {"headers": {"authorization": token}}]))
    steps = {"get": call(receiver.url, "GET", then="say"), "say": respond("{{ $.trigger }}")}
    flow = api.publish(steps, "webhook")
    answer = flow.deliver(json.dumps(ROWS * 3).encode(), wait=30)
    run = ok(api.get(f"/runs/{answer.headers['x-run-id']}"))
    assert answer.json() == run["output"] == ok(api.get(f"/runs/{run['id']}/payload")) == ROWS * 3
    trail = api.steps(run)
    assert trail["say"]["input"]["body"] == ROWS * 3
    assert trail["get"]["output"]["body"] == [
        *ROWS,
        {"headers": {"authorization": "Bearer [secret]"}},
    ]


def test_values_are_freed_without_the_garbage_collector(harness, receiver):
    def copies():
        lists = (each for each in gc.get_objects() if type(each) is list)
        return [each for each in lists if len(each) == len(ROWS) and each is not ROWS]

    receiver.script((200, ROWS), (404, ROWS))
    again = call(receiver.url, "GET", policy={"on_failure": "continue"}, then="park")
    steps = {
        "get": call(receiver.url, "GET", then="again"),
        "again": again,
        "park": {"type": "delay", "config": {"duration": 600}},
    }
    flow = harness.publish(steps)
    gc.collect()
    gc.disable()
    try:
        harness.reaches(flow.start(ROWS), "waiting")
        until(lambda: not copies())
    finally:
        gc.enable()


def _writes(receiver, count):
    write = call(f"{receiver.url}/{{{{ $.all.index }}}}")
    return {"all": loop(list(range(count)), "post", concurrency=count), "post": write}


def test_large_answers_to_writes_that_outlast_their_run_are_all_stored(harness, receiver, runs):
    receiver.script((200, ROWS))
    receiver.hold()
    run_id = harness.publish(_writes(receiver, 20)).start()
    receiver.has(20)
    harness.call(cancel(harness.engine, harness.scope, run_id))
    assert harness.ended(run_id)["unresolved"] == 20
    receiver.released.set()
    until(lambda: harness.ended(run_id)["unresolved"] == 0)


def test_large_answers_to_writes_are_all_stored_before_an_automatic_retry(harness, receiver, runs):
    def answer(received):
        receiver.has(10)
        return (400, {}) if received.path == "/0" else (200, ROWS)

    receiver.answer = answer
    receiver.hold(lambda received: received.path != "/0")
    flow = harness.publish(_writes(receiver, 10), settings={"auto_retry": {"retries": 1}})
    run_id = flow.start()
    receiver.has(10)
    until(lambda: harness.engine.slots.runners[run_id].state.walk.over)
    receiver.released.set()
    assert harness.reaches(run_id, "waiting")["attempt"] == 2
    harness.call(cancel(harness.engine, harness.scope, run_id))
