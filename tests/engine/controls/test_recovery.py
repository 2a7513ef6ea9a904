"""Retry, Rerun, unknown outcomes, automatic retries and failed payloads."""

import pytest

from tests.support.api import ok
from tests.support.calls import loop
from tests.support.receiver import DROP
from tests.support.waiting import until


def post(receiver, path, body="{{ uuid() }}", config=None, **more):
    request = {"method": "POST", "url": f"{receiver.url}{path}", "body": body} | (config or {})
    return {"type": "http_request", "config": request} | more


def two_writes(receiver):
    return {
        "first": post(receiver, "/first", next="second"),
        "second": post(receiver, "/second", config={"save": {"id": "$.body.id"}}, next="answer"),
        "answer": {"type": "respond", "config": {"body": "{{ $.vars.id ?? 'none' }}"}},
    }


def failing(receiver, answer, when=lambda received: received.path == "/second", times=1):
    """`answer` for the first matching requests, and success for all else."""
    left = [answer] * times
    receiver.answer = lambda got: left.pop() if left and when(got) else (200, {"id": 7})


def paths(receiver):
    return [request.path for request in receiver.requests]


def retry(api, run, **fields):
    return ok(api.post(f"/runs/{run['id']}/retry?wait=30", json=fields))


def test_retry_goes_on_from_the_failed_step(api, receiver):
    failing(receiver, (400, {}), times=2)
    failed = api.run(two_writes(receiver))
    assert retry(api, failed)["status"] == "error"
    run = retry(api, failed)
    assert (run["id"], run["status"], run["attempt"]) == (failed["id"], "success", 3)
    assert (run["output"], run["error"]) == (7, None)
    assert paths(receiver) == ["/first", "/second", "/second", "/second"]
    trail = [(item["step"], item["status"]) for item in api.trail(run)]
    assert trail == [("first", "success"), ("second", "success"), ("answer", "success")]
    assert api.post(f"/runs/{run['id']}/retry").status_code == 409


def test_retry_keeps_the_winner_of_a_race(api, receiver):
    failing(receiver, (400, {}), times=2)

    def claims(name):
        return {"type": "set_variable", "config": {"values": {"won": name}}, "next": "race"}

    steps = {
        "fork": {"type": "parallel", "next": ["rest", "one"]},
        "rest": {"type": "delay", "config": {"duration": "50ms"}, "next": "slow"},
        "slow": claims("slow"),
        "one": {"type": "map", "config": {"value": 1}, "next": "two"},
        "two": {"type": "map", "config": {"value": 2}, "next": "fast"},
        "fast": claims("fast"),
        "race": {"type": "join", "config": {"mode": "any"}, "next": "both"},
        "both": {"type": "delay", "config": {"duration": "300ms"}, "next": "send"},
        "send": post(receiver, "/second", "{{ [$.vars.won, $.one ?? 0, keys($.race)] }}"),
    }
    failed = api.run(steps)
    retry(api, failed)
    assert retry(api, failed)["status"] == "success"
    first, *later = (request.json for request in receiver.requests)
    assert later == [first, first]


def test_retry_in_a_loop_repeats_no_earlier_item_and_survives_parking(api, receiver):
    failing(receiver, (400, {}), lambda received: received.json == 2)
    steps = {
        "each": {
            "type": "loop",
            "config": {"over": "{{ range(4) }}", "collect": "{{ $.each.item }}"},
            "next": {"each": "send", "done": "answer"},
        },
        "send": post(receiver, "/", "{{ $.each.item }}", next="rest"),
        "rest": {"type": "delay", "config": {"duration": "250ms"}},
        "answer": {"type": "respond", "config": {"body": "{{ $.each.results }}"}},
    }
    failed = api.run(steps)
    assert api.steps(failed)["each"]["status"] == "error"
    assert retry(api, failed)["output"] == [0, 1, 2, 3]
    assert [request.json for request in receiver.requests] == [0, 1, 2, 2, 3]


def test_retry_on_the_current_version_keeps_what_was_written(api, receiver):
    def steps(body):
        answer = {"type": "respond", "config": {"body": body}}
        return {"send": post(receiver, "/", next="answer"), "answer": answer}

    flow = api.publish(steps("{{ $.send.body.okay }}"), name="Fixed")
    failed = flow.run()
    api.publish(steps("{{ $.send.body.ok }}"), slug=flow.slug, name="Fixed")
    assert retry(api, failed)["error"]["code"] == "missing_value"
    run = retry(api, failed, current_version=True)
    assert (run["status"], run["version"], run["output"]) == ("success", 2, True)
    assert len(receiver.requests) == 1


