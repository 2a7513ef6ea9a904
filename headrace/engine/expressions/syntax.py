"""The tree that the parser builds."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

from headrace.base.data import Json


@dataclass(slots=True)
class Node:
    def children(self) -> Iterator["Node"]:
        for field in fields(self):
            yield from _nodes_in(getattr(self, field.name))


def _nodes_in(value: Any) -> Iterator[Node]:
    if isinstance(value, Node):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _nodes_in(item)


@dataclass(slots=True)
class Literal(Node):
    value: Json


@dataclass(slots=True)
class ListOf(Node):
    items: list[Node]


@dataclass(slots=True)
class ObjectOf(Node):
    pairs: list[tuple[str, Node]]


@dataclass(slots=True)
class Root(Node):
    """`$`"""


@dataclass(slots=True)
class Name(Node):
    """`@`, or a name bound by `name => ...`."""

    name: str


@dataclass(slots=True)
class Wildcard(Node):
    pass


@dataclass(slots=True)
class Slice(Node):
    start: int | None
    stop: int | None
    step: int | None


@dataclass(slots=True)
class Filter(Node):
    test: Node


@dataclass(slots=True)
class Segment(Node):
    selectors: list[Node]
    """Each is a Wildcard, Slice or Filter, or an expression that gives a key or an index."""
    descends: bool
    span: tuple[int, int]

    @property
    def singular(self) -> bool:
        return (
            not self.descends
            and len(self.selectors) == 1
            and not isinstance(self.selectors[0], Wildcard | Slice | Filter)
        )

    @property
    def key(self) -> str | int | None:
        """The one key or index that is written out here, if there is one."""
        selector = self.selectors[0]
        return selector.value if self.singular and isinstance(selector, Literal) else None


@dataclass(slots=True)
class Path(Node):
    base: Node
    segments: list[Segment]
    text: str

    @property
    def singular(self) -> bool:
        return all(segment.singular for segment in self.segments)


@dataclass(slots=True)
class Call(Node):
    name: str
    arguments: list[Node]


@dataclass(slots=True)
class Lambda(Node):
    name: str
    body: Node


@dataclass(slots=True)
class Unary(Node):
    operator: str
    operand: Node


@dataclass(slots=True)
class Binary(Node):
    operator: str
    left: Node
    right: Node


@dataclass(slots=True)
class Choice(Node):
    test: Node
    then: Node
    otherwise: Node
