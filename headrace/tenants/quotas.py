"""Quotas, which the platform admin sets for each tenant."""

from headrace.base.database import Sql
from headrace.base.errors import TooMany
from headrace.tenants import audit
from headrace.tenants.platform import Limits
from headrace.tenants.scope import Scope

MB = 1_000_000

_SET = Sql("""
INSERT INTO quotas (tenant_id, executing, queued, storage, ai_spend)
VALUES (:tenant_id, :executing, :queued, :storage, :ai_spend)
ON CONFLICT (tenant_id) DO UPDATE
SET executing = :executing, queued = :queued, storage = :storage, ai_spend = :ai_spend,
    storage_full = quotas.storage_full AND :storage IS NOT NULL, changed_at = clock_now()
""")
_SET_HOSTS = Sql("""
UPDATE quotas SET hosts = :hosts, server_hosts = :server_hosts, changed_at = clock_now()
WHERE tenant_id = :tenant_id
""")
_USED = Sql("SELECT files + fact_bases + runs FROM storage_use WHERE tenant_id = :tenant_id")
_RESERVE = Sql("""
UPDATE storage_use SET files = files + :size
WHERE tenant_id = :tenant_id AND files + fact_bases + runs + :size <= :quota RETURNING files
""")


def limits_of(scope: Scope) -> Limits:
    return scope.platform.limits.of(scope.tenant.id)


async def set_limits(scope: Scope, limits: Limits) -> None:
    platform = scope.platform
    async with scope.transaction() as tx:
        await _SET.all(tx, tenant_id=scope.tenant.id, **limits._asdict())
    await platform.limits.refresh(platform.db.pool, platform.clock.now())


async def set_hosts(scope: Scope, hosts: list[str], server_hosts: bool) -> None:
    platform, given = scope.platform, {"hosts": hosts, "server_hosts": server_hosts}
    async with scope.transaction() as tx:
        await _SET_HOSTS.all(tx, tenant_id=scope.tenant.id, **given)
        await audit.record(scope, "set_private_hosts", "", tx, **given)
    await platform.limits.refresh(platform.db.pool, platform.clock.now())


def out_of_storage(scope: Scope, how: str = "is used up") -> TooMany:
    message = (
        f"This tenant's storage quota of {(limits_of(scope).storage or 0) // MB:,} MB {how}. "
        "Delete files, tables or flows, shorten the retention, or ask the platform admin for more."
    )
    return TooMany(message, "storage_quota", retry_after=60)


def check_storage(scope: Scope) -> None:
    if limits_of(scope).storage_full:
        raise out_of_storage(scope)


async def check_room(scope: Scope, size: int, take: bool = False) -> None:
    """Refuse a file for which the storage quota has no room. With `take`, reserve the room."""
    if (quota := limits_of(scope).storage) is None:
        return
    pool, tenant_id = scope.db, scope.tenant.id
    if take and await _RESERVE.first(pool, tenant_id=tenant_id, size=size, quota=quota):
        return
    used = await _USED.first(pool, tenant_id=tenant_id)
    if (used[0] if used else 0) + size > quota:
        raise out_of_storage(scope, f"has no room for {size:,} more bytes")