def test_retry_on_a_version_that_moved_a_write_into_a_loop_is_refused(api, receiver):
    failing(receiver, (400, {}))
    flow = api.publish(two_writes(receiver), name="Moved")
    failed = flow.run()
    looped = {"each": {"type": "loop", "config": {"over": [1]}, "next": {"each": "first"}}}
    api.publish(looped | two_writes(receiver), slug=flow.slug, name="Moved")
    refused = api.post(f"/runs/{failed['id']}/retry", json={"current_version": True})
    assert (refused.status_code, refused.json()["code"]) == (409, "version_differs")


def test_an_unknown_outcome_needs_an_answer_before_a_retry(api, receiver):
    failing(receiver, DROP)
    failed = api.run(two_writes(receiver), settings={"auto_retry": {"wait": 0}})
    assert (failed["error"]["code"], failed["unresolved"]) == ("outcome_unknown", 1)
    assert api.post(f"/runs/{failed['id']}/retry").status_code == 409
    (doubt,) = ok(api.get(f"/runs/{failed['id']}/unresolved"))["items"]
    assert (doubt["step"], doubt["input"]["body"]) == ("second", receiver.requests[1].json)
    run = retry(api, failed, resolution="happened", output={"body": {"id": 41}})
    assert (run["status"], run["output"], run["unresolved"]) == ("success", 41, 0)
    assert paths(receiver) == ["/first", "/second"]


def test_send_again_uses_the_same_idempotency_key(api, receiver):
    failing(receiver, DROP)
    assert retry(api, api.run(two_writes(receiver)), resolution="resend")["output"] == 7
    assert paths(receiver) == ["/first", "/second", "/second"]
    assert len({request.headers["idempotency-key"] for request in receiver.requests[1:]}) == 1


def each_item(receiver):
    return {
        "each": {
            "type": "loop",
            "config": {"over": "{{ $.trigger.items }}"},
            "next": {"each": "first", "done": "report"},
        },
        "first": post(receiver, "/first", "{{ $.each.item }}", next="second"),
        "second": post(receiver, "/second", "{{ $.each.item }}"),
        "report": post(receiver, "/report", "{{ $.each.failed }}", next="answer"),
        "answer": {"type": "respond", "config": {"body": "{{ length($.each.failed) }}"}},
    }


def test_failed_items_are_set_aside_and_run_again(api, receiver):
    failing(receiver, (400, {}), lambda got: (got.path, got.json) == ("/second", "b"))
    settings = {"remove_failed_payloads": True}
    run = api.run(each_item(receiver), {"items": ["a", "b", "c"]}, settings=settings)
    assert run["status"] == "partial_success"
    (failed,) = api.every(f"/runs/{run['id']}/failed-payloads")
    assert (failed["item"], failed["index"], failed["error"]["step"]) == ("b", 1, "second")
    assert receiver.requests[-1].json[0]["item"] == "b"
    receiver.requests.clear()
    again = retry(api, run)
    assert (run["output"], again["status"], again["output"]) == (1, "success", 0)
    assert [(request.path, request.json) for request in receiver.requests] == [("/second", "b")]
    assert api.every(f"/runs/{run['id']}/failed-payloads") == []


@pytest.mark.parametrize(
    "after",
    [
        lambda to: {"after": post(to, "/all", "{{ $.items.results }}")},
        lambda to: {"after": post(to, "/all", "{{ $.vars.last ?? 0 }}")},
        lambda to: {"after": loop("{{ $.items.results }}", "one"), "one": post(to, "/all")},
    ],
)
def test_a_retry_warns_of_a_write_that_lacks_the_recovered_items(api, receiver, after):
    failing(receiver, (400, {}), lambda got: got.json == "b")
    steps = {
        "items": loop(["a", "b"], "each", "after", collect="{{ $.items.item }}"),
        "each": post(receiver, "/each", "{{ $.items.item }}", {"save": {"last": "$.body.id"}}),
    }
    again = retry(api, api.run(steps | after(receiver), settings={"remove_failed_payloads": True}))
    assert (again["status"], again["error"]["code"]) == ("warning", "items_left_out")
    assert paths(receiver) == ["/each", "/each", "/all", "/each"]


def test_a_write_that_first_succeeds_with_every_item_needs_no_warning(api, receiver):
    receiver.script(*((status, {}) for status in (200, 400, 400, 200, 200, 400, 200)))
    steps = {
        "items": loop(["a", "b"], "each", "all", collect="{{ $.items.item }}"),
        "each": post(receiver, "/each"),
        "all": post(receiver, "/all", "{{ $.items.results }}", next="last"),
        "last": post(receiver, "/last"),
    }
    run = retry(api, retry(api, api.run(steps, settings={"remove_failed_payloads": True})))
    assert (run["status"], receiver.requests[4].json) == ("success", ["a", "b"])


