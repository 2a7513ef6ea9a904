"""A run followed as server-sent events."""

import asyncio
import json

from headrace.base.change_poller import ChangePoller
from headrace.base.fair_share import FairShare
from headrace.features.monitoring import events as run_events
from headrace.web.http.request_share import PLACE, Place, count_as_stream
from tests.support.waiting import until

STEPS = """
first: {type: eval, config: {expression: "1"}, next: lines}
lines: {type: loop, config: {over: "{{ range($.trigger.n) }}", limit: 9000}, next: {each: one, done: last}}
one: {type: eval, config: {expression: "$.lines.item"}}
last: {type: eval, config: {expression: "2"}}
"""  # noqa: E501


def listen(api, run_id, after=None):
    headers = {"last-event-id": after} if after else {}
    with api.stream("GET", f"/runs/{run_id}/events", headers=headers) as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        event = {}
        for line in stream.iter_lines():
            name, _, value = line.partition(": ")
            if line:
                event[name] = json.loads(value) if name == "data" else value
            elif "event" in event:
                yield event
                event = {}


def steps_in(events):
    return [(e["data"]["step"], *e["data"]["iteration"]) for e in events if e["event"] == "step"]


def test_an_ended_run_is_told_whole_and_resumes_after_any_event(api):
    run = api.run(STEPS, {"n": 2})
    events = list(listen(api, run["id"]))
    assert steps_in(events) == [("first",), ("one", 0), ("one", 1), ("lines",), ("last",)]
    assert [event["event"] for event in events[-2:]] == ["run", "end"]
    assert events[-1]["data"]["marks"]["one"] == {"state": "success", "label": "2 done"}
    for heard in range(5):
        rest = listen(api, run["id"], events[heard]["id"])
        assert steps_in(rest) == steps_in(events)[heard + 1 :]


def test_a_huge_loop_is_told_as_counts(api):
    events = list(listen(api, api.run(STEPS, {"n": 9000})["id"]))
    told = steps_in(events)
    assert told == [("first",), *(("one", n) for n in range(500)), ("lines",), ("last",)]
    assert events[-1]["data"]["marks"]["one"]["label"] == "9,000 done"


def test_an_open_run_is_followed_to_its_end(api):
    run_id = api.publish("""
        first: {type: eval, config: {expression: "1"}, next: pause}
        pause: {type: delay, config: {duration: 1h}}
    """).start()
    events = listen(api, run_id)
    waiting = next(e["data"] for e in events if e["data"]["status"] == "waiting")
    assert waiting["marks"]["pause"]["state"] == "waiting"
    api.post(f"/runs/{run_id}/cancel")
    rest = list(events)
    assert steps_in(rest) == [("pause",)]
    assert (rest[-1]["event"], rest[-1]["data"]["status"]) == ("end", "cancelled")


def test_a_made_up_event_id_is_refused(api):
    run = api.run(STEPS, {"n": 0})
    answer = api.get(f"/runs/{run['id']}/events", headers={"last-event-id": "x"})
    assert (answer.status_code, answer.json()["code"]) == (422, "invalid_cursor")


def test_a_server_that_stops_closes_its_streams(new_site):
    site = new_site()
    server = site.serve()
    with site.tenant() as api:
        events = listen(api, api.publish("pause: {type: delay, config: {duration: 1h}}").start())
        next(events)
        server.stop()
        assert "end" not in [event["event"] for event in events]


def test_idle_streams_read_nothing_and_still_hear_of_a_change_that_nobody_announces(
    harness, monkeypatch
):
    run_id = harness.publish("pause: {type: delay, config: {duration: 1h}}").start()
    harness.reaches(run_id, "waiting")
    reads, polls, statuses = [], [], []
    get_run, read = run_events.get_run, ChangePoller._read
    monkeypatch.setattr(run_events, "get_run", lambda *given: reads.append(1) or get_run(*given))
    monkeypatch.setattr(ChangePoller, "_read", lambda self: polls.append(1) or read(self))

    async def follow():
        async for event in run_events.stream(
            harness.engine, harness.scope, run_id, "", False, bool
        ):
            statuses.append(event.data["status"])
            if event.data["status"] == "queued":
                return

    async def follow_many():
        return [asyncio.create_task(follow()) for _ in range(20)]

    streams = harness.call(follow_many())
    until(lambda: len(reads) == 40)
    polled = len(polls)
    until(lambda: len(polls) >= polled + 2)
    assert len(reads) == 40
    block = "UPDATE open_runs SET state = 'blocked' WHERE id = $1"
    harness.call(harness.scope.db.execute(block, run_id))
    until(lambda: all(each.done() for each in streams))
    assert statuses == ["waiting"] * 20 + ["queued"] * 20


def test_streams_take_none_of_the_places_for_requests(harness):
    requests, tenant_id = FairShare(1), harness.scope.tenant.id

    async def open_stream():
        PLACE.set(place := Place(requests, "request"))
        place.move_to(tenant_id)
        count_as_stream(harness.engine.platform, tenant_id)
        return place

    places = [harness.call(open_stream()) for _ in range(3)]
    assert (requests.free, sum(places[0].share.held.values())) == (1, 3)
    for place in places:
        place.leave()
    assert not places[0].share.held
