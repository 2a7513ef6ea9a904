"""The audit log: who did what in a tenant, and when.

The web layer logs each request that changes something. Call `record` for a more exact entry, or for
a change that does not come through a tenant's route."""

from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from sqlmodel import String, cast, col, or_, select

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import Sql, Transaction
from headrace.base.errors import Invalid
from headrace.base.names import is_id, new_id
from headrace.tenants.scope import Scope
from headrace.tenants.tables import AuditEntry, Solution

_BEGIN = Sql("""
INSERT INTO audit_entries
    (id, tenant_id, actor, token_id, action, solution, within_id, target, details, confirmed)
SELECT :id, id, :actor, :token_id, :action, :solution, :within_id, :target, '{}', false
FROM tenants WHERE id = :tenant_id
""")
_CONFIRM = Sql("""
UPDATE audit_entries SET confirmed = true, action = :action, target = :target, details = :details
WHERE id = :id
""")
_WITHDRAW = Sql("DELETE FROM audit_entries WHERE id = :id")
_IS_REPEAT = Sql("""
SELECT FROM (
    SELECT actor, token_id, action, solution, target, at, confirmed FROM audit_entries
    WHERE tenant_id = :tenant_id AND id < :id ORDER BY id DESC LIMIT 20
) recent
WHERE (actor, action, solution, target) = (:actor, :action, :solution, :target)
  AND token_id IS NOT DISTINCT FROM :token_id
  AND confirmed AND at > clock_now() - interval '10 minutes'
""")
_ACTIONS = Sql("""
WITH RECURSIVE found AS (
    SELECT min(action) AS action FROM audit_entries WHERE tenant_id = :tenant_id
    UNION ALL
    SELECT (SELECT min(action) FROM audit_entries
            WHERE tenant_id = :tenant_id AND action > found.action)
    FROM found WHERE action IS NOT NULL
)
SELECT action FROM found WHERE action IS NOT NULL
""")
_ACTIONS_WITHIN = Sql("""
SELECT DISTINCT action FROM audit_entries WHERE tenant_id = :tenant_id AND within_id = :within
ORDER BY action
""")


def _storable(text: str) -> str:
    return text[:300].replace("\0", "").encode(errors="replace").decode()


def _encoded(details: dict[str, Json]) -> bytes:
    return data.encode({k: _storable(v) if isinstance(v, str) else v for k, v in details.items()})


def _entry(scope: Scope, action: str, target: str) -> dict[str, Json]:
    within = None if scope.about_tenant else scope.within
    return {
        "id": new_id(),
        "tenant_id": scope.tenant.id,
        "actor": scope.actor,
        "action": action,
        "token_id": scope.token.id if scope.token else None,
        "solution": within.slug if within else "",
        "within_id": within.id if within else None,
        "target": _storable(target),
    }


class Attempt:
    """An entry that is stored before the work, so that a crash cannot hide what was done."""

    def __init__(self, scope: Scope, action: str, target: str) -> None:
        self._pool, self._entry = scope.platform.db.pool, _entry(scope, action, target)
        self.superseded = False

    async def begin(self) -> None:
        await _BEGIN.using(self._pool, self._entry)
        _attempt.set(self)

    async def confirm(self, action: str, target: str, details: dict[str, Json]) -> None:
        final = {"action": action, "target": _storable(target), "details": _encoded(details)}
        await _CONFIRM.using(self._pool, self._entry | final)

    async def withdraw(self) -> None:
        await _WITHDRAW.using(self._pool, self._entry)

    async def repeats(self) -> bool:
        """Whether the same person did the same a few minutes ago."""
        return bool(await _IS_REPEAT.using(self._pool, self._entry))


_attempt: ContextVar[Attempt | None] = ContextVar("attempt", default=None)


async def record(
    scope: Scope,
    action: str,
    target: str = "",
    tx: Transaction | None = None,
    /,
    **details: Json,
) -> None:
    """`action` is a verb and a noun, such as `remove_member`. No detail may be a secret.

    With `tx`, the entry commits with the change. It replaces the entry that the request
    would have got.
    """
    async with nullcontext(tx) if tx else scope.transaction() as within:
        within.orm.add(AuditEntry(**_entry(scope, action, target), details=_encoded(details)))
    if attempt := _attempt.get():
        attempt.superseded = True


@dataclass(frozen=True, slots=True)
class Filter:
    action: str = ""
    solution: str = ""
    q: str = ""
    """Part of the actor, of its token's id or of the target."""
    since: date | None = None
    until: date | None = None
    """Days in UTC, both included."""


async def entries(scope: Scope, filters: Filter, before: str, limit: int) -> list[AuditEntry]:
    """Newest first. A Scope within a Solution gets only that Solution's."""
    query = select(AuditEntry).where(AuditEntry.tenant_id == scope.tenant.id)
    if scope.within:
        query = query.where(AuditEntry.within_id == scope.within.id)
    else:
        scope.require_whole_tenant()
    if before:
        if not is_id(before):
            raise Invalid("'cursor' is not the 'next' of an earlier page.", "invalid_cursor")
        query = query.where(AuditEntry.id < before)
    if filters.action:
        query = query.where(AuditEntry.action == filters.action)
    if filters.solution:
        # A slug means the Solution that has it now, or else those that had it.
        living = select(Solution.id).filter_by(tenant_id=scope.tenant.id, slug=filters.solution)
        is_living = or_(~living.exists(), col(AuditEntry.within_id).in_(living))
        query = query.where(AuditEntry.solution == filters.solution, is_living)
    if filters.q:
        searched = col(AuditEntry.actor), col(AuditEntry.target), cast(AuditEntry.token_id, String)
        query = query.where(or_(*(each.icontains(filters.q, autoescape=True) for each in searched)))
    if filters.since:
        start = datetime.combine(filters.since, time.min, UTC)
        query = query.where(AuditEntry.at >= start.timestamp())
    if filters.until:
        end = datetime.combine(filters.until, time.max, UTC)
        query = query.where(AuditEntry.at <= end.timestamp())
    async with scope.transaction() as tx:
        return list(await tx.orm.exec(query.order_by(col(AuditEntry.id).desc()).limit(limit)))


async def actions_of(scope: Scope) -> list[str]:
    query, within = (_ACTIONS_WITHIN, scope.within.id) if scope.within else (_ACTIONS, None)
    rows = await query.all(scope.db, tenant_id=scope.tenant.id, within=within)
    return [row["action"] for row in rows]
