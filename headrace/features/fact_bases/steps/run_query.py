from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from headrace.base.data import Json
from headrace.base.names import suggest
from headrace.engine.declarations.fields import FIXED, Hint
from headrace.engine.declarations.outcomes import Wait
from headrace.engine.declarations.registry import Raw, step
from headrace.engine.runs.context import StepContext
from headrace.features.fact_bases.shapes import Rows
from headrace.features.fact_bases.statements import (
    BadSql,
    SqlRole,
    misquoted,
    names_in,
    statements_in,
)
from headrace.features.fact_bases.step_access import InDatabase, check_database, transaction


class RunQuery(InDatabase):
    sql: Annotated[str | None, Hint(fixed=True, widget="sql"), Field(title="SQL")] = None
    """One statement, which can only read. Write `:name` where a value goes."""
    query: Annotated[str | None, FIXED] = None
    """A saved query of the Fact Base, in place of SQL. Only a saved query can write."""
    params: dict[str, Json] = Field(default_factory=dict)
    """The value of each `:name`. Values are bound, and never become SQL."""


def _check(raw: Raw) -> Iterator[tuple[str, str]]:
    yield from check_database(raw)
    sql, params = raw.get("sql"), raw.get("params", {})
    if bool(sql) == bool(raw.get("query")):
        yield "sql", "Give either 'sql' or a saved 'query'."
    elif not sql and raw.get("connection"):
        yield "query", "Saved queries belong to a Fact Base. With a Connection, give 'sql'."
    elif type(sql) is str and "{{" in sql:
        yield "sql", "SQL takes no {{ }}. Write :name, and give the value in params."
    elif type(sql) is str and sql:
        try:
            statements = statements_in(sql, "reader")
        except BadSql as bad:
            yield "sql", bad.message
            return
        if type(params) is not dict:
            return
        yield from (("sql", message) for message in misquoted(statements, params))
        for name in names_in(statements):
            if name not in params:
                yield "params", f"The parameter :{name} has no value.{suggest(name, params)}"


def _uses(raw: Raw) -> Iterator[tuple[str, str, str]]:
    if raw.get("query") and raw.get("fact_base"):
        yield "saved query", f"{raw['fact_base']}/{raw['query']}", "query"


@step(
    group="Fact Bases",
    icon="database",
    output=Rows,
    example={
        "fact_base": "shop",
        "sql": "SELECT * FROM orders WHERE total > :least",
        "params": {"least": 100},
    },
    check=_check,
    uses=_uses,
    writes=lambda raw: bool(raw.get("query")),
    timeout_ms=30_000,
    detail={"sql": ("input.sql", "input.params", "output.rows")},
)
async def run_query(config: RunQuery, run: StepContext) -> Rows | Wait:
    """Run SQL in a Fact Base or a PostgreSQL database, and give its rows."""
    from headrace.features.fact_bases.bases import check_room
    from headrace.features.fact_bases.queries import QUERY_SECONDS, run_statements
    from headrace.features.fact_bases.tables import SavedQuery

    run.unsent, sql = True, config.sql or ""
    role: SqlRole = "reader"
    if config.query:
        saved = await run.load(SavedQuery, f"{config.fact_base}/{config.query}")
        sql, role = saved.sql, "writer" if saved.role == "writer" else "reader"
        # A saved query starts under a claim. A reader's gives it up, so a crash leaves no doubt.
        if role != (run.memory or "writer"):
            return Wait(run.now(), memory=role, then="write" if role == "writer" else "read")
    statements = statements_in(sql, role)
    check_room(run.scope, statements, role)
    async with transaction(run, config, role, QUERY_SECONDS) as connection:
        return await run_statements(connection, statements, config.params)
