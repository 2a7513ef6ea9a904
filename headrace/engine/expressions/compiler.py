"""Compiles a syntax tree to a closure, which takes an Env and returns a value."""

from collections.abc import Callable

from headrace.base.data import Json
from headrace.base.names import suggest
from headrace.engine.expressions import paths
from headrace.engine.expressions import syntax as s
from headrace.engine.expressions.env import Env, Evaluate, Missing
from headrace.engine.expressions.library import Each, functions
from headrace.engine.expressions.operators import OPERATORS, truth
from headrace.engine.expressions.parser import BadExpression


def compile_tree(tree: s.Node, names: frozenset[str] = frozenset()) -> Evaluate:
    """`names` are the names in scope, `@` included."""

    def part(node: s.Node) -> Evaluate:
        return compile_tree(node, names)

    match tree:
        case s.Literal(value):
            return lambda env: value
        case s.Root():
            return lambda env: env.data
        case s.Name(name) if name in names:
            return lambda env: env.names[name]
        case s.Name("@"):
            raise BadExpression("@ is the item at hand, so it belongs in map(), filter() and such.")
        case s.Name(name):
            raise BadExpression(
                f"'{name}' is not known here. Start a path with $. and put text in quotes."
            )
        case s.Path() if tree.singular:
            return paths.compile_singular(tree, part)
        case s.Path():
            # Imported here: jsonpath-ng takes a while to load, and most flows never need it.
            from headrace.engine.expressions.queries import compile_query

            return compile_query(tree, names, compile_tree)
        case s.ListOf(items):
            elements = [part(item) for item in items]
            return lambda env: [element(env) for element in elements]
        case s.ObjectOf(pairs):
            members = [(key, part(node)) for key, node in pairs]
            return lambda env: {key: member(env) for key, member in members}
        case s.Choice():
            test, then, otherwise = part(tree.test), part(tree.then), part(tree.otherwise)
            return lambda env: then(env) if truth(test(env), "?") else otherwise(env)
        case s.Unary("not", operand):
            negated = part(operand)
            return lambda env: not truth(negated(env), "not")
        case s.Unary(_, operand):
            return _binary("-", lambda env: 0, part(operand))
        case s.Binary(operator, left, right):
            return _binary(operator, part(left), part(right))
        case s.Call():
            return _call(tree, names)
    raise BadExpression("=> only belongs in an argument that is evaluated for each item.")


def _binary(operator: str, left: Evaluate, right: Evaluate) -> Evaluate:
    if operator == "and":
        return lambda env: truth(left(env), "and") and truth(right(env), "and")
    if operator == "or":
        return lambda env: truth(left(env), "or") or truth(right(env), "or")
    if operator != "??":
        apply = OPERATORS[operator]
        return lambda env: apply(env, left(env), right(env))

    def fall_back(env: Env) -> Json:
        try:
            value = left(env)
        except Missing:
            env.spend(8)
            value = None
        return right(env) if value is None else value

    return fall_back


def _call(call: s.Call, names: frozenset[str]) -> Evaluate:
    function = functions().get(call.name)
    if function is None:
        raise BadExpression(
            f"There is no function {call.name}().{suggest(call.name, functions())}",
            "unknown_function",
        )
    parameters = function.parameters_for(len(call.arguments))
    if parameters is None:
        raise BadExpression(
            f"{call.name}() cannot take {len(call.arguments)} arguments: "
            f"it is {function.signature}."
        )
    arguments = [
        _per_item(node, names) if parameter.per_item else compile_tree(node, names)
        for parameter, node in zip(parameters, call.arguments, strict=True)
    ]
    return lambda env: function.call(env, parameters, [argument(env) for argument in arguments])


def _per_item(node: s.Node, names: frozenset[str]) -> Callable[[Env], Each]:
    name, tree = (node.name, node.body) if isinstance(node, s.Lambda) else ("@", node)
    if isinstance(node, s.Literal) and type(node.value) is str:
        # sort_by(list, 'price') means sort_by(list, @.price).
        tree = s.Path(s.Name("@"), [s.Segment([node], False, (0, 0))], f"@.{node.value}")
    return paths.bind_item(name, compile_tree(tree, names | {name}), tree)
