"""Requests to a model and its replies, independent of the protocol."""

from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from headrace.base.data import Json
from headrace.features.usage.amounts import Tokens, Usage


class Tool(Struct):
    name: str
    """Up to 64 letters, digits, `_` and `-`."""
    description: str
    schema: dict[str, Json]
    """The JSON Schema of its arguments, which are an object."""


class ToolCall(Struct, omit_defaults=True):
    id: str
    name: str
    arguments: Json
    """Not validated. If the model wrote invalid JSON, this is that text."""


class Message(Struct, omit_defaults=True):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: list[ToolCall] = []
    """The assistant's tool calls. Each needs a `tool` message before any other message."""
    call_id: str = ""
    """The call that a `tool` message answers."""
    failed: bool = False
    """Whether a `tool` message reports a failure."""
    thoughts: Json = None
    """Reasoning that must go back to the server unchanged, with the results of the calls."""


@dataclass(slots=True)
class ModelRequest:
    messages: list[Message]
    model: str | None = None
    """None for the Connection's default."""
    system: str = ""
    tools: list[Tool] = field(default_factory=list)
    schema: dict[str, Json] | None = None
    """The JSON Schema of the final answer, already checked by `fields.check_schema`."""
    max_tokens: int | None = None
    temperature: float | None = None


@dataclass(slots=True)
class Completion:
    """A server's response as the protocol module parsed it, not yet validated."""

    message: Message
    stop_reason: Literal["finished", "cut_off", "refused", "unfinished"]
    tokens: Tokens | None


@dataclass(slots=True)
class Reply:
    message: Message
    """Append it to the request's messages to continue the conversation."""
    data: Json
    """The text parsed as JSON, if the request had a schema and no tool was called."""
    usage: Usage

    def output(self) -> dict[str, Json]:
        return {"text": self.message.text, "data": self.data, "usage": self.usage}
