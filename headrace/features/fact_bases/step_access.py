"""What Run query and Upsert rows share. Light, because the checker imports it."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Annotated, Any

from headrace.engine.declarations.fields import Config, Hint
from headrace.engine.declarations.outcomes import StepError
from headrace.engine.declarations.registry import Raw
from headrace.engine.runs.context import StepContext
from headrace.features.fact_bases.connection import Postgres
from headrace.features.fact_bases.shapes import DateOrder, DecimalSign
from headrace.features.fact_bases.statements import SqlRole

if TYPE_CHECKING:
    from headrace.features.fact_bases.sessions import Login


class Spelled(Config):
    decimal: DecimalSign | None = None
    """The decimal sign, for numbers such as 1,250 that do not show it."""
    dates: DateOrder | None = None
    """The order in dates such as 01/02/2027 that do not show it."""


class InDatabase(Config):
    fact_base: Annotated[str | None, Hint(fixed=True, names="fact base")] = None
    """The Fact Base to use."""
    connection: Annotated[str | None, Hint(fixed=True, names="connection", types=("postgres",))] = (
        None
    )
    """A PostgreSQL database of your own, in place of a Fact Base."""


def check_database(raw: Raw) -> Iterator[tuple[str, str]]:
    if bool(raw.get("fact_base")) == bool(raw.get("connection")):
        yield "fact_base", "Give either 'fact_base' or 'connection'."


async def login_for(run: StepContext, config: InDatabase, role: SqlRole) -> "Login":
    from headrace.features.fact_bases.bases import login_to
    from headrace.features.fact_bases.tables import FactBase

    if config.connection:
        lent = await run.connection(Postgres, config.connection)
        return lent.settings.login(lent)
    return login_to(run.scope, await run.load(FactBase, config.fact_base or ""), role)


@asynccontextmanager
async def transaction(
    run: StepContext, config: InDatabase, role: SqlRole, seconds: float
) -> AsyncIterator[Any]:
    """Set `run.unsent` as the step begins. Nothing has happened until COMMIT is sent."""
    from headrace.base.database import DatabaseDown
    from headrace.features.fact_bases.sessions import Sessions, SqlError

    def committing() -> None:
        run.unsent = False

    login, sessions = await login_for(run, config, role), run.platform.service(Sessions)
    try:
        async with sessions.transaction(login, role == "writer", seconds, committing) as connection:
            yield connection
    except SqlError as fault:
        if config.fact_base and fault.as_outage():
            raise DatabaseDown(fault.message) from None
        raise StepError(
            fault.code, fault.message, retry=fault.passing, doubtful=fault.doubtful
        ) from None
