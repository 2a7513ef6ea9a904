"""Reads a `curl` command line as the config of an HTTP request step. Nothing is run or sent."""

import codecs
import re
import shlex
from collections.abc import Iterator
from typing import NoReturn
from urllib.parse import parse_qsl, quote_plus

from headrace.base import data
from headrace.base.data import Json
from headrace.base.errors import Invalid, Refusal
from headrace.engine.declarations.registry import Raw
from headrace.engine.declarations.secret_markers import START
from headrace.engine.flows.plain_credentials import edit_pairs, names_credential

_SHORT = {
    "X": "request", "H": "header", "d": "data", "F": "form", "u": "user", "A": "user-agent",
    "b": "cookie", "e": "referer", "o": "output", "m": "max-time", "w": "write-out", "G": "get",
    "I": "head", "L": "location", "k": "insecure", "s": "silent", "S": "show-error",
    "i": "include", "v": "verbose", "f": "fail", "g": "globoff", "N": "no-buffer",
}  # fmt: skip
_DATA = {"data", "data-raw", "data-binary", "data-ascii", "data-urlencode", "json"}
_AS_HEADER = {"user-agent": "User-Agent", "cookie": "Cookie", "referer": "Referer"}
_WITH_VALUE = {*_DATA, *_AS_HEADER, "request", "header", "form", "form-string", "user", "url"}
_WITH_VALUE |= {"oauth2-bearer", "output", "max-time", "connect-timeout", "write-out", "retry"}
_IGNORED_OPTIONS = {
    "location": "Redirects are not followed.",
    "insecure": "Certificates are always checked.",
    "max-time": "Set the time limit under Retry & error handling.",
    "retry": "Set the attempts under Retry & error handling.",
}
_FLAGS = {*_SHORT.values(), "compressed", "fail-with-body", "http1.1", "http2", "basic"}
_PASSWORD = re.compile(r"pass|pwd|passphrase|passcode", re.IGNORECASE)
_MAYBE_KEY = re.compile(r"(key|appid|sig|code)$", re.IGNORECASE)
"""These often name data, so their value must also look like a key."""
_KEY = re.compile(r"(?=.*\d)[\w.~+/=%:-]{12,}|[A-Za-z]{20,}")
_XML_ELEMENT = re.compile(r"(<(?:\w{1,30}:)?([\w.-]{1,100})(?:\s[^<>]*)?>)([^<]*[^<\s])(?=\s*</)")
_WORD = re.compile(r"""\$'((?:[^'\\]|\\.)*)'|'[^']*'|"(?:[^"\\]|\\.)*"|\\\r?\n|\\.""", re.DOTALL)
_MAX_LENGTH = 100_000
_FORM = "application/x-www-form-urlencoded"


def _refuse(cause: str) -> NoReturn:
    raise Invalid(cause, "invalid_curl") from None


def _plain_quoting(found: re.Match[str]) -> str:
    """Rewrites what a shell knows and shlex does not: `$'...'`, continued lines, `"\\$"`."""
    if found[1] is not None:
        escaped = found[1].encode("latin-1", "backslashreplace")
        return shlex.quote(codecs.decode(escaped, "unicode_escape"))
    if found[0].startswith('"'):
        return re.sub(r"\\([$`])|(\\.)", r"\1\2", found[0])
    return " " if found[0].endswith("\n") else found[0]


def _options(line: str) -> Iterator[tuple[str, str]]:
    if len(line) > _MAX_LENGTH:
        _refuse(f"The command is longer than the limit of {_MAX_LENGTH:,} characters.")
    try:
        words = shlex.split(_WORD.sub(_plain_quoting, line.strip().removeprefix("$ ")))[::-1]
    except ValueError as fault:
        _refuse(f"The command cannot be read: {str(fault).lower()}.")
    if not words or words.pop() not in ("curl", "curl.exe"):
        _refuse("The command must begin with curl.")
    while words and (word := words.pop()) != "|":
        if not word.startswith("-"):
            yield "url", word
            continue
        name, rest = (word[2:], "") if word[:2] == "--" else (_SHORT.get(word[1:2], ""), word[2:])
        if name in _WITH_VALUE:
            if not rest and not words:
                _refuse(f"The option {word} needs a value.")
            yield name, rest or words.pop()
        elif name in _FLAGS:
            yield name, ""
            words += [f"-{rest}"] if rest else []
        else:
            _refuse(f"The option {word[:40]} has no counterpart in the step. Take it out.")


