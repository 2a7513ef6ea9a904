"""What a person decides about a write is what happens."""

import json

import pytest

from tests.support.api import ok, refused
from tests.support.calls import call, failure, loop, parallel, paths, respond
from tests.support.receiver import DROP
from tests.support.waiting import until

SET_ASIDE = {"remove_failed_payloads": True}
NOT_SENT = ("error", "not_sent", 0)


def lose(receiver, times=1, then=(200, {"id": "real"})):
    """The first payments get no answer."""
    left = [DROP] * times
    receiver.answer = lambda got: (
        (left.pop() if left else then) if got.path == "/pay" else (200, {})
    )


def decide(api, run, resolution, **fields):
    given = {"resolution": resolution} | fields
    return api.post(f"/runs/{run['id']}/resolve?wait=30", json=given)


def retry(api, run, **fields):
    return ok(api.post(f"/runs/{run['id']}/retry?wait=30", json=fields))


def sends(api, run, which="unresolved"):
    return [item["send"] for item in api.every(f"/runs/{run['id']}/{which}")]


def bodies(receiver, path):
    return [request.json for request in receiver.requests if request.path == path]


def calls(flow, then=None, **given):
    return {"type": "subflow", "config": {"flow": flow.slug, "input": given}, "next": then or {}}


def mapped(value, then):
    return {"type": "map", "config": {"value": value}, "next": then}


@pytest.fixture
def to(receiver):
    return lambda path, then=None, body=None: call(receiver.url + path, then=then, body=body or {})


def test_dont_send_outlasts_other_answers_and_every_retry(api, receiver, to):
    lose(receiver, 2)
    steps = {"each": loop(["a", "b"], "pay"), "pay": to("/pay", body="{{ $.each.item }}")}
    flow = api.publish(steps, settings=SET_ASIDE)
    run = flow.run()
    first, second = sends(api, run)
    ok(decide(api, run, "dropped", send=first))
    assert ok(decide(api, run, "happened", send=second))["status"] == "partial_success"
    assert retry(api, run, resolution="resend", current_version=True)["attempt"] == 3
    assert ok(api.post(f"{flow.path}/runs/bulk", json={"action": "retry", "ids": [run["id"]]}))
    assert api.ended(run["id"])["attempt"] == 4
    (failed,) = api.every(f"/runs/{run['id']}/failed-payloads")
    assert (failed["item"], failed["error"]["code"]) == ("a", "not_sent")
    assert bodies(receiver, "/pay") == ["a", "b"]
    assert ok(decide(api, run, "send_after_all", send=first))["status"] == "success"
    assert bodies(receiver, "/pay") == ["a", "b", "a"]


def test_dont_send_fails_the_run_and_auto_retry_leaves_it(api, receiver, to):
    lose(receiver)
    run = api.run({"pay": to("/pay")}, settings={"auto_retry": {"wait": 0}})
    run = retry(api, run, resolution="dropped")
    assert (failure(run), run["attempt"], paths(receiver)) == (NOT_SENT, 2, ["/pay"])


@pytest.mark.parametrize("in_child", [False, True])
def test_the_next_poll_does_not_send_a_dropped_write(api, receiver, to, in_child):
    lose(receiver)
    child = api.publish({"pay": to("/pay")})
    once = {"type": "dedupe", "config": {"key": "order-1"}, "next": "pay"}
    flow = api.publish({"once": once, "pay": calls(child) if in_child else to("/pay")})
    run = flow.run()
    ok(api.post(f"{flow.path}/pause"))
    answered = child.runs()[0] if in_child else run
    wait = 30 if in_child else 0  # So the child has ended before its parent comes to it.
    ok(api.post(f"/runs/{answered['id']}/resolve?wait={wait}", json={"resolution": "dropped"}))
    ok(api.post(f"{flow.path}/resume"))
    assert api.ended(run["id"])["status"] == "error"
    assert (flow.run()["status"], paths(receiver)) == ("duplicate", ["/pay"])


@pytest.mark.parametrize("caught_by", ["step", "loop", "parent"])
def test_a_dropped_write_is_not_sent_once_its_error_path_has_written(api, receiver, to, caught_by):
    lose(receiver)
    child = caught_by == "parent" and api.publish({"pay": to("/pay")})
    if child:
        steps = {"sub": calls(child, {"error": "sorry"})}
    elif caught_by == "loop":
        each = loop([1], "pay") | {"next": {"each": "pay", "error": "sorry"}}
        steps = {"each": each, "pay": to("/pay")}
    else:
        steps = {"pay": to("/pay", {"error": "sorry"})}
    top = api.run(steps | {"sorry": to("/sorry")})
    run = child.runs()[0] if child else top
    ok(decide(api, run, "dropped"))
    assert api.ended(top["id"])["status"] == "success"
    assert "'sorry' has written" in refused(decide(api, run, "send_after_all"), 409, "already_used")
    assert paths(receiver) == ["/pay", "/sorry"]


