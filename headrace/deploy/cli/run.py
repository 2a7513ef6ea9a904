import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import BinaryIO

import click
import msgspec
import uvloop

from headrace.base import data
from headrace.base.data import Json
from headrace.base.database import connected
from headrace.base.names import free_slug
from headrace.base.problems import has_errors
from headrace.deploy.assembly import open_engine, prepare_process
from headrace.deploy.cli.check import FILE
from headrace.deploy.schema import migrate
from headrace.deploy.settings import Settings
from headrace.engine.declarations.outcomes import SUCCEEDED
from headrace.engine.flows import drafts, publishing
from headrace.engine.flows.source import read_document
from headrace.engine.runs import reading, starting
from headrace.engine.runs.engine import Engine
from headrace.engine.runs.record import Run
from headrace.engine.runs.requests import RunRequest
from headrace.features.monitoring import trail
from headrace.features.promotion.files import format_problem, problems_in
from headrace.tenants import solutions
from headrace.tenants.scope import Scope


@asynccontextmanager
async def scratch_engine(settings: Settings) -> AsyncIterator[tuple[Engine, Scope]]:
    """An engine in a schema of its own, so that no server's runs or tenants are touched."""
    url, schema = settings.database_url, f"scratch_{secrets.token_hex(8)}"
    isolated = settings.model_copy(
        update={"database_url": f"{url}{'&' if '?' in url else '?'}search_path={schema}"}
    )
    async with connected(url) as connection:
        try:
            await connection.execute(f"CREATE SCHEMA {schema}")
            await migrate(isolated.database_url)
            async with open_engine(isolated) as engine:
                async with engine.platform.db.service_transaction() as tx:
                    scope = await solutions.create_tenant(engine.platform, tx, "Local")
                yield engine, scope
        finally:
            await connection.execute(f"DROP SCHEMA IF EXISTS {schema} CASCADE")


async def _print_steps(scope: Scope, run: Run, cursor: str) -> str:
    """Print the steps that have finished since `cursor`; inside Loops, only failures."""
    async for _, entry in trail.entries(scope, run, trail.TrailFilter(), cursor):
        if entry.error or not entry.iteration:
            place = "".join(f"[{index}]" for index in entry.iteration)
            cause = f": {entry.error.message}" if entry.error else ""
            click.echo(f"{entry.step}{place} {entry.status}{cause}", err=True)
    return f"{run.progress.chunks if run.progress else 0}.0"


async def _run(settings: Settings, slug: str, document: dict[str, Json], payload: Json) -> Run:
    async with scratch_engine(settings) as (engine, scope):
        await drafts.save_draft(scope, slug, document)
        await publishing.publish(scope, slug)
        request, wait = RunRequest("manual", payload), reading.WaitOptions(0.2)
        run = await starting.run_flow(engine, scope, slug, request, wait)
        cursor = await _print_steps(scope, run, "")
        while run.open:
            run = await reading.await_run(engine, scope, run.id, wait)
            cursor = await _print_steps(scope, run, cursor)
        return run


@click.command()
@click.argument("file", type=FILE)
@click.option("--input", "source", type=click.File("rb"), help="The payload, as JSON; - for stdin.")
def run(file: Path, source: BinaryIO | None) -> None:
    """Run a flow file and print the run as JSON. Exits with 1 unless it succeeds."""
    raw = file.read_bytes()
    found = problems_in(raw)
    for line, problem in found:
        click.echo(format_problem(file, line, problem), err=True)
    if has_errors(problem for _, problem in found):
        raise SystemExit(1)
    payload = (
        data.parse(source.read(data.MAX_BYTES + 1).strip() or b"{}", "The input") if source else {}
    )
    with prepare_process(redis=False) as settings:
        ended = uvloop.run(
            _run(settings, free_slug(file.stem, [], "flow"), read_document(raw), payload)
        )
    click.echo(msgspec.json.format(data.encode(ended.public())))
    raise SystemExit(int(ended.status not in SUCCEEDED))
