"""The parser. Paths follow RFC 9535, and also take hyphens and computed keys."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import NoReturn, TypeVar

from headrace.engine.expressions import syntax as s
from headrace.engine.expressions.env import ExpressionError

T = TypeVar("T")

MAX_LENGTH = 10_000
MAX_NESTING = 60

_LETTER = r"A-Za-z_\u0080-\ud7ff\ue000-\U0010ffff"
_SPACE = re.compile(r"[ \t\r\n]*")
_WORD = re.compile(r"[^\W\d]\w*")
_KEY = re.compile(rf"[{_LETTER}][{_LETTER}0-9]*(?:-[{_LETTER}0-9]+)*")
_NUMBER = re.compile(r"[0-9]{1,1000}(\.[0-9]{1,1000})?([eE][-+]?[0-9]{1,3})?")
_STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", re.DOTALL)
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\.", re.DOTALL)
_INDEX = r"(-?[0-9]{1,18})?"
_SLICE = re.compile(rf"{_INDEX}\s*:\s*{_INDEX}(?:\s*:\s*{_INDEX})?")
_LAMBDA = re.compile(rf"({_WORD.pattern})\s*=>")
_OPERATOR = re.compile(r"\?\?|\|\||&&|[=!<>]=|[-+*/%<>]|(?:and|or|in|not\s+in)\b")
_NOT = re.compile(r"not\b|!(?!=)")

_CONSTANTS = {"true": True, "false": False, "null": None}
_SPELLINGS = {"||": "or", "&&": "and"}
_COMPARISON, _NEGATION = 4, 8
_PRECEDENCE = {"or": 1, "and": 2, "??": 5, "+": 6, "-": 6, "*": 7, "/": 7, "%": 7}


class BadExpression(ExpressionError):
    """Found before a run: the expression cannot be evaluated, whatever the data."""

    code = "bad_expression"


def parse(text: str, start: int = 0, closer: str = "") -> tuple[s.Node, int]:
    """Parse from `start` up to `closer` (or the end). Gives the tree and where it stopped."""
    parser = _Parser(text, start)
    tree = parser.expression()
    parser.check_length()
    if closer and parser.take(closer):
        return tree, parser.at
    if parser.peek() == "=":
        parser.fail("Compare with ==")
    if closer or parser.peek():
        parser.fail(f"Expected an operator or {closer or 'the end'}")
    return tree, parser.at


class _Parser:
    def __init__(self, text: str, start: int) -> None:
        self.text, self.start, self.at = text, start, start
        self.depth = 0

    def fail(self, cause: str) -> NoReturn:
        rest = self.text[self.at : self.at + 20]
        found = f"before {rest!r}" if rest else "the end"
        raise BadExpression(f"{cause} at character {self.at + 1}, {found}.")

    def peek(self) -> str:
        self.at = _SPACE.match(self.text, self.at).end()  # type: ignore[union-attr]
        return self.text[self.at : self.at + 1]

    def take(self, token: str) -> bool:
        self.peek()
        found = self.text.startswith(token, self.at)
        self.at += len(token) * found
        return found

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self.peek()
        found = pattern.match(self.text, self.at)
        if found:
            self.at = found.end()
        return found

    def expect(self, token: str) -> None:
        if not self.take(token):
            self.fail(f"Expected {token}")

    def separated(self, item: Callable[[], T], closer: str) -> list[T]:
        items: list[T] = []
        while not self.take(closer):
            if items and not self.take(","):
                self.fail(f"Expected , or {closer}")
            items.append(item())
        return items

    def nest(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.fail(f"Operators and brackets go deeper than the limit of {MAX_NESTING}")
        self.check_length()

    def check_length(self) -> None:
        if self.at - self.start > MAX_LENGTH:
            self.fail(f"The expression is longer than the limit of {MAX_LENGTH:,} characters")

    def expression(self) -> s.Node:
        tree = self.binary(0)
        if self.take("?"):
            self.nest()
            then = self.expression()
            self.expect(":")
            tree = s.Choice(tree, then, self.expression())
            self.depth -= 1
        return tree

    def binary(self, above: int) -> s.Node:
        depth = self.depth
        self.nest()
        tree = self.unary()
        while found := self.match(_OPERATOR):
            operator = _SPELLINGS.get(found[0]) or " ".join(found[0].split())
            precedence = _PRECEDENCE.get(operator, _COMPARISON)
            if precedence <= above:
                self.at = found.start()
                break
            self.nest()
            tree = s.Binary(operator, tree, self.binary(precedence))
        self.depth = depth
        return tree

    def unary(self) -> s.Node:
        if self.match(_NOT):
            return s.Unary("not", self.binary(_COMPARISON - 1))
        if not self.take("-"):
            return self.path()
        operand = self.binary(_NEGATION)
        if isinstance(operand, s.Literal) and type(operand.value) is int:
            return s.Literal(-operand.value)
        if isinstance(operand, s.Literal) and type(operand.value) is Decimal:
            return s.Literal(operand.value.copy_negate())
        return s.Unary("-", operand)

    def path(self) -> s.Node:
        start = self.at
        base, end = self.primary(), self.at
        segments = []
        while self.peek() in (".", "["):
            segments.append(self.segment())
            end = self.at
            if len(segments) > 100:
                self.fail("The path has more parts than the limit of 100")
        if segments or isinstance(base, s.Root | s.Name):
            return s.Path(base, segments, self.text[start:end])
        return base

    def segment(self) -> s.Segment:
        start = self.at
        descends = self.take("..")
        dotted = not descends and self.take(".")
        selectors: list[s.Node]
        if not dotted and self.take("["):
            selectors = self.separated(self.selector, "]")
        elif self.take("*"):
            selectors = [s.Wildcard()]
        else:
            selectors = [s.Literal(key[0])] if (key := self.match(_KEY)) else []
        if not selectors:
            self.fail("Expected a name, or a key or index in brackets")
        return s.Segment(selectors, descends, (start, self.at))

    def selector(self) -> s.Node:
        if self.take("*"):
            return s.Wildcard()
        if self.take("?"):
            return s.Filter(self.expression())
        if bounds := self.match(_SLICE):
            return s.Slice(*(bound and int(bound) for bound in bounds.groups()))  # type: ignore[arg-type]
        key = self.expression()
        if isinstance(key, s.Literal) and type(key.value) not in (str, int):
            self.fail("A key is text and an index is a whole number")
        return key

    def primary(self) -> s.Node:
        if self.take("$"):
            return s.Root()
        if self.take("@"):
            return s.Name("@")
        if self.take("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if self.take("["):
            return s.ListOf(self.separated(self.expression, "]"))
        if self.take("{"):
            return s.ObjectOf(self.separated(self.pair, "}"))
        if number := self.match(_NUMBER):
            return s.Literal(Decimal(number[0]) if number.lastindex else int(number[0]))
        if self.peek() in ("'", '"'):
            return s.Literal(self.string())
        if not (word := self.match(_WORD)):
            self.fail("Expected a value")
        if word[0] in _CONSTANTS:
            return s.Literal(_CONSTANTS[word[0]])
        if self.take("("):
            return s.Call(word[0], self.separated(self.argument, ")"))
        self.at = word.end()
        return s.Name(word[0])

    def argument(self) -> s.Node:
        if bound := self.match(_LAMBDA):
            return s.Lambda(bound[1], self.expression())
        return self.expression()

    def pair(self) -> tuple[str, s.Node]:
        key = word[0] if (word := self.match(_KEY)) else self.string()
        self.expect(":")
        return key, self.expression()

    def string(self) -> str:
        if not (quoted := self.match(_STRING)):
            self.fail("Expected text in a pair of quotes")
        text = _ESCAPE.sub(_unescape, quoted[0][1:-1])
        if re.search("[\ud800-\udfff]", text):
            self.fail("Half of a surrogate pair is not text")
        return text


def _unescape(escape: re.Match[str]) -> str:
    """JSON's escapes and `\\'`. Any other stays as written, so a pattern can say `\\d`."""
    if escape[0] == "\\'":
        return "'"
    known = len(escape[0]) > 2 or escape[0][1] in '"\\/bfnrt'
    return str(json.loads(f'"{escape[0]}"')) if known else escape[0]
