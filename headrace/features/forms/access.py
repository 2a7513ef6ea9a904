"""Which addressees may still answer a run's forms. The rules come from other features."""

from collections.abc import Awaitable, Callable, Iterable

from headrace.engine.flows.flow_hooks import Hooks
from headrace.engine.runs.record import Context
from headrace.tenants.scope import Scope

on_form_access = Hooks[Callable[[Scope, Context, str], Awaitable[bool]]]()
"""Says whether an addressee may answer the forms of the run that has this context."""


async def with_access(scope: Scope, context: Context, addressees: Iterable[str]) -> list[str]:
    return [
        who
        for who in addressees
        if all([await allows(scope, context, who) for allows in on_form_access])
    ]
