"""How a built-in action is declared, and how any action is named."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from headrace.base.data import Json
from headrace.base.discovery import import_all
from headrace.base.network.messages import READS
from headrace.engine.declarations.fields import Config
from headrace.tenants.connections.http import Http

F = TypeVar("F", bound=Callable[..., Awaitable[Json]])


@dataclass(frozen=True)
class BuiltIn:
    name: str
    title: str
    inputs: type[Config]
    writes: bool
    run: Callable[..., Awaitable[Json]]
    """`(inputs, run, through)`."""
    app: "App"


@dataclass(frozen=True)
class App:
    slug: str
    title: str
    icon: str
    connection: type[Http]
    needs: str
    """The Connection that it needs, in words."""

    def action(self, writes: bool) -> Callable[[F], F]:
        """The function gives the action's name, its docstring the title."""

        def declare(run: F) -> F:
            inputs: Any = next(iter(inspect.signature(run).parameters.values())).annotation
            name, title = f"{self.slug}.{run.__name__}", str(run.__doc__).rstrip(".")
            _BUILT_IN[name] = BuiltIn(name, title, inputs, writes, run, self)
            return run

        return declare


_BUILT_IN: dict[str, BuiltIn] = {}


@cache
def built_in() -> dict[str, BuiltIn]:
    import_all("actions")
    return _BUILT_IN


def imported(action: Json) -> tuple[str, str] | None:
    """The Integration and the operation in a name such as `shop.GET /orders/{id}`."""
    slug, _, operation = action.partition(".") if type(action) is str else ("", "", "")
    return (slug, operation) if " /" in operation else None


def is_write(action: Json) -> bool:
    """An imported action's name holds its method, so this needs no look-up."""
    if named := imported(action):
        return named[1].partition(" ")[0] not in READS
    known = built_in().get(str(action))
    return known is None or known.writes
