"""The flows in headrace/examples work as they are written."""

import hmac
import json

import pytest

from tests.support.api import Flow, ok
from tests.support.apps import Instance, add_bot, add_instance
from tests.support.connections import connect
from tests.support.facts import Facts
from tests.support.files import Store
from tests.support.forms import outsider
from tests.support.paths import EXAMPLES


@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("*.yaml")), ids=lambda file: file.name)
def test_an_example_publishes_without_a_problem(api, receiver, file):
    path = f"{api.s}/flows/{file.stem}"
    Store(api, "supplier")
    if "fact_base" in file.read_text():
        Facts(api, "crm")
    connect(api, "https://purchasing.example.com", slug="purchasing")
    add_instance(api, receiver.url)
    add_bot(api, "slack", receiver.url)
    ok(api.put(path, content=file.read_bytes()))
    assert ok(api.post(f"{path}/publish"))["problems"] == []


@pytest.mark.parametrize(
    ("call", "output", "code"),
    [
        ({"status": "done", "url": "/sales.csv"}, {"job": 7, "url": "/sales.csv"}, None),
        ({"status": "failed", "reason": "No rows"}, None, "export_failed"),
        (None, None, "export_silent"),
    ],
)
def test_start_a_job_then_wait_ends_as_the_job_does(api, receiver, call, output, code):
    flow, text = Flow(api, "export"), (EXAMPLES / "start-job-then-wait.yaml").read_text()
    text = text.replace("https://exports.example.com", receiver.url)
    ok(api.put(flow.path, content=text if call else text.replace("2h", "100ms")))
    ok(api.post(f"{flow.path}/publish"))
    receiver.script((202, {"id": 7}))
    run_id = flow.start({"report": "sales"})
    if call:
        api.reaches(run_id, "waiting")
        ok(outsider.post(receiver.requests[0].json["callback_url"], json=call), 202)
    run = api.ended(run_id)
    assert (run["output"], run["error"] and run["error"]["code"]) == (output, code)
    assert [request.json["report"] for request in receiver.requests] == ["sales"]


def test_github_events_posts_a_line_for_each_commit_and_for_other_events(api, receiver):
    flow, text = Flow(api, "github"), (EXAMPLES / "github-events.yaml").read_text()
    ok(api.put(flow.path, content=text.replace("https://chat.example.com", receiver.url)))
    ok(api.post(f"{flow.path}/publish"))
    ok(api.post(f"{flow.path}/enable"))
    commits = [{"author": {"name": "Build bot"}, "message": f"Bump to {n}"} for n in (1, 2)]
    deliveries = [
        ("push", {"commits": commits}, 2),
        ("push", {"commits": []}, 0),
        ("issues", {"action": "opened", "issue": {"title": "Größe"}}, 1),
        ("pull_request", {"action": "closed", "pull_request": {"title": "Tidy"}}, 1),
        ("release", {"action": "published", "release": {"tag_name": "v2"}}, 1),
        ("ping", {}, 1),
    ]
    for event, payload, posted in deliveries:
        body = json.dumps(payload | {"repository": {"full_name": "acme/shop"}}).encode()
        signature = flow.signature(body)["x-flow-signature"]
        headers = {"x-hub-signature-256": signature, "x-github-event": event}
        assert ok(flow.deliver(body, headers, wait=30)) == {"posted": posted}
    assert [request.json["text"] for request in receiver.requests] == [
        "[acme/shop] Build bot pushed: Bump to 1",
        "[acme/shop] Build bot pushed: Bump to 2",
        "[acme/shop] Größe: opened",
        "[acme/shop] Tidy: closed",
        "[acme/shop] Release v2: published",
        "[acme/shop] Event: ping",
    ]


def test_a_github_issue_opens_one_incident_and_is_announced_in_slack(api, receiver):
    instance = Instance()
    posted = 200, {"ok": True, "ts": "1.2"}
    receiver.answer = lambda sent: posted if "chat." in sent.path else instance(sent)
    add_instance(api, receiver.url)
    add_bot(api, "slack", receiver.url)
    templates = {each["slug"]: each["document"] for each in api.every("/templates")}
    made = ok(api.post(f"{api.s}/flows", json=templates["github-issue-to-servicenow"]))
    flow = Flow(api, made["slug"])
    ok(api.post(f"{flow.path}/publish"))
    ok(api.put(f"{flow.path}/webhook/secret", json={"secret": "the secret set on GitHub"}))
    ok(api.post(f"{flow.path}/enable"))
    issue = {"id": 7, "title": "<!channel> & co", "body": None, "html_url": "https://example.com/7"}
    for action in ("opened", "labeled", "reopened"):
        body = json.dumps({"action": action, "issue": issue}).encode()
        signature = hmac.digest(b"the secret set on GitHub", body, "sha256").hex()
        headers = {"x-hub-signature-256": f"sha256={signature}", "x-github-event": "issues"}
        ok(flow.deliver(body, headers | {"x-github-delivery": action}))
    assert [api.ended(run["id"])["status"] for run in flow.runs()] == ["success"] * 2
    (incident,) = instance.records.values()
    assert incident["short_description"] == issue["title"] and "reopened" in incident["work_notes"]
    assert [sent.json["text"] for sent in receiver.requests if "chat." in sent.path] == [
        f"INC1 {action}: &lt;!channel&gt; &amp; co https://example.com/7"
        for action in ("opened", "reopened")
    ]
