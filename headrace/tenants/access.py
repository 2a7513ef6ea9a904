"""From a credential to a Scope. An outsider gets the same answer as for what does not exist."""

from dataclasses import replace

from headrace.base.errors import NotFound, Unauthorized
from headrace.base.names import digest, is_slug
from headrace.tenants.database import Row, Sql
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Named, Person, Scope

_TOKEN = Sql("""
SELECT k.id, k.name, k.role, k.solution_id, k.last_used_at,
       t.id AS tenant_id, t.slug AS tenant_slug, t.name AS tenant_name
FROM api_tokens k JOIN tenants t ON t.id = k.tenant_id
WHERE k.digest = :digest AND (k.expires_at IS NULL OR k.expires_at > clock_now())
""")
_TOUCH = Sql("UPDATE api_tokens SET last_used_at = clock_now() WHERE id = :id")
_PERSON = Sql("""
SELECT u.id, u.email, u.name, u.platform_admin FROM sign_ins s JOIN users u ON u.id = s.user_id
WHERE s.digest = :digest AND s.expires_at > clock_now()
""")
_MEMBER = Sql("""
SELECT m.role, t.id AS tenant_id, t.slug AS tenant_slug, t.name AS tenant_name
FROM tenants t JOIN members m ON m.tenant_id = t.id WHERE t.slug = :slug AND m.user_id = :user_id
""")
_SOLUTION = Sql(
    "SELECT id, slug, name FROM solutions WHERE tenant_id = :tenant_id AND slug = :slug"
)
_EVERYWHERE = Sql("""
SELECT m.role, t.id AS tenant_id, t.slug AS tenant_slug, t.name AS tenant_name, s.id, s.slug, s.name
FROM members m JOIN tenants t ON t.id = m.tenant_id JOIN solutions s ON s.tenant_id = t.id
WHERE m.user_id = :user_id ORDER BY t.name, t.id, s.id
""")


def tenant_of(row: Row) -> Named:
    return Named(row["tenant_id"], row["tenant_slug"], row["tenant_name"])


async def token_scope(platform: Platform, token: str) -> Scope:
    row = await _TOKEN.first(platform.db.pool, digest=digest(token))
    if row is None:
        raise Unauthorized("The API token is unknown, revoked or expired.")
    if platform.clock.now() - (row["last_used_at"] or 0) > 60:
        await _TOUCH.all(platform.db.pool, id=row["id"])
    named = Named(row["id"], "", row["name"])
    return Scope(
        platform, tenant_of(row), row["role"], token=named, only_solution=row["solution_id"]
    )


async def signed_in(platform: Platform, cookie: str | None) -> Person | None:
    row = await _PERSON.first(platform.db.pool, digest=digest(cookie)) if cookie else None
    return Person(*row) if row else None


async def member_scope(platform: Platform, person: Person, tenant: str) -> Scope:
    pool = platform.db.pool
    row = await _MEMBER.first(pool, slug=tenant, user_id=person.id) if is_slug(tenant) else None
    if row is None:
        raise NotFound(f"There is no tenant {tenant[:80]!r}.")
    return Scope(platform, tenant_of(row), row["role"], person=person)


async def enter_solution(scope: Scope, slug: str) -> Scope:
    pool, tenant_id = scope.platform.db.pool, scope.tenant.id
    row = await _SOLUTION.first(pool, tenant_id=tenant_id, slug=slug) if is_slug(slug) else None
    entered = narrow(scope, Named(*row)) if row else None
    if entered is None:
        raise NotFound(f"There is no Solution {slug[:80]!r}.")
    return entered


def narrow(scope: Scope, solution: Named) -> Scope | None:
    """The caller's Scope in one of their tenant's Solutions; None if it is closed to them."""
    return replace(scope, within=solution) if scope.only_solution in (None, solution.id) else None


async def scopes_of(platform: Platform, person: Person) -> list[Scope]:
    """The person's Scope in every Solution that this sign-in opens, by tenant."""
    entered = (
        narrow(
            Scope(platform, tenant_of(row), row["role"], person=person),
            Named(row["id"], row["slug"], row["name"]),
        )
        for row in await _EVERYWHERE.all(platform.db.pool, user_id=person.id)
    )
    return [scope for scope in entered if scope]
