"""Usage by day, in UTC. It names flows by slug, so it outlives them and their runs."""

from datetime import datetime
from decimal import Decimal

from sqlalchemy import BigInteger, Index, Numeric
from sqlmodel import Field, SQLModel

from headrace.base.columns import bare_id, belongs_to, defaulted, moment


class _Daily(SQLModel):
    solution_id: str = bare_id(primary_key=True)
    day: datetime = moment(primary_key=True)
    subject: str = Field(primary_key=True)
    """A flow's slug, `agent:<slug>` or `builder:`."""
    launchpad: str = Field(primary_key=True)
    """The id of the LaunchPad that it was started through, or nothing."""
    tenant_id: str = belongs_to("tenants")


class _AiSums(SQLModel):
    calls: int = defaulted("0", sa_type=BigInteger)
    uncounted: int = defaulted("0", sa_type=BigInteger)
    """The calls whose tokens are unknown: under way, never answered, or answered with no count."""
    unpriced: int = defaulted("0", sa_type=BigInteger)
    """The calls whose cost is unknown, for that reason or for want of a price."""
    input_tokens: int = defaulted("0", sa_type=BigInteger)
    output_tokens: int = defaulted("0", sa_type=BigInteger)
    cost: Decimal = defaulted("0", sa_type=Numeric)


class RunUsage(_Daily, table=True):
    __tablename__ = "run_usage"

    runs: int = Field(sa_type=BigInteger)
    steps: int = Field(sa_type=BigInteger)


class AiUsage(_AiSums, _Daily, table=True):
    __tablename__ = "ai_usage"
    __table_args__ = (Index(None, "tenant_id", "day"),)

    model: str = Field(primary_key=True)


class AgentAccount(_AiSums, table=True):
    """What one run of an Agent has spent, itself and through its tools."""

    __tablename__ = "agent_accounts"

    run_id: str = belongs_to("runs", primary_key=True)
    max_spend: Decimal | None = Field(sa_type=Numeric)
