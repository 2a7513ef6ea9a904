"""Finds and masks credentials that a request carries in plain text, not as `SECRET::name::`."""

import re
from collections.abc import Callable
from functools import lru_cache, partial, reduce
from typing import TypeAlias

from headrace.base import data
from headrace.base.data import Json
from headrace.base.scrubbing import MASK, is_credential
from headrace.engine.declarations.secret_markers import MARKER, START

FIELDS = ("headers", "query", "inputs")
"""The parts of a step's config, input or output whose members may be credentials."""

_MORE_CREDENTIAL_NAMES = re.compile(
    r"(^|[-_])(auth|jwt|credentials?|passwd)($|[-_])"
    r"|(access|account|app|client|developer|functions|license|master|private|subscription)[-_]?key"
)
_HARMLESS = re.compile(
    r"authenticate$|^access-control-|page|next|continuation|cursor|sync|tokens|idempotency"
    r"|[-_](type|version|method|url|expir\w*)$"
)
_SCHEME = re.compile(r"\s*(?:bearer|basic|token|digest|apikey)(?:\s+|$)", re.IGNORECASE)
_BEARER = re.compile(r"\s*(?:Bearer|Basic) (?=\S*[\d=])[\w.~+/=-]{12,}\s*")
_FILLED_IN = re.compile(rf"{MARKER.pattern}|\{{\{{.*?\}}\}}", re.DOTALL)
_TOKEN = re.compile(r"(?=[\w.~+/-]*\d)[\w.~+/-]{16,}=*")
_IN_BODY = re.compile(r"(password|passwd|secret|token|key|authorization)$", re.IGNORECASE)
"""A body is mostly data, so a name in it must also end like a credential's."""
_USERINFO = re.compile(r"^\s*https?://(?:[^/?#:@]*:)?(?P<value>[^/?#]+)@", re.IGNORECASE)
_PAIR = re.compile(r"(?:^|[?&#])(?P<name>[\w.-]{1,100})=(?P<value>(?:\{\{[^{}]*\}\}|[^&#\s])+)")
_JSON_PAIR = re.compile(r'"(?P<name>[\w.-]{1,100})"\s*:\s*"(?P<value>(?:\\.|[^"\\])+)"')

_Edit: TypeAlias = Callable[[str, Json], Json]
"""Gets a member's name and value, and returns the value to put in its place."""


@lru_cache(maxsize=1024)
def names_credential(name: str) -> bool:
    name = name.lower()
    return bool(
        is_credential(name) or _MORE_CREDENTIAL_NAMES.search(name)
    ) and not _HARMLESS.search(name)


def _credentials_in(name: str, value: Json) -> list[str]:
    """Next to a secret or an expression, only text that looks like a token counts."""
    if type(value) is str and not names_credential(name) and not _BEARER.fullmatch(value):
        return []
    if type(value) is list:
        return [found for part in value for found in _credentials_in(name, part)]
    if type(value) is not str:
        return []
    if START in value or _FILLED_IN.search(value):
        return _TOKEN.findall(_FILLED_IN.sub(" ", value))
    scheme = _SCHEME.match(value)
    rest = value[scheme.end() if scheme else 0 :].strip()
    return [rest] if rest and rest != MASK else []


def _edit_text(text: str, pattern: re.Pattern[str], edit: _Edit) -> str:
    def replace(found: re.Match[str]) -> str:
        value = edit(found.groupdict().get("name", "password"), found["value"])
        start, end = found.span("value")
        return f"{text[found.start() : start]}{value}{text[end : found.end()]}"

    return pattern.sub(replace, text)


def edit_pairs(text: str, edit: _Edit) -> str:
    """Edit the pairs of a query, of a form, or of JSON that is written as text."""
    return _edit_text(_edit_text(text, _PAIR, edit), _JSON_PAIR, edit)


def _edit_body(body: Json, edit: _Edit) -> Json:
    """Edit the members at any depth, or the pairs of a form or of JSON that is written as text."""

    def member(name: str, value: Json) -> Json:
        if type(value) is str:
            return edit(name, value) if _IN_BODY.search(name) else value
        return nested(value)

    def nested(value: Json) -> Json:
        if type(value) is dict:
            return {name: member(name, part) for name, part in value.items()}
        return list(map(nested, value)) if type(value) is list else value

    return edit_pairs(body, member) if type(body) is str else nested(body)


def _edited_fields(holder: Json, edit: Callable[[str, str, Json], Json]) -> dict[str, Json]:
    """Return the fields that may hold credentials, after `edit(field, name, value)` on each
    member. Only a holder with a `url` is a request, so a response's body is left alone."""
    if type(holder) is not dict:
        return {}
    fields: dict[str, Json] = {
        field: {name: edit(field, name, value) for name, value in members.items()}
        for field in FIELDS
        if type(members := holder.get(field)) is dict
    }
    if type(url := holder.get("url")) is str:
        in_url = partial(edit, "url")
        fields["url"] = _edit_text(_edit_text(url, _USERINFO, in_url), _PAIR, in_url)
        if "body" in holder:
            fields["body"] = _edit_body(holder["body"], partial(edit, "body"))
    return fields


def credentials_in(holder: Json) -> list[tuple[str, str, str]]:
    """The field, member name and text of each credential in a config, input or output."""
    found: list[tuple[str, str, str]] = []

    def collect(field: str, name: str, value: Json) -> Json:
        found.extend((field, name, each) for each in _credentials_in(name, value))
        return value

    _edited_fields(holder, collect)
    return found


def _replaced(value: Json, credential: str) -> Json:
    if type(value) is list:
        return [_replaced(part, credential) for part in value]
    if type(value) is not str:
        return value
    scheme = _SCHEME.match(value)
    start = scheme.end() if scheme else 0
    return value[:start] + value[start:].replace(credential, MASK)


def masked(holder: Json) -> Json:
    """Mask the credentials. If there are none, return the same object."""

    def mask(field: str, name: str, value: Json) -> Json:
        return reduce(_replaced, _credentials_in(name, value), value)

    return holder | _edited_fields(holder, mask) if credentials_in(holder) else holder


def masked_deeply(value: Json) -> Json:
    """Also masks headers further in, as in a Loop's results or a copy of an earlier output."""
    if type(value) is dict:
        return {key: _masked_part(part) for key, part in masked(value).items()}
    return list(map(_masked_part, value)) if type(value) is list else value


def _masked_part(part: Json) -> Json:
    holds_headers = type(part) in (dict, list) and b'"headers":{' in data.encode(part)
    return masked_deeply(part) if holds_headers else part


def masked_flow(document: Json) -> Json:
    """Mask the credentials in each step's config. The document may be malformed."""
    steps = document.get("steps") if type(document) is dict else None
    if type(steps) is not dict:
        return document
    return document | {
        "steps": {
            name: step | {"config": masked(step["config"])}
            if type(step) is dict and "config" in step
            else step
            for name, step in steps.items()
        }
    }
