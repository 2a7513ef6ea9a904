"""Paths into an HTTP response, such as `$.body.id`, with or without a `??` fallback."""

from functools import lru_cache

from headrace.engine.expressions import syntax
from headrace.engine.expressions.compiler import compile_tree
from headrace.engine.expressions.env import Evaluate, ExpressionError
from headrace.engine.expressions.parser import parse

_KEYS = ("status_code", "headers", "body", "body_type", "duration_ms", "attempts", "pages")


@lru_cache(1024)
def compile_path(path: str) -> Evaluate:
    whole = tree = parse(path)[0]
    while isinstance(tree, syntax.Binary) and tree.operator == "??":
        tree = tree.left
    if not isinstance(tree, syntax.Path) or not isinstance(tree.base, syntax.Root):
        raise ExpressionError("This must be a path into the output, such as $.body.id.")
    first = tree.segments[0].key if tree.segments else None
    if first is not None and first not in _KEYS:
        raise ExpressionError(f"The output has no '{first}'. Did you mean $.body.{first}?")
    return compile_tree(whole)


def checked_path(path: str) -> str:
    try:
        compile_path(path)
    except ExpressionError as fault:
        raise ValueError(fault.message) from None
    return path
