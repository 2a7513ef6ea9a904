"""Fact Bases and their saved queries."""

from sqlalchemy import UniqueConstraint
from sqlmodel import Field, SQLModel

from headrace.base.columns import Renamable, belongs_to, created, last_part, sealed_column
from headrace.base.names import is_slug
from headrace.base.times import Timestamp


class FactDatabase(SQLModel, table=True):
    """Registered before a database is created, so that an orphaned one can be dropped."""

    __tablename__ = "fact_databases"

    name: str = Field(primary_key=True)
    created_at: Timestamp = created()


class FactBase(Renamable, table=True):
    __tablename__ = "fact_bases"
    __table_args__ = (UniqueConstraint("solution_id", "slug"),)

    database: str = Field(foreign_key="fact_databases.name", unique=True)
    sealed_reader: bytes = sealed_column()
    sealed_writer: bytes = sealed_column()


class SavedQuery(Renamable, table=True):
    """Its slug is the Fact Base's and its own: `crm/open-orders`."""

    __tablename__ = "saved_queries"
    __table_args__ = (UniqueConstraint("solution_id", "slug"),)

    fact_base_id: str = belongs_to("fact_bases", index=True)
    sql: str
    role: str
    description: str = ""
    edited_at: Timestamp = created()
    edited_by: str = ""

    @staticmethod
    def can_be_named(slug: str) -> bool:
        return all(map(is_slug, slug.split("/", 1)))

    def place_in(self, base: FactBase) -> None:
        """Answer to each of its own names under each of the Fact Base's."""
        own = dict.fromkeys(map(last_part, self.slugs))
        self.slug, *self.former_slugs = (f"{each}/{name}" for each in base.slugs for name in own)
