"""The tables that belong to the server as a whole."""

from sqlmodel import Field, SQLModel

from headrace.base.columns import moment, sealed_column
from headrace.base.times import Timestamp


class RateWindow(SQLModel, table=True):
    __tablename__ = "rate_windows"

    key: str = Field(primary_key=True)
    used: int
    ends_at: Timestamp = moment()


class SigningKey(SQLModel, table=True):
    """One row. The key survives a rotation of HEADRACE_SECRET_KEY, which it is encrypted with, so
    it also shows whether a process has the current one."""

    __tablename__ = "signing_key"

    single: bool = Field(True, primary_key=True)
    sealed: bytes = sealed_column()
