"""Compiles an Agent to a flow: a Loop of turns with a Loop of tool calls inside it.

Each tool becomes an ordinary step, so it is claimed, awaited and logged like any other.
"""

from headrace.base.data import Json
from headrace.engine.flows.formats import FLOW_FORMAT
from headrace.features.agents.definition import AgentTool, Definition

_RETRY_POLICY = {"attempts": 4, "backoff_ms": 2000}


def _tool_step(tool: AgentTool) -> dict[str, Json]:
    given, (base, _, query) = "{{ $.call.input }}", tool.slug.partition("/")
    kind, config = {
        "flow": ("subflow", {"flow": tool.slug, "input": given}),
        "query": ("run_query", {"fact_base": base, "query": query, "params": given}),
        "list": ("list_files", {"store": tool.slug, "pattern": given}),
        "read": ("read_file", {"store": tool.slug, "path": given}),
    }[tool.kind]
    outlets = {"done": "result", "error": "result"}
    return {"type": kind, "title": tool.name, "config": config, "next": outlets}


def compile_agent(saved: dict[str, Json]) -> dict[str, Json]:
    agent = Definition.model_validate(saved)
    tools = agent.tools()
    answer = {"text": "{{ $.model.text }}", "data": "{{ $.model.data }}"}
    steps: dict[str, Json] = {
        "turns": {
            "type": "loop",
            "title": "Turns",
            "config": {
                "until": "{{ $.model.finished }}",
                "limit": agent.max_turns,
                "collect": {"model": "{{ $.model }}", "results": "{{ $.calls.results ?? [] }}"},
            },
            "next": {"each": "model"},
        },
        "model": {
            "type": "agent_turn",
            "title": "Model",
            "config": {"connection": agent.connection},
            "policy": _RETRY_POLICY,
            "next": {"answer": "answer"} | ({"tools": "calls"} if tools else {}),
        },
        "answer": {
            "type": "respond",
            "title": "Answer",
            "config": {"body": answer | {"usage": "{{ $.model.usage_so_far }}"}},
        },
    }
    if tools:
        steps["calls"] = {
            "type": "loop",
            "title": "Tool calls",
            "config": {"over": "{{ $.model.calls }}", "collect": "{{ $.result }}"},
            "next": {"each": "call"},
        }
        steps["call"] = {
            "type": "agent_call",
            "title": "Call",
            "config": {"tools": [tool.step for tool in tools]},
            "next": {tool.step: tool.step for tool in tools} | {"refused": "result"},
        }
        steps |= {tool.step: _tool_step(tool) for tool in tools}
        steps["result"] = {"type": "agent_result", "title": "Result"}
    document = {
        "name": agent.name,
        "variables": {"agent": saved},
        "settings": {
            "run_title": "{{ $.trigger }}",
            "continue_after_cancelled": True,
            "log": {"file_data": True},
        },
        "trigger": {"type": "manual", "title": "Input", "next": "turns"},
        "steps": steps,
    }
    return FLOW_FORMAT.marked(document)