@pytest.mark.parametrize("in_child", [False, True])
def test_send_after_all_undoes_an_error_path_that_wrote_nothing(api, receiver, to, in_child):
    lose(receiver)
    child, ways = api.publish({"pay": to("/pay")}), {"done": "say", "error": "say"}
    pay = calls(child, ways) if in_child else to("/pay", ways)
    top = api.run({"pay": pay, "say": respond("{{ $.pay.error.code ?? 'paid' }}")})
    run = child.runs()[0] if in_child else top
    ok(decide(api, run, "dropped"))
    assert api.ended(top["id"])["output"] == ("subflow_failed" if in_child else "not_sent")
    ok(decide(api, run, "send_after_all"))
    assert (api.ended(top["id"])["output"], paths(receiver)) == ("paid", ["/pay", "/pay"])


def test_send_again_goes_out_beside_a_dropped_write_that_fails_the_run(api, receiver, to):
    lose(receiver, 2)
    run = api.run(
        {"both": parallel("a", "b"), "a": to("/pay", body="a"), "b": to("/pay", body="b")}
    )
    receiver.has(2)
    ok(decide(api, run, "dropped", step="a"))
    assert ok(decide(api, run, "resend", step="b"))["error"]["code"] == "not_sent"
    receiver.has(3)
    assert bodies(receiver, "/pay")[2:] == ["b"]


def test_a_run_goes_on_when_a_write_in_flight_answers_after_the_last_decision(api, receiver, to):
    lose(receiver)
    receiver.hold(lambda got: got.path == "/slow")
    steps = {"both": parallel("pay", "slow"), "pay": to("/pay"), "slow": to("/slow", "ship")}
    flow = api.publish(steps | {"ship": to("/ship")})
    assert ok(decide(api, flow.run(), "happened", step="pay"))["unresolved"] == 1
    receiver.released.set()
    until(lambda: flow.runs(status="success"))
    assert sorted(paths(receiver)) == ["/pay", "/ship", "/slow"]


@pytest.mark.parametrize(
    ("resolution", "answer", "status", "sent"),
    [
        ("happened", 200, "success", ["/pay", "/ship"]),
        ("resend", 200, "success", ["/pay", "/pay", "/ship"]),
        ("resend", 500, "error", ["/pay", "/pay"]),
        ("dropped", 200, "error", ["/pay"]),
    ],
)
def test_the_runs_that_waited_go_on_too(api, receiver, to, resolution, answer, status, sent):
    lose(receiver, then=(answer, {}))
    leaf = api.publish({"pay": to("/pay")})
    top = api.publish(
        {"sub": calls(api.publish({"sub": calls(leaf)}), "ship"), "ship": to("/ship")}
    )
    run = top.run()
    ok(api.post(f"{top.path}/pause"))  # So the leaf has ended before the top comes to it.
    ok(decide(api, leaf.runs()[0], resolution))
    ok(api.post(f"{top.path}/resume"))
    run = api.ended(run["id"])
    assert (run["status"], run["attempt"], paths(receiver)) == (status, 2, sent)
    assert "may or may not" not in json.dumps(run)


def test_a_parent_goes_on_after_the_last_of_its_children(api, receiver, to):
    lose(receiver, 2)
    child = api.publish({"pay": to("/pay")})
    steps = {"each": loop([1, 2], "sub"), "sub": calls(child, "ship"), "ship": to("/ship")}
    run = api.run(steps, settings=SET_ASIDE)
    for each, attempt in zip(child.runs(), (1, 2), strict=True):
        ok(decide(api, each, "happened"))
        assert api.ended(run["id"])["attempt"] == attempt
    assert paths(receiver) == ["/pay", "/pay", "/ship", "/ship"]


def test_a_parent_that_was_still_going_takes_the_item_up_when_it_ends(api, receiver, to):
    lose(receiver)
    child = api.publish({"pay": to("/pay")})
    steps = {"each": loop([1], "sub", "last"), "sub": calls(child, "ship"), "ship": to("/ship")}
    receiver.hold(lambda got: got.path == "/last")
    flow = api.publish(steps | {"last": to("/last")}, settings=SET_ASIDE)
    flow.start()
    receiver.has(2)
    ok(decide(api, child.runs()[0], "happened"))
    receiver.released.set()
    until(lambda: flow.runs(status="success"))
    assert paths(receiver) == ["/pay", "/last", "/ship"]


