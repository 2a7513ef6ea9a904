"""A tenant's rows of any table, without secrets."""

import re
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from sqlalchemy import Boolean, Column, Table, literal, select, tuple_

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


def exported_tables(scope: Scope) -> list[Table]:
    left_out = _ELSEWHERE | _WORKINGS | {part.table.name for part in parts_of_runs()}
    return [
        each
        for each in tables().sorted_tables
        if each.name not in left_out
        and each.primary_key
        and belonging(each, "tenants", scope.tenant.id) is not None
    ]


def _is_withheld(column: Column[Any]) -> bool:
    return bool(_CREDENTIAL.search(column.name)) and not isinstance(column.type, Boolean)


def _readable(value: Any) -> Json:
    """Bytes are shown only if they are JSON, which nothing sealed or hashed is."""
    if not isinstance(value, bytes):
        return value
    with suppress(Refusal):
        return data.parse(value)
    return None


async def rows_of(scope: Scope, table: Table) -> AsyncIterator[Json]:
    """A page at a time, so that a slow download holds no connection."""
    key, theirs = list(table.primary_key), belonging(table, "tenants", scope.tenant.id)
    assert theirs is not None
    shown = [column.name for column in table.c if not _is_withheld(column)]
    first: Any = select(table).where(theirs).order_by(*key).limit(_PAGE)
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
