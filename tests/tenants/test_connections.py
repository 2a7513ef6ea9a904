"""Connections: write-only credentials that go to one address, and a shared rate limit."""

import base64
import time

import pytest

from tests.support.api import ok, refused
from tests.support.calls import call, failure, loop, paths
from tests.support.connections import connect
from tests.support.waiting import until

KEY = "k3y/with+signs=="
BEARER = {"type": "bearer", "token": KEY}


def through(url, method="GET", **more):
    return {"call": call(url, method, connection="crm", **more)}


def test_credentials_are_never_read_back_and_are_kept_when_left_out(api, receiver):
    path = f"{api.s}/connections/crm"
    shown = connect(api, receiver.url, BEARER)
    assert (shown["auth"], shown["credentials"]) == ({"type": "bearer"}, ["auth.token"])
    assert api.every(f"{api.s}/connections") == [shown] == [ok(api.get(path))]
    ok(api.put(path, json=shown | {"test_path": "/me"}))
    assert ok(api.post(f"{path}/test"))["ok"]
    (sent,) = receiver.requests
    assert (sent.path, sent.headers["authorization"]) == ("/me", f"Bearer {KEY}")
    receiver.script((401, {}))
    assert ok(api.post(f"{path}/test")) == {
        "ok": False,
        "message": "The server answered with status 401: it does not accept these credentials.",
    }


def test_a_changed_address_needs_the_credentials_again(api, receiver):
    shown, path = connect(api, f"{receiver.url}/v1", BEARER), f"{api.s}/connections/crm"
    moved = shown | {"url": f"{receiver.url}/v2"}
    assert "auth.token" in refused(api.put(path, json=moved), 422, "credentials_needed")
    assert ok(api.get(path)) == shown
    assert ok(api.put(path, json=moved | {"auth": BEARER}))["url"] == moved["url"]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"kind": "htp"}, "Did you mean 'http'?"),
        ({"url": f"https://me:{KEY}@example.com"}, "no user name or password"),
        ({"auth": {"type": "bearer"}}, "auth.token: 'token' is required."),
        ({"auth": {"type": "bearer", "token": f"{KEY}\nx"}}, "auth.token: This must be one line"),
        ({"auth": BEARER | {"tokn": KEY}}, "auth.tokn: There is no key 'tokn' here."),
        ({"rate_limit": {"calls": 1, "per": "soon"}}, "rate_limit.per: Write a duration"),
    ],
)
def test_bad_settings_are_refused_by_field_without_repeating_a_credential(api, given, said):
    settings = {"kind": "http", "url": "https://example.com"} | given
    answer = api.put(f"{api.s}/connections/crm", json=settings)
    assert said in refused(answer, 422) and KEY not in answer.text


def test_each_way_to_authenticate_is_sent_as_declared(api, receiver):
    connect(api, receiver.url)
    flow = api.publish(through("/orders?key=forged", "POST", body={"item": "tea"}))

    def sent(**auth):
        connect(api, receiver.url, auth)
        assert flow.run()["status"] == "success"
        return receiver.requests[-1]

    login = base64.b64encode(f"ann:{KEY}".encode()).decode()
    assert "authorization" not in sent(type="none").headers
    assert sent(type="basic", username="ann", password=KEY).headers["authorization"][6:] == login
    assert sent(type="header", name="X-Key", value=KEY).headers["x-key"] == KEY
    assert sent(type="query", name="key", value=KEY).path == "/orders?key=k3y%2Fwith%2Bsigns%3D%3D"
    assert sent(type="body", name="key", value=KEY).json == {"item": "tea", "key": KEY}


def test_credentials_go_only_below_the_base_address(api, receiver):
    connect(api, f"{receiver.url}/v1", BEARER)
    flow = api.publish(through("{{ $.trigger.url }}"))
    for url in ("", "a", "/a?b=1", f"{receiver.url}/v1/c"):
        assert flow.run({"url": url})["status"] == "success"
    assert paths(receiver) == ["/v1", "/v1/a", "/v1/a?b=1", "/v1/c"]
    own = receiver.url.removeprefix("http://")
    for url in (
        "../x",
        "a/%2e%2e/%2E./x",
        f"http://{own}/v10",
        f"https://{own}/v1",
        f"http://a@{own}/v1",
    ):
        assert failure(flow.run({"url": url})) == ("error", "outside_connection", 0), url
    assert len(receiver.requests) == 4


def test_one_in_use_says_by_whom_and_cannot_be_deleted(api, receiver):
    connect(api, receiver.url)
    flow, path = api.publish(through("/")), f"{api.s}/connections/crm"
    assert ok(api.get(path))["used_by"] == [{"kind": "flow", "slug": flow.slug}]
    assert flow.slug in refused(api.delete(path), 409, "in_use")
    ok(api.delete(flow.path))
    ok(api.delete(path), 204)
    refused(api.get(path), 404)


def test_a_short_wait_for_the_rate_limit_uses_no_attempt_and_no_time(api, receiver):
    connect(api, receiver.url, rate_limit={"calls": 2, "per": "300ms"})
    arrived = []
    receiver.answer = lambda received: arrived.append(time.monotonic()) or (200, {})
    steps = {"all": loop("{{ range(6) }}", "call", concurrency=6)} | through("/", "POST")
    run = api.run(steps)
    assert run["status"] == "success" and len(arrived) == 6
    assert {item["attempts"] for item in api.trail(run) if item["step"] == "call"} == {1}
    assert arrived[-1] - arrived[0] > 0.3


def test_the_rate_limit_is_shared_by_workers_and_a_long_wait_parks(new_site, receiver):
    site = new_site()
    site.serve("--web-only")
    site.worker(), site.worker()
    api = site.tenant()
    connect(api, receiver.url, rate_limit={"calls": 3, "per": "1h"})
    flow = api.publish(through("/", "POST"))
    for _ in range(8):
        flow.start()
    for done in (3, 6, 8):
        expected = ["success"] * done + ["waiting"] * (8 - done)
        until(lambda e=expected: sorted(run["status"] for run in flow.runs()) == e)
        assert len(receiver.requests) == done
        site.move_clock(3700)
