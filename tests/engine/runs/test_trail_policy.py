"""The settings `save_on` and `log`."""

import pytest

from tests.support.api import ok
from tests.support.apps import add_bot
from tests.support.connections import connect
from tests.support.files import Store
from tests.support.pages import page_client
from tests.support.receiver import DROP
from tests.support.waiting import until

PRIVATE = "private"
NO_HTTP = {"log": {"http": False}}


def stored(site, run):
    rows = site.sql(
        "SELECT entries FROM trail WHERE run_id = $1 "
        "UNION ALL SELECT value FROM large_values WHERE run_id = $1",
        run["id"],
    )
    return b"".join(row[0] for row in rows).decode()


def post(url, **more):
    config = {"method": "POST", "url": url, "body": {"note": PRIVATE}, "save": {"got": "$.body"}}
    return {"type": "http_request", "config": config} | more


def test_a_trail_is_dropped_only_once_retry_cannot_need_it(site, api, receiver):
    receiver.script((200, {"big": "x" * 20_000}), (503, {}), (200, {}))
    steps = {"a": post(receiver.url, next="b"), "b": post(receiver.url, next="c")}
    steps["c"] = {"type": "respond", "config": {"body": "{{ length($.a.body.big) }}"}}
    run = api.run(steps, {"n": 1}, settings={"save_on": []})
    trail = ok(api.get(f"/runs/{run['id']}/steps"))
    assert trail["items"] == [] and "What Retry needs is still stored" in trail["left_out"]
    with page_client(api) as person:
        assert "What Retry needs is still stored" in person.get(f"runs/{run['id']}").text
        for part in ("entries/1.0", "value?source=1.0.input"):
            assert person.get(f"runs/{run['id']}/{part}").status_code == 404
    assert "event: step" not in api.get(f"/runs/{run['id']}/events").text
    assert PRIVATE in stored(site, run)
    ok(api.post(f"/runs/{run['id']}/retry"))
    assert (api.ended(run["id"])["output"], len(receiver.requests)) == (20_000, 3)
    trail = ok(api.get(f"/runs/{run['id']}/steps"))
    assert trail["items"] == [] and "was not kept" in trail["left_out"]
    until(lambda: set(stored(site, run)) <= set("[]"))
    assert ok(api.get(f"/runs/{run['id']}/payload")) == {"n": 1}


def test_items_that_were_set_aside_outlast_the_trail(site, api):
    steps = """
    all: {type: loop, config: {over: "{{ $.trigger.items }}"}, next: {each: divide, done: stop}}
    divide: {type: eval, config: {expression: "1 / $.all.item.n"}}
    stop: {type: terminate, config: {status: business_issue}}
    """
    items = [{"n": 1}, {"n": 0, "big": "x" * 20_000}]
    settings = {"save_on": ["error"], "remove_failed_payloads": True}
    run = api.run(steps, {"items": items}, settings=settings)
    until(lambda: '"stop"' not in stored(site, run))
    assert [each["item"] for each in api.every(f"/runs/{run['id']}/failed-payloads")] == items[1:]


@pytest.mark.parametrize("size", [1, 1150, 5000])
def test_detail_that_is_off_is_never_shown_and_is_removed(site, api, receiver, size):
    """The sizes keep the output in its entry, store it apart, and store its body apart."""
    receiver.script((200, {"text": PRIVATE * size}), (503, {}), (200, {}))
    steps = {"a": post(receiver.url, next="b"), "b": post(receiver.url, next="c")}
    steps["c"] = {"type": "eval", "config": {"expression": "upper($.a.body.text)"}}
    run = api.run(steps, settings=NO_HTTP)
    assert PRIVATE not in str(api.trail(run)) and PRIVATE in stored(site, run)
    ok(api.post(f"/runs/{run['id']}/retry"))
    assert api.ended(run["id"])["status"] == "success"
    until(lambda: PRIVATE not in stored(site, run))
    shown = api.steps(run)
    assert (shown["a"]["input"]["url"], shown["a"]["output"]["status_code"]) == (receiver.url, 200)
    assert shown["c"]["output"] == PRIVATE.upper() * size


def test_detail_is_kept_back_from_needs_attention_and_removed_after_the_answer(site, api, receiver):
    receiver.script(DROP)
    flow = api.publish({"a": post(receiver.url)}, settings=NO_HTTP)
    run = flow.run()
    (sent,) = api.every(f"/runs/{run['id']}/unresolved")
    assert sent["input"]["url"] == receiver.url and PRIVATE not in str(sent)
    ok(api.post(f"/runs/{run['id']}/retry", json={"resolution": "happened"}))
    until(lambda: PRIVATE not in stored(site, run))
    assert PRIVATE not in str(api.trail(ok(api.post(f"{flow.path}/test?wait=20", json={}))))


def test_the_switches_cover_bots_integrations_and_downloads(api, receiver):
    add_bot(api, "slack", receiver.url)
    connect(api, receiver.url, {"type": "bearer", "token": "a-long-token"}, kind="servicenow")
    Store(api)
    steps = f"""
    tell: {{type: send_channel_message, config: {{bot: slack, text: {PRIVATE}}}, next: get}}
    get:
      type: integration
      config: {{action: servicenow.get, connection: crm, inputs: {{table: a, sys_id: b}}}}
      next: fetch
    fetch: {{type: fetch_to_store, config: {{url: "{receiver.url}", store: files, path: a}}}}
    """
    said = {"ok": True, "result": {"note": PRIVATE}}
    for on in (True, False):
        receiver.script((200, said), (200, said), (404, said))
        trail = api.trail(api.run(steps, settings={"log": {"http": on, "transport": on}}))
        assert [PRIVATE in str(item) for item in trail] == [on] * 3


def test_all_stands_for_every_status(api):
    run = api.run({"a": {"type": "parallel"}}, settings={"save_on": "all", "notify_on": "all"})
    assert list(api.steps(run)) == ["a"]
