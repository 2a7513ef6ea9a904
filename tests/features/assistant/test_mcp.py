"""The MCP server, through the official client."""

import json
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from types import SimpleNamespace

import httpx
import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

from tests.support.api import ok
from tests.support.calls import respond

FLOW = """
name: Double
trigger: {type: manual, next: twice}
steps:
  twice: {type: eval, config: {expression: "{{ $.trigger.n * 2 }}"}, next: say}
  say: {type: respond, config: {body: "{{ $.twice }}"}}
"""
HERE = {"solution": "main", "flow": "double"}
ACCEPT = {"accept": "application/json, text/event-stream", "content-type": "application/json"}


@contextmanager
def assistant(api, mode="auto"):
    """The client runs in a thread of its own: Playwright may hold this one's event loop."""

    @asynccontextmanager
    async def connected():
        headers = {"authorization": f"Bearer {api.token}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=60) as http,
            Client(streamable_http_client(f"{api.url}/mcp", http_client=http), mode=mode) as client,
        ):
            yield client

    with start_blocking_portal() as portal, portal.wrap_async_context_manager(connected()) as it:

        def use(name, fails=False, **arguments):
            result = portal.call(it.call_tool, name, arguments)
            assert result.is_error == fails, result.content
            return json.loads(result.content[0].text)

        tools = {tool.name: tool for tool in portal.call(it.list_tools).tools}
        yield SimpleNamespace(use=use, tools=tools, version=it.protocol_version)


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_a_flow_is_created_checked_published_and_run(api, mode, version):
    with assistant(api.as_role("builder", "main", name="Assistant"), mode) as it:
        assert it.version == version
        listed = [each["type"] for each in it.use("list_types")["items"] if each["kind"] == "step"]
        assert listed == [each["type"] for each in ok(api.get("/catalogue"))["steps"]]
        assert "expression" in it.use("describe_types", names="eval")["items"][0]["config"]
        assert [each["slug"] for each in it.use("list_solutions")["items"]] == ["main"]

        saved = it.use("save_flow", **HERE, document=FLOW.replace("$.twice", "$.twce"), revision=0)
        assert [each["code"] for each in saved["problems"]] == ["bad_reference"]
        assert it.use("publish_flow", True, **HERE)["problems"] == saved["problems"]
        assert it.use("check_document", **HERE, document=FLOW)["problems"] == []
        assert it.use("save_flow", True, **HERE, document=FLOW, revision=0)["code"] == "stale_draft"
        it.use("save_flow", **HERE, document=FLOW, revision=saved["revision"])
        it.use("save_flow", **HERE, document=it.use("get_flow", **HERE))
        assert it.use("test_draft", **HERE, payload={"n": 1}, wait=30)["output"] == 2
        assert it.use("publish_flow", **HERE)["version"] == 1

        again = HERE | {"payload": {"n": 21}, "wait": 30, "idempotency_key": "once"}
        run = it.use("start_run", **again)
        assert (run["status"], run["output"]) == ("success", 42)
        assert it.use("start_run", **again)["id"] == run["id"]
        assert it.use("list_steps", run_id=run["id"], step="twice")["items"][0]["output"] == 42
        assert it.tools["get_flow"].annotations.read_only_hint
        assert not it.tools["test_draft"].annotations.read_only_hint
    (entry,) = [each for each in api.every("/audit") if each["action"] == "publish_flow"]
    assert "Assistant" in entry["actor"]


def test_a_token_keeps_its_role_and_its_solution(api):
    flow = api.publish({"say": respond("hello")}, slug="double")
    run, before = flow.run(), ok(api.get(f"{flow.path}/status"))
    with assistant(api.as_role("operator")) as it:
        assert "start_run" in it.tools and "publish_flow" not in it.tools
        assert it.use("save_flow", True, **HERE, document=FLOW)["status"] == 403
        for name in ("publish_flow", "test_draft", "disable_flow"):
            assert it.use(name, True, **HERE)["status"] == 403
    with assistant(api.as_role("viewer")) as it:
        assert all(tool.annotations.read_only_hint for tool in it.tools.values())
        assert it.use("start_run", True, **HERE)["status"] == 403
    ok(api.put("/solutions/other"))
    with assistant(api.as_role("owner", "other")) as it:
        values = HERE | {"run_id": run["id"], "document": FLOW, "slug": "a", "old": 1, "number": 1}
        for name, tool in it.tools.items():
            needed = tool.input_schema["required"]
            if {"solution", "run_id"} & set(needed):
                assert it.use(name, True, **{key: values[key] for key in needed})["status"] == 404
    assert ok(api.get(f"{flow.path}/status")) == before and len(flow.runs()) == 1


def test_bad_arguments_are_named(api):
    api.publish({"say": respond("hello")}, "webhook", slug="double")
    with assistant(api) as it:
        for name, arguments, cause in [
            ("get_flow", {"solution": "main"}, "needs: flow"),
            ("get_flow", HERE | {"flwo": 1}, "Did you mean 'flow'?"),
            ("get_flow", HERE | {"flow": "double/status"}, "cannot be"),
            ("get_flow", HERE | {"flow": ".."}, "cannot be"),
            ("start_run", HERE | {"idempotency_key": "a\nb"}, "cannot be"),
            ("list_runs", HERE | {"limit": "many"}, "limit"),
            ("test_draft", HERE | {"mocks": 1}, "mocks"),
            ("save_flow", HERE | {"document": []}, "A flow is an object"),
            ("describe_types", {"names": "lop"}, "Did you mean 'loop'?"),
        ]:
            assert cause in it.use(name, True, **arguments)["detail"]
        with pytest.raises(MCPError, match="no tool"):
            it.use("reveal_webhook", **HERE)


def test_the_address_keeps_every_digit_and_refuses_strangers(api):
    api.publish({"say": respond("{{ $.trigger }}")}, slug="double")
    digits = "[0.1000000000000000000001,123456789012345678901234567890]"
    params = {"name": "start_run", "arguments": HERE | {"wait": 30, "payload": "?"}}
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    ours = ACCEPT | {"authorization": f"Bearer {api.token}"}
    with httpx.Client(base_url=api.url, headers=ours, verify=False, timeout=60) as http:

        def status(body=message, **headers):
            return http.post("/mcp", content=body, headers=headers).status_code

        answer = ok(http.post("/mcp", content=message.replace('"?"', digits)))
        assert digits in answer["result"]["content"][0]["text"]
        assert status(authorization="Bearer hr_wrong") == status(authorization="") == 401
        assert status(origin="https://example.com") == 403
        assert status(**{"mcp-protocol-version": "1999-01-01"}) == status("{") == 400
        assert status('{"jsonrpc": "2.0", "method": "notifications/initialized"}') == 202
        assert http.get("/mcp").status_code == 405


def test_a_server_starts_without_the_large_libraries():
    code = "import sys, headrace.web.app as app; app.create_app(None); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "litestar" in loaded and not {"mcp", "mcp_types", "openai", "anthropic"} & set(loaded)
