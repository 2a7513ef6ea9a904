"""Deletes a Solution or a whole tenant.

One transaction deletes its rows, stops its runs and records an Erasure. A periodic job then removes
the run history, files and databases that the Erasure names, so a crash leaves nothing behind.
"""

import asyncio
import shutil
from functools import partial

from sqlalchemy import Table, delete, exists
from sqlmodel import col, select
from typing_extensions import TypedDict

from headrace.base.batches import Batch
from headrace.base.columns import dump_row, tables
from headrace.base.data import Json
from headrace.base.database import Row, Sql, Transaction
from headrace.base.errors import Conflict, Invalid
from headrace.base.names import is_id
from headrace.engine.declarations.fields import Timestamp
from headrace.engine.runs.engine import Engine
from headrace.features.administration.tables import DeletedTenant, Erasure
from headrace.features.fact_bases.bases import drop_if_unowned
from headrace.features.fact_bases.tables import FactBase
from headrace.features.files.disk import FilesFolder
from headrace.features.monitoring.run_queries import newest_of
from headrace.features.retention.ownership import Level, owned_by, parts_of_runs, table
from headrace.features.retention.pruner import BATCH, deleting_runs
from headrace.features.retention.turns import turn_to_delete
from headrace.tenants.due_work import lock_due, work_on_due
from headrace.tenants.members import forget_solution
from headrace.tenants.platform import Platform
from headrace.tenants.scope import Named, Scope
from headrace.tenants.tables import FormerMember, Member, Solution, Tenant, User

# A step that was running may still write a file, so an Erasure is repeated for an hour.
_CLAIM_ERASURES = Sql(f"""
WITH due AS MATERIALIZED ({lock_due("erasures", "solution_id", "split_part(folder, '/', 1)")})
UPDATE erasures e SET due_at = clock_now() + (clock_now() - e.created_at) + interval '5 seconds'
FROM due WHERE e.solution_id = due.solution_id
RETURNING due.*, e.created_at < clock_now() - interval '1 hour' AS last
""")
_ERASURES = Batch("The clearing of the deleted Solution")
_DELETE_ERASURE = Sql("DELETE FROM erasures WHERE solution_id = :solution_id")
_NEXT_RUNS = f"""chosen AS MATERIALIZED (
    SELECT id FROM runs WHERE {newest_of("solution_id", ":solution_id", BATCH)})"""


def _require_confirmation(named: Named, typed: str) -> None:
    if typed.strip() != named.slug:
        fields = [{"field": "confirm", "message": f"Type {named.slug} to go ahead."}]
        message = f"To delete it, give '{named.slug}' as 'confirm'."
        raise Invalid(message, "not_confirmed", fields=fields)


def _cascades(each: Table, level: Level) -> bool:
    """Whether deleting the owner, or its runs, cascades to this table's rows."""
    return each.name in (level, "runs") or any(
        key.ondelete == "CASCADE"
        and (key.column.table.name == level or not key.parent.nullable)
        and key.column.table is not each
        and _cascades(key.column.table, level)
        for key in each.foreign_keys
    )


async def _delete_rows(tx: Transaction, level: Level, owner_id: str) -> list[str]:
    """Delete all of the owner's rows but its run history. Returns the ids of its running runs."""
    open_runs = table("open_runs")
    owned = owned_by(open_runs, level, owner_id)
    assert owned is not None
    running = select(open_runs.c.id).where(owned, open_runs.c.state == "running")
    stopped = list(await tx.orm.exec(running))
    await tx.orm.exec(delete(open_runs).where(owned))
    deferred = {table("erasures"), *(part.table for part in parts_of_runs())}
    for each in reversed(tables().sorted_tables):
        rows = owned_by(each, level, owner_id)
        if rows is not None and each not in deferred and not _cascades(each, level):
            await tx.orm.exec(delete(each).where(rows))
    await tx.orm.exec(delete(table(level)).where(table(level).c.id == owner_id))
    return stopped


