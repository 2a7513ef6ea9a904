"""A flow's public address, as a sender meets it."""

import httpx

from tests.support.api import Flow, at_once, ok, refused
from tests.support.servers import free_port

ECHO = "answer: {type: respond, config: {body: '{{ $.trigger }}'}}"
ODD = b'{ "a" :\t"\\u00e4\\/" ,\r\n"b":1.50 }\n'


def limited(calls):
    return {"type": "webhook", "config": {"rate_limit": calls}}


def post(url, body, headers=None):
    return httpx.post(url, content=body, headers=headers, verify=False)


def test_a_delivery_is_acknowledged_with_a_run_that_is_already_stored(api):
    flow = api.publish(ECHO, "webhook")
    answer = ok(flow.deliver({"n": 1}), 202)
    assert list(answer) == ["run_id"]
    assert api.ended(answer["run_id"])["output"] == {"n": 1}


def test_the_signature_covers_the_exact_bytes(api):
    flow = api.publish(ECHO, "webhook")
    assert flow.deliver(ODD, wait=30).text == '{"a":"ä/","b":1.50}'
    url, signed = flow.hook["url"], flow.signature(ODD)
    refused(post(url, ODD.replace(b"\t", b" "), signed), 401, "bad_signature")
    for wrong in (b"", b"sha256=", b"sha256=\xe4", signed["x-flow-signature"][7:].encode()):
        refused(post(url, ODD, {"x-flow-signature": wrong}), 401)
    refused(post(url, ODD), 401)
    assert len(flow.runs()) == 1


def test_a_signed_call_with_no_body_starts_a_run(api):
    assert ok(api.publish(ECHO, "webhook").deliver(b"", wait=30), 200) == {}


def test_with_the_scheme_none_no_signature_is_needed(api):
    flow = api.publish(ECHO, {"type": "webhook", "config": {"scheme": "none"}})
    url = ok(api.post(f"{flow.path}/webhook/reveal"))["url"]
    assert ok(post(f"{url}?wait=30", b"[1]")) == [1]


def test_an_unknown_unpublished_disabled_or_manual_address_is_404(api):
    flow = api.draft(ECHO, "webhook")
    messages = {refused(flow.deliver(), 404)}
    ok(api.post(f"{flow.path}/publish"))
    messages.add(refused(flow.deliver(), 404))
    messages.add(refused(api.publish(ECHO).deliver(), 404))
    messages |= {refused(post(f"{api.url}/hooks/{each}", b"{}"), 404) for each in ("a", "%00")}
    assert len(messages) == 1


def test_the_address_and_secret_outlast_a_new_version_and_are_in_no_document(api):
    flow = api.publish(ECHO, "webhook")
    run_id = ok(flow.deliver())["run_id"]
    api.publish("answer: {type: respond, config: {body: 2}}", "webhook", flow.slug)
    assert ok(flow.deliver(wait=30)) == 2
    for path in (flow.path, f"{flow.path}/versions/1", f"{api.s}/flows", f"/runs/{run_id}/steps"):
        assert flow.hook["secret"] not in api.get(path).text


def test_a_second_process_sees_rotation_and_disabling_at_once_and_shares_the_allowance(site, api):
    port = free_port()
    second = site.serve(port=port)

    def on_second(flow):
        twin, hook = Flow(api, flow.slug), ok(api.post(f"{flow.path}/webhook/reveal"))
        twin.hook = hook | {"url": hook["url"].replace(site.url, f"http://127.0.0.1:{port}")}
        return twin

    flow = api.publish(ECHO, "webhook")
    old = on_second(flow)
    ok(old.deliver(), 202)
    rotated = ok(api.post(f"{flow.path}/webhook/rotate"))
    assert rotated["secret"] != old.hook["secret"]
    refused(old.deliver(), 401)
    new = on_second(flow)
    ok(new.deliver(), 202)
    ok(api.post(f"{flow.path}/disable"))
    refused(new.deliver(), 404)
    ok(api.post(f"{flow.path}/enable"))
    ok(new.deliver(), 202)
    assert len(flow.runs()) == 3

    scarce = api.publish(ECHO, limited(3))
    senders = [scarce, on_second(scarce)] * 3
    assert [each.deliver().status_code for each in senders] == [202] * 3 + [429] * 3
    second.stop()


def test_past_the_rate_limit_is_429_and_unsigned_calls_use_none_of_it(api):
    flow = api.publish(ECHO, limited(2))
    for _ in range(5):
        refused(flow.deliver(headers={"x-flow-signature": "sha256=00"}), 401)
    assert [flow.deliver().status_code for _ in range(2)] == [202, 202]
    answer = flow.deliver()
    refused(answer, 429, "rate_limited")
    assert 0 < int(answer.headers["retry-after"]) <= 60
    assert len(flow.runs()) == 2
    api.publish(ECHO, limited(100), flow.slug)
    ok(flow.deliver(), 202)


