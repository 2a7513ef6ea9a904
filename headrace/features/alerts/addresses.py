"""Who gets an alert: those whom the flow names, else the Solution's addresses, else the
tenant's owners and admins."""

from typing_extensions import TypedDict

from headrace.base.database import Executor, Sql
from headrace.engine.declarations.fields import Config
from headrace.engine.declarations.recipients import Addresses
from headrace.engine.flows.settings import Notify
from headrace.tenants.access import ROLE_WITHIN
from headrace.tenants.scope import Scope

_OF_GROUPS = Sql("""
SELECT unnest(recipients) FROM notification_groups
WHERE solution_id = :within AND (former_slugs || slug::text) && :slugs::text[] ORDER BY slug
""")
_OF_SOLUTION = Sql("SELECT unnest(emails) FROM alert_addresses WHERE solution_id = :within")
_ADMINS = Sql(f"""
SELECT u.email FROM members m JOIN users u ON u.id = m.user_id
WHERE m.tenant_id = :tenant_id AND {ROLE_WITHIN} IN ('owner', 'admin') ORDER BY u.email
""")
_FIRST_OWNER = Sql("SELECT email FROM invitations WHERE tenant_id = :tenant_id AND role = 'owner'")
_SET = Sql("""
INSERT INTO alert_addresses (solution_id, emails) VALUES (:within, :emails)
ON CONFLICT (solution_id) DO UPDATE SET emails = excluded.emails
""")


async def of_solution(on: Executor, scope: Scope) -> list[str]:
    return [row[0] for row in await _OF_SOLUTION.all(on, within=scope.solution.id)]


async def set_for_solution(scope: Scope, emails: list[str]) -> None:
    async with scope.transaction() as tx:
        await _SET.all(tx, within=scope.solution.id, emails=list(dict.fromkeys(emails)))


async def admin_addresses(on: Executor, scope: Scope) -> list[str]:
    """The owners and admins, or else the invited owner: a new tenant's token works before its
    invitation is accepted."""
    rows = await _ADMINS.all(on, tenant_id=scope.tenant.id, within=scope.solution.id)
    return [row[0] for row in rows or await _FIRST_OWNER.all(on, tenant_id=scope.tenant.id)]


async def recipients_of(on: Executor, scope: Scope, notify: Notify) -> list[str]:
    grouped = await _OF_GROUPS.all(on, within=scope.solution.id, slugs=notify.groups)
    named = list(dict.fromkeys([*notify.emails, *(row[0] for row in grouped)]))
    return named or await of_solution(on, scope) or await admin_addresses(on, scope)


class AlertFields(Config):
    emails: Addresses
    """With none, alerts go to the tenant's owners and admins."""


class AlertAddresses(TypedDict):
    """`fallback` holds the tenant's owners and admins, who are alerted while `emails` is empty."""

    emails: list[str]
    fallback: list[str]


async def alert_addresses(scope: Scope) -> AlertAddresses:
    emails = await of_solution(scope.db, scope)
    return AlertAddresses(emails=emails, fallback=await admin_addresses(scope.db, scope))
