"""Variables, secrets and personal secrets, as flows see them."""

import pytest

from headrace.engine.flows.checker import check
from tests.support.api import document, ok, refused
from tests.support.calls import call, failure, respond
from tests.support.connections import variable
from tests.support.pages import page_client
from tests.support.servers import free_port

KEY = "s3cret-of-payments"


def sending(url, header="Bearer SECRET::key::", **more):
    return {"call": call(url, headers={"Authorization": header}, **more)}


def test_a_run_keeps_the_variables_that_it_was_created_with_under_the_flows_own(api):
    variable(api, "limit", 5)
    variable(api, "Region", "north")
    variable(api, "key", KEY, secret=True)
    flow = api.publish({"say": respond("{{ $.vars }}")}, variables={"Region": "south"})
    ok(api.post(f"{flow.path}/pause"))
    early = flow.start()
    variable(api, "limit", 2**70)
    ok(api.post(f"{flow.path}/resume"))
    assert api.ended(early)["output"] == {"limit": 5, "Region": "south"}
    assert flow.run()["output"] == {"limit": 2**70, "Region": "south"}
    assert ok(api.post(f"{flow.path}/test?wait=30", json={}))["output"]["limit"] == 2**70


def test_a_change_made_on_one_server_is_seen_at_once_by_the_webhook_of_another(new_site):
    site, port = new_site(), free_port()
    site.serve(), site.serve(port=port)
    api = site.tenant()
    flow = api.publish({"say": respond("{{ $.vars.limit ?? 'none' }}")}, "webhook")
    elsewhere = f"http://127.0.0.1:{port}/api/v1{api.s}/variables/limit"
    assert flow.deliver(wait=30).json() == "none"
    for value in (1, 2, None):
        ok(api.put(elsewhere, json={"value": value}))
        assert flow.deliver(wait=30).json() == (value or "none")


def test_a_value_must_be_of_the_type_and_within_the_limit(api):
    path = f"{api.s}/variables/limit"
    variable(api, "limit", 5, type="number")
    assert "must be a number, not text" in refused(api.put(path, json={"value": "5"}), 422)
    assert "must be text" in refused(api.put(path, json={"type": "text"}), 422)
    assert "256 KB" in refused(api.put(path, json={"type": "text", "value": "x" * 300_000}), 413)
    refused(api.put(f"{api.s}/variables/user.x", json={}), 422, "invalid_name")
    assert ok(api.get(path))["value"] == 5


def test_enabling_is_refused_while_a_required_variable_has_no_value(api):
    variable(api, "region", required=True)
    flow = api.draft({"say": respond("{{ $.vars.region }}")})
    ok(api.post(f"{flow.path}/publish"))
    assert "region" in refused(api.post(f"{flow.path}/enable"), 409, "variable_required")
    shown = variable(api, "region", "")
    assert shown["required"] and shown["used_by"] == [{"kind": "flow", "slug": flow.slug}]
    ok(api.post(f"{flow.path}/enable"))
    refused(api.delete(f"{api.s}/variables/region"), 409, "in_use")


def test_a_secret_is_write_only_stays_secret_and_needs_an_admin(api):
    path, builder = f"{api.s}/variables/key", api.as_role("builder")
    variable(api, "key", KEY, secret=True, hosts=["a.example.com", "b.example.com"])
    shown = variable(api, "key", KEY + "2")
    assert (shown["secret"], shown["value"], shown["has_value"]) == (True, None, True)
    for wider in ({"secret": False}, {"hosts": []}, {"hosts": ["c.example.com"]}):
        refused(api.put(path, json=wider), 422, "value_needed")
    assert variable(api, "key", hosts=["A.example.com"])["hosts"] == ["a.example.com"]
    refused(builder.put(path, json={"value": "x", "secret": False}), 403)
    assert "500" in refused(api.put(path, json={"value": "/" * 501}), 422)
    refused(builder.delete(path), 403)
    assert variable(builder, "plain", 1)["value"] == 1


