"""Limits on AI spend, for a tenant's month and for an Agent's run."""

from decimal import Decimal

from headrace.base.database import Executor, Sql
from headrace.engine.declarations.outcomes import StepError
from headrace.features.usage.amounts import Usage, dollars, trim_zeros
from headrace.tenants import quotas
from headrace.tenants.scope import Scope

_OPEN_ACCOUNT = Sql("""
INSERT INTO agent_accounts (run_id, max_spend) VALUES (:id, :max_spend)
ON CONFLICT (run_id) DO UPDATE SET max_spend = excluded.max_spend
""")
_ACCOUNT = Sql("SELECT * FROM agent_accounts WHERE run_id = :id")
_CLOSEST_TO_LIMIT = Sql("""
SELECT cost, max_spend FROM agent_accounts
WHERE run_id = ANY(:ids::uuid[]) AND max_spend IS NOT NULL ORDER BY max_spend - cost LIMIT 1
""")
SPENT_THIS_MONTH = """
SELECT coalesce(sum(cost), 0) FROM ai_usage
WHERE tenant_id = {tenant} AND day >= date_trunc('month', clock_now(), 'UTC')
"""
_THIS_MONTH = Sql(SPENT_THIS_MONTH.format(tenant=":tenant"))


async def open_account(on: Executor, run_id: str, max_spend: Decimal | None) -> None:
    await _OPEN_ACCOUNT.all(on, id=run_id, max_spend=max_spend)


async def spent_by(on: Executor, run_id: str) -> Usage:
    if (row := await _ACCOUNT.first(on, id=run_id)) is None:
        return Usage(input_tokens=0, output_tokens=0, cost=Decimal(0))
    return Usage(
        input_tokens=None if row["uncounted"] else row["input_tokens"],
        output_tokens=None if row["uncounted"] else row["output_tokens"],
        cost=None if row["unpriced"] else trim_zeros(row["cost"]),
    )


async def check_spend(scope: Scope, agents: tuple[str, ...]) -> str | None:
    """Raise StepError if a limit is used up. Otherwise return the name of a limit that applies."""
    pool, quota = scope.db, quotas.limits_of(scope).ai_spend
    if quota is not None:
        ((this_month,),) = await _THIS_MONTH.all(pool, tenant=scope.tenant.id)
        if this_month >= quota:
            message = (
                f"This tenant has spent {dollars(this_month)} on AI this month, and its quota is "
                f"{dollars(quota)}. Ask the platform admin for more."
            )
            raise StepError("ai_spend_quota", message)
    if agents and (row := await _CLOSEST_TO_LIMIT.first(pool, ids=agents)):
        spent, limit = map(dollars, row)
        if row["cost"] >= row["max_spend"]:
            message = f"The Agent has spent {spent}, and its limit is {limit}."
            raise StepError("agent_spend_limit", message)
        return "The Agent's limit on spend"
    return None if quota is None else "The tenant's AI spend quota"
