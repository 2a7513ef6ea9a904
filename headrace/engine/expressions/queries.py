"""Paths that give a list, answered as RFC 9535 says.

jsonpath-ng chains the segments. The selectors are ours, because each must charge for its work
and a filter must be evaluated by our own bounded code.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from jsonpath_ng.jsonpath import Child, DatumInContext, JSONPath, This

from headrace.base.data import Json
from headrace.engine.expressions import patterns
from headrace.engine.expressions import syntax as s
from headrace.engine.expressions.env import Env, Evaluate, Missing
from headrace.engine.expressions.operators import OPERATORS, comparable, equal, truth
from headrace.engine.expressions.parser import BadExpression
from headrace.engine.expressions.paths import NOTHING, bind_item, child

Compile: TypeAlias = Callable[[s.Node, frozenset[str]], Evaluate]
Select: TypeAlias = Callable[[Env, Json], Iterable[Json]]

_THIS = This()


class _Selection(JSONPath):
    def __init__(self, env: Env, descends: bool, selectors: list[Select]) -> None:
        self.env, self.descends, self.selectors = env, descends, selectors

    def find(self, data: Any) -> list[DatumInContext]:
        found = []
        for container in _containers(self.env, data.value) if self.descends else (data.value,):
            for select in self.selectors:
                values = list(select(self.env, container))
                self.env.spend(len(values) * 4 + 4)
                found += [DatumInContext(value, _THIS) for value in values]
        return found


def _containers(env: Env, value: Json) -> Iterator[Json]:
    """The value and every list and object inside it, in the order they are written."""
    left = [value]
    while left:
        yield (container := left.pop())
        env.spend_on(container)
        left += reversed([each for each in _members(container) if type(each) in (list, dict)])


def compile_query(path: s.Path, names: frozenset[str], compile_tree: Compile) -> Evaluate:
    base = compile_tree(path.base, names)
    segments = [
        (segment.descends, [_selector(node, names, compile_tree) for node in segment.selectors])
        for segment in path.segments
    ]

    def find(env: Env) -> list[Json]:
        query: JSONPath = _THIS
        for descends, selectors in segments:
            query = Child(query, _Selection(env, descends, selectors))
        return [datum.value for datum in query.find(base(env))]

    return find


def _members(value: Json) -> Iterable[Json]:
    return value.values() if type(value) is dict else value if type(value) is list else ()


def _selector(node: s.Node, names: frozenset[str], compile_tree: Compile) -> Select:
    match node:
        case s.Wildcard():
            return lambda env, value: _members(value)
        case s.Slice(start, stop, step):
            part = slice(start, stop, step)
            return lambda env, value: value[part] if type(value) is list and step != 0 else ()
        case s.Filter(test):
            bind = bind_item("@", _Filter(names | {"@"}, compile_tree).test(test), test)
            return lambda env, value: filter(bind(env), _members(value))
    key = compile_tree(node, names)
    return lambda env, value: () if (found := child(value, key(env))) is NOTHING else (found,)


class _Filter:
    """Inside `[?...]` a bare path asks whether something exists, and a comparison with
    something absent or of another type is false, not an error."""

    def __init__(self, names: frozenset[str], compile_tree: Compile) -> None:
        self.names, self.compile_tree = names, compile_tree

    def test(self, node: s.Node) -> Evaluate:
        match node:
            case s.Path():
                nodes = self.nodes(node)
                return lambda env: bool(nodes(env))
            case s.Unary("not", operand):
                negated = self.test(operand)
                return lambda env: not negated(env)
            case s.Binary("and" | "or" as operator, left, right):
                a, b = self.test(left), self.test(right)
                if operator == "and":
                    return lambda env: a(env) and b(env)
                return lambda env: a(env) or b(env)
            case s.Binary("==" | "!=" | "<" | "<=" | ">" | ">=" as operator, left, right):
                a, b = self.value(left), self.value(right)
                return lambda env: _compare(env, operator, a(env), b(env))
            case s.Call("match" | "search" as name, [text, pattern]):
                a, b = self.value(text), self.value(pattern)
                return lambda env: patterns.jsonpath_match(env, a(env), b(env), name == "match")
        other = self.value(node)
        return lambda env: (found := other(env)) is not NOTHING and truth(found, "A filter")

    def nodes(self, node: s.Node) -> Evaluate:
        if not isinstance(node, s.Path):
            raise BadExpression("In a filter, count() and value() take a path.")
        return compile_query(node, self.names, self.compile_tree)

    def value(self, node: s.Node) -> Evaluate:
        match node:
            case s.Path() if not node.singular:
                raise BadExpression(f"{node.text} gives a list, which a filter cannot compare.")
            case s.Call("count", [path]):
                counted = self.nodes(path)
                return lambda env: len(counted(env))
            case s.Call("value", [path]):
                nodes = self.nodes(path)
                return lambda env: found[0] if len(found := nodes(env)) == 1 else NOTHING
            case s.Call("length", [argument]) if (
                not isinstance(argument, s.Path) or argument.singular
            ):
                sized = self.value(argument)
                return lambda env: len(v) if type(v := sized(env)) in (str, list, dict) else NOTHING
        evaluate = self.compile_tree(node, self.names)

        def or_nothing(env: Env) -> Json:
            try:
                return evaluate(env)
            except Missing:
                return NOTHING

        return or_nothing


def _compare(env: Env, operator: str, a: Json, b: Json) -> bool:
    if operator in ("==", "!=") or comparable(a, b):
        return bool(OPERATORS[operator](env, a, b))
    return operator.endswith("=") and equal(env, a, b)
