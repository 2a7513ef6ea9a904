"""Creates and drops the databases and logins of Fact Bases on their PostgreSQL server."""

import base64
import hashlib
import hmac
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, get_args

import asyncpg

from headrace.base.errors import Conflict
from headrace.base.sharing import SharedByTarget
from headrace.features.fact_bases.sessions import LONGEST_SECONDS, Login, unavailable
from headrace.features.fact_bases.statements import SqlRole

_MAX_CONNECTIONS = 40
_TEMP_LIMIT = "1GB"
_OPEN_DATABASES = """
    SELECT quote_ident(datname) FROM pg_database
    WHERE datname IN (current_database(), 'postgres', 'template0', 'template1')
      AND pg_has_role(datdba, 'USAGE')
      AND has_database_privilege('public', oid, 'CONNECT, TEMPORARY, CREATE')"""
# Under the locale C, lower() and ILIKE know only ASCII.
_CASE_RULES = """
    SELECT ' LC_CTYPE ' || quote_literal(collctype) FROM pg_collation, pg_database
    WHERE datname = 'template0' AND datctype = 'C' AND collname ~* '^(C|en_US)[.]utf-?8$'
    ORDER BY collname"""
_TERMINATE = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE "
_NOT_ALLOWED = (
    "The database user of this server may not make Fact Bases ({}). Whoever runs it can give that "
    "user CREATEDB, CREATEROLE and SET ON PARAMETER temp_file_limit, or name another user or "
    "server in HEADRACE_FACTS_URL."
)


def user_of(database: str, role: SqlRole) -> str:
    return f"{database}_{role[0]}"


def _scram_verifier(password: str) -> str:
    """SCRAM's stored form (RFC 5803), so that no statement or server log holds the password."""
    salt = secrets.token_bytes(16)
    salted = hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 4096)
    client, server = (hmac.digest(salted, key, "sha256") for key in (b"Client Key", b"Server Key"))
    parts = (base64.b64encode(p).decode() for p in (salt, hashlib.sha256(client).digest(), server))
    return "SCRAM-SHA-256$4096:{}${}:{}".format(*parts)


class FactServer:
    def __init__(self, url: str, platform_url: str) -> None:
        self._url, self._platform_url = url or platform_url, platform_url
        self._admin_connections = SharedByTarget(4, per_target=4)

    def login(self, database: str, role: SqlRole, password: str) -> Login:
        user = user_of(database, role)
        connect = partial(asyncpg.connect, self._url, database=database, password=password)
        return Login(user, partial(connect, user=user), partial(self._terminate, user))

    @asynccontextmanager
    async def _as_admin(self, url: str = "", **options: Any) -> AsyncIterator[Any]:
        async with self._admin_connections.hold():
            connection = await asyncpg.connect(url or self._url, timeout=10, **options)
            try:
                yield connection
            finally:
                await connection.close()

    async def create(self, database: str, passwords: dict[SqlRole, str]) -> None:
        """After a failure, `drop` removes whatever was created."""
        try:
            await self._create(database, passwords)
        except asyncpg.InsufficientPrivilegeError as fault:
            raise Conflict(_NOT_ALLOWED.format(fault.args[0]), "facts_unavailable") from None
        except (OSError, asyncpg.OperatorInterventionError, asyncpg.DiskFullError) as fault:
            raise unavailable(getattr(fault, "sqlstate", "")) from None
        except asyncpg.PostgresError as fault:
            message = f"The server for Fact Bases could not make one: {fault.args[0]}."
            raise Conflict(message, "facts_unavailable") from None

    async def _create(self, database: str, passwords: dict[SqlRole, str]) -> None:
        reader, writer = user_of(database, "reader"), user_of(database, "writer")
        async with self._as_admin() as admin:
            for role, password in passwords.items():
                await admin.execute(
                    f"CREATE ROLE {user_of(database, role)} LOGIN "
                    f"CONNECTION LIMIT {_MAX_CONNECTIONS} PASSWORD '{_scram_verifier(password)}'"
                )
            # Only a member may end a role's sessions or set its default privileges.
            await admin.execute(f"GRANT {reader}, {writer} TO CURRENT_USER")
            locale = await admin.fetchval(_CASE_RULES) or ""
            await admin.execute(
                f"CREATE DATABASE {database} TEMPLATE template0 ENCODING 'UTF8'{locale}"
            )
            await admin.execute(
                f"REVOKE ALL ON DATABASE {database} FROM PUBLIC;"
                f"GRANT CONNECT ON DATABASE {database} TO {reader};"
                f"GRANT CONNECT, TEMPORARY ON DATABASE {database} TO {writer};"
                f"ALTER DATABASE {database} SET jit = off"
            )
            if await admin.fetchval("SHOW temp_file_limit") == "-1":
                limit = f"ALTER DATABASE {database} SET temp_file_limit = '{_TEMP_LIMIT}'"
                await admin.execute(limit)
        # The admin never connects to it again, since it may then hold a tenant's code.
        async with self._as_admin(database=database) as admin:
            await admin.execute(
                "REVOKE ALL ON SCHEMA public FROM PUBLIC;"
                f"GRANT USAGE ON SCHEMA public TO {reader}; GRANT ALL ON SCHEMA public TO {writer};"
                f"ALTER DEFAULT PRIVILEGES FOR ROLE {writer} GRANT SELECT ON TABLES TO {reader}"
            )
        for url in {self._url, self._platform_url}:
            async with self._as_admin(url) as admin, admin.transaction():
                await admin.execute("SELECT pg_advisory_xact_lock(hashtext('close databases'))")
                for (name,) in await admin.fetch(_OPEN_DATABASES):
                    await admin.execute(f"REVOKE ALL ON DATABASE {name} FROM PUBLIC")

    async def drop(self, database: str) -> None:
        users = [user_of(database, "reader"), user_of(database, "writer")]
        async with self._as_admin() as admin:
            await admin.execute(f"DROP DATABASE IF EXISTS {database} WITH (FORCE)")
            if await admin.fetch("SELECT FROM pg_roles WHERE rolname = ANY($1)", users):
                await admin.execute(f"DROP ROLE IF EXISTS {', '.join(users)}")

    async def size_of(self, databases: list[str]) -> int:
        sizes = "SELECT sum(pg_database_size(oid)) FROM pg_database WHERE datname = ANY($1)"
        async with self._as_admin() as admin:
            return int(await admin.fetchval(sizes, databases) or 0)

    async def _terminate(self, user: str, pid: int) -> None:
        async with self._as_admin() as admin:
            await admin.execute(_TERMINATE + "pid = $1 AND usename = $2", pid, user)

    async def end_overdue_sessions(self, databases: list[str]) -> None:
        """End SQL that has run past every limit, because the process that sent it has died."""
        users = [user_of(each, role) for each in databases for role in get_args(SqlRole)]
        late = f"xact_start < now() - interval '{LONGEST_SECONDS + 10} s'"
        async with self._as_admin() as admin:
            await admin.execute(f"{_TERMINATE} usename = ANY($1) AND {late}", users)