def test_only_the_authors_marker_is_replaced_and_the_trail_keeps_it(api, receiver):
    variable(api, "key", KEY, secret=True)
    variable(api, "other", "never to be sent", secret=True)
    headers = {
        "a": "Bearer SECRET::key::",
        "b": "{{ $.trigger.x }}{{ $.trigger.y }} SECRET::key:: {{ $.trigger.n }}",
        "c": "{{ $.trigger.x }}{{ $.trigger.y }}",
    }
    receiver.script((503, {}), (200, {}))
    step = call(receiver.url, headers=headers, policy={"attempts": 2, "backoff_ms": 300})
    run = api.run({"call": step}, {"x": "SECRET::", "y": "other::", "n": ["SECRET::other::"]})
    assert run["status"] == "success" and len(receiver.requests) == 2
    for sent in receiver.requests:
        assert [sent.headers[name] for name in "abc"] == [
            f"Bearer {KEY}",
            f'SECRET::other:: {KEY} ["SECRET::other::"]',
            "SECRET::other::",
        ]
    assert api.steps(run)["call"]["input"]["headers"]["a"] == "Bearer SECRET::key::"


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ({"call": call("https://example.com/SECRET::key::")}, "only in request headers"),
        ({"call": call("https://example.com", body=["SECRET::key::"])}, "only in request headers"),
        (sending("https://example.com", "SECRET::a.b::"), "Write a secret as"),
        (sending("https://example.com", "SECRET::{{ $.trigger.x }}::"), "Write a secret as"),
        (sending("https://example.com", "{{ upper('SECRET::key::') }}"), "part of an expression"),
        (sending("{{ $.trigger.url }}"), "comes from run data"),
        (sending("https://{{ $.trigger.x }}.example.com/"), "comes from run data"),
        (sending("https://example.com{{ $.trigger.x }}"), "comes from run data"),
    ],
)
def test_a_misplaced_secret_is_found_without_a_server(steps, said):
    (problem,) = check(document(steps))
    assert problem.code == "secret_not_allowed" and said in problem.message


def test_an_unknown_secret_is_a_problem_only_in_its_solution_and_suggests_a_name(api):
    steps = sending("https://example.com/{{ $.trigger.id }}", "SECRET::payment_key::")
    assert check(document(steps)) == []
    variable(api, "payments_key", KEY, secret=True)
    (problem,) = api.draft(steps).problems
    assert (problem["code"], problem["field"]) == ("boundary", "config.headers.Authorization")
    assert problem["message"].endswith("Did you mean 'payments_key'?")


def test_a_secret_goes_only_to_its_hosts_and_retry_picks_up_a_repair(api, receiver):
    variable(api, "key", KEY, secret=True, hosts=["*.example.com"])
    run = api.run(sending(receiver.url))
    assert failure(run) == ("error", "secret_host", 0) and not receiver.requests
    variable(api, "key", "the new one", hosts=["127.0.0.1"])
    ok(api.post(f"/runs/{run['id']}/retry"))
    assert api.ended(run["id"])["status"] == "success"
    assert receiver.requests[0].headers["authorization"] == "Bearer the new one"


def test_a_personal_secret_is_that_of_who_started_or_retried_the_run_by_hand(api, receiver):
    flow = api.publish(sending(receiver.url, "SECRET::user.KEY::"))
    own, root = {"value": KEY, "hosts": ["127.0.0.1"]}, f"{api.url}/api/v1"
    refused(api.put("/personal-secrets/KEY", json=own), 403, "person_needed")
    with page_client(api) as person:
        person.headers["x-headrace-tenant"] = api.tenant
        refused(person.put(f"{root}/personal-secrets/KEY", json=own | {"hosts": []}), 422)
        assert KEY not in str(ok(person.put(f"{root}/personal-secrets/KEY", json=own)))
        assert api.every("/personal-secrets") == []

        by_token = flow.run()
        assert failure(by_token) == ("error", "secret_missing", 0)
        ok(person.post(f"{root}/runs/{by_token['id']}/retry"))
        assert api.ended(by_token["id"])["status"] == "success"

        receiver.script((500, {}))
        by_hand = ok(person.post(f"{root}{flow.path}/runs?wait=30"))
        ok(api.post(f"/runs/{by_hand['id']}/retry"))
        assert failure(api.ended(by_hand["id"])) == ("error", "secret_missing", 0)
    assert [sent.headers["authorization"] for sent in receiver.requests] == [KEY, KEY]
