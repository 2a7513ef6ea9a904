"""Starting, testing and listing runs, through the REST API."""

import pytest

from tests.support.api import at_once, ok, refused

ECHO = "answer: {type: respond, config: {body: '{{ $.trigger }}'}}"
PAUSE = "pause: {type: delay, config: {duration: 1h}}"


def test_a_run_that_ends_in_time_is_200_and_has_the_public_fields(api):
    flow = api.publish(ECHO)
    run = flow.run({"a": 1})
    wanted = {"flow": flow.slug, "version": 1, "status": "success", "output": {"a": 1}}
    assert run.items() >= (wanted | {"error": None}).items()
    assert run["queued_at"] <= run["started_at"] <= run["ended_at"]
    assert ok(api.get(f"/runs/{run['id']}")) == run
    (item,) = api.trail(run)
    assert item.items() >= {"step": "answer", "iteration": [], "attempts": 1}.items()
    assert item.keys() >= {"status", "input", "output", "error", "started_at", "duration_ms"}


def test_a_run_that_is_still_open_after_the_wait_is_202(api):
    run = ok(api.post(f"{api.publish(PAUSE).path}/runs?wait=0.05"), 202)
    assert (run["ended_at"], run["output"]) == (None, None)


def test_a_failed_run_names_the_code_the_cause_and_the_step(api):
    run = api.run("a: {type: eval, config: {expression: '{{ $.trigger.amuont }}'}}", {"amount": 1})
    error = run["error"]
    assert (run["status"], error["code"], error["step"]) == ("error", "missing_value", "a")
    assert "$.trigger.amuont" in error["message"] and "'amount'" in error["message"]


def test_a_repeated_idempotency_key_gives_the_first_run_also_when_they_arrive_at_once(api):
    flow, other, key = api.publish(ECHO), api.publish(ECHO), {"idempotency-key": "order-1"}

    def start(flow, payload):
        return api.post(f"{flow.path}/runs?wait=30", json=payload, headers=key)

    runs = at_once(8, lambda _: ok(start(flow, {"n": 1}), 200))
    assert [run["id"] for run in flow.runs()] == list({run["id"] for run in runs})
    assert all(run["output"] == {"n": 1} for run in runs)
    refused(start(flow, {"n": 2}), 422, "idempotency_mismatch")
    assert ok(start(other, {"n": 2}))["output"] == {"n": 2}


def test_a_test_runs_the_draft_and_a_mocked_step_sends_nothing(api, receiver):
    flow = api.draft(f"""
        call: {{type: http_request, config: {{method: POST, url: "{receiver.url}"}}, next: answer}}
        answer: {{type: respond, config: {{body: "{{{{ $.call.body.id + $.trigger.n }}}}"}}}}
    """)
    body = {"payload": {"n": 2}, "mocks": {"call": {"body": {"id": 40}}}}
    run = ok(api.post(f"{flow.path}/test?wait=30", json=body), 200)
    assert (run["output"], run["test"], run["version"], receiver.requests) == (42, True, None, [])
    assert api.every(f"{flow.path}/versions") == []
    assert "'call'" in refused(api.post(f"{flow.path}/test", json={"mocks": {"cal": 1}}), 422)
    assert "'mocks'" in refused(api.post(f"{flow.path}/test", json={"mock": {}}), 422)


def test_a_test_can_be_given_the_request_of_a_delivery(api):
    flow = api.draft("answer: {type: respond, config: {body: '{{ $.request }}'}}", "webhook")
    request = {"headers": {"X-Event": "push", "Authorization": "Bearer x"}, "query": {"a": "1"}}
    run = ok(api.post(f"{flow.path}/test?wait=30", json={"request": request}), 200)
    assert run["output"] == {"method": "POST", "headers": {"x-event": "push"}, "query": {"a": "1"}}


def test_a_draft_with_errors_cannot_be_tested(api):
    flow = api.draft("a: {type: eval, config: {expression: '{{ 1 + }}'}}")
    assert "a.config.expression" in refused(api.post(f"{flow.path}/test"), 422, "invalid_flow")


def test_runs_are_listed_newest_first_in_pages_by_status_and_by_text(api):
    flow = api.publish("a: {type: eval, config: {expression: '{{ 1 / $.trigger.n }}'}}")
    ids = [flow.run({"n": n, "who": f"Customer {n}%"})["id"] for n in range(5)]

    def listed(**params):
        return [run["id"] for run in flow.runs(**params)]

    assert listed(limit=2) == ids[::-1]
    assert listed(status="error") == ids[:1]
    assert listed(q="customer 3%") == [ids[3]]
    assert listed(status="waiting") == []
    assert "success" in refused(api.get(f"{flow.path}/runs?status=fine"), 422)


BAD_PAYLOADS = {
    "broken": (b'{"a": }', 400, "invalid_json"),
    "not a number": (b'{"a": NaN}', 400, "invalid_json"),
    "not UTF-8": (b'"\xff"', 400, "invalid_json"),
    "half a character": (b'"\\ud800"', 400, "invalid_json"),
    "a vast exponent": (b"1e" + b"9" * 30, 400, "invalid_json"),
    "too deep": (b"[" * 101 + b"]" * 101, 400, "too_deep"),
    "far too deep": (b"[" * 100_000, 400, "too_deep"),
    "oversized": (b'"' + b"a" * 10 * 2**20 + b'"', 413, "too_large"),
}


@pytest.mark.parametrize("case", BAD_PAYLOADS)
def test_a_bad_payload_is_refused_and_makes_no_run(api, case):
    body, status, code = BAD_PAYLOADS[case]
    flow = api.publish(ECHO, "webhook")
    refused(api.post(f"{flow.path}/runs", content=body), status, code)
    refused(flow.deliver(body), status, code)
    assert flow.runs() == []


def test_a_payload_nested_right_to_the_limit_passes(api):
    body = b"[" * 100 + b"1" + b"]" * 100
    run = ok(api.post(f"{api.publish(ECHO).path}/runs?wait=30", content=body), 200)
    assert run["status"] == "success"


def test_an_oversized_body_of_undeclared_length_is_refused(api):
    chunks = (b" " * 2**20 for _ in range(11))
    refused(api.post(f"{api.publish(ECHO).path}/runs", content=chunks), 413, "too_large")


def test_a_bad_wait_is_refused_and_makes_no_run(api):
    flow = api.publish(ECHO, "webhook")
    for wait in ("soon", "-1", "nan"):
        assert "wait" in refused(api.post(f"{flow.path}/runs?wait={wait}"), 422)
        assert "wait" in refused(flow.deliver(wait=wait), 422)
    assert flow.runs() == []
