"""Retry, Rerun and Cancel for a selection of runs."""

import pytest

from tests.support.api import at_once, ok
from tests.support.history import counted

DIVIDE = "divide: {type: eval, config: {expression: '1 / $.trigger.n'}}"


def bulk(flow, action, **selection):
    return ok(flow.api.post(f"{flow.path}/runs/bulk", json={"action": action} | selection))


def test_a_filter_selects_only_the_runs_that_the_action_applies_to(api):
    flow, other = api.publish(DIVIDE), api.publish(DIVIDE)
    ids = [flow.run({"n": n, "tag": tag})["id"] for n, tag in ((0, "x1"), (1, "x1"), (0, "x2"))]
    other.run({"n": 0})
    for action, wanted, selected in [
        ("retry", {}, [ids[0], ids[2]]),
        ("retry", {"q": "x2"}, [ids[2]]),
        ("retry", {"status": "success"}, []),
        ("rerun", {"q": "x1", "version": 1}, ids[:2]),
        ("cancel", {}, []),
    ]:
        assert bulk(flow, action, filter=wanted, dry_run=True)["remaining"] == selected
    assert [run["attempt"] for run in flow.runs()] == [1, 1, 1]
    assert bulk(flow, "rerun", filter={}) == {"done": 3, "refused": [], "remaining": []}
    assert len(flow.runs()) == 6


def test_retried_runs_are_counted_once_by_how_they_ended_last(api, site):
    flow = api.publish(DIVIDE)
    ids = [flow.run({"n": n})["id"] for n in (0, 0, 0, 1)]
    counted(site)
    api.draft(DIVIDE.replace("/", "+"), slug=flow.slug)
    ok(api.post(f"{flow.path}/publish"))
    assert bulk(flow, "retry", ids=ids[:1])["done"] == 1
    outcome = bulk(flow, "retry_current", ids=ids[1:] * 2)
    assert outcome["done"] == 2
    assert [(each["id"], each["code"]) for each in outcome["refused"]] == [
        (ids[3], "not_retriable")
    ]
    assert [api.ended(each)["status"] for each in ids] == ["error", *["success"] * 3]
    counted(site)
    found = ok(api.get(f"{flow.path}/analytics"))
    assert (found["statuses"], found["errors"][0]["runs"]) == ({"success": 3, "error": 1}, 1)
    assert (found["steps"][0]["succeeded"], found["steps"][0]["failed"]) == (3, 1)


def test_held_runs_are_cancelled_together(api, site):
    flow = api.publish(DIVIDE)
    ok(api.post(f"{flow.path}/pause"))
    ids = [flow.start() for _ in range(20)]
    (queued,) = ok(api.get(f"{api.s}/overview"))["flows"][0]["queued"]
    assert queued["runs"] == 20 and "paused" in queued["reason"]
    with site.tenant() as outsider:
        tried = ok(outsider.post(f"{outsider.s}/runs/bulk", json={"action": "cancel", "ids": ids}))
        assert {each["code"] for each in tried["refused"]} == {"not_found"} and not tried["done"]
    assert bulk(flow, "cancel", filter={"status": "queued"})["done"] == 20
    assert {api.ended(each)["status"] for each in ids} == {"cancelled"}


@pytest.mark.parametrize(
    "selection", [{}, {"filter": {"stauts": "error"}}, {"filter": {"status": "eror"}}]
)
def test_a_missing_or_mistyped_selection_is_refused(api, selection):
    assert api.post(f"{api.s}/runs/bulk", json={"action": "rerun"} | selection).status_code == 422


def test_cancelled_runs_and_tests_are_started_again_only_if_the_filter_names_them(api):
    flow = api.publish(DIVIDE)
    failed, fine = (flow.run({"n": n})["id"] for n in (0, 1))
    test = ok(api.post(f"{flow.path}/test?wait=20", json={"payload": {"n": 0}}))["id"]
    ok(api.post(f"{flow.path}/pause"))
    cancelled = ok(api.post(f"/runs/{flow.start()}/cancel"))["id"]
    api.ended(cancelled)
    every = [failed, fine, test, cancelled]
    for action, wanted, selected in [
        ("retry", {}, [failed]),
        ("retry_current", {"status": "ended"}, [failed]),
        ("retry", {"status": "error"}, [failed]),
        ("retry", {"status": "cancelled"}, [cancelled]),
        ("retry", {"test": True}, [test]),
        ("retry", {"trigger": "test"}, [test]),
        ("rerun", {}, [failed, fine, cancelled]),
        ("cancel", {}, []),
    ]:
        for ticked in (None, every):
            found = bulk(flow, action, filter=wanted, ids=ticked, dry_run=True)["remaining"]
            assert found == selected, (action, wanted)
    named = bulk(flow, "retry", ids=every, dry_run=True)
    assert named["remaining"] == [failed, test, cancelled]
    assert [(each["id"], each["code"]) for each in named["refused"]] == [(fine, "not_retriable")]
    assert bulk(flow, "cancel", ids=every, dry_run=True)["remaining"] == []


@pytest.mark.parametrize(
    ("path", "body", "attempts"),
    [
        ("{flow}/runs/bulk", {"action": "rerun", "filter": {}}, [1, 1]),
        ("{flow}/runs/bulk", {"action": "retry", "filter": {}}, [2]),
        ("{flow}/runs/bulk", {"action": "retry_current", "filter": {}}, [2]),
        ("/runs/{run}/rerun", {}, [1, 1]),
        ("/runs/{run}/retry", {}, [2]),
    ],
)
def test_a_request_that_is_repeated_with_its_key_acts_once(api, path, body, attempts):
    flow = api.publish(DIVIDE)
    url = path.format(flow=flow.path, run=flow.run({"n": 0})["id"])

    def send(key):
        ok(api.post(url, json=body, headers={"Idempotency-Key": key}))

    def settled():
        return [api.ended(run["id"])["attempt"] for run in flow.runs()]

    at_once(4, lambda _: send("first"))
    assert settled() == attempts
    send("first")
    assert settled() == attempts
    send("second")
    assert sum(settled()) > sum(attempts)
