"""API tokens. Each is shown once and stored as a digest."""

import secrets
from typing import Any, NamedTuple

from sqlmodel import col, select

from headrace.base.database import Transaction
from headrace.base.errors import NotFound
from headrace.base.names import checked_name, digest, is_id
from headrace.tenants import audit
from headrace.tenants.access import enter_solution
from headrace.tenants.grants import Grant, Limit, token_grant
from headrace.tenants.members import grant_of
from headrace.tenants.scope import Role, Scope
from headrace.tenants.tables import ApiToken, Member, Solution, User


class ListedToken(NamedTuple):
    row: ApiToken
    solution: str | None
    """The slug of the Solution that it is limited to."""
    maker: str | None
    grant: Grant
    """What it can do now."""

    @property
    def current_role(self) -> Limit:
        only = self.row.solution_id
        return self.grant.role_in(only) if only else self.grant.role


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


async def create(scope: Scope, **fields: Any) -> tuple[ListedToken, str]:
    """Issue a token for a caller, and audit it. `fields` are those of `issue`."""
    async with scope.atomic() as scope, scope.transaction() as tx:
        row, token = await issue(scope, tx, **fields)
        (listed,) = [each for each in await tokens_of(scope) if each.row.id == row.id]
        details = {"role": row.role, "solution": listed.solution, "token_id": row.id}
        await audit.record(scope, "create_token", row.name, tx, **details)
    return listed, token


async def tokens_of(scope: Scope) -> list[ListedToken]:
    scope.require_whole_tenant()
    made_it = (col(Member.tenant_id) == ApiToken.tenant_id) & (col(Member.user_id) == User.id)
    query = (
        select(ApiToken, Solution.slug, User.email, Member)
        .outerjoin(Solution, col(Solution.id) == ApiToken.solution_id)
        .outerjoin(User, col(User.id) == ApiToken.user_id)
        .outerjoin(Member, made_it)
        .where(ApiToken.tenant_id == scope.tenant.id)
        .order_by(col(ApiToken.id))
    )
    async with scope.transaction() as tx:
        found = (await tx.orm.exec(query)).all()
    listed = []
    for row, slug, email, maker in found:
        grant = token_grant(row.role, row.solution_id, grant_of(maker) if maker else None)
        listed.append(ListedToken(row, slug, email, grant))
    return listed


async def revoke(scope: Scope, token_id: str) -> None:
    scope.require_whole_tenant()
    async with scope.transaction() as tx:
        row = await tx.orm.get(ApiToken, token_id) if is_id(token_id) else None
        if row is None or row.tenant_id != scope.tenant.id:
            raise NotFound("There is no such API token.")
        scope.require(row.role)  # type: ignore[arg-type]
        await tx.orm.delete(row)
        await audit.record(scope, "revoke_token", row.name, tx, role=row.role, token_id=row.id)
