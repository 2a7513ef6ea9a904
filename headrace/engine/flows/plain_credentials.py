"""Finds and masks credentials that a request carries in plain text, not as `SECRET::name::`."""

import re
from collections.abc import Iterator
from functools import lru_cache

from headrace.base import data
from headrace.base.data import Json
from headrace.base.scrubbing import MASK, is_credential
from headrace.engine.declarations.secret_markers import MARKER, START

FIELDS = ("headers", "query", "inputs")
"""The parts of a step's config, input or output whose members may be credentials."""

_ALSO_NAMED = re.compile(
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


@lru_cache(maxsize=1024)
def _names_credential(name: str) -> bool:
    name = name.lower()
    return bool(is_credential(name) or _ALSO_NAMED.search(name)) and not _HARMLESS.search(name)


def _credentials_in(name: str, value: Json) -> list[str]:
    """Next to a secret or an expression, only text that looks like a token counts."""
    if type(value) is str and not _names_credential(name) and not _BEARER.fullmatch(value):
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


def credentials_in(holder: Json) -> Iterator[tuple[str, str, str]]:
    """The field, member name and text of each credential in a config, input or output."""
    for field in FIELDS if type(holder) is dict else ():
        if type(members := holder.get(field)) is dict:
            for name, value in members.items():
                for credential in _credentials_in(name, value):
                    yield field, name, credential


def _replaced(value: Json, credential: str) -> Json:
    if type(value) is list:
        return [_replaced(part, credential) for part in value]
    if type(value) is not str:
        return value
    scheme = _SCHEME.match(value)
    start = scheme.end() if scheme else 0
    return value[:start] + value[start:].replace(credential, MASK)


def masked(holder: Json) -> Json:
    """Returns the same object if it holds no credential."""
    for field, name, credential in list(credentials_in(holder)):
        members = holder[field]
        holder = holder | {field: members | {name: _replaced(members[name], credential)}}
    return holder


def masked_deeply(value: Json) -> Json:
    """Also masks headers further in, as in a Loop's results or a copy of an earlier output."""
    if type(value) is dict:
        return {key: _masked_part(part) for key, part in masked(value).items()}
    return list(map(_masked_part, value)) if type(value) is list else value


def _masked_part(part: Json) -> Json:
    holds_headers = type(part) in (dict, list) and b'"headers":{' in data.encode(part)
    return masked_deeply(part) if holds_headers else part


def masked_flow(document: Json) -> Json:
    """A flow's document, which may be an unsound draft, with each step's config masked."""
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
