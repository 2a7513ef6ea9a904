"""Accounts for one model call. It is counted before it is sent, with its tokens and cost unknown,
so a call that is lost to a time-out or a crash is never taken for free."""

from dataclasses import dataclass
from decimal import Decimal

from headrace.base.database import Sql
from headrace.features.ai.connection import Price
from headrace.features.ai.messages import Tokens, Usage
from headrace.features.usage.amounts import tidy
from headrace.tenants.scope import Scope

DAY = 86400

AI_SUMS = ("calls", "uncounted", "unpriced", "input_tokens", "output_tokens", "cost")
_ADD = Sql(f"""
WITH agents AS (
    UPDATE agent_accounts SET {", ".join(f"{name} = {name} + :{name}" for name in AI_SUMS)}
    WHERE run_id = ANY(:agents::uuid[])
)
INSERT INTO ai_usage AS u
    (solution_id, day, subject, launchpad, model, tenant_id, {", ".join(AI_SUMS)})
VALUES (:solution_id, :day, :subject, :launchpad, :model, :tenant_id, :{", :".join(AI_SUMS)})
ON CONFLICT (solution_id, day, subject, launchpad, model)
DO UPDATE SET {", ".join(f"{name} = u.{name} + excluded.{name}" for name in AI_SUMS)}
""")


@dataclass(frozen=True, slots=True)
class Charge:
    """Whom a call is put down to, within its Solution."""

    subject: str
    launchpad: str = ""
    agents: tuple[str, ...] = ()
    """The runs of the Agents whose spend it counts towards."""


BUILDER = Charge("builder:")


def cost_of(tokens: Tokens, price: Price) -> Decimal:
    cached = price.input if price.cached_input is None else price.cached_input
    sent = (tokens.input - tokens.cached) * price.input + tokens.cached * cached
    return tidy((sent + tokens.output * price.output) / 1_000_000)


class Meter:
    def __init__(self, scope: Scope, charge: Charge, model: str, price: Price | None) -> None:
        self._scope, self._price = scope, price
        self._key = {
            "solution_id": scope.solution.id,
            "tenant_id": scope.tenant.id,
            "day": scope.platform.clock.now() // DAY * DAY,
            "subject": charge.subject,
            "launchpad": charge.launchpad,
            "model": model,
            "agents": charge.agents,
        }
        self.usage = Usage(input_tokens=None, output_tokens=None, cost=None)

    async def begin(self) -> None:
        await self._add(calls=1, uncounted=1, unpriced=1)

    async def take_back(self) -> None:
        """The server never had the call, or turned it away."""
        await self._add(calls=-1, uncounted=-1, unpriced=-1)

    async def settle(self, tokens: Tokens) -> None:
        cost = cost_of(tokens, self._price) if self._price else None
        self.usage = Usage(input_tokens=tokens.input, output_tokens=tokens.output, cost=cost)
        await self._add(
            uncounted=-1,
            unpriced=0 if cost is None else -1,
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cost=cost or 0,
        )

    async def _add(self, **amounts: int | Decimal) -> None:
        await _ADD.using(
            self._scope.platform.db.pool, dict.fromkeys(AI_SUMS, 0) | self._key | amounts
        )
