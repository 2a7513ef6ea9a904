"""Outside writes are not repeated, and one with no known outcome is never passed over."""

import pytest

from tests.support.api import ok
from tests.support.calls import call, failure, loop, parallel, paths, respond
from tests.support.receiver import DROP
from tests.support.waiting import until

UNKNOWN = ("error", "outcome_unknown", 1)
EAGER = {"attempts": 3, "backoff_ms": 0}
IDEMPOTENT = EAGER | {"idempotent": True}


def keys(receiver):
    return [sent.headers["idempotency-key"] for sent in receiver.requests]


def settled(api, run_id):
    """The run, once every late answer is recorded."""
    return until(lambda: not (run := ok(api.get(f"/runs/{run_id}")))["unresolved"] and run)


@pytest.mark.parametrize("answer", [DROP, (502, {}), (504, {}), "silence"])
def test_a_write_with_no_sure_answer_is_not_resent_undone_or_passed_over(api, receiver, answer):
    policy = EAGER | {"on_failure": "continue"}
    if answer == "silence":
        receiver.hold()
        policy["timeout_ms"] = 1000
    else:
        receiver.script(answer)
    pay = call(f"{receiver.url}/pay", then={"done": "other", "error": "other"}, policy=policy)
    assert failure(api.run({"pay": pay, "other": call(f"{receiver.url}/other")})) == UNKNOWN
    assert paths(receiver) == ["/pay"]


@pytest.mark.parametrize("method", ["PUT", "DELETE", "PATCH", "{{ $.trigger.method }}"])
def test_a_write_lost_on_a_reused_connection_is_not_resent(api, receiver, method):
    receiver.script((200, {}), DROP, (200, {}))
    steps = {"warm": call(receiver.url, "GET", "write"), "write": call(receiver.url, method)}
    assert failure(api.run(steps, {"method": "put"})) == UNKNOWN
    assert len(receiver.requests) == 2


def test_a_method_that_turns_out_to_be_a_read_is_not_in_doubt(api, receiver):
    receiver.script(DROP)
    run = api.run({"ask": call(receiver.url, "{{ $.trigger.method }}")}, {"method": "get"})
    assert failure(run) == ("error", "connection_lost", 0)


def test_an_unknown_outcome_takes_its_own_outlet_with_what_was_received(api, receiver):
    receiver.script((504, {}))
    pay = call(receiver.url, then={"error": "undo", "unknown": "ask"}, save={"s": "$.status_code"})
    ask = respond("{{ [$.pay.error.code, $.pay.status_code, $.vars.s] }}")
    run = api.run({"pay": pay, "undo": respond("undone"), "ask": ask})
    assert (failure(run), run["output"]) == (("success", None, 0), ["outcome_unknown", 504, 504])


@pytest.mark.parametrize("size", [10 * 1024 * 1024 - 1, 10 * 1024 * 1024 + 1])
def test_an_accepted_write_whose_answer_is_too_large_to_keep_is_not_undone(api, receiver, size):
    receiver.script((200, b"a" * size))
    run = api.run({"pay": call(receiver.url, then={"error": "undo"}), "undo": respond("undone")})
    assert failure(run) == UNKNOWN
    assert "10 MB" in run["error"]["message"]


def test_an_idempotent_write_is_sent_again_under_the_same_key(api, receiver):
    receiver.script(DROP, (502, {}), (200, {}))
    assert failure(api.run({"pay": call(receiver.url, policy=IDEMPOTENT)})) == ("success", None, 0)
    assert keys(receiver) == keys(receiver)[:1] * 3


@pytest.mark.parametrize(
    ("later", "expected"),
    [(503, UNKNOWN), (429, UNKNOWN), (409, UNKNOWN), (422, ("error", "http_status", 0))],
)
def test_doubt_about_an_idempotent_write_lasts_until_a_final_answer(api, receiver, later, expected):
    receiver.script(DROP, (later, {}))
    assert failure(api.run({"pay": call(receiver.url, policy=IDEMPOTENT)})) == expected


