"""Step policy: attempts, waits between them, time limits, and what a failure leads to."""

import socket
import time
from datetime import datetime
from email.utils import formatdate

import pytest

from headrace.engine.runs.context import StepContext
from tests.support.api import ok
from tests.support.calls import call, failure, respond
from tests.support.receiver import DROP
from tests.support.waiting import until

THRICE = {"attempts": 3, "backoff_ms": 0}


@pytest.mark.parametrize(
    ("method", "policy", "retried", "final"),
    [
        ("GET", {}, [408, 425, 429, 500, 502, 503, 504], [301, 400, 404, 409]),
        ("POST", {}, [408, 425, 429, 503], [400, 500, 501]),
        ("POST", {"idempotent": True}, [429, 500, 502, 504], [400, 422]),
        ("GET", {"no_retry_codes": [429, 500]}, [503], [429, 500]),
    ],
)
def test_which_statuses_are_tried_again(api, receiver, method, policy, retried, final):
    flow = api.publish({"ask": call(receiver.url, method, policy=THRICE | policy)})
    for status in retried + final:
        receiver.requests.clear()
        receiver.script((status, {}), (200, {}))
        expected = ("success", None, 0, 2) if status in retried else ("error", "http_status", 0, 1)
        assert (*failure(flow.run()), len(receiver.requests)) == expected, status


def test_there_is_one_attempt_unless_more_are_asked_for(api, receiver):
    receiver.script((503, {}))
    assert failure(api.run({"get": call(receiver.url, "GET")})) == ("error", "http_status", 0)
    assert len(receiver.requests) == 1


def test_every_attempt_is_the_same_request_and_the_trail_tells_of_each(api, receiver):
    receiver.script((503, {}), (429, {}), (503, {"last": True}))
    post = call(receiver.url, policy=THRICE, body="{{ clock() }}")
    [item] = api.trail(api.run({"post": post}))
    assert receiver.requests == [receiver.requests[0]] * 3
    assert (item["attempts"], item["output"]["attempts"]) == (3, 3)
    assert item["output"]["body"] == {"last": True}
    assert [tried["message"][-4:] for tried in item["tries"]] == ["503.", "429."]


def test_a_write_that_could_not_connect_is_tried_again_and_is_not_in_doubt(api):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        run = api.run({"post": call(f"http://127.0.0.1:{deaf.getsockname()[1]}", policy=THRICE)})
    assert failure(run) == ("error", "connection_failed", 0)
    assert api.steps(run)["post"]["attempts"] == 3


def test_a_read_is_tried_again_after_a_lost_connection(api, receiver):
    receiver.script(DROP, DROP, DROP, (200, {}))
    assert api.run({"get": call(receiver.url, "GET", policy=THRICE)})["status"] == "success"


def test_the_time_limit_is_for_each_attempt(api, receiver):
    receiver.hold()
    run = api.run({"get": call(receiver.url, "GET", policy=THRICE | {"timeout_ms": 50})})
    assert failure(run) == ("error", "timeout", 0)
    assert api.steps(run)["get"]["attempts"] == 3


def test_a_write_that_times_out_before_it_is_sent_is_a_plain_failure(api):
    with socket.create_server(("127.0.0.1", 0)) as no_handshake:
        url = f"https://127.0.0.1:{no_handshake.getsockname()[1]}"
        run = api.run({"post": call(url, policy=THRICE | {"timeout_ms": 50})})
    assert failure(run) == ("error", "timeout", 0)
    assert api.steps(run)["post"]["attempts"] == 3


def test_the_budget_ends_an_attempt_that_has_no_time_limit(api, receiver):
    receiver.hold()
    policy = THRICE | {"timeout_ms": 0, "budget_ms": 1000}
    run = api.run({"get": call(receiver.url, "GET", policy=policy)})
    assert failure(run) == ("error", "timeout", 0)
    assert len(receiver.requests) == 1


def test_a_timer_that_fires_early_by_the_clock_ends_the_budget(harness, receiver, monkeypatch):
    receiver.hold()
    stopped = time.time()
    monkeypatch.setattr(StepContext, "now", lambda _: stopped)
    policy = THRICE | {"timeout_ms": 0, "budget_ms": 1000}
    item = harness.step("http_request", {"url": receiver.url}, policy=policy)
    assert (item["error"]["code"], item["attempts"]) == ("timeout", 1)


