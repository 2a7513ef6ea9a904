"""API tokens. Each is shown once and stored as a digest."""

import secrets

from sqlmodel import col, select

from headrace.base.database import Transaction
from headrace.base.errors import NotFound
from headrace.base.names import checked_name, digest, is_id
from headrace.tenants import audit
from headrace.tenants.access import enter_solution
from headrace.tenants.scope import Role, Scope
from headrace.tenants.tables import ApiToken, Solution, User


async def issue(
    scope: Scope,
    tx: Transaction,
    name: str,
    role: Role,
    solution: str | None = None,
    expires_in_days: int | None = None,
) -> tuple[ApiToken, str]:
    """Return the stored row and the token. Its role cannot be above the caller's."""
    scope.require_whole_tenant()
    scope.require(role)
    token = f"hr_{secrets.token_urlsafe(32)}"
    row = ApiToken(
        digest=digest(token),
        tenant_id=scope.tenant.id,
        solution_id=(await enter_solution(scope, solution)).solution.id if solution else None,
        user_id=scope.member_id,
        name=checked_name(name),
        role=role,
        expires_at=scope.platform.clock.after(days=expires_in_days) if expires_in_days else None,
    )
    tx.orm.add(row)
    await tx.orm.flush()
    return row, token


async def tokens_of(scope: Scope) -> list[tuple[ApiToken, str | None, str | None]]:
    """Each token, the slug of the Solution that it is limited to, and its maker's address."""
    scope.require_whole_tenant()
    query = (
        select(ApiToken, Solution.slug, User.email)
        .outerjoin(Solution)
        .outerjoin(User, col(User.id) == ApiToken.user_id)
        .where(ApiToken.tenant_id == scope.tenant.id)
        .order_by(col(ApiToken.id))
    )
    async with scope.transaction() as tx:
        return [(token, solution, maker) for token, solution, maker in await tx.orm.exec(query)]


async def revoke(scope: Scope, token_id: str) -> None:
    scope.require_whole_tenant()
    async with scope.transaction() as tx:
        row = await tx.orm.get(ApiToken, token_id) if is_id(token_id) else None
        if row is None or row.tenant_id != scope.tenant.id:
            raise NotFound("There is no such API token.")
        scope.require(row.role)  # type: ignore[arg-type]
        await tx.orm.delete(row)
        await audit.record(scope, "revoke_token", row.name, tx, role=row.role)
