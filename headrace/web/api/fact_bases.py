"""Fact Bases, their tables and their saved queries."""

import asyncio
from datetime import datetime
from typing import Annotated, Any

from litestar import delete, get, post, put
from litestar.params import FromPath
from pydantic import Field
from typing_extensions import TypedDict

from headrace.base.data import Json
from headrace.base.times import to_datetime
from headrace.engine.declarations.fields import Config, Hint
from headrace.engine.flows.resources import Used, deleting, get_resource, list_resources
from headrace.features.fact_bases import bases, catalogue, tables
from headrace.features.fact_bases.file_import import MAX_BYTES, Import, import_table
from headrace.features.fact_bases.queries import run_statements
from headrace.features.fact_bases.shapes import Loaded, Rows
from headrace.features.fact_bases.statements import SqlRole, names_in, statements_in
from headrace.features.files.disk import drafting
from headrace.tenants.scope import Scope
from headrace.web.guard import needs
from headrace.web.request import Call, checked
from headrace.web.resources import ResourceApi, ResourceShape
from headrace.web.responses import Answer, Cursor, Limit, Page, answer, page


class FactBase(ResourceShape):
    created_at: datetime


class SavedQuery(ResourceShape):
    sql: str
    role: SqlRole
    description: str
    parameters: list[str]
    edited_at: datetime
    edited_by: str


class Tables(TypedDict):
    items: list[catalogue.Table]


class Statements(Config):
    sql: Annotated[str, Hint(widget="sql"), Field(title="SQL")]
    """Write `:name` where a value goes."""
    role: SqlRole = "reader"
    """The writer can change tables and rows, and run several statements as one transaction."""


class QueryFields(Statements):
    description: Annotated[str, Field(max_length=1000)] = ""
    """What it is for."""


class Params(Config):
    params: dict[str, Json] = Field(default_factory=dict, title="Parameters")
    """The value of each `:name`."""


class SqlFields(Params, Statements):
    pass


async def _remove(scope: Scope, slug: str) -> None:
    async with deleting(scope, tables.FactBase, slug) as (_, base):
        database = base.database
    await bases.drop_if_unowned(scope.platform, database)


def _shown(scope: Scope, base: tables.FactBase) -> dict[str, Json]:
    return {"created_at": to_datetime(base.created_at)}


FACT_BASES = ResourceApi(tables.FactBase, _shown, FactBase, deletes="admin", remove=_remove)
list_fact_bases, get_fact_base, delete_fact_base = FACT_BASES.routes()
_QUERY = FACT_BASES.one + "/queries/{name:str}"


def _query_shown(used: Used[Any]) -> SavedQuery:
    query, users = used
    return SavedQuery(
        slug=query.slug.partition("/")[2],
        sql=query.sql,
        role=query.role,
        description=query.description,
        parameters=names_in(statements_in(query.sql, query.role)),
        edited_at=to_datetime(query.edited_at),
        edited_by=query.edited_by,
        used_by=users,
    )


async def read_query(scope: Scope, slug: str, query: str) -> SavedQuery:
    return _query_shown(await get_resource(scope, tables.SavedQuery, f"{slug}/{query}"))


async def queries_of(scope: Scope, slug: str) -> list[SavedQuery]:
    base = await scope.read(tables.FactBase, slug)
    found = await list_resources(scope, tables.SavedQuery)
    return [_query_shown(used) for used in found if used[0].fact_base_id == base.id]


async def remove_query(scope: Scope, slug: str, query: str) -> None:
    async with deleting(scope, tables.SavedQuery, f"{slug}/{query}"):
        return


async def run_sql(scope: Scope, slug: str, sql: str, role: SqlRole, params: Json) -> Rows:
    statements = statements_in(sql, role)
    bases.check_room(scope, statements, role)
    async with bases.transaction_in(scope, slug, role) as connection:
        return await run_statements(connection, statements, params)


async def tables_of(scope: Scope, slug: str) -> list[catalogue.Table]:
    async with bases.transaction_in(scope, slug, "reader") as connection:
        return await catalogue.tables_in(connection)