def test_no_wait_is_begun_that_would_outlast_the_budget_or_a_day(api, receiver):
    for policy, retry_after in [({"budget_ms": 30_000}, 31), ({}, 86_401), ({}, "9" * 400)]:
        receiver.script((429, {}, {"retry-after": retry_after}))
        run = api.run({"get": call(receiver.url, "GET", policy=THRICE | policy)})
        assert failure(run) == ("error", "http_status", 0)
    assert len(receiver.requests) == 3


def test_a_past_or_unreadable_retry_after_leaves_the_normal_wait(api, receiver):
    values = ["Tue, 03 Mar 2020 09:15:00 GMT", "soon", "-5", "inf", "0.01"]
    receiver.script(*[(503, {}, {"retry-after": value}) for value in values], (200, {}))
    policy = {"attempts": 6, "backoff_ms": 0, "budget_ms": 30_000}
    assert api.run({"get": call(receiver.url, "GET", policy=policy)})["status"] == "success"


def test_long_waits_park_the_run_and_double_unless_constant_or_told_longer(new_site, receiver):
    site = new_site()
    site.serve()
    told = {"/told": 600, "/less": 1, "/dated": formatdate(time.time() + 3000, usegmt=True)}
    receiver.answer = lambda sent: (503, {}, {"retry-after": told.get(sent.path, 0)})
    policy = {"attempts": 3, "backoff_ms": 60_000, "timeout_ms": 20_000}

    def next_try(path, after=0):
        """In whole minutes from when the run was queued."""
        run = ok(api.get(f"/runs/{runs[path]}"))
        due = [item["due_at"] for item in api.trail(run) if item.get("due_at")]
        if not due or run["status"] != "waiting":
            return None
        wait = datetime.fromisoformat(due[0]) - datetime.fromisoformat(run["queued_at"])
        return (minutes := round(wait.total_seconds() / 60)) > after and minutes

    def start(path, **more):
        return api.publish({"post": call(receiver.url + path, policy=policy | more)}).start()

    with site.tenant() as api:
        runs = {path: start(path) for path in told} | {"/same": start("/same", backoff="constant")}
        first = {path: until(lambda path=path: next_try(path)) for path in runs}
        assert first == {"/told": 10, "/less": 1, "/dated": 50, "/same": 1}
        site.move_clock(60)
        assert until(lambda: next_try("/less", after=1)) == 3
        assert until(lambda: next_try("/same", after=1)) == 2
        assert len(receiver.requests) == 6
        receiver.script((200, {}))
        site.move_clock(3000)
        assert {api.ended(run_id)["status"] for run_id in runs.values()} == {"success"}


@pytest.mark.parametrize(
    ("on_failure", "outlets", "status", "output"),
    [
        ("fail", ["done"], "error", None),
        ("continue", ["done"], "warning", ["done", "http_status", "sold out"]),
        ("fail", ["done", "error"], "success", ["error", "http_status", "sold out"]),
        ("continue", ["done", "error"], "success", ["error", "http_status", "sold out"]),
    ],
)
def test_where_a_failure_leads(api, receiver, on_failure, outlets, status, output):
    receiver.script((409, "sold out"))
    then = {outlet: f"on_{outlet}" for outlet in outlets}
    steps = {"post": call(receiver.url, then=then, policy={"on_failure": on_failure})}
    for outlet, name in then.items():
        steps[name] = respond([outlet, "{{ $.post.error.code }}", "{{ $.post.body }}"])
    run = api.run(steps)
    assert (run["status"], run["output"]) == (status, output)


def test_a_number_out_of_range_is_saved_flagged_and_blocks_publishing(api, receiver):
    policy = {"attempts": 11, "backoff_ms": 60_001, "timeout_ms": -1, "budget_ms": 999}
    flow = api.draft({"get": call(receiver.url, "GET", policy=policy)})
    assert {(found["step"], found["field"]) for found in flow.problems} == {
        ("get", f"policy.{key}") for key in policy
    }
    assert "60001" in api.get(flow.path).text
    assert api.post(f"{flow.path}/publish").status_code == 422
