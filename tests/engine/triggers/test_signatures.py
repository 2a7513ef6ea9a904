"""Webhook deliveries as other products sign and encode them."""

import base64
import hmac
import json
import time
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest
from standardwebhooks import Webhook

from tests.support.api import ok

ECHO = {"echo": {"type": "respond", "config": {"body": "{{ $.trigger }}"}}}
SECRET = "whsec_" + base64.b64encode(b"a secret of the sender's own").decode()
FORM = {"content-type": "application/x-www-form-urlencoded"}


def mac(signed):
    return hmac.digest(SECRET.encode(), signed, "sha256")


def github(body, name, at):
    return {"x-hub-signature-256": f"sha256={mac(body).hex()}", "x-github-delivery": name}


def stripe(body, name, at):
    return {"stripe-signature": f"t={at},v1={'0' * 64},v1={mac(b'%d.%s' % (at, body)).hex()},v0=1"}


def shopify(body, name, at):
    signature = base64.b64encode(mac(body)).decode()
    return {"x-shopify-hmac-sha256": signature, "x-shopify-webhook-id": name}


def slack(body, name, at):
    signature = mac(b"v0:%d:%s" % (at, body)).hex()
    return {"x-slack-signature": f"v0={signature}", "x-slack-request-timestamp": str(at)}


def standard(body, name, at):
    signature = Webhook(SECRET).sign(name, datetime.fromtimestamp(at, UTC), body.decode())
    signed = {"webhook-id": name, "webhook-timestamp": str(at)}
    return signed | {"webhook-signature": f"v1a,AAAA {signature}"}


def receiving(api, scheme, secret=SECRET):
    flow = api.publish(ECHO, {"type": "webhook", "config": {"scheme": scheme}})
    ok(api.put(f"{flow.path}/webhook/secret", json={"secret": secret}), 204)
    return flow


def now():
    return int(time.time())


@pytest.mark.parametrize("sign", [github, stripe, shopify, slack, standard])
def test_a_senders_delivery_starts_one_run_however_often_it_is_sent(api, sign):
    flow = receiving(api, sign.__name__)

    def send(name, attempt):
        body = json.dumps({"id": name, "event_id": name, "try": attempt, "ü": 1}, indent=3).encode()
        headers = sign(body, name, now() - attempt)
        assert flow.deliver(body + b" ", headers).status_code == 401
        return ok(flow.deliver(body, headers), 202)["run_id"]

    assert send("first", 1) == send("first", 2) != send("second", 1)
    assert flow.deliver().status_code == 401
    assert flow.deliver(headers=dict.fromkeys(sign(b"", "", 0), b"\xff,=")).status_code == 401
    assert len(flow.runs()) == 2
    assert SECRET not in api.get(flow.path).text


@pytest.mark.parametrize("sign", [stripe, slack, standard])
def test_a_signed_timestamp_must_be_within_five_minutes(api, sign):
    flow = receiving(api, sign.__name__)
    answers = [flow.deliver(b"{}", sign(b"{}", "a", now() + off)) for off in (-330, -240, 330)]
    assert [each.status_code for each in answers] == [401, 202, 401]


def test_githubs_own_test_vector_is_accepted(api):
    flow = receiving(api, "github", "It's a Secret to Everybody")
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    told = flow.deliver(b"Hello, World!", {"x-hub-signature-256": f"sha256={digest}"}, wait=30)
    assert ok(told, 200) == "Hello, World!"


def test_json_inside_a_senders_form_is_the_payload(api):
    flow, body = receiving(api, "github"), urlencode({"payload": '{"n": 1}'}).encode()
    assert ok(flow.deliver(body, FORM | github(body, "a", 0), wait=30)) == {"n": 1}


def test_slacks_challenge_is_answered_if_signed_and_starts_no_run(api):
    flow, body = receiving(api, "slack"), b'{"type": "url_verification", "challenge": "3eZ"}'
    assert flow.deliver(body).status_code == 401
    assert ok(flow.deliver(body, slack(body, "", now())), 200) == {"challenge": "3eZ"}
    assert flow.runs() == []


def test_slacks_bots_can_be_filtered_out(api):
    config = {"scheme": "none", "when": "($.trigger.event.bot_id ?? null) == null"}
    flow = api.publish(ECHO, {"type": "webhook", "config": config})
    assert ok(flow.deliver({"event": {"bot_id": "B1"}}, wait=30), 202)["filtered"]
    assert ok(flow.deliver({"event": {}}, wait=30), 200) == {"event": {}}


def test_a_secret_that_could_sign_nothing_is_refused(api):
    flow = receiving(api, "standard")
    for secret in ("", "whsec_not base64!"):
        assert api.put(f"{flow.path}/webhook/secret", json={"secret": secret}).status_code == 422


def test_a_form_becomes_an_object(api):
    flow = api.publish(ECHO, "webhook")
    told = flow.deliver(b"name=J%C3%BCrgen+K&tag=a&tag=b&id[]=1&empty=", FORM, wait=30)
    assert ok(told) == {"name": "Jürgen K", "tag": ["a", "b"], "id[]": ["1"], "empty": ""}
    assert ok(flow.deliver(b'{"a": "b=c"}', FORM, wait=30)) == {"a": "b=c"}
    assert ok(flow.deliver(b"name=%FF", FORM), 400)["code"] == "invalid_form"
    latin, odd = (
        {"content-type": f"{FORM['content-type']}; charset={c}"} for c in ("ISO-8859-1", "punycode")
    )
    assert ok(flow.deliver(b"name=J%FCrgen", latin, wait=30)) == {"name": "Jürgen"}
    assert "charset" in ok(flow.deliver(b"a=b", odd), 400)["detail"]
