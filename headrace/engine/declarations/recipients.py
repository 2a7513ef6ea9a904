"""The config types of the steps and the trigger that reach people."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from headrace.base.data import Json
from headrace.base.emails import one_line, split_mailbox
from headrace.base.names import is_slug
from headrace.engine.declarations.fields import Config, Hint, Identifier, Text
from headrace.engine.declarations.inputs import Inputs

MAX_RECIPIENTS = 100


def _as_list(value: Json) -> Json:
    return [] if value is None or value == "" else value if type(value) is list else [value]


def _mailbox(text: str) -> str:
    split_mailbox(text)
    return text


def _address(text: str) -> str:
    return split_mailbox(text)[1].lower()


def _recipient(text: str) -> str:
    if is_slug(text):
        return text
    if "@" not in text:
        raise ValueError(f"{text[:80]!r} is neither an email address nor a group's name")
    return _address(text)


def groups_in(raw: Json, within: str = "") -> Iterator[tuple[str, str, str]]:
    """The notification groups that a config's `to` names outright."""
    for each in _as_list(raw.get("to") if type(raw) is dict else None):
        if type(each) is str and is_slug(each):
            yield "notification group", each, f"{within}to"


def _title(text: str) -> str:
    if not (title := one_line(text)):
        raise ValueError("Write a title")
    return title


LISTED = BeforeValidator(_as_list)
_LIMITED_LIST = (Field(max_length=MAX_RECIPIENTS), LISTED)
Mailboxes = Annotated[list[Annotated[str, AfterValidator(_mailbox)]], *_LIMITED_LIST]
Address = Annotated[str, AfterValidator(_address)]
Addresses = Annotated[list[Address], *_LIMITED_LIST]
Recipients = Annotated[list[Annotated[str, AfterValidator(_recipient)]], *_LIMITED_LIST]
"""Addresses in lower case, and the names of notification groups."""
Title = Annotated[Text, Field(max_length=500), AfterValidator(_title)]
MARKDOWN = Hint(mode="markdown", widget="multiline")
Body = Annotated[Text, Field(max_length=2_000_000)]


class Question(Config):
    title: Title
    """The heading of the form."""
    description: Annotated[Text, Field(max_length=50_000), MARKDOWN] = ""
    """Shown under it, in Markdown."""
    fields: Inputs = Field([])
    """What the person fills in."""


def _outlet(name: str) -> str:
    if name in ("timeout", "error", "unknown", "each"):
        raise ValueError(f"A button cannot be named '{name}'")
    return name


class Button(Config):
    name: Annotated[Identifier, AfterValidator(_outlet)]
    """The outlet that it takes."""
    label: Text = ""
    """By default, its name in words."""
    optional_fields: StrictBool = False
    """Lets required fields stay empty, as a refusal might."""


def _from_name(value: Json) -> Json:
    return {"name": value} if type(value) is str else value


Buttons = Annotated[list[Annotated[Button, BeforeValidator(_from_name)]], Field(max_length=10)]
