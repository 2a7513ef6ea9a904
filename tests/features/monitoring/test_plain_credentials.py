"""A credential that is typed into a request is sent, but no viewer reads it."""

import re

import pytest

from headrace.engine.flows.plain_credentials import masked
from tests.support.api import ok
from tests.support.members import Person, invite
from tests.support.receiver import DROP

TOKEN, COOKIE = "sk_live_51Habcdef0123456789", "sid=9f8e7d6c5b4a"


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("Authorization", f"Bearer {TOKEN}", "Bearer [secret]"),
        ("authorization", "Basic a", "Basic [secret]"),
        ("X-Api-Key", "short", "[secret]"),
        ("Ocp-Apim-Subscription-Key", TOKEN, "[secret]"),
        ("X-Auth", TOKEN, "[secret]"),
        ("X-Anything", f"Bearer {TOKEN}", "Bearer [secret]"),
        ("Cookie", f"a=SECRET::a::; b={TOKEN}", "a=SECRET::a::; b=[secret]"),
        ("Authorization", "Bearer SECRET::token::", None),
        ("Authorization", ["Bearer ", "SECRET::token::", ""], None),
        ("Authorization", "Bearer {{ $.login.body.access_token_number_2 }}", None),
        ("Idempotency-Key", TOKEN, None),
        ("X-Next-Page-Token", TOKEN, None),
        ("WWW-Authenticate", 'Bearer error="invalid_token"', None),
        ("X-Plan", "Basic subscription", None),
        ("Accept", "application/json", None),
    ],
)
def test_what_is_masked(name, value, shown):
    assert masked({"headers": {name: value}}) == {"headers": {name: shown or value}}


def call(receiver, **more):
    headers = {"Authorization": f"Bearer {TOKEN}", "X-Order": "A-17"}
    config = {"method": "POST", "url": receiver.url, "headers": headers}
    return {"type": "http_request", "config": config} | more


def test_no_viewer_reads_a_typed_credential(api, receiver, mailbox):
    echo = {"got": f"Bearer {TOKEN}", "long": [TOKEN] * 1000}
    receiver.script((200, echo, {"set-cookie": COOKIE}), DROP, (200, {}))
    flow = api.publish(
        {
            "login": call(receiver, next="copy"),
            "copy": {"type": "eval", "config": {"expression": "$.login"}, "next": "pay"},
            "pay": call(receiver),
        }
    )
    run = flow.run()
    viewer, at, page = api.as_role("viewer"), f"/runs/{run['id']}", f"runs/{run['id']}"
    read = {
        path: viewer.get(path)
        for path in (
            *(f"{at}/{part}" for part in ("steps", "events", "unresolved")),
            *(flow.path + part for part in ("", "/versions/1", "/changes?old=1")),
        )
    }
    trial = {"document": ok(viewer.get(flow.path)), "step": "pay", "run": run["id"]}
    read["sample"] = viewer.post(f"{api.s}/documents/sample", json=trial)
    tool = {"name": "list_steps", "arguments": {"run_id": run["id"]}}
    read["mcp"] = viewer.post(
        f"{api.url}/mcp",
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": tool},
        headers={"accept": "application/json, text/event-stream"},
    )
    with Person(api) as person:
        person.accept(invite(api, mailbox, "viewer")[1])
        person.base_url = f"{api.url}/t/{api.tenant}/s/{api.solution}/"
        places = re.findall(r"/entries/([\d.]+)", person.get(page).text)
        tabs = ("", "/builder", "/versions", "/versions/1?view=yaml", "/analytics", "/export")
        read |= {
            path: person.get(path)
            for path in (
                *(page, f"{page}/unresolved", "attention"),
                *(f"flows/{flow.slug}{tab}" for tab in tabs),
                *(f"{page}/entries/{place}" for place in places),
                *(
                    f"{page}/value?view=file&source={place}.{part}"
                    for place in places
                    for part in ("input", "output")
                ),
            )
        }
    for path, answer in read.items():
        assert answer.status_code == 200, path
        assert TOKEN not in answer.text and COOKIE not in answer.text, path
    assert "Bearer [secret]" in read["mcp"].text
    shown = {"Authorization": "Bearer [secret]", "X-Order": "A-17"}
    assert api.steps(run)["pay"]["input"]["headers"] == shown
    assert TOKEN in api.get(flow.path).text

    ok(api.post(f"{at}/resolve", json={"resolution": "resend"}))
    assert api.ended(run["id"])["status"] == "success"
    assert [each.headers["authorization"] for each in receiver.requests] == [f"Bearer {TOKEN}"] * 3
    assert TOKEN not in viewer.get(f"{at}/steps").text


