"""OAuth 2, against a provider that rotates refresh tokens and revokes a grant on reuse."""

import base64
import hashlib
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.api import ok, refused
from tests.support.calls import call, failure
from tests.support.connections import connect
from tests.support.pages import page_client
from tests.support.waiting import until

STEPS = {"call": call("/orders", connection="crm")}


class Provider:
    def __init__(self, receiver):
        self.url, self.grants, self.access, self.refresh = receiver.url, [], None, "refresh-0"
        receiver.answer = self.answer

    def answer(self, received):
        if received.path != "/token":
            given = received.headers.get("authorization")
            return 200 if given == f"Bearer {self.access}" else 401, {"you sent": given}
        assert base64.b64decode(received.headers["authorization"][6:]) == b"app:app-secret"
        self.grants.append(grant := dict(parse_qsl(received.body.decode())))
        if grant.get("refresh_token", self.refresh) != self.refresh:
            self.access = self.refresh = None
            return 400, {"error": "invalid_grant", "error_description": grant["refresh_token"]}
        self.access, self.refresh = (f"{kind}-{len(self.grants)}" for kind in ("access", "refresh"))
        return 200, {
            "access_token": self.access,
            "refresh_token": self.refresh,
            "expires_in": "3600",
        }

    def connect(self, api, grant="authorization_code", **more):
        auth = {"type": f"oauth2_{grant}", "token_url": f"{self.url}/token", "scope": "read write"}
        auth |= {"client_id": "app", "client_secret": "app-secret"}
        if grant == "authorization_code":
            auth["authorize_url"] = f"{self.url}/authorize"
        return connect(api, f"{self.url}/api", auth | more)


@pytest.fixture
def provider(receiver):
    return Provider(receiver)


def test_a_client_token_is_kept_until_the_server_rejects_it(api, provider):
    provider.connect(api, "client_credentials", parameters={"audience": "shop"})
    flow = api.publish(STEPS)
    runs = [flow.run(), flow.run()]
    assert provider.grants == [
        {"grant_type": "client_credentials", "scope": "read write", "audience": "shop"}
    ]
    provider.access = "revoked"
    runs.append(flow.run())
    assert len(provider.grants) == 2
    for run in runs:
        assert api.steps(run)["call"]["output"]["body"] == {"you sent": "Bearer [secret]"}


def test_consent_is_bound_to_its_request_and_is_lost_with_a_changed_address(api, provider):
    assert provider.connect(api)["connected"] is False
    flow, path = api.publish(STEPS), f"{api.s}/connections/crm"
    assert failure(flow.run()) == ("error", "reconnect_needed", 0)
    asked = dict(parse_qsl(urlsplit(ok(api.post(f"{path}/authorize"))["url"]).query))
    back, answer = asked["redirect_uri"], {"code": "the-code", "state": asked["state"]}
    with page_client(api) as person:
        assert person.get(back, params=answer | {"state": "made up"}).status_code == 422
        assert person.get(back, params=answer).headers["location"].endswith("/connections/crm")
        (grant,) = provider.grants
        proof = base64.urlsafe_b64encode(hashlib.sha256(grant["code_verifier"].encode()).digest())
        assert (grant["code"], proof.decode().rstrip("=")) == ("the-code", asked["code_challenge"])
        assert ok(api.get(path))["connected"] and flow.run()["status"] == "success"

        stored = ok(api.get(path))
        renewed = stored | {"auth": stored["auth"] | {"client_secret": "a-new-secret"}}
        assert "would lose its consent" in refused(api.put(path, json=renewed), 409, "in_use")
        assert ok(api.get(path))["connected"]

        api.params = {"force": "true"}
        assert provider.connect(api, token_url=f"{provider.url}/other")["connected"] is False
        for given, why in ((answer, "has changed"), (answer | {"code": ""}, "gave no consent")):
            page = person.get(back, params=given, follow_redirects=True)
            assert page.url.path.endswith("/connections/crm") and why in page.text


def test_a_revoked_grant_is_asked_once_and_then_needs_a_person(api, provider):
    provider.connect(api, refresh_token="long-revoked")
    flow = api.publish({"call": STEPS["call"] | {"policy": {"attempts": 3}}})
    for run in (flow.run(), flow.run()):
        assert failure(run) == ("error", "reconnect_needed", 0) and "long-revoked" not in str(run)
    assert len(provider.grants) == 1
    assert ok(api.get(f"{api.s}/connections/crm"))["connected"] is False


def test_ten_runs_on_two_workers_make_one_refresh_and_store_it_first(new_site, provider, receiver):
    site = new_site()
    site.serve(), site.worker()
    api = site.tenant()
    provider.connect(api, refresh_token="refresh-0")
    flow = api.publish(
        {"nap": {"type": "delay", "config": {"duration": "2h"}, "next": "call"}} | STEPS
    )
    assert ok(api.post(f"{api.s}/connections/crm/test"))["ok"]
    (before,), stored_at_use = site.sql("SELECT token FROM connections"), []

    def answer(received):
        if received.path != "/token":
            stored_at_use.extend(site.sql("SELECT token FROM connections"))
        return provider.answer(received)

    receiver.answer = answer
    receiver.hold(lambda received: received.path == "/token")
    ids = [flow.start() for _ in range(10)]
    until(lambda: {run["status"] for run in flow.runs()} == {"waiting"})
    site.move_clock(7300)
    until(lambda: {run["status"] for run in flow.runs()} == {"running"})
    receiver.released.set()
    assert {api.ended(each)["status"] for each in ids} == {"success"}
    assert [grant["refresh_token"] for grant in provider.grants] == ["refresh-0", "refresh-1"]
    assert len(stored_at_use) == 10 and before not in stored_at_use
