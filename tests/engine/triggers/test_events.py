"""Events, linked flows and `when`."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from headrace.base.database import Sql
from headrace.engine.dispatch import chains
from headrace.engine.flows.publishing import set_enabled
from headrace.engine.runs.record import decode_failure
from tests.support.api import Api, ok
from tests.support.waiting import until

ECHO = {"echo": {"type": "respond", "config": {"body": "{{ $.trigger }}"}}}
FAIL = {"divide": {"type": "eval", "config": {"expression": "1 / 0"}}}
PARK = {"park": {"type": "delay", "config": {"duration": "1h"}}}


def on(name, **more):
    return {"type": "event", "config": {"name": name} | more}


def after(flow, **more):
    return {"type": "linked", "config": {"parent": flow.slug} | more}


def emit(name):
    return {"emit": {"type": "emit_event", "config": {"name": name, "payload": "{{ $.trigger }}"}}}


def raised(api, name, payload=None, **headers):
    return ok(api.post(f"{api.s}/events/{name}", json=payload or {}, headers=headers), 202)["runs"]


def only_run(flow):
    (run,) = until(flow.runs)
    return flow.api.ended(run["id"])


def settled(site):
    until(lambda: not site.sql("SELECT FROM aftermaths"))


def test_an_event_starts_the_enabled_listeners_of_its_own_solution(api):
    first, second, off = (api.publish(ECHO, on("order.paid")) for _ in range(3))
    ok(api.post(f"{off.path}/disable"))
    api.publish(ECHO, on("order.sent"))
    ok(api.put("/solutions/other", json={"name": "Other"}))
    with Api(api.url, api.token, solution="other") as neighbour:
        neighbour.publish(ECHO, on("order.paid"))
    runs = [api.ended(each) for each in raised(api, "order.paid", {"id": 2**63 + 1})]
    assert {run["flow"] for run in runs} == {first.slug, second.slug}
    assert [run["output"] for run in runs] == [{"id": 2**63 + 1}] * 2


def test_a_flow_listens_to_what_its_deployed_version_names(api):
    flow = api.publish(ECHO, on("old"))
    api.publish(ECHO, on("new"), flow.slug)
    assert (len(raised(api, "old")), len(raised(api, "new"))) == (0, 1)
    ok(api.post(f"{flow.path}/versions/1/deploy"))
    assert (len(raised(api, "old")), len(raised(api, "new"))) == (1, 0)


def test_an_event_with_a_repeated_key_starts_its_runs_once(api):
    flow, key = api.publish(ECHO, on("paid")), {"idempotency-key": "k"}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: raised(api, "paid", {"n": 1}, **key), range(4)))
    assert answers == [[only_run(flow)["id"]]] * 4
    assert api.post(f"{api.s}/events/paid", json={"n": 2}, headers=key).status_code == 422


def test_the_platforms_events_cannot_be_forged(api):
    assert "Only Headrace" in ok(api.post(f"{api.s}/events/run.failed"), 422)["detail"]
    assert "Only Headrace" in api.draft(emit("run.failed")).problems[0]["message"]


def test_emit_event_starts_the_listeners(api):
    listener = api.publish(ECHO, on("paid"))
    output = api.steps(api.run(emit("paid"), {"n": 1}))["emit"]["output"]
    run = only_run(listener)
    assert (output, run["output"], run["trigger"]) == ({"runs": [run["id"]]}, {"n": 1}, "event")


def test_a_test_sets_nothing_off(api, site):
    tested, failing = api.publish(emit("paid")), api.publish(FAIL)
    quiet = [api.publish(ECHO, each) for each in (on("paid"), on("run.failed"), after(tested))]
    caller = api.publish({"call": {"type": "subflow", "config": {"flow": tested.slug}}})
    for flow in (tested, failing, caller):
        ok(api.post(f"{flow.path}/test?wait=30", json={}), 200)
    settled(site)
    assert [flow.runs() for flow in quiet] == [[], [], []]


def test_a_ring_of_events_ends_in_a_failed_run_that_is_announced(api):
    ring, handler = api.publish(emit("again"), on("again")), api.publish(ECHO, on("run.failed"))
    raised(api, "again")
    told = only_run(handler)["output"]
    assert (told["flow"], told["error"]["code"]) == (ring.slug, "chain_too_deep")
    assert [run["status"] for run in ring.runs()] == ["error"] + ["success"] * 10


def test_handlers_of_failures_do_not_feed_each_other(api, site):
    handlers = [api.publish(FAIL, on("run.failed")) for _ in range(2)]
    failed = api.run(FAIL)
    for handler in handlers:
        assert ok(api.get(f"/runs/{only_run(handler)['id']}/payload"))["run_id"] == failed["id"]
    settled(site)
    assert [len(handler.runs()) for handler in handlers] == [1, 1]


def test_a_listener_that_lacks_its_key_fails_alone_and_keeps_the_payload(api):
    ordered = {"run_type": {"mode": "ordered", "key": "$.trigger.customer"}}
    keyed, plain = api.publish(ECHO, on("paid"), settings=ordered), api.publish(ECHO, on("paid"))
    raised(api, "paid", {"n": 1})
    assert only_run(plain)["status"] == "success"
    assert only_run(keyed)["error"]["code"] == "missing_key"
    assert ok(api.get(f"/runs/{only_run(keyed)['id']}/payload")) == {"n": 1}


def test_a_linked_flow_gets_the_output_of_a_parent_that_succeeded(api, site):
    parent = api.publish(
        {"answer": {"type": "respond", "config": {"body": "{{ 6 / $.trigger.n }}"}}}
    )
    child = api.publish(ECHO, after(parent))
    assert [parent.run({"n": n})["status"] for n in (0, 2)] == ["error", "success"]
    settled(site)
    assert only_run(child)["output"] == 3


def test_linked_flows_wait_for_all_those_before_them_in_the_order(api, site):
    parent = api.publish(ECHO)
    last = api.publish(ECHO, after(parent, order=9))
    api.publish(ECHO, after(parent, order=5, when="false"))
    slow, quick = (api.publish(steps, after(parent, order=1)) for steps in (PARK, ECHO))
    parent.run({"n": 1})
    assert only_run(quick)["output"] == {"n": 1}
    settled(site)
    assert last.runs() == []
    ok(api.post(f"/runs/{slow.runs()[0]['id']}/cancel"))
    assert only_run(last)["output"] == {"n": 1}


def test_a_parent_that_is_retried_starts_no_child_twice(api, site):
    each = {"type": "loop", "config": {"over": [1]}, "next": {"each": "divide"}}
    parent = api.publish({"items": each} | FAIL, settings={"remove_failed_payloads": True})
    child, run = api.publish(ECHO, after(parent)), parent.run()
    first = only_run(child)
    assert ok(api.post(f"/runs/{run['id']}/retry?wait=30", json={}))["status"] == "partial_success"
    settled(site)
    assert only_run(child) == first


def test_a_ring_through_a_subflow_is_cut_at_the_same_depth(api):
    parent = api.publish(ECHO)
    call = {"call": {"type": "subflow", "config": {"flow": parent.slug}}}
    child = api.publish(call, after(parent))
    parent.run()
    (failed,) = until(lambda: child.runs(status="error"))
    assert (failed["error"]["code"], len(child.runs())) == ("chain_too_deep", 11)


def test_a_ring_of_linked_flows_cannot_be_published(api):
    first = api.publish(ECHO, slug="first")
    second = api.publish(ECHO, after(first), "second")
    for parent, ring in ((second, "first → second → first"), (first, "first → first")):
        api.draft(ECHO, after(parent), "first")
        assert ring in ok(api.post(f"{first.path}/publish"), 422)["detail"]


def test_a_false_when_is_acknowledged_and_counted_and_makes_no_run(api):
    flow = api.publish(ECHO, {"type": "webhook", "when": "$.request.headers.x-kind == 'push'"})
    for _ in range(2):
        assert ok(flow.deliver({}, {"x-kind": "star"}), 202)["run_id"] is None
    assert ok(flow.deliver({"n": 1}, {"x-kind": "push"}, wait=30), 200) == {"n": 1}
    assert len(flow.runs()) == 1
    assert ok(api.get(f"{flow.path}/trigger"))["filtered"]["count"] == 2
    assert flow.run()["status"] == "success"


def test_a_delivery_is_not_filtered_by_a_version_that_has_been_replaced(api):
    flow = api.publish(ECHO, {"type": "webhook", "config": {"when": "false"}})
    assert ok(flow.deliver())["filtered"]
    api.publish(ECHO, "webhook", flow.slug)
    assert ok(flow.deliver())["run_id"]


def test_a_when_that_gives_no_verdict_is_a_failed_run_that_can_be_rerun(api):
    flow = api.publish(ECHO, on("paid", when="{{ $.trigger.large }}"))
    for payload, code in (({"n": 1}, "missing_value"), ({"large": "yes"}, "expression_error")):
        run = api.ended(*raised(api, "paid", payload))
        assert (run["status"], run["error"]["code"], api.trail(run)) == ("error", code, [])
    assert ok(api.post(f"/runs/{run['id']}/retry", json={}), 409)["code"] == "not_retriable"
    assert ok(api.post(f"/runs/{run['id']}/rerun?wait=30"))["output"] == {"large": "yes"}
    assert ok(api.get(f"{flow.path}/trigger"))["filtered"] is None


def test_a_when_is_checked_before_publishing(api):
    for when, said in (("$.vars.x", "only $.trigger and $.request"), ("1 +", "")):
        (problem,) = api.draft(ECHO, on("paid", when=when)).problems
        assert problem["field"] == "config.when"
        assert said in problem["message"]


def test_typed_inputs_are_checked_before_a_run_exists(api):
    inputs = [
        {"name": "amount", "type": "number", "required": True, "min": 1},
        {"name": "currency", "type": "select", "options": ["EUR", "GBP"], "default": "EUR"},
    ]
    flow = api.publish(ECHO, {"type": "manual", "config": {"inputs": inputs}})
    refused = ok(api.post(f"{flow.path}/runs", json={"amount": 0, "currency": "X"}), 422)
    assert [each["field"] for each in refused["fields"]] == ["amount", "currency"]
    assert flow.runs() == []
    assert flow.run({"amount": 5})["output"] == {"amount": 5, "currency": "EUR"}


def test_accepting_an_invitation_raises_member_joined(api):
    trigger = {"type": "event", "config": {"name": "member.joined"}}
    flow = api.publish('greet: {type: respond, config: {body: "{{ $.trigger }}"}}', trigger)
    joined = httpx.post(api.invite_url, data={"name": "Owner", "password": "a long password"})
    assert joined.status_code == 303
    (run,) = flow.runs()
    assert api.ended(run["id"])["output"] == {"email": api.owner, "name": "Owner", "role": "owner"}


def emit_for_each(name, over):
    each = {"type": "loop", "config": {"over": over}, "next": {"each": "emit"}}
    return {"each": each, "emit": {"type": "emit_event", "config": {"name": name}}}


def listening(harness, steps, name):
    flow = harness.publish(steps, on(name))
    harness.call(set_enabled(harness.scope, flow.slug, True))


def errors_once_quiet(harness):
    """The error code of each of the tenant's runs, once none is open."""
    query = Sql("SELECT status, error FROM runs WHERE solution_id = :id")

    def all_ended():
        rows = harness.call(query.all(harness.scope.db, id=harness.scope.solution.id))
        return all(row["status"] for row in rows) and rows

    return Counter(error and decode_failure(error).code for _, error in until(all_ended))