@pytest.mark.parametrize(("first", "status"), [("resend", "success"), ("dropped", "cancelled")])
def test_a_cancelled_run_goes_on_only_if_a_write_is_to_be_sent(api, receiver, to, first, status):
    lose(receiver, 2)
    steps = {"each": loop([1, 2], "pay", "last"), "pay": to("/pay")}
    steps["last"] = call(receiver.url + "/read", "GET")
    receiver.hold(lambda got: got.path == "/read")
    run_id = api.publish(steps, settings=SET_ASIDE).start()
    receiver.has(3)
    run = ok(api.post(f"/runs/{run_id}/cancel"))
    receiver.released.set()
    ok(decide(api, run, first, iteration=[0]))
    assert ok(decide(api, run, "happened"))["status"] == status
    assert len(bodies(receiver, "/pay")) == (3 if first == "resend" else 2)


def test_an_answer_is_not_stored_unless_the_run_goes_on_with_it(api, site, receiver, to):
    lose(receiver)
    child = api.publish({"pay": to("/pay")})
    top = api.run({"sub": calls(child)})
    (run,) = child.runs()
    same_transaction = "SELECT count(DISTINCT xmin::text) FROM open_runs WHERE id IN ($1, $2)"
    for each in (run, top):
        ok(api.post(f"{api.s}/flows/{each['flow']}/pause"))
    ok(api.post(f"/runs/{run['id']}/resolve", json={"resolution": "happened"}))
    assert site.sql(same_transaction, run["id"], top["id"])[0][0] == 1
    assert ok(api.get(f"/runs/{top['id']}"))["status"] == "queued"
    for each in (run, top):
        ok(api.post(f"{api.s}/flows/{each['flow']}/resume"))
    assert api.ended(top["id"])["status"] == "success"


def test_an_answer_names_the_send_that_it_is_for(api, receiver, to):
    lose(receiver, 2)
    run = api.run({"pay": to("/pay")})
    (first,) = sends(api, run)
    assert ok(decide(api, run, "resend", send=first))["unresolved"] == 1
    refused(decide(api, run, "resend", send=first), 409, "stale_send")
    (second,) = sends(api, run)
    ok(decide(api, run, "happened", send=second))
    refused(decide(api, run, "resend", send=second), 409, "nothing_to_resolve")
    assert paths(receiver) == ["/pay", "/pay"]


def test_an_output_needs_the_fields_that_follow_its_success(api, receiver, to):
    lose(receiver)
    pay = call(f"{receiver.url}/pay", then={"done": "say", "error": "no"}, save={"n": "$.body.n"})
    say = respond("{{ [$.pay.body.id, $.vars.n, $.pay.body.fee ?? 0] }}")
    run = api.run({"pay": pay, "say": say, "no": respond("{{ $.pay.status_code }}")})
    assert api.every(f"/runs/{run['id']}/unresolved")[0]["fields"] == ["body.id", "body.n"]
    for output in (None, {}, {"id": "ch_1"}, {"body": {"n": 1}}):
        said = refused(decide(api, run, "happened", output=output), 422, "output_needed")
        assert "$.pay.body.id" in said
    output = {"body": {"id": "ch_1", "n": 1}}
    assert ok(decide(api, run, "happened", output=output))["output"] == ["ch_1", 1, 0]


def test_an_output_can_be_corrected_until_a_write_has_used_it(api, receiver, to):
    receiver.script(DROP, (200, {}), (404, {}), (200, {}))
    steps = {
        "pay": to("/pay", "charge"),
        "charge": mapped("{{ $.pay.body.id }}", "log"),
        "log": to("/log", "ship"),
        "ship": to("/ship", body="{{ $.charge }}"),
    }
    run = api.run(steps)
    assert ok(decide(api, run, "happened", output={"body": {"id": "typo"}}))["status"] == "error"
    refused(decide(api, run, "corrected", output={}), 422, "output_needed")
    (send,) = sends(api, run, "decisions")
    right = {"send": send, "output": {"body": {"id": "ch_1"}}}
    assert ok(decide(api, run, "corrected", **right))["status"] == "success"
    refused(decide(api, run, "corrected", **right), 409, "already_used")
    assert paths(receiver) == ["/pay", "/log", "/ship", "/ship"]
    assert bodies(receiver, "/ship") == ["typo", "ch_1"]


def test_answers_hold_in_a_run_from_a_backup(api, site, receiver, to):
    steps = {"each": loop(["a", "b"], "pay"), "pay": to("/pay", body="{{ $.each.item }}")}
    flow = api.publish(steps, settings=SET_ASIDE)
    ok(api.post(f"{flow.path}/pause"))
    run = {"id": flow.start()}
    site.sql("UPDATE runs SET context = $2 WHERE id = $1", run["id"], b'{"restored": []}')
    ok(api.post(f"{flow.path}/resume"))
    assert api.ended(run["id"])["unresolved"] == 2
    ok(decide(api, run, "dropped"))
    refused(decide(api, run, "send_after_all"), 422, "send_needed")
    assert ok(decide(api, run, "send_after_all", iteration=[1]))["status"] == "partial_success"
    assert bodies(receiver, "/pay") == ["b"]


