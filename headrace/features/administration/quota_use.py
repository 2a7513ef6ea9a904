"""Tenants' usage and quotas, as admins see and set them."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from typing_extensions import TypedDict

from headrace.base.database import Row, Sql
from headrace.base.errors import NotFound
from headrace.base.names import is_slug
from headrace.base.times import iso
from headrace.engine.runs.queue.quota import count_queued
from headrace.engine.runs.store import LEASE_SECONDS
from headrace.features.administration import storage
from headrace.features.usage.amounts import trim_zeros
from headrace.features.usage.limits import SPENT_THIS_MONTH
from headrace.tenants import audit, quotas
from headrace.tenants.platform import Limits, Platform
from headrace.tenants.scope import Named, Person, Scope

_STALE_SECONDS = 60
_USAGE = f"""
WITH running AS MATERIALIZED (
    SELECT tenant_id, count(*) FROM open_runs
    WHERE state = 'running' AND due_at <= clock_now() + interval '{2 * LEASE_SECONDS} s'
    GROUP BY tenant_id
)
SELECT t.id, t.slug, t.name, t.created_at, executing, queued, storage, ai_spend,
    hosts, server_hosts, files, fact_bases, runs, measured_at,
    (SELECT count(*) FROM members WHERE tenant_id = t.id) AS members,
    (SELECT count(*) FROM solutions s JOIN flows f ON f.solution_id = s.id
     WHERE s.tenant_id = t.id) AS flows,
    coalesce((SELECT count FROM running WHERE tenant_id = t.id), 0) AS running,
    ({SPENT_THIS_MONTH.format(tenant="t.id")}) AS spent
FROM tenants t LEFT JOIN quotas q ON q.tenant_id = t.id
LEFT JOIN storage_use u ON u.tenant_id = t.id
"""
_ONE = Sql(f"{_USAGE} WHERE t.id = :id")
_SEARCH = Sql(f"""{_USAGE}
WHERE t.slug > :after AND strpos(lower(t.name || ' ' || t.slug), lower(:q)) > 0
ORDER BY t.slug LIMIT :limit""")
_BY_SLUG = Sql("SELECT id, slug, name FROM tenants WHERE slug = :slug")


class Quotas(TypedDict):
    """A null quota is unlimited."""

    runs_executing: int | None
    runs_queued: int | None
    storage_mb: int | None
    ai_spend: Decimal | None


class PrivateHosts(TypedDict):
    hosts: list[str]
    server_hosts: bool


class StorageUsage(TypedDict):
    """Sizes are in bytes."""

    total: int
    files: int
    fact_bases: int
    runs: int
    measured_at: str


class TenantSummary(TypedDict):
    """`ai_spend` is this calendar month's. `storage` is null until it has been measured."""

    slug: str
    name: str
    created_at: str
    members: int
    flows: int
    runs_executing: int
    storage: StorageUsage | None
    ai_spend: Decimal
    quotas: Quotas
    private_hosts: PrivateHosts


class TenantDetails(TenantSummary):
    runs_queued: int


def _storage(row: Row) -> StorageUsage:
    files, fact_bases, runs = row["files"], row["fact_bases"], row["runs"]
    return StorageUsage(
        total=files + fact_bases + runs,
        files=files,
        fact_bases=fact_bases,
        runs=runs,
        measured_at=iso(row["measured_at"]),
    )


def _from_row(row: Row) -> TenantSummary:
    return TenantSummary(
        slug=row["slug"],
        name=row["name"],
        created_at=iso(row["created_at"]),
        members=row["members"],
        flows=row["flows"],
        runs_executing=row["running"],
        storage=_storage(row) if row["measured_at"] else None,
        ai_spend=trim_zeros(row["spent"]),
        private_hosts=PrivateHosts(hosts=row["hosts"], server_hosts=row["server_hosts"]),
        quotas=Quotas(
            runs_executing=row["executing"],
            runs_queued=row["queued"],
            storage_mb=row["storage"] and row["storage"] // quotas.MB,
            ai_spend=row["ai_spend"] and trim_zeros(row["ai_spend"]),
        ),
    )


async def list_tenants(platform: Platform, q: str, after: str, limit: int) -> list[TenantSummary]:
    return [*map(_from_row, await _SEARCH.all(platform.db.pool, q=q, after=after, limit=limit))]


async def tenant_details(scope: Scope) -> TenantDetails:
    platform, pool, tenant_id = scope.platform, scope.db, scope.tenant.id
    row = await _ONE.first(pool, id=tenant_id)
    if row and (row["measured_at"] or 0) < platform.clock.now() - _STALE_SECONDS:
        await storage.measure(platform, tenant_id)
        row = await _ONE.first(pool, id=tenant_id)
    if row is None:
        raise NotFound("The tenant has been deleted.")
    return {**_from_row(row), "runs_queued": await count_queued(pool, tenant_id)}


async def set_quotas(scope: Scope, values: Mapping[str, Any]) -> None:
    """`values` has the keys of `Quotas`."""
    storage_bytes = values["storage_mb"] and values["storage_mb"] * quotas.MB
    limits = Limits(
        values["runs_executing"], values["runs_queued"], storage_bytes, values["ai_spend"]
    )
    await quotas.set_limits(scope, limits)
    await audit.record(scope, "set_quotas", **values)
    if storage_bytes:
        await storage.measure(scope.platform, scope.tenant.id)


async def platform_admin_scope(platform: Platform, admin: Person, slug: str) -> Scope:
    """A platform admin's Scope in any tenant, for looking after it as a whole."""
    row = await _BY_SLUG.first(platform.db.pool, slug=slug) if is_slug(slug) else None
    if row is None:
        raise NotFound(f"There is no tenant {slug[:80]!r}.")
    return Scope(platform, Named(*row), "owner", person=admin)
