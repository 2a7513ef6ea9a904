"""Data comes out as it went in, and a large value is stored once."""

import json
import random

from tests.support.api import ok


def test_digits_order_and_any_character_pass_through_webhook_store_trail_and_call(api, receiver):
    sent = (
        '{"z":9007199254740993,"huge":123456789012345678901234567890,"price":19.990,'
        '"nul\\u0000":"a\\u0000b","größe":"日本語 🙂","text":"{{ 1 + 1 }} SECRET::key::","a":null}'
    )
    receiver.answer = lambda got: (200, got.body, {"content-type": "application/json"})
    config = {"method": "POST", "url": receiver.url, "body": "{{ $.trigger }}"}
    steps = {
        "pause": {"type": "delay", "config": {"duration": "1ms"}, "next": "call"},
        "call": {"type": "http_request", "config": config, "next": "answer"},
        "answer": {"type": "respond", "config": {"body": "{{ $.call.body }}"}},
    }
    flow = api.publish(steps, "webhook")
    answer = flow.deliver(sent.encode(), wait=30)
    assert answer.text == receiver.requests[0].body.decode() == sent
    run = f"/runs/{answer.headers['x-run-id']}"
    for path in (f"{run}?wait=30", f"{run}/payload", f"{run}/steps", f"{flow.path}/runs"):
        assert sent in api.get(path).text
    assert len(flow.runs(q="a\0b")) == 1


def test_a_large_value_that_many_steps_pass_on_is_stored_once(api, site):
    noise = random.Random(1).randbytes(200_000).hex()
    steps, path = {}, "$.trigger.text"
    for n in range(10):
        value = {"n": n, "text": f"{{{{ {path} }}}}"}
        steps[f"s{n}"] = {"type": "map", "config": {"value": value}, "next": f"s{n + 1}"}
        path = f"$.s{n}.text"
    steps["s10"] = {"type": "delay", "config": {"duration": "1ms"}, "next": "answer"}
    steps["answer"] = {"type": "respond", "config": {"body": f"{{{{ length({path}) }}}}"}}
    run = api.run(steps, {"text": noise})
    assert run["output"] == len(noise)
    assert all(api.steps(run)[f"s{n}"]["output"]["text"] == noise for n in (0, 9))
    ((stored,),) = site.sql(
        "SELECT (SELECT sum(length(entries)) FROM trail WHERE run_id = $1)"
        " + (SELECT coalesce(sum(length(value)), 0) FROM large_values WHERE run_id = $1)",
        run["id"],
    )
    assert stored < 1.1 * len(noise)


def test_a_payload_at_the_limits_is_accepted(api):
    flow = api.publish("answer: {type: respond, config: {body: '{{ length($.trigger) }}'}}")
    largest = json.dumps("a" * (10 * 2**20 - 2))
    for body, length in ((largest, len(largest) - 2), ("[" * 100 + "]" * 100, 1)):
        assert ok(api.post(f"{flow.path}/runs?wait=60", content=body))["output"] == length


def test_an_output_past_the_limit_fails_its_step(api):
    steps = "twice: {type: map, config: {value: ['{{ $.trigger }}', '{{ $.trigger }}']}}"
    error = api.run(steps, "a" * 6 * 2**20)["error"]
    assert (error["code"], error["step"]) == ("too_large", "twice")
    assert "10 MB" in error["message"]
