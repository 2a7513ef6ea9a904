"""What a compiled step reads from its run's data."""

from collections.abc import Iterator

from headrace.engine.expressions.references import Reference, references
from headrace.engine.expressions.templates import pieces
from headrace.engine.flows.check_config import templates_of
from headrace.engine.flows.graph import Node


def reads_of(node: Node) -> Iterator[Reference]:
    for _, text, mode in templates_of(node.action.kind, node.action.raw) if node.active else ():
        for part in pieces(text, mode):
            if not isinstance(part, str):
                yield from references(part)