def test_a_credential_from_run_data_is_masked_however_long(api, receiver):
    receiver.answer = lambda received: (200, {"got": received.headers["x-api-key"]})
    step = call(receiver)
    step["config"]["headers"] = {"X-Api-Key": "{{ $.trigger.key }}", "Cookie": "a=" + "b" * 11_000}
    item = api.steps(api.run({"pay": step}, {"key": TOKEN}))["pay"]
    assert item["input"]["headers"] == {"X-Api-Key": "[secret]", "Cookie": "[secret]"}
    assert item["output"]["body"] == {"got": "[secret]"}


def test_publishing_warns_and_offers_a_secret(api, receiver):
    flow = api.draft({"pay": call(receiver)})
    (problem,) = ok(api.post(f"{flow.path}/publish"), 201)["problems"]
    assert (problem["severity"], problem["code"]) == ("warning", "typed_credential")
    assert problem["field"] == "config.headers.Authorization"
    assert "SECRET::pay_authorization::" in problem["message"]
    (checked,) = ok(api.post(f"{flow.path}/check", json=ok(api.get(flow.path))))["problems"]
    assert checked["create"]["href"].endswith("/variables?new=secret&name=pay_authorization")


@pytest.mark.parametrize(
    ("field", "value", "shown"),
    [
        (
            "url",
            "https://a.test/?n=1&api_key=k%2B1#top",
            "https://a.test/?n=1&api_key=[secret]#top",
        ),
        ("url", "https://ann:p@ss@a.test/x", "https://ann:[secret]@a.test/x"),
        ("url", f"https://{TOKEN}@a.test", "https://[secret]@a.test"),
        ("url", "https://a.test:8443/ann@b.test?page_token=abc", None),
        ("url", "https://a.test?token={{ $.login.body.token ?? '' }}", None),
        ("body", {"users": [{"password": "pw"}]}, {"users": [{"password": "[secret]"}]}),
        ("body", "user=ann&client_secret=pw", "user=ann&client_secret=[secret]"),
        ("body", '{"apiKey": "p\\"w", "n": "1"}', '{"apiKey": "[secret]", "n": "1"}'),
        ("body", {"authorized_by": "Ann", "key": "A-17", "token": "{{ $.trigger.t }}"}, None),
    ],
)
def test_what_is_masked_in_a_url_or_body(field, value, shown):
    assert masked({"url": "/", field: value})[field] == (shown or value)


@pytest.mark.parametrize("padding", [0, 9000])
def test_credentials_in_a_url_or_body_are_sent_masked_and_warned_of(api, receiver, padding):
    receiver.script((500, {}))
    step = call(receiver)
    body = {
        "password": "hunter2-typed",
        "rows": [{"secret": "{{ $.trigger.s }}", "n": "x" * padding}],
    }
    step["config"] |= {"url": f"{receiver.url}?api_key={TOKEN}", "headers": {}, "body": body}
    flow = api.draft({"pay": step})
    problems = ok(api.post(f"{flow.path}/publish"), 201)["problems"]
    assert {(each["code"], each["field"]) for each in problems} == {
        ("typed_credential", "config.url"),
        ("typed_credential", "config.body"),
    }
    ok(api.post(f"{flow.path}/enable"))
    at, viewer = f"/runs/{flow.run({'s': 'from-run-data'})['id']}", api.as_role("viewer")
    for path in (at, f"{at}/steps", flow.path, f"{flow.path}/versions/1"):
        text = viewer.get(path).raise_for_status().text
        assert not re.search(f"{TOKEN}|hunter2|from-run-data", text), path
    assert receiver.requests[0].json["password"] == "hunter2-typed"