async def _add_erasure(tx: Transaction, solution_id: str, folder: str) -> None:
    owned = select(FactBase.database).where(FactBase.solution_id == solution_id)
    databases = list(await tx.orm.exec(owned))
    tx.orm.add(Erasure(solution_id=solution_id, folder=folder, databases=databases))


async def _locked_solutions(tx: Transaction, tenant_id: str) -> list[str]:
    """Lock the tenant, so that no Solution is created or deleted, and list its Solutions' ids."""
    await tx.orm.get(Tenant, tenant_id, with_for_update={"key_share": True})
    return list(await tx.orm.exec(select(Solution.id).where(Solution.tenant_id == tenant_id)))


def _cancel_runs(engine: Engine, run_ids: list[str]) -> None:
    for run_id in run_ids:
        engine.slots.cancel(run_id)
        engine.notifier.announce("cancel", run_id)


async def delete_solution(engine: Engine, scope: Scope, confirm: str) -> None:
    scope.require_whole_tenant()
    _require_confirmation(solution := scope.solution, confirm)
    async with scope.transaction() as tx:
        found = await _locked_solutions(tx, scope.tenant.id)
        if found == [solution.id]:
            message = "This is the tenant's only Solution. Create another, or delete the tenant."
            raise Conflict(message, "last_solution")
        if solution.id not in found:
            return
        await _add_erasure(tx, solution.id, f"{scope.tenant.id}/{solution.id}")
        await forget_solution(tx, scope.tenant.id, solution.id)
        stopped = await _delete_rows(tx, "solutions", solution.id)
    _cancel_runs(engine, stopped)


async def delete_tenant(engine: Engine, scope: Scope, confirm: str) -> None:
    """Also deletes the accounts of its members and former members, except platform admins' and
    those that another tenant has, or has removed and must go on keeping out."""
    scope.require_whole_tenant()
    _require_confirmation(tenant := scope.tenant, confirm)
    async with scope.transaction() as tx:
        for solution_id in await _locked_solutions(tx, tenant.id):
            await _add_erasure(tx, solution_id, tenant.id)
        ties = (Member, FormerMember)
        people = [
            user_id
            for tie in ties
            for user_id in await tx.orm.exec(select(tie.user_id).filter_by(tenant_id=tenant.id))
        ]
        stopped = await _delete_rows(tx, "tenants", tenant.id)
        alone = [~exists().where(col(tie.user_id) == User.id) for tie in ties]
        await tx.orm.exec(
            delete(User).where(col(User.id).in_(people), ~col(User.platform_admin), *alone)
        )
        tx.orm.add(DeletedTenant(slug=tenant.slug, name=tenant.name, deleted_by=scope.actor))
    _cancel_runs(engine, stopped)


class Deletion(TypedDict):
    id: str
    slug: str
    name: str
    deleted_by: str
    deleted_at: Timestamp


async def deleted_tenants(platform: Platform, before: str, limit: int) -> list[dict[str, Json]]:
    """Newest first."""
    query = select(DeletedTenant).order_by(col(DeletedTenant.id).desc()).limit(limit)
    if is_id(before):
        query = query.where(DeletedTenant.id < before)
    async with platform.db.service_transaction() as tx:
        return [dump_row(each, Deletion.__annotations__) for each in await tx.orm.exec(query)]


async def erase_deleted_solutions(platform: Platform) -> None:
    await work_on_due(platform.db, _CLAIM_ERASURES, _ERASURES, partial(_erase, platform), 8)


async def _erase(platform: Platform, erasure: Row) -> None:
    pool, params = platform.db.pool, {"solution_id": erasure["solution_id"]}
    for database in erasure["databases"]:
        await drop_if_unowned(platform, database)
    if (folder := platform.service(FilesFolder).path / erasure["folder"]).exists():
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
    deleted = True
    while deleted:
        async with turn_to_delete(platform, erasure["tenant"]):
            deleted = bool(await deleting_runs(_NEXT_RUNS).all(pool, **params))
    if erasure["last"] and not folder.exists():
        await _DELETE_ERASURE.all(pool, **params)
