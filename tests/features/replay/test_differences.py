"""What a replay says of a changed draft."""

import pytest

from tests.support.api import ok, refused
from tests.support.calls import call, loop, respond
from tests.support.connections import variable
from tests.support.forms import outsider
from tests.support.replaying import orders, replay, said, save, verdicts
from tests.support.waiting import until


@pytest.fixture
def flow(api, receiver):
    """Has declined an order of 50, and accepted one of 150."""
    receiver.answer = lambda received: (200, {"price": 10})
    flow = api.publish(orders(receiver.url))
    for count in (5, 15):
        assert flow.run({"count": count})["status"] == "success"
    receiver.requests.clear()
    yield flow
    assert not receiver.requests


def changes(run):
    return [(f["field"], f["old"], f["new"]) for each in run["findings"] for f in each["fields"]]


def test_another_path_another_request_and_another_answer(flow):
    assert said(flow) == [[], []]
    small, large = replay(flow, {"steps.large.config.test": "$.trigger.count > 20"})
    assert (small["verdict"], large["verdict"]) == ("same", "different")
    assert [(each["kind"], each["message"]) for each in large["findings"]] == [
        ("path", "'large' would take 'else', not 'then'."),
        ("path", "'decline' would run; it did not."),
        ("sent", "'order' would no longer make its call."),
        ("path", "'accept' would no longer run."),
        ("answer", "The run would answer differently."),
    ]
    assert changes(large) == [("response.body", {"total": 150}, "Too small")]

    small, large = replay(flow, {"steps.order.config.body.total": "{{ $.trigger.count }}"})
    assert (small["verdict"], changes(large)) == ("same", [("input.body.total", 150, 15)])
    assert said(flow, {"steps.decline.config.body": "{{ $.trigger.why }}"})[0][-1].startswith(
        "The run would end as error, not success. "
    )


def test_it_stops_where_the_recording_has_no_answer(flow):
    small, _ = replay(flow, {"steps.large.config.test": "true"})
    assert [each["message"] for each in small["findings"]] == [
        "'large' would take 'then', not 'else'.",
        "'order' would make a call that the run did not.",
        "'decline' would no longer run.",
        "The recording has no answer for 'order': the run did not make this call.",
    ]
    assert changes(small)[-1][2]["total"] == 50


def test_steps_that_only_compute_may_come_and_go(flow):
    added = {"type": "eval", "config": {"expression": "$.vars.price * 1"}, "next": "large"}
    edits = {"steps.added": added, "steps.price.next": "added"}
    assert verdicts(flow, edits | {"steps.price.config.save.price": "$.body.price"}) == ["same"] * 2


def test_the_trigger_is_replayed_too(api, flow):
    assert said(flow, {"trigger.config.when": "$.trigger.count > 9"}) == [
        ["The run would not start. The trigger's 'when' is false."],
        [],
    ]
    needed = [{"name": "customer", "required": True}]
    assert verdicts(flow, {"trigger.config.inputs": needed}) == ["different"] * 2
    ordered = {"mode": "ordered", "key": "$.trigger.customer"}
    assert "needs a key" in said(flow, {"settings.run_type": ordered})[0][0]


def test_a_change_that_is_already_deployed_is_set_apart(api, flow):
    save(flow, {"steps.decline.config.body": "No, {{ uuid() }}"})
    assert verdicts(flow) == ["different", "same"]
    ok(api.post(f"{flow.path}/publish"))
    assert verdicts(flow) == ["as_deployed", "same"]
    assert verdicts(flow, {"steps.decline.config.body": "Never"}) == ["different", "same"]


