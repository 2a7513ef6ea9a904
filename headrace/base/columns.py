"""Column types that the tables share. A Solution's resource extends Resource."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any, ClassVar, Self

from sqlalchemy import (
    ARRAY,
    Column,
    ColumnElement,
    DateTime,
    MetaData,
    Text,
    TypeDecorator,
    Uuid,
    any_,
    text,
)
from sqlmodel import Field, SQLModel, col

from headrace.base.discovery import import_all
from headrace.base.errors import Conflict
from headrace.base.names import checked_slug, is_slug, new_id
from headrace.base.times import Timestamp, to_datetime

SQLModel.metadata.naming_convention = {
    "ix": "%(table_name)s_%(column_0_N_name)s_idx",
    "uq": "%(table_name)s_%(column_0_N_name)s_key",
    "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
    "pk": "%(table_name)s_pkey",
}


class _TimestampType(TypeDecorator[Timestamp]):
    """A `timestamptz` column. The connection converts its values to and from Unix seconds."""

    impl, cache_ok = DateTime(timezone=True), True


MOMENT: Any = _TimestampType()
ID: Any = Uuid(as_uuid=False)
TEXT_ARRAY: Any = ARRAY(Text())


@cache
def tables() -> MetaData:
    """Import every `tables` module, and return the metadata."""
    import_all("tables")
    return SQLModel.metadata


def own_id() -> Any:
    return Field(default_factory=new_id, primary_key=True, sa_type=ID)


def bare_id(**options: Any) -> Any:
    """A UUID column with no foreign key."""
    return Field(sa_type=ID, **options)


def belongs_to(table: str, **options: Any) -> Any:
    """A foreign key with ON DELETE CASCADE."""
    return Field(foreign_key=f"{table}.id", ondelete="CASCADE", sa_type=ID, **options)


def moment(**options: Any) -> Any:
    return Field(sa_type=MOMENT, **options)


def defaulted(sql: str, **options: Any) -> Any:
    """A column that the database fills in when a statement leaves it out."""
    default = {"server_default": text(sql)}
    return Field(default=None, nullable=False, sa_column_kwargs=default, **options)


def sealed_column(where: str = "true", **options: Any) -> Any:
    """Bytes from `Cipher.seal`, in the rows that match `where`. A change of key reseals them."""
    return Field(sa_column_kwargs={"info": {"sealed": where}}, **options)


def created() -> Any:
    return defaulted("clock_now()", sa_type=MOMENT)


def for_json(column: Column[Any], value: Any) -> Any:
    """A column's value, ready for the JSON encoder: a time becomes a datetime."""
    return to_datetime(value) if column.type is MOMENT else value


def dump_row(row: Any, names: Iterable[str]) -> dict[str, Any]:
    """Those of the named fields that a model's table has, ready for the JSON encoder."""
    columns = row.__table__.c
    return {name: for_json(columns[name], getattr(row, name)) for name in names if name in columns}


class Resource(SQLModel):
    """Named by its slug within a Solution, and loaded only through a Scope."""

    names: ClassVar[dict[str, str]] = {}
    """For "used by": each kind of resource that this one names, and the column with the slug."""

    id: str = own_id()
    solution_id: str = belongs_to("solutions")
    slug: str
    created_at: Timestamp = created()

    @property
    def slugs(self) -> list[str]:
        """Every name that it answers to, the present one first."""
        return [self.slug]

    @classmethod
    def kind(cls) -> str:
        """As in messages and in a config's `Hint(names=...)`: `flow`, `file store`."""
        return re.sub("(?<=.)(?=[A-Z])", " ", cls.__name__).lower()

    @staticmethod
    def can_be_named(slug: str) -> bool:
        return is_slug(slug)

    @classmethod
    def answers_to(cls, slug: str) -> ColumnElement[bool]:
        return col(cls.slug) == slug

    @classmethod
    def models(cls) -> list[type[Self]]:
        """Return every kind of resource. A model with subclasses only declares their columns."""
        return [each for it in cls.__subclasses__() for each in it.models() or [it]]

    @staticmethod
    def of_kind(kind: str) -> type["Resource"]:
        return next(model for model in Resource.models() if model.kind() == kind)


def last_part(slug: str) -> str:
    """The slug of a resource within another starts with that one's: `crm/open-orders`."""
    return slug.rpartition("/")[2]


ANSWERS_TO = "{0} = ANY(former_slugs || slug::text)"
"""`Renamable.answers_to`, for `Sql`. Fill in the slug."""


class Renamable(Resource):
    """A resource whose slug is its only name. It also answers to those that it had before."""

    former_slugs: list[str] = Field(
        default_factory=list,
        sa_type=TEXT_ARRAY,
        sa_column_kwargs={"server_default": text("'{}'::text[]")},
    )

    @property
    def slugs(self) -> list[str]:
        return [self.slug, *self.former_slugs]

    @property
    def former_names(self) -> list[str]:
        """The last parts of its former slugs."""
        return list(dict.fromkeys(map(last_part, self.slugs)))[1:]

    @classmethod
    def answers_to(cls, slug: str) -> ColumnElement[bool]:
        return super().answers_to(slug) | (any_(col(cls.former_slugs)) == slug)

    def name_taken(self, name: str, noun: str) -> Conflict:
        """The error for giving one of its names to another. `noun` is like "a File Store"."""
        message, now = f"There is already {noun} '{name}'.", last_part(self.slug)
        if name != now:
            message = (
                f"'{name}' is a former name of '{now}', and still leads there. "
                f"Choose another name, or release it under Rename on the page of '{now}'."
            )
        return Conflict(message, "slug_taken")

    @staticmethod
    def checked_name(name: str) -> str:
        return checked_slug(name)
