"""Writes a value as YAML that people can read.

The libraries' writers in Python take a minute for a large value, and libyaml's escapes emoji.
"""

import json
import re
from collections.abc import Iterator

import yaml

from headrace.base import data
from headrace.base.data import Json
from headrace.base.yaml.reader import plain_scalar

_NEEDS_QUOTES = re.compile(r"""\A([-?:]( |\Z)|[ ,\[\]{}#&*!|>'"%@`]|---|\.\.\.)|: | #|[ :]\Z""")
_DIGITS = re.compile(r"[-+.]?[0-9][0-9_.eE+-]*")
_UNPRINTABLE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_LONGEST_KEY = 1000
"""YAML needs the explicit `? key` syntax for a longer one."""
_resolve = yaml.resolver.Resolver().resolve


def _reads_as_text(text: str) -> bool:
    """Also to readers of YAML 1.1, for which `no` is false and `12:30` a number."""
    if plain_scalar(text) is not text or _DIGITS.fullmatch(text):
        return False
    return str(_resolve(yaml.ScalarNode, text, (True, False))).endswith(":str")


def _scalar(value: Json) -> str:
    if type(value) is not str:
        return data.encode(value).decode()
    if value.isprintable():
        if not _NEEDS_QUOTES.search(value) and _reads_as_text(value):
            return value
        if "'" not in value:
            return f"'{value}'"
    quoted = json.dumps(value, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)


def _is_block(value: Json) -> bool:
    if type(value) is not str or "\n" not in value or value.endswith("\n\n"):
        return False
    return value[0] not in " \n" and value.replace("\n", "").isprintable()


def _is_short(item: Json) -> bool:
    if type(item) is str:
        return item.isidentifier()
    return type(item) not in (list, dict)


def _has_lines(value: Json) -> bool:
    if type(value) is list:
        return not all(map(_is_short, value))
    return type(value) is dict and bool(value)


def _lines(value: Json, lead: str, indent: str) -> Iterator[str]:
    """The first line starts with `lead`, and the others with `indent`."""
    if _is_block(value):
        yield lead + ("|" if value.endswith("\n") else "|-")
        for line in value.removesuffix("\n").split("\n"):
            yield line and (indent or "  ") + line
    elif not _has_lines(value):
        is_list = type(value) is list
        yield lead + (f"[{', '.join(map(_scalar, value))}]" if is_list else _scalar(value))
    elif type(value) is list:
        for item in value:
            yield from _lines(item, f"{lead}- ", f"{indent}  ")
            lead = indent
    else:
        for key, item in value.items():
            if len(name := _scalar(key)) > _LONGEST_KEY:
                yield f"{lead}? {name}"
                lead, name = indent, ""
            if _has_lines(item):
                yield f"{lead}{name}:"
                yield from _lines(item, f"{indent}  ", f"{indent}  ")
            else:
                yield from _lines(item, f"{lead}{name}: ", f"{indent}  ")
            lead = indent


def write_yaml(value: Json) -> str:
    lines, size = [], 0
    for line in _lines(value, "", ""):
        size += len(line) + 1
        data.check_size(size, "Written as YAML, it")
        lines.append(line)
    return "\n".join(lines) + "\n"