def test_only_the_last_real_runs_that_have_ended_are_replayed(api):
    delay = {"type": "delay", "config": {"duration": "{{ $.trigger.wait }}"}}
    flow = api.publish({"wait": delay})
    assert replay(flow) == replay(api.draft({"wait": delay})) == []
    ids = [flow.run({"wait": 0})["id"] for _ in range(3)]
    flow.start({"wait": "1d"})
    ok(api.post(f"{flow.path}/test?wait=30", json={"payload": {"wait": 0}}))
    parent = api.draft(
        {"a": {"type": "subflow", "config": {"flow": flow.slug, "input": {"wait": 0}}}}
    )
    assert ok(api.post(f"{parent.path}/test?wait=30"))["status"] == "success"
    assert [run["id"] for run in replay(flow, last=2)] == ids[1:]
    assert said(flow, {"steps.wait.config.duration": "7d"})[0] == ["'wait' would wait differently."]
    path = f"{flow.path}/replay"
    assert "last" in refused(api.post(path, json={"last": 1001}), 422)
    assert "cannot be replayed" in refused(api.post(path, json={"document": {}}), 422)


def test_variables_are_as_they_were_and_new_ones_as_they_are(api):
    variable(api, "rate", 2)
    flow = api.publish({"say": respond("{{ $.vars.rate }}")})
    flow.run()
    variable(api, "rate", 3)
    variable(api, "newer", 2)
    assert said(flow) == said(flow, {"steps.say.config.body": "{{ $.vars.newer }}"}) == [[]]


def test_a_loop_s_items_keep_their_answers_when_they_move(api, receiver):
    receiver.answer = lambda received: (200, received.json * 2)
    flow = api.publish(
        {
            "each": loop("{{ $.trigger }}", "send", "say", collect="{{ $.send.body }}"),
            "send": call(receiver.url, body="{{ $.each.item }}"),
            "say": respond("{{ sum($.each.results) }}"),
        }
    )
    assert flow.run([1, 2, 3, 4])["output"] == 20
    (run,) = replay(flow, {"steps.each.config.over": [2, 3, 4]})
    passes = [(each["iteration"], each["times"]) for each in run["findings"]]
    assert passes == [([0], 3), ([3], 1), ([], 1)]
    assert changes(run) == [("input.body", 1, 2), ("response.body", 20, 18)]


def test_calls_in_another_order_are_a_difference(api):
    count = {"type": "state", "config": {"action": "increment", "key": "n"}, "next": "read"}
    flow = api.publish({"count": count, "read": {"type": "state", "config": {"key": "n"}}})
    flow.run()
    swapped = {"trigger.next": "read", "steps.read.next": "count", "steps.count.next": None}
    together = {"trigger.next": ["count", "read"], "steps.count.next": None}
    assert (
        said(flow, swapped)
        == said(flow, together)
        == [["'read' would no longer wait for 'count'."]]
    )


def test_changed_code_runs_in_the_sandbox(api):
    code = {"type": "function", "config": {"code": "n * 2", "inputs": {"n": "{{ $.trigger.n }}"}}}
    flow = api.publish({"code": code | {"next": "say"}, "say": respond("{{ $.code }}")})
    flow.run({"n": 4})
    assert verdicts(flow, {"steps.code.config.code": "n + n"}) == ["same"]
    assert changes(replay(flow, {"steps.code.config.code": "n * 3"})[0])[0][1:] == (8, 12)
    broken = {"steps.code.config.code": "n / 0", "steps.code.policy.attempts": 2}
    assert "ZeroDivisionError" in said(flow, broken)[0][-1]


def test_a_recorded_failure_stands_only_for_the_same_request_and_policy(api, receiver):
    receiver.answer = lambda received: (503, {"down": True})
    flow = api.publish({"get": call(receiver.url, "GET")})
    assert flow.run()["status"] == "error"
    assert verdicts(flow) == ["same"]
    handled = {"steps.get.next": {"error": "say"}, "steps.say": respond("{{ $.get.body }}")}
    assert changes(replay(flow, handled)[0])[-1] == ("response.body", None, {"down": True})
    assert "asks something else" in said(flow, {"steps.get.config.query.a": 1})[0][-1]
    assert verdicts(flow, {"steps.get.policy.attempts": 3}) == ["unknown"]
    assert verdicts(flow, {"settings.auto_retry": True}) == ["unknown"]


