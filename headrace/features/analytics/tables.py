"""Roll-ups of ended runs. A run counts under the time that it was queued."""

from datetime import datetime

from sqlalchemy import ARRAY, Column, Index, Integer, Table
from sqlmodel import Field, SQLModel

from headrace.base.columns import ID, bare_id, belongs_to, moment

uncounted_runs = Table("uncounted_runs", SQLModel.metadata, Column("id", ID, nullable=False))
"""The commit that ends a run adds a row. With no index, that costs the run next to nothing."""


class RollUp(SQLModel, table=True):
    """One flow's runs in one minute, hour or day."""

    __tablename__ = "roll_ups"

    flow_id: str = belongs_to("flows", primary_key=True)
    width: int = Field(primary_key=True)
    """In seconds."""
    start: datetime = moment(primary_key=True)
    statuses: list[int] = Field(sa_column=Column(ARRAY(Integer), nullable=False))
    """The counts in `figures` again, mildest first, so that SQL can add up many flows."""
    figures: bytes


class CountedRun(SQLModel, table=True):
    """What was counted for a run that may end again, so that it can be taken back."""

    __tablename__ = "counted_runs"

    id: str = bare_id(primary_key=True)
    flow_id: str = belongs_to("flows", index=True)
    ending: bytes


class RunSpan(SQLModel, table=True):
    """Between which ids an hour's runs of one kind lie, tests included. Lists skip the rest."""

    __tablename__ = "run_spans"
    __table_args__ = (Index(None, "solution_id", "hour"),)

    flow_id: str = belongs_to("flows", primary_key=True)
    hour: int = Field(primary_key=True)
    """Since 1970, by the time in the ids."""
    version_id: str = bare_id(primary_key=True)
    trigger: str = Field(primary_key=True)
    status: str = Field(primary_key=True)
    solution_id: str = bare_id()
    first_id: str = bare_id()
    last_id: str = bare_id()
