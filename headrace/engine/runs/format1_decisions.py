"""Reads the answers about writes that the first release stored.

It journalled "Don't send", "Send again" and a Form's "It happened" alike: as a `cancelled` entry
with no decision. Such a write is sent only if the audit log shows that this is what was meant.
"""

from headrace.base import data
from headrace.base.database import Executor, Sql
from headrace.engine.declarations.outcomes import Decision, Entry, Key
from headrace.engine.runs import signals
from headrace.engine.runs.attempts import leave_unsent

_AUDITED = Sql("""
SELECT a.at, a.actor, a.details
FROM runs r JOIN solutions s ON s.id = r.solution_id
JOIN audit_entries a ON a.tenant_id = s.tenant_id AND a.action IN ('resolve_run', 'retry_run')
    AND a.target IN (r.id::text, r.parent_id::text)
WHERE r.id = :id ORDER BY a.at
""")


async def add_decisions(on: Executor, run_id: str, last: dict[Key, Entry]) -> None:
    old = {key: e for key, e in last.items() if e.status == "cancelled" and not e.decision}
    if not old:
        return
    said: dict[str, Decision] = {}
    for row in await _AUDITED.all(on, id=run_id):
        if resolution := data.decode(row["details"]).get("resolution"):
            said.setdefault(resolution, Decision(resolution, row["actor"], row["at"]))
    decision = said.get("dropped") or said.get("resend") or Decision("dropped", "", 0)
    for key, entry in old.items():
        if await signals.read(on, run_id, signals.happened(key)) is signals.NO_SIGNAL:
            entry.decision = decision
            if decision.resolution == "dropped":
                leave_unsent(entry)
