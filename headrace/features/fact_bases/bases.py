"""Creates Fact Bases, opens transactions in them, and saves their queries."""

import logging
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import chain
from typing import Any, get_args

import asyncpg

from headrace.base.database import Sql
from headrace.base.errors import Conflict
from headrace.base.names import checked_slug
from headrace.engine.flows.breaks import saving
from headrace.features.fact_bases.queries import QUERY_SECONDS
from headrace.features.fact_bases.server import FactServer
from headrace.features.fact_bases.sessions import Login, Sessions, SqlError
from headrace.features.fact_bases.statements import BadSql, SqlRole, Statement, statements_in
from headrace.features.fact_bases.tables import FactBase, SavedQuery
from headrace.tenants import quotas
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Scope

log = logging.getLogger(__name__)

MAX_PER_SOLUTION = 20
_REGISTER = Sql("INSERT INTO fact_databases (name) VALUES (:name)")
_UNREGISTER = Sql("DELETE FROM fact_databases WHERE name = :name")
_OWNED = Sql("SELECT FROM fact_bases WHERE database = :name")
_SLUGS = Sql("SELECT former_slugs || slug::text FROM fact_bases WHERE solution_id = :within")


async def create_fact_base(scope: Scope, slug: str) -> bool:
    """Returns False if it already exists."""
    platform = scope.platform
    taken = [row[0] for row in await _SLUGS.all(scope.db, within=scope.solution.id)]
    if checked_slug(slug) in chain(*taken):
        return False
    if len(taken) >= MAX_PER_SOLUTION:
        raise Conflict(f"A Solution has at most {MAX_PER_SOLUTION} Fact Bases.", "too_many")
    database = f"hf_{secrets.token_hex(12)}"
    passwords = {role: secrets.token_urlsafe(32) for role in get_args(SqlRole)}
    base = FactBase(
        solution_id=scope.solution.id,
        slug=slug,
        database=database,
        sealed_reader=platform.cipher.seal(passwords["reader"]),
        sealed_writer=platform.cipher.seal(passwords["writer"]),
    )
    await _REGISTER.all(platform.db.pool, name=database)
    stored = False
    try:
        await platform.service(FactServer).create(database, passwords)
        async with scope.transaction() as tx:
            await scope.lock_kind(tx, FactBase)
            if is_new := not await scope.find(tx, FactBase, slug):
                tx.orm.add(base)
        stored = is_new
    finally:
        # If the caller's transaction is rolled back later, a periodic job drops the database.
        if not stored:
            await drop_if_unowned(platform, database)
    return stored


async def drop_if_unowned(platform: Platform, database: str) -> None:
    """If the drop fails, the database stays registered and a periodic job tries again."""
    if await _OWNED.all(platform.db.pool, name=database):
        return
    try:
        await platform.service(FactServer).drop(database)
    except (OSError, asyncpg.PostgresError) as fault:
        log.warning("The database %s could not be dropped yet: %r", database, fault)
    else:
        await _UNREGISTER.all(platform.db.pool, name=database)


def login_to(scope: Scope, base: FactBase, role: SqlRole) -> Login:
    sealed = base.sealed_writer if role == "writer" else base.sealed_reader
    password = scope.platform.cipher.open(sealed)
    return scope.platform.service(FactServer).login(base.database, role, password)


@asynccontextmanager
async def transaction_in(
    scope: Scope, slug: str, role: SqlRole, seconds: float = QUERY_SECONDS
) -> AsyncIterator[Any]:
    login = login_to(scope, await scope.read(FactBase, slug), role)
    sessions = scope.platform.service(Sessions)
    try:
        async with sessions.transaction(login, role == "writer", seconds) as connection:
            yield connection
    except SqlError as fault:
        raise fault.as_outage() or fault from None


async def save_query(
    scope: Scope, base: str, slug: str, sql: str, role: SqlRole, description: str, new: bool = False
) -> None:
    """Create or replace; with `new`, only create."""
    name = f"{base}/{checked_slug(slug)}"
    statements_in(sql, role)
    if re.search(r"\{\{[\s$]", sql):
        raise BadSql("SQL takes no {{ }}. Write :name, and give the value in params.")
    async with saving(scope, SavedQuery, name) as joined, joined.transaction() as tx:
        owner = await scope.load(tx, FactBase, base, lock=True)
        query = await scope.find(tx, SavedQuery, name)
        if query and new:
            raise query.name_taken(slug, "a saved query")
        query = query or SavedQuery(
            solution_id=scope.solution.id, slug=name, fact_base_id=owner.id, sql=sql, role=role
        )
        query.sql, query.role, query.description = sql, role, description.replace("\0", "")
        query.edited_at, query.edited_by = scope.platform.clock.now(), scope.actor
        query.place_in(owner)
        tx.orm.add(query)


def check_room(scope: Scope, statements: list[Statement], role: SqlRole) -> None:
    """A tenant whose storage is full can still read and delete."""
    if role == "writer" and not all(each.only_removes for each in statements):
        quotas.check_storage(scope)
