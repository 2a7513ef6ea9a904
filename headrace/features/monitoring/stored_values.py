"""A run's large values on their way to a client. One that needs no change is not decoded."""

import re

from msgspec import Raw

from headrace.base.data import Json
from headrace.engine.runs.journal.trail_policy import trail_policy_of
from headrace.engine.runs.record import Run
from headrace.features.monitoring.trail import LargeValues
from headrace.tenants.scope import Scope

_REFERENCE = re.compile(rb"e0[,}\]]")


class StoredValues(LargeValues):
    def __init__(self, scope: Scope, run: Run) -> None:
        super().__init__(scope, run)
        self._decoded = LargeValues(scope, run)

    async def get(self, number: int) -> Json:
        stored, policy = await self.read(number), await trail_policy_of(self._pool, self._run)
        if not number or not (policy.may_mask(stored) or _REFERENCE.search(stored)):
            return Raw(stored)
        del stored
        return await self._decoded.get(number)
