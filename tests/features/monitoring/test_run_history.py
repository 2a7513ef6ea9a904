"""The run's page and its trail show every write that was sent, in every attempt."""

import re

import pytest

from tests.support.api import ok
from tests.support.pages import page_client
from tests.support.receiver import DROP

OK, REFUSED = (200, {"id": "ch_1"}), (400, {})


@pytest.fixture
def person(api):
    with page_client(api) as client:
        yield client


def post(receiver, path, **more):
    return {"type": "http_request", "config": {"method": "POST", "url": receiver.url + path}} | more


def pay_then_ship(receiver):
    receiver.answer = lambda received: OK if received.path == "/pay" else REFUSED
    return {"pay": post(receiver, "/pay", next="ship"), "ship": post(receiver, "/ship")}


def in_a_loop(step):
    return {
        "each": {"type": "loop", "config": {"over": [0, 1, 2]}, "next": {"each": "pay"}},
        "pay": step,
    }


@pytest.fixture
def shows(api, person, receiver):
    """Checks the trail and the page against the receiver. Gives the trail's writes by step."""

    def check(run):
        received = {}
        for request in receiver.requests:
            received[request.path[1:]] = received.get(request.path[1:], 0) + 1
        items = api.trail(run)
        assert items == api.every(f"/runs/{run['id']}/steps", limit=1)
        assert len({(item["step"], *item["iteration"]) for item in items}) == len(items)
        listed = dict.fromkeys(received, 0)
        for item in items:
            assert item["sends"] == sum(each["sent"] for each in [*item["earlier"], item])
            if item["sends"]:
                listed[item["step"]] += item["sends"]
        page = person.get(f"runs/{run['id']}").text
        rows = re.findall(r'data-step="(\w+)" data-state="\w+" data-sends="([1-9]\d*)"', page)
        assert listed == received == {step: int(sends) for step, sends in rows}
        return {item["step"]: item for item in items}

    return check


def test_writes_show_while_an_automatic_retry_waits_and_after_cancel(api, receiver, shows):
    settings = {"auto_retry": {"retries": 1, "wait": "1h"}}
    run = api.reaches(api.publish(pay_then_ship(receiver), settings=settings).start(), "waiting")
    for _ in range(2):
        steps = shows(run)
        assert (steps["pay"]["status"], steps["ship"]["status"]) == ("success", "error")
        assert steps["pay"]["output"]["body"] == {"id": "ch_1"}
        assert steps["pay"]["run_attempt"] == 1
        assert ok(api.post(f"/runs/{run['id']}/cancel"))["status"] == "cancelled"


def test_writes_show_while_a_retry_waits_for_a_paused_flow(api, receiver, shows):
    flow = api.publish(pay_then_ship(receiver))
    run = flow.run()
    ok(api.post(f"{flow.path}/pause"))
    assert ok(api.post(f"/runs/{run['id']}/retry"))["status"] == "queued"
    assert shows(run)["pay"]["status"] == "success"
    receiver.script(OK)
    ok(api.post(f"{flow.path}/resume"))
    assert api.ended(run["id"])["status"] == "success"
    pay, ship = shows(run).values()
    assert (pay["sends"], pay["earlier"], pay["run_attempt"]) == (1, [], 1)
    assert [(each["status"], each["run_attempt"]) for each in [*ship["earlier"], ship]] == [
        ("error", 1),
        ("success", 2),
    ]
    assert api.every(f"/runs/{run['id']}/steps", failed=True) == []


def test_a_run_that_started_afresh_shows_each_try_of_each_attempt(api, receiver, shows):
    step = post(receiver, "/pay", policy={"attempts": 2, "backoff_ms": 1, "idempotent": True})
    receiver.script(*[(429, {})] * 5, OK)
    run = api.run({"pay": step}, settings={"auto_retry": {"retries": 2, "wait": "1s"}})
    pay = shows(run)["pay"]
    assert [each["error"]["code"] for each in pay["earlier"]] == ["http_status"] * 5
    assert [each["run_attempt"] for each in [*pay["earlier"], pay]] == [1, 1, 2, 2, 3, 3]


def test_a_loop_shows_tries_while_they_back_off_and_after_cancel(api, person, receiver, shows):
    receiver.script(OK, (429, {}))
    step = post(receiver, "/pay", policy={"attempts": 2, "backoff_ms": 60_000})
    run = api.reaches(api.publish(in_a_loop(step)).start(), "waiting")
    assert shows(run)["pay"]["status"] == "waiting"
    ok(api.post(f"/runs/{run['id']}/cancel"))
    pay = shows(run)["pay"]
    assert (pay["status"], pay["earlier"][0]["error"]["code"]) == ("cancelled", "http_status")
    passes = person.get(f"runs/{run['id']}/passes/each/pay").text
    assert re.findall(r'data-sends="(\d)"', passes) == ["1", "1"]


