"""Deletes a Solution or a whole tenant.

One transaction removes it from sight, stops its runs and leaves a note. Its history, files and
databases are cleared from that note, so a crash leaves nothing behind.
"""

import asyncio
import shutil

from sqlalchemy import Table, delete, exists
from sqlmodel import col, select

from headrace.base.batches import Batch
from headrace.base.columns import tables
from headrace.base.database import Row, Sql, Transaction
from headrace.base.errors import Conflict, Invalid
from headrace.base.pacing import resting
from headrace.engine.runs.engine import Engine
from headrace.features.fact_bases.bases import drop_if_unowned
from headrace.features.fact_bases.tables import FactBase
from headrace.features.files.disk import FilesFolder
from headrace.features.monitoring.run_queries import newest_of
from headrace.features.retention.ownership import Level, belonging, parts_of_runs, table
from headrace.features.retention.pruner import BATCH, deleting_runs
from headrace.tenants.members import forget_solution
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Named, Scope
from headrace.tenants.tables import Erasure, Member, Solution, Tenant, User

# A step that was under way may still write a file, so a note is gone over again for an hour.
_TAKE = Sql("""
UPDATE erasures SET due_at = clock_now() + (clock_now() - created_at) + interval '5 seconds'
WHERE solution_id = (SELECT solution_id FROM erasures WHERE due_at <= clock_now()
                     ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING solution_id, folder, databases, created_at < clock_now() - interval '1 hour' AS last
""")
_ERASURES = Batch("The clearing of the deleted Solution")
_DONE = Sql("DELETE FROM erasures WHERE solution_id = :solution_id")
_SOME = f"""chosen AS MATERIALIZED (
    SELECT id FROM runs WHERE {newest_of("solution_id", ":solution_id", BATCH)})"""


def _confirm(named: Named, typed: str) -> None:
    if typed.strip() != named.slug:
        raise Invalid(f"To delete it, give '{named.slug}' as 'confirm'.", "not_confirmed")


def _cascades(each: Table, level: Level) -> bool:
    """Whether foreign keys take a table's rows along, with their owner or with their run."""
    return each.name in (level, "runs") or any(
        key.ondelete == "CASCADE"
        and (key.column.table.name == level or not key.parent.nullable)
        and key.column.table is not each
        and _cascades(key.column.table, level)
        for key in each.foreign_keys
    )


async def _remove(tx: Transaction, level: Level, owner_id: str) -> list[str]:
    """Every row but the history of runs. Gives the runs that were running."""
    open_runs = table("open_runs")
    theirs = belonging(open_runs, level, owner_id)
    assert theirs is not None
    running = select(open_runs.c.id).where(theirs, open_runs.c.state == "running")
    stopped = list(await tx.orm.exec(running))
    await tx.orm.exec(delete(open_runs).where(theirs))
    later = {table("erasures"), *(part.table for part in parts_of_runs())}
    for each in reversed(tables().sorted_tables):
        rows = belonging(each, level, owner_id)
        if rows is not None and each not in later and not _cascades(each, level):
            await tx.orm.exec(delete(each).where(rows))
    await tx.orm.exec(delete(table(level)).where(table(level).c.id == owner_id))
    return stopped


async def _note(tx: Transaction, solution_id: str, folder: str) -> None:
    owned = select(FactBase.database).where(FactBase.solution_id == solution_id)
    databases = list(await tx.orm.exec(owned))
    tx.orm.add(Erasure(solution_id=solution_id, folder=folder, databases=databases))


async def _locked_solutions(tx: Transaction, tenant_id: str) -> list[str]:
    """No Solution can be made or deleted meanwhile."""
    await tx.orm.get(Tenant, tenant_id, with_for_update={"key_share": True})
    return list(await tx.orm.exec(select(Solution.id).where(Solution.tenant_id == tenant_id)))


def _stop(engine: Engine, run_ids: list[str]) -> None:
    for run_id in run_ids:
        engine.slots.cancel(run_id)
        engine.notifier.announce("cancel", run_id)


async def delete_solution(engine: Engine, scope: Scope, confirm: str) -> None:
    scope.require_whole_tenant()
    _confirm(solution := scope.solution, confirm)
    async with scope.transaction() as tx:
        found = await _locked_solutions(tx, scope.tenant.id)
        if found == [solution.id]:
            message = "This is the tenant's only Solution. Create another, or delete the tenant."
            raise Conflict(message, "last_solution")
        if solution.id not in found:
            return
        await _note(tx, solution.id, f"{scope.tenant.id}/{solution.id}")
        await forget_solution(tx, scope.tenant.id, solution.id)
        stopped = await _remove(tx, "solutions", solution.id)
    _stop(engine, stopped)


async def delete_tenant(engine: Engine, scope: Scope, confirm: str) -> None:
    """With the accounts that belong to no other tenant, unless they are a platform admin's."""
    scope.require_whole_tenant()
    _confirm(tenant := scope.tenant, confirm)
    async with scope.transaction() as tx:
        for solution_id in await _locked_solutions(tx, tenant.id):
            await _note(tx, solution_id, tenant.id)
        members = list(await tx.orm.exec(select(Member.user_id).filter_by(tenant_id=tenant.id)))
        stopped = await _remove(tx, "tenants", tenant.id)
        elsewhere = exists().where(col(Member.user_id) == User.id)
        await tx.orm.exec(
            delete(User).where(col(User.id).in_(members), ~col(User.platform_admin), ~elsewhere)
        )
    _stop(engine, stopped)


async def erase_next(platform: Platform) -> bool:
    """Clear what one deleted Solution has left. False if none is due."""
    if note := await _TAKE.first(platform.db.pool):
        await _ERASURES.attempt(note["solution_id"], _erase, platform, note)
    return note is not None


async def _erase(platform: Platform, note: Row) -> None:
    pool = platform.db.pool
    for database in note["databases"]:
        await drop_if_unowned(platform, database)
    if (folder := platform.service(FilesFolder).path / note["folder"]).exists():
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
    gone = True
    while gone:
        async with resting(1):
            gone = bool(await deleting_runs(_SOME).all(pool, solution_id=note["solution_id"]))
    if note["last"] and not folder.exists():
        await _DONE.all(pool, solution_id=note["solution_id"])
