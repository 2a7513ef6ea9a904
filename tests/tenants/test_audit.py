import csv
import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from tests.support.api import ok, refused
from tests.support.calls import call, respond
from tests.support.members import PROMPTLY, owner_of
from tests.support.pages import page_client
from tests.support.receiver import DROP
from tests.support.waiting import until

SECRET = "s3cret-value-91"


def told(api, path="/audit", **params):
    return [(each["action"], each["target"]) for each in api.every(path, **params)][::-1]


def test_the_api_and_the_pages_are_entered_in_the_same_words_and_without_secrets(api, receiver):
    receiver.script(DROP, (400, {}), (200, {}))
    flow = api.publish({"send": call(receiver.url)}, "webhook", slug="sync")
    api.draft({"say": respond(1)}, "webhook", slug="sync")
    lost, failed = flow.run()["id"], flow.run()["id"]
    ok(api.post(f"/runs/{lost}/resolve", json={"resolution": "happened"}))
    hook = ok(api.post(f"{flow.path}/webhook/reveal"))
    ok(api.put(f"{api.s}/variables/key", json={"value": SECRET, "secret": True}))
    token = api.as_role("operator", name="Robot")
    refused(token.post(f"{flow.path}/publish"), 403)
    refused(api.post(f"{api.s}/flows/absent/publish"), 404)
    ok(token.post(f"{api.s}/runs/bulk", json={"action": "retry", "ids": [failed], "dry_run": True}))
    ok(token.post(f"{api.s}/runs/bulk", json={"action": "retry", "ids": [failed, lost]}))
    with page_client(api) as person:
        person.post("flows/sync/enabled?on=false")
        person.post("flows/sync/webhook/rotate")
        person.post("flows/sync/webhook/secret", data={"secret": SECRET})
        person.post("variables/key/delete")

    assert told(api, f"{api.s}/audit") == [
        ("save_flow", "sync"),
        ("publish_flow", "sync"),
        ("enable_flow", "sync"),
        ("resolve_run", lost),
        ("reveal_webhook", "sync"),
        ("save_variable", "key"),
        ("retry_runs", ""),
        ("disable_flow", "sync"),
        ("rotate_webhook", "sync"),
        ("set_webhook_secret", "sync"),
        ("delete_variable", "key"),
    ]
    entries = {each["action"]: each for each in api.every("/audit")}
    assert entries["retry_runs"]["actor"] == "API token 'Robot'"
    assert entries["retry_runs"]["details"] == {"count": 1, "runs": [failed]}
    assert entries["resolve_run"]["details"] == {"resolution": "happened"}
    assert entries["disable_flow"]["actor"] == api.owner
    assert (entries["create_token"]["target"], entries["create_token"]["solution"]) == ("Robot", "")
    whole = api.get("/audit.csv").text
    assert not any(secret in whole for secret in (SECRET, hook["secret"], token.token))


def test_a_change_is_entered_before_it_is_answered(api, receiver):
    receiver.script((400, {}), (200, {}))
    failed = api.run({"send": call(receiver.url)})
    receiver.hold()
    with suppress(httpx.TimeoutException):
        api.post(f"/runs/{failed['id']}/retry?wait=60", timeout=0.2)
    receiver.has(2)
    assert [each["confirmed"] for each in api.every("/audit", action="retry_run")] == [False]
    receiver.released.set()
    until(lambda: api.every("/audit", action="retry_run")[0]["confirmed"])


def test_a_change_whose_waiting_caller_is_refused_goes_on_and_stays_entered(api, receiver):
    receiver.script((400, {}), (200, {}))
    failed, token = api.run({"send": call(receiver.url)}), api.as_role("operator")
    receiver.hold()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(token.post, f"/runs/{failed['id']}/retry?%77ait=60")
        receiver.has(2)
        ok(api.delete(f"/tokens/{api.every('/tokens')[-1]['id']}"))
        refused(waiting.result(PROMPTLY), 401)
    refused(token.get("/solutions"), 401)
    receiver.released.set()
    until(lambda: api.every("/audit", action="retry_run")[0]["confirmed"])
    assert ok(api.get(f"/runs/{failed['id']}"))["status"] == "success"


def test_filters_the_download_and_who_may_read(site, api):
    ok(api.put("/solutions/other", json={}))
    ok(api.put("/solutions/other/variables/n", json={"value": 1}))
    limited = api.as_role("admin", "main", name="=SUM(1,2) 100%")
    ok(limited.put(f"{api.s}/variables/m", json={"value": 1}))
    day = api.every("/audit")[0]["at"][:10]

    assert told(api, within="other") == [("save_variable", "n")]
    assert told(api, q="100%", action="save_variable") == [("save_variable", "m")]
    assert told(api, q="_") == told(api, until="2020-01-01") == told(api, since="9999-12-31") == []
    assert told(api, since=day, until=day)[-1] == ("save_variable", "m")
    assert told(api, limit=1) == told(api)
    assert "2027-01-05" in refused(api.get("/audit?since=today"), 422)
    refused(api.get("/audit?cursor=x"), 422)

    assert told(limited, f"{api.s}/audit") == [("save_variable", "m")]
    refused(limited.get("/audit"), 403)
    refused(limited.get("/audit.csv"), 403)
    refused(api.as_role("builder").get(f"{api.s}/audit"), 403)

    site.sql(
        "INSERT INTO audit_entries SELECT gen_random_uuid(), tenant_id, at, actor, action,"
        " solution, target, details, confirmed FROM audit_entries, generate_series(1, 1200)"
        " WHERE id = $1::uuid",
        api.every("/audit", q="=SUM", action="create_token")[0]["id"],
    )
    text = api.get("/audit.csv", params={"q": "=SUM", "action": "create_token"}).content
    rows = list(csv.DictReader(io.StringIO(text.decode("utf-8-sig"))))
    assert [row["target"] for row in rows] == ["'=SUM(1,2) 100%"] * 1201


def test_a_solutions_admin_reads_neither_the_tenants_entries_nor_a_namesakes(api, oidc):
    ok(api.put("/solutions/hr"))
    ok(api.put("/solutions/hr/variables/old", json={"value": 1}))
    ok(api.delete("/solutions/hr?confirm=hr"))
    ok(api.put("/solutions/hr"))
    ok(api.put("/solutions/hr/variables/new", json={"value": 1}))
    owner, settings = owner_of(api), f"/t/{api.tenant}/s/hr/settings"
    invited = {"email": "kim@example.com", "role": "viewer", "reach": "tenant"}
    for path, form in (("invitations", invited), ("tokens", {"name": "ci"})):
        assert not owner.post(f"{settings}/{path}", data=form).is_error
    assert owner.post(f"{settings}/single-sign-on", data=oidc.settings).status_code == 303
    limited = api.as_role("admin", "hr")
    for found in (limited.every("/solutions/hr/audit"), api.every("/audit", within="hr")):
        assert [each["target"] for each in found] == ["new"]
    page = owner.get(f"{settings}/audit").text
    assert "hr (deleted)" in page and "solutions: All" in page


def test_tokens_of_one_name_are_told_apart(api):
    for number in range(2):
        ok(api.as_role("builder", name="ci").put(f"{api.s}/variables/v{number}", json={"value": 1}))
    for number, token in enumerate(api.every("/tokens")[1:]):
        (entry,) = api.every("/audit", q=token["id"][-8:])
        assert (entry["target"], entry["token_id"]) == (f"v{number}", token["id"])
