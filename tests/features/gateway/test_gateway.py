"""Gateway endpoints, called as an outside app would."""

import httpx
import pytest

from tests.support.api import ok

ECHO = {"echo": {"type": "respond", "config": {"body": "{{ $.trigger }}"}}}
ORDERED = {"run_type": {"mode": "ordered", "key": "$.trigger.id"}}
ORIGIN = {"origin": "https://app.example.com"}
TYPED = {
    "type": "manual",
    "config": {"inputs": [{"name": "amount", "type": "number", "required": True, "max": 9}]},
}


@pytest.fixture
def stranger():
    with httpx.Client(verify=False) as client:
        yield client


def expose(api, flow, slug="pay", **more):
    return ok(api.put(f"{api.s}/endpoints/{slug}", json={"flow": flow.slug} | more), 200)["url"]


def bearer(api, role="operator", **more):
    token = ok(api.post("/tokens", json={"name": role, "role": role} | more))["token"]
    return {"authorization": f"Bearer {token}"}


def test_an_endpoint_answers_with_the_flows_response_without_being_enabled(api):
    config = {
        "status": 201,
        "headers": {"X-Kind": "a", "Set-Cookie": "a=b"},
        "body": "{{ $.trigger }}",
    }
    flow = api.draft({"answer": {"type": "respond", "config": config}})
    url = expose(api, flow)
    assert url == f"{api.url}/gateway/{api.tenant}/main/pay"
    assert ok(api.post(url), 409)["code"] == "not_published"
    ok(api.post(f"{flow.path}/publish"))
    told = api.post(url, json={"id": 2**63 + 1})
    assert (ok(told, 201), told.headers["x-kind"]) == ({"id": 2**63 + 1}, "a")
    assert "set-cookie" not in told.headers
    assert api.ended(told.headers["x-run-id"])["trigger"] == "gateway"


def test_only_an_operator_of_the_same_solution_may_call(api, site, stranger):
    flow = api.publish(ECHO)
    url = expose(api, flow)
    ok(api.put("/solutions/other", json={"name": "Other"}))
    with site.tenant() as outsider:
        assert ok(outsider.post(url), 404) == ok(outsider.post(f"{url}-not"), 404)
    callers = [{}, bearer(api, "viewer"), bearer(api, solution="other"), bearer(api)]
    assert [stranger.post(url, headers=each).status_code for each in callers] == [
        401,
        403,
        404,
        200,
    ]
    assert stranger.post(f"{url}-not").status_code == 401
    assert len(flow.runs()) == 1


def test_the_flow_gets_the_path_parameters_and_the_query_of_a_get(api):
    body = {"params": "{{ $.request.params }}", "payload": "{{ $.trigger }}"}
    flow = api.publish({"answer": {"type": "respond", "config": {"body": body}}}, TYPED)
    url = expose(api, flow, method="GET", path="{id}/items").removesuffix("/{id}/items")
    told = ok(api.get(f"{url}/a%2F%C3%BC/items?amount=2.5&wait=20"))
    assert told == {"params": {"id": "a/ü"}, "payload": {"amount": 2.5}}
    assert "/pay/{id}/items" in ok(api.get(f"{url}/7"), 404)["detail"]
    refused = api.post(f"{url}/7/items")
    assert (refused.status_code, refused.headers["allow"]) == (405, "GET")


def test_inputs_are_checked_before_a_run_exists(api):
    flow = api.publish(ECHO, TYPED)
    refused = ok(api.post(expose(api, flow), json={"amount": 10}), 422)
    assert refused["fields"] == [{"field": "amount", "message": "Enter 9 or less."}]
    assert flow.runs() == []


def test_only_the_listed_origins_may_read_answers_and_refusals(api, stranger):
    url = expose(api, api.publish(ECHO), cors_origins=["HTTPS://app.example.com:443/"])
    asking = {
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization",
    }
    preflight = stranger.options(url, headers=ORIGIN | asking)
    assert (preflight.status_code, preflight.headers["access-control-allow-headers"]) == (
        204,
        "authorization",
    )
    for told in (preflight, api.post(url, headers=ORIGIN), stranger.post(url, headers=ORIGIN)):
        assert told.headers["access-control-allow-origin"] == ORIGIN["origin"]
        assert "access-control-allow-credentials" not in told.headers
    other = {"origin": "https://other.example.com"}
    for told in (stranger.options(url, headers=other | asking), api.post(url, headers=other)):
        assert "access-control-allow-origin" not in told.headers


def test_the_rate_limit_counts_only_callers_who_are_let_in(api, stranger):
    url = expose(api, api.publish(ECHO), rate_limit=2)
    assert {stranger.post(url).status_code for _ in range(3)} == {401}
    answers = [api.post(url) for _ in range(3)]
    assert [each.status_code for each in answers] == [200, 200, 429]
    assert int(answers[-1].headers["retry-after"]) > 0


