"""An unchanged draft shows no difference, and a replay touches and reveals nothing."""

import secrets
from dataclasses import replace
from datetime import datetime, timedelta
from uuid import UUID

import pytest

from headrace.engine.declarations.registry import step_types
from headrace.engine.expressions.env import Env
from headrace.engine.expressions.library import functions
from headrace.features.replay.recording import Origin, Recording
from headrace.features.replay.replayer import Replayer
from tests.support.api import document, ok, refused
from tests.support.calls import call, loop, parallel, respond
from tests.support.connections import variable
from tests.support.files import Store
from tests.support.forms import MANAGER, asking, outsider
from tests.support.receiver import DROP
from tests.support.replaying import replay, said, verdicts
from tests.support.resources import config_for
from tests.support.servers import block_on
from tests.support.waiting import until
from tests.support.walking import compiled

ALL_DETAIL = {"log": {"file_data": True}}
OUTSIDE = [kind for kind in step_types().values() if kind.calls_out and not kind.sandboxed]


def step(kind, then=None, **config):
    return {"type": kind, "config": config, "next": then or {}}


@pytest.mark.parametrize("kind", OUTSIDE, ids=lambda kind: kind.type)
def test_a_step_that_calls_out_is_answered_from_the_recording_or_not_at_all(
    api, site, receiver, mailbox, kind
):
    it = step(kind.type, **config_for(api, kind, receiver.url, "a password"))
    check = step("condition", {"then": "it"}, test="$.trigger.go")
    flow = api.publish({"check": check, "it": it}, settings=ALL_DETAIL)
    for go in (False,) if kind.type in ("form", "wait") else (False, True):
        flow.run({"go": go})

    def traces():
        ours = "WHERE solution_id = (SELECT f.solution_id FROM flows f WHERE f.slug = $1)"
        tables = ("runs", "flow_versions")
        counts = ", ".join(f"(SELECT count(*) FROM {table} {ours})" for table in tables)
        return site.sql(f"SELECT {counts}", flow.slug), len(receiver.requests)

    before = traces()
    diverted, *unchanged = said(flow, {"steps.check.config.test": "true"})
    assert diverted[-1].endswith("the run did not make this call.") and not any(unchanged)
    assert traces() == before


def test_a_step_that_reaches_out_unannounced_finds_nothing(monkeypatch):
    def sly(config, run):
        return run.platform.db

    monkeypatch.setitem(step_types(), "eval", replace(step_types()["eval"], run=sly))
    graph = compiled(document({"sly": step("eval", expression="1")}))
    named = dict.fromkeys(("id", "server", "tenant", "solution", "flow"), "x")
    origin = Origin(**named, trigger="manual", queued_at="2027-01-05T09:00:00Z")
    recording = Recording(run=origin, payload={}, status="success")
    (finding,) = block_on(Replayer(graph, None).replay(recording)).findings
    assert (finding.kind, finding.step) == ("unknown", "sly")


@pytest.mark.parametrize("use_queued_time", [True, False])
def test_time_and_chance_are_as_they_were(api, receiver, use_queued_time):
    now = {"now": "{{ now() }}", "ids": ["{{ uuid() }}", "{{ uuid() }}"], "run": "{{ $.run }}"}
    steps = {
        "each": loop([1, 2], "send", "nap", concurrency=2, interval="1ms", collect="{{ uuid() }}"),
        "send": call(receiver.url, body=now, policy={"attempts": 2, "backoff_ms": 0}),
        "nap": step("delay", "past", duration="5ms"),
        "past": step("delay", "code", until="{{ now() }}"),
        "code": step("function", "say", code="import random, time\n[random.random(), time.time()]"),
        "say": respond([now, "{{ [$.each, $.nap, $.past, $.code] }}"]),
    }
    receiver.script((429, {}), (200, {}))
    steps["say"]["config"]["body"].append("{{ map(range(5000), n => uuid())[-1] }}")
    flow = api.publish(steps, settings={"use_queued_time": use_queued_time})
    runs = [flow.run() for _ in range(3)]
    assert len({each for run in runs for each in run["output"][0]["ids"]}) == 6
    assert said(flow) == [[]] * 3


def test_every_function_gives_again_what_it_gave(api):
    """After slow work, so that one that read the clock itself would be found out."""
    examples = [each.example for each in functions().values()]
    body = ["{{ sum(range(100000)) }}", *(f"{{{{ {example} }}}}" for example in examples)]
    flow = api.publish({"say": respond(body)}, settings={"use_queued_time": False})
    assert flow.run()["status"] == "success"
    assert said(flow) == [[]]


