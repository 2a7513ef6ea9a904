"""A scripted model server on loopback. It speaks OpenAI's protocol and Anthropic's."""

import json
from dataclasses import dataclass, field
from itertools import count

from tests.support.connections import connect
from tests.support.receiver import Receiver

KEY = "sk-test-0123456789"
PROTOCOLS = ("openai", "anthropic")
PRICES = [{"model": "small", "input": 3, "output": 15}]
"""An answer with the usual tokens costs 0.0006."""


@dataclass
class Say:
    """An answer. `text` that is not a string is sent as JSON; `calls` are names with arguments."""

    text: object = ""
    calls: list = field(default_factory=list)
    stop: str = ""
    """`cut_off` or `refused`."""
    tokens: tuple | None = (100, 20)
    cached: int = 0


def call(name, /, **arguments):
    return Say(calls=[(name, arguments)])


def failure(status, message="Try later", headers=None, **error):
    return status, {"error": {"message": message} | error}, headers or {}


@dataclass
class Asked:
    """A request, the same for both protocols. `said` has the role and text of each message."""

    body: dict
    headers: dict
    system: str
    said: list
    tools: dict

    @property
    def results(self):
        return [text for role, text in self.said if role == "tool"]


def _asked(received, anthropic):
    body, said = received.json, []
    if not anthropic:
        said = [(message["role"], message["content"] or "") for message in body["messages"]]
        system = said.pop(0)[1] if said[0][0] == "system" else ""
        tools = {t["function"]["name"]: t["function"]["parameters"] for t in body.get("tools", [])}
        return Asked(body, received.headers, system, said, tools)
    for message in body["messages"]:
        blocks = message["content"]
        results = [("tool", b["content"]) for b in blocks if b["type"] == "tool_result"]
        text = "".join(b["text"] for b in blocks if b["type"] == "text")
        said += results + ([(message["role"], text)] if text or not results else [])
    tools = {tool["name"]: tool["input_schema"] for tool in body.get("tools", [])}
    return Asked(body, received.headers, body.get("system", ""), said, tools)


def _text(value):
    return value if isinstance(value, str) else json.dumps(value)


def _openai(say, ids):
    message = {"role": "assistant", "content": _text(say.text) or None}
    if say.calls:
        message["tool_calls"] = [
            {"id": next(ids), "type": "function", "function": {"name": n, "arguments": _text(a)}}
            for n, a in say.calls
        ]
    stops = {"cut_off": "length", "refused": "content_filter"}
    stop = stops.get(say.stop, "tool_calls" if say.calls else "stop")
    body = {"object": "chat.completion", "choices": [{"message": message, "finish_reason": stop}]}
    if say.tokens:
        usage = dict(zip(("prompt_tokens", "completion_tokens"), say.tokens, strict=True))
        details = {"prompt_tokens_details": {"cached_tokens": say.cached}}
        body["usage"] = usage | details | {"total_tokens": sum(say.tokens)}
    return body


def _anthropic(say, ids):
    content = [{"type": "text", "text": _text(say.text)}] if say.text else []
    content += [{"type": "tool_use", "id": next(ids), "name": n, "input": a} for n, a in say.calls]
    stops = {"cut_off": "max_tokens", "refused": "refusal"}
    stop = stops.get(say.stop, "tool_use" if say.calls else "end_turn")
    body = {"type": "message", "role": "assistant", "content": content, "stop_reason": stop}
    if say.tokens:
        body["usage"] = {
            "input_tokens": say.tokens[0] - say.cached,
            "cache_read_input_tokens": say.cached or None,
            "cache_creation_input_tokens": None,
            "output_tokens": say.tokens[1],
        }
    return body


class Models(Receiver):
    """Give it a script with `says`, or set `think` to a function from an Asked to an answer."""

    def __init__(self, port=0):
        super().__init__(port=port)
        self.asked, self.answer = [], self._answer
        self._ids = (f"call_{number}" for number in count(1))
        self.says("Hello.")

    def says(self, *answers):
        """In turn, and the last from then on. Each is a Say, a text, an object, a `failure`, or
        DROP."""
        left = list(answers)
        self.think = lambda asked: left.pop(0) if len(left) > 1 else left[0]

    def connect(self, api, protocol="openai", slug="models", **more):
        """Saves a Connection to this server, whose default model is `small`."""
        url = self.url if protocol == "anthropic" else f"{self.url}/v1"
        given = {"protocol": protocol, "api_key": KEY, "model": "small", "prices": PRICES} | more
        return connect(api, url, slug=slug, kind="ai", **given)

    def _answer(self, received):
        anthropic, headers = "anthropic-version" in received.headers, received.headers
        key = headers.get("x-api-key") if anthropic else headers.get("authorization", "")[7:]
        if key != KEY:
            return failure(401, f"Incorrect API key provided: {key}")
        if received.path == "/v1/models":
            return 200, {"data": [{"id": "small"}, {"id": "large"}]}
        if received.path != ("/v1/messages" if anthropic else "/v1/chat/completions"):
            return 404, b"Not found"
        self.asked.append(asked := _asked(received, anthropic))
        answer = self.think(asked)
        answer = Say(answer) if isinstance(answer, str | dict) else answer
        if not isinstance(answer, Say):
            return answer
        return 200, (_anthropic if anthropic else _openai)(answer, self._ids)
