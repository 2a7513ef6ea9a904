from sqlmodel import Field, SQLModel

from headrace.base.columns import bare_id, belongs_to, moment
from headrace.base.times import Timestamp


class StateValue(SQLModel, table=True):
    __tablename__ = "state_values"

    solution_id: str = belongs_to("solutions", primary_key=True)
    test: bool = Field(primary_key=True)
    owner_id: str = bare_id(primary_key=True)
    """The flow's id, or the Solution's for a shared key."""
    key: str = Field(primary_key=True)
    flow_id: str | None = belongs_to("flows", index=True)
    value: bytes
    updated_at: Timestamp = moment()
    run_id: str | None = bare_id()
    """The run that last changed it; None after an edit by hand."""


class DedupeKey(SQLModel, table=True):
    __tablename__ = "dedupe_keys"

    digest: bytes = Field(primary_key=True)
    """A hash of the flow, the step, whether the run is a test, and the key."""
    run_id: str = bare_id()
    holder: str
    """The idempotency key of the step and iteration that took the key."""
    expires_at: Timestamp = moment(index=True)