def test_forms_callbacks_state_and_duplicates_are_as_they_were(api, receiver, mailbox):
    steps = {
        "once": step("dedupe", "count", key="{{ $.trigger.id }}"),
        "count": step("state", "start", action="increment", key="n"),
        "start": call(receiver.url, then="job", body="{{ callback_url('job') }}"),
        "job": step("wait", "show", key="job"),
        "show": step("viewport", "ask", title="Job", content="{{ $.job.body }}"),
        **asking({"yes": "answer"}, buttons=["yes", "no"]),
        "answer": respond("{{ [$.count, $.job, $.ask, $.show.url] }}"),
    }
    flow = api.publish(steps)
    run_id = flow.start({"id": 1})
    receiver.has(1)
    callback = receiver.requests[0].json
    ok(outsider.post(callback, json={"done": True}))
    outsider.post(mailbox.wait_for(MANAGER).link, data={"$button": "yes"})
    view = api.ended(run_id)["output"][-1]
    assert flow.run({"id": 1})["status"] == "duplicate"
    assert said(flow) == [[], []]
    assert (
        "no longer has"
        in said(flow, {"steps.ask.config.buttons": ["no"], "steps.ask.next": {"no": "answer"}})[0][
            -1
        ]
    )
    assert verdicts(
        flow, {"steps.once.next": {"done": "count", "duplicate": "say"}, "steps.say": respond(1)}
    ) == ["same", "unknown"]

    shown = str(replay(flow, {"steps.start.config.body": 1, "steps.answer.config.body": 1}))
    shown += api.get(f"/runs/{run_id}/case").text
    for address in (callback, view):
        start, _, secret = address.rpartition("/")
        assert f"{start}/hidden" in shown and secret not in shown


def test_what_cannot_be_had_again_is_not_blamed_on_the_draft(api):
    flow = api.publish({"say": respond("{{ hash(callback_url('job')) }}")})
    flow.run()
    (run,) = replay(flow)
    assert (
        run["verdict"] == "unknown" and "even on its own version" in run["findings"][0]["message"]
    )


def test_races_and_failures_end_as_they_did(api, receiver):
    receiver.answer = lambda got: (400 if got.path == "/bad" else 200, got.path)
    receiver.hold(lambda got: got.path == "/slow")
    racing = {
        "both": parallel("a", "b"),
        "a": call(receiver.url + "/{{ $.trigger.a }}", "GET", "first"),
        "b": call(receiver.url + "/{{ $.trigger.b }}", "GET", "first"),
        "first": step("join", "say", mode="any"),
        "say": respond("{{ keys($.first) }}") | {"next": "stop"},
        "stop": step("terminate", status="success", message="Enough"),
    }
    flow = api.publish(racing)
    pairs = [("slow", "fast"), ("fast", "slow"), ("slow", "bad")]
    assert [flow.run({"a": a, "b": b})["output"] for a, b in pairs] == [["b"], ["a"], None]
    assert said(flow) == [[]] * 3


def test_retried_set_aside_and_unresolved_runs_are_as_they_ended(api, receiver):
    steps = {
        "each": loop("{{ $.trigger.file }}", "send", "last"),
        "send": call(receiver.url, body="{{ [$.each.item, uuid()] }}"),
        "last": call(receiver.url, body="{{ $.each.failed }}"),
    }
    flow = api.publish(steps, settings={"remove_failed_payloads": True})
    payload, good, bad = {"file": Store(api).put("a.csv", b"n\n1\n2\n")}, (200, {}), (400, {})
    statuses = []
    for script in ([bad, good], [good, good, DROP], [good, good, bad, good]):
        receiver.script(*script)
        statuses.append((run := flow.run(payload))["status"])
    ok(api.post(f"/runs/{run['id']}/retry"))
    assert [*statuses, api.ended(run["id"])["status"]] == [
        "partial_success",
        "error",
        "error",
        "success",
    ]
    assert said(flow) == [[]] * 3


