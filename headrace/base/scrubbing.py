"""Masks secrets in responses and logs, also where they are escaped or encoded."""

import base64
import html
import json
import re
import string
from collections.abc import Iterator
from functools import lru_cache
from html.entities import codepoint2name
from typing import Any
from urllib.parse import quote, quote_plus

import re2

from headrace.base import data
from headrace.base.data import Json
from headrace.base.offload import request_thread

MASK = "[secret]"
LIMIT = "at most 10,000 characters, of which 500 are not ASCII letters or digits"
_ALPHANUMERIC = (string.ascii_letters + string.digits).encode()
_SHORT = 6
"""A shorter secret is masked only where it is a whole word, or it would spoil ordinary text."""
_LONG = 16 * 1024
_OTHER_ESCAPES = {
    " ": r"\+",
    "+": "-",
    "/": "_",
    "'": "&apos;",
    "\b": r"\\+b",
    "\f": r"\\+f",
    "\n": r"\\+n",
    "\r": r"\\+r",
    "\t": r"\\+t",
}
_CREDENTIAL = re.compile(
    "authoriz|authentic|cookie|signature|hmac|secret|token|password|api-?_?key"
)
_OPTIONS = re2.Options()
_OPTIONS.log_errors, _OPTIONS.longest_match, _OPTIONS.max_mem = False, True, 256 << 20


@lru_cache(maxsize=1024)
def is_credential(name: str) -> bool:
    """Whether a header or field with this lower-case name probably holds a credential."""
    return _CREDENTIAL.search(name) is not None


def can_mask(secret: str) -> bool:
    """Each symbol has many encodings, so a pattern for very many would take too long to build."""
    symbols = len(secret.encode().translate(None, _ALPHANUMERIC))
    return len(secret) <= 10_000 and symbols <= 500


def _encodings_of(char: str) -> str:
    """A pattern for one character: literal, backslashed, percent-encoded, or JSON/HTML-escaped."""
    if char.isascii() and char.isalnum():
        return char
    code, units = ord(char), char.encode("utf-16-be").hex(" ", 2).split()
    forms = [
        rf"\\*\x{{{code:x}}}",
        "".join(f"%(?:25)*{byte:02x}" for byte in char.encode()),
        "".join(rf"\\+u{unit}" for unit in units),
        "".join(rf"\x{{{byte:x}}}" for byte in char.encode()),
        f"&#0*{code};|&#x0*{code:x};",
        code in codepoint2name and f"&{codepoint2name[code]};",
        _OTHER_ESCAPES.get(char),
    ]
    return f"(?i:{'|'.join(form for form in forms if form)})"


def _in_base64(raw: bytes) -> Iterator[str]:
    """Yield its base64 alone, and at each of the three alignments within a longer text."""
    yield base64.b64encode(raw).decode().rstrip("=")
    for shift in range(3 if len(raw) >= _SHORT else 0):
        encoded = base64.b64encode(bytes(shift) + raw).decode()
        yield encoded[-(-shift * 4 // 3) : (shift + len(raw)) * 4 // 3]


@lru_cache(256)
def _pattern(secret: str) -> Any:
    """Match a secret under two layers of escaping, or under one and then base64 or hex."""
    request_thread()
    written = {secret, quote(secret), quote(secret, ""), quote_plus(secret), html.escape(secret)}
    written |= {json.dumps(secret, ensure_ascii=plain)[1:-1] for plain in (True, False)}
    forms = written | {form for text in written for form in _in_base64(text.encode())}
    if len(secret) >= _SHORT:
        forms |= {secret.lower(), *(text.encode().hex() for text in written)}
    return re2.compile("|".join("".join(map(_encodings_of, form)) for form in forms), _OPTIONS)


def _mask(found: Any) -> str:
    text, (start, end) = found.string, found.span()
    beside = text[max(0, start - 1) : start] + text[end : end + 1]
    return found[0] if end - start < _SHORT and any(map(str.isalnum, beside)) else MASK


class Scrubber:
    __slots__ = ("secrets",)

    def __init__(self) -> None:
        self.secrets: list[str] = []

    def add(self, *secrets: str) -> None:
        known = {*self.secrets, *map(str.strip, secrets)} - {""}
        self.secrets = sorted(known, key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self.secrets:
            text = _pattern(secret).sub(_mask, text)
        return text

    def binary(self, content: bytes) -> bytes:
        return self.text(content.decode("latin-1")).encode("latin-1")

    def value(self, value: Json) -> Json:
        """Mask secrets throughout a JSON value. One that holds none is returned as it is."""
        if not self.secrets:
            return value
        if len(encoded := data.encode(value)) > _LONG:
            request_thread()
        return self._walk(value) if self.finds(encoded) else value

    def finds(self, encoded: bytes) -> bool:
        return any(_pattern(secret).search(encoded) for secret in self.secrets)

    def _walk(self, value: Json) -> Json:
        if type(value) is str:
            return self.text(value)
        if type(value) is list:
            return list(map(self.value, value))
        if type(value) is dict:
            return {self.text(key): self.value(item) for key, item in value.items()}
        if data.is_number(value) and (text := data.to_text(value)) != self.text(text):
            return self.text(text)
        return value