def test_a_result_that_depended_on_the_wiring_is_not_guessed(api):
    flow = api.publish({"wait": {"type": "wait", "config": {"key": "k", "timeout": "1ms"}}})
    assert flow.run()["error"]["code"] == "wait_timeout"
    rewired = {"steps.wait.next.timeout": "say", "steps.say": respond(1)}
    assert verdicts(flow) + verdicts(flow, rewired) == ["same", "unknown"]


def test_long_values_are_shown_where_they_part(api):
    flow = api.publish({"say": respond("{{ $.trigger.text }}a")})
    flow.run({"text": "x" * 20_000})
    (run,) = replay(flow, {"steps.say.config.body": "{{ $.trigger.text }}b"})
    assert changes(run) == [("response.body", f"…{'x' * 40}a", f"…{'x' * 40}b")]


def test_a_trigger_that_listens_to_something_else_is_a_difference(api):
    hook = api.publish({"say": respond(1)}, "webhook")
    ok(hook.deliver(wait=30))
    hook.run()
    delivered, by_hand = replay(hook, {"trigger.config.scheme": "github"})
    assert (delivered["verdict"], by_hand["verdict"]) == ("different", "same")
    assert changes(delivered) == [("trigger.scheme", None, "github")]
    harmless = {"trigger.config": {"scheme": "headrace", "rate_limit": 5}}
    assert verdicts(hook, harmless) == ["same"] * 2

    flow = api.publish({"say": respond(1)}, {"type": "event", "config": {"name": "paid"}})
    ok(api.post(f"{api.s}/events/paid", json={}))
    assert until(lambda: verdicts(flow)) == ["same"]
    assert changes(replay(flow, {"trigger.config.name": "payed"})[0]) == [
        ("trigger.name", "paid", "payed")
    ]


def test_an_input_that_had_its_default_gets_the_draft_s(api):
    trigger = {"type": "manual", "config": {"inputs": [{"name": "region", "default": "north"}]}}
    flow = api.publish({"say": respond("{{ $.trigger.region }}")}, trigger)
    flow.run(), flow.run({"region": "east"})
    assert verdicts(flow) == ["same"] * 2
    runs = replay(flow, {"trigger.config.inputs": [{"name": "region", "default": "south"}]})
    assert list(map(changes, runs)) == [[("response.body", "north", "south")], []]


def test_a_field_that_a_form_no_longer_asks_for_is_not_in_the_payload(api):
    config = {"title": "Quote", "fields": [{"name": "item"}, {"name": "note"}]}
    flow = api.publish({"say": respond("{{ $.trigger }}")}, {"type": "form", "config": config})
    address = ok(api.get(f"{flow.path}/form"))["url"]
    outsider.post(address, data={"item": "tea", "note": "green"})
    assert until(lambda: verdicts(flow)) == ["same"]
    (run,) = replay(flow, {"trigger.config.fields": [{"name": "item"}]})
    assert changes(run) == [("response.body.note", "green", None)]


def test_passes_that_now_overlap_and_a_response_that_now_waits_are_differences(api, receiver):
    flow = api.publish(
        {
            "say": respond(1) | {"next": "each"},
            "each": loop("{{ $.trigger.items }}", "send"),
            "send": call(receiver.url),
        }
    )
    flow.run({"items": [1, 2]}), flow.run({"items": [1]})
    overlap = "'send' would no longer wait for the pass before."
    assert said(flow, {"steps.each.config.concurrency": 5}) == [[overlap], []]
    last = {"trigger.next": "each", "steps.each.next.done": "say", "steps.say.next": None}
    assert said(flow, last) == [["The response would now wait for 'each'."]] * 2
