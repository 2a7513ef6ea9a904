"""A tenant's rows of any table, without secrets."""

import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from sqlalchemy import Boolean, Column, ColumnElement, Table, literal, select, tuple_

from headrace.base import data
from headrace.base.columns import for_json, tables
from headrace.base.data import Json
from headrace.base.errors import Refusal
from headrace.features.retention.ownership import belonging, parts_of_runs
from headrace.tenants.scope import Scope

_PAGE = 100
_ELSEWHERE = {"runs", "flow_versions", "members"}
"""The archive has these in a form of their own."""
_WORKINGS = {"dedupe_keys", "idempotency_keys", "key_changes", "run_spans", "erasures", "sign_ins"}
_CREDENTIAL = re.compile(r"digest|password|secret|sealed|(hook|form)_address|(^|_)token$")
_CONNECTION_STATE = {"refreshing_until", "turns", "queue_ends_at"}


def exported_tables(scope: Scope) -> dict[str, AsyncIterator[Json]]:
    """Return each exported table's rows, by the name of its file. Bots have a file of their own."""
    left_out = _ELSEWHERE | _WORKINGS | {part.table.name for part in parts_of_runs()}
    exported = {}
    for table in tables().sorted_tables:
        owned = belonging(table, "tenants", scope.tenant.id)
        if table.name in left_out or not table.primary_key or owned is None:
            continue
        if table.name == "connections":
            is_bot = table.c.resource == "bot"
            exported["bots"] = _rows(scope, table, owned & is_bot, {"resource", *_CONNECTION_STATE})
            exported["connections"] = _rows(scope, table, owned & ~is_bot, {"resource"})
        else:
            exported[table.name] = _rows(scope, table, owned, set())
    return exported


def _is_withheld(column: Column[Any]) -> bool:
    return bool(_CREDENTIAL.search(column.name)) and not isinstance(column.type, Boolean)


def _readable(value: Any) -> Json:
    """Bytes are shown only if they are JSON, which nothing sealed or hashed is."""
    if not isinstance(value, bytes):
        return value
    with suppress(Refusal):
        return data.parse(value)
    return None


async def _rows(
    scope: Scope, table: Table, where: ColumnElement[bool], hidden: set[str]
) -> AsyncIterator[Json]:
    """A page at a time, so that a slow download holds no connection."""
    key = list(table.primary_key)
    shown = [column.name for column in table.c if not _is_withheld(column)]
    shown = [name for name in shown if name not in hidden]
    first: Any = select(table).where(where).order_by(*key).limit(_PAGE)
    query = first
    while True:
        async with scope.transaction() as tx:
            rows = (await tx.orm.exec(query)).mappings().all()
        for row in rows:
            yield {name: _readable(for_json(table.c[name], row[name])) for name in shown}
        if len(rows) < _PAGE:
            return
        last = (literal(rows[-1][column.name], column.type) for column in key)
        query = first.where(tuple_(*key) > tuple_(*last))
