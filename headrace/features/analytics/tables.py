"""Roll-ups of ended runs. A run is counted under the time at which it was queued."""

from sqlalchemy import ARRAY, Column, Index, Integer, Table
from sqlmodel import Field, SQLModel

from headrace.base.columns import ID, bare_id, belongs_to, moment
from headrace.base.times import Timestamp

uncounted_runs = Table("uncounted_runs", SQLModel.metadata, Column("id", ID, nullable=False))
"""The queue of runs to count. A run's last commit adds a row; having no index keeps that cheap."""


class RollUp(SQLModel, table=True):
    """One flow's runs in one minute, hour or day."""

    __tablename__ = "roll_ups"

    flow_id: str = belongs_to("flows", primary_key=True)
    width: int = Field(primary_key=True)
    """The length of the period, in seconds."""
    start: Timestamp = moment(primary_key=True)
    statuses: list[int] = Field(sa_column=Column(ARRAY(Integer), nullable=False))
    """A copy of the status counts in `figures`, in the order of ENDED, for sums in SQL."""
    figures: bytes


class CountedRun(SQLModel, table=True):
    """What was counted for a run that may end again, so that it can be subtracted then."""

    __tablename__ = "counted_runs"

    id: str = bare_id(primary_key=True)
    flow_id: str = belongs_to("flows", index=True)
    ending: bytes


class RunSpan(SQLModel, table=True):
    """The range of ids of one hour's runs with one version, trigger and status, test runs included.
    Filtered run lists scan only these ranges."""

    __tablename__ = "run_spans"
    __table_args__ = (Index(None, "solution_id", "hour"),)

    flow_id: str = belongs_to("flows", primary_key=True)
    hour: int = Field(primary_key=True)
    """Hours since 1970, by the timestamp in the run ids."""
    version_id: str = bare_id(primary_key=True)
    trigger: str = Field(primary_key=True)
    status: str = Field(primary_key=True)
    solution_id: str = bare_id()
    first_id: str = bare_id()
    last_id: str = bare_id()