def test_what_the_trail_did_not_keep_is_never_the_same_and_never_shown(api, receiver, mailbox):
    private = "{{ $.trigger.a }}{{ $.trigger.a }}"
    mail = step("send_email", to=MANAGER, subject="Hello", text=private)
    for steps, settings, cause in [
        ({"it": respond(1)}, {"save_on": ["error"]}, "save_on leaves out success"),
        ({"it": call(receiver.url, body=private)}, {"log": {"http": False}}, "log.http off"),
        ({"it": mail}, {"log": {"transport": False}}, "log.transport off"),
    ]:
        flow = api.publish(steps, settings=settings)
        run = flow.run({"a": "Zz"})
        (replayed,) = replay(flow)
        assert replayed["verdict"] == "unknown" and cause in replayed["findings"][-1]["message"]
        assert "ZzZz" not in str(replayed)
        assert cause in refused(api.get(f"/runs/{run['id']}/case"), 409)

    flow = api.publish({"it": step("delay", duration="1d")})
    run_id = api.reaches(flow.start(), "waiting")["id"]
    refused(api.get(f"/runs/{run_id}/case"), 409, "run_open")
    ok(api.post(f"/runs/{run_id}/cancel"))
    assert until(lambda: said(flow)) == [["The recording stops short. The run was cancelled."]]


def test_a_secret_stays_a_marker(api, receiver):
    variable(api, "key", "Planted7Canary9", secret=True)
    receiver.answer = lambda received: (200, received.headers["key"])
    send = call(receiver.url, then="say", headers={"key": "SECRET::key::/{{ $.trigger.n }}"})
    flow = api.publish({"send": send, "say": respond("{{ $.send.body }}")})
    run = flow.run({"n": 1})
    assert said(flow) == [[]]
    edits = {"steps.send.config.headers.key": "SECRET::key::", "steps.say.config.body": 1}
    shown = str(replay(flow, edits)) + api.get(f"/runs/{run['id']}/case").text
    assert "SECRET::key::/1" in shown and "Canary" not in shown


def test_a_case_masks_credentials_that_came_from_outside_unless_the_flow_needs_them(api, receiver):
    variable(api, "was_plain", "Canary-variable")
    cookie = {"set-cookie": "sid=Canary-cookie; Path=/"}
    receiver.answer = lambda received: (200, {"access_token": "Canary-token"}, cookie)
    headers = {
        "authorization": "Bearer {{ $.login.body.access_token }}",
        "cookie": "{{ split($.login.headers.set-cookie, ';')[0] }}",
    }
    steps = {
        "login": call(receiver.url, then="send"),
        "send": call(receiver.url, then="say", headers=headers),
        "say": respond("{{ length($.trigger.page_token) }}"),
    }
    flow = api.publish(steps, "webhook")
    sent = {"password": "Canary-payload", "page_token": "the-second-page"}
    run_id = flow.deliver(sent, wait=30, token="Canary-query").headers["x-run-id"]
    variable(api, "was_plain", "Canary-variable", secret=True)
    case = api.get(f"/runs/{run_id}/case").text
    assert "Canary" not in case
    assert "Bearer [secret]" in case and "page_token: the-second-page" in case


def test_no_two_random_ids_are_alike_in_passes_calls_steps_or_reruns(api, receiver):
    two = ["{{ uuid() }}", "{{ uuid() }}"]
    steps = {
        "each": loop([1, 2, 3], "send", "many", concurrency=3, collect=two),
        "send": call(receiver.url, body=two),
        # Long enough to give way and be done again in a thread.
        "many": step("map", "say", over="{{ range(3000) }}", value="{{ map(range(3), uuid()) }}"),
        "say": respond(["{{ $.each.results }}", "{{ $.many }}", [two]]),
    }
    first = api.run(steps)
    again = api.ended(ok(api.post(f"/runs/{first['id']}/rerun"))["id"])
    lists = [each for run in (first, again) for part in run["output"] for each in part]
    ids = [each for some in lists + [sent.json for sent in receiver.requests] for each in some]
    assert len(set(ids)) == len(ids) == 2 * (6 + 6 + 9000 + 2)
    assert {UUID(each).version for each in ids} == {4}


def test_random_ids_follow_from_nothing_but_the_system_s_randomness(monkeypatch):
    assert Env({}).random_bytes() != Env({}).random_bytes()
    asked = []
    monkeypatch.setattr(secrets, "token_hex", lambda size: asked.append(size) or "fixed")
    assert Env({}).random_bytes() == Env({}).random_bytes() and asked == [16, 16]


def test_clock_is_when_each_step_began(api):
    steps = {
        "before": step("eval", "nap", expression="[now(), clock()]"),
        "nap": step("delay", "say", duration="20ms"),
        "say": respond("{{ [$.before[0], $.before[1], $.nap.resumed_at, clock(), clock()] }}"),
    }
    queued, before, resumed, after, again = map(datetime.fromisoformat, api.run(steps)["output"])
    assert queued <= before < after == again and after >= resumed - timedelta(milliseconds=2)
