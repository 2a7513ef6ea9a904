"""What queries and writes give. Light, because the checker imports it."""

from typing import Literal, TypeAlias

from typing_extensions import TypedDict

from headrace.base.data import Json

ColumnType: TypeAlias = Literal[
    "text", "bigint", "numeric", "boolean", "date", "timestamp", "timestamptz", "jsonb"
]
DecimalSign: TypeAlias = Literal["point", "comma"]
DateOrder: TypeAlias = Literal["day_first", "month_first"]


class Rows(TypedDict):
    """`count` is the number of rows returned, or else changed."""

    rows: list[dict[str, Json]]
    count: int
    columns: list[str]


class Rejected(TypedDict):
    """`number` counts the rows from 1, without a file's header."""

    number: int
    cause: str
    row: Json


class Written(TypedDict):
    written: int
    rejected: list[Rejected]


class Loaded(Written):
    """`notes` say what is unclear in columns that look like numbers or dates."""

    notes: list[str]
