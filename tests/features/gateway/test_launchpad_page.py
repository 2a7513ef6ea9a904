"""What a LaunchPad shows to end users and to builders, and the commands that pages offer."""

import os
import re
import subprocess
from html import unescape

import pytest

from tests.support.api import ok
from tests.support.identities import Directory, expose, launchpad
from tests.support.pages import page_client
from tests.support.waiting import until

INPUTS = [
    {"name": "code", "min": 10, "required": True},
    {"name": "short", "type": "textarea", "max": 3, "required": True},
    {"name": "amount", "type": "number", "min": 2.5, "required": True},
    {"name": "agreed", "type": "boolean", "required": True},
    {"name": "day", "type": "date", "max": "2020-01-01", "required": True},
    {"name": "email", "type": "email", "required": True},
    {"name": "size", "type": "select", "options": ["S", "M"], "required": True},
    {"name": "tags", "type": "multiselect", "options": [1, 2, 3], "min": 2, "required": True},
]
FILE = {"name": "receipt", "type": "file", "required": True}


def responding(body):
    return {"it": {"type": "respond", "config": {"body": body}}}


def test_an_answer_reads_as_text_links_and_tables_and_claims_no_success(api, mailbox):
    staff = Directory(api, mailbox)
    body = {
        "approved": False,
        "report": "See https://example.com/a?b=1 <b>or</b> javascript:alert(1)",
        "lines": [{"item_name": "Pen", "tags": ["red"]}, {"count": 2}],
    }
    flow = api.publish(responding(body), description="Ask Bo before editing")
    ok(api.put(f"{api.s}/endpoints/ask", json={"flow": flow.slug}))
    url = launchpad(api, identity="staff", endpoints=["ask"])["page_url"]
    browser = staff.visit(staff.add()["email"])
    assert "Ask Bo" not in browser.get(url).text + browser.get(f"{url}/start/ask").text
    run = browser.post(f"{url}/start/ask").url
    until(lambda: 'tone-neutral" data-status="finished"' in browser.get(run).text)
    page = browser.get(run).text
    assert '<a href="https://example.com/a?b=1" rel="noopener noreferrer">' in page
    assert "&lt;b&gt;or&lt;/b&gt; javascript:alert(1)" in page
    assert re.findall(r'<th scope="col">(.*?)</th>', page) == ["Item name", "Tags", "Count"]
    assert "<dt>Approved</dt><dd>No</dd>" in page


def test_a_builder_is_told_of_an_endpoint_that_the_page_leaves_out(api, mailbox):
    Directory(api, mailbox), Directory(api, mailbox, "guests")
    expose(api, "theirs", identity="guests"), expose(api, "ours", identity="staff")
    launchpad(api, identity="staff", endpoints=["theirs", "ours"])
    with page_client(api) as owner:
        page = owner.get("launchpads/desk").text
    assert re.findall(r">(\w+)</a> is not on this page", page) == ["theirs"]


@pytest.mark.parametrize(
    ("method", "inputs"), [("GET", INPUTS), ("POST", INPUTS), ("POST", [*INPUTS, FILE])]
)
def test_each_curl_command_starts_the_flow_as_it_is_copied(api, tmp_path, method, inputs):
    flow = api.publish(responding("started"), {"type": "manual", "config": {"inputs": inputs}})
    definition = {"flow": flow.slug, "method": method, "path": "/{order}"}
    ok(api.put(f"{api.s}/endpoints/ask", json=definition))
    keys = {"HEADRACE_TOKEN": api.token, "LAUNCHPAD_KEY": launchpad(api, endpoints=["ask"])["key"]}
    (tmp_path / "file.txt").write_text("A receipt")
    with page_client(api) as owner:
        overview = [] if FILE in inputs else [f"flows/{flow.slug}"]
        for path in ("endpoints/ask", "launchpads/desk", *overview):
            command = unescape(re.search(r'data-copy="(curl [^"]+)', owner.get(path).text)[1])
            sent = subprocess.run(
                ["sh", "-c", f"{command} --fail-with-body"],
                env=keys | {"PATH": os.environ["PATH"]},
                cwd=tmp_path,
                capture_output=True,
                text=True,
            )
            assert (sent.returncode, "started" in sent.stdout) == (0, True), (command, sent.stdout)
