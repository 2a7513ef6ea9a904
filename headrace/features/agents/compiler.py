"""An Agent as a flow: a Loop of turns, and in it a Loop of tool calls.

Each tool is the ordinary step for the job, so it has that step's claim, waiting and trail.
"""

from headrace.base.data import Json
from headrace.engine.flows.formats import FLOW_FORMAT
from headrace.features.agents.definition import Definition, Use

_ATTEMPTS = {"attempts": 4, "backoff_ms": 2000}


def _tool(use: Use) -> dict[str, Json]:
    given, (base, _, query) = "{{ $.call.input }}", use.slug.partition("/")
    kind, config = {
        "flow": ("subflow", {"flow": use.slug, "input": given}),
        "query": ("run_query", {"fact_base": base, "query": query, "params": given}),
        "list": ("list_files", {"store": use.slug, "pattern": given}),
        "read": ("read_file", {"store": use.slug, "path": given}),
    }[use.kind]
    following = {"done": "result", "error": "result"}
    return {"type": kind, "title": use.name, "config": config, "next": following}


def compiled(written: dict[str, Json]) -> dict[str, Json]:
    agent = Definition.model_validate(written)
    uses = agent.uses()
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
            "policy": _ATTEMPTS,
            "next": {"answer": "answer"} | ({"tools": "calls"} if uses else {}),
        },
        "answer": {
            "type": "respond",
            "title": "Answer",
            "config": {"body": answer | {"usage": "{{ $.model.usage_so_far }}"}},
        },
    }
    if uses:
        steps["calls"] = {
            "type": "loop",
            "title": "Tool calls",
            "config": {"over": "{{ $.model.calls }}", "collect": "{{ $.result }}"},
            "next": {"each": "call"},
        }
        steps["call"] = {
            "type": "agent_call",
            "title": "Call",
            "config": {"tools": [use.step for use in uses]},
            "next": {use.step: use.step for use in uses} | {"refused": "result"},
        }
        steps |= {use.step: _tool(use) for use in uses}
        steps["result"] = {"type": "agent_result", "title": "Result"}
    document = {
        "name": agent.name,
        "variables": {"agent": written},
        "settings": {
            "run_title": "{{ $.trigger }}",
            "continue_after_cancelled": True,
            "log": {"file_data": True},
        },
        "trigger": {"type": "manual", "title": "Input", "next": "turns"},
        "steps": steps,
    }
    return FLOW_FORMAT.marked(document)