def test_each_unknown_item_is_answered_on_its_own(api, receiver):
    failing(receiver, DROP, lambda got: got.path == "/first" and got.json != "b", times=2)
    settings = {"remove_failed_payloads": True}
    run = api.run(each_item(receiver), {"items": ["a", "b", "c"]}, settings=settings)
    assert (run["status"], run["unresolved"]) == ("partial_success", 2)
    receiver.requests.clear()
    resolve = f"/runs/{run['id']}/resolve?wait=30"
    assert ok(api.post(resolve, json={"resolution": "resend", "iteration": [0]}))["unresolved"] == 1
    assert ok(api.post(resolve, json={"resolution": "happened"}))["status"] == "success"
    sent = [(request.path, request.json) for request in receiver.requests]
    assert sent == [("/first", "a"), ("/second", "a"), ("/second", "c")]


def test_auto_retry_carries_on_after_an_effect(api, receiver):
    failing(receiver, (400, {}), times=2)
    run = api.run(two_writes(receiver), settings={"auto_retry": {"retries": 2, "wait": "10ms"}})
    assert (run["status"], run["attempt"]) == ("success", 3)
    assert paths(receiver) == ["/first", "/second", "/second", "/second"]


def test_auto_retry_starts_over_before_any_effect_and_gives_up(api, receiver):
    steps = {
        "read": {"type": "http_request", "config": {"url": receiver.url}, "next": "use"},
        "use": {"type": "eval", "config": {"expression": "$.read.body.absent"}},
    }
    run = api.run(steps, settings={"auto_retry": {"retries": 2, "wait": 0}})
    assert (run["status"], run["attempt"], len(receiver.requests)) == ("error", 3, 3)


def test_a_run_that_cannot_be_taken_up_ends_and_its_retry_repeats_no_write(api, site, receiver):
    receiver.hold(lambda received: received.path == "/second")
    run_id = api.publish(two_writes(receiver)).start()
    receiver.has(2)
    site.sql("UPDATE open_runs SET lease = 0, crashes = 6, state = 'ready' WHERE id = $1", run_id)
    failed = api.ended(run_id)
    assert failed["error"]["code"] == "not_resumable"
    run = retry(api, failed)
    assert (run["error"]["code"], run["unresolved"]) == ("outcome_unknown", 1)
    assert paths(receiver) == ["/first", "/second"]


def test_rerun_starts_a_new_run_on_the_current_version(api):
    def steps(factor):
        return {"a": {"type": "respond", "config": {"body": f"{{{{ $.trigger.n * {factor} }}}}"}}}

    flow = api.publish(steps(2), name="Twice")
    first = flow.run({"n": 5})
    api.publish(steps(3), slug=flow.slug, name="Twice")
    again = ok(api.post(f"/runs/{first['id']}/rerun?wait=30"))
    assert (again["output"], again["version"]) == (15, 2)
    assert again["id"] != first["id"]


def test_a_run_repeats_until_one_stops_it(api, receiver):
    receiver.script((200, {}), (200, {}), (404, {}))
    flow = api.publish({"page": post(receiver, "/")}, settings={"repeat_until_stopped": True})
    flow.start()
    until(lambda: flow.runs(status="error"))
    assert [run["status"] for run in flow.runs()] == ["error", "success", "success"]


def test_retrying_a_run_that_was_repeated_starts_no_second_chain(api, site, receiver):
    receiver.script((200, {}), (400, {}), (400, {}), (200, {}))
    steps = {
        "page": post(receiver, "/page", next="each"),
        "each": {"type": "loop", "config": {"over": [1]}, "next": {"each": "item"}},
        "item": post(receiver, "/item"),
    }
    settings = {"repeat_until_stopped": True, "remove_failed_payloads": True}
    flow = api.publish(steps, settings=settings)
    first = flow.start()
    until(lambda: flow.runs(status="error"))
    assert ok(api.post(f"/runs/{first}/retry?wait=30"))["status"] == "success"
    until(lambda: not site.sql("SELECT FROM aftermaths WHERE run_id = $1", first))
    assert [run["status"] for run in flow.runs()] == ["error", "success"]


def test_a_run_that_waits_for_its_automatic_retry_says_what_failed(api, receiver):
    failing(receiver, (400, {}))
    run_id = api.publish(two_writes(receiver), settings={"auto_retry": {"wait": "1h"}}).start()
    message = api.reaches(run_id, "waiting")["message"]
    assert "failed at 'second'" in message and "status 400" in message
    assert ok(api.post(f"/runs/{run_id}/cancel"))["message"] is None
