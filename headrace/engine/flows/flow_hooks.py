"""The hooks by which features take part in checking, publishing, changing and deleting a flow.

Declare one as a decorator in a `hooks` module. It runs in the caller's transaction, and may raise
a Refusal to undo the whole change. It must not call out, since the flow's row may be locked.
"""

from collections.abc import Awaitable, Callable, Iterator
from typing import Generic, TypeVar

from headrace.base.database import Transaction
from headrace.base.discovery import import_all
from headrace.base.problems import Problem
from headrace.engine.flows.document import Document
from headrace.engine.flows.tables import Flow
from headrace.tenants.scope import Scope

F = TypeVar("F")


class Hooks(Generic[F]):
    """A decorator that collects the hooks of one kind."""

    def __init__(self) -> None:
        self._declared: list[F] = []

    def __call__(self, hook: F) -> F:
        self._declared.append(hook)
        return hook

    def __iter__(self) -> Iterator[F]:
        import_all("hooks")
        return iter(self._declared)


on_check = Hooks[Callable[[Scope, Transaction, Document], Awaitable[list[Problem]]]]()
"""Finds problems that depend on the Solution. A check of the document alone belongs on the
step's or trigger's declaration, where `headrace check` finds it too."""
on_publish = Hooks[Callable[[Scope, Transaction, Flow, Document], Awaitable[None]]]()
"""Called before a version is deployed, whether it is new or an earlier one."""
on_change = Hooks[Callable[[Scope, Transaction, Flow, Document], Awaitable[None]]]()
"""Called with the deployed document after any change to how a published flow starts."""
on_delete = Hooks[Callable[[Transaction, Flow], Awaitable[None]]]()
"""Called to ask whether a flow may be deleted. It must change nothing."""
before_delete = Hooks[Callable[[Scope, Flow], Awaitable[None]]]()
"""Called once a deletion is allowed. Unlike the others it has no transaction, and may wait."""

LIMIT_EXEMPT_TRIGGERS: set[str] = set()
"""Runs whose `trigger` is one of these do not count towards their flow's `limit`. A feature that
starts runs and limits them itself adds its name here, in its `hooks` module."""
