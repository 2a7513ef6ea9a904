"""Works out from the schema which rows belong to a tenant, Solution, flow or run.

A table is covered if it has `tenant_id`, `solution_id`, `flow_id` or `run_id`, or a foreign key to
a table that is covered.
"""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from sqlalchemy import Column, ColumnElement, Table, select

from headrace.base.columns import tables

Level: TypeAlias = Literal["tenants", "solutions", "flows", "runs"]

_OWNER_COLUMNS: dict[str, Level] = {
    "tenant_id": "tenants",
    "solution_id": "solutions",
    "flow_id": "flows",
    "run_id": "runs",
}
"""Ordered from the tenant down, so the shortest path to an owner is tried first."""
_KEYED_BY_RUN = ("open_runs", "counted_runs", "uncounted_runs")
"""The tables whose `id` is a run's id."""


def table(name: str) -> Table:
    return tables().tables[name]


def run_column(source: Table) -> Column[Any] | None:
    """The column with the id of the run that owns a row. A nullable one is only a reference."""
    column = source.c.id if source.name in _KEYED_BY_RUN else source.c.get("run_id")
    return None if column is None or column.nullable else column


def _links(source: Table) -> list[tuple[Column[Any], Table]]:
    """The columns that point towards a row's owner, each with the table that it points to."""
    links = [(source.c[name], table(to)) for name, to in _OWNER_COLUMNS.items() if name in source.c]
    if source.name in _KEYED_BY_RUN:
        links.append((source.c.id, table("runs")))
    keys = sorted(source.foreign_keys, key=lambda key: key.parent.name)
    links += [(key.parent, key.column.table) for key in keys if key.column.name == "id"]
    links = [link for link in links if link[1] is not source]
    return sorted(links, key=lambda link: bool(link[0].nullable))


def owned_by(source: Table, level: Level, owner_id: str) -> ColumnElement[bool] | None:
    """The SQL condition for the rows of a table that this owner owns. None if it can own none."""
    if source.name == level:
        return source.c.id == owner_id
    links = _links(source)
    for column, parent in links:
        if parent.name == level:
            return column == owner_id
    for column, parent in links:
        if (parent_filter := owned_by(parent, level, owner_id)) is not None:
            return column.in_(select(parent.c.id).where(parent_filter).correlate(None))
    return None


def parts_of_runs() -> Sequence[Column[Any]]:
    """The run id column of each table that is keyed by run but has no foreign key to cascade."""
    return [
        column
        for each in tables().sorted_tables
        if (column := run_column(each)) is not None
        and not column.foreign_keys
        and column is next(iter(each.primary_key), None)
    ]
