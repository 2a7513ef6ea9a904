"""Usage by UTC day. Rows name flows by slug, so they outlive the flows and their runs."""

from decimal import Decimal

from sqlalchemy import BigInteger, Index, Numeric
from sqlmodel import Field, SQLModel

from headrace.base.columns import bare_id, belongs_to, defaulted, moment
from headrace.base.times import Timestamp


class _Daily(SQLModel):
    solution_id: str = bare_id(primary_key=True)
    day: Timestamp = moment(primary_key=True)
    subject: str = Field(primary_key=True)
    """A flow's slug, `agent:<slug>` or `builder:`."""
    launchpad: str = Field(primary_key=True)
    """The id of the LaunchPad that started the run, or an empty string."""
    tenant_id: str = belongs_to("tenants")


class _AiSums(SQLModel):
    calls: int = defaulted("0", sa_type=BigInteger)
    uncounted: int = defaulted("0", sa_type=BigInteger)
    """Calls with unknown tokens: in flight, never answered, or answered without counts."""
    unpriced: int = defaulted("0", sa_type=BigInteger)
    """Calls with an unknown cost: the uncounted ones, and those to a model with no price."""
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
    """What one run of an Agent has spent, including what its tools spent."""

    __tablename__ = "agent_accounts"

    run_id: str = belongs_to("runs", primary_key=True)
    max_spend: Decimal | None = Field(sa_type=Numeric)