def read_curl(line: str) -> tuple[Raw, list[str]]:
    """The config, and what the person should know about it. Credentials are not copied."""
    given: dict[str, str] = {}
    headers: dict[str, str] = {}
    sent, parts = [], []
    for name, value in _options(line):
        if name == "url" and name in given:
            _refuse("The command names more than one URL.")
        given[name] = value
        key, _, rest = value.partition(":" if name == "header" else "=")
        if (name in _DATA - {"data-raw"} and value[:1] == "@") or (
            name == "form" and rest[:1] in ("@", "<")
        ):
            _refuse("The command reads a file. Put the file's content in its place.")
        if name == "header":
            # A browser asks for compressions that the step cannot read.
            if key.strip().lower() != "accept-encoding":
                headers[key.strip()] = rest.strip()
        elif name in _AS_HEADER:
            headers[_AS_HEADER[name]] = value
        elif name in ("user", "oauth2-bearer"):
            headers["Authorization"] = "Basic …" if name == "user" else "Bearer …"
        elif name in ("form", "form-string"):
            parts.append((key, rest))
        elif name == "data-urlencode":
            sent.append(f"{key}={quote_plus(rest)}" if "=" in value else quote_plus(value))
        elif name in _DATA:
            sent.append(value)
    if "url" not in given:
        _refuse("The command names no URL.")
    url = given["url"] if "://" in given["url"] else f"http://{given['url']}"
    url, _, query = url.partition("#")[0].partition("?")
    if (bare := re.sub(r"^(\w+://)[^/]*@", r"\1", url)) != url:
        url, headers["Authorization"] = bare, "Basic …"
    if "get" in given:
        query, sent = "&".join(filter(None, [query, *sent])), []
    default_method = "HEAD" if "head" in given else "POST" if sent or parts else "GET"
    config: Raw = {"method": given.get("request", default_method).upper(), "url": url}
    if (fields := _fields(query)) is None:
        config["url"] += f"?{query}"
    body = _body("&".join(sent), headers, "json" in given) if sent else {}
    if parts:
        _pop_content_type(headers)
        body = {"body": _grouped(parts), "body_type": "multipart"}
    notes = [note for name, note in _IGNORED_OPTIONS.items() if name in given]
    config |= {key: value for key, value in (("query", fields), ("headers", headers)) if value}
    secrets = _Secrets()
    config = secrets.hidden("", config | body)
    return config, notes + secrets.notes


def _grouped(pairs: list[tuple[str, str]]) -> dict[str, Json]:
    lists: dict[str, list[str]] = {}
    for key, value in pairs:
        lists.setdefault(key, []).append(value)
    return {key: values if values[1:] else values[0] for key, values in lists.items()}


def _fields(text: str) -> dict[str, Json] | None:
    """Parse `name=value` pairs. Returns None if the text is anything else."""
    try:
        pairs = parse_qsl(text, keep_blank_values=True, strict_parsing=True, errors="strict")
    except ValueError:
        return None
    return _grouped(pairs) if text[:1] not in ("{", "[", "<") else None


def _pop_content_type(headers: dict[str, str]) -> str | None:
    found = [headers.pop(name) for name in list(headers) if name.lower() == "content-type"]
    return found[-1] if found else None


def _body(text: str, headers: dict[str, str], is_json: bool) -> Raw:
    declared = _pop_content_type(headers) or ("application/json" if is_json else _FORM)
    media = declared.partition(";")[0].strip().lower()
    if media == _FORM and (fields := _fields(text)):
        return {"body": fields, "body_type": "form"}
    if media != "application/json":
        headers["Content-Type"] = declared
    if media.endswith("json"):
        try:
            return {"body": data.parse(text)}
        except Refusal:
            headers["Content-Type"] = declared
    return {"body": text, "body_type": "text"}


def _is_credential(name: str, value: str) -> bool:
    if names_credential(name) or _PASSWORD.fullmatch(name):
        return True
    return (
        bool(_MAYBE_KEY.search(name) and _KEY.fullmatch(value))
        and "idempotency" not in name.lower()
    )


class _Secrets:
    """Puts `SECRET::name::` in the place of each credential. Different ones get different names."""

    def __init__(self) -> None:
        self._values: dict[str, str] = {}
        self.notes: list[str] = []

    def hidden(self, name: str, value: Json) -> Json:
        if type(value) is dict:
            return {key: self.hidden(key, item) for key, item in value.items()}
        if type(value) is list:
            return [self.hidden(name, item) for item in value]
        if type(value) is int and name.lower().endswith("password"):
            value = str(value)
        if type(value) is not str or not value:
            return value
        if START not in value and _is_credential(name, value):
            return self._marker(name, value)
        value = _XML_ELEMENT.sub(lambda found: found[1] + self.hidden(found[2], found[3]), value)
        return edit_pairs(value, self._in_text)

    def _in_text(self, name: str, value: Json) -> Json:
        found = START not in value and _is_credential(name, value)
        return self._marker(name, value) if found else value

    def _marker(self, name: str, value: str) -> str:
        stem = re.sub(r"^[\W\d]+", "", re.sub(r"\W", "_", name.lower()))[:55]
        secret, number = stem, 1
        while self._values.get(secret, value) != value:
            number += 1
            secret = f"{stem}_{number}"
        if secret not in self._values:
            self._values[secret] = value
            advice = f"Keep it in a secret Variable named {secret}."
            self.notes.append(f"The value of {name} was not copied. {advice}")
        scheme = re.match(r"(?i)(bearer|basic|token) ", value)
        return f"{scheme[0] if scheme else ''}{START}{secret}::"
