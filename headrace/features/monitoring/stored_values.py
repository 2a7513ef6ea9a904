"""A run's large values on their way to a client. One that needs no change is not decoded."""

import re

from msgspec import Raw

from headrace.base import data, memory
from headrace.base.data import Json
from headrace.base.database import Sql
from headrace.base.errors import NotFound
from headrace.base.spool import COPIES
from headrace.engine.runs.journal.large_values import whole_json
from headrace.engine.runs.journal.trail_policy import trail_policy_of
from headrace.engine.runs.record import Run
from headrace.features.monitoring.trail import _LARGE, LargeValues
from headrace.tenants.scope import Scope

_SIZE = Sql(f"""
SELECT length(CASE WHEN base IS NULL THEN value ELSE {whole_json(":id", ":number")} END)
FROM large_values WHERE run_id = :id AND number = :number
UNION ALL SELECT length(payload) FROM runs WHERE id = :id AND :number = 0
""")
_REFERENCE = re.compile(rb"e0[,}\]]")


class StoredValues(LargeValues):
    def __init__(self, scope: Scope, run: Run) -> None:
        super().__init__(scope, run)
        self._decoded = LargeValues(scope, run)

    async def get(self, number: int) -> Json:
        pool, run = self._pool, self._run
        for (size,) in await _SIZE.all(pool, id=run.id, number=number):
            await memory.reserve(COPIES * size)
        if not (row := await _LARGE.first(pool, id=run.id, number=number)) or not row[0]:
            raise NotFound("The run has no such value.")
        stored, policy = row[0], await trail_policy_of(pool, run)
        if not number or not (policy.may_mask(stored) or _REFERENCE.search(stored)):
            return Raw(stored)
        await memory.reserve(data.decoded_size([stored]))
        return await self._decoded.get(number)
