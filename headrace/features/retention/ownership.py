"""Which rows are a tenant's or a Solution's, worked out from the tables' own columns.

A table is covered if it has `tenant_id`, `solution_id`, `flow_id` or `run_id`, or a foreign key to
a table that is covered.
"""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from sqlalchemy import Column, ColumnElement, Table, select

from headrace.base.columns import tables

Level: TypeAlias = Literal["tenants", "solutions", "flows", "runs"]

_NAMED_BY: dict[str, Level] = {
    "tenant_id": "tenants",
    "solution_id": "solutions",
    "flow_id": "flows",
    "run_id": "runs",
}
"""Nearest to the tenant first, which is the cheapest way to it."""
_KEYED_BY_RUN = ("open_runs", "counted_runs", "uncounted_runs")
"""Their `id` is a run's."""


def table(name: str) -> Table:
    return tables().tables[name]


def run_column(of: Table) -> Column[Any] | None:
    """The column that says which run a row is part of. One that may be empty only mentions it."""
    column = of.c.id if of.name in _KEYED_BY_RUN else of.c.get("run_id")
    return None if column is None or column.nullable else column


def _links(of: Table) -> list[tuple[Column[Any], Table]]:
    """The columns that lead towards a row's owner, each with the table that it leads to."""
    links = [(of.c[name], table(to)) for name, to in _NAMED_BY.items() if name in of.c]
    if of.name in _KEYED_BY_RUN:
        links.append((of.c.id, table("runs")))
    keys = sorted(of.foreign_keys, key=lambda key: key.parent.name)
    links += [(key.parent, key.column.table) for key in keys if key.column.name == "id"]
    links = [link for link in links if link[1] is not of]
    return sorted(links, key=lambda link: bool(link[0].nullable))


def belonging(of: Table, level: Level, owner_id: str) -> ColumnElement[bool] | None:
    """The condition on a table's rows; None if it holds none of such an owner."""
    if of.name == level:
        return of.c.id == owner_id
    links = _links(of)
    for column, parent in links:
        if parent.name == level:
            return column == owner_id
    for column, parent in links:
        if (above := belonging(parent, level, owner_id)) is not None:
            return column.in_(select(parent.c.id).where(above).correlate(None))
    return None


def parts_of_runs() -> Sequence[Column[Any]]:
    """The run's column in each table that is keyed by run and that no foreign key empties."""
    return [
        column
        for each in tables().sorted_tables
        if (column := run_column(each)) is not None
        and not column.foreign_keys
        and column is next(iter(each.primary_key), None)
    ]