def test_a_repeated_key_writes_once_also_when_the_deliveries_arrive_at_once(api, receiver):
    call = {"type": "http_request", "config": {"method": "POST", "url": receiver.url}}
    flow, key = api.publish({"call": call}, "webhook"), {"idempotency-key": "delivery-1"}
    flow.signature(b"")
    (run_id,) = set(at_once(8, lambda _: ok(flow.deliver({"n": 1}, key), 202)["run_id"]))
    assert (api.ended(run_id)["status"], len(receiver.requests)) == ("success", 1)
    refused(flow.deliver({"n": 2}, key), 422, "idempotency_mismatch")
    assert len(flow.runs()) == 1


def test_a_flow_sees_the_request_without_its_credentials(api):
    flow = api.publish("answer: {type: respond, config: {body: '{{ $.request }}'}}", "webhook")
    sent = {"X-Event": "paid", "Authorization": "Bearer a", "Cookie": "a=b", "X-Api-Key": "k"}
    seen = ok(flow.deliver({}, sent, wait=30, page="2"))
    assert (seen["method"], seen["query"]) == ("POST", {"page": "2"})
    assert {name for name in seen["headers"] if name.startswith("x-")} == {"x-event"}
    assert not {"authorization", "cookie"} & set(seen["headers"])


def test_a_waiting_caller_is_answered_while_the_run_goes_on(api):
    steps = """
        answer: {type: respond, config: {status: 201, headers: {X-Order: 7}, body: 1}, next: pause}
        pause: {type: delay, config: {duration: 1h}}
    """
    answer = api.publish(steps, "webhook").deliver(wait=30)
    assert (ok(answer, 201), answer.headers["x-order"]) == (1, "7")
    assert api.reaches(answer.headers["x-run-id"], "waiting")["output"] == 1


def test_without_a_respond_step_the_status_tells_how_the_run_ended(api):
    steps = "stop: {type: terminate, config: {status: '{{ $.trigger.end }}', message: Because}}"
    flow = api.publish(steps, "webhook")
    ends = {"success": 204, "business_issue": 422, "duplicate": 409, "cancelled": 409, "error": 500}
    for end, status in ends.items():
        answer = flow.deliver({"end": end}, wait=30)
        assert answer.status_code == status
        assert api.ended(answer.headers["x-run-id"])["status"] == end
    assert "trigger" not in refused(flow.deliver({}, wait=30), 500)


def test_a_run_that_outlasts_the_wait_is_202(api):
    flow = api.publish("pause: {type: delay, config: {duration: 1h}}", "webhook")
    assert api.reaches(ok(flow.deliver(wait=0.05), 202)["run_id"], "waiting")


def test_a_flows_answer_cannot_act_as_a_page_of_the_platform(api):
    page = "<script>document.title = 1</script>"
    headers = {
        "Content-Type": "text/html",
        "Set-Cookie": "headrace_sign_in=x",
        "Content-Security-Policy": "default-src *",
        "Content-Length": "1",
        "X-Run-Id": "mine",
    }
    steps = {"answer": {"type": "respond", "config": {"body": page, "headers": headers}}}
    answer = api.publish(steps, "webhook").deliver(wait=30)
    assert (answer.text, "set-cookie" in answer.headers) == (page, False)
    assert answer.headers["content-security-policy"] == "sandbox; default-src 'none'"
    assert answer.headers["x-content-type-options"] == "nosniff"
    assert api.ended(answer.headers["x-run-id"])["status"] == "success"


def test_a_payload_cannot_break_a_header_line(api):
    steps = "answer: {type: respond, config: {headers: {X-Name: '{{ $.trigger.name }}'}}}"
    flow = api.publish(steps, "webhook")
    assert flow.deliver({"name": "Zoë 名"}, wait=30).headers["x-name"] == "Zoë 名"
    answer = flow.deliver({"name": "a\r\nSet-Cookie: b=c"}, wait=30)
    assert (answer.status_code, "set-cookie" in answer.headers) == (500, False)


def test_rotating_an_unsigned_webhook_changes_its_address(api):
    flow = api.publish(
        {"a": {"type": "parallel"}}, {"type": "webhook", "config": {"scheme": "none"}}
    )
    old = ok(api.post(f"{flow.path}/webhook/reveal"))["url"]
    ok(api.post(old), 202)
    new = ok(api.post(f"{flow.path}/webhook/rotate"))["url"]
    assert [api.post(url).status_code for url in (old, new)] == [404, 202]