@pytest.mark.parametrize(("audited", "sent"), [("dropped", 1), ("resend", 2), (None, 1)])
def test_an_answer_that_the_first_release_stored_holds(api, site, receiver, to, audited, sent):
    lose(receiver)
    run = api.run({"pay": to("/pay")})
    ok(api.post(f"{api.s}/flows/{run['flow']}/pause"))
    ok(api.post(f"/runs/{run['id']}/resolve", json={"resolution": audited or "dropped"}))
    last = "run_id = $1 AND number = (SELECT max(number) FROM trail WHERE run_id = $1)"
    stored = b'[["pay",[],"cancelled",1,0,null,{},null]]'
    site.sql(f"UPDATE trail SET entries = $2 WHERE {last}", run["id"], stored)
    if not audited:
        site.sql("UPDATE audit_entries SET target = '' WHERE target = $1", run["id"])
    ok(api.post(f"{api.s}/flows/{run['flow']}/resume"))
    run = api.ended(run["id"])
    assert (failure(run) == NOT_SENT, len(receiver.requests)) == (sent == 1, sent)


def edited(api, run):
    items = api.every(f"/runs/{run['id']}/edited-steps")
    return {item["step"]: (item["run_again"], item["kept"], item["used_by"]) for item in items}


@pytest.mark.parametrize(
    ("logged", "told", "sent"),
    [("x", (1, 0, []), "new!"), ("{{ $.loud }}", (0, 1, ["log"]), "old!")],
)
def test_an_edited_step_runs_again_unless_a_write_used_it(api, receiver, to, logged, told, sent):
    def steps(word):
        return {
            "word": mapped(word, "loud"),
            "loud": mapped("{{ $.word }}!", "log"),
            "log": to("/log", "pay", logged),
            "pay": to("/pay", body="{{ $.loud }}"),
        }

    lose(receiver, 0, then=(400, {}))
    flow = api.publish(steps("old"), name="Edited")
    run = flow.run()
    api.publish(steps("new"), slug=flow.slug, name="Edited")
    assert edited(api, run) == {"word": told}
    retry(api, run, current_version=True)
    assert (bodies(receiver, "/pay"), len(bodies(receiver, "/log"))) == (["old!", sent], 1)


@pytest.mark.parametrize("settings", [{}, SET_ASIDE])
def test_an_edited_step_in_a_loop_runs_again_for_the_unwritten_items(api, receiver, to, settings):
    def steps(factor):
        return {
            "each": loop([1, 2], "cents", "report", collect="{{ $.cents }}"),
            "cents": mapped(f"{{{{ $.each.item * {factor} }}}}", "pay"),
            "pay": to("/pay", body="{{ $.cents }}"),
            "report": to("/report", body="{{ $.each.results }}"),
        }

    receiver.answer = lambda got: (400 if got.json == 20 else 200, {})
    flow = api.publish(steps(10), name="Looped", settings=settings)
    run = flow.run()
    api.publish(steps(100), slug=flow.slug, name="Looped", settings=settings)
    assert edited(api, run) == {"cents": (1, 1, ["pay"])}
    retry(api, run, current_version=True)
    assert bodies(receiver, "/pay") == [10, 20, 200]
    assert bodies(receiver, "/report") == [[10] if settings else [10, 200]]


@pytest.mark.parametrize("decides", ["items", "branch"])
def test_an_edit_cannot_move_the_writes_that_it_led_to(api, receiver, to, decides):
    def steps(numbers):
        test = {"type": "condition", "config": {"test": "$.numbers[0] == 1"}}
        chooser = test | {"next": {"then": "pay", "else": "other"}}
        chosen = {"choose": chooser, "other": to("/other")}
        if decides == "items":
            chosen = {"choose": loop("{{ $.numbers }}", "pay")}
        paying = {"pay": to("/pay", "check"), "check": to("/check")}
        return {"numbers": mapped(numbers, "choose")} | chosen | paying

    receiver.answer = lambda got: (400 if got.path == "/check" else 200, {})
    flow = api.publish(steps([1, 2]), name="Chosen")
    run = flow.run()
    api.publish(steps([2, 1]), slug=flow.slug, name="Chosen")
    assert edited(api, run) == {"numbers": (0, 1, ["pay"])}
    retry(api, run, current_version=True)
    assert paths(receiver) == ["/pay", "/check", "/check"]
