"""Solutions, API tokens and roles."""

from tests.support.api import Api, document, ok, refused

STEPS = "answer: {type: respond}"


def test_a_solution_is_created_then_renamed(api):
    assert ok(api.put("/solutions/hr", json={"name": "People"})) == {"slug": "hr", "name": "People"}
    ok(api.put("/solutions/hr", json={"name": "Staff"}))
    assert ok(api.put("/solutions/hr"))["name"] == "Staff"
    assert [each["name"] for each in api.every("/solutions", limit=1)] == ["Main", "Staff"]
    refused(api.put("/solutions/hr", json={"name": "a\0b"}), 422, "invalid_name")
    assert "'name'" in refused(api.put("/solutions/hr", json={"nmae": "x"}), 422)


def test_a_token_is_shown_once_stored_hashed_and_stops_when_revoked(api, site):
    issued = ok(api.post("/tokens", json={"name": "Deploys", "role": "builder"}), 201)
    client = Api(api.url, issued["token"])
    ok(client.get("/solutions"))
    listed = api.every("/tokens", limit=1)[-1]
    assert (listed["name"], bool(listed["last_used_at"])) == ("Deploys", True)
    stored = site.sql("SELECT t::text, digest FROM api_tokens t WHERE id = $1", issued["id"])
    assert issued["token"] not in str([listed, *stored[0]])
    ok(api.delete(f"/tokens/{issued['id']}"), 204)
    answer = client.get("/solutions")
    refused(answer, 401)
    assert answer.headers["www-authenticate"] == "Bearer"


def test_an_expired_token_is_refused(api, site):
    issued = ok(api.post("/tokens", json={"name": "Brief", "expires_in_days": 1}))
    client = Api(api.url, issued["token"])
    ok(client.get("/solutions"))
    aged = "UPDATE api_tokens SET expires_at = expires_at - interval '25 hours' WHERE id = $1"
    site.sql(aged, issued["id"])
    refused(client.get("/solutions"), 401)


def test_each_role_can_do_what_those_below_it_can_and_one_thing_more(api):
    flow = api.publish(STEPS)
    for rank, role in enumerate(("viewer", "operator", "builder", "admin"), 1):
        client = api.as_role(role)
        answers = [
            client.get(flow.path),
            client.post(f"{flow.path}/runs"),
            client.put(flow.path, json=document(STEPS)),
            client.post("/tokens", json={"name": "More"}),
            client.post("/tokens", json={"name": "More", "role": "owner"}),
        ]
        allowed = [200, 202, 200, 201][:rank]
        assert [answer.status_code for answer in answers] == allowed + [403] * (5 - rank)


def test_an_admin_cannot_revoke_an_owners_token(api):
    owners = api.every("/tokens")[0]["id"]
    refused(api.as_role("admin").delete(f"/tokens/{owners}"), 403)


def test_a_token_limited_to_a_solution_sees_only_that_one_and_cannot_widen_itself(api):
    ok(api.put("/solutions/hr"))
    client = api.as_role("admin", "hr")
    assert [each["slug"] for each in client.every("/solutions")] == ["hr"]
    assert client.run(STEPS)["status"] == "success"
    refused(client.post("/tokens", json={"name": "Wider"}), 403)
    refused(client.put("/solutions/more"), 403)
    refused(api.post("/tokens", json={"name": "Lost", "solution": "nowhere"}), 404)


def test_another_tenant_cannot_revoke_a_token(api, site):
    mine = api.every("/tokens")[0]["id"]
    refused(site.tenant().delete(f"/tokens/{mine}"), 404)
    ok(api.get("/solutions"))
