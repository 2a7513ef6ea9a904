"""Watches the triggers that can tell cheaply whether there is news, in place of polling them.

The process that last polled such a trigger keeps putting off its `due_at`, and makes it due when
there is news. If the process dies, the time comes and another polls it. A trigger whose `due_at`
someone else has moved is no longer this process's.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic

from headrace.base.database import UNAVAILABLE, Sql
from headrace.engine.runs.engine import Engine
from headrace.tenants.platform import Platform

_TURN = 0.5
"""The most seconds that one tenant's triggers get in a round. The rest go first in the next."""

_MOVE = Sql("""
UPDATE trigger_states s SET due_at = given.next
FROM unnest(:ids::uuid[], :known::timestamptz[], :next::timestamptz[]) AS given (id, known, next)
WHERE s.flow_id = given.id AND coalesce(s.due_at = given.known, false)
RETURNING s.flow_id
""")


@dataclass(slots=True, eq=False)
class _Idle:
    flow_id: str
    tenant_id: str
    has_news: Callable[[], bool]
    due_at: float
    poll_at: float
    """When it is to be polled even without news."""
    asked_at: float = 0


class IdleTriggers:
    LEASE = 30

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._idle: dict[str, _Idle] = {}

    def add(
        self,
        flow_id: str,
        tenant_id: str,
        has_news: Callable[[], bool],
        due_at: float,
        poll_at: float,
    ) -> None:
        self._idle[flow_id] = _Idle(flow_id, tenant_id, has_news, due_at, poll_at)

    async def watch(self) -> None:
        """One round. Rounds are further apart when there are thousands to watch."""
        if not self._idle:
            return
        await asyncio.to_thread(self._ask, triggers := list(self._idle.values()))
        now = self._platform.clock.now()
        await self._put_off([each for each in triggers if self._is_ending(each, now)], now)
        await asyncio.sleep(min(2, len(triggers) / 2500))

    async def aclose(self) -> None:
        """Hand the triggers to the other processes, or to the next one."""
        for each in self._idle.values():
            each.poll_at = 0
        with suppress(*UNAVAILABLE):
            async with asyncio.timeout(2):
                await self._put_off(list(self._idle.values()), self._platform.clock.now())

    def _is_ending(self, idle: _Idle, now: float) -> bool:
        return min(idle.due_at, idle.poll_at) < now + self.LEASE / 3

    @staticmethod
    def _ask(triggers: list[_Idle]) -> None:
        spent = defaultdict[str, float](float)
        for each in sorted(triggers, key=lambda idle: idle.asked_at):
            if spent[each.tenant_id] < _TURN:
                each.asked_at = monotonic()
                if each.has_news():
                    each.poll_at = 0
                spent[each.tenant_id] += monotonic() - each.asked_at

    async def _put_off(self, triggers: list[_Idle], now: float) -> None:
        times = {each: max(now, min(each.poll_at, now + self.LEASE)) for each in triggers}
        moving = {each: time for each, time in times.items() if time != each.due_at}
        if not moving:
            return
        ids, known = [each.flow_id for each in moving], [each.due_at for each in moving]
        rows = await _MOVE.all(
            self._platform.db.pool, ids=ids, known=known, next=[*moving.values()]
        )
        moved = {row[0] for row in rows}
        for each, time in moving.items():
            each.due_at = time
            is_over = time == now or each.flow_id not in moved
            if is_over and self._idle.get(each.flow_id) is each:
                del self._idle[each.flow_id]


async def watch_idle_triggers(engine: Engine) -> None:
    await engine.platform.service(IdleTriggers).watch()
