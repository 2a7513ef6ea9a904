"""Retry, Rerun and the pages take account of a run's parents and children."""

import html

import pytest

from tests.support.api import ok, refused
from tests.support.calls import call, paths, respond
from tests.support.pages import page_client
from tests.support.receiver import DROP
from tests.support.waiting import until


def calls(flow, then=None, **config):
    return {"type": "subflow", "config": {"flow": flow.slug} | config, "next": then or {}}


def bulk(api, action, *runs, **fields):
    body = {"action": action, "ids": [run["id"] for run in runs]} | fields
    return ok(api.post(f"{api.s}/runs/bulk", json=body))


def codes(outcome):
    return {each["id"]: each["code"] for each in outcome["refused"]}


def decide(api, run, resolution, **fields):
    return api.post(f"/runs/{run['id']}/resolve?wait=30", json={"resolution": resolution} | fields)


def last_run(flow):
    return flow.api.ended(until(flow.runs)[0]["id"])


@pytest.fixture
def pay(api, receiver):
    return api.publish({"pay": call(receiver.url + "/pay")})


@pytest.fixture
def page_of(api):
    with page_client(api) as pages:
        yield lambda path: html.unescape(pages.get(path).raise_for_status().text)


@pytest.mark.parametrize("wait", [True, False])
def test_bulk_rerun_leaves_out_a_run_whose_ancestor_is_selected(api, receiver, pay, wait):
    receiver.script((500, {}), (200, {}))
    top = api.publish({"order": calls(api.publish({"charge": calls(pay, wait=wait)}))})
    run, child = top.run(), last_run(pay)
    assert bulk(api, "rerun", run, child, dry_run=True)["remaining"] == [run["id"]]
    outcome = bulk(api, "rerun", run, child)
    assert (outcome["done"], codes(outcome)) == (1, {child["id"]: "parent_selected"})
    until(lambda: len(pay.runs()) == 2)
    assert (last_run(pay)["status"], paths(receiver)) == ("success", ["/pay"] * 2)


@pytest.mark.parametrize(
    ("resolution", "warning"), [(None, "may already have happened"), ("dropped", "not to be sent")]
)
def test_an_unresolved_or_dropped_write_is_rerun_only_by_itself_and_by_name(
    api, receiver, pay, page_of, resolution, warning
):
    receiver.script(DROP)
    run, child = api.run({"order": calls(pay)}), last_run(pay)
    if resolution:
        ok(decide(api, child, resolution))
    for each in (run, child):
        api.ended(each["id"])
        for dry_run in (True, False):
            assert codes(bulk(api, "rerun", each, dry_run=dry_run)) == {
                each["id"]: "write_withheld"
            }
        assert f"{warning}, and a rerun sends it" in page_of(f"runs/{each['id']}")
    assert paths(receiver) == ["/pay"]


@pytest.mark.parametrize("handler", ["write", "respond", "write two runs up"])
def test_no_retry_takes_a_child_whose_parent_has_gone_on(api, receiver, pay, page_of, handler):
    receiver.script((500, {}), (200, {}))
    called = api.publish({"charge": calls(pay)}) if handler.endswith("up") else pay
    sorry = respond("sorry") if handler == "respond" else call(receiver.url + "/sorry")
    api.run({"order": calls(called, {"error": "sorry"}), "sorry": sorry})
    child = last_run(pay)
    for dry_run in (True, False):
        assert codes(bulk(api, "retry", child, dry_run=dry_run)) == {child["id"]: "already_used"}
    for body in ({}, {"current_version": True}, {"resolution": "resend"}):
        refused(api.post(f"/runs/{child['id']}/retry", json=body), 409, "already_used")
    page = page_of(f"runs/{child['id']}")
    assert "has gone on without it" in page and 'id="retry"' not in page
    assert paths(receiver).count("/pay") == 1


def test_auto_retry_of_a_child_ends_when_its_parent_goes_on(api, receiver):
    receiver.script((500, {}), (200, {}))
    settings = {"auto_retry": {"retries": 1, "wait": "2h"}}
    pay = api.publish({"pay": call(receiver.url + "/pay")}, settings=settings)
    order = calls(pay, {"error": "sorry"}, deadline="3s")
    run_id = api.publish({"order": order, "sorry": call(receiver.url + "/sorry")}).start()
    assert api.ended(run_id)["status"] == "success"
    child = last_run(pay)
    assert child["status"] == "cancelled"
    refused(api.post(f"/runs/{child['id']}/retry"), 409, "already_used")
    assert paths(receiver) == ["/pay", "/sorry"]


def test_retry_of_a_child_says_that_its_parent_stays_stopped(api, receiver, pay, page_of):
    receiver.script((500, {}), (200, {}))
    run = api.run({"order": calls(pay, "ship"), "ship": call(receiver.url + "/ship")})
    child = last_run(pay)
    assert bulk(api, "retry", child, dry_run=True)["parents_to_retry"] == [run["id"]]
    assert "parents_to_retry" not in bulk(api, "retry", run, child, dry_run=True)
    assert "does not carry on" in page_of(f"runs/{child['id']}")
    for each in (child, run):
        assert ok(api.post(f"/runs/{each['id']}/retry?wait=30"))["status"] == "success"
    assert paths(receiver) == ["/pay", "/pay", "/ship"]


def test_needs_attention_names_the_write_and_its_cancelled_parent(api, receiver, pay, page_of):
    def cancel_and_lose(received):
        ok(api.post(f"/runs/{last_id()}/cancel"))
        return DROP

    def last_id():
        return parent.runs()[0]["id"]

    receiver.answer = cancel_and_lose
    parent = api.publish({"order": calls(pay)}, settings={"run_title": "Order {{ 2 }}"})
    parent.run()
    until(lambda: last_run(pay)["unresolved"])
    page = page_of("attention")
    assert f'/runs/{last_id()}"' in page and "Cancelled" in page
    assert f"Order 2 ({parent.slug}) was cancelled, and will go on." in page
    assert f"Leave the write of pay in Run {last_run(pay)['id'][-8:]} unsent?" in page


def test_send_after_all_is_not_offered_once_a_parent_has_written(api, receiver, pay, page_of):
    receiver.script(DROP, (200, {}))
    run = api.run({"order": calls(pay, {"error": "sorry"}), "sorry": call(receiver.url)})
    ok(decide(api, child := last_run(pay), "dropped"))
    assert api.ended(run["id"])["status"] == "success"
    page = page_of(f"runs/{child['id']}/decisions")
    assert "'sorry' has written" in page and "Send after all" not in page
    refused(decide(api, child, "send_after_all"), 409, "already_used")


def test_a_parent_that_lacks_a_given_value_points_to_the_child(api, receiver, page_of):
    receiver.script(DROP)
    pay = api.publish({"pay": call(receiver.url, then="out"), "out": respond("{{ $.pay.body }}")})
    run = api.run({"order": calls(pay, "out"), "out": respond("{{ $.order.output.id }}")})
    ok(decide(api, child := last_run(pay), "happened", output={"body": {}}))
    assert api.ended(run["id"])["error"]["code"] == "missing_value"
    assert f'{child["id"]}">the child run' in page_of(f"runs/{run['id']}")
    ok(decide(api, child, "corrected", output={"body": {"id": 7}}))
    assert api.ended(run["id"])["output"] == 7


def test_advice_does_not_point_to_a_hidden_trail(api, receiver, page_of):
    receiver.script((500, {}))
    run = api.run({"pay": call(receiver.url)}, settings={"save_on": ["success"]})
    page = page_of(f"runs/{run['id']}")
    assert "If the fault was" in page and "output has" not in page and "were not kept" not in page
