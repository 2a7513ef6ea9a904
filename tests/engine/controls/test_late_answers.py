"""A write that is still in flight when its run ends, and how it then turns out."""

from types import SimpleNamespace

from headrace.engine.declarations.outcomes import Entry
from headrace.features.monitoring.step_history import StepHistory
from tests.support.api import ok
from tests.support.calls import call, failure, loop, paths
from tests.support.receiver import DROP
from tests.support.waiting import until


def cancelled_in_flight(api, receiver, answer):
    """Gives the run and its write's item, once that late answer is in the trail."""
    receiver.script(answer, (200, {}))
    receiver.hold()
    steps = {"pay": call(f"{receiver.url}/pay", then="ship"), "ship": call(f"{receiver.url}/ship")}
    run_id = api.publish(steps).start()
    receiver.has(1)
    run = ok(api.post(f"/runs/{run_id}/cancel"))
    receiver.released.set()
    until(lambda: api.steps(run)["pay"]["error"])
    return api.ended(run_id), api.steps(run)["pay"]


def test_a_write_that_loses_its_answer_after_the_end_can_be_decided(api, receiver):
    run, pay = cancelled_in_flight(api, receiver, DROP)
    assert (run["unresolved"], pay["outlet"]) == (1, None)
    assert [item["step"] for item in api.every(f"/runs/{run['id']}/unresolved")] == ["pay"]
    run = ok(api.post(f"/runs/{run['id']}/resolve?wait=30", json={"resolution": "resend"}))
    assert (run["status"], paths(receiver)) == ("success", ["/pay", "/pay", "/ship"])


def test_a_write_that_is_refused_after_the_end_is_sent_by_the_first_retry(api, receiver):
    run, pay = cancelled_in_flight(api, receiver, (400, {}))
    assert (failure(run), pay["outlet"]) == (("cancelled", "cancelled", 0), None)
    run = ok(api.post(f"/runs/{run['id']}/retry?wait=30"))
    assert (run["status"], paths(receiver)) == ("success", ["/pay", "/pay", "/ship"])


def test_writes_that_are_answered_along_with_a_failure_are_shown_as_succeeded(api, receiver):
    receiver.answer = lambda received: (400 if received.json % 10 == 0 else 200, {})
    receiver.hold()
    pay = call(receiver.url, body="{{ $.each.index }}")
    each = loop("{{ range(30) }}", "pay", concurrency=30)
    run_id = api.publish({"each": each, "pay": pay}).start()
    receiver.has(30)
    receiver.released.set()
    until(lambda: not api.ended(run_id)["unresolved"])
    items = api.every(f"/runs/{run_id}/steps", step="pay")
    shown = sorted((*item["iteration"], item["status"], item["sends"]) for item in items)
    assert shown == [(n, "success" if n % 10 else "error", 1) for n in range(30)]


def test_a_stored_note_that_an_answered_write_is_unknown_is_passed_over():
    history = StepHistory(SimpleNamespace(attempt=1))
    entries = [
        Entry("pay", (), "sending", outcome_unknown=True),
        Entry("pay", (), "success"),
        Entry("pay", (), "unknown", derived=True),
    ]
    history.add_piece(0, entries)
    latest = [e.status for index, e in enumerate(entries) if history.is_latest((0, index), e)]
    assert (latest, history.sends, history.states()) == (
        ["success"],
        {"pay": 1},
        {"pay": {"success": 1}},
    )
