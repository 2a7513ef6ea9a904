"""What triggers remember between runs."""

from sqlalchemy import BigInteger
from sqlmodel import Field, SQLModel

from headrace.base.columns import bare_id, belongs_to, moment
from headrace.base.times import Timestamp


class PlannedTime(SQLModel, table=True):
    """The next time of an enabled schedule. Whoever moves it on starts the run."""

    __tablename__ = "planned_times"

    flow_id: str = belongs_to("flows", primary_key=True)
    due_at: Timestamp = moment(index=True)


class PassedOver(SQLModel, table=True):
    """How often a flow's trigger made no run, on purpose."""

    __tablename__ = "passed_over"

    flow_id: str = belongs_to("flows", primary_key=True)
    reason: str = Field(primary_key=True)
    """`filtered` by its `when`, or `missed` and skipped."""
    count: int = Field(sa_type=BigInteger)
    last_at: Timestamp = moment()


class LinkedTurn(SQLModel, table=True):
    """A linked run that flows later in the order are waiting for."""

    __tablename__ = "linked_turns"

    run_id: str = belongs_to("runs", primary_key=True)
    parent_run_id: str = bare_id(primary_key=True, index=True)
    position: int
    payload: bytes
    context: bytes
