"""Usage by day, in UTC. It names flows by slug, so it outlives them and their runs."""

from datetime import datetime
from decimal import Decimal

from sqlalchemy import BigInteger, Index, Numeric
from sqlmodel import Field, SQLModel

from headrace.tenants.columns import bare_id, belongs_to, moment


class _Daily(SQLModel):
    solution_id: str = bare_id(primary_key=True)
    day: datetime = moment(primary_key=True)
    subject: str = Field(primary_key=True)
    """A flow's slug, `agent:<slug>` or `builder:`."""
    launchpad: str = Field(primary_key=True)
    """The id of the LaunchPad that it was started through, or nothing."""
    tenant_id: str = belongs_to("tenants")


class AiUsage(_Daily, table=True):
    __tablename__ = "ai_usage"
    __table_args__ = (Index(None, "tenant_id", "day"),)

    model: str = Field(primary_key=True)
    calls: int = Field(sa_type=BigInteger)
    uncounted: int = Field(sa_type=BigInteger)
    """The calls whose tokens are unknown: under way, never answered, or answered with no count."""
    unpriced: int = Field(sa_type=BigInteger)
    """The calls whose cost is unknown, for that reason or for want of a price."""
    input_tokens: int = Field(sa_type=BigInteger)
    output_tokens: int = Field(sa_type=BigInteger)
    cost: Decimal = Field(sa_type=Numeric)