def test_an_idempotency_key_belongs_to_one_caller(api):
    url, key = expose(api, api.publish(ECHO)), {"idempotency-key": "k"}
    runs = [api.post(url, headers=key | who).headers["x-run-id"] for who in ({}, {}, bearer(api))]
    assert runs[0] == runs[1] != runs[2]
    assert ok(api.post(url, json={"n": 1}, headers=key), 422)["code"] == "idempotency_mismatch"


def test_only_the_caller_can_poll_for_a_slow_answer(api, stranger):
    flow = api.publish(ECHO)
    ok(api.post(f"{flow.path}/pause"))
    told = api.post(expose(api, flow) + "?wait=0.05", json={"n": 1})
    poll = ok(told, 202)["poll"]
    assert told.headers["location"] == poll == ok(api.get(poll), 202)["poll"]
    assert stranger.get(poll).status_code == 401
    assert stranger.get(poll, headers=bearer(api)).status_code == 404
    ok(api.post(f"{flow.path}/resume"))
    assert ok(api.get(f"{poll}?wait=30"), 200) == {"n": 1}


def test_a_webhooks_caller_polls_at_an_address_that_only_they_were_given(api, stranger):
    flow = api.publish(ECHO, "webhook")
    ok(api.post(f"{flow.path}/pause"))
    first, second = (ok(flow.deliver({"n": n}, wait=0.05), 202) for n in (1, 2))
    ok(api.post(f"{flow.path}/resume"))
    assert ok(stranger.get(first["poll"] + "?wait=30"), 200) == {"n": 1}
    assert api.get(first["poll"].replace(first["run_id"], second["run_id"])).status_code == 404


def test_a_change_to_an_endpoint_holds_from_the_next_call(api):
    other = api.publish({"answer": {"type": "respond", "config": {"body": "other"}}})
    assert ok(api.post(url := expose(api, api.publish(ECHO)))) == {}
    assert ok(api.post(expose(api, other))) == "other"
    assert ok(api.put(expose(api, other, method="PUT"))) == "other"
    assert [each["method"] for each in api.every(f"{api.s}/endpoints")] == ["PUT"]
    ok(api.delete(f"{api.s}/endpoints/pay"), 204)
    assert api.put(url).status_code == api.get(f"{api.s}/endpoints/pay").status_code == 404


def test_an_ordered_flow_is_refused_when_made_when_published_and_when_called(api, site):
    ordered, flow = api.publish(ECHO, settings=ORDERED), api.publish(ECHO)
    made = api.put(f"{api.s}/endpoints/pay", json={"flow": ordered.slug})
    url = expose(api, flow)
    api.draft(ECHO, slug=flow.slug, settings=ORDERED)
    published = api.post(f"{flow.path}/publish")
    site.sql(
        "UPDATE endpoints SET flow_id = (SELECT id FROM flows WHERE slug = $1) "
        "WHERE flow_id = (SELECT id FROM flows WHERE slug = $2)",
        ordered.slug,
        flow.slug,
    )
    refusals = [ok(made, 422), ok(published, 422), ok(api.post(url), 409)]
    assert {each["code"] for each in refusals} == {"unfit_for_gateway"}


def test_a_flow_that_an_endpoint_uses_cannot_be_deleted(api):
    expose(api, flow := api.publish(ECHO))
    assert ok(api.delete(flow.path), 409)["endpoints"] == ["pay"]
    ok(api.delete(f"{api.s}/endpoints/pay"))
    ok(api.delete(flow.path))


@pytest.mark.parametrize(
    "bad",
    [{"flow": "none"}, {"path": "/{a}/{a}"}, {"path": "/../a"}, {"cors_origins": ["example.com"]}],
)
def test_a_bad_definition_is_refused_with_its_field(api, bad):
    told = api.put(f"{api.s}/endpoints/pay", json={"flow": api.draft(ECHO).slug} | bad)
    assert ok(told, 422)["detail"].startswith(next(iter(bad)))


def test_the_description_has_each_endpoint_with_its_inputs(api):
    url = expose(api, api.publish(ECHO, TYPED), path="/{id}")
    described = ok(api.get(f"{api.s}/gateway/openapi.json"))
    ((path, item),) = described["paths"].items()
    assert described["servers"][0]["url"] + path == url
    assert item["post"]["parameters"][0]["name"] == "id"
    assert item["post"]["requestBody"]["content"]["application/json"]["schema"] == {
        "type": "object",
        "properties": {"amount": {"type": "number", "maximum": 9, "title": "Amount"}},
        "required": ["amount"],
    }


def test_calling_ones_own_gateway_by_full_address_is_a_warning(api):
    def codes(url):
        flow = api.draft({"call": {"type": "http_request", "config": {"url": url}}})
        return [(each["severity"], each["code"]) for each in flow.problems]

    assert codes(expose(api, api.publish(ECHO))) == [("warning", "own_gateway")]
    assert codes("https://example.com/gateway/a/b/c") == []