def test_a_ring_that_fans_out_is_stopped_by_its_breadth(harness, monkeypatch):
    monkeypatch.setattr(chains, "MAX_RETURNS", 20)
    listening(harness, emit_for_each("again", [1, 2, 3, 4, 5]), "again")
    harness.run(emit("again"))
    errors = errors_once_quiet(harness)
    assert errors.keys() == {None, "chain_too_wide"}
    # The start, the first run, its five returns, those that count, and one for each that raced.
    assert 27 <= errors.total() <= 27 + 25


def test_a_fan_out_is_not_counted_even_back_to_its_own_flow(harness, monkeypatch):
    monkeypatch.setattr(chains, "MAX_RETURNS", 2)
    listening(harness, emit_for_each("item", "{{ range($.trigger.n ?? 0) }}"), "item")
    listening(harness, emit_for_each("part", [1, 2]), "item")
    listening(harness, ECHO, "part")
    harness.run(emit("item"), {"n": 5})
    assert errors_once_quiet(harness) == {None: 1 + 6 + 6 + 12}


def rings(flow):
    found = (each for each in flow.problems if each["code"] == "triggers_itself")
    return [
        (each["severity"], each["step"], each["message"].split(": ")[1].split(".")[0])
        for each in found
    ]


def test_a_flow_that_sets_itself_off_is_warned_of(api):
    assert rings(api.draft(emit("x"), on("x"), "own")) == [("warning", "emit", "own → own")]
    assert rings(api.draft(emit("y"), on("x"), "own")) == []
    api.publish(emit("x"), slug="child")
    middle = api.publish(ECHO, on("y"), "middle")
    api.publish({"call": {"type": "subflow", "config": {"flow": "child"}}}, after(middle), "last")
    own = api.draft(emit("y"), on("x"), "own")
    assert rings(own) == [("warning", "emit", "own → middle → last → child → own")]
    assert "triggers_itself" in api.post(f"{own.path}/publish").text
    ok(api.post(f"{middle.path}/disable"))
    assert rings(api.draft(emit("y"), on("x"), "own")) == []


def test_a_flow_that_writes_where_it_watches_is_warned_of(api):
    ok(api.put(f"{api.s}/file-stores/files", json={}))
    watching = {"type": "file", "config": {"store": "files", "pattern": "in/*.csv"}}

    def is_warned(trigger, folder):
        config = {"store": "files", "path": folder + "/{{ uuid() }}.csv", "content": []}
        return bool(rings(api.draft({"write": {"type": "write_file", "config": config}}, trigger)))

    assert [is_warned(watching, "in"), is_warned(watching, "out")] == [True, False]
    assert is_warned(on("file.created"), "out")
