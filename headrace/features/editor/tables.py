from sqlmodel import Field, SQLModel

from headrace.base.columns import belongs_to, moment
from headrace.base.times import Timestamp


class BuilderTab(SQLModel, table=True):
    """A browser tab that has, or had, a flow's builder open."""

    __tablename__ = "builder_tabs"

    flow_id: str = belongs_to("flows", primary_key=True)
    user_id: str = belongs_to("users", primary_key=True, index=True)
    tab: str = Field(primary_key=True)
    seen_at: Timestamp | None = moment()
    """When it last said that it was in view."""
    last_edit: int
    """The number of its last saved edit, so that one that is sent again is not merged twice."""
    renamed: bytes
    """The steps that got another id in that save, as a JSON object."""
    created_at: Timestamp = moment()