@put(FACT_BASES.one, opt=needs("builder"), gives=FactBase)
async def create_fact_base(request: Call, slug: FromPath[str]) -> Answer:
    """Create a Fact Base. One that is there already is left as it is."""
    await bases.create_fact_base(request.here, slug)
    return answer(await FACT_BASES.read(request.here, slug))


@post(FACT_BASES.one + "/sql", opt=needs("builder"), takes=SqlFields, gives=Rows, status_code=200)
async def run_fact_base_sql(request: Call, slug: FromPath[str]) -> Answer:
    """Run SQL as the reader or the writer."""
    await request.here.read(tables.FactBase, slug)
    given = await request.fields(SqlFields)
    return answer(await run_sql(request.here, slug, given.sql, given.role, given.params))


@get(FACT_BASES.one + "/tables", opt=needs("viewer"), gives=Tables)
async def list_fact_base_tables(request: Call, slug: FromPath[str]) -> Answer:
    """List a Fact Base's tables and views, with their columns."""
    return answer(Tables(items=await tables_of(request.here, slug)))


@post(
    FACT_BASES.one + "/tables/{table:str}/import",
    opt=needs("builder"),
    gives=Loaded,
    status_code=200,
    request_max_body_size=MAX_BYTES,
)
async def import_fact_base_table(
    request: Call, slug: FromPath[str], table: FromPath[str]
) -> Answer:
    """Import the file in the body, making the table if need be. The query takes `format` (csv),
    `key` (once for each column), `mode`, `delimiter`, `encoding`, `sheet`, `skip_rows`,
    `skip_last`, `decimal` (point or comma) and `dates` (day_first or month_first)."""
    given = request.query_params.dict()
    options = {
        name: each if name in ("key", "columns") else each[0] for name, each in given.items()
    }
    how = checked(Import, {"format": "csv"} | options)
    await request.here.read(tables.FactBase, slug)
    async with drafting(request.here.platform) as file:
        async for chunk in request.stream():
            await asyncio.to_thread(file.write, chunk)
        return answer(await import_table(request.here, slug, table, file, "The file", how))


@get(FACT_BASES.one + "/queries", opt=needs("viewer"), gives=Page[SavedQuery])
async def list_saved_queries(
    request: Call, slug: FromPath[str], cursor: Cursor = "", limit: Limit = 100
) -> Answer:
    """List a Fact Base's saved queries, each with what uses it."""
    found = sorted(await queries_of(request.here, slug), key=lambda query: query["slug"])
    return page([q for q in found if q["slug"] > cursor], limit, dict, lambda query: query["slug"])


@get(_QUERY, opt=needs("viewer"), gives=SavedQuery)
async def get_saved_query(request: Call, slug: FromPath[str], name: FromPath[str]) -> Answer:
    """Read one saved query."""
    return answer(await read_query(request.here, slug, name))


@put(_QUERY, opt=needs("builder"), takes=QueryFields, gives=SavedQuery)
async def save_query(request: Call, slug: FromPath[str], name: FromPath[str]) -> Answer:
    """Create or replace a saved query. Published flows use the new one at once."""
    given = await request.fields(QueryFields)
    await bases.save_query(request.here, slug, name, given.sql, given.role, given.description)
    return answer(await read_query(request.here, slug, name))


@post(_QUERY + "/run", opt=needs("builder"), takes=Params, gives=Rows, status_code=200)
async def run_saved_query(request: Call, slug: FromPath[str], name: FromPath[str]) -> Answer:
    """Run a saved query under its role."""
    saved, given = await read_query(request.here, slug, name), await request.fields(Params)
    return answer(await run_sql(request.here, slug, saved["sql"], saved["role"], given.params))


@delete(_QUERY, opt=needs("builder"))
async def delete_saved_query(request: Call, slug: FromPath[str], name: FromPath[str]) -> None:
    """Delete a saved query. Refused while it is in use."""
    await remove_query(request.here, slug, name)
