"""Lists of runs and their filters."""

from datetime import UTC, datetime

import pytest

from tests.support.api import ok
from tests.support.history import add_history, counted

DIVIDE = "divide: {type: eval, config: {expression: '1 / $.trigger.n'}}"


def ids(runs):
    return [run["id"] for run in runs]


def test_each_filter_admits_only_its_runs(api, site):
    flow, other = api.publish(DIVIDE, "webhook"), api.publish(DIVIDE)
    first = flow.run({"n": 1, "who": "Ärger (100%)"})
    failed = flow.run({"n": 0, "who": 'a "quoted" \0'})
    between = datetime.now(UTC).isoformat()
    api.draft(DIVIDE.replace("1 /", "2 /"), "webhook", flow.slug)
    ok(api.post(f"{flow.path}/publish"))
    hooked = api.ended(flow.deliver({"n": 9007199254740993}).json()["run_id"])
    test = ok(api.post(f"{flow.path}/test?wait=20", json={"payload": {"n": 1}}))
    elsewhere = other.run({"n": 0})
    for wanted, runs in [
        ({}, [test, hooked, failed, first]),
        ({"status": "error"}, [failed]),
        ({"status": "success"}, [test, hooked, first]),
        ({"status": "open"}, []),
        ({"version": 1}, [failed, first]),
        ({"version": 1, "status": "success"}, [first]),
        ({"version": 3}, []),
        ({"trigger": "webhook"}, [hooked]),
        ({"trigger": "test"}, [test]),
        ({"since": between}, [test, hooked]),
        ({"until": between, "since": "1h"}, [failed, first]),
        ({"q": "äRGER (100%"}, [first]),
        ({"q": '"quoted" \0'}, [failed]),
        ({"q": "9007199254740993"}, [hooked]),
        ({"q": ".*"}, []),
        ({"q": failed["id"]}, [failed]),
        ({"q": elsewhere["id"]}, []),
    ]:
        assert ids(flow.runs(**wanted)) == ids(runs), wanted
        assert ids(flow.runs(**wanted, limit=1)) == ids(runs), wanted
    assert ids(api.every(f"{api.s}/runs", status="error")) == ids([elsewhere, failed])
    with site.tenant() as outsider:
        assert outsider.every(f"{outsider.s}/runs", q=failed["id"]) == []


def test_open_runs_are_listed_by_what_they_are_doing(api, receiver):
    receiver.hold()
    waiting = api.publish("pause: {type: delay, config: {duration: 1h}}").start()
    running = api.publish(
        {"get": {"type": "http_request", "config": {"url": receiver.url}}}
    ).start()
    api.reaches(waiting, "waiting")
    receiver.has(1)
    found = {each: ids(api.every(f"{api.s}/runs", status=each)) for each in ("waiting", "running")}
    assert found == {"waiting": [waiting], "running": [running]}
    assert ids(api.every(f"{api.s}/runs", status="open")) == [running, waiting]
    assert api.every(f"{api.s}/runs", status="queued") == []


def test_rare_runs_are_found_among_many(api, site):
    flow = api.publish(DIVIDE)
    add_history(site, flow.run({"n": 1}), 6000, days=20)
    counted(site)
    rows = site.sql(
        "SELECT r.id::text, trigger, status FROM runs r JOIN flows f ON f.id = flow_id "
        "WHERE f.slug = $1 ORDER BY r.id DESC",
        flow.slug,
    )
    scheduled = [row["id"] for row in rows if row["trigger"] == "schedule"]
    assert len(scheduled) == 6
    assert ids(flow.runs(trigger="schedule", limit=2)) == scheduled
    assert ids(api.every(f"{api.s}/runs", trigger="schedule")) == scheduled
    assert ids(flow.runs(status="success")) == [r["id"] for r in rows if r["status"] == "success"]
    assert len(flow.runs(q="order-5999-")) == 1
    assert ok(api.get(f"{flow.path}/runs?trigger=form")) == {"items": [], "next": None}


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("status=fine", "invalid_status"),
        ("version=x", "invalid_version"),
        ("trigger=%00", "invalid_trigger"),
        ("since=2027-13-01", "invalid_time"),
        ("until=soon", "invalid_time"),
        ("cursor=1", "invalid_cursor"),
        ("q=" + "x" * 201, "invalid_text"),
    ],
    ids=lambda value: value[:16],
)
def test_a_bad_filter_is_refused_by_name(api, query, code):
    answer = api.get(f"{api.s}/runs?{query}")
    assert (answer.status_code, answer.json()["code"]) == (422, code)
