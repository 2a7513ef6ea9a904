"""What an expression reads from `$`, for the checker and for renaming a step."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from headrace.engine.expressions import syntax as s
from headrace.engine.expressions.env import ExpressionError
from headrace.engine.expressions.templates import Mode, pieces


@dataclass(frozen=True, slots=True)
class Reference:
    keys: tuple[str | int, ...]
    """The keys that are written out, up to the first that is not."""
    text: str
    guarded: bool
    """Whether it stands left of a `??`."""
    span: tuple[int, int]
    """Where the first segment (`.name` or `['name']`) stands in the source."""


def references(tree: s.Node, guarded: bool = False) -> Iterator[Reference]:
    if isinstance(tree, s.Binary) and tree.operator == "??":
        yield from references(tree.left, True)
        yield from references(tree.right, guarded)
        return
    if isinstance(tree, s.Path) and isinstance(tree.base, s.Root):
        written = takewhile(lambda key: key is not None, (part.key for part in tree.segments))
        span = tree.segments[0].span if tree.segments else (0, 0)
        yield Reference(tuple(written), tree.text, guarded, span)  # type: ignore[arg-type]
    for child in tree.children():
        yield from references(child, guarded)


def references_in(text: str, mode: Mode) -> Iterator[Reference]:
    """Finds nothing in a text that does not parse."""
    try:
        trees = [piece for piece in pieces(text, mode) if not isinstance(piece, str)]
    except ExpressionError:
        return
    yield from (found for tree in trees for found in references(tree) if found.keys)
