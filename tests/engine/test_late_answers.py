"""A write that is still in flight when its run ends, and how it then turns out."""

from tests.support.api import ok
from tests.support.calls import call, failure, paths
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