def test_a_write_shows_while_it_awaits_its_answer(api, receiver, shows):
    receiver.hold()
    run = {"id": api.publish({"pay": post(receiver, "/pay")}).start()}
    receiver.has(1)
    pay = shows(run)["pay"]
    assert (pay["status"], pay["input"]["method"]) == ("running", "POST")
    receiver.released.set()
    assert shows(api.ended(run["id"]))["pay"]["status"] == "success"


@pytest.mark.parametrize(
    ("resolution", "sent", "badge", "sentence"),
    [
        ("happened", [True, False], "Marked as happened", "said that it happened"),
        ("resend", [True, False, True], "Sent twice", "chose to send it again"),
    ],
)
def test_a_decision_names_who_made_it(
    api, person, receiver, shows, resolution, sent, badge, sentence
):
    receiver.script(DROP, OK)
    run = api.run({"pay": post(receiver, "/pay")})
    assert shows(run)["pay"]["error"]["code"] == "outcome_unknown"
    ok(api.as_role("operator").post(f"/runs/{run['id']}/resolve", json={"resolution": resolution}))
    assert api.ended(run["id"])["status"] == "success"
    pay = shows(run)["pay"]
    records = [*pay["earlier"], pay]
    assert [each["sent"] for each in records] == sent
    decision = records[1]["decision"]
    assert (decision["resolution"], decision["by"]) == (resolution, "API token operator")
    page = person.get(f"runs/{run['id']}").text
    assert badge in page
    entry = person.get(f"runs/{run['id']}" + re.search(r"/entries/[\d.]+", page)[0]).text
    assert f"API token operator {sentence}" in entry
    assert "Sent, no answer" in entry


def test_a_write_shows_after_a_retry_on_a_version_without_its_step(api, person, receiver, shows):
    settings = {"log": {"http": False}}
    steps = pay_then_ship(receiver)
    flow = api.publish(steps, settings=settings)
    run = flow.run()
    api.publish({"pay": post(receiver, "/pay")}, slug=flow.slug, settings=settings)
    ok(api.post(f"/runs/{run['id']}/retry", json={"current_version": True}))
    assert api.ended(run["id"])["status"] == "success"
    ship = shows(run)["ship"]
    assert (ship["status"], ship["run_attempt"]) == ("error", 1)
    assert "body" not in ship["output"]
    assert 'data-sends="1"' in person.get(f"runs/{run['id']}/passes/-/ship").text


def test_a_pass_that_was_sent_again_is_listed_before_the_plain_ones(api, person, receiver, shows):
    receiver.script(*[OK] * 22, DROP, OK)
    steps = in_a_loop(post(receiver, "/pay"))
    steps["each"]["config"]["over"] = list(range(24))
    run = api.run(steps)
    ok(api.post(f"/runs/{run['id']}/resolve", json={"resolution": "resend"}))
    assert api.ended(run["id"])["status"] == "success"
    shows(run)
    assert "1 decided" in person.get(f"runs/{run['id']}").text
    first = person.get(f"runs/{run['id']}/passes/each/pay").text
    rest = person.get(f"runs/{run['id']}/passes/each/pay" + re.search(r'\?cursor=[^"]+', first)[0])
    listed = list(map(int, re.findall(r"Pass (\d+)", first + rest.text)))
    assert listed == [22, *range(22), 23]


def test_every_decision_about_a_write_is_listed(api, person, receiver, shows):
    receiver.script(DROP)
    run = api.run({"pay": post(receiver, "/pay")})
    resolutions = ["dropped", "send_after_all", "happened", "corrected"]
    for resolution in resolutions:
        answer = {"resolution": resolution, "step": "pay"}
        answer |= {"output": {"body": resolution}} if resolution in resolutions[2:] else {}
        ok(api.post(f"/runs/{run['id']}/resolve", json=answer))
        api.ended(run["id"])
        pay = shows(run)["pay"]
    decisions = [each["decision"] for each in [*pay["earlier"], pay]]
    assert [each["resolution"] for each in decisions if each] == resolutions
    assert (pay["sends"], pay["output"]["body"]) == (2, "corrected")
