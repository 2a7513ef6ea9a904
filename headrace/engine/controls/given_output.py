"""Checks the output that a person enters for a write that happened."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import TypeAlias

from headrace.base.data import Json
from headrace.base.errors import Invalid
from headrace.engine.expressions.parser import parse
from headrace.engine.expressions.paths import NOTHING, child
from headrace.engine.expressions.templates import references
from headrace.engine.flows.graph import Graph, Node

Path: TypeAlias = tuple[str | int, ...]

_MAX_INDEX = 100


def needed_fields(graph: Graph, step: str) -> dict[str, Path]:
    """Return the output's paths, such as `body.id`, that later steps read with no fallback."""
    node = graph.nodes.get(step)
    if node is None or node.action.kind.commits:
        return {}
    reads = [read for each in _after(graph, node) for read in each.references() if not read.guarded]
    paths = [read.keys[1:] for read in reads if read.keys[:1] == (step,)]
    variables = {read.keys[:2] for read in reads}
    for name, path in node.action.raw.get("save", {}).items():
        if ("vars", name) in variables and not _is_set_elsewhere(graph, name):
            paths += [read.keys for read in references(parse(path)[0]) if not read.guarded]
    paths = [tuple(takewhile(_is_small_index, path)) for path in paths if path[:1] != ("error",)]
    parents = {path[:length] for path in paths for length in range(len(path))}
    return {_name_of(path): path for path in paths if path and path not in parents}


def check_output(graph: Graph, step: str, output: Json) -> None:
    needed = needed_fields(graph, step).items()
    if missing := [name for name, path in needed if value_at(output, path) is NOTHING]:
        reads = ", ".join(f"$.{step}.{name}" for name in missing)
        message = f"The steps that follow read {reads}, so the write's output must have that."
        raise Invalid(message, "output_needed")


def value_at(output: Json, path: Path) -> Json:
    """Return the part of the output at `path`, or NOTHING."""
    for key in path:
        output = child(output, key)
    return output


def with_value(output: Json, path: Path, value: Json) -> Json:
    """Return a copy of the output that has `value` at `path`."""
    if not path:
        return value
    key = path[0]
    if isinstance(key, str):
        members = output if type(output) is dict else {}
        return members | {key: with_value(members.get(key), path[1:], value)}
    items = list(output) if type(output) is list else []
    items += [None] * (max(key + 1, -key) - len(items))
    items[key] = with_value(items[key], path[1:], value)
    return items


def _after(graph: Graph, write: Node) -> Iterable[Node]:
    """Return the steps that can follow the write's success, and the Loops that collect from it."""
    found = {graph.nodes[loop] for loop in write.loops}
    stack = [*_successors(write), *(after for loop in found for after in _successors(loop))]
    while stack:
        if (node := stack.pop()) not in found:
            found.add(node)
            stack += [target for target, _ in node.edges]
            stack += [target for target, _ in node.body.origin.edges] if node.body else []
    return [node for node in graph.nodes.values() if node in found]


def _successors(node: Node) -> Iterator[Node]:
    return (target for target, outlets in node.edges if outlets - {"error", "unknown"})


def _is_set_elsewhere(graph: Graph, variable: str) -> bool:
    setters = (each for each in graph.document.steps.values() if each.type == "set_variable")
    return variable in graph.document.variables or any(
        variable in each.config.get("values", ()) for each in setters
    )


def _is_small_index(key: str | int) -> bool:
    return isinstance(key, str) or abs(key) <= _MAX_INDEX


def _name_of(path: Path) -> str:
    return "".join(f"[{key}]" if type(key) is int else f".{key}" for key in path).removeprefix(".")
