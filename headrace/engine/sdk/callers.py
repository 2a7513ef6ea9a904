"""Who makes an outbound call: a step of a run, or a job outside any run."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from headrace.base import offload
from headrace.base.data import Json
from headrace.base.scrubbing import Scrubber
from headrace.engine.declarations.outcomes import Postponed, Wait
from headrace.engine.runs.context import StepContext
from headrace.tenants.connections.kinds import ConnectionSettings, OpenConnection, RateLimit

if TYPE_CHECKING:
    from headrace.tenants.scope import Scope

T = TypeVar("T")

_WORTH_PARKING = 2
"""Seconds. A shorter wait for a rate limit is spent in place."""


@dataclass(slots=True)
class OutsideRun:
    """Takes the place of a StepContext for a poller, a picker or a Test. It has no time limit of
    its own, so wrap its calls in one. The attributes mean what StepContext's do."""

    scope: "Scope"
    scrubber: Scrubber
    ties: dict[str, list[str]] = field(default_factory=dict)
    unsent: bool = True
    requests: int = 0
    writes_made: int = 0

    def now(self) -> float:
        return self.scope.platform.clock.now()

    async def compute(self, work: Callable[..., T], *args: Any) -> T:
        return await offload.compute(self.scope.tenant.id, work, *args)

    async def rest(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


Caller: TypeAlias = StepContext | OutsideRun


async def wait_for_rate_limit(
    caller: Caller,
    connection: OpenConnection[ConnectionSettings],
    limit: RateLimit | None,
    resume: Json = None,
) -> bool:
    """Count one call against a Connection's rate limit, and return whether it had to wait.

    A step that has sent no request yet is parked and called again. After that it waits in place,
    unless it gives `resume`: the `run.memory` that it needs to go on from here.
    """
    if limit is None:
        return False
    from headrace.tenants.connections.rate_limit import reserve_call

    run = caller if isinstance(caller, StepContext) else None
    was_parked, waited = bool(run and run.woken and not run.requests), False
    while due := await reserve_call(connection, limit, waited or was_parked):
        if run and not run.requests:
            raise Postponed(Wait(due, memory=run.memory))
        if run and resume is not None and due - run.now() > _WORTH_PARKING:
            raise Postponed(Wait(due, memory=resume))
        await caller.rest(due - caller.now())
        waited = True
    return waited
