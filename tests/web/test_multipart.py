"""Files in a multipart body reach a flow as references."""

import httpx

from tests.support.api import at_once, ok, refused
from tests.support.files import Store
from tests.support.forms import outsider

ECHO = {"echo": {"type": "respond", "config": {"body": "{{ $.trigger }}"}}}
SCAN = {"scan": ("../a.png", b"\x89\x00", "image/png")}


def send(flow, files, key=None, cut=None):
    """Each call has a new boundary, as a sender's second try has."""
    made = httpx.Request("POST", flow.api.url, data={"name": "Jürgen"}, files=files)
    headers = {"content-type": made.headers["content-type"]} | (
        {"idempotency-key": key} if key else {}
    )
    return flow.deliver(made.read()[:cut], headers, wait=30)


def test_a_webhooks_files_are_references_that_steps_can_read(api):
    flow = api.publish(ECHO, "webhook")
    tables = [("rows", (f"{n}.csv", f"id\n{n}\n".encode())) for n in (1, 2)]
    got = ok(send(flow, [*SCAN.items(), *tables]))
    scan = got["scan"]
    assert (got["name"], scan["name"], scan["content_type"]) == ("Jürgen", "a.png", "image/png")
    assert Store(api, scan["store"]).get(scan["path"]) == b"\x89\x00"
    read = {"type": "read_file", "config": {"file": "{{ $.trigger.rows[1] }}"}, "next": "out"}
    out = {"type": "respond", "config": {"body": "{{ $.read.content }}"}}
    assert api.run({"read": read, "out": out}, got)["output"] == [{"id": "2"}]
    refused(send(flow, SCAN, cut=-20), 400, "invalid_form")
    assert "limit is 100" in refused(send(flow, tables * 51), 413)


def test_only_a_delivery_that_starts_a_run_keeps_files(api):
    flow = api.publish(ECHO, {"type": "webhook", "when": "$.trigger.scan.size < 5"})
    store = Store(api, "uploads")
    assert ok(send(flow, {"scan": ("big.png", b"12345")}), 202)["filtered"]
    first, *others = at_once(3, lambda _: ok(send(flow, SCAN, "one")))
    assert (others, store.paths()) == ([first] * 2, [first["scan"]["path"]])
    ok(api.delete(store.at(first["scan"]["path"])))
    assert ok(send(flow, SCAN, "one")) == first
    refused(send(flow, {"scan": ("a.png", b"no")}, "one"), 422, "idempotency_mismatch")
    ok(api.post(f"{flow.path}/webhook/rotate"))
    refused(send(flow, SCAN), 401)
    assert (store.paths(), len(flow.runs())) == ([], 1)


def test_an_endpoint_takes_a_file_for_a_typed_input(api):
    inputs = [{"name": "scan", "type": "file", "required": True}]
    flow = api.publish(ECHO, {"type": "manual", "config": {"inputs": inputs}})
    url = ok(api.put(f"{api.s}/endpoints/scans", json={"flow": flow.slug}))["url"]
    refused(api.post(url, files={"other": ("b.png", b"b")}), 422, "invalid_input")
    scan = ok(api.post(url, files=SCAN))["scan"]
    assert Store(api, "uploads").paths() == [scan["path"]]


def test_a_callback_keeps_the_files_of_its_first_call(api):
    steps = """
    hand: {type: eval, config: {expression: "callback_url('job')"}, next: job}
    job: {type: wait, config: {key: job}, next: out}
    out: {type: respond, config: {body: "{{ $.job.body.scan.path }}"}}
    """
    run = api.reaches(api.publish(steps).start(), "waiting")
    url = api.steps(run)["hand"]["output"]
    assert ok(outsider.post(url, files=SCAN), 202)["first"] is True
    assert ok(outsider.post(url, files={"scan": ("b.png", b"b")}), 202)["first"] is False
    assert Store(api, "uploads").paths() == [api.ended(run["id"])["output"]]