def test_each_pass_of_nested_loops_in_each_run_is_a_write_of_its_own(api, receiver):
    flow = api.publish(
        {
            "outer": loop(list(range(12)), "inner", concurrency=3),
            "inner": loop(list(range(12)), "post", concurrency=3),
            "post": call(receiver.url + "/{{ $.outer.index }}/{{ $.inner.index }}"),
        }
    )
    assert [flow.run()["status"] for _ in range(2)] == ["success"] * 2
    expected = [f"/{outer}/{inner}" for outer in range(12) for inner in range(12)] * 2
    assert sorted(paths(receiver)) == sorted(expected)
    assert len(set(keys(receiver))) == len(expected)


def test_an_unknown_outcome_in_a_loop_stops_the_run_or_only_its_item(api, receiver):
    receiver.answer = lambda sent: DROP if sent.path == "/b" else (200, {})
    every = loop(["a", "b", "c"], "post")
    every["next"]["error"] = "undo"
    steps = {"all": every, "post": call(receiver.url + "/{{ $.all.item }}"), "undo": respond(1)}
    assert failure(api.run(steps)) == UNKNOWN
    assert paths(receiver) == ["/a", "/b"]
    run = api.run(steps, settings={"remove_failed_payloads": True})
    assert failure(run) == ("partial_success", None, 1)
    assert paths(receiver)[2:] == ["/a", "/b", "/c"]


@pytest.mark.parametrize(("late", "status"), [(200, "success"), (400, "error"), (503, "error")])
def test_a_write_abandoned_by_a_failure_is_unknown_until_its_answer_comes(
    api, receiver, late, status
):
    def answer(sent):
        receiver.has(2)
        return (late if sent.path == "/slow" else 400), {}

    receiver.answer = answer
    receiver.hold(lambda sent: sent.path == "/slow")
    run = api.run(
        {
            "both": parallel("slow", "bad"),
            "slow": call(f"{receiver.url}/slow", then="after", policy=EAGER),
            "bad": call(f"{receiver.url}/bad"),
            "after": call(f"{receiver.url}/after"),
        }
    )
    assert failure(run) == ("error", "http_status", 1)
    assert api.steps(run)["slow"]["status"] == "unknown"
    receiver.released.set()
    assert failure(settled(api, run["id"])) == ("error", "http_status", 0)
    assert [item["status"] for item in api.trail(run) if item["step"] == "slow"] == [status]
    assert sorted(paths(receiver)) == ["/bad", "/slow"]


def cancel_in_flight(api, receiver):
    receiver.hold()
    run_id = api.publish(
        {
            "both": parallel("read", "write"),
            "read": call(receiver.url, "GET", "after"),
            "write": call(receiver.url, then="after"),
            "after": call(f"{receiver.url}/after"),
        }
    ).start()
    receiver.has(2)
    run = ok(api.post(f"/runs/{run_id}/cancel"))
    assert failure(run) == ("cancelled", "cancelled", 1)
    assert [api.steps(run)[name]["status"] for name in ("read", "write")] == [
        "cancelled",
        "unknown",
    ]
    receiver.released.set()
    assert settled(api, run_id)["status"] == "cancelled"
    assert api.steps(run)["write"]["status"] == "success"
    assert paths(receiver) == ["/", "/"]


def test_cancel_stops_a_run_in_flight_and_still_records_its_writes_answer(api, receiver):
    cancel_in_flight(api, receiver)


def test_cancel_reaches_a_run_on_another_process(new_site, receiver):
    site = new_site()
    site.start("worker")
    site.serve("--web-only")
    with site.tenant() as api:
        cancel_in_flight(api, receiver)


@pytest.mark.parametrize(("first", "shown"), [((503, {}), "cancelled"), (DROP, "unknown")])
def test_cancel_between_attempts_keeps_any_doubt(api, receiver, first, shown):
    receiver.script(first)
    pay = call(receiver.url, policy=IDEMPOTENT | {"backoff_ms": 60_000})
    run_id = api.publish({"pay": pay}).start()
    api.reaches(run_id, "waiting")
    run = ok(api.post(f"/runs/{run_id}/cancel"))
    assert failure(run) == ("cancelled", "cancelled", int(shown == "unknown"))
    assert [item["status"] for item in api.trail(run)] == [shown]
    assert len(receiver.requests) == 1
