"""How a function is declared. Its signature gives the checks, its docstring the reference."""

import inspect
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any, Protocol, TypeVar

from headrace.base import data
from headrace.base.data import Json
from headrace.base.discovery import modules_of
from headrace.engine.expressions.env import Env, ExpressionError

F = TypeVar("F", bound=Callable[..., Json])


class Each(Protocol):
    """An argument that is evaluated once an item: `@.price`, or `item => item.price`."""

    def __call__(self, item: Json, /) -> Json: ...


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    kinds: tuple[type, ...]
    """The types it takes; empty for any."""
    per_item: bool
    optional: bool
    repeats: bool

    @property
    def wanted(self) -> str:
        words = {kind: data.name_of(kind) for kind in self.kinds if kind is not types.NoneType}
        if int in words and Decimal not in words:
            words[int] = "a whole number"
        return " or ".join(dict.fromkeys(words.values()))


def show(value: Json) -> str:
    """A value in a message: a text or number by its start, anything else by its kind."""
    if type(value) is str:
        return f"the text {value[:40]!r}" + "..." * (len(value) > 40)
    return f"the number {str(value)[:40]}" if data.is_number(value) else data.describe(value)


@dataclass(frozen=True, slots=True)
class Function:
    name: str
    group: str
    help: str
    example: str
    parameters: tuple[Parameter, ...]
    body: Callable[..., Json]

    @property
    def signature(self) -> str:
        shown = (p.name + "..." * p.repeats + "?" * p.optional for p in self.parameters)
        return f"{self.name}({', '.join(shown)})"

    def parameters_for(self, count: int) -> list[Parameter] | None:
        """The parameter of each of `count` arguments; None if it does not take that many."""
        parameters = list(self.parameters)
        if parameters and parameters[-1].repeats:
            parameters += parameters[-1:] * (count - len(parameters))
        needed = sum(not p.optional for p in self.parameters)
        return parameters[:count] if needed <= count <= len(parameters) else None

    def call(self, env: Env, parameters: list[Parameter], arguments: list[Json]) -> Json:
        for parameter, argument in zip(parameters, arguments, strict=True):
            if parameter.kinds and type(argument) not in parameter.kinds:
                raise ExpressionError(
                    f"{self.name}() needs {parameter.wanted} as '{parameter.name}', "
                    f"not {show(argument)}."
                )
        try:
            return self.body(env, *arguments)
        except ArithmeticError:
            raise ExpressionError(f"{self.name}(): the result is out of range.") from None
        except ValueError as error:
            raise ExpressionError(f"{self.name}(): {error}.") from None


_FUNCTIONS: dict[str, Function] = {}


def function(example: str) -> Callable[[F], F]:
    """Declare `def name(env, ...)`. It charges `env` for its work before doing it, and may
    raise ValueError with a cause. A trailing underscore is not part of its name."""

    def declare(body: F) -> F:
        name = body.__name__.rstrip("_")
        declared = list(inspect.signature(body).parameters.values())[1:]
        group = body.__module__.rpartition(".")[2]
        help_ = inspect.getdoc(body) or ""
        _FUNCTIONS[name] = Function(
            name, group, help_, example, tuple(map(_parameter, declared)), body
        )
        return body

    return declare


def _parameter(declared: inspect.Parameter) -> Parameter:
    hint: Any = declared.annotation
    union = typing.get_origin(hint) in (types.UnionType, typing.Union)
    options = typing.get_args(hint) if union else (hint,)
    per_item = Each in options
    kinds = () if per_item or Any in options else [typing.get_origin(o) or o for o in options]
    return Parameter(
        declared.name.rstrip("_"),
        tuple(kinds),
        per_item,
        optional=declared.default is not declared.empty,
        repeats=declared.kind is declared.VAR_POSITIONAL,
    )


@cache
def functions() -> dict[str, Function]:
    modules_of("headrace.engine.expressions.functions")
    return _FUNCTIONS
