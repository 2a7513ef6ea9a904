"""What is said to a model and what it answers, whichever protocol it speaks."""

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
    """Of its arguments, which are an object."""


class ToolCall(Struct, omit_defaults=True):
    id: str
    name: str
    arguments: Json
    """Not checked. If what the model wrote is not JSON, it is here as text."""


class Message(Struct, omit_defaults=True):
    """`msgspec.to_builtins` and `msgspec.convert` take it to a stored value and back."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: list[ToolCall] = []
    """What an assistant asks for. Each needs a `tool` message, before any other."""
    call_id: str = ""
    """What a tool's message answers."""
    failed: bool = False
    """Whether a tool's message tells of a failure."""
    thoughts: Json = None
    """Reasoning that the server wants back, unchanged, with the results of these calls."""


@dataclass(slots=True)
class Question:
    messages: list[Message]
    model: str | None = None
    """None for the Connection's default."""
    system: str = ""
    tools: list[Tool] = field(default_factory=list)
    schema: dict[str, Json] | None = None
    """What an answer that calls no tool must fit. `schemas.problem_with` has passed it."""
    max_tokens: int | None = None
    temperature: float | None = None


@dataclass(slots=True)
class Said:
    """An answer as a protocol reads it, before it is judged."""

    message: Message
    ending: Literal["finished", "cut_off", "refused", "unfinished"]
    tokens: Tokens | None


@dataclass(slots=True)
class Reply:
    message: Message
    """Has the `text` and the `calls`. Add it to the messages to go on."""
    data: Json
    """The text as a value, if there was a schema and no tool is called."""
    usage: Usage

    def output(self) -> dict[str, Json]:
        return {"text": self.message.text, "data": self.data, "usage": self.usage}
