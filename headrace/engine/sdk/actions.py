"""How a connector declares its app and actions, and how action names are read."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from headrace.base.data import Json
from headrace.base.discovery import import_all
from headrace.base.network.messages import READS
from headrace.engine.declarations.fields import Config
from headrace.engine.sdk.client import Client, ReplyCheck
from headrace.tenants.connections.http import Http

F = TypeVar("F", bound=Callable[[Any, Client], Awaitable[Json]])


@dataclass(frozen=True)
class AppAction:
    """One thing that a connector can do, such as `servicenow.create`."""

    name: str
    title: str
    inputs: type[Config]
    writes: bool
    run: Callable[[Any, Client], Awaitable[Json]]
    """Takes the validated inputs, and a client for the app's Connection."""
    app: "App"


@dataclass(frozen=True)
class App:
    slug: str
    title: str
    icon: str
    connection: type[Http]
    needs: str
    """The Connection that it needs, in words for users."""
    check: ReplyCheck | None = None
    """Finds the service's own errors in every reply."""

    def action(self, writes: bool) -> Callable[[F], F]:
        """Declare an action. The function's name is the action's, its docstring the title, and
        its first parameter's type the inputs."""

        def declare(run: F) -> F:
            inputs: Any = next(iter(inspect.signature(run).parameters.values())).annotation
            name, title = f"{self.slug}.{run.__name__}", str(run.__doc__).rstrip(".")
            _ACTIONS[name] = AppAction(name, title, inputs, writes, run, self)
            return run

        return declare


_ACTIONS: dict[str, AppAction] = {}


@cache
def built_in_actions() -> dict[str, AppAction]:
    import_all("actions")
    return _ACTIONS


def split_imported(action: Json) -> tuple[str, str] | None:
    """Split an imported action's name, such as `shop.GET /orders/{id}`, into its Integration and
    its operation. None for any other name."""
    slug, _, operation = action.partition(".") if type(action) is str else ("", "", "")
    return (slug, operation) if " /" in operation else None


def is_write(action: Json) -> bool:
    """Whether the named action writes. An unknown one is assumed to."""
    if named := split_imported(action):
        return named[1].partition(" ")[0] not in READS
    known = built_in_actions().get(str(action))
    return known is None or known.writes
