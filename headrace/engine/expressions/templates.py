"""Strings and structures that hold `{{ expressions }}`. What comes out is never read again."""

import html
from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias
from urllib.parse import quote

from headrace.base import data
from headrace.base.data import Json
from headrace.engine.expressions import syntax as s
from headrace.engine.expressions.compiler import compile_tree
from headrace.engine.expressions.env import Env, Evaluate, ExpressionError
from headrace.engine.expressions.parser import parse

Mode: TypeAlias = Literal["text", "formula", "url", "html"]
"""How a string is read. A formula needs no braces; url and html escape what is written in."""
Place: TypeAlias = tuple[str | int, ...]


def is_template(value: Json, mode: Mode = "text") -> bool:
    return type(value) is str and (mode == "formula" or "{{" in value)


def templates_in(value: Json, mode: Mode, place: Place = ()) -> Iterator[tuple[Place, str]]:
    """Every string of a structure that is evaluated, with its place."""
    if is_template(value, mode):
        yield place, value
    elif type(value) in (dict, list):
        for key, item in value.items() if type(value) is dict else enumerate(value):
            yield from templates_in(item, inner_mode(mode), (*place, key))


def inner_mode(mode: Mode) -> Mode:
    return "text" if mode == "formula" else mode


def pieces(text: str, mode: Mode) -> list[str | s.Node]:
    """The literal texts and the parsed expressions, in order."""
    if mode == "formula" and "{{" not in text:
        return [parse(text)[0]]
    found: list[str | s.Node] = []
    at = 0
    while (start := text.find("{{", at)) >= 0:
        found.append(text[at:start])
        tree, at = parse(text, start + 2, "}}")
        found.append(tree)
    found.append(text[at:])
    # Space around a formula, such as the line break of a YAML block, does not make it text.
    blank = str.strip if mode == "formula" and len(found) == 3 else str
    return [piece for piece in found if not isinstance(piece, str) or blank(piece)]


def compile_value(value: Json, mode: Mode = "text") -> Evaluate:
    if is_template(value, mode):
        return _compile_text(pieces(value, mode), mode)
    if not any(templates_in(value, mode)):
        return lambda env: value
    if type(value) is list:
        items = [compile_value(item, inner_mode(mode)) for item in value]
        return lambda env: [item(env) for item in items]
    return compile_object({k: compile_value(item, inner_mode(mode)) for k, item in value.items()})


def compile_object(members: dict[str, Evaluate]) -> Evaluate:
    pairs = tuple(members.items())

    def build(env: Env) -> dict[str, Json]:
        built = {}
        for key, member in pairs:
            built[key] = member(env)
        return built

    return build


def _compile_text(found: list[str | s.Node], mode: Mode) -> Evaluate:
    if len(found) == 1 and isinstance(found[0], s.Node) and mode != "html":
        return compile_tree(found[0])
    parts = [
        compile_value(piece) if isinstance(piece, str) else _written(piece, _escape(mode, index))
        for index, piece in enumerate(found)
    ]

    def write(env: Env) -> str:
        texts = [part(env) for part in parts]
        data.check_size(sum(map(len, texts)), "The text")
        return "".join(texts)

    return write


def _written(tree: s.Node, escape: Callable[[str], str]) -> Evaluate:
    evaluate = compile_tree(tree)

    def write(env: Env) -> str:
        text = escape(data.to_text(evaluate(env)))
        env.spend_on(text)
        return text

    return write


def _escape(mode: Mode, index: int) -> Callable[[str], str]:
    if mode == "html":
        return html.escape
    return _url_part if mode == "url" and index > 0 else str


def _url_part(text: str) -> str:
    if text in (".", ".."):
        raise ExpressionError(f"'{text}' cannot be written into a URL: it would change the path.")
    return quote(text, safe="")
