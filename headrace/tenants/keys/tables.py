"""The key that signs links and file references."""

from sqlmodel import Field, SQLModel

from headrace.tenants.columns import sealed_column


class SigningKey(SQLModel, table=True):
    """One row. It outlasts a change of HEADRACE_SECRET_KEY, and shows which one is current."""

    __tablename__ = "signing_key"

    single: bool = Field(True, primary_key=True)
    sealed: bytes = sealed_column()
